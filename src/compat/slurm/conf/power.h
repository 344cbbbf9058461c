/* SuspendExcNodes, SuspendExcParts and SuspendExcStates, in slurm.conf and for scontrol. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "compat/slurm/conf/conf.pb-c.h"
#include "model/cluster.pb-c.h"
#include "util/arena.h"

/* Replaces the part that the key, as spelt above, is for. False for a bad value. */
bool slurm_exclusions_parse(Arena *arena, const SlurmClusterAnnex *annex, const char *key,
                            const char *text, PowerExclusions *exclusions);

/* That part as text. NULL for any other key. */
char *slurm_exclusions_format(Arena *arena, const PowerExclusions *exclusions, const char *key);
