/* What runs.c, start.c, orders.c and visits.c share. See runs.h. */
#pragma once

#include "craned/agent/owners.h"
#include "craned/agent/pool.h"
#include "craned/agent/runs.h"
#include "craned/agent/spent.h"
#include "craned/agent/spool.h"

#define NO_SLOT UINT32_MAX

struct run {
    RunKey key;
    struct runs *runs;
    const struct dialect *dialect;
    GQueue *queue; /* the one of struct runs that it is in, if any */
    GList place;

    /* Until it reaches a supervisor. */
    Arena *arena;
    struct job_start start;
    GPtrArray *early_commands; /* in the arena */
    Stay *stay;                /* likewise: the last order for one, until it is passed on */

    uint32_t slot;
    const char *script_dir;
    struct supervisor *supervisor;
    pid_t session; /* its supervisor's; 0 if that was before a reboot */
    uid_t uid;
    bool closes; /* it is a stay, and has been told to */
    bool is_stuck;

    uint64_t gpu_busy_us;
    uint64_t max_gpu_memory_mib;
    uint64_t gpus;          /* whose energy is counted: see gpu_energy.h */
    uint64_t joules_before; /* the machine's, when it began or the agent did */

    /* Once it has ended. */
    Outcome *outcome;
};

struct runs {
    const struct node *node;
    const struct runs_handlers *handlers;
    void *arg;
    GHashTable *table;
    GQueue waiting;  /* for a supervisor */
    GQueue nameless; /* for their owner's look-up */
    GQueue orphaned; /* for the end of the processes that a dead supervisor left */
    GQueue unwanted; /* being killed, as the controller has given them up: nothing else starts */
    uv_timer_t *unwanted_timer;
    struct spool *spool;
    struct pool *pool;
    struct pool *step_pool;
    struct pool *stay_pool; /* NULL if the node has no such program */
    GQueue stays;           /* whose orders wait for a name or a supervisor */
    struct spent *spent;
    GHashTable *early; /* what was ordered for steps whose launchers have yet to come */
    GQueue visitors;   /* that wait for a name or a supervisor */
    struct owners *owners;
    uv_timer_t *stray_timer;
};

unsigned run_key_hash(const void *data);
gboolean run_keys_equal(const void *left, const void *right);

struct run *run_create(struct runs *runs, const RunKey *key);

/* Its energy is counted from now, with that of the share's GPUs. Returns those. */
uint64_t run_take_gpus(struct run *run, const Share *share);
uint64_t run_joules(const struct run *run);

/* Frees it, with its slot and its script. */
void run_remove(struct run *run);

/* Moves it to the end of a queue, or out of its queue if that is NULL. */
void run_enqueue(struct run *run, GQueue *queue);

/* Frees what it needed before it reached a supervisor. */
void run_stop_waiting(struct run *run);

/* Notes its outcome, and reports it. */
void run_end(struct run *run, const Outcome *outcome);
void run_fail(struct run *run, Outcome__Fault fault, const char *detail);

/* Gives a new step the signals and the pause that were ordered before its launcher came. */
void run_repeat_early_orders(struct run *run);

/* Holds back all that is to start until this run has ended. */
void run_note_unwanted(struct run *run);

/* Makes a run, which starts as soon as it can. It takes the arena that holds the order. */
void run_launch(struct runs *runs, Arena *arena, Launch *order);

/* These three are handlers, whose `arg` is the struct runs. The first starts the runs that can
 * start, and keeps one supervisor ready beyond them. */
void runs_dispatch(void *arg);
void runs_retry_nameless(void *arg);
void runs_fail_waiting(const char *cause, void *arg);

/* The same two, for visitors. */
void runs_serve_visitors(void *arg);
void runs_refuse_visitors(const char *cause, void *arg);

/* The same two, for stays. */
void runs_serve_stays(void *arg);
void runs_fail_stays(const char *cause, void *arg);

/* It takes the arena that holds the order. */
void runs_tend_stay(struct runs *runs, Arena *arena, Stay *stay, bool closes);

/* Closes a stay that the controller has given up. */
void run_abandon_stay(struct run *run);

/* For Credentials.mounts, of any of the job's runs. */
char *runs_find_mounts(const struct runs *runs, const RunKey *key, Arena *arena);
