/* The jobs that could start, in order: those with a reservation, then by their partition's tier,
 * then rank, then age. Only the oldest job of each cohort, and the best cohort of each shape, are
 * ever compared. Each keeps its standing until it is ranked again, so the order is always sound. */
#pragma once

#include "ctld/policy/types.h"

void queue_init(struct policy *policy);
void queue_clear(struct policy *policy);

void queue_add(struct policy *policy, struct entry *entry);
void queue_remove(struct policy *policy, struct entry *entry);

/* A closed cohort keeps its jobs, and is passed over. */
void queue_close(struct policy *policy, struct cohort *cohort);
void queue_open(struct policy *policy, struct cohort *cohort);

/* For one that was closed since the queue was last ranked, and whose jobs have not changed. */
void queue_reopen(struct policy *policy, struct cohort *cohort);

/* Closes a cohort, which is in `parked` until it is opened or emptied. */
void queue_park(struct policy *policy, struct cohort *cohort, GQueue *parked);

/* Closes a cohort until queue_unthrottle is called for its array. */
void queue_throttle(struct policy *policy, struct cohort *cohort);
void queue_unthrottle(struct policy *policy, uint32_t array);

/* These give the shapes in order, a shape's open cohorts and a cohort's entries: from `first` of
 * the set, or treap_next of the `place`. */
static inline struct shape *shape_at(const struct treap_node *place)
{
    return TREAP_OWNER(place, struct shape, place);
}

static inline struct cohort *cohort_at(const struct treap_node *place)
{
    return TREAP_OWNER(place, struct cohort, place);
}

static inline struct entry *entry_at(const struct treap_node *place)
{
    return TREAP_OWNER(place, struct entry, place);
}

static inline bool cohort_is_open(const struct cohort *cohort)
{
    return treap_is_linked(&cohort->place);
}

/* The best entry of a shape that is in the queue. */
struct entry *shape_head(const struct shape *shape);

/* Appends the first entry of each of its open cohorts, best first, until there are `most`. */
void shape_add_heads(const struct shape *shape, GPtrArray *entries, size_t most);

/* Whether any of its open cohorts might do with less time. */
bool shape_has_shorter(struct shape *shape, uint32_t time_limit);

struct standing standing_of(const struct policy *policy, const struct entry *entry);
int compare_standings(const struct standing *a, const struct standing *b);
int entry_compare(const struct policy *policy, const struct entry *a, const struct entry *b);

/* Once policy->ranking_round has grown, this moves so many cohorts to where they now belong. */
void queue_rank_some(struct policy *policy, size_t most);
bool queue_is_ranked(const struct policy *policy);
