/* Every run that the node knows, from its Launch until the controller forgets it.
 *
 * A run starts at most once. Its slot in the ledger is claimed before any supervisor hears of it,
 * and that supervisor marks the slot before it forks. So a run with no slot, or whose supervisor
 * has gone and left the slot unmarked, never started. Such a run is dropped, and the controller
 * sends it again after a Hello that does not list it. Any other run stays known.
 *
 * The run of a step is made when its launcher is handed to a supervisor, and is never dropped. Once
 * it is forgotten, its key is kept for as long as a pass for it could be valid (spent.h). */
#pragma once

#include <uv.h>

#include "craned/agent/door.h"
#include "craned/agent/node.h"
#include "craned/gpus/survey.h"

struct runs;

struct runs_handlers {
    void (*on_ended)(const Ended *ended, void *arg);
    void (*on_dropped)(void *arg); /* the controller needs a new Hello. It comes from the loop. */
    void (*on_copying)(const RunKey *job, void *arg);   /* see Report; optional */
    void (*on_opened)(const Opened *opened, void *arg); /* these two are optional too */
    void (*on_stuck)(const RunKey *run, bool is_new, void *arg);
};

/* Opens the spool, and adopts the runs that earlier agents left. The node must outlive it. */
struct runs *runs_create(uv_loop_t *loop, const struct node *node,
                         const struct runs_handlers *handlers, void *arg, GError **error);

/* Jobs go on. The loop must run again to free everything. */
void runs_destroy(struct runs *runs);

/* Lists the runs and gives the boot id, in a Hello that has a machine. */
void runs_describe(const struct runs *runs, Arena *arena, Hello *hello);

/* Whether no supervisor has one. */
bool runs_are_idle(const struct runs *runs);

/* Counts what each run's processes use of GPUs as if it had held for that long. */
void runs_note_gpu_use(struct runs *runs, const GpuSurvey *survey, uint64_t elapsed_us);

/* Calls on_ended again for each run that has ended, and on_stuck likewise. */
void runs_repeat_ends(struct runs *runs);

/* Drops the runs that have not reached a supervisor: the controller may have moved them by the time
 * that it is heard again. */
void runs_drop_unstarted(struct runs *runs);

void runs_pause_all(struct runs *runs);

/* Obeys an order about a run, and takes the arena that holds it. Other orders are ignored. */
void runs_obey(struct runs *runs, Arena *arena, Order *order);

/* Checks a visitor's pass, and hands it to a supervisor or refuses it. It takes the visitor. */
void runs_admit(struct runs *runs, struct visitor *visitor);
