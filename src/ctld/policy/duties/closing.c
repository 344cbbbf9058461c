/* Once nothing of a job runs any more. */
#include "ctld/policy/duties.h"
#include "ctld/policy/duties/errands.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/tickets.h"

/* Most epilogs end together, and then their job gives back all of its nodes in one record. */
enum {
    VACATE_AFTER_SECONDS = 2
};

static bool is_tenant(const struct job *job, const struct node *node)
{
    FOR_EACH_TENANT (tenant, node) {
        if (tenant->job == job)
            return true;
    }
    return false;
}

static void close_stay(struct node *node, void *arg)
{
    const struct round *round = arg;
    if (!is_tenant(round->job, node))
        return;
    if (!node->status->down && !node->status->future && !node->status->power)
        g_hash_table_add(round->errands->awaited, g_strdup(node->config->name));
    round_tend_stay(round, node, true);
}

static bool has_stays(const struct job *job)
{
    return (job->progress.duties & DUTY_EPILOG) && !(job->progress.duties & DUTIES_CONFIGURING);
}

static void begin_closing(struct round *round)
{
    struct policy *policy = round->policy;
    const struct job *job = round->job;
    round->errands->begun = DUTIES_AFTER;
    round->errands->vacate_time = policy->now + VACATE_AFTER_SECONDS;
    g_hash_table_remove_all(round->errands->awaited);
    g_hash_table_remove_all(round->errands->opening);
    if (has_stays(job))
        round_visit(round, job->placement->allocation->nodes, close_stay);
    if ((job->progress.duties & DUTY_CONTROLLER_EPILOG) && policy->agency.run_scripts)
        policy->agency.run_scripts(job, DUTY_CONTROLLER_EPILOG, policy->host.arg);
    if (job->component && job_component(policy->state, job, 0))
        ticket_mark(policy, job_component(policy->state, job, 0));
}

static void forget_stay(const struct policy *policy, const RunKey *key, const struct node *node)
{
    if (policy->agency.forget_stay)
        policy->agency.forget_stay(key, node, policy->host.arg);
}

static void forget_stays(const struct policy *policy, RunKey key, const GPtrArray *nodes)
{
    key.step = STAY_STEP;
    for (size_t i = 0; i < nodes->len; i++)
        forget_stay(policy, &key, nodes->pdata[i]);
}

static void vacate(struct policy *policy, const struct job *job)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) done = g_ptr_array_new();
    g_autoptr(GPtrArray) newly_done = g_ptr_array_new();
    state_collect_nodes(policy->state, job->placement->allocation->nodes, all);
    for (size_t i = 0; i < all->len; i++) {
        struct node *node = all->pdata[i];
        if (g_hash_table_contains(job->ticket->errands->awaited, node->config->name))
            continue;
        g_ptr_array_add(done, node);
        if (is_tenant(job, node))
            g_ptr_array_add(newly_done, node);
    }
    if (!newly_done->len)
        return;
    g_autoptr(GString) list = g_string_new(NULL);
    nodes_format(done, list);
    DutiesLeft left = DUTIES_LEFT__INIT;
    left.job = job->id;
    left.duties = job->progress.duties;
    left.vacated = list->str;
    emit(policy, &RECORD(DUTIES_LEFT, duties_left, &left));
    forget_stays(policy, runs_key(job), newly_done);
}

static void conclude(struct policy *policy, const struct job *job)
{
    RunKey key = runs_key(job);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    if (has_stays(job))
        state_collect_nodes(policy->state, job->placement->allocation->nodes, nodes);
    runs_conclude(policy, job);
    forget_stays(policy, key, nodes);
}

int64_t duties_close(struct policy *policy, struct job *job)
{
    struct round round = round_begin(policy, job);
    struct errands *errands = round.errands;
    if (errands->begun != DUTIES_AFTER)
        begin_closing(&round);
    if (!g_hash_table_size(errands->awaited) && !(job->progress.duties & DUTY_CONTROLLER_EPILOG)) {
        conclude(policy, job);
        return TIME_NEVER;
    }
    if (errands->vacate_time && errands->vacate_time <= policy->now) {
        errands->vacate_time = 0;
        vacate(policy, job);
    }
    return errands->vacate_time ? errands->vacate_time : TIME_NEVER;
}

void duties_lose_node(struct policy *policy, const struct job *job, const struct node *node)
{
    if (!errands_have_begun(job, DUTIES_AFTER) || !errands_stop_awaiting(policy, job, node) ||
        job->ticket->errands->vacate_time)
        return;
    job->ticket->errands->vacate_time = policy->now + 1;
    ticket_mark(policy, job->ticket->job);
}

/* Its supervisor has gone. The epilog is still owed, so the node must forget that it had one. */
static void replace_stay(struct policy *policy, const struct job *job, const struct node *node,
                         const RunKey *key)
{
    struct round round = round_begin(policy, job);
    const char *name = node->config->name;
    forget_stay(policy, key, node);
    if (errands_have_begun(job, DUTIES_AFTER))
        round_tend_stay(&round, node, true);
    else if (errands_scripts(policy)->contains ||
             g_hash_table_contains(round.errands->opening, name))
        runs_stop_for_node(policy, job);
}

void duties_note_closed(struct policy *policy, const struct node *node, const Ended *ended)
{
    const struct job *job = runs_job(policy->state, ended->run);
    job = job && is_tenant(job, node) ? job : NULL;
    Outcome__Fault fault = ended->outcome->fault;
    if (job && (!errands_have_begun(job, DUTIES_AFTER) ||
                (fault == OUTCOME__FAULT__LOST &&
                 g_hash_table_add(job->ticket->errands->retried, g_strdup(node->config->name))))) {
        replace_stay(policy, job, node, ended->run);
        return;
    }
    if (fault == OUTCOME__FAULT__NODE || (job && fault))
        errands_drain(policy, node, ended->outcome->detail);
    if (job && errands_have_begun(job, DUTIES_AFTER))
        duties_lose_node(policy, job, node);
    else
        forget_stay(policy, ended->run, node);
}
