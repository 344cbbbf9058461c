#include "ctld/state/progress.h"

#include <signal.h>

#include "ctld/state/jobs.h"
#include "ctld/state/ledger.h"
#include "ctld/state/pasts.h"
#include "ctld/state/placements.h"
#include "ctld/state/preemption.h"
#include "ctld/state/query.h"
#include "ctld/state/usage.h"
#include "util/message.h"

void progress_start(struct state *state, const JobStarted *started, int64_t now)
{
    struct job *job = state_job(state, started->job);
    g_assert(job_is_waiting(job) && !job_is_array_rest(job));
    preemption_unpledge(state, job);
    preemption_forget(state, job);
    jobs_count(state, job, -1);
    job->placement = placement_clone(state, started->placement);
    job->progress.state = JOB_STATE__RUNNING;
    job->progress.reason = REASON__NONE;
    job->progress.start_time = now;
    job->progress.backfilled = started->backfilled;
    if (job->array)
        job->array->tally.starts++;
    job->progress.duties = started->duties;
    g_clear_pointer(&job->outcome, g_free);
    jobs_count(state, job, 1);
    usage_add_job(state, job);
    ledger_follow(state, job, now);
}

static void vacate(struct state *state, struct job *job, char *nodes, int64_t now)
{
    usage_remove_job(state, job, now);
    g_autofree Placement *old = job->placement;
    old->vacated = nodes;
    job->placement = message_clone(old);
    usage_add_job(state, job);
}

void progress_leave_duties(struct state *state, const DutiesLeft *left, int64_t now)
{
    struct job *job = state_job(state, left->job);
    Progress *progress = &job->progress;
    uint32_t done = progress->duties & ~left->duties;
    progress->duties = left->duties;
    if (*left->vacated)
        vacate(state, job, left->vacated, now);
    if ((done & DUTY_BOOT) && !progress->suspend_time)
        progress->start_time = now;
    if (done & DUTIES_BEFORE)
        progress->ready_after = (uint32_t)MAX(now - progress->start_time, 0);
}

static void set_paused(struct state *state, struct job *job, bool paused, int64_t now)
{
    if (paused)
        job->progress.run_time_before_suspend = job_run_time(job, now);
    job->progress.state = paused ? JOB_STATE__SUSPENDED : JOB_STATE__RUNNING;
    job->progress.suspend_time = now;
    usage_recount_job(state, job);
    ledger_follow(state, job, now);
}

void progress_pause(struct state *state, const JobPaused *paused, int64_t now)
{
    struct job *job = state_job(state, paused->job);
    job->placement->suspension = paused->cause;
    if (!paused->paused && !job->placement->stop_time)
        preemption_forget(state, job);
    set_paused(state, job, paused->paused, now);
}

/* An end that waited for the controller keeps its own time. */
static int64_t end_of_run(const struct job *job, const Outcome *outcome, int64_t now)
{
    int64_t seen = outcome ? outcome->end_time : 0;
    return seen >= job->progress.start_time && seen <= now ? seen : now;
}

void progress_stop(struct state *state, const JobStopping *stopping, int64_t now)
{
    struct job *job = state_job(state, stopping->job);
    Progress *progress = &job->progress;
    g_assert(job_holds_nodes(job));
    if (progress->state == JOB_STATE__SUSPENDED)
        set_paused(state, job, false, now);
    if (!progress->completing)
        progress->end_time = progress->duties ? end_of_run(job, stopping->outcome, now) : now;
    progress->completing = true;
    progress->state = stopping->state;
    progress->reason = stopping->reason;
    progress->ended_by = stopping->by;
    progress->hold = stopping->hold;
    ledger_follow(state, job, now);
    if (stopping->outcome) {
        g_free(job->outcome);
        job->outcome = message_clone(stopping->outcome);
        progress->script_ended = true;
    }
}

static uint64_t badness(const Outcome *outcome)
{
    return outcome ? ((uint64_t)outcome->exit_code << 32) | outcome->signal : 0;
}

static void tally_end(ArrayTally *tally, const struct job *job)
{
    JobState state = job->progress.state;
    const Outcome *outcome = job->placement ? job->outcome : NULL;
    tally->any_requeued |= state == JOB_STATE__PENDING;
    tally->any_failed |= state > JOB_STATE__COMPLETED && state != JOB_STATE__CANCELLED;
    if (state == JOB_STATE__PENDING)
        return;
    if (!outcome || outcome->signal) {
        tally->most_signal = MAX(tally->most_signal, outcome ? outcome->signal : SIGKILL);
        return;
    }
    if (!tally->ends++ || outcome->exit_code < tally->least_exit_code)
        tally->least_exit_code = outcome->exit_code;
    tally->most_exit_code = MAX(tally->most_exit_code, outcome->exit_code);
}

static void note_in_array(struct job *job)
{
    struct array *array = job->array;
    uint32_t own[] = {job->task, job->task};
    struct ranges tasks = job_is_array_rest(job) ? RANGES_OF(array->pending)
                                                 : (struct ranges){own, G_N_ELEMENTS(own)};
    ranges_remove_all(array->succeeded, tasks);
    ranges_remove_all(array->failed, tasks);
    tally_end(&array->tally, job);
    if (!job_has_ended(job))
        return;
    ranges_add_all(job->progress.state == JOB_STATE__COMPLETED ? array->succeeded : array->failed,
                   tasks);
    array->worst_state = MAX(array->worst_state, job->progress.state);
    if (badness(job->outcome) > badness(array->worst_outcome)) {
        g_free(array->worst_outcome);
        array->worst_outcome = message_clone(job->outcome);
    }
}

static void requeue(struct job *job, const JobEnded *ended, int64_t now)
{
    Progress fresh = PROGRESS__INIT;
    fresh.reason = ended->reason;
    fresh.hold = ended->hold;
    fresh.attempt = job->progress.attempt + 1;
    fresh.submit_time = job->progress.submit_time;
    fresh.eligible_time = now + ended->delay;
    job->progress = fresh;
    g_clear_pointer(&job->placement, g_free);
}

static void finish(struct job *job, const JobEnded *ended, int64_t now)
{
    Progress *progress = &job->progress;
    if (!job->placement)
        progress->start_time = now;
    if (!progress->completing)
        progress->end_time = end_of_run(job, ended->outcome, now);
    if (progress->state == JOB_STATE__SUSPENDED)
        progress->suspend_time = progress->end_time;
    progress->completing = progress->script_ended = false;
    progress->duties = 0;
    progress->state = ended->state;
    progress->reason = ended->reason;
    progress->ended_by = ended->by;
}

void progress_end(struct state *state, const JobEnded *ended, int64_t now)
{
    struct job *job = state_job(state, ended->job);
    g_assert(!job->steps);
    preemption_unpledge(state, job);
    ledger_close(state, job, end_of_run(job, ended->outcome, now), now);
    if (job_holds_nodes(job))
        usage_remove_job(state, job, now);
    jobs_count(state, job, -1);
    if (ended->outcome) {
        g_free(job->outcome);
        job->outcome = message_clone(ended->outcome);
    }
    if (ended->state == JOB_STATE__PENDING)
        requeue(job, ended, now);
    else
        finish(job, ended, now);
    jobs_count(state, job, 1);
    if (ended->state != JOB_STATE__PENDING)
        pasts_learn(state, job);
    if (job->array)
        note_in_array(job);
}

void progress_hold(struct state *state, const JobHeld *held, int64_t now)
{
    struct job *job = state_job(state, held->job);
    job->progress.hold = held->hold;
    preemption_unpledge(state, job);
    if (job_is_waiting(job))
        job->progress.eligible_time = MAX(job->progress.eligible_time, now);
}

void progress_settle_term(struct state *state, const TermSettled *settled, int64_t now)
{
    struct job *job = state_job(state, settled->job);
    g_assert(settled->term < job_term_count(job));
    job->term_states[settled->term] = settled->state;
    if (!settled->was_eligible)
        job->progress.eligible_time = MAX(job->progress.eligible_time, now);
}
