/* From the text of a crontab to the request that sets it. */
#pragma once

#include <pwd.h>

#include "compat/slurm/cli/cluster.h"

#define TABLE_MAX_BYTES (256u << 10)

struct table_fault {
    uint32_t first_line, last_line; /* from 0 */
};

/* NULL after a message that names the line. An option's bad value ends the process, as it does
 * sbatch. */
SetCrontab *table_read(Arena *arena, CliCluster *cluster, const struct passwd *owner,
                       const char *text, struct table_fault *fault);
