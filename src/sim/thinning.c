#include "sim/thinning.h"

static double work_of(const struct trace_job *job)
{
    return (double)job->cpus * job->run_time;
}

static double capacity_of(const struct trace *trace, uint64_t cpus)
{
    int64_t end = 0;
    for (size_t i = 0; i < trace->jobs->len; i++)
        end = MAX(end, trace_job(trace, i)->arrival + trace_job(trace, i)->run_time);
    return (double)MAX(cpus, 1) * (double)(end - trace_job(trace, 0)->arrival);
}

double thinning_load(const struct trace *trace, uint64_t cpus)
{
    double work = 0;
    for (size_t i = 0; i < trace->jobs->len; i++)
        work += work_of(trace_job(trace, i));
    return work / capacity_of(trace, cpus);
}

/* A flag for each job. They are drawn without replacement. */
static bool *draw(const struct trace *trace, double work, uint32_t seed)
{
    uint32_t count = trace->jobs->len;
    bool *kept = g_new0(bool, count);
    g_autofree uint32_t *left = g_new(uint32_t, count);
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    for (uint32_t i = 0; i < count; i++)
        left[i] = i;
    while (count && work > 0) {
        uint32_t *drawn = &left[g_rand_int_range(random, 0, (gint32)count)];
        kept[*drawn] = true;
        work -= work_of(trace_job(trace, *drawn));
        *drawn = left[--count];
    }
    return kept;
}

void thinning_apply(struct trace *trace, uint64_t cpus, double load, uint32_t seed)
{
    g_autofree bool *kept = draw(trace, load * capacity_of(trace, cpus), seed);
    uint32_t count = 0;
    for (size_t i = 0; i < trace->jobs->len; i++) {
        if (kept[i])
            g_array_index(trace->jobs, struct trace_job, count++) = *trace_job(trace, i);
    }
    g_array_set_size(trace->jobs, count);
}
