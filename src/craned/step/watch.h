/* A supervisor's care of one run, from the fork of its script until no process of it is left. */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "craned/confine/module.h"
#include "craned/container/pod.h"
#include "craned/step/task.h"

enum watch_phase {
    WATCH_RUNNING,
    WATCH_ANNOUNCING, /* the notice of a Halt is being written */
    WATCH_HALTING,    /* its signals are being sent */
    WATCH_KILLING,
    WATCH_CLOSING, /* the closing command and the epilogs run */
};

struct watch {
    const Plan *plan;
    struct task_report *report;
    const struct cgroup_module *cgroups; /* while the plan's enclosure is open */
    struct pod pod;
    enum watch_phase phase;
    int64_t deadline_ms; /* of the phase's next move */
    int sweep_interval_ms;
    int64_t killed_at_ms; /* when those that are left first got SIGKILL, or 0 */
    bool told_stuck;      /* clear it for a new agent */
    bool more_to_reap;
    bool paused;
    int64_t stop_at_ms; /* when SIGSTOP is to follow SIGTSTP, or 0 */
    pid_t script;       /* 0 once it has ended */
    pid_t announcer;
    pid_t afterword; /* 0 until it is started */
    int signals[8];  /* of the Halt, the last first */
    size_t signals_left;
    uint32_t grace;
    uint32_t first_grace;
    char label[128]; /* of the Halt */
    bool settled;    /* the outcome is final */
    Outcome outcome;
    /* Optional: it hears of each child that is reaped. */
    void (*on_exit)(pid_t pid, int status, const struct rusage *usage, void *arg);
    void *arg;
};

/* Marks the run's slot as started, and forks its script. The plan and the report, which is shared
 * memory, must outlive the watch. A failure shows as an early end. */
void watch_start(struct watch *watch, const Plan *plan, struct task_report *report, int ledger);

/* For a run whose processes the caller forks: it has no script. The plan and the report say where
 * notices go. */
void watch_prepare(struct watch *watch, const Plan *plan, struct task_report *report);

/* Takes a Halt, Signal, pause or notice. */
void watch_obey(struct watch *watch, const Command *command);

/* Ends the run with no notice and no grace. */
void watch_kill(struct watch *watch);

/* How many milliseconds may pass, with no SIGCHLD, before watch_advance is due; -1 for any. */
int watch_patience(const struct watch *watch);

/* Reaps, and does whatever is due. Once the run has ended it is false, and the outcome is final. */
bool watch_advance(struct watch *watch);

/* True once, when processes have outlasted SIGKILL by the plan's time-out. */
bool watch_has_stuck(struct watch *watch);
