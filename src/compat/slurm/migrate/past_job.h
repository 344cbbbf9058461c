/* A job and its steps, from the lines of Slurm's sacct. */
#pragma once

#include "compat/slurm/migrate/move.h"
#include "proto/history.h"

extern const char *const past_job_columns[];

/* Reads the job at *at, and moves past its steps. NULL if it has not ended. */
PastJob *past_job_read(const struct move *move, Arena *arena, const struct table *table,
                       size_t *at);

/* Sets the id, and what "12_3", "12_[1-4%2]" or "12+1" says of its array or its leader. */
void past_read_ids(Arena *arena, const struct table_row *line, JobRow *row);

/* From "COMPLETED" or "CANCELLED by 5". A requeued attempt is CANCELLED. */
JobState past_read_state(const char *text);

/* The rest is in past_usage.c. */

/* "cpu=2,mem=500M" */
TresList *past_read_tres(Arena *arena, const char *text);

/* The nodes, of which the first is given all the resources: only their sums are known. */
Allocation *past_read_allocation(Arena *arena, const struct table_row *line);

/* The exit status, the CPU time and, of a step, what was sampled. */
Outcome *past_read_outcome(Arena *arena, const struct table_row *line, const char *status_column);
