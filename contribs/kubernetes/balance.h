/* Moves idle nodes toward the side with waiting work. It decides, and does no I/O.
 *
 * Work is first given the room that its own side has or is about to have, and such a node stays.
 * Only what is left over takes nodes from the other side. */
#pragma once

#include "types.h"

struct backlog {
    const GPtrArray *jobs; /* JobRows that wait */
    const ClusterView *cluster;
    int64_t time; /* of day */
};

/* Appends the shared nodes that should go to each side: `moves` is indexed by Loan__Side. */
void balance_plan(const struct bridge *bridge, const struct backlog *backlog, GPtrArray *moves[2]);
