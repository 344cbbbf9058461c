/* The options of `crane events`, and how it shows what it is told. */
#pragma once

#include "compat/slurm/cli/options.h"
#include "proto/events.pb-c.h"

struct events_options {
    const char *cursor, *cursor_file, *users, *jobs, *only; /* each may be NULL */
    bool json, once;
};

extern const CliOption events_option_table[];

/* Each prints one line. */
void event_print_text(const ClusterEvent *event);
void event_print_json(const ClusterEvent *event);

/* A line of JSON that is about a cursor alone. */
void event_print_notice(const char *type, const char *cursor);
