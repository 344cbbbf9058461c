/* The plan: when and where the first jobs that wait will start, if running jobs use all their time.
 *
 * In the queue's order, each is booked at the earliest time that those before it leave, and claims
 * its part of those nodes and its licences from then until its limit. A job starts only if it fits
 * around the claims of the jobs ahead of it.
 *
 * The plan is made only when a job would start but for jobs ahead, and only as far as that job. It
 * is made afresh each time while the budget lasts. After that the last one stands, which early ends
 * leave possible, and a pass follows once the budget allows a new one. */
#pragma once

#include "ctld/policy/types.h"

/* The usual struct budget. */
enum {
    PLAN_EFFORT = 2000000,
    PLAN_EFFORT_PER_SECOND = 1000000,
};

/* It lasts as long as the seats. */
void plan_init(struct policy *policy);
void plan_clear(struct policy *policy);

/* The pass tells it what it leaves waiting, in order, until it starts over. */
void plan_note_shape(struct policy *policy, const struct shape *shape);
void plan_note_cohort(struct policy *policy, const struct cohort *cohort);
void plan_start_over(struct policy *policy);

/* Whether the pass has left any job waiting. */
bool plan_has_jobs_ahead(const struct policy *policy);

/* Whether any of those could claim what the entry needs. */
bool plan_may_hinder(const struct policy *policy, const struct entry *entry);

/* Whether plan_consult has been called since the pass started over. */
bool plan_is_consulted(const struct policy *policy);

/* Plans the jobs ahead of the entry. Returns the order before which it must heed claims. */
uint32_t plan_consult(struct policy *policy, const struct entry *entry);

/* Whether it may pass up a start: it is booked once few enough are ahead of it, and the budget
 * allows a search for a later one. */
bool plan_lets_wait(struct policy *policy, const struct entry *entry);
bool plan_looks_as_far(const struct policy *policy, int64_t start);

/* Searches between these two are paid for, and take nothing from this plan's own effort. */
int64_t plan_begin_aside(const struct policy *policy);
void plan_end_aside(struct policy *policy, int64_t began);

/* A pass follows by then, whatever happens. */
void plan_look_again(struct policy *policy, int64_t time);

/* Whether the pass should start over after its next start, for a new plan. */
bool plan_wants_renewing(struct policy *policy);

/* Whether the controller has only just started, and a node's agent is yet to find it. A job that
 * needs that node cannot be planned, so none may pass it. A pass follows when this ends. */
bool plan_awaits_agents(struct policy *policy);

/* Call it before a job's entries are dropped. */
void plan_forget_job(struct policy *policy, const struct job *job);

/* Empties it, as must be done before a reservation changes. */
void plan_erase(struct policy *policy);
