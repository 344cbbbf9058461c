#include "ctld/state/placements.h"

#include "util/message.h"

/* They are never dropped. Past so many, a job has its own. */
enum {
    MAX_COMMON_AMOUNTS = 16384
};

static guint hash_amounts(const void *key)
{
    const TresList *list = key;
    uint64_t hash = 0;
    for (size_t i = 0; i < list->n_items; i++)
        hash = (hash + list->items[i]->count + 1) * UINT64_C(0x9e3779b97f4a7c15);
    return (guint)(hash >> 32);
}

static gboolean same_amounts(const void *left, const void *right)
{
    const TresList *a = left, *b = right;
    for (size_t i = 0; a->n_items == b->n_items && i < a->n_items; i++) {
        if (a->items[i]->count != b->items[i]->count ||
            !g_str_equal(a->items[i]->name, b->items[i]->name))
            return false;
    }
    return a->n_items == b->n_items;
}

void placements_init(struct state *state)
{
    state->common_amounts = g_hash_table_new_full(hash_amounts, same_amounts, g_free, NULL);
}

void placements_clear(struct state *state)
{
    g_hash_table_unref(state->common_amounts);
}

static TresList *find_common(struct state *state, const TresList *list)
{
    TresList *common = g_hash_table_lookup(state->common_amounts, list);
    if (!common && g_hash_table_size(state->common_amounts) < MAX_COMMON_AMOUNTS)
        g_hash_table_add(state->common_amounts, common = message_clone(list));
    return common;
}

Placement *placement_clone(struct state *state, const Placement *placement)
{
    TresList *common = placement && placement->tres ? find_common(state, placement->tres) : NULL;
    if (!common)
        return message_clone(placement);
    Placement rest = *placement;
    rest.tres = NULL;
    Placement *copy = message_clone(&rest);
    copy->tres = common;
    return copy;
}
