/* The agent's supervisors: starting, idle, or lent to a run.
 *
 * One whose run has ended takes the next, so a stream of short jobs starts few of them. They are
 * started one at a time, which lets those that become idle meanwhile drain a burst. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <uv.h>

#include "craned/step/step.pb-c.h"

struct pool;
struct supervisor;

/* All are called from the loop. `holder` is what the supervisor was lent to. */
struct pool_handlers {
    void (*on_idle)(void *arg);
    void (*on_failure)(const char *cause, void *arg); /* of one that was starting */
    void (*on_outcome)(void *holder, const Outcome *outcome, bool saved);
    void (*on_loss)(void *holder); /* the supervisor is gone, and must not be given back */
    void (*on_copying)(const RunKey *job, void *arg);  /* only crane-tasks causes it */
    void (*on_news)(void *holder, const Event *event); /* `opened` or `stuck` */
};

/* `spool` is that directory, which must stay open. The pool reaps every child of this process. */
struct pool *pool_create(uv_loop_t *loop, const char *program, int spool,
                         const struct pool_handlers *handlers, void *arg);

/* Supervisors with a run go on, and the others exit. The loop must run again to free them. */
void pool_destroy(struct pool *pool);

/* Starts a supervisor if fewer than `count` are idle, and none is starting. */
bool pool_provide(struct pool *pool, size_t count, GError **error);

/* An idle supervisor, or NULL. */
struct supervisor *pool_lend(struct pool *pool, void *holder);

/* Connects to a supervisor of an earlier agent. *adopted is NULL if that is gone. */
bool pool_adopt(struct pool *pool, pid_t pid, void *holder, struct supervisor **adopted,
                GError **error);

/* Takes back one whose run has ended. If it still has visitors, it is idle once they have gone. */
void pool_give_back(struct supervisor *supervisor);

/* It takes no run after this one. */
void supervisor_retire(struct supervisor *supervisor);

void supervisor_set_holder(struct supervisor *supervisor, void *holder);
pid_t supervisor_pid(const struct supervisor *supervisor);
void supervisor_send(struct supervisor *supervisor, const Command *command);

/* Sends a Visit of this user's, with its connection. False if the supervisor cannot take it now. */
bool supervisor_send_visit(struct supervisor *supervisor, Visit *visit, uid_t user, int connection);

/* How many supervisors have no run, and still serve this user's visitors. */
unsigned pool_count_lingering(const struct pool *pool, uid_t user);

/* To each of those, whoever their visitors are. */
void pool_tell_lingering(const struct pool *pool, const Command *command);

/* How many supervisors are not idle. */
unsigned pool_count_busy(const struct pool *pool);
unsigned pool_count_busy_for(const struct pool *pool, uid_t user);
