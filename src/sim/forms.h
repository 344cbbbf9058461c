/* Traces do not say which jobs could have run at other sizes, or on halves of nodes. This makes
 * that up, the same way each time, and says how fast such jobs then run. */
#pragma once

#include "model/cluster.pb-c.h"
#include "model/job.pb-c.h"
#include "sim/trace.h"

struct job;
struct state;

/* The parts of a trace's jobs that opt in. */
struct form_mix {
    uint32_t moldable_percent;
    uint32_t coscheduled_percent;
};

/* Changes the request of the trace's job with that index, if it is one of those. */
void forms_request(struct form_mix mix, const Cluster *cluster, const struct trace_job *job,
                   size_t index, JobSpec *spec, Arena *arena);

/* The seconds that a running job now takes for each that it took in the trace. */
double forms_pace(const struct state *state, const struct job *job, const struct trace_job *traced,
                  size_t index);
