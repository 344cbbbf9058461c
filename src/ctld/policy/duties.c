#include "ctld/policy/duties.h"

#include "ctld/policy/emit.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/tickets.h"
#include "proto/status.h"
#include <string.h>

/* The sets are of nodes' names. */
struct errands {
    enum duty begun;     /* DUTIES_AFTER once the job is closing */
    GHashTable *awaited; /* for that */
    GHashTable *opening; /* stays */
    GHashTable *open;
    GHashTable *retried; /* stays that were lost while they closed */
};

struct round {
    struct policy *policy;
    const struct job *job;
    struct errands *errands;
    bool waits;
};

static GHashTable *create_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static struct round round_of(struct policy *policy, const struct job *job)
{
    struct errands **errands = &job->ticket->errands;
    if (!*errands) {
        *errands = g_new(struct errands, 1);
        **errands =
            (struct errands){0, create_names(), create_names(), create_names(), create_names()};
    }
    return (struct round){policy, job, .errands = *errands};
}

void duties_forget(struct job *job)
{
    g_autofree struct errands *errands = g_steal_pointer(&job->ticket->errands);
    if (!errands)
        return;
    g_hash_table_unref(errands->awaited);
    g_hash_table_unref(errands->opening);
    g_hash_table_unref(errands->open);
    g_hash_table_unref(errands->retried);
}

static void visit(struct round *round, const char *nodes, void (*act)(struct node *, void *))
{
    state_visit_nodes(round->policy->state, nodes, act, round);
}

static const JobScripts *scripts_of(const struct policy *policy)
{
    static const JobScripts none = JOB_SCRIPTS__INIT;
    const JobScripts *scripts = policy->state->cluster->launch->scripts;
    return scripts && policy->agency.tend_stay ? scripts : &none;
}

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
    const JobScripts *scripts = scripts_of(policy);
    bool opens = scripts->n_node_prologs || scripts->contains, boots = reboots_nodes(policy, job);
    if (policy->seats->sleepers)
        state_visit_nodes(policy->state, placement->allocation->nodes, note_sleeper, &boots);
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

static void tend_stay(const struct round *round, const struct node *node, bool closes)
{
    const struct policy *policy = round->policy;
    if (policy->agency.tend_stay)
        policy->agency.tend_stay(round->job, node, closes, policy->host.arg);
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
        tend_stay(round, node, false);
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
        visit(round, allocation->nodes, await_stay);
    else if (job_has_script(round->job))
        visit(round, allocation->batch_node, await_stay);
    else if (scripts_of(round->policy)->at_once)
        visit(round, allocation->nodes, open_stay);
}

static void begin(struct round *round, enum duty duty)
{
    struct policy *policy = round->policy;
    round->errands->begun = duty;
    if (duty == DUTY_BOOT)
        visit(round, round->job->placement->allocation->nodes, await_boot);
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
    struct round round = round_of(policy, job);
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

static void close_stay(struct node *node, void *arg)
{
    const struct round *round = arg;
    if (!node->status->down && !node->status->future && !node->status->power)
        g_hash_table_add(round->errands->awaited, g_strdup(node->config->name));
    tend_stay(round, node, true);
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
    g_hash_table_remove_all(round->errands->awaited);
    g_hash_table_remove_all(round->errands->opening);
    if (has_stays(job))
        visit(round, job->placement->allocation->nodes, close_stay);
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

void duties_close(struct policy *policy, struct job *job)
{
    struct round round = round_of(policy, job);
    if (round.errands->begun != DUTIES_AFTER)
        begin_closing(&round);
    if (g_hash_table_size(round.errands->awaited) ||
        (job->progress.duties & DUTY_CONTROLLER_EPILOG))
        return;
    RunKey key = runs_key(job);
    key.step = STAY_STEP;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    if (has_stays(job))
        state_collect_nodes(policy->state, job->placement->allocation->nodes, nodes);
    duties_forget(job);
    runs_conclude(policy, job);
    for (size_t i = 0; i < nodes->len; i++)
        forget_stay(policy, &key, nodes->pdata[i]);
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
    struct round round = round_of(policy, job);
    visit(&round, nodes, open_for_step);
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

static void stop_awaiting(struct policy *policy, const struct job *job, const struct node *node)
{
    struct errands *errands = job->ticket->errands;
    if (errands && g_hash_table_remove(errands->awaited, node->config->name) &&
        !g_hash_table_size(errands->awaited))
        ticket_mark(policy, job->ticket->job);
}

static bool has_begun(const struct job *job, enum duty duty)
{
    return job && job->ticket->errands && job->ticket->errands->begun == duty;
}

void duties_note_boot(struct policy *policy, const struct node *node)
{
    FOR_EACH_TENANT (tenant, node) {
        if (has_begun(tenant->job, DUTY_BOOT) && is_up_for(tenant->job, node))
            stop_awaiting(policy, tenant->job, node);
    }
}

static void drain(struct policy *policy, const struct node *node, const char *failure)
{
    nodes_drain_after_fault(policy, node,
                            arena_strndup(policy->scratch, failure, strcspn(failure, "\n")));
}

void duties_note_opened(struct policy *policy, const struct node *node, const Opened *opened)
{
    const struct job *job = runs_job(policy->state, opened->run);
    struct errands *errands = job ? job->ticket->errands : NULL;
    if (*opened->failure)
        drain(policy, node, opened->failure);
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
    stop_awaiting(policy, job, node);
}

/* Its supervisor has gone. The epilog is still owed, so the node must forget that it had one. */
static void replace_stay(struct policy *policy, const struct job *job, const struct node *node,
                         const RunKey *key)
{
    struct round round = round_of(policy, job);
    const char *name = node->config->name;
    forget_stay(policy, key, node);
    if (has_begun(job, DUTIES_AFTER))
        tend_stay(&round, node, true);
    else if (scripts_of(policy)->contains || g_hash_table_contains(round.errands->opening, name))
        runs_stop_for_node(policy, job);
}

void duties_note_closed(struct policy *policy, const struct node *node, const Ended *ended)
{
    const struct job *job = runs_job(policy->state, ended->run);
    Outcome__Fault fault = ended->outcome->fault;
    if (job && (!has_begun(job, DUTIES_AFTER) ||
                (fault == OUTCOME__FAULT__LOST &&
                 g_hash_table_add(job->ticket->errands->retried, g_strdup(node->config->name))))) {
        replace_stay(policy, job, node, ended->run);
        return;
    }
    if (fault == OUTCOME__FAULT__NODE || (job && fault))
        drain(policy, node, ended->outcome->detail);
    if (has_begun(job, DUTIES_AFTER))
        stop_awaiting(policy, job, node);
    else
        forget_stay(policy, ended->run, node);
}

void duties_lose_node(struct policy *policy, const struct job *job, const struct node *node)
{
    if (has_begun(job, DUTIES_AFTER))
        stop_awaiting(policy, job, node);
}

void duties_repeat(struct policy *policy, const struct job *job, const struct node *node)
{
    struct errands *errands = job->ticket->errands;
    bool closes = has_begun(job, DUTIES_AFTER);
    if (errands &&
        g_hash_table_contains(closes ? errands->awaited : errands->opening, node->config->name))
        tend_stay(&(struct round){policy, job, .errands = errands}, node, closes);
}

static char *name_awaited(const struct policy *policy, const struct errands *errands, Arena *arena)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GList) names = g_hash_table_get_keys(errands->awaited);
    for (const GList *name = names; name; name = name->next)
        state_collect_nodes(policy->state, name->data, nodes);
    nodes_sort_unique(nodes);
    g_autoptr(GString) text = g_string_new(NULL);
    nodes_format(nodes, text);
    return arena_strdup(arena, text->str);
}

char *duties_describe(const struct policy *policy, const struct job *job, Arena *arena)
{
    const struct errands *errands = job->ticket->errands;
    bool closes = has_begun(job, DUTIES_AFTER);
    if (!errands || (!closes && (!job_is_preparing(job) || job->progress.completing)))
        return "";
    const char *nodes = name_awaited(policy, errands, arena);
    if (closes && *nodes)
        return arena_printf(arena, "the %sEpilog on %s",
                            job->progress.duties & DUTY_PROLOG ? "Prolog and then the " : "",
                            nodes);
    if (closes || errands->begun == DUTY_CONTROLLER_PROLOG)
        return closes ? "the controller's Epilog" : "the controller's Prolog";
    if (!*nodes)
        return "the nodes of its other components";
    return arena_printf(arena, errands->begun == DUTY_BOOT ? "%s to power up" : "the Prolog on %s",
                        nodes);
}
