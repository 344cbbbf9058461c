/* Seeded histories with every policy at once: preemption, reservations, limits, arrays and
 * heterogeneous jobs, through changes of configuration and restarts from snapshots. No oracle knows
 * all of that, so these check only what must never happen. */
#include "ctld/policy/place/fit.h"
#include "ctld/policy/preempt/preempt.h"
#include "ctld/policy/reason.h"
#include "ctld/policy/tickets.h"
#include "ctld/state/state.h"
#include "ctld/test/promises.h"
#include "ctld/test/quotas.h"
#include "ctld/test/ranking.h"
#include "ctld/test/rig_accounts.h"
#include "ctld/test/topology_rig.h"
#include "ctld/test/whims.h"
#include "ctld/test/workload.h"
#include "ctld/test/workload_plan.h"
#include "util/message.h"

struct history {
    struct rig rig; /* first, so that it leads to its history */
    size_t nodes;   /* that it began with */
    size_t victims;
    size_t components;
    size_t reserved;
    bool has_plugin;
};

static void check_record(struct rig *rig, const Record *record)
{
    struct history *history = (struct history *)rig;
    history->victims += record->what_case == RECORD__WHAT_PREEMPTED;
    if (record->what_case != RECORD__WHAT_STARTED)
        return;
    const Placement *chosen = record->started->placement;
    const struct job *job = state_job(rig->state, record->started->job);
    g_assert_false(job->progress.hold);
    g_assert_false(job->array && array_is_throttled(job->array));
    g_assert_true(quotas_allow(rig, job, state_partition(rig->state, chosen->partition), chosen));
    promises_check_reservations(rig, job, chosen);
    history->components += job->components != 0;
    history->reserved += *chosen->reservation != '\0';
}

static void choose_rules(struct rig *rig, GRand *random)
{
    Policy *site = rig->cluster->policy;
    PreemptPolicy *rules = arena_message(rig->arena, &preempt_policy__descriptor);
    rules->order = between(random, PREEMPT_POLICY__ORDER__BY_TIER, PREEMPT_POLICY__ORDER__BY_QOS);
    rules->time_slice = 20 * between(random, 0, 1);
    rules->mode = between(random, 1, rules->time_slice ? 3 : 2);
    rules->exempt_time = one_in(random, 4) ? 25 : 0;
    rules->for_licences = one_in(random, 2);
    rules->within = one_in(random, 4);
    site->preemption = one_in(random, 8) ? NULL : rules;
    site->enforce_limits = !one_in(random, 4);
    site->requeue_delay = 30 * between(random, 0, 1);
    for (size_t i = 0; i < rig->cluster->n_partitions; i++) {
        PartitionConfig *partition = rig->cluster->partitions[i];
        partition->tier = between(random, 0, 2);
        partition->grace_time = 15 * between(random, 0, 1);
        partition->jobs_per_cpu = one_in(random, 3) ? 2 : 0;
        partition->forces_sharing = one_in(random, 2);
    }
}

/* The last node, the last partition and the licence come and go. */
static void reconfigure(struct history *history, GRand *random)
{
    struct rig *rig = &history->rig;
    Cluster *cluster = rig->cluster;
    choose_rules(rig, random);
    cluster->n_partitions = one_in(random, 5) ? 1 : 2;
    cluster->n_licences = !one_in(random, 5);
    if (!cluster->topology) {
        cluster->n_nodes = history->nodes - one_in(random, 3);
        cluster->partitions[0]->nodes = arena_printf(rig->arena, "n[1-%zu]", cluster->n_nodes);
    }
    g_assert_true(policy_configure(rig->policy, cluster, NULL));
    for (size_t i = 0; i < rig->state->nodes->len; i++)
        rig_connect(rig, rig->state->nodes->pdata[i], "first");
}

static void change_preemption_of_qos(struct rig *rig, GRand *random)
{
    if (rig->state->qos->len < 2)
        return;
    Qos *qos = rig_qos(rig, between(random, 1, (int32_t)rig->state->qos->len - 1));
    qos->preempt_mode = between(random, 0, 2);
    qos->grace_time = 15 * between(random, 0, 1);
    qos->n_preempts = 0;
    qos->preempts = NULL;
    for (uint32_t id = 1; id < qos->id; id++)
        arena_append(rig->arena, qos, preempts, id);
    rig_save_qos(rig, qos);
}

static void submit_components(struct rig *rig, GRand *random)
{
    Submit *submit = rig_submission(rig);
    for (uint32_t i = 0, count = between(random, 2, 3); i < count; i++) {
        JobSpec *spec = i ? rig_submission(rig)->spec : submit->spec;
        spec->resources->cpus_per_task = between(random, 1, 2);
        spec->time_limit = 100 * between(random, 1, 5);
        if (one_in(random, 4))
            arena_append(rig->arena, spec, partitions, "some");
        workload_plan_job(rig, random, spec);
        ranking_fill_spec(rig, random, spec);
        if (i)
            arena_append(rig->arena, submit, components, spec);
    }
    rig_submit(rig, between(random, 1000, 1002), submit, &(Status){0});
}

static void keep_record(Record *record, void *records)
{
    g_ptr_array_add(records, message_clone(record));
}

static void restart_from_snapshot(struct rig *rig)
{
    g_autoptr(GByteArray) before = rig_describe(rig->state);
    g_ptr_array_set_size(rig->records, 0);
    state_describe(rig->state, keep_record, rig->records);
    struct state *copy = state_create();
    for (size_t i = 0; i < rig->records->len; i++)
        state_apply(copy, rig->records->pdata[i], (struct record_place){0});
    g_autoptr(GByteArray) after = rig_describe(copy);
    g_assert_cmpmem(before->data, before->len, after->data, after->len);
    state_destroy(copy);
    rig_start(rig);
}

static void step(struct history *history, GRand *random)
{
    struct rig *rig = &history->rig;
    uint32_t kind = between(random, 1, 100);
    if (kind <= 7)
        submit_components(rig, random);
    else if (kind <= 9)
        reconfigure(history, random);
    else if (kind <= 10)
        restart_from_snapshot(rig);
    else if (kind <= 13)
        change_preemption_of_qos(rig, random);
    else if (kind <= 16)
        quotas_step(rig, random, true);
    else if (kind <= 19)
        ranking_step(rig, random);
    else
        workload_step_with_reservations(rig, random);
}

/* What squeue and crane why ask. */
static void ask_about(struct rig *rig, const struct job *job)
{
    g_autoptr(Arena) arena = arena_create();
    JobRow row = JOB_ROW__INIT;
    preempt_describe(rig->policy, job, arena);
    if (!job_is_waiting(job))
        return;
    g_assert_cmpint(reason_of(rig->policy, job), !=, REASON__NONE);
    reason_explain(rig->policy, job, &row, arena);
    if (job->component || ticket_is_queued(job->ticket))
        reason_forecast(rig->policy, job, &row, arena);
}

static void look_around(struct rig *rig, GRand *random)
{
    for (size_t i = 0; i < rig->state->nodes->len; i++) {
        const struct node *node = rig->state->nodes->pdata[i];
        g_assert_cmpuint(node->used_memory_mib, <=, node->config->memory_mib);
    }
    FOR_EACH_JOB (job, rig->state->jobs) {
        if (one_in(random, 8))
            ask_about(rig, job);
    }
}

/* With every job gone, nothing may still be kept. */
static void check_emptied(struct rig *rig, GRand *random)
{
    FOR_EACH_JOB (job, rig->state->jobs)
        rig_act(rig, 0, ACT_ON_JOBS__ACTION__CANCEL, job);
    rig_settle(rig, 0);
    for (const struct job *job; (job = any_job(rig, random, job_holds_nodes)); rig_settle(rig, 0))
        rig_end(rig, job, 0);
    g_assert_null(any_job(rig, random, job_is_waiting));
    g_assert_cmpint(g_tree_nnodes(rig->state->pledges), ==, 0);
    for (size_t i = 0; i < rig->state->nodes->len; i++) {
        const struct node *node = rig->state->nodes->pdata[i];
        g_assert_cmpuint(node_free_slots(node), ==, node->config->slots);
        g_assert_cmpuint(node_free_memory(node), ==, node->config->memory_mib);
    }
    const struct licence *licence = state_licence(rig->state, "matlab");
    g_assert_true(!licence || !licence->used);
}

static void run_history(struct history *history, uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct rig *rig = &history->rig;
    g_test_message("seed %u", seed);
    rig_init(rig);
    rig->before_record = check_record;
    struct whims whims = whims_of(random);
    rig->adviser = history->has_plugin ? &whims.adviser : NULL;
    if (one_in(random, 3))
        rig->budget = (struct budget){.per_plan = 3000, .per_second = 50};
    workload_configure(rig, random);
    if (one_in(random, 3)) {
        PredictionPolicy *prediction = arena_message(rig->arena, &prediction_policy__descriptor);
        prediction->orders_queue = true;
        prediction->patience = 100;
        rig->cluster->policy->prediction = prediction;
    }
    ranking_configure(rig, random);
    choose_rules(rig, random);
    if (one_in(random, 4))
        topology_rig_configure(rig, random);
    history->nodes = rig->cluster->n_nodes;
    rig_start(rig);
    ranking_add_accounts(rig, random);
    for (int i = 0; i < 300; i++) {
        step(history, random);
        /* A request may also come before the jobs that the last one changed are reviewed. */
        if (one_in(random, 2))
            rig_settle(rig, between(random, 0, 12));
        if (one_in(random, 2))
            look_around(rig, random);
    }
    check_emptied(rig, random);
    rig_clear(rig);
}

/* These have met rare faults: a preemptor over a limit whose cohort is closed, and a component
 * that outlives its leader. */
static void test_rare_histories(void)
{
    struct history history = {0};
    run_history(&history, 399);
    run_history(&history, 801);
}

/* `-m slow` runs many more, and $FIRST_SEED skips to one. */
static void test_histories(void)
{
    uint32_t seeds = g_test_slow() ? 5000 : 100;
    uint32_t first = (uint32_t)g_ascii_strtoull(g_getenv("FIRST_SEED") ?: "1", NULL, 10);
    struct history history = {0};
    for (uint32_t seed = first; seed < first + seeds; seed++)
        run_history(&history, seed);
    g_assert_cmpuint(MIN(history.victims, MIN(history.components, history.reserved)), >, seeds / 2);
}

static void test_histories_with_plugin(void)
{
    struct history history = {.has_plugin = true};
    for (uint32_t seed = 1; seed <= (g_test_slow() ? 1000 : 25); seed++)
        run_history(&history, seed);
    g_assert_cmpuint(MIN(history.victims, MIN(history.components, history.reserved)), >, 0);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/seams/every-policy-at-once", test_histories);
    g_test_add_func("/seams/rare-histories", test_rare_histories);
    g_test_add_func("/seams/random-plugin", test_histories_with_plugin);
    return g_test_run();
}
