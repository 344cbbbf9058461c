/* Counts of jobs, by partition. The jobs are gone through once, a slice in each turn, and each
 * record then moves only its own job. */
#pragma once

#include "ctld/state/types.h"
#include "proto/summary.pb-c.h"

#define WHOLE_CLUSTER "" /* in place of a partition's name */

struct job_census *job_census_create(const struct state *state, bool by_user);
void job_census_destroy(struct job_census *census);
bool job_census_is_by_user(const struct job_census *census);

/* Call it before each record is applied. */
void job_census_foresee(struct job_census *census, const Record *record);

/* Counts so many more jobs. True once all are counted: the counts then hold until the next record.
 */
bool job_census_advance(struct job_census *census, size_t jobs);

/* With a uid, of that user's jobs alone. */
JobCounts job_census_counts(const struct job_census *census, const char *partition,
                            const uint32_t *uid);
