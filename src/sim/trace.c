#include "sim/trace.h"

#include "util/error.h"

enum {
    MAX_CAUSES = 20
};

static void omission_clear(void *omission)
{
    g_free(((struct omission *)omission)->cause);
}

GArray *omissions_create(void)
{
    GArray *omissions = g_array_new(false, false, sizeof(struct omission));
    g_array_set_clear_func(omissions, omission_clear);
    return omissions;
}

void omissions_count(GArray *omissions, const char *cause, uint32_t line)
{
    size_t at = 0;
    while (at < MIN(omissions->len, MAX_CAUSES) &&
           !g_str_equal(g_array_index(omissions, struct omission, at).cause, cause))
        at++;
    if (at == omissions->len) {
        struct omission first = {g_strdup(at < MAX_CAUSES ? cause : "other causes"), 0, line};
        g_array_append_val(omissions, first);
    }
    g_array_index(omissions, struct omission, at).count++;
}

struct trace *trace_create(void)
{
    struct trace *trace = g_new(struct trace, 1);
    *trace = (struct trace){g_array_new(false, false, sizeof(struct trace_job)), omissions_create(),
                            .names = g_string_chunk_new(4096)};
    return trace;
}

void trace_destroy(struct trace *trace)
{
    g_string_chunk_free(trace->names);
    g_array_unref(trace->omissions);
    g_array_unref(trace->jobs);
    g_free(trace);
}

const char *trace_name(struct trace *trace, const char *name)
{
    return g_string_chunk_insert_const(trace->names, name);
}

struct trace_job trace_blank_job(struct trace *trace, uint32_t line)
{
    const char *none = trace_name(trace, "");
    return (struct trace_job){.past_start = -1, line, none, none, none, none, none, none, none};
}

bool trace_add(struct trace *trace, struct trace_job job, GError **error)
{
    if (trace->jobs->len == TRACE_MAX_JOBS)
        return fail(error, "a trace may have at most %d jobs", TRACE_MAX_JOBS);
    if (!job.run_time || !job.cpus) {
        omissions_count(trace->omissions, job.run_time ? "it has no size" : "it has no run time",
                        job.line);
        return true;
    }
    if (job.time_limit)
        job.run_time = MIN(job.run_time, job.time_limit);
    g_array_append_val(trace->jobs, job);
    return true;
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct trace_job *a = left;
    const struct trace_job *b = right;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

void trace_finish(struct trace *trace)
{
    g_array_sort(trace->jobs, compare_arrivals); /* which is stable */
}

struct change {
    int64_t time;
    int64_t cpus;
};

static int compare_changes(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    if (a->time != b->time)
        return a->time < b->time ? -1 : 1;
    return (a->cpus > b->cpus) - (a->cpus < b->cpus);
}

uint32_t trace_cpus(const struct trace *trace)
{
    if (trace->cpus)
        return trace->cpus;
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(struct change));
    int64_t most = 1;
    for (size_t i = 0; i < trace->jobs->len; i++) {
        const struct trace_job *job = trace_job(trace, i);
        struct change both[] = {{job->past_start, job->cpus},
                                {job->past_start + job->run_time, -(int64_t)job->cpus}};
        most = MAX(most, job->cpus);
        g_array_append_vals(changes, both, job->past_start < 0 ? 0 : 2);
    }
    g_array_sort(changes, compare_changes);
    int64_t used = 0;
    for (size_t i = 0; i < changes->len; i++) {
        used += g_array_index(changes, struct change, i).cpus;
        most = MAX(most, used);
    }
    return (uint32_t)MIN(most, TRACE_MAX_CPUS);
}
