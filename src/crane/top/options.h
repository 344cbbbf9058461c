/* The options of `crane top`. That checks them and hands over to lib/crane/crane-top, so that no
 * other subcommand loads ncurses. */
#pragma once

#include "compat/slurm/cli/options.h"

struct top_options {
    unsigned interval;            /* seconds; 0: not given */
    const char *partition, *user; /* each may be NULL */
};

extern const CliOption top_option_table[];

/* The program's arguments. The last two may be empty. */
enum top_argument {
    TOP_INTERVAL = 1,
    TOP_PARTITION,
    TOP_UID,
    TOP_ARGUMENTS,
};
