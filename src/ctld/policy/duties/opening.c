/* Before a job begins. */

#include "ctld/policy/duties.h"
#include "ctld/policy/duties/errands.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/tickets.h"
#include "proto/status.h"
#include <string.h>

static bool opens_late(const JobScripts *scripts, const struct job *job, const Placement *placement)
{
    if (job->components || job_spec(job)->kind == JOB_SPEC__KIND__ONE_STEP)
        return false;
    if (job_has_script(job))
        return !scripts->at_once && placement->allocation->node_count > 1;
    return !scripts->at_once || scripts->without_waiting;
}

static bool reboots_nodes(const struct policy *policy, const struct job *job)
{
    return job_spec(job)->reboots_nodes && policy->agency.switch_node &&
           *policy->state->cluster->launch->reboot_program;
}

static void note_sleeper(struct node *node, void *found)
{
    *(bool *)found |= node->status->power != POWER__POWERED_UP;
}

uint32_t duties_plan(const struct policy *policy, const struct job *job, const Placement *placement)
{
    const JobScripts *scripts = errands_scripts(policy);
    bool opens = scripts->n_node_prologs || scripts->contains, boots = reboots_nodes(policy, job);
    if (policy->seats->sleepers)
        state_visit_nodes(policy->state, placement->allocation->nodes, note_sleeper, &boots);
    if (job_is_guest(job))
        return boots ? DUTY_BOOT : 0;
    bool awaits_others = job->components && (policy->seats->sleepers || boots);
    return (scripts->n_controller_prologs ? DUTY_CONTROLLER_PROLOG : 0) | (boots ? DUTY_BOOT : 0) |
           (opens || awaits_others ? DUTY_PROLOG : 0) |
           (opens && opens_late(scripts, job, placement) ? DUTY_LATE_PROLOGS : 0) |
           (opens || scripts->n_node_epilogs ? DUTY_EPILOG : 0) |
           (scripts->n_controller_epilogs ? DUTY_CONTROLLER_EPILOG : 0);
}

static void leave(struct policy *policy, const struct job *job, enum duty done)
{
    DutiesLeft left = DUTIES_LEFT__INIT;
    left.job = job->id;
    left.duties = job->progress.duties & ~done;
    emit(policy, &RECORD(DUTIES_LEFT, duties_left, &left));
}

static bool is_up_for(const struct job *job, const struct node *node)
{
    return !node->status->power && !(node->status->reboot && job_spec(job)->reboots_nodes);
}

/* A node that has been switched since the job started needs no further reboot. */
static void await_boot(struct node *node, void *arg)
{
    const struct round *round = arg;
    NodeStatus status = *node->status;
    if (reboots_nodes(round->policy, round->job) && !status.power && !status.reboot &&
        status.switch_time <= round->job->progress.start_time) {
        status.reboot = REBOOT__REBOOT_WANTED;
        nodes_set_status(round->policy, node, &status);
    }
    if (!is_up_for(round->job, node))
        g_hash_table_add(round->errands->awaited, g_strdup(node->config->name));
}

static void open_stay(struct node *node, void *arg)
{
    const struct round *round = arg;
    if (!g_hash_table_contains(round->errands->open, node->config->name) &&
        g_hash_table_add(round->errands->opening, g_strdup(node->config->name)))
        round_tend_stay(round, node, false);
}

static void await_stay(struct node *node, void *arg)
{
    const struct round *round = arg;
    open_stay(node, arg);
    if (!g_hash_table_contains(round->errands->open, node->config->name))
        g_hash_table_add(round->errands->awaited, g_strdup(node->config->name));
}

static void open_stays(struct round *round)
{
    const Allocation *allocation = round->job->placement->allocation;
    if (!(round->job->progress.duties & DUTY_LATE_PROLOGS))
        round_visit(round, allocation->nodes, await_stay);
    else if (job_has_script(round->job))
        round_visit(round, allocation->batch_node, await_stay);
    else if (errands_scripts(round->policy)->at_once)
        round_visit(round, allocation->nodes, open_stay);
}

static void begin(struct round *round, enum duty duty)
{
    struct policy *policy = round->policy;
    round->errands->begun = duty;
    if (duty == DUTY_BOOT)
        round_visit(round, round->job->placement->allocation->nodes, await_boot);
    else if (duty == DUTY_CONTROLLER_PROLOG && policy->agency.run_scripts)
        policy->agency.run_scripts(round->job, duty, policy->host.arg);
    else if (round->job->progress.duties & DUTY_EPILOG)
        open_stays(round);
}

/* A heterogeneous job's leader is the last to be ready. */
static bool awaits_components(const struct policy *policy, const struct job *job)
{
    for (uint32_t i = 1; !job->component && i < job->components; i++) {
        const struct job *other = job_component(policy->state, job, i);
        if (job_is_preparing(other) && !other->progress.completing)
            return true;
    }
    return false;
}

void duties_prepare(struct policy *policy, struct job *job)
{
    struct round round = round_begin(policy, job);
    while (job_is_preparing(job)) {
        enum duty duty = job->progress.duties & -job->progress.duties;
        if (round.errands->begun != duty)
            begin(&round, duty);
        if (duty == DUTY_CONTROLLER_PROLOG || g_hash_table_size(round.errands->awaited) ||
            (duty == DUTY_PROLOG && awaits_components(policy, job)))
            return;
        leave(policy, job, duty);
    }
    if (job->component)
        ticket_mark(policy, job_component(policy->state, job, 0));
}

static void open_for_step(struct node *node, void *arg)
{
    struct round *round = arg;
    open_stay(node, round);
    round->waits |= !g_hash_table_contains(round->errands->open, node->config->name);
}

bool duties_admit_step(struct policy *policy, const struct job *job, const char *nodes,
                       GError **error)
{
    if (job_is_preparing(job))
        return refuse(error, STATUS__NODES_BUSY, "job %u has yet to begin", job->id);
    if (!(job->progress.duties & DUTY_LATE_PROLOGS))
        return true;
    struct round round = round_begin(policy, job);
    round_visit(&round, nodes, open_for_step);
    return !round.waits || refuse(error, STATUS__NODES_BUSY, "the prolog runs on the step's nodes");
}

void duties_note_scripts(struct policy *policy, const RunKey *run, enum duty duty,
                         const char *failure)
{
    const struct job *job = runs_job(policy->state, run);
    bool is_prolog = duty == DUTY_CONTROLLER_PROLOG;
    if (!job || !(job->progress.duties & duty) || (is_prolog && job->progress.completing))
        return;
    if (is_prolog && failure)
        runs_fail_prolog(policy, job, false, failure);
    else
        leave(policy, job, duty);
}

void duties_note_boot(struct policy *policy, const struct node *node)
{
    FOR_EACH_TENANT (tenant, node) {
        if (errands_have_begun(tenant->job, DUTY_BOOT) && is_up_for(tenant->job, node))
            errands_stop_awaiting(policy, tenant->job, node);
    }
}

void duties_note_opened(struct policy *policy, const struct node *node, const Opened *opened)
{
    const struct job *job = runs_job(policy->state, opened->run);
    struct errands *errands = job ? job->ticket->errands : NULL;
    if (*opened->failure)
        errands_drain(policy, node, opened->failure);
    if (!errands || !g_hash_table_remove(errands->opening, node->config->name))
        return;
    if (*opened->failure) {
        const char *cause = strchr(opened->failure, '\n');
        runs_fail_prolog(policy, job, true,
                         arena_printf(policy->scratch, "node %s could not be prepared: %s",
                                      node->config->name, cause ? cause + 1 : opened->failure));
        return;
    }
    g_hash_table_add(errands->open, g_strdup(node->config->name));
    errands_stop_awaiting(policy, job, node);
}
