/* --json and --yaml: whole documents on standard output, as Slurm's data parser v0.0.42 writes
 * them, with meta, errors and warnings. Only one record at a time is held as a tree.
 * Programs that use this link with $(JSON_LIBS). */
#pragma once

#include "compat/slurm/cli/options.h"
#include "compat/slurm/view/viewer.h"

#define DUMP_PARSER "v0.0.42"

enum dump_format {
    DUMP_NONE,
    DUMP_JSON,
    DUMP_YAML,
};

struct dump {
    enum dump_format format;
    const char *parser;             /* the option's argument, or NULL */
    char *const *command;           /* for meta.command; NULL ends it */
    const struct dump_reply *reply; /* NULL for a command: see json/document.h */
};

/* Parsers of the two options, for a struct dump. */
void dump_set_json(const CliUse *use);
void dump_set_yaml(const CliUse *use);

/* Deals with a parser that is "list" or unknown, as Slurm does. If it returns false, it has
 * printed all that there is to say, and the command should exit with *status. */
bool dump_check_parser(const struct dump *dump, int *status);

/* Each loads what it needs into the viewer. Jobs are JobRow pointers listed with ROW_ALL, nodes
 * are NodeRow pointers, partitions are PartitionRow pointers and licences LicenceRow pointers. */
bool dump_jobs(Viewer *viewer, const struct dump *dump, const GPtrArray *jobs, GError **error);
bool dump_nodes(Viewer *viewer, const struct dump *dump, const GPtrArray *nodes, GError **error);
bool dump_partitions(Viewer *viewer, const struct dump *dump, const GPtrArray *partitions,
                     GError **error);
bool dump_licences(Viewer *viewer, const struct dump *dump, const GPtrArray *licences,
                   GError **error);
bool dump_reservations(Viewer *viewer, const struct dump *dump, const GPtrArray *reservations,
                       GError **error);
/* Of StepRows. */
bool dump_steps(Viewer *viewer, const struct dump *dump, const GPtrArray *steps, GError **error);

struct ping {
    const char *host;
    unsigned rank; /* 0 for the primary */
    bool up;
    int64_t latency_us;
};

/* A struct ping, in the arena, for each of the site's controllers. With failover it asks them;
 * otherwise the last two arguments tell of the first. */
GPtrArray *pings_create(const Site *site, Arena *arena, bool is_up, int64_t latency_us);

/* Of struct ping pointers. It needs no controller. */
bool dump_pings(Viewer *viewer, const struct dump *dump, const GPtrArray *pings, GError **error);
