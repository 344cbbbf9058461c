/* Runs a site's programs as the controller's user, in order of asking, without ever holding up the
 * loop. Give each kind of program a runner of its own, so that one that hangs delays no other. */
#pragma once

#include <uv.h>

#include "ctld/scripts/child.h"

struct runner;
struct runner_job;

/* Called on the loop, once, and never from within runner_start. A failure is already logged. */
typedef void runner_callback(const struct script_result *result, void *arg);

/* The name is for the log, and must outlive the runner. */
struct runner *runner_create(uv_loop_t *loop, const char *name, unsigned max_running,
                             unsigned max_waiting);

/* Programs that run are left to finish, and those that wait are dropped. Nothing is called back.
 * The loop must run once more. */
void runner_destroy(struct runner *runner);

/* Copies the script. Its deadline counts from its start. NULL if too many wait, which is logged.
 * The job is valid until its call-back or cancellation. `done` and `free_arg` may be NULL;
 * `free_arg` is called last, however the job ends, and also if it is refused. */
struct runner_job *runner_start(struct runner *runner, const struct script *script,
                                runner_callback *done, void *arg, GDestroyNotify free_arg);

/* Kills its process group if it runs. It is not called back. */
void runner_cancel(struct runner_job *job);

/* How many run or wait. */
size_t runner_load(const struct runner *runner);
