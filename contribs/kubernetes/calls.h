/* What is done to a pod. Each call does nothing while the last of its kind is under way or has just
 * failed, so it may be made at every review. */
#pragma once

#include "types.h"

/* The pod has been placed. */
void calls_bind(struct bridge *bridge, struct pod *pod);

/* A doomed pod that a disruption budget protects is deleted all the same. */
void calls_evict(struct bridge *bridge, struct pod *pod);

/* Sets the condition PodScheduled to False, unless it says this already. A new reason, which is a
 * literal, is an event too. */
void calls_tell(struct bridge *bridge, struct pod *pod, const char *reason, const char *message);
#define UNSCHEDULABLE "Unschedulable" /* each new message of which is a warning */

void calls_post_event(struct bridge *bridge, const struct pod *pod, bool is_warning,
                      const char *reason, const char *message);
