/* Copies of placements. Many jobs are given the same amounts, and those are held once. */
#pragma once

#include "ctld/state/types.h"

void placements_init(struct state *state);
void placements_clear(struct state *state);

/* Free it with g_free, before the state is gone. NULL for NULL. */
Placement *placement_clone(struct state *state, const Placement *placement);
