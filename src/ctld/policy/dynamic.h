/* Nodes and partitions that are made at run time, and that no file names. */
#pragma once

#include "ctld/policy/types.h"

/* A configuration with what is kept of the state's, in the scratch arena. Nodes are always kept.
 * Partitions are when the controller starts, and otherwise if the site says so. */
const Cluster *dynamic_merge(struct policy *policy, const Cluster *given);
