/* Finding container jobs. A failure ends the process. */
#pragma once

#include "compat/slurm/cli/cluster.h"

/* Of JobRow, the newest first: the caller's, or everybody's. */
GPtrArray *ccon_list_jobs(CliCluster *cluster, bool of_all_users);

/* By its id, or the caller's newest of that name. */
const JobRow *ccon_find_job(CliCluster *cluster, const char *word);

/* Whether it waits, or has any process left. */
bool ccon_is_live(const JobRow *job);
