/* What a plug-in is shown. The texts last until the state changes, or the arena is cleared. */
#pragma once

#include "ctld/policy/types.h"
#include "plugin/adviser.h"

struct crane_job facts_of_job(const struct policy *policy, const struct entry *entry, int64_t now);
struct crane_node facts_of_node(const struct node *node, Arena *arena);
