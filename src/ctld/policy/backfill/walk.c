#include "ctld/policy/backfill/walk.h"

#include "ctld/policy/queue.h"

struct cursor {
    struct standing standing;
    const struct treap_node
        *next_cohort; /* it joins the walk once this entry is passed; may be NULL */
};

struct walk {
    struct policy *policy;
    GPtrArray *shapes; /* this and the next: added, and not yet among the cursors */
    GPtrArray *cohorts;
    GSequence *cursors;
};

struct walk *walk_create(struct policy *policy)
{
    struct walk *walk = g_new(struct walk, 1);
    *walk = (struct walk){policy, g_ptr_array_new(), g_ptr_array_new(),
                          .cursors = g_sequence_new(g_free)};
    return walk;
}

void walk_destroy(struct walk *walk)
{
    g_sequence_free(walk->cursors);
    g_ptr_array_unref(walk->cohorts);
    g_ptr_array_unref(walk->shapes);
    g_free(walk);
}

void walk_reset(struct walk *walk)
{
    g_ptr_array_set_size(walk->shapes, 0);
    g_ptr_array_set_size(walk->cohorts, 0);
    while (!g_sequence_is_empty(walk->cursors))
        g_sequence_remove(g_sequence_get_begin_iter(walk->cursors));
}

void walk_add_shape(struct walk *walk, const struct shape *shape)
{
    g_ptr_array_add(walk->shapes, (void *)shape);
}

void walk_add_cohort(struct walk *walk, const struct cohort *cohort)
{
    g_ptr_array_add(walk->cohorts, (void *)cohort);
}

static int compare_cursors(const void *a, const void *b, void *arg G_GNUC_UNUSED)
{
    return compare_standings(&((const struct cursor *)a)->standing,
                             &((const struct cursor *)b)->standing);
}

static void add_cursor(struct walk *walk, const struct treap_node *entry,
                       const struct treap_node *next_cohort)
{
    if (!entry)
        return;
    struct cursor cursor = {standing_of(walk->policy, entry_at(entry)), next_cohort};
    g_sequence_insert_sorted(walk->cursors, g_memdup2(&cursor, sizeof cursor), compare_cursors,
                             NULL);
}

static const struct treap_node *first_entry(const struct cohort *cohort)
{
    return cohort->entries.first;
}

static void add_cohorts_from(struct walk *walk, const struct treap_node *cohort)
{
    if (cohort)
        add_cursor(walk, first_entry(cohort_at(cohort)), treap_next(cohort));
}

const struct standing *walk_peek(struct walk *walk)
{
    for (size_t i = 0; i < walk->shapes->len; i++)
        add_cohorts_from(walk, ((const struct shape *)walk->shapes->pdata[i])->cohorts.first);
    for (size_t i = 0; i < walk->cohorts->len; i++)
        add_cursor(walk, first_entry(walk->cohorts->pdata[i]), NULL);
    g_ptr_array_set_size(walk->shapes, 0);
    g_ptr_array_set_size(walk->cohorts, 0);
    GSequenceIter *first = g_sequence_get_begin_iter(walk->cursors);
    return g_sequence_iter_is_end(first)
               ? NULL
               : &((const struct cursor *)g_sequence_get(first))->standing;
}

void walk_step(struct walk *walk, bool keeps_cohort)
{
    GSequenceIter *first = g_sequence_get_begin_iter(walk->cursors);
    struct cursor passed = *(const struct cursor *)g_sequence_get(first);
    g_sequence_remove(first);
    if (keeps_cohort)
        add_cursor(walk, treap_next(&passed.standing.entry->place), NULL);
    add_cohorts_from(walk, passed.next_cohort);
}
