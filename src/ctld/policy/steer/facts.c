#include "ctld/policy/steer/facts.h"

#include "ctld/policy/billing.h"
#include "ctld/policy/place/fit.h"
#include "ctld/policy/rank/accrual.h"
#include "ctld/policy/rank/factors.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/state/ledger.h"
#include "model/devices.h"

static int64_t whole(uint64_t number)
{
    return (int64_t)MIN(number, INT64_MAX);
}

static double fair_share_of(const struct policy *policy, const JobSpec *spec)
{
    const struct shares *shares = policy->ranking->shares;
    bool is_kept = shares && state_priority_rules(policy->state)->fair_share_weight;
    return is_kept ? shares_factor(shares, spec->association_id) : 0;
}

struct crane_job facts_of_job(const struct policy *policy, const struct entry *entry, int64_t now)
{
    const struct job *job = entry->job;
    const JobSpec *spec = job_spec(job);
    struct shape *shape = entry->shape;
    const struct user *user = state_user_of_uid(policy->state, job->uid);
    int64_t since = job_accrue_time(policy, job);
    return (struct crane_job){
        .id = job->id,
        .uid = job->uid,
        .now = now,
        .submit_time = job->progress.submit_time,
        .waited = since ? MAX(now - since, 0) : 0,
        .time_limit = entry->time_limit,
        .predicted_time =
            MIN(spec->predicted_time ? spec->predicted_time : UINT32_MAX, entry->time_limit),
        .nodes = shape->least_nodes,
        .cpus = shape->least_cpus,
        .memory_mib = whole(tres_count(billing_requested(policy, shape), TRES_MEMORY)),
        .gpus = whole(tres_requested_gpus(shape->resources, shape->least_nodes)),
        .priority = entry_rank(policy, entry),
        .fair_share = fair_share_of(policy, spec),
        .user = user ? user->config->name : "",
        .account = spec->account,
        .qos = spec->qos,
        .partition = shape->outline.partition->config->name,
        .comment = spec->comment,
    };
}

static const char *features_of(const NodeConfig *config, Arena *arena)
{
    const char *text = config->n_active_features ? config->active_features[0] : "";
    for (size_t i = 1; i < config->n_active_features; i++)
        text = arena_printf(arena, "%s,%s", text, config->active_features[i]);
    return text;
}

struct crane_node facts_of_node(const struct node *node, Arena *arena)
{
    const NodeConfig *config = node->config;
    struct crane_node facts = {
        .weight = config->weight,
        .cpus = config->cpus,
        .free_cpus = (int64_t)node_free_slots(node) * node_cpus_per_slot(config),
        .memory_mib = whole(config->memory_mib),
        .free_memory_mib = whole(node_free_memory(node)),
        .name = config->name,
        .features = features_of(config, arena),
        .leaf_switch = config->n_switches ? config->switches[config->n_switches - 1] : "",
    };
    for (size_t i = 0; i < config->n_gres; i++) {
        if (!g_str_equal(config->gres[i]->name, GRES_GPU))
            continue;
        facts.gpus = whole(saturating_add(facts.gpus, config->gres[i]->count));
        facts.free_gpus = whole(saturating_add(facts.free_gpus, node_free_gres(node, i)));
    }
    FOR_EACH_TENANT (tenant, node) {
        facts.jobs++;
        facts.busy_until = MAX(facts.busy_until, job_planned_end(tenant->job));
    }
    return facts;
}
