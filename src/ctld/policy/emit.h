/* The one way that the state changes. It keeps what the policy derives in step, and marks the jobs
 * that a record affects for review. It takes no decision, so it never emits a second record. */
#pragma once

#include "ctld/policy/types.h"

void emit(struct policy *policy, Record *record);

/* Records that change nodes' configuration or partitions go between these two, which drop and
 * rebuild the seats, the shapes and the queue. */
void emit_begin_rearranging(struct policy *policy);
void emit_end_rearranging(struct policy *policy);

/* Call it when jobs may fit for a reason that no record gives. */
void emit_note_release(struct policy *policy);

/* Call it when a node's agent connects or goes. */
void emit_note_presence(struct policy *policy, const struct node *node);

/* The next id that no job or array has. There must be one. */
uint32_t emit_next_job_id(const struct policy *policy);
bool emit_is_id_taken(const struct state *state, uint32_t id);

/* Gives one of an array's pending tasks a record of its own, and returns it. */
struct job *emit_split(struct policy *policy, const struct array *array, uint32_t task);

/* How a job leaves its nodes or the queue. A state of PENDING requeues it. */
struct ending {
    JobState state;
    Reason reason;
    uint32_t by;
    Hold hold;
};

/* The outcome, which may be NULL, is that of a script that has ended. */
void emit_stopping(struct policy *policy, const struct job *job, struct ending ending,
                   const Outcome *outcome);
void emit_ended(struct policy *policy, const struct job *job, struct ending ending,
                const Outcome *outcome);
void emit_held(struct policy *policy, const struct job *job, Hold hold);
void emit_changed(struct policy *policy, const struct job *job, const JobSpec *spec,
                  bool new_dependency);
