#include "ctld/policy/predict/order.h"

#include "ctld/policy/rank/factors.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/state/pasts.h"
#include "model/likeness.h"

#define OVERDUE (INT64_C(1) << 56) /* above any rank */

enum {
    LEAST_PATIENCE_SECONDS = 3600,
    DEFAULT_PATIENCE_SECONDS = 30 * 3600,
    SHORT_SECONDS = 1800,
};

uint32_t order_patience(const struct policy *policy)
{
    uint32_t most = site_policy(policy)->prediction->patience;
    uint32_t longest = policy->state->pasts ? policy->state->pasts->longest_wait : 0;
    return MIN(MAX(longest / 2, LEAST_PATIENCE_SECONDS), most ? most : DEFAULT_PATIENCE_SECONDS);
}

static uint32_t length_of(const struct entry *entry)
{
    uint32_t predicted = job_spec(entry->job)->predicted_time;
    return predicted ? MIN(predicted, entry->time_limit) : entry->time_limit;
}

uint32_t order_length_class(const struct policy *policy, const struct entry *entry)
{
    return order_is_predictive(policy) ? likeness_length_class(length_of(entry)) : 0;
}

/* A priority that an administrator has fixed is not for predictions to overrule. */
static bool is_overdue(const struct policy *policy, const struct entry *entry)
{
    return job_spec(entry->job)->priority > 1 ||
           priority_since(policy, entry->job) <= policy->ranking->overdue_since;
}

int64_t order_rank(const struct policy *policy, const struct entry *entry)
{
    return is_overdue(policy, entry) ? OVERDUE + entry_rank(policy, entry)
                                     : -(int64_t)order_length_class(policy, entry);
}

bool order_may_plan(const struct policy *policy, const struct entry *entry)
{
    return !order_is_predictive(policy) || length_of(entry) < SHORT_SECONDS ||
           is_overdue(policy, entry);
}
