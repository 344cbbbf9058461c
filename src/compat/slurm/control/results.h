/* Acting on jobs as Slurm does, and summing up the JobResults__Result pointers that come back. */
#pragma once

#include "client/client.h"

/* SIGKILL cancels, unless it is for the script of a job that has started. */
bool jobs_signal(CraneClient *client, JobFilter filter, uint32_t signal, SignalTarget target,
                 bool ends_recurrence, GPtrArray *results, GError **error);

/* What to report of a name that stood for several records, starting from NO_SUCH_JOB. */
Status signal_status_merge(Status so_far, Status next);

/* NULL if all went well. */
const JobResults__Result *job_results_first_refusal(const GPtrArray *results);

/* By their first tasks. */
void job_results_sort(GPtrArray *results);

/* "3_1,5-7": the tasks, from results[first] on, that have its status. */
void job_results_append_alike(const GPtrArray *results, guint first, GString *out);
