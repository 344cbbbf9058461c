/* scancel: its settings, and the jobs that it is told to signal. */
#pragma once

#include "compat/slurm/cli/cluster.h"
#include "compat/slurm/control/lists.h"
#include "compat/slurm/view/states.h"
#include "util/ranges.h"

struct scancel_settings {
    const char *account, *name, *nodes, *partition, *qos, *reservation, *state, *user, *wckey;
    const char *clusters, *sibling;
    uint32_t uid;
    struct state_set states;
    uint32_t signal; /* 0: not given */
    bool batch, full, interactive, quiet, ctld, cron;
    int verbosity;
};

/* A job, an array or some of its tasks, as an operand or a listing names it. */
typedef struct {
    JobRef *ref;
    const char *label;
    const char *step; /* or NULL */
    uint32_t step_id;
    const JobRow *row; /* its first record, if it was listed */
    Status status;     /* the most telling of its records' results */
} Target;

typedef struct {
    struct scancel_settings settings;
    CliCluster *cluster;
    Arena *arena;
    JobFilter filter; /* of the options; it names no jobs */
    int exit_status;
} Scancel;

/* Returns the index of the first operand. It exits if an option is wrong. */
int scancel_parse_options(struct scancel_settings *settings, int argc, char **argv);

bool scancel_has_filters(const struct scancel_settings *settings);
/* "account=a job_name=b " */
void scancel_describe_filters(const struct scancel_settings *settings, GString *out);

/* Sets scancel->filter. False if the options can match no job. */
bool scancel_build_filter(Scancel *scancel);

Target *target_create(Arena *arena, JobRef *ref, const char *label);

/* Targets by the ids that they name. */
GHashTable *targets_index(const GPtrArray *targets);

/* Calls `visit` for each target that names any of a record's tasks. `tasks` is empty for a job that
 * is not of an array. */
void targets_visit(GHashTable *index, uint32_t id, uint32_t component, uint32_t array_id,
                   struct ranges tasks, void (*visit)(Target *target, void *arg), void *arg);

/* Adds the targets, which may be NULL, to filter->jobs. */
void targets_name_in(Arena *arena, const GPtrArray *targets, JobFilter *filter);

/* Appends the rows of the jobs that the filter passes and, unless `targets` is NULL, that those
 * name. It exits if the controller cannot be asked. */
void scancel_list(Scancel *scancel, JobFilter filter, const GPtrArray *targets, GPtrArray *rows);

/* Signals or cancels the targets or, if that is NULL, all that the filter passes. */
void scancel_send(Scancel *scancel, const GPtrArray *targets);
