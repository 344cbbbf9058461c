/* The simulator beside each policy as textbooks give it, which only counts CPUs. */
#include "sim/replay.h"

#include "sim/machine.h"
#include "sim/measures.h"
#include "sim/synthetic.h"

struct textbook {
    const struct trace *trace;
    const struct discipline *discipline;
    int64_t *starts;   /* -1 until it starts */
    int64_t *promised; /* of a job that waits; -1 if it has no reservation */
    size_t arrived;
    int64_t now;
};

static bool is_running(const struct textbook *book, size_t index)
{
    return book->starts[index] >= 0 &&
           book->starts[index] + trace_job(book->trace, index)->run_time > book->now;
}

/* When it starts or has started, by the plan; -1 if it is not in it. */
static int64_t planned_start(const struct textbook *book, size_t index)
{
    return is_running(book, index) ? book->starts[index] : book->promised[index];
}

static int64_t free_at(const struct textbook *book, int64_t time)
{
    int64_t cpus = book->trace->cpus;
    for (size_t i = 0; i < book->arrived; i++) {
        int64_t from = planned_start(book, i);
        if (from >= 0 && from <= time && time < from + trace_job(book->trace, i)->time_limit)
            cpus -= trace_job(book->trace, i)->cpus;
    }
    return cpus;
}

/* Crane wants a job to have ended before the second in which a planned one starts. */
static bool fits_at(const struct textbook *book, const struct trace_job *job, int64_t time)
{
    for (size_t i = 0; i < book->arrived; i++) {
        int64_t from = book->promised[i];
        if (from > time && from <= time + job->time_limit && free_at(book, from) < job->cpus)
            return false;
    }
    return free_at(book, time) >= job->cpus;
}

static int64_t earliest_start(const struct textbook *book, const struct trace_job *job)
{
    int64_t earliest = fits_at(book, job, book->now + 1) ? book->now + 1 : INT64_MAX;
    for (size_t i = 0; i < book->arrived; i++) {
        int64_t end = planned_start(book, i) + trace_job(book->trace, i)->time_limit;
        if (planned_start(book, i) >= 0 && end < earliest && fits_at(book, job, end))
            earliest = end;
    }
    return earliest;
}

/* The job to start next, or -1. */
static gssize choose(struct textbook *book)
{
    const struct discipline *discipline = book->discipline;
    gssize best = -1;
    size_t passed = 0;
    for (size_t i = 0; i < book->arrived; i++)
        book->promised[i] = -1;
    for (size_t i = 0; i < book->arrived && !(passed && discipline->strict_order); i++) {
        const struct trace_job *job = trace_job(book->trace, i);
        if (book->starts[i] >= 0)
            continue;
        bool fits = fits_at(book, job, book->now);
        if (fits && !(passed && discipline->shortest_first))
            return (gssize)i;
        if (fits && (best < 0 || job->time_limit < trace_job(book->trace, best)->time_limit))
            best = (gssize)i;
        if (!passed++ || !discipline->plans_only_first)
            book->promised[i] = earliest_start(book, job);
    }
    return best;
}

static int64_t next_event(const struct textbook *book)
{
    size_t count = book->trace->jobs->len;
    int64_t next = book->arrived < count ? trace_job(book->trace, book->arrived)->arrival : -1;
    for (size_t i = 0; i < book->arrived; i++) {
        int64_t end = book->starts[i] + trace_job(book->trace, i)->run_time;
        if (is_running(book, i) && (next < 0 || end < next))
            next = end;
    }
    return next;
}

static int64_t *textbook_starts(const struct trace *trace, const struct discipline *discipline)
{
    size_t count = trace->jobs->len;
    g_autofree int64_t *promised = g_new(int64_t, count);
    struct textbook book = {trace, discipline, g_new0(int64_t, count), .promised = promised};
    while ((book.now = next_event(&book)) >= 0) {
        while (book.arrived < count && trace_job(trace, book.arrived)->arrival == book.now)
            book.starts[book.arrived++] = -1;
        for (gssize chosen; (chosen = choose(&book)) >= 0;)
            book.starts[chosen] = book.now;
    }
    return book.starts;
}

static struct replay *replay_on_pool(const struct trace *trace, const char *policy)
{
    g_autoptr(Arena) arena = arena_create();
    const Cluster *pool = machine_pool(arena, trace->cpus);
    return replay_run(&(struct replay_setup){trace,
                                             machine_prepare(arena, pool, discipline_named(policy)),
                                             .only_cpus = true},
                      NULL);
}

static void agrees_with_the_textbook(const void *policy)
{
    for (uint32_t seed = 1; seed <= (g_test_slow() ? 300 : 8); seed++) {
        g_test_message("seed %u", seed);
        g_autoptr(Trace) trace =
            synthetic_trace(&(struct synthetic_setup){100, 16, 16, 86400, 1.1, seed});
        g_autofree int64_t *starts = textbook_starts(trace, discipline_named(policy));
        struct replay *replay = replay_on_pool(trace, policy);
        for (size_t i = 0; i < trace->jobs->len; i++) {
            g_assert_cmpint(replay->fates[i].start, ==, starts[i]);
            g_assert_cmpint(replay->fates[i].end, ==, starts[i] + trace_job(trace, i)->run_time);
        }
        replay_destroy(replay);
    }
}

/* A prediction rests only on jobs that had ended, so what later ones do cannot change it. */
static void predicts_from_the_past_alone(void)
{
    g_autoptr(Trace) trace = synthetic_trace(&(struct synthetic_setup){600, 16, 8, 86400, 0.9, 1});
    struct replay *before = replay_on_pool(trace, "predictive");
    int64_t middle = trace_job(trace, 300)->arrival;
    for (size_t i = 0; i < trace->jobs->len; i++) {
        struct trace_job *job = &g_array_index(trace->jobs, struct trace_job, i);
        job->run_time = before->fates[i].end > middle ? job->time_limit : job->run_time;
    }
    struct replay *after = replay_on_pool(trace, "predictive");
    size_t changed = 0;
    for (size_t i = 0; i < trace->jobs->len; i++) {
        bool differs = before->fates[i].predicted != after->fates[i].predicted;
        g_assert_false(differs && trace_job(trace, i)->arrival <= middle);
        changed += differs;
    }
    g_assert_cmpuint(changed, >, 0);
    g_assert_cmpuint(after->cut_short, ==, 0);
    replay_destroy(after);
    replay_destroy(before);
}

static void predictions_shorten_waits(void)
{
    g_autoptr(Trace) trace =
        synthetic_trace(&(struct synthetic_setup){3000, 64, 32, 86400, 0.8, 1});
    struct replay *easy = replay_on_pool(trace, "easy");
    struct replay *predictive = replay_on_pool(trace, "predictive");
    struct measures by_limits = measures_of(trace, easy), own = measures_of(trace, predictive);
    g_assert_cmpfloat(own.accuracy, >, by_limits.accuracy);
    g_assert_cmpfloat(own.mean_bounded_slowdown, <, by_limits.mean_bounded_slowdown);
    replay_destroy(predictive);
    replay_destroy(easy);
}

static void add(struct trace *trace, int64_t arrival, uint32_t cpus, uint32_t run_time)
{
    struct trace_job job = trace_blank_job(trace, trace->jobs->len + 1);
    job.arrival = arrival;
    job.cpus = cpus;
    job.run_time = job.time_limit = run_time;
    g_assert_true(trace_add(trace, job, NULL));
}

static void measures_a_small_trace(void)
{
    g_autoptr(Trace) trace = trace_create();
    trace->cpus = 4;
    add(trace, 1000, 4, 100);
    add(trace, 1000, 2, 50); /* waits 100: a slowdown of 3 */
    add(trace, 1060, 2, 5);  /* waits 40: (40 + 5) / 10 */
    add(trace, 1070, 5, 10); /* too wide */
    add(trace, 1080, 1, 0);
    struct replay *replay = replay_on_pool(trace, "fifo");
    struct measures measures = measures_of(trace, replay);
    g_assert_cmpuint(measures.jobs, ==, 3);
    g_assert_cmpuint(measures.dropped, ==, 2);
    g_assert_cmpfloat_with_epsilon(measures.mean_bounded_slowdown, (1 + 3 + 4.5) / 3, 1e-9);
    g_assert_cmpfloat_with_epsilon(measures.mean_wait, 140.0 / 3, 1e-9);
    g_assert_cmpint(measures.median_wait, ==, 40);
    g_assert_cmpint(measures.max_wait, ==, 100);
    g_assert_cmpint(measures.makespan, ==, 150);
    g_assert_cmpfloat_with_epsilon(measures.utilisation, 510.0 / 600, 1e-9);
    replay_destroy(replay);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/sim/fifo", "fifo", agrees_with_the_textbook);
    g_test_add_data_func("/sim/easy", "easy", agrees_with_the_textbook);
    g_test_add_data_func("/sim/sjbf", "sjbf", agrees_with_the_textbook);
    g_test_add_data_func("/sim/conservative", "conservative", agrees_with_the_textbook);
    g_test_add_func("/sim/measures-a-small-trace", measures_a_small_trace);
    g_test_add_func("/sim/predicts-from-the-past-alone", predicts_from_the_past_alone);
    g_test_add_func("/sim/predictions-shorten-waits", predictions_shorten_waits);
    return g_test_run();
}
