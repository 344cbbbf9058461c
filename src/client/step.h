/* libcrane: talking to the nodes of a step, with a pass from the controller.
 *
 * A node is named by its place among the grant's addresses. Errors are STATUS_ERRORs. The site and
 * the pass must outlive whatever is made from them. */
#pragma once

#include <glib.h>
#include <poll.h>
#include <stdbool.h>

#include "model/cluster.pb-c.h"
#include "proto/fan.h"
#include "proto/status.h"
#include "proto/tasks.pb-c.h"
#include "util/arena.h"

#define CRANE_STEP_MAX_INPUT FAN_MAX_INPUT

struct crane_step;
typedef struct crane_step CraneStep;

/* They are called from crane_step_poll, and any may be NULL. A message lasts only for the call.
 * They may call anything here but crane_step_poll and crane_step_destroy. */
struct crane_step_handlers {
    void (*on_started)(uint32_t node, const TasksStarted *started, void *arg);
    /* While this blocks, so in the end do the tasks. Nothing is lost, and no memory fills. */
    void (*on_output)(const TaskOutput *output, void *arg);
    /* What those tasks themselves wrote has come before. A task that could not open a file or
     * execute its program says why on its error stream, and exits. */
    void (*on_exited)(uint32_t node, const TasksExited *exited, void *arg);
    /* The controller is ending the step. Once, however many nodes say so. */
    void (*on_stopping)(Stop__Cause cause, void *arg);
    /* Once, and not for a step that is being ended. The library has already sent SIGKILL to every
     * task. */
    void (*on_abort)(uint32_t node, const StepAbort *abort, void *arg);
    /* No more will be heard of this node's tasks. Those of other nodes go on. */
    void (*on_lost)(uint32_t node, const NodeLoss *loss, void *arg);
};

/* What a pass says: the job, the step's id and shares, and the nodes' names. It is not verified. */
const StepGrant *crane_pass_read(const StepPass *pass, Arena *arena, GError **error);

/* Begins to start the tasks. It fails only for a bad pass or launch: a node's trouble comes to
 * on_lost. The launch is needed only during the call. */
CraneStep *crane_step_launch(const Site *site, const StepPass *pass, const TaskLaunch *launch,
                             const struct crane_step_handlers *handlers, void *arg, GError **error);

struct crane_launch {
    const StepPass *pass;
    const TaskLaunch *launch;
};

/* The same for the parts of a heterogeneous step, which share no node. They become one: nodes and
 * ranks are counted through all, here and in the launches' streams. */
CraneStep *crane_step_launch_together(const Site *site, const struct crane_launch *launches,
                                      size_t count, const struct crane_step_handlers *handlers,
                                      void *arg, GError **error);

/* Joins a running step. Each node sends on_started and its most recent output, and then whatever
 * the launcher gets. */
CraneStep *crane_step_attach(const Site *site, const StepPass *pass,
                             const struct crane_step_handlers *handlers, void *arg, GError **error);

/* If this is the launcher, tasks that still run are killed. */
void crane_step_destroy(CraneStep *step);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CraneStep, crane_step_destroy)

/* One turn of the caller's loop: poll(2) on the step's connections and on the caller's own `fds`,
 * whose revents it sets, and then the handlers. It may return early, as on EINTR. It is false once
 * every node is done or lost. */
bool crane_step_poll(CraneStep *step, struct pollfd *fds, size_t count, int timeout_ms);

/* For a caller whose own output is full: while held, no handler is called. Signals still go out. */
void crane_step_hold(CraneStep *step, bool held);

/* Whether crane_step_send_input may be called. Poll standard input only while it is true. */
bool crane_step_wants_input(const CraneStep *step);

/* At most CRANE_STEP_MAX_INPUT bytes, for every task whose input is the launcher's, or for one.
 * No bytes are the end of the input. */
void crane_step_send_input(CraneStep *step, const Input *input);

/* To every process of the step. */
void crane_step_signal(CraneStep *step, int signal);

/* Has the nodes write a notice, and send SIGCONT and SIGTERM; then SIGKILL after the site's wait.
 */
void crane_step_terminate(CraneStep *step);

void crane_step_resize(CraneStep *step, uint32_t rows, uint32_t columns);

/* As crane_step_copy, for a caller that sends the file itself, as input. */
CraneStep *crane_step_begin_copy(const Site *site, const StepPass *pass, const FileCopy *copy,
                                 const struct crane_step_handlers *handlers, void *arg,
                                 GError **error);

/* These two block. They call on_lost, and no other handler, for each node that fails. The result is
 * false only for a failure on this side. */

/* Copies what can be read from `source` to every node of the pass, as the job's owner. It is given
 * up if `interruption`, a descriptor or -1, becomes readable. */
bool crane_step_copy(const Site *site, const StepPass *pass, const FileCopy *copy, int source,
                     int interruption, const struct crane_step_handlers *handlers, void *arg,
                     GError **error);

/* Appends to `usage`, an array of TaskUsage structures, one for each task that runs. With a pass
 * for the whole job, that is its script. */
bool crane_step_usage(const Site *site, const StepPass *pass, GArray *usage,
                      const struct crane_step_handlers *handlers, void *arg, GError **error);

/* With a pass for reading. It blocks, and the caller frees the result with g_free. If the file
 * itself is at fault, the error is a CRANE_ERROR whose code is an errno. */
FilePart *crane_step_read(const Site *site, const StepPass *pass, const FileRead *read,
                          GError **error);
