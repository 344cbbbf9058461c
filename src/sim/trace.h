/* The jobs that the simulator replays, wherever they came from. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

enum {
    TRACE_MAX_JOBS = 20000000,
    TRACE_MAX_CPUS = 1 << 24,
};
#define TRACE_MAX_TIME (INT64_C(1) << 37) /* in the year 6325 */

struct trace_job {
    int64_t arrival;
    uint32_t run_time;
    uint32_t time_limit; /* as in JobSpec */
    uint32_t cpus;
    uint32_t nodes; /* 0: any number */
    uint32_t gpus;  /* this and the next: in all; 0: none were asked for */
    uint64_t memory_mib;
    bool may_spread;    /* if it cannot run on the one node that it names */
    int64_t past_start; /* when it really started; -1 if that is not known */
    uint32_t line;
    /* Each of the rest is from trace_name, so equal names have one address. */
    const char *user;
    const char *account;
    const char *qos;
    const char *partition;
    const char *name;
    const char *gpu_type;
    const char *constraint;
};

/* Jobs that were left out for one cause. */
struct omission {
    char *cause;
    uint64_t count;
    uint32_t first_line; /* 0 if they are from no file */
};

struct trace {
    GArray *jobs;
    GArray *omissions;
    GStringChunk *names;
    uint32_t cpus; /* of the machine that ran it; 0 if it does not say */
};

struct trace *trace_create(void);
void trace_destroy(struct trace *trace);
typedef struct trace Trace;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trace, trace_destroy)

const char *trace_name(struct trace *trace, const char *name);

/* A job with no size and empty names. */
struct trace_job trace_blank_job(struct trace *trace, uint32_t line);

/* Takes the job, with its run time cut to its limit, or counts it as omitted if it never ran. */
bool trace_add(struct trace *trace, struct trace_job job, GError **error);

/* Puts the jobs in order of arrival. */
void trace_finish(struct trace *trace);

/* Its machine's, or else the most that its jobs had at once. */
uint32_t trace_cpus(const struct trace *trace);

static inline const struct trace_job *trace_job(const struct trace *trace, size_t index)
{
    return &g_array_index(trace->jobs, struct trace_job, index);
}

/* An array of struct omission. */
GArray *omissions_create(void);
void omissions_count(GArray *omissions, const char *cause, uint32_t line);
