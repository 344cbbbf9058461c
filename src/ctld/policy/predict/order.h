/* The order of the queue where predictions decide it: shortest first, with a bound on waits.
 *
 * A job is overdue once it has waited half as long as any job has, but at least an hour and at most
 * the site's patience. Overdue jobs go first, by priority. Only they and those that should be short
 * are planned, and others pass them only by time limits, so a wrong prediction delays neither. */
#pragma once

#include "ctld/policy/types.h"

static inline bool order_is_predictive(const struct policy *policy)
{
    return site_policy(policy)->prediction && site_policy(policy)->prediction->orders_queue;
}

/* How long a job now waits before it is overdue. */
uint32_t order_patience(const struct policy *policy);

/* Jobs of one class of length are in order of age. It is 0 under any other order. */
uint32_t order_length_class(const struct policy *policy, const struct entry *entry);

/* What takes the place of the entry's rank. */
int64_t order_rank(const struct policy *policy, const struct entry *entry);

bool order_may_plan(const struct policy *policy, const struct entry *entry);
