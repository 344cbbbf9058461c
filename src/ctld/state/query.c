#include "ctld/state/query.h"

#include <string.h>

#include "ctld/state/loans.h"
#include "ctld/state/submissions.h"
#include "util/hostlist.h"

struct partition *state_partition(const struct state *state, const char *name)
{
    for (size_t i = 0; i < state->partitions->len; i++) {
        struct partition *partition = state->partitions->pdata[i];
        if (strcmp(partition->config->name, name) == 0)
            return partition;
    }
    return NULL;
}

struct partition *state_default_partition(const struct state *state)
{
    for (size_t i = 0; i < state->partitions->len; i++) {
        struct partition *partition = state->partitions->pdata[i];
        if (partition->config->is_default)
            return partition;
    }
    return NULL;
}

struct licence *state_licence(const struct state *state, const char *name)
{
    for (size_t i = 0; i < state->licences->len; i++) {
        struct licence *licence = &g_array_index(state->licences, struct licence, i);
        if (strcmp(licence->name, name) == 0)
            return licence;
    }
    return NULL;
}

struct job *state_job_of_request(const struct state *state, uint32_t uid, uint64_t request_id)
{
    struct job key = {.uid = uid, .request_id = request_id};
    return g_hash_table_lookup(state->by_request, &key);
}

uint64_t state_job_count(const struct state *state)
{
    return job_table_size(state->jobs) + state->folded_tasks;
}

struct node_visit {
    const struct state *state;
    void (*visit)(struct node *node, void *arg);
    void *arg;
    bool all_known;
};

static bool visit_name(const char *name, void *arg)
{
    struct node_visit *walk = arg;
    struct node *node = state_node(walk->state, name);
    if (node)
        walk->visit(node, walk->arg);
    else
        walk->all_known = false;
    return true;
}

bool state_visit_nodes(const struct state *state, const char *list,
                       void (*visit)(struct node *node, void *arg), void *arg)
{
    struct node *only = strpbrk(list, "[,") ? NULL : state_node(state, list);
    if (only) {
        visit(only, arg);
        return true;
    }
    struct node_visit walk = {state, visit, arg, .all_known = true};
    return hostlist_foreach(list, visit_name, &walk, NULL) && walk.all_known;
}

static void pass_over(struct node *node G_GNUC_UNUSED, void *arg G_GNUC_UNUSED)
{
}

bool state_names_only_nodes(const struct state *state, const char *list)
{
    return state_visit_nodes(state, list, pass_over, NULL);
}

static void collect(struct node *node, void *nodes)
{
    g_ptr_array_add(nodes, node);
}

bool state_collect_nodes(const struct state *state, const char *list, GPtrArray *nodes)
{
    return state_visit_nodes(state, list, collect, nodes);
}

static int compare_nodes(const void *a, const void *b)
{
    uint32_t left = (*(struct node *const *)a)->index;
    uint32_t right = (*(struct node *const *)b)->index;
    return (left > right) - (left < right);
}

void nodes_sort_unique(GPtrArray *nodes)
{
    g_ptr_array_sort(nodes, compare_nodes);
    int kept = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        if (!kept || nodes->pdata[kept - 1] != nodes->pdata[i])
            nodes->pdata[kept++] = nodes->pdata[i];
    }
    g_ptr_array_set_size(nodes, kept);
}

void nodes_format(const GPtrArray *nodes, GString *text)
{
    g_autofree const char **names = g_new(const char *, nodes->len);
    for (size_t i = 0; i < nodes->len; i++)
        names[i] = ((const struct node *)nodes->pdata[i])->config->name;
    hostlist_fold(names, nodes->len, text);
}

int job_compare_age(const struct job *a, const struct job *b)
{
    if (a->serial != b->serial)
        return a->serial < b->serial ? -1 : 1;
    if (job_is_array_rest(a) || job_is_array_rest(b))
        return job_is_array_rest(a) - job_is_array_rest(b);
    return (a->task > b->task) - (a->task < b->task);
}

uint32_t spec_time_limit(const JobSpec *spec, const struct partition *partition)
{
    uint32_t most = partition ? partition->config->max_time : 0;
    if (!most)
        most = TIME_UNLIMITED;
    if (!spec->time_limit)
        return partition && partition->config->default_time ? partition->config->default_time
                                                            : most;
    /* A job that can do with less takes what the partition allows. */
    if (spec->time_min && spec->time_min <= most)
        return MIN(spec->time_limit, most);
    return spec->time_limit;
}

uint32_t job_time_limit(const struct job *job)
{
    return job->placement->time_limit;
}

uint32_t job_run_time(const struct job *job, int64_t now)
{
    const Progress *progress = &job->progress;
    if (progress->state == JOB_STATE__SUSPENDED)
        return progress->run_time_before_suspend;
    int64_t since = progress->suspend_time ? progress->suspend_time : progress->start_time;
    int64_t until = progress->end_time ? progress->end_time : now;
    return progress->run_time_before_suspend + (uint32_t)MAX(until - since, 0);
}

static int64_t time_after_running(const struct job *job, uint32_t seconds)
{
    const Progress *progress = &job->progress;
    int64_t since = progress->suspend_time ? progress->suspend_time : progress->start_time;
    return since + seconds - progress->run_time_before_suspend;
}

int64_t job_limit_time(const struct job *job)
{
    if (job_time_limit(job) == TIME_UNLIMITED || job->progress.state == JOB_STATE__SUSPENDED)
        return TIME_NEVER;
    return time_after_running(job, job_time_limit(job));
}

int64_t job_unusual_planned_end(const struct job *job)
{
    if (job->progress.completing)
        return job->progress.end_time;
    if (job->foreseen_run)
        return time_after_running(job, job->foreseen_run);
    int64_t limit_time = job_limit_time(job);
    if (job->placement->stop_time)
        return MIN(limit_time, job->placement->stop_time);
    return limit_time != TIME_NEVER ? limit_time
                                    : time_after_running(job, UNLIMITED_PLANNED_SECONDS);
}

struct job *array_task(const struct array *array, uint32_t index)
{
    return g_tree_lookup(array->records, GUINT_TO_POINTER(index));
}

bool node_is_in_service(const struct node *node)
{
    const NodeStatus *status = node->status;
    return !status->down && !status->drain && !status->failing && !status->future &&
           !status->invalid && !loan_closes_node(status->loan);
}

static int compare_step_id(const void *id, const void *step)
{
    uint32_t other = (*(Step *const *)step)->id;
    return (*(const uint32_t *)id > other) - (*(const uint32_t *)id < other);
}

Step *job_step(const struct job *job, uint32_t id)
{
    Step **found = job->steps ? bsearch(&id, job->steps->pdata, job->steps->len, sizeof(void *),
                                        compare_step_id)
                              : NULL;
    return found ? *found : NULL;
}

ProtobufCBinaryData state_grant_key(const struct state *state)
{
    ProtobufCBinaryData key = {0};
    if (state->grant_key)
        key.data = (uint8_t *)g_bytes_get_data(state->grant_key, &key.len);
    return key;
}

char *job_name(const struct job *job)
{
    ProtobufCBinaryData annex = submission_annex(job->submission);
    return (char *)annex.data + annex.len;
}

JobSpec job_whole_spec(const struct job *job)
{
    JobSpec spec = *job->spec;
    spec.name = job_name(job);
    spec.annex = submission_annex(job->submission);
    return spec;
}

JobSpec *job_copy_spec(const struct job *job, Arena *arena)
{
    JobSpec spec = job_whole_spec(job);
    return arena_memdup(arena, &spec, sizeof spec);
}
