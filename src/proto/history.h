/* Small questions about the messages of history.proto. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/history.pb-c.h"

static inline uint32_t history_suspended_time(const JobHistory *job, int64_t now)
{
    bool is_suspended = job->row->state == JOB_STATE__SUSPENDED;
    return job->suspended_seconds + (is_suspended ? MAX(now - job->row->suspend_time, 0) : 0);
}

/* Less the time that it was suspended. */
static inline uint32_t history_run_time(const JobHistory *job, int64_t now)
{
    const JobRow *row = job->row;
    int64_t end = row->end_time ? row->end_time : now;
    return row->start_time ? MAX(end - row->start_time - history_suspended_time(job, now), 0) : 0;
}

/* Of a step that still runs. */
static inline uint32_t history_step_suspended_time(const JobHistory *job, const Step *step,
                                                   int64_t now)
{
    int64_t before = step->start_time - job->row->start_time - step->job_run_time;
    return MAX(history_suspended_time(job, now) - before, 0);
}

/* The name under which usage has joules. */
#define HISTORY_ENERGY "energy"

/* The script's node is counted by its steps too. */
static inline uint64_t history_joules(const JobHistory *job)
{
    return MAX(job->step_total ? job->step_total->energy_joules : 0,
               job->row->outcome ? job->row->outcome->energy_joules : 0);
}

/* Whether it ended for no other cause than to run again. */
static inline bool history_was_only_requeued(const JobHistory *job)
{
    return job->requeued && job->row->state == JOB_STATE__CANCELLED;
}
