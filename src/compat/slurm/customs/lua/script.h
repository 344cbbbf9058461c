/* A site's Lua script. It is loaded again whenever its file has changed; if the new one is broken,
 * the old one stays. */
#pragma once

#include "compat/slurm/customs/job_desc.h"

void site_script_destroy(struct site_script *script);

/* slurm_job_submit or, with a job, slurm_job_modify. As job_desc_filter. */
int site_script_filter(JobDesc *desc, const JobRow *job);

/* slurm_jobcomp_log_record */
void site_script_complete(Desk *desk, const JobRow *job);
