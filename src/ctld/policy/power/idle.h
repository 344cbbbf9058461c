/* When a node that nobody uses should be powered down. */
#pragma once

#include "ctld/policy/power/grid.h"

/* For an idle node that is up: now or earlier if it should, and otherwise when to ask again. */
int64_t idle_deadline(struct policy *policy, const struct plug *plug);
