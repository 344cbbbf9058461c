#pragma once

#include "compat/slurm/submit/job_options.h"

/* Puts what the --container-* options say in the spec's extras. A bad one ends the process. */
void job_settle_container(JobOptions *options);

/* Says that they have no effect, unless they or the step's job name a container. */
void job_warn_of_missing_image(const JobOptions *options, const JobSpec *job);
