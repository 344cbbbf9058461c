#include "sim/measures.h"

enum {
    SLOWDOWN_BOUND_SECONDS = 10
};

static int compare_waits(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

GArray *measures_waits(const struct trace *trace, const struct replay *replay)
{
    GArray *waits = g_array_sized_new(false, false, sizeof(int64_t), trace->jobs->len);
    for (size_t i = 0; i < trace->jobs->len; i++) {
        int64_t wait = wait_of(trace_job(trace, i), &replay->fates[i]);
        if (replay->fates[i].cpus)
            g_array_append_val(waits, wait);
    }
    g_array_sort(waits, compare_waits);
    return waits;
}

static uint64_t count_omitted(const GArray *omissions)
{
    uint64_t count = 0;
    for (size_t i = 0; i < omissions->len; i++)
        count += g_array_index(omissions, struct omission, i).count;
    return count;
}

static void add_job(struct measures *sums, const struct trace_job *job, const struct fate *fate)
{
    double slowdown =
        (double)(fate->end - job->arrival) / MAX(fate->run_time, SLOWDOWN_BOUND_SECONDS);
    if (!sums->jobs++)
        sums->first_arrival = job->arrival;
    sums->mean_bounded_slowdown += MAX(slowdown, 1);
    uint32_t guess = fate->predicted ? fate->predicted : job->time_limit;
    sums->accuracy += (double)MIN(guess, job->run_time) / MAX(guess, job->run_time);
    sums->mean_wait += (double)wait_of(job, fate);
    sums->mean_turnaround += (double)(fate->end - job->arrival);
    sums->makespan = MAX(sums->makespan, fate->end - sums->first_arrival);
}

struct measures measures_of(const struct trace *trace, const struct replay *replay)
{
    struct measures measures = {.dropped = count_omitted(trace->omissions) +
                                           count_omitted(replay->omissions)};
    for (size_t i = 0; i < trace->jobs->len; i++) {
        if (replay->fates[i].cpus)
            add_job(&measures, trace_job(trace, i), &replay->fates[i]);
    }
    if (!measures.jobs)
        return measures;
    g_autoptr(GArray) waits = measures_waits(trace, replay);
    measures.mean_bounded_slowdown /= (double)measures.jobs;
    measures.accuracy /= (double)measures.jobs;
    measures.mean_wait /= (double)measures.jobs;
    measures.mean_turnaround /= (double)measures.jobs;
    measures.median_wait = g_array_index(waits, int64_t, (measures.jobs - 1) / 2);
    measures.p95_wait = g_array_index(waits, int64_t, (measures.jobs * 95 - 1) / 100);
    measures.max_wait = g_array_index(waits, int64_t, measures.jobs - 1);
    measures.utilisation =
        replay->cpu_seconds / ((double)replay->cpus * (double)MAX(measures.makespan, 1));
    return measures;
}
