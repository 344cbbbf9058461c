/* The figures by which replays are compared. They are over the jobs that ran. */
#pragma once

#include "sim/replay.h"

struct measures {
    uint64_t jobs;
    uint64_t dropped; /* from the trace, or in this replay */
    double mean_bounded_slowdown;
    double mean_turnaround;
    double mean_wait;
    int64_t median_wait;
    int64_t p95_wait;
    int64_t max_wait;
    double utilisation;
    double accuracy; /* of predictions, or else of time limits */
    int64_t first_arrival;
    int64_t makespan; /* from then to the last end */
};

struct measures measures_of(const struct trace *trace, const struct replay *replay);

/* All the time from its arrival to its end that was not its last run. */
static inline int64_t wait_of(const struct trace_job *job, const struct fate *fate)
{
    return fate->end - job->arrival - fate->run_time;
}

/* An ascending array of int64_t. */
GArray *measures_waits(const struct trace *trace, const struct replay *replay);
