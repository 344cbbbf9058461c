/* Telling Crane where Slurm's jobs stand, so that dependencies on them hold. */
#pragma once

#include "compat/slurm/migrate/shown.h"

/* Tells of every job in the queue, of those that they wait for, and of those that had not ended at
 * the last run. Returns Crane's Remnants by id; one with no tasks is of a job that Slurm forgot. */
GHashTable *remnants_report(const struct move *move, GTree *queue, GError **error);

/* The dependency as sbatch takes it, from "afterok:4_*(unfulfilled)". */
char *remnants_plain_dependency(Arena *arena, const char *shown);
