/* The options of a batch job, from its script, the variables and the command line. */
#pragma once

#include "compat/slurm/submit/components.h"

struct batch {
    Arena *arena;
    CliCommand command;
    const char *script;
    const char *label;        /* of the script, in messages */
    const char *other_marker; /* starts a directive as "#SBATCH" does; may be NULL */
    bool ignores_pbs, is_verbose;
    char ***segments; /* of the command line: for each component, the word before its options */
    size_t n_segments;
    Components components; /* the caller adds the first */
};

CliCommand batch_command(Arena *arena, void (*intercept)(const CliUse *use));

/* A first reading of the variables and the command line, for what is needed before the script.
 * Returns the operands. */
char **batch_find_segments(struct batch *batch, void (*intercept)(const CliUse *use),
                           JobOptions *early, char **argv);

void batch_read_options(struct batch *batch);
