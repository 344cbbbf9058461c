#include "ctld/policy/duties/errands.h"

#include <string.h>

#include "ctld/policy/duties.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/tickets.h"

static GHashTable *create_names(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

struct round round_begin(struct policy *policy, const struct job *job)
{
    struct errands **errands = &job->ticket->errands;
    if (!*errands) {
        *errands = g_new(struct errands, 1);
        **errands = (struct errands){.awaited = create_names(),
                                     .opening = create_names(),
                                     .open = create_names(),
                                     .retried = create_names()};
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

void round_visit(struct round *round, const char *nodes, void (*act)(struct node *, void *))
{
    state_visit_nodes(round->policy->state, nodes, act, round);
}

const JobScripts *errands_scripts(const struct policy *policy)
{
    static const JobScripts none = JOB_SCRIPTS__INIT;
    const JobScripts *scripts = policy->state->cluster->launch->scripts;
    return scripts && policy->agency.tend_stay ? scripts : &none;
}

void round_tend_stay(const struct round *round, const struct node *node, bool closes)
{
    const struct policy *policy = round->policy;
    if (policy->agency.tend_stay)
        policy->agency.tend_stay(round->job, node, closes, policy->host.arg);
}

bool errands_stop_awaiting(struct policy *policy, const struct job *job, const struct node *node)
{
    struct errands *errands = job->ticket->errands;
    if (!errands || !g_hash_table_remove(errands->awaited, node->config->name))
        return false;
    if (!g_hash_table_size(errands->awaited))
        ticket_mark(policy, job->ticket->job);
    return true;
}

bool errands_have_begun(const struct job *job, enum duty duty)
{
    return job && job->ticket->errands && job->ticket->errands->begun == duty;
}

void errands_drain(struct policy *policy, const struct node *node, const char *failure)
{
    nodes_drain_after_fault(policy, node,
                            arena_strndup(policy->scratch, failure, strcspn(failure, "\n")));
}

void duties_repeat(struct policy *policy, const struct job *job, const struct node *node)
{
    struct errands *errands = job->ticket->errands;
    bool closes = errands_have_begun(job, DUTIES_AFTER);
    if (errands &&
        g_hash_table_contains(closes ? errands->awaited : errands->opening, node->config->name))
        round_tend_stay(&(struct round){policy, job, .errands = errands}, node, closes);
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
    bool closes = errands_have_begun(job, DUTIES_AFTER);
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
