#include "ctld/policy/review.h"

#include "ctld/policy/attendance.h"
#include "ctld/policy/crontab.h"
#include "ctld/policy/depend.h"
#include "ctld/policy/duties.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/het/life.h"
#include "ctld/policy/job_groups.h"
#include "ctld/policy/milestones.h"
#include "ctld/policy/predict/estimate.h"
#include "ctld/policy/preempt/preempt.h"
#include "ctld/policy/rank/accrual.h"
#include "ctld/policy/reserve/members.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/steps.h"
#include "ctld/policy/switches.h"
#include "ctld/policy/tickets.h"
#include "ctld/policy/timers.h"
#include "ctld/policy/watchers.h"
#include "ctld/state/preemption.h"

enum {
    PURGE_RETRY_SECONDS = 60
};

/* Each of these returns when the job is next to be reviewed. Any record marks it again anyway. */

static int64_t review_ended(struct policy *policy, struct job *job)
{
    uint32_t age = site_policy(policy)->min_job_age;
    int64_t due = age ? job->progress.end_time + age : TIME_NEVER;
    if (due > policy->now) {
        estimate_array_again(policy, job);
        return due;
    }
    /* A term with a delay still needs its start time. */
    if (watchers_exist(policy, job)) {
        watchers_stir(policy, job);
        return policy->now + PURGE_RETRY_SECONDS;
    }
    return job->components && !het_may_purge(policy, job) ? TIME_NEVER : 0;
}

static uint32_t overtime_of(const struct policy *policy, const struct job *job)
{
    const struct partition *partition = state_partition(policy->state, job->placement->partition);
    return partition && partition->config->has_overtime ? partition->config->overtime
                                                        : site_policy(policy)->overtime;
}

static int64_t review_running(struct policy *policy, struct job *job)
{
    if (job_is_preparing(job))
        duties_prepare(policy, job);
    int64_t limit = job_limit_time(job);
    if (limit == TIME_NEVER || job_is_configuring(job))
        return TIME_NEVER;
    const Warning *warning = job_spec(job)->warning;
    if (warning && warning->signal && !job->progress.warned && !job_is_preparing(job)) {
        /* Not in its first second: a script needs a moment to set its trap. */
        int64_t due =
            MAX(limit - warning->lead, job->progress.start_time + job->progress.ready_after + 2);
        if (due > policy->now)
            return due;
        emit(policy, &RECORD(WARNED, warned, job->id));
    }
    uint32_t overtime = overtime_of(policy, job);
    /* Its start was rounded down to a second. */
    int64_t due = overtime == TIME_UNLIMITED ? TIME_NEVER : limit + overtime + 1;
    if (due <= policy->now)
        emit_stopping(policy, job,
                      (struct ending){JOB_STATE__TIMED_OUT, .reason = REASON__TIME_LIMIT}, NULL);
    return due > policy->now ? due : TIME_NEVER;
}

/* A job that has been told to stop ends once neither its script nor any step runs. */
static int64_t review_completing(struct policy *policy, struct job *job)
{
    if (job->steps || job_runs_script(job) || (job_is_guest(job) && !job->progress.script_ended))
        return TIME_NEVER;
    if (job->progress.duties)
        return duties_close(policy, job);
    runs_conclude(policy, job);
    return TIME_NEVER;
}

/* When it becomes too late to start it. */
static int64_t too_late_time(const JobSpec *spec)
{
    if (!spec->deadline)
        return TIME_NEVER;
    uint32_t needed = spec->time_min ? spec->time_min : spec->time_limit;
    return spec->deadline - (needed == TIME_UNLIMITED || !needed ? 1 : needed) + 1;
}

static bool cancels_when_broken(const struct policy *policy, const JobSpec *spec)
{
    return choice_resolve(spec->cancel_on_broken_dependency,
                          site_policy(policy)->cancel_on_broken_dependency);
}

static int64_t review_waiting(struct policy *policy, struct job *job)
{
    members_dismiss_stray(policy, job);
    int64_t wake = depend_review(policy, job);
    const JobSpec *spec = job_spec(job);
    TermState dependency = depend_state(job);
    if (too_late_time(spec) <= policy->now) {
        emit_ended(policy, job,
                   (struct ending){JOB_STATE__MISSED_DEADLINE, .reason = REASON__DEADLINE}, NULL);
        return TIME_NEVER;
    }
    if (dependency == TERM_STATE__BROKEN)
        milestone_pass(policy, job, MAIL_BROKEN_DEPENDENCY);
    if (dependency == TERM_STATE__BROKEN && cancels_when_broken(policy, spec)) {
        emit_ended(policy, job,
                   (struct ending){JOB_STATE__CANCELLED, .reason = REASON__DEPENDENCY_BROKEN},
                   NULL);
        return TIME_NEVER;
    }
    bool early = job_earliest_start(job) > policy->now;
    bool eligible = dependency == TERM_STATE__MET && !job->progress.hold && !early;
    accrual_review(policy, job, eligible);
    eligible = job_groups_review(policy, job, eligible);
    ticket_make_entries(policy, job);
    if (switches_are_awaited(policy, job))
        wake = MIN(wake, switches_wait_end(policy->state, job));
    if (job->components)
        het_queue(policy, job);
    else
        ticket_set_queued(policy, job, eligible && !job_pledge(policy->state, job));
    return MIN(MIN(wake, too_late_time(spec)), early ? job_earliest_start(job) : TIME_NEVER);
}

static void review(struct policy *policy, struct job *job)
{
    int64_t next = TIME_NEVER;
    job->ticket->dirty = false;
    if (job_spec(job)->recurrence && crontab_review(policy, job))
        return;
    if (!job_is_waiting(job))
        job_groups_review(policy, job, job_holds_nodes(job));
    if (job->components)
        het_align(policy, job);
    if (job_has_ended(job))
        next = review_ended(policy, job);
    else if (job_is_waiting(job))
        next = review_waiting(policy, job);
    else if (job->progress.completing)
        next = review_completing(policy, job);
    else
        next = review_running(policy, job);
    if (job->progress.state == JOB_STATE__RUNNING && !job_is_preparing(job)) {
        int64_t for_steps = steps_review(policy, job);
        int64_t for_mail = milestones_review(policy, job);
        next = MIN(next, MIN(for_steps, for_mail));
    }
    if (job_spec(job)->kind == JOB_SPEC__KIND__ATTENDED) {
        int64_t for_command = attendance_review(policy, job);
        next = MIN(next, for_command);
    }
    int64_t for_grace = preempt_review(policy, job);
    next = MIN(next, for_grace);
    if (next)
        timer_set(policy, &job->ticket->timer, next);
    else
        emit(policy, &RECORD(PURGED, purged, job->id));
}

/* Reviewing many jobs is bound by memory, since each part of one leads to the next. */
static void fetch_ahead(const struct policy *policy, size_t at)
{
    if (at + 8 >= policy->dirty->len)
        return;
    const uint32_t *ids = &g_array_index(policy->dirty, uint32_t, at);
    const struct job *far = state_job(policy->state, ids[8]);
    const struct job *near = state_job(policy->state, ids[4]);
    for (size_t offset = 0; far && offset < sizeof *far; offset += 64)
        __builtin_prefetch((const char *)far + offset);
    if (!near)
        return;
    __builtin_prefetch(&near->ticket->timer);
    __builtin_prefetch(&near->ticket->dirty);
    __builtin_prefetch(near->submission);
    __builtin_prefetch(near->placement);
    __builtin_prefetch(&near->spec->recurrence);
}

void review_marked(struct policy *policy)
{
    size_t done = 0;
    while (depend_spread_news(policy) || done < policy->dirty->len || accrual_admit(policy)) {
        if (policy->stirred->len || done == policy->dirty->len)
            continue;
        fetch_ahead(policy, done);
        struct job *job = state_job(policy->state, g_array_index(policy->dirty, uint32_t, done++));
        if (job && job->ticket->dirty)
            review(policy, job);
    }
    g_array_set_size(policy->dirty, 0);
}
