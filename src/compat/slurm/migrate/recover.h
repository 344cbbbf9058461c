/* A pending job of Slurm's, as the request that Crane's sbatch would have made. */
#pragma once

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/migrate/saved.h"
#include "compat/slurm/migrate/shown.h"
#include "compat/slurm/submit/job_options.h"

/* A job that is not heterogeneous has one. */
struct recovered_part {
    const json_object *shown;
    const struct queued *queued;   /* from before it was held */
    const struct table_row *books; /* its line of sacct's; NULL if there is none */
    const char *dependency;
};

struct recovery {
    CliCluster *cluster; /* with its view */
    struct recovered_part *parts;
    size_t n_parts;
    struct saved_job saved;
    char **words;     /* of its command, up to the script; NULL: its owner's options are left out */
    char **arguments; /* of the script */
    const char *submit_line;
};

/* The options' parsers end the process at a bad value, so they run in another, which has no rights.
 * The error is what they said. */
Submit *recover_job(Arena *arena, const struct recovery *recovery, GError **error);

/* Sets the options that Slurm shows, which may differ from those that were given: a filter, a
 * default or an update may have changed them. It is in shown_options.c. */
void recover_shown_options(const CliCommand *command, JobOptions *options,
                           const struct recovered_part *part);
