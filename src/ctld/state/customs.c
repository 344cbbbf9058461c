#include "ctld/state/customs.h"

#include "util/message.h"

static int compare_keys(const void *a, const void *b, void *arg G_GNUC_UNUSED)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

void customs_init(struct state *state)
{
    state->crontabs = g_tree_new_full(compare_keys, NULL, NULL, g_free);
    state->triggers = g_tree_new_full(compare_keys, NULL, NULL, g_free);
}

void customs_clear(struct state *state)
{
    g_tree_unref(state->crontabs);
    g_tree_unref(state->triggers);
}

static void put(GTree *tree, uint32_t key, const void *message, bool is_removed)
{
    if (is_removed)
        g_tree_remove(tree, GUINT_TO_POINTER(key));
    else
        g_tree_insert(tree, GUINT_TO_POINTER(key), message_clone(message));
}

bool customs_apply(struct state *state, const Record *record)
{
    if (record->what_case == RECORD__WHAT_CRONTAB) {
        put(state->crontabs, record->crontab->uid, record->crontab, record->crontab->removed);
    } else if (record->what_case == RECORD__WHAT_TRIGGER) {
        state->last_trigger_id = MAX(state->last_trigger_id, record->trigger->id);
        put(state->triggers, record->trigger->id, record->trigger, record->trigger->removed);
    }
    return record->what_case == RECORD__WHAT_CRONTAB || record->what_case == RECORD__WHAT_TRIGGER;
}

void customs_describe(const struct state *state, void (*emit)(Record *record, void *arg), void *arg)
{
    for (GTreeNode *at = g_tree_node_first(state->crontabs); at; at = g_tree_node_next(at))
        emit(&RECORD(CRONTAB, crontab, g_tree_node_value(at)), arg);
    for (GTreeNode *at = g_tree_node_first(state->triggers); at; at = g_tree_node_next(at))
        emit(&RECORD(TRIGGER, trigger, g_tree_node_value(at)), arg);
}

Crontab *state_crontab(const struct state *state, uint32_t uid)
{
    return g_tree_lookup(state->crontabs, GUINT_TO_POINTER(uid));
}

Trigger *state_next_trigger(const struct state *state, uint32_t id)
{
    GTreeNode *next = g_tree_upper_bound(state->triggers, GUINT_TO_POINTER(id));
    return next ? g_tree_node_value(next) : NULL;
}
