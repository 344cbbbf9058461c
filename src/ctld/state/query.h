/* Questions about the state. */
#pragma once

#include "ctld/state/job_table.h"
#include "ctld/state/types.h"
#include "model/duties.h"
#include "util/arena.h"
#include "util/ranges.h"

/* For planning, a job with no time limit is taken to run for a year. */
#define UNLIMITED_PLANNED_SECONDS (365 * 24 * 3600)
#define TIME_NEVER INT64_MAX

static inline struct job *state_job(const struct state *state, uint32_t id)
{
    return job_table_find(state->jobs, id);
}

static inline struct array *state_array(const struct state *state, uint32_t id)
{
    return g_hash_table_lookup(state->arrays, GUINT_TO_POINTER(id));
}

static inline struct node *state_node(const struct state *state, const char *name)
{
    return g_hash_table_lookup(state->nodes_by_name, name);
}

struct partition *state_partition(const struct state *state, const char *name);
struct partition *state_default_partition(const struct state *state);
struct licence *state_licence(const struct state *state, const char *name);
struct job *state_job_of_request(const struct state *state, uint32_t uid, uint64_t request_id);

/* Records, with each pending task of an array counted as one. */
uint64_t state_job_count(const struct state *state);

/* Calls `visit` for each node of the host list that exists. False if the list is malformed or
 * names a node that does not. */
bool state_visit_nodes(const struct state *state, const char *list,
                       void (*visit)(struct node *node, void *arg), void *arg);

bool state_names_only_nodes(const struct state *state, const char *list);

/* Appends those nodes to an array. */
bool state_collect_nodes(const struct state *state, const char *list, GPtrArray *nodes);

/* Orders an array of nodes by index, and removes repeats. */
void nodes_sort_unique(GPtrArray *nodes);

/* Appends the host list of an array of nodes. */
void nodes_format(const GPtrArray *nodes, GString *text);

/* Jobs that differ only in name and annex share this, so it has neither: its name is NULL. */
static inline const JobSpec *job_spec(const struct job *job)
{
    return job->spec;
}

/* With those. This is the one to send or to change. */
JobSpec job_whole_spec(const struct job *job);
JobSpec *job_copy_spec(const struct job *job, Arena *arena);
char *job_name(const struct job *job);

static inline size_t job_term_count(const struct job *job)
{
    return job_spec(job)->dependency ? job_spec(job)->dependency->n_terms : 0;
}

/* Whether it is the record of an array's pending tasks. */
static inline bool job_is_array_rest(const struct job *job)
{
    return job->array && job->array->rest == job;
}

/* Another component of a heterogeneous job, or NULL if that has been purged. The leader, whose
 * offset is 0, is purged first. */
static inline struct job *job_component(const struct state *state, const struct job *job,
                                        uint32_t offset)
{
    struct job *other = state_job(state, job->id - job->component + offset);
    return other && other->serial - other->component == job->serial - job->component ? other : NULL;
}

static inline bool job_holds_nodes(const struct job *job)
{
    return job->progress.completing || job->progress.state == JOB_STATE__RUNNING ||
           job->progress.state == JOB_STATE__SUSPENDED;
}

/* Whether the scheduler has suspended it, and will resume it. */
static inline bool job_is_set_aside(const struct job *job)
{
    return job->progress.state == JOB_STATE__SUSPENDED &&
           (job->placement->suspension == SUSPENSION__FOR_PREEMPTOR ||
            job->placement->suspension == SUSPENSION__FOR_TIME_SLICE);
}

/* Whether a person has suspended it, and left it its CPUs. */
static inline bool job_is_stopped(const struct job *job)
{
    return job->progress.state == JOB_STATE__SUSPENDED &&
           suspension_is_stop(job->placement->suspension);
}

/* Of a tenant. */
static inline bool job_holds_cpus(const struct job *job)
{
    return job->progress.state != JOB_STATE__SUSPENDED || job_is_set_aside(job) ||
           job_is_stopped(job);
}

/* Its begin time or, if that is later, the end of its wait after being requeued. */
static inline int64_t job_earliest_start(const struct job *job)
{
    return MAX(job_spec(job)->begin_time, job->progress.attempt ? job->progress.eligible_time : 0);
}

static inline bool job_is_waiting(const struct job *job)
{
    return job->progress.state == JOB_STATE__PENDING && !job->progress.completing;
}

static inline bool job_has_ended(const struct job *job)
{
    return job_state_is_final(job->progress.state) && !job->progress.completing;
}

static inline bool job_has_script(const struct job *job)
{
    return job_spec(job)->kind == JOB_SPEC__KIND__SCRIPT;
}

static inline bool job_is_guest(const struct job *job)
{
    return job_spec(job)->kind == JOB_SPEC__KIND__GUEST;
}

/* Whether it holds nodes, and has not begun. */
static inline bool job_is_preparing(const struct job *job)
{
    return job->progress.duties & DUTIES_BEFORE;
}

static inline bool job_is_configuring(const struct job *job)
{
    return (job->progress.duties & DUTIES_CONFIGURING) && !job->progress.completing;
}

/* Whether its batch node runs its script, as far as the controller knows. */
static inline bool job_runs_script(const struct job *job)
{
    return job_holds_nodes(job) && job_has_script(job) && !job->progress.script_ended &&
           !job_is_preparing(job);
}

static inline size_t job_step_count(const struct job *job)
{
    return job->steps ? job->steps->len : 0;
}

/* A step that runs, or NULL. */
Step *job_step(const struct job *job, uint32_t id);

ProtobufCBinaryData state_grant_key(const struct state *state);

/* Orders by submission; an array's tasks by index, and its pending tasks last. */
int job_compare_age(const struct job *a, const struct job *b);

/* The limit in a partition, which may be NULL, with its default applied. */
uint32_t spec_time_limit(const JobSpec *spec, const struct partition *partition);

/* These three are for a job that has a placement. */
uint32_t job_time_limit(const struct job *job);
uint32_t job_run_time(const struct job *job, int64_t now);
/* When it reaches its limit: TIME_NEVER if it has none, or is suspended. */
int64_t job_limit_time(const struct job *job);

/* When a job that holds nodes is planned to give them up. */
int64_t job_unusual_planned_end(const struct job *job);
static inline int64_t job_planned_end(const struct job *job)
{
    const Progress *progress = &job->progress;
    bool is_usual = !(progress->completing | job->foreseen_run | progress->suspend_time |
                      progress->run_time_before_suspend | job->placement->stop_time) &&
                    job->placement->time_limit != TIME_UNLIMITED &&
                    progress->state != JOB_STATE__SUSPENDED;
    return is_usual ? progress->start_time + job->placement->time_limit
                    : job_unusual_planned_end(job);
}

struct job *array_task(const struct array *array, uint32_t index);

static inline bool array_has_ended(const struct array *array)
{
    return !array->waiting && !array->active;
}

static inline bool array_is_throttled(const struct array *array)
{
    return array->info.throttle && array->active + array->pledged >= array->info.throttle;
}

/* Whether administrators and faults leave it open to new jobs. */
bool node_is_in_service(const struct node *node);

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_TENANT(name, node)                                                           \
    for (const struct tenant *name = (const struct tenant *)(void *)(node)->tenants->data,    \
                             *name##_end = (node)->tenants->len ? name + (node)->tenants->len \
                                                                : name;                       \
         name != name##_end; name++)
/* NOLINTEND(bugprone-macro-parentheses) */
