/* What is done around a job: the controller's prolog, the boot of its nodes and their prologs, and
 * then the epilogs. Only which duties are left is journalled. Who has answered is not: after a
 * restart each node is asked again, and repeats its answer. */
#pragma once

#include "ctld/policy/types.h"

/* The duties of a job that is about to start. At most sites there are none. */
uint32_t duties_plan(const struct policy *policy, const struct job *job,
                     const Placement *placement);

/* For the review of a job that has yet to begin. */
void duties_prepare(struct policy *policy, struct job *job);

/* For the review of one of which nothing runs any more. It gives back the nodes that are done, and
 * ends the job once all are. Returns when to ask again. */
int64_t duties_close(struct policy *policy, struct job *job);

/* Whether a step may start on these nodes. If not, they are being prepared: NODES_BUSY. */
bool duties_admit_step(struct policy *policy, const struct job *job, const char *nodes,
                       GError **error);

/* The end of the controller's scripts. `failure` is NULL if they succeeded. */
void duties_note_scripts(struct policy *policy, const RunKey *run, enum duty duty,
                         const char *failure);

/* After any change to its status. */
void duties_note_boot(struct policy *policy, const struct node *node);
void duties_note_opened(struct policy *policy, const struct node *node, const Opened *opened);
void duties_note_closed(struct policy *policy, const struct node *node, const Ended *ended);

/* The job need wait no longer for the node's epilog. */
void duties_lose_node(struct policy *policy, const struct job *job, const struct node *node);

/* Asks again what a node that has connected still owes the job. */
void duties_repeat(struct policy *policy, const struct job *job, const struct node *node);

/* In plain words, what a job that has duties is waiting for; or "". */
char *duties_describe(const struct policy *policy, const struct job *job, Arena *arena);

void duties_forget(struct job *job);
