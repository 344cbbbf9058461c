/* From Slurm's request for a step to the controller's. */
#pragma once

#include "compat/slurm/annex.pb-c.h"
#include "compat/slurm/requests/job_draft.h"

/* `job` is what the job holds, which is needed if the request names nodes or no number of tasks.
 * The result keeps the request's strings. */
CreateStep *step_request_translate(Arena *arena, const struct wire_request_job_step_create *request,
                                   const Allocation *job, SlurmAnnex__Callback *callback,
                                   GError **error);
