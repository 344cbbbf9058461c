/* Answers GetSummary, once the jobs and nodes have been counted. */
#include "ctld/policy/rights.h"
#include "ctld/watch/types.h"
#include "ctld/watch/watch.h"

enum {
    SLICE_JOBS = 4096,
    NODES_FRESH_MS = 1000,         /* for a cluster of more than one slice */
    JOBS_KEPT_MS = 15 * 60 * 1000, /* after the last request */
};

static bool nodes_are_fresh(const struct server *server)
{
    const struct watch *watch = server->watch;
    return watch->nodes && uv_now(server->loop) - watch->nodes_counted_ms < NODES_FRESH_MS;
}

/* True once the census is whole. */
static bool count_nodes(struct server *server)
{
    struct watch *watch = server->watch;
    if (!watch->next_nodes)
        watch->next_nodes = node_census_create(server->state);
    if (!node_census_advance(watch->next_nodes, server->policy))
        return false;
    g_clear_pointer(&watch->nodes, node_census_destroy);
    watch->nodes = g_steal_pointer(&watch->next_nodes);
    watch->nodes_counted_ms = uv_now(server->loop);
    return true;
}

static bool count_jobs(struct server *server, size_t most)
{
    struct watch *watch = server->watch;
    bool by_user = server->state->cluster->policy->private_jobs;
    if (watch->jobs && job_census_is_by_user(watch->jobs) != by_user)
        g_clear_pointer(&watch->jobs, job_census_destroy);
    if (!watch->jobs)
        watch->jobs = job_census_create(server->state, by_user);
    watch->jobs_asked_ms = uv_now(server->loop);
    return job_census_advance(watch->jobs, most);
}

static Census *describe(const struct server *server, const struct call *call,
                        const Summary *summary, const Census *nodes, const char *partition)
{
    JobCounts jobs = job_census_counts(server->watch->jobs, partition,
                                       summary->only_own_jobs ? &call->caller.uid : NULL);
    Census *census = arena_message(call->arena, &census__descriptor);
    if (!summary->hides_nodes)
        *census = *nodes;
    if (!call->request->get_summary->with_map)
        census->n_nodes = 0;
    census->partition = (char *)partition;
    census->jobs = arena_memdup(call->arena, &jobs, sizeof jobs);
    return census;
}

static void add_partitions(const struct server *server, const struct call *call, Summary *summary)
{
    for (guint i = 0; i < server->state->partitions->len; i++) {
        const PartitionConfig *config =
            ((const struct partition *)server->state->partitions->pdata[i])->config;
        if (config->hidden && !caller_is_operator(&call->caller))
            continue;
        Census *census =
            describe(server, call, summary, server->watch->nodes->partitions[i], config->name);
        census->is_up = config->state == PARTITION_CONFIG__STATE__UP;
        arena_append(call->arena, summary, partitions, census);
    }
}

static void add_history(const struct server *server, const struct call *call, Summary *summary)
{
    UseHistory *use = use_history_describe(
        &server->watch->history, call->request->get_summary->history_seconds, call->arena);
    if (summary->only_own_jobs)
        use->n_running = use->n_pending = 0;
    if (summary->hides_nodes)
        use->n_cpu_permilles = use->n_memory_permilles = use->n_gpu_permilles = 0;
    summary->history = use;
}

static Summary *summarise(const struct server *server, const struct call *call)
{
    const GetSummary *get = call->request->get_summary;
    const Policy *policy = server->state->cluster->policy;
    struct watch *watch = server->watch;
    bool is_plain = !caller_is_operator(&call->caller);
    Summary *summary = arena_message(call->arena, &summary__descriptor);
    summary->name = server->state->cluster->name;
    summary->time = server->policy->now;
    summary->start_time = server->start_time;
    summary->only_own_jobs = is_plain && policy->private_jobs;
    summary->hides_nodes = is_plain && policy->private_nodes;
    summary->hides_partitions = is_plain && policy->private_partitions;
    summary->cluster = describe(server, call, summary, watch->nodes->cluster, WHOLE_CLUSTER);
    summary->cluster->is_up = true;
    if (!summary->hides_partitions)
        add_partitions(server, call, summary);
    if (get->with_map && !summary->hides_nodes)
        summary->map = &watch->nodes->map;
    if (get->history_seconds)
        add_history(server, call, summary);
    if (get->with_measures)
        summary->measures = measures_describe(&watch->measures, server, call->arena);
    return summary;
}

bool handle_get_summary(struct server *server, struct call *call, GError **error)
{
    if (server->state->nodes->len <= SLICE_NODES)
        count_nodes(server);
    if (!count_jobs(server, 0) || !nodes_are_fresh(server))
        return parking_add(&server->watch->askers, call, error);
    call->reply.result_case = REPLY__RESULT_SUMMARY;
    call->reply.summary = summarise(server, call);
    return true;
}

static bool have_nodes(struct server *server)
{
    return nodes_are_fresh(server) || count_nodes(server);
}

uint64_t summaries_tend(struct server *server)
{
    struct watch *watch = server->watch;
    struct parking *askers = &watch->askers;
    uint64_t now = uv_now(server->loop);
    if (now >= watch->history.due_ms && have_nodes(server))
        use_history_take(&watch->history, server->state, watch->nodes->cluster->total, now,
                         server->policy->now);
    if (askers->calls.length && !askers->left_in_round && count_jobs(server, SLICE_JOBS) &&
        have_nodes(server))
        parking_begin_round(askers);
    parking_tend(askers, server, handle_get_summary);
    if (watch->jobs && now - watch->jobs_asked_ms > JOBS_KEPT_MS)
        g_clear_pointer(&watch->jobs, job_census_destroy);
    return askers->calls.length ? 0 : MAX(watch->history.due_ms, now) - now;
}
