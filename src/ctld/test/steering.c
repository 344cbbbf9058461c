/* The scheduler under a plug-in. seams.c has one at random too, among every other policy. */
#include <math.h>

#include "ctld/state/state.h"
#include "ctld/test/promises.h"
#include "ctld/test/quotas.h"
#include "ctld/test/ranking.h"
#include "ctld/test/topology_rig.h"
#include "ctld/test/whims.h"
#include "ctld/test/workload.h"

struct helper {
    struct adviser adviser; /* first, so that it leads to its helper */
    double (*score)(const struct crane_job *job);
    size_t jobs;
    size_t questions;
    char offered[64];
    bool is_tired;
};

static bool answers(struct adviser *adviser G_GNUC_UNUSED, int64_t now G_GNUC_UNUSED)
{
    return true;
}

static void rank(struct adviser *adviser, const struct crane_job *jobs, size_t count,
                 double *scores)
{
    struct helper *helper = (struct helper *)adviser;
    helper->jobs += count;
    helper->questions++;
    for (size_t i = 0; i < count; i++)
        scores[i] = helper->score(&jobs[i]);
}

static size_t take_last(struct adviser *adviser, const struct crane_job *job G_GNUC_UNUSED,
                        const struct crane_node *nodes, size_t count, uint32_t *chosen)
{
    struct helper *helper = (struct helper *)adviser;
    *helper->offered = '\0';
    for (size_t i = 0; i < count; i++) {
        g_strlcat(helper->offered, nodes[i].name, sizeof helper->offered);
        chosen[i] = (uint32_t)(count - 1 - i);
    }
    return count;
}

static bool is_tired(const struct adviser *adviser)
{
    return ((const struct helper *)adviser)->is_tired;
}

static void is_blameless(struct adviser *adviser G_GNUC_UNUSED, const char *fault)
{
    g_error("%s", fault);
}

/* With no score, it chooses nodes instead. */
static struct helper helper_of(double (*score)(const struct crane_job *job))
{
    return (struct helper){{score, !score, answers, rank, take_last, is_tired, is_blameless},
                           .score = score};
}

static double by_priority(const struct crane_job *job)
{
    return (double)job->priority;
}

static double by_comment(const struct crane_job *job)
{
    return *job->comment ? g_ascii_strtod(job->comment, NULL) : NAN;
}

static void start_small(struct rig *rig, struct helper *helper, size_t nodes)
{
    rig_init(rig);
    for (size_t i = 0; i < nodes; i++)
        rig_add_node(rig, 1, 1000);
    rig_add_partition(rig, "all", arena_printf(rig->arena, "n[1-%zu]", nodes));
    rig->adviser = &helper->adviser;
    rig_start(rig);
}

static Submit *request(struct rig *rig, uint32_t time_limit, const char *comment)
{
    Submit *submit = rig_submission(rig);
    submit->spec->time_limit = time_limit;
    submit->spec->comment = (char *)comment;
    return submit;
}

static const struct job *submit(struct rig *rig, Submit *wanted)
{
    const struct job *job = state_job(rig->state, rig_submit(rig, 0, wanted, &(Status){0}));
    g_assert_nonnull(job);
    return job;
}

static void test_order(void)
{
    static const char *const in_order[] = {"inf", "1e300",   "2",  "1.000001", "1", "1e-300",
                                           "0",   "-1e-300", "-1", "-inf",     ""};
    const struct job *jobs[G_N_ELEMENTS(in_order) + 1];
    struct helper helper = helper_of(by_comment);
    struct rig rig;
    start_small(&rig, &helper, 1);
    for (size_t i = G_N_ELEMENTS(in_order); i-- > 0;)
        jobs[i + 1] = submit(&rig, request(&rig, 60, in_order[i]));
    Submit *fixed = request(&rig, 60, "-inf");
    fixed->spec->priority = 2;
    jobs[0] = submit(&rig, fixed);
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        rig_settle(&rig, 0);
        g_assert_true(job_holds_nodes(jobs[i]));
        rig_end(&rig, jobs[i], 0);
    }
    rig_clear(&rig);
}

static void test_planned_nodes_are_not_offered(void)
{
    struct helper helper = helper_of(NULL);
    struct rig rig;
    start_small(&rig, &helper, 5);
    const struct job *running = submit(&rig, request(&rig, 600, ""));
    rig_settle(&rig, 0);
    g_assert_cmpstr(running->placement->allocation->nodes, ==, "n5");
    Submit *wide = request(&rig, 600, "");
    wide->spec->resources->required_nodes = "n[4-5]";
    submit(&rig, wide);
    const struct job *passer = submit(&rig, request(&rig, 6000, ""));
    rig_settle(&rig, 0);
    g_assert_cmpstr(helper.offered, ==, "n1n2n3");
    g_assert_cmpstr(passer->placement->allocation->nodes, ==, "n3");
    rig_clear(&rig);
}

static void test_long_queue(void)
{
    enum {
        JOBS = 6000,
        KINDS = 600
    };
    struct helper helper = helper_of(by_priority);
    struct rig rig;
    start_small(&rig, &helper, 1);
    for (uint32_t i = 0; i < JOBS; i++)
        submit(&rig, request(&rig, 6000 + i % KINDS, ""));
    for (int round = 0; round < 2; round++) {
        helper.jobs = helper.questions = 0;
        rig_settle(&rig, round ? 300 : 0);
        g_assert_cmpuint(helper.jobs, >=, KINDS);
        g_assert_cmpuint(helper.jobs, <, KINDS + 50);
        g_assert_cmpuint(helper.questions, <, 10);
    }
    helper.questions = 0;
    rig_clear(&rig);
    g_assert_cmpuint(helper.questions, ==, 0);
}

static void test_tired(void)
{
    struct helper helper = helper_of(by_comment);
    struct rig rig;
    start_small(&rig, &helper, 1);
    const struct job *running = submit(&rig, request(&rig, 60, "9"));
    const struct job *cancelled = submit(&rig, request(&rig, 60, "2"));
    submit(&rig, request(&rig, 60, "1"));
    rig_settle(&rig, 0);
    const struct job *heir = submit(&rig, request(&rig, 60, "2"));
    rig_settle(&rig, 0);
    helper.questions = 0;
    helper.is_tired = true;
    rig_act(&rig, 0, ACT_ON_JOBS__ACTION__CANCEL, cancelled);
    rig_end(&rig, running, 0);
    policy_run(rig.policy);
    g_assert_cmpuint(helper.questions, ==, 0);
    helper.is_tired = false;
    rig_settle(&rig, 0);
    g_assert_true(job_holds_nodes(heir));
    rig_clear(&rig);
}

/* An administrator may later resume a job on slots that are taken, so this is checked at starts. */
static void check_slots_are_free(const struct state *state, const Allocation *allocation)
{
    for (size_t i = 0; i < allocation->n_shares; i++) {
        const Share *share = allocation->shares[i];
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        g_assert_true(state_collect_nodes(state, share->nodes, nodes) && nodes->len);
        for (size_t j = 0; j < nodes->len; j++) {
            const struct node *node = nodes->pdata[j];
            g_assert_true(ranges_contain_all(RANGES_OF(node->free_slots), RANGES(share, slots)));
        }
    }
}

static void check_start(struct rig *rig, const Record *record)
{
    if (record->what_case != RECORD__WHAT_STARTED)
        return;
    const Placement *chosen = record->started->placement;
    const struct job *job = state_job(rig->state, record->started->job);
    const struct partition *partition = state_partition(rig->state, chosen->partition);
    const Resources *resources = job_spec(job)->resources;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) required = g_ptr_array_new();
    g_autoptr(GPtrArray) excluded = g_ptr_array_new();
    state_collect_nodes(rig->state, chosen->allocation->nodes, nodes);
    state_collect_nodes(rig->state, resources->required_nodes, required);
    state_collect_nodes(rig->state, resources->excluded_nodes, excluded);
    for (size_t i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        g_assert_true(g_ptr_array_find(partition->nodes, node, NULL));
        g_assert_false(g_ptr_array_find(excluded, node, NULL));
        g_assert_false(node->status->down || node->status->drain);
    }
    for (size_t i = 0; required->len <= nodes->len && i < required->len; i++)
        g_assert_true(g_ptr_array_find(nodes, required->pdata[i], NULL));
    if (!resources->overcommit && !resources->tasks_per_gpu)
        g_assert_cmpuint(chosen->allocation->cpus, >=, resources->tasks);
    check_slots_are_free(rig->state, chosen->allocation);
    g_assert_true(quotas_allow(rig, job, partition, chosen));
    promises_check_reservations(rig, job, chosen);
}

static void check_nothing_is_overbooked(const struct state *state)
{
    for (size_t i = 0; i < state->nodes->len; i++) {
        const struct node *node = state->nodes->pdata[i];
        g_assert_cmpuint(node->used_memory_mib, <=, node->config->memory_mib);
        for (size_t j = 0; j < node->config->n_gres; j++)
            g_assert_cmpuint(node->gres[j].used, <=, node->config->gres[j]->count);
    }
}

/* Returns the state that it ends in. */
static GByteArray *run_history(uint32_t seed, struct adviser *adviser)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct rig rig;
    g_test_message("seed %u", seed);
    rig_init(&rig);
    rig.before_record = check_start;
    rig.adviser = adviser;
    workload_configure(&rig, random);
    ranking_configure(&rig, random);
    rig.cluster->policy->enforce_limits = true;
    if (one_in(random, 3))
        topology_rig_configure(&rig, random);
    rig_start(&rig);
    ranking_add_accounts(&rig, random);
    for (int i = 0; i < 200; i++) {
        if (one_in(random, 20))
            quotas_step(&rig, random, true);
        else
            workload_step_with_reservations(&rig, random);
        rig_settle(&rig, between(random, 0, 12));
        check_nothing_is_overbooked(rig.state);
    }
    GByteArray *end = rig_describe(rig.state);
    rig_clear(&rig);
    return end;
}

static uint32_t seed_count(void)
{
    return g_test_slow() ? 1000 : 30;
}

static void test_random_answers(void)
{
    g_autoptr(GRand) random = g_rand_new();
    struct whims whims = whims_of(random);
    for (uint32_t seed = 1; seed <= seed_count(); seed++) {
        g_rand_set_seed(random, seed);
        whims.is_off = false;
        g_byte_array_unref(run_history(seed, &whims.adviser));
    }
    g_test_message("%zu choices, of which %zu were wrong", whims.choices, whims.blamed);
    g_assert_cmpuint(whims.blamed, >, seed_count());
    g_assert_cmpuint(whims.choices, >, 2 * whims.blamed);
}

static void test_agreeing_changes_nothing(void)
{
    for (uint32_t seed = 1; seed <= seed_count() / 2; seed++) {
        struct helper helper = helper_of(by_priority);
        g_autoptr(GByteArray) with = run_history(seed, &helper.adviser);
        g_autoptr(GByteArray) without = run_history(seed, NULL);
        g_assert_cmpuint(helper.jobs, >, 0);
        g_assert_cmpmem(with->data, with->len, without->data, without->len);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/steering/order", test_order);
    g_test_add_func("/steering/planned-nodes-are-not-offered", test_planned_nodes_are_not_offered);
    g_test_add_func("/steering/long-queue", test_long_queue);
    g_test_add_func("/steering/tired", test_tired);
    g_test_add_func("/steering/random-answers", test_random_answers);
    g_test_add_func("/steering/agreeing-changes-nothing", test_agreeing_changes_nothing);
    return g_test_run();
}
