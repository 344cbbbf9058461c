/* The settings of backfill that a site need not give, and the well-known sets of them. */
#pragma once

#include <stdbool.h>

#include "model/cluster.pb-c.h"
#include "util/arena.h"

#define BACKFILL_DEFAULTS                                                             \
    {                                                                                 \
        PROTOBUF_C_MESSAGE_INIT(&backfill__descriptor), .depth = 500, .per_array = 20 \
    }

/* Which jobs may pass those that wait. */
struct discipline {
    const char *name;
    bool strict_order;
    bool plans_only_first; /* of each partition */
    bool shortest_first;
    bool by_prediction;
};

#define DISCIPLINE_NAMES "fifo, easy, sjbf, conservative and predictive"

/* In any letter case. NULL if there is none. */
const struct discipline *discipline_named(const char *name);

/* The policy must have its Backfill. */
void discipline_apply(const struct discipline *discipline, Arena *arena, Policy *policy);
