/* The warm reserve: idle nodes that are kept up, or powered up, for the jobs that are expected.
 *
 * Nodes that could stand in for each other are a breed, which has one forecast and one reserve.
 * Where the site does not forecast, no plug has a breed, and none of this does anything. */
#pragma once

#include "ctld/policy/power/grid.h"

/* After grid_build, and before grid_clear. A breed that is still there keeps its forecast. */
void warm_build(struct policy *policy);
void warm_clear(struct policy *policy);

/* After any change to a node that has a breed. */
void warm_recount(struct policy *policy, struct plug *plug);

/* After that, for the nodes of a job that has started or ended. */
void warm_note_use(struct policy *policy, const GPtrArray *nodes);

/* Whether an idle node is in the reserve. It is then marked again once that has shrunk. */
bool warm_keeps(struct plug *plug);
