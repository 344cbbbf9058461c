/* Runs that SIGKILL does not end. Their node is drained until the last of them has gone. */
#pragma once

#include "ctld/policy/types.h"

void stuck_note(struct policy *policy, const struct node *node, const RunKey *run);
void stuck_note_end(struct policy *policy, const struct node *node, const RunKey *run);

/* Drops from a status those that an agent no longer has. */
void stuck_keep_listed(const struct policy *policy, NodeStatus *status, const Hello *hello);

/* The host list of the job's nodes on which a run of it is stuck. */
char *stuck_nodes(const struct state *state, const struct job *job, Arena *arena);
