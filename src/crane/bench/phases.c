/* The benchmark's course, and what is measured in each part of it: see doc/performance.md. */
#include <inttypes.h>
#include <stdio.h>

#include "crane/bench/bench.h"

enum {
    TICK_MS = 2, /* a probe is sent at each */
    PROGRESS_SECONDS = 5,
    LEAST_PROBES = 500,
    PATIENCE_SECONDS = 300, /* with no sign of progress */
};

struct course {
    struct bench *bench;
    const struct fleet_counts *fleet;
    const struct client_counts *clients;
    GArray *figures;
    double began;
    double cpu_before[BENCH_DAEMONS];
    double shown_at;
    double advanced_at;
    uint64_t advance;
    bool sends_probes;
    double snapshot_mib;
    uv_timer_t tick;
};

static double seconds_now(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static pid_t snapshot_writer(const struct course *course)
{
    return course->clients->statistics ? (pid_t)course->clients->statistics->snapshot_writer : 0;
}

static void watch_progress(struct course *course)
{
    const Statistics *statistics = course->clients->statistics;
    uint64_t advance = course->clients->jobs + course->fleet->welcomed + course->fleet->ended +
                       (statistics ? statistics->unaccounted : 0);
    double now = seconds_now();
    course->advanced_at = advance == course->advance ? course->advanced_at : now;
    course->advance = advance;
    if (now - MAX(course->advanced_at, course->began) > PATIENCE_SECONDS)
        bench_fail(course->bench, "nothing has happened for %d seconds", PATIENCE_SECONDS);
    if (now - course->shown_at < PROGRESS_SECONDS)
        return;
    course->shown_at = now;
    (void)fprintf(stderr,
                  "  %3.0f s: %" PRIu64 " jobs submitted, %" PRIu64 " running, %" PRIu64
                  " run; accounting is %" PRIu64 " records behind\n",
                  now - course->began, course->clients->jobs, course->fleet->running,
                  course->fleet->ended, statistics ? statistics->unaccounted : 0);
}

static void on_tick(uv_timer_t *timer)
{
    struct course *course = timer->data;
    uint64_t now_ms = uv_now(timer->loop);
    if (course->sends_probes)
        clients_probe(course->bench->clients);
    clients_tend(course->bench->clients);
    if (now_ms / TICK_MS % 16)
        return;
    site_check_daemons(course->bench);
    watch_progress(course);
    double mib = snapshot_writer(course) ? process_peak_mib(snapshot_writer(course)) : 0;
    course->snapshot_mib = MAX(course->snapshot_mib, mib);
}

static bool turn(const struct course *course)
{
    if (!course->bench->failure)
        uv_run(&course->bench->loop, UV_RUN_ONCE);
    return !course->bench->failure;
}

#define AWAIT(course, condition)         \
    while (!(condition) && turn(course)) \
    continue

static void begin(struct course *course, const char *phase)
{
    if (!course->bench->failure)
        (void)fprintf(stderr, "%s\n", phase);
    course->began = course->shown_at = seconds_now();
    for (int i = 0; i < BENCH_DAEMONS; i++)
        course->cpu_before[i] = process_cpu_seconds(course->bench->daemons[i]);
}

static double elapsed(const struct course *course)
{
    return seconds_now() - course->began;
}

static void note(const struct course *course, const char *key, double value, const char *meaning)
{
    g_array_append_vals(course->figures, &(struct figure){key, meaning, value}, 1);
}

static double cpu_us_each(const struct course *course, enum bench_daemon daemon, uint64_t jobs)
{
    double seconds = process_cpu_seconds(course->bench->daemons[daemon]);
    return (seconds - course->cpu_before[daemon]) * G_USEC_PER_SEC / (double)MAX(jobs, 1);
}

static uint64_t run_errand(const struct course *course,
                           bool (*run)(struct errand *, CraneClient *, GError **))
{
    struct errand errand = {course->bench, .run = run};
    if (course->bench->failure)
        return 0;
    errand_start(&errand);
    AWAIT(course, errand.is_done);
    errand_finish(&errand);
    return errand.jobs;
}

/* The one that is under way may have been made earlier. */
static const Statistics *fresh_statistics(const struct course *course)
{
    static const Statistics none = STATISTICS__INIT;
    uint64_t before = course->clients->reports;
    AWAIT(course, course->clients->reports >= before + 2);
    return course->bench->failure ? &none : course->clients->statistics;
}

static void connect_nodes(const struct course *course)
{
    AWAIT(course, course->clients->connected);
    if (!course->bench->failure)
        fleet_connect(course->bench->fleet);
    AWAIT(course, course->fleet->welcomed == course->bench->workload->nodes);
}

static void submit_through(const struct course *course, uint64_t jobs)
{
    if (!course->bench->failure)
        clients_submit(course->bench->clients, jobs);
    AWAIT(course, course->clients->jobs == jobs);
}

static void set_up(struct course *course)
{
    struct bench *bench = course->bench;
    begin(course, "Starting the daemons, and filling the nodes with jobs");
    site_start(bench, BENCH_CONTROLLER);
    AWAIT(course, course->clients->connected);
    site_start(bench, BENCH_ACCOUNTING);
    run_errand(course, errand_add_accounts);
    connect_nodes(course);
    note(course, "connections", course->fleet->links, "that carry the simulated nodes");
    note(course, "idle_rss_mib", process_peak_mib(bench->daemons[BENCH_CONTROLLER]),
         "the controller's peak before any job");
    submit_through(course, bench->workload->fillers);
    AWAIT(course, course->fleet->running == bench->workload->fillers);
    run_errand(course, errand_await_accounting);
}

static void submit(struct course *course)
{
    const struct workload *workload = course->bench->workload;
    uint64_t before = course->clients->separate_jobs;
    begin(course, "Submitting");
    submit_through(course, workload->fillers + workload->queued);
    note(course, "submits_per_s",
         (double)(course->clients->separate_jobs - before) / elapsed(course),
         "separate jobs acknowledged as durable");
    note(course, "submit_cpu_us", cpu_us_each(course, BENCH_CONTROLLER, workload->queued),
         "the controller's CPU time for each job, with finished snapshots");
    double submitted = elapsed(course);
    run_errand(course, errand_await_accounting);
    note(course, "submit_accounting_cpu_us",
         cpu_us_each(course, BENCH_ACCOUNTING, workload->queued), "accounting's");
    note(course, "submit_accounting_lag_s", elapsed(course) - submitted,
         "until accounting had caught up");
}

/* Returns the peak memory of the controller that was killed. */
static double restart(struct course *course)
{
    struct bench *bench = course->bench;
    double mib = process_peak_mib(bench->daemons[BENCH_CONTROLLER]);
    note(course, "queued_rss_mib", mib, "the controller's peak until all were queued");
    begin(course, "Killing the controller, and starting it again");
    site_kill(bench, BENCH_CONTROLLER);
    AWAIT(course, !course->fleet->links && !course->clients->connected);
    site_start(bench, BENCH_CONTROLLER);
    fresh_statistics(course);
    double answered = elapsed(course);
    connect_nodes(course);
    note(course, "reconnect_s", elapsed(course) - answered,
         "from the restarted controller's first answer until all nodes are back");
    clients_probe(bench->clients);
    AWAIT(course, !course->clients->probes_under_way);
    note(course, "restart_s", elapsed(course),
         "from kill -9 until all nodes are back, and a new job has reached one");
    note(course, "restart_cpu_s", process_cpu_seconds(bench->daemons[BENCH_CONTROLLER]),
         "the controller's CPU time in that");
    return mib;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void start_probing(struct course *course)
{
    AWAIT(course, !course->clients->probes_under_way || course->sends_probes);
    run_errand(course, errand_reset_statistics);
    g_array_set_size(course->clients->latencies, 0);
    course->sends_probes = true;
}

static void stop_probing(struct course *course)
{
    course->sends_probes = false;
    AWAIT(course, !course->clients->probes_under_way);
    g_array_sort(course->clients->latencies, compare_numbers);
}

static double latency_at(const struct course *course, unsigned percent)
{
    const GArray *all = course->clients->latencies;
    return all->len ? g_array_index(all, double, ((size_t)all->len * percent + 99) / 100 - 1) : 0;
}

/* Whenever a listing or a snapshot ends, another is begun, until one of each has been made whole.
 */
static void probe_under_load(struct course *course, struct errand *listing)
{
    bool listed = false, wrote = false;
    uint64_t asked_at = 0;
    errand_start(listing);
    for (pid_t first = snapshot_writer(course); turn(course);) {
        wrote = wrote || snapshot_writer(course) != first;
        if (!snapshot_writer(course) && asked_at != course->clients->reports) {
            clients_ask_for_snapshot(course->bench->clients);
            asked_at = course->clients->reports;
        }
        if (listed && wrote && course->clients->latencies->len >= LEAST_PROBES)
            return;
        if (!listing->is_done)
            continue;
        errand_finish(listing);
        errand_start(listing);
        listed = true;
    }
}

static void dispatch(struct course *course)
{
    struct errand listing = {course->bench, .run = errand_list_jobs};
    begin(course, "Dispatching jobs that fit, during listings and a snapshot");
    run_errand(course, errand_list_jobs);
    note(course, "list_s", elapsed(course), "to list every job");
    start_probing(course);
    while (!snapshot_writer(course) && !course->bench->failure) {
        clients_ask_for_snapshot(course->bench->clients);
        fresh_statistics(course);
    }
    start_probing(course);
    probe_under_load(course, &listing);
    stop_probing(course);
    AWAIT(course, listing.is_done);
    errand_finish(&listing);
    note(course, "dispatch_p50_ms", latency_at(course, 50),
         "from sending a job that fits until its node has it");
    note(course, "dispatch_p99_ms", latency_at(course, 99), "the same, for 99 in 100");
    note(course, "dispatch_max_ms", latency_at(course, 100), "the same, at worst");
    note(course, "dispatch_turn_ms", (double)fresh_statistics(course)->longest_turn / 1000,
         "the most CPU time that a turn of the controller's loop took meanwhile");
}

/* For measuring something else beside the cluster, until a signal fails the benchmark. It prints
 * the directory and then, each second, a line of the dispatch latencies in milliseconds. */
static void stay(struct course *course)
{
    GArray *latencies = course->clients->latencies;
    begin(course, "Dispatching jobs that fit, until interrupted");
    start_probing(course);
    for (printf("%s", course->bench->dir); !course->bench->failure;) {
        if (putchar('\n') == EOF || fflush(stdout) != 0)
            bench_fail(course->bench, "its output is closed");
        double until = seconds_now() + 1;
        AWAIT(course, seconds_now() >= until);
        for (guint i = 0; i < latencies->len; i++)
            printf("%.3f ", g_array_index(latencies, double, i));
        g_array_set_size(latencies, 0);
        course->shown_at = until;
    }
}

static uint64_t cancel(struct course *course)
{
    start_probing(course);
    begin(course, "Cancelling the jobs of half the users");
    uint64_t cancelled = run_errand(course, errand_cancel_half);
    note(course, "cancelled", (double)cancelled, "jobs, by one command");
    note(course, "cancel_s", elapsed(course), "for that");
    AWAIT(course, course->clients->latencies->len);
    stop_probing(course);
    note(course, "cancel_dispatch_p99_ms", latency_at(course, 99), "dispatch meanwhile");
    note(course, "cancel_turn_ms", (double)fresh_statistics(course)->longest_turn / 1000,
         "the longest turn meanwhile");
    run_errand(course, errand_await_accounting);
    return cancelled;
}

static void run_jobs(struct course *course, uint64_t cancelled)
{
    const struct workload *workload = course->bench->workload;
    uint64_t jobs = workload->queued - cancelled;
    run_errand(course, errand_reset_statistics);
    begin(course, "Running the rest");
    if (!course->bench->failure)
        fleet_end_jobs(course->bench->fleet);
    AWAIT(course, course->fleet->ended == workload->fates->len - cancelled);
    double ran = elapsed(course);
    run_errand(course, errand_await_accounting);
    note(course, "jobs_per_s", (double)jobs / elapsed(course),
         "jobs started, ended, and taken in by accounting");
    note(course, "run_accounting_lag_s", elapsed(course) - ran,
         "of that time, what only accounting needed");
    note(course, "run_cpu_us", cpu_us_each(course, BENCH_CONTROLLER, jobs),
         "the controller's CPU time for each job, with finished snapshots");
    note(course, "run_accounting_cpu_us", cpu_us_each(course, BENCH_ACCOUNTING, jobs),
         "accounting's");
    const Statistics *counts = fresh_statistics(course);
    double started = (double)MAX(counts->started, 1);
    uint64_t cpu_us = counts->passes ? counts->passes->total_cpu_time : 0;
    note(course, "placements_per_s", started * G_USEC_PER_SEC / (double)MAX(cpu_us, 1),
         "jobs given nodes, over the CPU time of the scheduler's passes");
    note(course, "backfilled_percent", 100 * (double)counts->backfilled / started,
         "of them passed a job that waited");
    note(course, "run_turn_ms", (double)counts->longest_turn / 1000, "the longest turn meanwhile");
}

void phases_run(struct bench *bench, GArray *figures)
{
    struct course course = {bench, fleet_counts(bench->fleet), clients_counts(bench->clients),
                            .figures = figures};
    uv_timer_init(&bench->loop, &course.tick);
    course.tick.data = &course;
    uv_timer_start(&course.tick, on_tick, TICK_MS, TICK_MS);
    set_up(&course);
    submit(&course);
    if (bench->stays)
        stay(&course);
    double first_mib = restart(&course);
    dispatch(&course);
    run_jobs(&course, cancel(&course));
    double mib = process_peak_mib(bench->daemons[BENCH_CONTROLLER]);
    note(&course, "rss_mib", MAX(first_mib, mib), "the controller's peak");
    note(&course, "snapshot_rss_mib", course.snapshot_mib,
         "that of the process that writes its snapshots");
    note(&course, "accounting_rss_mib", process_peak_mib(bench->daemons[BENCH_ACCOUNTING]),
         "accounting's");
    begin(&course, "Checking every job against accounting");
    note(&course, "ended_exactly_once", (double)run_errand(&course, errand_check_history),
         "jobs: all, with those that filled the nodes and timed dispatch");
    uv_close((uv_handle_t *)&course.tick, NULL);
    uv_run(&bench->loop, UV_RUN_NOWAIT);
}
