/* Runs a trace through the controller's own policy and state, on a virtual clock.
 *
 * Everything that happens in one second is one batch of inputs: first the jobs that end, then those
 * that arrive. Jobs start and stop in no time, and planning has no budget. */
#pragma once

#include "model/accounts.pb-c.h"
#include "model/cluster.pb-c.h"
#include "sim/forms.h"
#include "sim/mains.h"
#include "sim/trace.h"

/* What became of a job of the trace. */
struct fate {
    int64_t start; /* of its last run */
    int64_t end;
    uint32_t run_time;  /* of that run, which is less than it needed if it was cut short */
    uint32_t predicted; /* at its submission; 0 if nothing was */
    uint32_t cpus;      /* that it was given; 0 if it never ran */
};

struct replay {
    struct fate *fates; /* in the trace's order */
    GArray *omissions;  /* jobs that were refused, or never started */
    uint64_t cut_short; /* jobs that were preempted for good, or met a lower time limit */
    uint64_t cpus;      /* of the cluster */
    double cpu_seconds; /* that jobs held, in runs that were requeued too */
    struct meter meter; /* when the last job ended */
};

struct replay_setup {
    const struct trace *trace;
    const Cluster *cluster;          /* from machine_prepare */
    const AccountsChange *accounts;  /* may be NULL */
    struct adviser *adviser;         /* likewise */
    bool only_cpus;                  /* of what jobs ask for, as on a pool */
    bool spreads;                    /* those may then be on any number of nodes */
    const struct power_model *power; /* NULL: nodes are never switched */
    Constraint *(*read_constraint)(Arena *arena, const char *text); /* NULL if it is malformed */
    void (*progress)(size_t arrived, void *arg); /* called now and then; may be NULL */
    void *arg;
    struct form_mix mix;
};

/* NULL if the policy refuses the cluster. */
struct replay *replay_run(const struct replay_setup *setup, GError **error);
void replay_destroy(struct replay *replay);
