/* The far end of a queue of very many shapes, which no one pass could try.
 *
 * A pass tries shapes in order until so many are left waiting that no later one would be planned.
 * It then tries those that have just gained a cohort, and a slice of the rest. Passes follow one
 * another until a round of slices has been through them all with nothing changing meanwhile. */
#pragma once

#include "ctld/policy/types.h"

/* How many shapes a pass leaves waiting before the depths begin. It may be UINT64_MAX. */
uint64_t depths_start(const struct policy *policy);

void depths_note_cohort(struct policy *policy, struct shape *shape);

/* Call it before a shape moves in the queue, or leaves it. */
void depths_note_move(struct policy *policy, const struct shape *shape);

enum attempt {
    ATTEMPT_WAITS,
    ATTEMPT_CHANGED, /* the shape's best job is another now */
    ATTEMPT_STOPS,   /* the pass cannot go on from here */
};

/* Tries shapes that are behind `last`. Returns false if an attempt stopped it. */
bool depths_walk(struct policy *policy, const struct shape *last,
                 enum attempt (*attempt)(struct shape *shape, void *arg), void *arg);

/* After a pass that needed no depths, and before shapes are cleared. */
void depths_forget(struct policy *policy);
