/* A pass over the queue, which starts every job that may start now.
 *
 * Jobs are tried in order. One that fits starts, if it also fits around reservations and around
 * the plan for the jobs ahead of it (backfill/plan.h). Under strict order, a job that waits for
 * nodes stops its partition, unless it has a reservation or too few of its nodes are available.
 * It does so too where the shortest go first: the jobs behind it are then tried by time limit. */
#pragma once

#include "ctld/policy/backfill/spot.h"

enum {
    /* Cohorts that would fit but for claims, reservations or other users' nodes, tried in one pass.
     */
    MAX_COHORTS_PASSED_OVER = 1000,
    MAX_STARTS_PER_PASS = 1000,
};

/* It sets policy->pass_needed if it stopped early. */
void schedule_pass(struct policy *policy);

/* The time limit that the entry's job would get if it started now. */
uint32_t schedule_time_limit(const struct policy *policy, const struct entry *entry);

/* What the entry would be given in that spot. It lasts until policy_run. */
Placement schedule_placement(struct policy *policy, const struct entry *entry,
                             const struct spot *spot, bool as_empty);
