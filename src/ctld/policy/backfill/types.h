/* The plan's parts, for the files of this directory. */
#pragma once

#include "ctld/policy/backfill/walk.h"
#include "ctld/policy/place/sweep.h"
#include "ctld/policy/types.h"

/* One job in the plan, one task of an array, or one component of a heterogeneous job. */
struct booking {
    const struct entry *entry; /* whose place in the queue it has */
    const struct entry *part;  /* the same, or another component of its job */
    uint32_t order;
    int64_t from;
    int64_t until;
    const struct holding *inside;
    GPtrArray *seats; /* that it claims: its own in order of index, and then those that it bars */
    uint32_t own_seats;
    struct standing standing; /* of its entry, when it was booked */
};

/* Effort that is earned as time passes. It may be overdrawn. */
struct purse {
    int64_t credit;
    int64_t filled_at;
};

/* See plan_awaits_agents. */
struct muster {
    struct timer timer;
    uint64_t counted_in; /* the epoch of availability, plus one */
    bool lacks_agent;
};

struct plan {
    struct timer timer;  /* first, so that it leads to its plan */
    GPtrArray *bookings; /* in the queue's order */
    GPtrArray *licensed; /* those of them that have licences */
    GHashTable *tallies; /* see plan.c */
    uint32_t next_order;
    int64_t effort; /* since it was begun */
    struct purse purse;
    struct muster muster;
    struct timer second_look; /* see plan_look_again */

    struct walk *walk;    /* of the jobs that the pass has left behind */
    int64_t left_waiting; /* shapes and cohorts in that */
    bool is_foresight;    /* it goes by predictions, and is only for forecast.c */
    uint64_t waiting_in;  /* their partitions, as bits: see plan.c */
    uint64_t *overlaps;   /* for each partition, likewise; 0 until it is needed */
    bool is_consulted;    /* since the walk began */

    struct sweep *sweep; /* this and the next two: see spot.c. NULL once the state may change. */
    const struct shape *swept_shape;
    struct window swept_window;

    struct forecasts *forecasts; /* NULL until someone asks */
};

uint32_t plan_count_bookings(const struct plan *plan, uint32_t job);

/* Books the walk's jobs that are ahead of `end`, or with NULL all, as far as the settings and the
 * budget allow. `on_late`, if not NULL, is told of each that would start after the window. */
struct spot;
typedef void late_handler(struct policy *policy, const struct entry *entry,
                          const struct spot *spot);
void plan_extend(struct policy *policy, struct walk *walk, const struct standing *end,
                 late_handler *on_late);

/* Whether there is credit, now that time has passed. */
bool purse_has_credit(struct purse *purse, const struct policy *policy);
