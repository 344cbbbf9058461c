#include "ctld/policy/milestones.h"

#include "ctld/policy/emit.h"

static bool is_awaited(const struct job *job, uint32_t event)
{
    return job_spec(job)->mail_events & ~job->progress.milestones & event;
}

void milestone_pass(struct policy *policy, const struct job *job, uint32_t event)
{
    Milestone milestone = MILESTONE__INIT;
    milestone.job = job->id;
    milestone.event = event;
    if (is_awaited(job, event))
        emit(policy, &RECORD(MILESTONE, milestone, &milestone));
}

int64_t milestones_review(struct policy *policy, const struct job *job)
{
    static const struct {
        uint32_t event;
        int64_t percent_left;
    } shares[] = {{MAIL_TIME_50, 50}, {MAIL_TIME_80, 20}, {MAIL_TIME_90, 10}};
    for (size_t i = 0; i < G_N_ELEMENTS(shares); i++) {
        if (!is_awaited(job, shares[i].event) || job_limit_time(job) == TIME_NEVER)
            continue;
        int64_t due = job_limit_time(job) - job_time_limit(job) * shares[i].percent_left / 100;
        if (due > policy->now)
            return due;
        milestone_pass(policy, job, shares[i].event);
    }
    return TIME_NEVER;
}
