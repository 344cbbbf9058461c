/* How a QOS and its limits change what a job asks of a partition. */
#pragma once

#include "ctld/policy/types.h"

/* The job's shape there, to be released: without the partition's limits on nodes if its QOS lifts
 * them, and with no more nodes than a limit allows if it can do with fewer. */
struct shape *terms_acquire_shape(struct policy *policy, const JobSpec *spec,
                                  const struct partition *partition);
struct shape *terms_acquire_job_shape(struct policy *policy, const struct job *job,
                                      const struct partition *partition);

/* The partition's limit on time, or 0 if it has none or the job's QOS lifts it. */
uint32_t terms_max_time(const struct policy *policy, const JobSpec *spec,
                        const struct partition *partition);

/* The job's time limit there, with its default; or its least time, if a limit on minutes would
 * never let it run for longer. The partition may be NULL. */
uint32_t terms_time_limit(const struct policy *policy, const JobSpec *spec,
                          const struct partition *partition);

/* Whether it is over a limit on single jobs. */
bool terms_are_exceeded(const struct policy *policy, const JobSpec *spec, struct shape *shape);
