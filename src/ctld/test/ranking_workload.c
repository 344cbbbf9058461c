#include "ctld/policy/rank/resets.h"
#include "ctld/policy/update.h"
#include "ctld/state/ledger.h"
#include "ctld/test/ranking.h"
#include "ctld/test/rig_accounts.h"
#include "ctld/test/workload.h"

enum {
    SITE_FACTOR_FIELD = 180
};

/* The root is the first. */
static char *const accounts[] = {"root", "arts", "science", "physics", "optics", "idle"};
static char *const qos_names[] = {"normal", "high", "low"};

/* Primes, so that no sum is a whole number but for rounding. */
static uint32_t weight(GRand *random)
{
    static const uint32_t weights[] = {0, 0, 7, 101, 10007};
    return weights[between(random, 0, G_N_ELEMENTS(weights) - 1)];
}

static void weigh_tres(struct rig *rig, PriorityRules *rules, char *name, double value)
{
    TresWeight *item = arena_message(rig->arena, &tres_weight__descriptor);
    item->name = name;
    item->weight = value;
    arena_append(rig->arena, rules, tres_weights, item);
}

static void weigh_at_random(struct rig *rig, GRand *random, PriorityRules *rules)
{
    rules->age_weight = weight(random);
    rules->association_weight = weight(random);
    rules->fair_share_weight = one_in(random, 2) ? 10007 : weight(random);
    rules->size_weight = weight(random);
    rules->partition_weight = weight(random);
    rules->qos_weight = weight(random);
    if (one_in(random, 3)) {
        weigh_tres(rig, rules, "cpu", 1009);
        weigh_tres(rig, rules, "node", -211);
    }
}

void ranking_configure(struct rig *rig, GRand *random)
{
    Policy *site = rig->cluster->policy;
    PriorityRules *rules = site->priority = arena_message(rig->arena, &priority_rules__descriptor);
    rules->period = between(random, 1, 100);
    rules->max_age = between(random, 20, 400);
    rules->half_life = one_in(random, 4) ? 0 : between(random, 200, 2000);
    rules->sharing =
        one_in(random, 3) ? PRIORITY_RULES__SHARING__CLASSIC : PRIORITY_RULES__SHARING__FAIR_TREE;
    rules->favour_small = one_in(random, 3);
    rules->size_per_minute = one_in(random, 4);
    rules->accrue_always = one_in(random, 5);
    rules->raw_qos = one_in(random, 5);
    site->enforce_limits = one_in(random, 2);
    if (!site->priority_by_id && !one_in(random, 4))
        weigh_at_random(rig, random, rules);
    for (size_t i = 0; i < rig->cluster->n_partitions; i++) {
        rig->cluster->partitions[i]->priority_factor = between(random, 0, 3);
        rig->cluster->partitions[i]->qos = one_in(random, 4) ? "low" : "";
    }
}

static void change_association(struct rig *rig, GRand *random, Association *association)
{
    association->shares = between(random, 0, 3);
    association->shares_with_parent = association->parent && one_in(random, 6);
    association->has_priority = one_in(random, 3);
    association->priority = between(random, 0, 4);
    if (one_in(random, 5))
        rig_set_limit(rig, association,
                      between(random, LIMIT__SCOPE__GROUP, LIMIT__SCOPE__PER_USER),
                      LIMIT__MEASURE__ACCRUING_JOBS, between(random, 0, 4));
    rig_save_association(rig, association);
}

static void change_qos(struct rig *rig, GRand *random, Qos *qos)
{
    qos->priority = between(random, 0, 4);
    qos->has_usage_factor = one_in(random, 2);
    qos->usage_factor = between(random, 0, 5) * 0.3;
    qos->least_planned_priority = one_in(random, 6) ? between(random, 2, 8000) : 0;
    if (one_in(random, 5)) {
        uint32_t most = between(random, 0, 4);
        rig_set_limit(rig, qos, between(random, LIMIT__SCOPE__GROUP, LIMIT__SCOPE__PER_ACCOUNT),
                      LIMIT__MEASURE__ACCRUING_JOBS, most);
    }
    rig_save_qos(rig, qos);
}

void ranking_add_accounts(struct rig *rig, GRand *random)
{
    if (one_in(random, 3))
        return;
    Association *made[G_N_ELEMENTS(accounts)];
    for (int32_t i = 0; i < (int32_t)G_N_ELEMENTS(accounts); i++) {
        made[i] = rig_add_account(rig, accounts[i], i ? made[between(random, 0, i - 1)] : NULL, 1);
        change_association(rig, random, made[i]);
    }
    for (uint32_t uid = 1000; uid <= 1002; uid++) {
        for (size_t i = 0; i + 1 < G_N_ELEMENTS(accounts); i++) {
            if (one_in(random, 2))
                change_association(rig, random, rig_add_member(rig, uid, made[i], 1));
        }
    }
    for (size_t i = 0; i < G_N_ELEMENTS(qos_names); i++)
        change_qos(rig, random, rig_add_qos(rig, qos_names[i], 0));
}

void ranking_fill_spec(const struct rig *rig, GRand *random, JobSpec *spec)
{
    if (!rig->state->associations->len)
        return;
    spec->account = accounts[between(random, 0, G_N_ELEMENTS(accounts) - 2)];
    spec->qos = qos_names[between(random, 0, G_N_ELEMENTS(qos_names) - 1)];
}

static uint32_t any_association(const struct rig *rig, GRand *random)
{
    return between(random, 1, (int32_t)rig->state->associations->len - 1);
}

static void move_account(struct rig *rig, GRand *random)
{
    const struct association *moved =
        state_association(rig->state, between(random, 2, G_N_ELEMENTS(accounts)));
    const struct association *parent =
        state_association(rig->state, between(random, 1, G_N_ELEMENTS(accounts)));
    g_assert(moved && parent);
    for (const struct association *at = parent; at; at = at->parent) {
        if (at == moved)
            return;
    }
    Association *changed = rig_association(rig, moved->config->id);
    changed->parent = parent->config->id;
    rig_save_association(rig, changed);
}

static void set_usage(struct rig *rig, GRand *random)
{
    UsageSet set = USAGE_SET__INIT;
    TresAmount used = TRES_AMOUNT__INIT;
    set.association = any_association(rig, random);
    used.name = LEDGER_USAGE;
    used.value = between(random, 0, 1) * 500;
    arena_append(rig->arena, &set, used, &used);
    g_assert_true(resets_set_usage(rig->policy, &set, NULL));
}

static void change_job(struct rig *rig, GRand *random)
{
    const struct job *job = any_job(rig, random, job_is_waiting);
    UpdateJobs update = UPDATE_JOBS__INIT;
    update.spec = rig_submission(rig)->spec;
    update.spec->site_factor = (int32_t)between(random, 0, 100) - 50;
    update.reset_accrue_time = one_in(random, 2);
    if (!update.reset_accrue_time)
        arena_append(rig->arena, &update, spec_fields, SITE_FACTOR_FIELD);
    if (job)
        update_job(rig->policy, &(struct caller){.is_admin = true}, &update, job, NULL);
}

void ranking_step(struct rig *rig, GRand *random)
{
    uint32_t kind = rig->state->associations->len ? between(random, 1, 6) : 6;
    if (kind == 1)
        change_association(rig, random, rig_association(rig, any_association(rig, random)));
    else if (kind == 2)
        change_qos(rig, random, rig_qos(rig, between(random, 1, G_N_ELEMENTS(qos_names))));
    else if (kind == 3)
        move_account(rig, random);
    else if (kind == 4)
        set_usage(rig, random);
    else
        change_job(rig, random);
}
