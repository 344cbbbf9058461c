#include "ctld/policy/attendance.h"

#include "ctld/policy/emit.h"
#include "ctld/policy/steps.h"
#include "ctld/policy/tickets.h"

/* A command must miss several visits, however short the limit is. */
enum {
    VISITS_PER_LIMIT = 3,
    SHORTEST_LIMIT = 5,
};

uint32_t attendance_note(struct policy *policy, struct job *job)
{
    uint32_t limit = site_policy(policy)->inactive_limit;
    if (job_holds_nodes(job) && !job->progress.completing &&
        g_hash_table_insert(policy->visits, GUINT_TO_POINTER(job->id),
                            g_memdup2(&policy->now, sizeof policy->now)))
        ticket_mark(policy, job);
    return limit ? MAX(limit / VISITS_PER_LIMIT, 1) : UINT32_MAX;
}

static uint32_t limit_of(const struct policy *policy, const struct job *job)
{
    const struct partition *partition = state_partition(policy->state, job->placement->partition);
    uint32_t limit = site_policy(policy)->inactive_limit;
    return !limit || (partition && partition->config->root_only) ? 0 : MAX(limit, SHORTEST_LIMIT);
}

/* Whatever the limit, a job is given up if its command went while it waited. */
static int64_t due_time(const struct policy *policy, const struct job *job)
{
    const int64_t *visit = g_hash_table_lookup(policy->visits, GUINT_TO_POINTER(job->id));
    int64_t start = job->progress.start_time + job->progress.ready_after;
    uint32_t limit = limit_of(policy, job);
    if (visit)
        return limit ? *visit + limit + 1 : TIME_NEVER;
    if (start >= policy->start_time)
        return start + (limit ? MIN(limit + 1, FIRST_STEP_SECONDS) : FIRST_STEP_SECONDS);
    return limit ? policy->start_time + MAX(limit, FIRST_STEP_SECONDS) : TIME_NEVER;
}

int64_t attendance_review(struct policy *policy, const struct job *job)
{
    if (!job_holds_nodes(job) || job->progress.completing) {
        g_hash_table_remove(policy->visits, GUINT_TO_POINTER(job->id));
        return TIME_NEVER;
    }
    int64_t due = job_is_preparing(job) ? TIME_NEVER : due_time(policy, job);
    if (due > policy->now)
        return due;
    emit_stopping(policy, job,
                  (struct ending){JOB_STATE__TIMED_OUT, .reason = REASON__INACTIVE_LIMIT}, NULL);
    return TIME_NEVER;
}
