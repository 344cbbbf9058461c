/* From options to what the controller is asked. A request that cannot be made ends the process,
 * with Slurm's message. */
#pragma once

#include "compat/slurm/submit/job_options.h"

/* Fills in all of a Submit but its script, environment and invocation. Set the options' cluster,
 * and what only the command knows of the spec and the annex, first. */
Submit *job_request_build(JobOptions *options);

/* The part of that which a step of an existing job needs: it settles the resources and the annex.
 */
void job_request_settle_step(JobOptions *options);

/* Says where and when a job would start. */
void job_request_report_trial(const Submitted *submitted);

/* Says why the controller refused the request, and exits. */
_Noreturn void job_request_report_refusal(const JobOptions *options, const GError *error);

/* The steps of job_request_build that have files of their own, in its order. */
void job_settle_conflicts(JobOptions *options);
void job_check_against_site(JobOptions *options);
void job_settle_geometry(JobOptions *options);
void job_settle_mold_times(JobOptions *options); /* part of that */
void job_settle_tres(JobOptions *options, bool of_step);
