/* Seeded histories, in which every decision is checked against the oracle and the rules. */
#include "ctld/policy/backfill/forecast.h"
#include "ctld/policy/place/fit.h"
#include "ctld/policy/reason.h"
#include "ctld/state/state.h"
#include "ctld/test/oracle.h"
#include "ctld/test/promises.h"
#include "ctld/test/quotas.h"
#include "ctld/test/ranking.h"
#include "ctld/test/topology_rig.h"
#include "ctld/test/workload.h"
#include "model/devices.h"
#include "model/expression.h"
#include "util/hostlist.h"
#include "util/message.h"

/* What the tenants and the share together hold of one GPU: it is whole, or in one kind of parts. */
static void check_gpu(const struct node *node, const GresGrant *grant, uint32_t index)
{
    uint64_t parts = grant->n_fractions ? grant->fractions[index]->parts : 0;
    FOR_EACH_TENANT (tenant, node) {
        for (size_t i = 0; i < tenant->share->n_gres; i++) {
            const GresGrant *other = tenant->share->gres[i];
            bool same_kind = g_str_equal(other->name, grant->name);
            if (!ranges_contain(RANGES(other, devices), index)) {
                g_assert_false(same_kind && g_str_equal(grant->name, GRES_MPS));
                continue;
            }
            g_assert_true(same_kind && parts);
            parts += other->fractions[index]->parts;
        }
    }
    g_assert_cmpuint(parts, <=, devices_find(node->config, grant->name, index)->parts);
}

static void check_devices(const Resources *asked, const Share *share, const struct node *node,
                          bool may_be_reserved)
{
    g_autoptr(GArray) near = ranges_create();
    for (size_t i = 0; i < share->n_gres; i++) {
        for (uint32_t index = 0; devices_find(node->config, GRES_GPU, index); index++) {
            if (!ranges_contain(RANGES(share->gres[i], devices), index))
                continue;
            check_gpu(node, share->gres[i], index);
            g_autoptr(GArray) slots = devices_near_slots(
                node->config, RANGES(devices_find(node->config, GRES_GPU, index), cores));
            ranges_add_all(near, RANGES_OF(slots));
        }
    }
    if (!near->len || asked->sharing == RESOURCES__SHARING__EXCLUSIVE)
        return;
    /* A far slot is given only once the near ones have run out, and never against the job's wish.
     */
    g_autoptr(GArray) far = ranges_copy(RANGES(share, slots));
    g_autoptr(GArray) passed_over = ranges_intersect(RANGES_OF(near), RANGES_OF(node->free_slots));
    ranges_remove_all(far, RANGES_OF(near));
    ranges_remove_all(passed_over, RANGES(share, slots));
    g_assert_true(!far->len || ((!passed_over->len || may_be_reserved) &&
                                asked->nearness != RESOURCES__NEARNESS__REQUIRED));
}

static void check_share(const struct state *state, const struct job *job, const Share *share,
                        const struct node *node)
{
    const Resources *asked = job_spec(job)->resources;
    g_autoptr(GArray) slots = ranges_intersect(RANGES(share, slots), RANGES_OF(node->free_slots));
    g_assert_true(node_is_in_service(node));
    g_assert_cmpuint(ranges_size(RANGES_OF(slots)) * node_cpus_per_slot(node->config), ==,
                     share->cpus);
    check_devices(asked, share, node, state->reservations->len);
    g_assert_cmpuint(share->tasks, >, 0);
    g_assert_cmpuint(share->cpus, >=,
                     (asked->overcommit ? 1 : share->tasks) * MAX(asked->cpus_per_task, 1));
    g_assert_cmpuint(node->used_memory_mib + share->memory_mib, <=, node->config->memory_mib);
    g_assert_cmpstr(node->config->name, !=, asked->excluded_nodes);
    if (asked->memory->scope == MEMORY__SCOPE__PER_NODE)
        g_assert_cmpuint(share->memory_mib, ==, asked->memory->mib);
    if (asked->constraint && !asked->preference)
        g_assert_true(node_has_features(node->config, asked->constraint->every_node));
    FOR_EACH_TENANT (tenant, node) {
        g_assert_cmpint(asked->sharing, !=, RESOURCES__SHARING__EXCLUSIVE);
        if (asked->sharing == RESOURCES__SHARING__EXCLUSIVE_USER ||
            tenant->job->placement->owns_nodes)
            g_assert_cmpuint(tenant->job->uid, ==, job->uid);
    }
}

static uint64_t count_gpus(const Share *share)
{
    uint64_t gpus = 0;
    for (size_t i = 0; i < share->n_gres; i++) {
        if (!share->gres[i]->n_fractions)
            g_assert_cmpuint(ranges_size(RANGES(share->gres[i], devices)), ==,
                             share->gres[i]->count);
        gpus += share->gres[i]->count;
    }
    return gpus;
}

static void check_allocation(const struct state *state, const struct job *job,
                             const Allocation *allocation)
{
    const Resources *asked = job_spec(job)->resources;
    uint64_t tasks = 0;
    uint64_t gpus = 0;
    for (size_t i = 0; i < allocation->n_shares; i++) {
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        g_assert_true(state_collect_nodes(state, allocation->shares[i]->nodes, nodes));
        for (size_t n = 0; n < nodes->len; n++)
            check_share(state, job, allocation->shares[i], nodes->pdata[n]);
        tasks += nodes->len * allocation->shares[i]->tasks;
        gpus += nodes->len * count_gpus(allocation->shares[i]);
    }
    g_assert_cmpint(hostlist_count(allocation->nodes, NULL), ==, allocation->node_count);
    if (asked->tasks_per_gpu)
        return;
    if (asked->tasks)
        g_assert_cmpuint(tasks, ==, asked->tasks);
    if (asked->n_gres && asked->sharing != RESOURCES__SHARING__EXCLUSIVE) {
        const uint64_t times[] = {allocation->node_count, 1, tasks};
        g_assert_cmpuint(gpus, ==, asked->gres[0]->count * times[asked->gres[0]->scope]);
    }
}

static void check_start(struct rig *rig, const Record *record)
{
    ranking_note_record(rig, record);
    if (record->what_case != RECORD__WHAT_STARTED)
        return;
    const Placement *chosen = record->started->placement;
    const struct job *job = state_job(rig->state, record->started->job);
    check_allocation(rig->state, job, chosen->allocation);
    g_assert_true(quotas_allow(rig, job, state_partition(rig->state, chosen->partition), chosen));
    promises_check_reservations(rig, job, chosen);
    /* In its second partition, a task may take what was planned for later tasks in the first. The
     * oracle sees it after it has left them, and would keep it out. */
    bool passes_siblings =
        job->array && job_spec(job)->n_partitions > 1 && record->started->backfilled;
    if (rig->budget.per_plan != RIG_NO_BUDGET || passes_siblings)
        return;
    struct oracle *oracle = oracle_decide(rig);
    const Placement *expected = &oracle->placement;
    g_assert_cmpuint(job->id, ==, oracle->next ? oracle->next->id : 0);
    g_assert_cmpstr(chosen->partition, ==, expected->partition);
    g_assert_cmpstr(chosen->reservation, ==, expected->reservation);
    g_assert_cmpuint(chosen->time_limit, ==, expected->time_limit);
    g_assert_cmpstr(chosen->allocation->nodes, ==, expected->allocation->nodes);
    g_assert_true(message_equal(chosen->allocation, expected->allocation));
    promises_check_plan(oracle, chosen);
    oracle_destroy(oracle);
}

/* A term that plainly could be settled is not left open. */
static void check_terms(const struct rig *rig, const struct job *job)
{
    for (size_t i = 0; i < job_term_count(job); i++) {
        const Dependency__Term *term = job_spec(job)->dependency->terms[i];
        const struct array *array = state_array(rig->state, term->job);
        const struct job *target = state_job(rig->state, term->job);
        bool over = array ? array_has_ended(array) : !target || job_has_ended(target);
        if (over && !term->delay && !dependency_term_is_operator(term) &&
            term->kind != DEPENDENCY__TERM__KIND__SINGLETON)
            g_assert_cmpint(job->term_states[i], !=, TERM_STATE__OPEN);
    }
}

static void check_at_rest(struct rig *rig)
{
    ranking_check_at_rest(rig);
    if (rig->budget.per_plan == RIG_NO_BUDGET) {
        struct oracle *oracle = oracle_decide(rig);
        /* A plan slides with the clock, which is no event, and may so leave a gap by chance. */
        if (rig->policy->last_pass_time < rig->now && oracle->bookings->len)
            oracle->next = NULL;
        g_assert_cmpuint(oracle->next ? oracle->next->id : 0, ==, 0);
        oracle_destroy(oracle);
    }
    FOR_EACH_JOB (job, rig->state->jobs) {
        if (job->progress.state == JOB_STATE__RUNNING)
            g_assert_cmpint(job_limit_time(job), >=, rig->now);
        if (!job_is_waiting(job))
            continue;
        g_assert_cmpint(reason_of(rig->policy, job), !=, REASON__NONE);
        check_terms(rig, job);
        const struct forecast *forecast = forecast_of(rig->policy, job);
        g_assert_true(!forecast || *forecast->nodes);
    }
}

static void apply_to(Record *record, void *state)
{
    state_apply(state, record, (struct record_place){0});
}

static void assert_same_state(const struct state *a, const struct state *b)
{
    g_autoptr(GByteArray) a_bytes = rig_describe(a);
    g_autoptr(GByteArray) b_bytes = rig_describe(b);
    g_assert_cmpmem(a_bytes->data, a_bytes->len, b_bytes->data, b_bytes->len);
    g_assert_cmpuint(state_job_count(a), ==, state_job_count(b));
    for (size_t i = 0; i < a->nodes->len; i++) {
        const struct node *a_node = a->nodes->pdata[i];
        const struct node *b_node = b->nodes->pdata[i];
        g_assert_cmpuint(node_free_slots(a_node), ==, node_free_slots(b_node));
        g_assert_cmpuint(node_free_memory(a_node), ==, node_free_memory(b_node));
    }
}

/* A snapshot from half way, and the records after it, give the state that is live. */
static void check_recovery(const struct rig *rig)
{
    struct state *half = state_create();
    struct state *recovered = state_create();
    size_t at = 0;
    /* An array and its first job are always in one group. */
    for (const Record *last = NULL;
         !last || at < rig->records->len / 2 || last->what_case == RECORD__WHAT_ARRAY;) {
        last = rig->records->pdata[at];
        apply_to(rig->records->pdata[at++], half);
    }
    state_describe(half, apply_to, recovered);
    assert_same_state(half, recovered);
    while (at < rig->records->len)
        apply_to(rig->records->pdata[at++], recovered);
    assert_same_state(rig->state, recovered);
    state_destroy(recovered);
    state_destroy(half);
}

static size_t count_starts(const struct rig *rig)
{
    size_t starts = 0;
    for (size_t i = 0; i < rig->records->len; i++)
        starts += ((const Record *)rig->records->pdata[i])->what_case == RECORD__WHAT_STARTED;
    return starts;
}

static size_t run_history(uint32_t seed, const struct budget *budget)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct rig rig;
    g_test_message("seed %u", seed);
    rig_init(&rig);
    rig.before_record = check_start;
    rig.budget = *budget;
    workload_configure(&rig, random);
    ranking_configure(&rig, random);
    ranking_open_books();
    /* No blocks: a job may fit them in less room and not in more, which the pass never retries. */
    if (seed % 5 == 0) {
        uint32_t levels = between(random, 1, 4);
        topology_rig_build(&rig, between(random, 2, 4), levels, false);
    }
    rig_start(&rig);
    ranking_add_accounts(&rig, random);
    for (int step = 0; step < 300; step++) {
        (seed % 2 ? workload_step_with_reservations : workload_step)(&rig, random);
        if (one_in(random, 12))
            ranking_step(&rig, random);
        if (one_in(random, 20))
            quotas_step(&rig, random, budget->per_plan != RIG_NO_BUDGET);
        if (g_rand_boolean(random))
            continue;
        rig_settle(&rig, g_rand_int_range(random, 0, 20));
        check_at_rest(&rig);
    }
    check_recovery(&rig);
    size_t starts = count_starts(&rig);
    rig_clear(&rig);
    return starts;
}

/* `-m slow` runs many more, and $FIRST_SEED skips to one. */
static void test_histories(const void *budget)
{
    uint32_t seeds = g_test_slow() ? 2500 : 85;
    uint32_t first = (uint32_t)g_ascii_strtoull(g_getenv("FIRST_SEED") ?: "1", NULL, 10);
    size_t starts = 0;
    for (uint32_t seed = first; seed < first + seeds; seed++)
        starts += run_history(seed, budget);
    g_assert_cmpuint(starts, >, 30 * (size_t)seeds);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/scheduler/agrees-with-the-oracle",
                         &(struct budget){RIG_NO_BUDGET, RIG_NO_BUDGET}, test_histories);
    g_test_add_data_func("/scheduler/keeps-the-rules-on-a-small-budget",
                         &(struct budget){.per_plan = 3000, .per_second = 50}, test_histories);
    return g_test_run();
}
