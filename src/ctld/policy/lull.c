#include "ctld/policy/lull.h"

struct stopping {
    uint32_t job;
    int64_t until;
};

void lull_note_stopping(struct policy *policy, const struct job *job)
{
    struct stopping stopping = {job->id, policy->now + site_policy(policy)->complete_wait};
    if (stopping.until > policy->now)
        g_queue_push_tail(&policy->stopping, g_memdup2(&stopping, sizeof stopping));
}

int64_t lull_end(const struct policy *policy)
{
    return policy->stopping.head ? ((const struct stopping *)policy->stopping.head->data)->until
                                 : 0;
}

void lull_review(struct policy *policy)
{
    for (const struct stopping *oldest; (oldest = g_queue_peek_head(&policy->stopping));) {
        const struct job *job = state_job(policy->state, oldest->job);
        if (job && job->progress.completing && oldest->until > policy->now)
            return;
        g_free(g_queue_pop_head(&policy->stopping));
    }
}
