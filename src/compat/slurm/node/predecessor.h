/* Whether Slurm still has a node of this machine, which must then take none of Crane's jobs. */
#pragma once

#include "model/cluster.pb-c.h"
#include "util/arena.h"

/* "its slurmd runs", "jobs of Slurm's run on it", or NULL. The site must have been loaded with no
 * --dir, so that it has Slurm's directories. */
const char *slurm_hold_on_node(const Site *site, const NodeConfig *node);
