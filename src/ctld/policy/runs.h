/* What becomes of a job when its run ends, or its node fails. */
#pragma once

#include "ctld/policy/types.h"

RunKey runs_key(const struct job *job);

/* The job whose present attempt the key is of; or NULL. */
struct job *runs_job(const struct state *state, const RunKey *key);

/* The job whose script this is, and runs on this node; or NULL. */
struct job *runs_find(const struct state *state, const RunKey *key, const char *node);

void runs_end(struct policy *policy, const struct job *job, const Outcome *outcome);

/* The same, but a job of one step is cancelled if that step was, or was interrupted. */
void runs_end_with_step(struct policy *policy, const struct job *job, const Outcome *outcome,
                        JobState step_state);

/* Ends a job that was told to stop, and of which nothing runs any more. */
void runs_conclude(struct policy *policy, const struct job *job);

/* Gives a run up: its end will never be reported. */
void runs_lose(struct policy *policy, const struct job *job, const char *detail);

/* Ends or requeues a job whose prolog has failed, on a node or on the controller. */
void runs_fail_prolog(struct policy *policy, const struct job *job, bool on_node,
                      const char *detail);

/* Stops a job as the failure of one of its nodes would. */
void runs_stop_for_node(struct policy *policy, const struct job *job);

/* Ends or requeues the jobs on a node that is down or going. */
void runs_evict(struct policy *policy, const struct node *node, const char *detail);

/* The jobs on the node; the caller frees the array. */
GPtrArray *runs_on(const struct node *node);
