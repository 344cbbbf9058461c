/* What each kind of supervisor holds: its agent, its place in the spool, and word of its children.
 * It reads an agent's stream to its end before it accepts another agent, so no order to start can
 * arrive once a later agent has been told anything. */
#pragma once

#include <stdbool.h>

#include "craned/step/step.pb-c.h"

#define POST_SPOOL_CHECK_MS 1000

struct post {
    int agent; /* or -1 */
    int spool;
    int listener;
    int child_events;
    int ledger;
};

/* Sets the process up, and tells the agent how that went. Afterwards every signal is blocked. */
bool post_take(struct post *self, const char *program);
void post_leave(const struct post *self);

/* What to poll for the agent's commands or, while there is no agent, for one. */
int post_agent_fd(const struct post *self);

/* Once that is readable. The next command, for the caller to free, or NULL if the agent has gone.
 * *fd gets the descriptor that came with it, or -1. */
Command *post_receive(struct post *self, int *fd);

/* Only the agent's user can reach the socket. */
void post_accept_agent(struct post *self);

/* An agent that has gone shows at the next read. */
void post_send(const struct post *self, const Event *event);
void post_send_outcome(const struct post *self, const Outcome *outcome, bool saved);

void post_send_stuck(const struct post *self);

/* Empties child_events. */
void post_note_children(const struct post *self);

/* No agent will ever come, and the controller will give the run up: it must not go on beside its
 * next attempt. Ask every POST_SPOOL_CHECK_MS while there is no agent. */
bool post_is_abandoned(const struct post *self);
