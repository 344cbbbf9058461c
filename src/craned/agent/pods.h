/* Pods that no keeper tends: those whose keepers were killed or could not reach the runtime, and
 * those that wait for their job's end. The agent finds them in the spool, and has crane-pod remove
 * them. */
#pragma once

#include <uv.h>

#include "craned/agent/node.h"

struct pods;

/* `ask` has the controller answer if the job has ended. */
struct pods *pods_create(uv_loop_t *loop, const struct node *node,
                         void (*ask)(const RunKey *job, void *arg), void *arg);
void pods_destroy(struct pods *pods);

void pods_note_end(struct pods *pods, const RunKey *job);
