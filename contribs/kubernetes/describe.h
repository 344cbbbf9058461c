/* The job that stands for a pod, or for the pods of a group. */
#pragma once

#include "types.h"

/* Why the pod can be no job, whatever the nodes; or NULL. The caller frees it. */
char *describe_refusal(const struct settings *settings, const struct pod *pod);

/* NULL if its namespace has none. */
const struct tenancy *describe_tenancy(const struct settings *settings, const struct pod *pod);

/* None of the pods is refused. Each is a task, as large as the largest. */
JobSpec *describe_job(const struct settings *settings, const GPtrArray *pods, Arena *arena);
