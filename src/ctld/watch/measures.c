#include "ctld/watch/measures.h"

#include "ctld/server/follower.h"
#include "ctld/state/query.h"

enum {
    MARK_EVERY_MS = 1000,
    MAX_MARKS = 3600, /* past it, the newest stands for later records too */
};

/* The records up to this one were durable at this time. */
struct mark {
    uint64_t sequence;
    uint64_t time_ms;
};

void measures_clear(struct measures *measures)
{
    g_queue_clear_full(&measures->unaccounted, g_free);
}

static void count_start(struct measures *measures, const struct job *job, int64_t now)
{
    int64_t since = MAX(job->progress.eligible_time, job->progress.submit_time);
    int64_t waited = now - MAX(since, job_earliest_start(job));
    measures->started++;
    histogram_add(&measures->waits, LONG_FIRST_BOUND, (uint64_t)MAX(waited, 0) * G_USEC_PER_SEC);
}

static uint64_t pending_tasks(const struct array *array)
{
    return ranges_size(RANGES_OF(array->pending));
}

static void count_end(struct measures *measures, const struct job *job, JobState state)
{
    g_assert(state < G_N_ELEMENTS(measures->ended));
    measures->ended[state] += job_is_array_rest(job) ? pending_tasks(job->array) : 1;
}

void measures_foresee(struct measures *measures, const struct state *state, const Record *record)
{
    if (record->what_case == RECORD__WHAT_JOB && record->job->array_id && !record->job->is_task)
        measures->submitted += pending_tasks(state_array(state, record->job->array_id));
    else if (record->what_case == RECORD__WHAT_JOB)
        measures->submitted++;
    else if (record->what_case == RECORD__WHAT_STARTED)
        count_start(measures, state_job(state, record->started->job), record->time);
    else if (record->what_case == RECORD__WHAT_ENDED)
        count_end(measures, state_job(state, record->ended->job), record->ended->state);
    else if (record->what_case == RECORD__WHAT_DROPPED)
        measures->ended[JOB_STATE__CANCELLED] += ranges_size(RANGES(record->dropped, tasks));
}

static bool has_accounting(const struct server *server)
{
    const HistoryPolicy *policy = server->state->cluster->policy->history;
    return !policy || !policy->off;
}

static uint64_t last_accounted(const struct server *server)
{
    return has_accounting(server) ? follower_committed(server) : UINT64_MAX;
}

static const struct mark *oldest_unaccounted(struct measures *measures, const struct server *server)
{
    const struct mark *mark;
    while ((mark = g_queue_peek_head(&measures->unaccounted)) &&
           mark->sequence <= last_accounted(server))
        g_free(g_queue_pop_head(&measures->unaccounted));
    return mark;
}

void measures_tend(struct measures *measures, const struct server *server)
{
    struct mark now = {journal_last_durable(server->journal), uv_now(server->loop)};
    if (now.time_ms - measures->marked_ms < MARK_EVERY_MS)
        return;
    measures->marked_ms = now.time_ms;
    oldest_unaccounted(measures, server);
    struct mark *newest = g_queue_peek_tail(&measures->unaccounted);
    if (measures->unaccounted.length == MAX_MARKS)
        newest->sequence = now.sequence;
    else if (now.sequence > (newest ? newest->sequence : last_accounted(server)))
        g_queue_push_tail(&measures->unaccounted, g_memdup2(&now, sizeof now));
}

static Histogram *describe_histogram(const struct histogram *times, uint64_t first_bound,
                                     Arena *arena)
{
    Histogram *histogram = arena_message(arena, &histogram__descriptor);
    for (unsigned i = 0; i < HISTOGRAM_BOUNDS; i++)
        arena_append(arena, histogram, bounds, histogram_bound(first_bound, i));
    histogram->counts = (uint64_t *)times->counts;
    histogram->n_counts = G_N_ELEMENTS(times->counts);
    histogram->sum = times->sum;
    return histogram;
}

Measures *measures_describe(struct measures *measures, const struct server *server, Arena *arena)
{
    const struct mark *oldest = oldest_unaccounted(measures, server);
    Measures *told = arena_message(arena, &measures__descriptor);
    told->submitted = measures->submitted;
    told->started = measures->started;
    told->ended = measures->ended;
    told->n_ended = G_N_ELEMENTS(measures->ended);
    told->waits = describe_histogram(&measures->waits, LONG_FIRST_BOUND, arena);
    told->passes = describe_histogram(&measures->passes, BRIEF_FIRST_BOUND, arena);
    told->turns = describe_histogram(&measures->turns, BRIEF_FIRST_BOUND, arena);
    told->commits =
        describe_histogram(journal_commit_times(server->journal), BRIEF_FIRST_BOUND, arena);
    told->records = journal_last_durable(server->journal);
    told->journal_is_full = server->journal_problem != NULL;
    told->has_accounting = has_accounting(server);
    told->accounting_is_up = follower_is_present(server) && !follower_has_problem(server);
    /* Until accounting says how far it has got, all that this controller has seen counts. */
    told->unaccounted =
        MAX(follower_backlog(server), oldest ? told->records - oldest->sequence + 1 : 0);
    told->accounting_lag = oldest ? (uint32_t)((uv_now(server->loop) - oldest->time_ms) / 1000) : 0;
    return told;
}
