#include "ctld/state/remnants.h"

#include "util/message.h"
#include "util/ranges.h"

static int compare_ids(const void *a, const void *b, void *arg G_GNUC_UNUSED)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

void remnants_apply(struct state *state, const Remnant *remnant)
{
    if (!state->remnants)
        state->remnants = g_tree_new_full(compare_ids, NULL, NULL, g_free);
    g_tree_insert(state->remnants, GUINT_TO_POINTER(remnant->id), message_clone(remnant));
}

void remnants_describe(const struct state *state, void (*emit)(Record *record, void *arg),
                       void *arg)
{
    GTreeNode *node = state->remnants ? g_tree_node_first(state->remnants) : NULL;
    for (; node; node = g_tree_node_next(node))
        emit(&RECORD(REMNANT, remnant, g_tree_node_value(node)), arg);
}

const Remnant *state_remnant(const struct state *state, uint32_t id)
{
    return state->remnants ? g_tree_lookup(state->remnants, GUINT_TO_POINTER(id)) : NULL;
}

size_t state_count_remnants(const struct state *state)
{
    return state->remnants ? (size_t)g_tree_nnodes(state->remnants) : 0;
}

bool remnant_keeps(const Remnant *remnant, uint32_t task)
{
    return remnant && (ranges_contain(RANGES(remnant, waiting), task) ||
                       ranges_contain(RANGES(remnant, running), task) ||
                       ranges_contain(RANGES(remnant, succeeded), task) ||
                       ranges_contain(RANGES(remnant, failed), task));
}
