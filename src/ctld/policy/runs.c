#include "ctld/policy/runs.h"

#include <signal.h>

#include <string.h>

#include "ctld/policy/duties.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/preempt/preempt.h"
#include "ctld/policy/steps.h"
#include "util/message.h"

/* After so many attempts, a job that keeps failing to start is held. */
enum {
    MAX_LAUNCH_ATTEMPTS = 5
};

RunKey runs_key(const struct job *job)
{
    RunKey key = RUN_KEY__INIT;
    key.job = job->id;
    key.attempt = job->progress.attempt;
    key.submit_time = job->progress.submit_time;
    return key;
}

static bool runs_script_on(const struct job *job, const char *node)
{
    return job_runs_script(job) && strcmp(job->placement->allocation->batch_node, node) == 0;
}

struct job *runs_job(const struct state *state, const RunKey *key)
{
    struct job *job = key ? state_job(state, key->job) : NULL;
    bool found = job && job_holds_nodes(job) && job->progress.attempt == key->attempt &&
                 job->progress.submit_time == key->submit_time;
    return found ? job : NULL;
}

struct job *runs_find(const struct state *state, const RunKey *key, const char *node)
{
    struct job *job = runs_job(state, key);
    return job && !key->step && runs_script_on(job, node) ? job : NULL;
}

static struct ending after_node_failure(const struct policy *policy, const struct job *job)
{
    if (choice_resolve(job_spec(job)->requeue, site_policy(policy)->requeue))
        return (struct ending){JOB_STATE__PENDING, REASON__NODE_DOWN, .hold = job->progress.hold};
    return (struct ending){JOB_STATE__NODE_FAILED, .reason = REASON__NODE_DOWN};
}

static struct ending after_exit(const struct policy *policy, const struct job *job,
                                const Outcome *outcome)
{
    const Policy *site = site_policy(policy);
    if (outcome->out_of_memory)
        return (struct ending){JOB_STATE__OUT_OF_MEMORY, .reason = REASON__MEMORY_LIMIT};
    if (outcome->signal)
        return (struct ending){JOB_STATE__FAILED, .reason = REASON__SIGNALLED};
    if (job_has_script(job) &&
        ranges_contain(RANGES(site, requeue_hold_exit_codes), outcome->exit_code))
        return (struct ending){JOB_STATE__PENDING, .hold = HOLD__EXIT_HOLD};
    if (job_has_script(job) && ranges_contain(RANGES(site, requeue_exit_codes), outcome->exit_code))
        return (struct ending){JOB_STATE__PENDING, .hold = job->progress.hold};
    return outcome->exit_code ? (struct ending){JOB_STATE__FAILED, .reason = REASON__NON_ZERO_EXIT}
                              : (struct ending){.state = JOB_STATE__COMPLETED};
}

static struct ending ending_of(const struct policy *policy, const struct job *job,
                               const Outcome *outcome)
{
    const Progress *progress = &job->progress;
    if (progress->completing)
        return (struct ending){progress->state, progress->reason, progress->ended_by,
                               progress->hold};
    if (job->placement->stop_time)
        return preempt_ending(policy, job);
    if (!job_has_script(job) && outcome->fault == OUTCOME__FAULT__NODE)
        return (struct ending){JOB_STATE__FAILED, .reason = REASON__LAUNCH_FAILED};
    switch (outcome->fault) {
    case OUTCOME__FAULT__NONE:
        return after_exit(policy, job, outcome);
    case OUTCOME__FAULT__UNREADY:
    case OUTCOME__FAULT__NODE:
        /* Its script never ran, so it may be tried again even if it asked not to be requeued. */
        return (struct ending){JOB_STATE__PENDING, REASON__LAUNCH_FAILED,
                               .hold = progress->attempt + 1 >= MAX_LAUNCH_ATTEMPTS
                                           ? HOLD__REQUEUE_HOLD
                                           : progress->hold};
    case OUTCOME__FAULT__LOST:
        return after_node_failure(policy, job);
    default: /* its dialect chose the status that it seems to have ended with */
        return (struct ending){JOB_STATE__FAILED, .reason = outcome->signal
                                                                ? REASON__SIGNALLED
                                                                : REASON__NON_ZERO_EXIT};
    }
}

/* However a job exits, it has run out of memory if a step was killed at the job's limit. */
static struct ending heed_steps(const struct job *job, struct ending ending)
{
    bool exited = ending.state == JOB_STATE__COMPLETED || ending.reason == REASON__NON_ZERO_EXIT ||
                  ending.reason == REASON__SIGNALLED;
    if (job->progress.step_lacked_memory && exited && ending.state != JOB_STATE__PENDING)
        return (struct ending){JOB_STATE__OUT_OF_MEMORY, .reason = REASON__MEMORY_LIMIT};
    return ending;
}

static void end_now(struct policy *policy, const struct job *job, struct ending ending,
                    const Outcome *outcome)
{
    Outcome total = *outcome;
    total.n_tallies = 0;
    total.gpu_busy_us += job->ticket->gpu_busy_us;
    total.max_gpu_memory_mib = MAX(total.max_gpu_memory_mib, job->ticket->max_gpu_memory_mib);
    job->ticket->gpu_busy_us = job->ticket->max_gpu_memory_mib = 0;
    emit_ended(policy, job, ending, &total);
}

static void end_as(struct policy *policy, const struct job *job, struct ending ending,
                   const Outcome *outcome)
{
    if (job->steps || job->progress.duties)
        emit_stopping(policy, job, heed_steps(job, ending), outcome);
    else
        end_now(policy, job, heed_steps(job, ending), outcome);
}

/* For twice as long each time. */
static void delay_if_unready(struct policy *policy, const struct job *job)
{
    if (!job_is_waiting(job) || !job->outcome || job->outcome->fault != OUTCOME__FAULT__UNREADY)
        return;
    JobSpec later = job_whole_spec(job);
    later.begin_time = policy->now + (1 << MIN(job->progress.attempt, MAX_LAUNCH_ATTEMPTS));
    emit_changed(policy, job, &later, false);
}

void runs_end(struct policy *policy, const struct job *job, const Outcome *outcome)
{
    end_as(policy, job, ending_of(policy, job, outcome), outcome);
    delay_if_unready(policy, job);
}

void runs_conclude(struct policy *policy, const struct job *job)
{
    const Progress *progress = &job->progress;
    struct ending ending = {progress->state, progress->reason, progress->ended_by, progress->hold};
    if (!job->ticket->gpu_busy_us && !job->ticket->max_gpu_memory_mib) {
        emit_ended(policy, job, heed_steps(job, ending), NULL);
        delay_if_unready(policy, job);
        return;
    }
    Outcome none = OUTCOME__INIT;
    g_autofree Outcome *outcome = message_clone(progress->script_ended ? job->outcome : &none);
    outcome->end_time = 0; /* the job has held its nodes until now */
    end_now(policy, job, heed_steps(job, ending), outcome);
}

void runs_end_with_step(struct policy *policy, const struct job *job, const Outcome *outcome,
                        JobState step_state)
{
    struct ending ending = ending_of(policy, job, outcome);
    if (job_spec(job)->kind == JOB_SPEC__KIND__ONE_STEP && !job->progress.completing &&
        ending.reason == REASON__SIGNALLED &&
        (step_state == JOB_STATE__CANCELLED || outcome->signal == SIGINT))
        ending = (struct ending){JOB_STATE__CANCELLED, REASON__NONE, job->uid, job->progress.hold};
    end_as(policy, job, ending, outcome);
}

void runs_lose(struct policy *policy, const struct job *job, const char *detail)
{
    Outcome outcome = OUTCOME__INIT;
    outcome.fault = OUTCOME__FAULT__LOST;
    outcome.detail = (char *)detail;
    runs_end(policy, job, &outcome);
}

void runs_fail_prolog(struct policy *policy, const struct job *job, bool on_node,
                      const char *detail)
{
    const JobScripts *scripts = policy->state->cluster->launch->scripts;
    bool forced = on_node && scripts && scripts->always_requeues;
    bool holds = (on_node && !(scripts && scripts->never_holds)) ||
                 job->progress.attempt + 1 >= MAX_LAUNCH_ATTEMPTS;
    const struct job *leader = job->components ? job_component(policy->state, job, 0) : job;
    struct ending ending = {on_node ? JOB_STATE__FAILED : JOB_STATE__CANCELLED,
                            .reason = REASON__PROLOG_FAILED};
    if (job_has_script(leader) &&
        (forced || choice_resolve(job_spec(leader)->requeue, site_policy(policy)->requeue))) {
        ending.state = JOB_STATE__PENDING;
        ending.hold = holds && !job->progress.hold ? HOLD__REQUEUE_HOLD : job->progress.hold;
    }
    Outcome outcome = OUTCOME__INIT;
    outcome.fault = OUTCOME__FAULT__NODE;
    outcome.detail = (char *)detail;
    if (!leader->progress.completing && job_holds_nodes(leader))
        emit_stopping(policy, leader, ending, job_runs_script(leader) ? NULL : &outcome);
}

void runs_stop_for_node(struct policy *policy, const struct job *job)
{
    if (!job->progress.completing)
        emit_stopping(policy, job, after_node_failure(policy, job), NULL);
}

GPtrArray *runs_on(const struct node *node)
{
    GPtrArray *jobs = g_ptr_array_new();
    FOR_EACH_TENANT (tenant, node)
        g_ptr_array_add(jobs, tenant->job);
    return jobs;
}

/* If so, a guest is stopped and not lost: its work there holds resources until it has gone. */
static bool has_other_live_node(const struct policy *policy, const struct job *job,
                                const struct node *lost)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    state_collect_nodes(policy->state, job->placement->allocation->nodes, nodes);
    for (size_t i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        if (node != lost && !node->status->down &&
            g_hash_table_contains(policy->presences, node->config->name))
            return true;
    }
    return false;
}

void runs_evict(struct policy *policy, const struct node *node, const char *detail)
{
    const struct presence *presence = g_hash_table_lookup(policy->presences, node->config->name);
    g_autoptr(GPtrArray) jobs = runs_on(node);
    for (size_t i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        bool here = runs_script_on(job, node->config->name);
        if ((here && !(presence && presence->responding)) ||
            (job_is_guest(job) && !job->progress.script_ended &&
             !has_other_live_node(policy, job, node)))
            runs_lose(policy, job, detail);
        else if (!job->progress.completing &&
                 (here || job_is_preparing(job) || !job_spec(job)->survive_node_failure))
            emit_stopping(policy, job, after_node_failure(policy, job), NULL);
        steps_evict(policy, job, node, !(presence && presence->responding), detail);
        duties_lose_node(policy, job, node);
    }
}
