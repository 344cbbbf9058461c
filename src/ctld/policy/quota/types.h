/* What the policy derives to enforce limits. It exists only while they are enforced, and is rebuilt
 * with the queue. */
#pragma once

#include "ctld/policy/types.h"

struct quotas {
    struct timer timer; /* first, as in a ticket: for what changes with time alone */
    GHashTable *bounds;
    GHashTable *counters; /* set */
    GPtrArray *on_usage;  /* the counters of limits on usage */
    GPtrArray *lowered;   /* counters with parked cohorts, which a job has left */
    GQueue *until_tick;   /* cohorts that are parked until the clock moves */
    GQueue *until_move; /* and until any job starts or ends, which changes their choice of nodes */
    int64_t ticked;     /* this and the next: as of the last wake */
    uint64_t availability;
    bool moved;
};
