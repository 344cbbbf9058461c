/* Resuming the jobs that the scheduler has suspended, and the turns of jobs that share CPUs.
 *
 * Such a job resumes once no job runs on its CPUs, and none of a higher tier waits for them. At the
 * end of each time slice, those that have waited longest take over from jobs of their partition. */
#pragma once

#include "ctld/policy/types.h"

struct gang *gang_create(void);
void gang_destroy(struct gang *gang);

/* Around each change to a job that holds nodes. */
void gang_leave(struct gang *gang, const struct state *state, const struct job *job);
void gang_join(struct gang *gang, const struct job *job, bool has_just_started);

bool gang_is_due(const struct gang *gang);
void gang_run(struct gang *gang, struct policy *policy);

void gang_set_aside(struct policy *policy, const struct job *job, Suspension cause);

/* The jobs that hold some of its CPUs, or may not run beside it, oldest first. The caller frees the
 * array. */
GPtrArray *gang_rivals(const struct state *state, const struct job *job);
