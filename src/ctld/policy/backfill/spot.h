/* Where and when one job can run, around reservations and the claims of the plan. */
#pragma once

#include "ctld/policy/place/window.h"
#include "ctld/policy/types.h"

/* A job in one partition. It need not have been submitted. */
struct candidate {
    const struct shape *shape;
    const JobSpec *spec;
    uint32_t job; /* its id, or its leader's; or 0 */
    uint32_t uid;
    uint32_t gid;
    uint32_t time_limit;
    uint32_t order;    /* it heeds the claims before this */
    bool is_moldable;  /* see mold/choose.h */
    bool is_unplanned; /* nothing would be kept for it, so it does not wait for a better size */
};

struct candidate candidate_of(const struct policy *policy, const struct entry *entry,
                              uint32_t order);

/* The least time that it will start with. */
uint32_t candidate_least_time(const struct candidate *candidate);

/* A job that can do with less is not given time in which its reservation would stop it. */
uint32_t candidate_most_time(const struct policy *policy, const struct candidate *candidate,
                             struct footing footing);

/* The ways that it may run, best first: an array of struct footing. */
GArray *candidate_footings(const struct policy *policy, const struct candidate *candidate);

/* The size that was chosen for a moldable job. The rest is as in Placement. */
struct form {
    struct shape *shape; /* in place of its own; NULL if none was chosen */
    uint32_t size;
    uint32_t forgone_size;
    uint32_t forgone_wait;
};

struct spot {
    struct form form;
    struct window window;
    uint32_t time_limit;
    GArray *choices;
    bool met_owner; /* spot_find_now sets it, as a search does */
    bool would_fit; /* and this, if a moldable job does better to wait */
};

void spot_init(struct spot *spot);
void spot_clear(struct spot *spot);

/* Sets the spot's time limit and window, for a start at `from`. False if its reservation is shut
 * then. */
bool spot_open(const struct policy *policy, const struct candidate *candidate,
               struct footing footing, int64_t from, uint32_t time_limit, struct spot *spot);

/* The search for nodes that are free now, in a spot that is open. */
struct search spot_search(const struct policy *policy, const struct candidate *candidate,
                          const struct spot *spot);

/* Whether it can start now. If it has a least time, it gets as much more as is free. */
bool spot_find_now(struct policy *policy, const struct candidate *candidate, struct spot *spot);

/* Its first start at or after `from`, with its least time, if running jobs use all of theirs.
 * Returns that, or TIME_NEVER. */
int64_t spot_find_later(struct policy *policy, const struct candidate *candidate, int64_t from,
                        struct spot *spot);

/* The same, where the state or the seats may have changed since the last search, or before the
 * next.
 */
int64_t spot_find_apart(struct policy *policy, const struct candidate *candidate, int64_t from,
                        struct spot *spot);

/* That of the job whose own is `asked`, at the spot's size. */
static inline struct shape *spot_shape(const struct spot *spot, struct shape *asked)
{
    return spot->form.shape ? spot->form.shape : asked;
}

/* The reservation that it is in, or NULL. */
static inline const Reservation *spot_reservation(const struct spot *spot)
{
    return spot->window.footing.inside ? spot->window.footing.inside->reservation : NULL;
}
