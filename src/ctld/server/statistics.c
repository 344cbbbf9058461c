#include "ctld/server/statistics.h"

#include <time.h>

#include "ctld/policy/rights.h"
#include "ctld/server/follower.h"
#include "ctld/server/handlers.h"
#include "ctld/watch/watch.h"
#include "proto/status.h"

enum {
    DAY = 24 * 3600,
    MAX_USERS_COUNTED = 10000,
    CLOCK_READINGS = 1000,
};

struct statistics {
    Statistics counts;
    Statistics__Passes passes;
    Statistics__Passes backfill_passes;
    GHashTable *by_kind; /* this and the next: Statistics__Requests, by key */
    GHashTable *by_user;
    uint64_t turn_began; /* in CPU time */
};

static void start_counting(struct statistics *statistics, int64_t since)
{
    Statistics fresh = STATISTICS__INIT;
    fresh.since = since;
    fresh.backfilled_ever = statistics->counts.backfilled_ever;
    fresh.backfilled_components = statistics->counts.backfilled_components;
    fresh.clock_cost = statistics->counts.clock_cost;
    fresh.passes = &statistics->passes;
    fresh.backfill_passes = &statistics->backfill_passes;
    statistics__passes__init(fresh.passes);
    statistics__passes__init(fresh.backfill_passes);
    statistics->counts = fresh;
}

struct statistics *statistics_create(void)
{
    struct statistics *statistics = g_new0(struct statistics, 1);
    statistics->by_kind = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    statistics->by_user = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    int64_t start = g_get_monotonic_time();
    for (int i = 0; i < CLOCK_READINGS; i++)
        g_get_real_time();
    statistics->counts.clock_cost = (uint32_t)(g_get_monotonic_time() - start);
    start_counting(statistics, server_clock());
    return statistics;
}

void statistics_destroy(struct statistics *statistics)
{
    g_hash_table_unref(statistics->by_kind);
    g_hash_table_unref(statistics->by_user);
    g_free(statistics);
}

static Statistics *todays(const struct server *server)
{
    int64_t midnight = server->policy->now - server->policy->now % DAY;
    if (server->statistics->counts.since < midnight)
        start_counting(server->statistics, midnight);
    return &server->statistics->counts;
}

static void count_end(Statistics *counts, const JobEnded *ended, const struct job *job)
{
    uint64_t tasks = job_is_array_rest(job) ? ranges_size(RANGES_OF(job->array->pending)) : 1;
    if (ended->state == JOB_STATE__CANCELLED)
        counts->cancelled += tasks;
    else if (ended->state == JOB_STATE__NODE_FAILED || ended->reason == REASON__LAUNCH_FAILED)
        counts->failed++;
    else if (ended->state != JOB_STATE__PENDING && job->placement)
        counts->completed++;
}

void statistics_follow(struct server *server, const Record *record)
{
    Statistics *counts = todays(server);
    if (record->what_case == RECORD__WHAT_JOB && !record->job->array_id)
        counts->submitted++;
    else if (record->what_case == RECORD__WHAT_ARRAY)
        counts->submitted += ranges_size(RANGES(record->array, tasks));
    else if (record->what_case == RECORD__WHAT_STARTED)
        counts->started++;
    else if (record->what_case == RECORD__WHAT_DROPPED)
        counts->cancelled += ranges_size(RANGES(record->dropped, tasks));
    else if (record->what_case == RECORD__WHAT_ENDED)
        count_end(counts, record->ended, state_job(server->state, record->ended->job));
}

static uint64_t cpu_microseconds(void)
{
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (uint64_t)used.tv_sec * G_USEC_PER_SEC + (uint64_t)used.tv_nsec / 1000;
}

void statistics_end_turn(struct server *server)
{
    uint64_t now = cpu_microseconds();
    Statistics *counts = todays(server);
    counts->longest_turn = MAX(counts->longest_turn, now - server->statistics->turn_began);
    watch_note_turn(server->watch, now - server->statistics->turn_began);
    server->statistics->turn_began = now;
}

static void count_pass(Statistics__Passes *passes, const struct policy *policy, uint64_t time)
{
    passes->count++;
    passes->total_time += passes->last_time = time;
    passes->max_time = MAX(passes->max_time, time);
    passes->total_depth += passes->last_depth = policy->last_pass.tried;
    passes->total_length += passes->last_length = policy->queued;
    passes->total_planned += passes->last_planned = policy->last_pass.planned;
    passes->cut_short += policy->pass_needed;
    passes->last_when = policy->now;
}

void statistics_run_policy(struct server *server)
{
    struct policy *policy = server->policy;
    const struct pass_report *pass = &policy->last_pass;
    if (!policy_prepare(policy)) {
        policy_conclude(policy);
        return;
    }
    int64_t start = g_get_monotonic_time();
    uint64_t cpu_before = cpu_microseconds();
    policy_pass(policy);
    Statistics *counts = todays(server);
    counts->passes->total_cpu_time += cpu_microseconds() - cpu_before;
    policy_conclude(policy);
    uint64_t time = g_get_monotonic_time() - start;
    server->last_pass_end = pass->is_cut_short ? 0 : start + (int64_t)time;
    count_pass(counts->passes, policy, time);
    watch_note_pass(server->watch, time);
    if (pass->waiting && !site_policy(policy)->strict_order)
        count_pass(counts->backfill_passes, policy, time);
    counts->backfilled += pass->backfilled;
    counts->backfilled_ever += pass->backfilled;
    counts->backfilled_components += pass->backfilled_components;
}

static void count_request(GHashTable *table, uint32_t key, uint64_t time)
{
    Statistics__Requests *requests = g_hash_table_lookup(table, GUINT_TO_POINTER(key));
    if (!requests && g_hash_table_size(table) == MAX_USERS_COUNTED)
        return;
    if (!requests) {
        requests = g_new(Statistics__Requests, 1);
        statistics__requests__init(requests);
        requests->key = key;
        g_hash_table_insert(table, GUINT_TO_POINTER(key), requests);
    }
    requests->count++;
    requests->total_time += time;
}

void statistics_answer(struct server *server, struct call *call,
                       void (*answer)(struct server *server, struct call *call))
{
    int64_t start = g_get_monotonic_time();
    answer(server, call);
    uint64_t time = g_get_monotonic_time() - start;
    count_request(server->statistics->by_kind, call->request->call_case, time);
    count_request(server->statistics->by_user, call->caller.uid, time);
}

static Statistics__Requests **list_requests(GHashTable *table, size_t *count, Arena *arena)
{
    Statistics__Requests **list =
        arena_new(arena, Statistics__Requests *, g_hash_table_size(table));
    GHashTableIter at;
    g_hash_table_iter_init(&at, table);
    for (void *requests; g_hash_table_iter_next(&at, NULL, &requests);)
        list[(*count)++] = requests;
    return list;
}

bool handle_get_statistics(struct server *server, struct call *call, GError **error)
{
    struct statistics *statistics = server->statistics;
    if (call->request->get_statistics->reset) {
        if (!caller_is_operator(&call->caller))
            return refuse(error, STATUS__NOT_ADMIN, "only an operator may reset the counts");
        start_counting(statistics, server->policy->now);
        g_hash_table_remove_all(statistics->by_kind);
        g_hash_table_remove_all(statistics->by_user);
    }
    Statistics *counts = arena_memdup(call->arena, todays(server), sizeof *counts);
    counts->time = server->policy->now;
    counts->pending = server->state->waiting_jobs + server->state->folded_tasks;
    counts->running = g_hash_table_size(server->state->active_jobs);
    counts->unsent = server->outbox.length;
    counts->snapshot_writer = server->snapshots.writer;
    counts->unaccounted = follower_backlog(server);
    counts->by_kind = list_requests(statistics->by_kind, &counts->n_by_kind, call->arena);
    counts->by_user = list_requests(statistics->by_user, &counts->n_by_user, call->arena);
    call->reply.result_case = REPLY__RESULT_STATISTICS;
    call->reply.statistics = counts;
    return true;
}
