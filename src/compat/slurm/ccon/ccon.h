/* The verbs of ccon. Each gets its own name and what follows it, and returns the exit status. */
#pragma once

#include "compat/slurm/cli/options.h"
#include "util/arena.h"

int ccon_run(Arena *arena, int argc, char **argv);
int ccon_exec(Arena *arena, int argc, char **argv);
int ccon_ps(Arena *arena, int argc, char **argv);
int ccon_logs(Arena *arena, int argc, char **argv);
int ccon_stop(Arena *arena, int argc, char **argv);

/* Starts the comment of a job of `ccon run`, which goes on with its command. */
#define CCON_COMMENT "ccon: "

#define CCON_HELP_ROW                                                \
    {                                                                \
        "help", 0, CLI_FLAG, cli_show_help, .help = "show this help" \
    }
