/* Power saving and jobs' duties, on a virtual clock with simulated nodes. */
#include "ctld/policy/duties.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/runs.h"
#include "ctld/test/rig.h"

enum {
    NODES = 12,
    IDLE = 100,
    DOWN = 10,
    UP = 50,
};

/* What the policy has asked for, and has yet to hear of. */
struct errand {
    enum {
        BOOT,
        SCRIPTS,
        OPEN,
        CLOSE
    } kind;
    RunKey run;
    uint32_t detail; /* a node's index, or a duty */
};

struct site {
    struct rig rig; /* first, as the agency is given this */
    PowerPolicy power;
    PowerTimes times;
    unsigned switches[SWITCH_REBOOT + 1];
    GArray *errands;
};

static void note(void *site, struct errand errand)
{
    g_array_append_val(((struct site *)site)->errands, errand);
}

static void tend_stay(const struct job *job, const struct node *node, bool closes, void *site)
{
    g_assert_true(closes || node->status->power == POWER__POWERED_UP);
    note(site, (struct errand){closes ? CLOSE : OPEN, runs_key(job), node->index});
}

static void run_scripts(const struct job *job, enum duty duty, void *site)
{
    note(site, (struct errand){SCRIPTS, runs_key(job), duty});
}

static void switch_node(const struct node *node, enum node_switch how, void *site)
{
    /* A restart repeats the order for a node that a job has been given meanwhile. */
    FOR_EACH_TENANT (tenant, node) {
        g_assert_true(how != SWITCH_DOWN || (((struct site *)site)->power.forecasts &&
                                             (tenant->job->progress.duties & DUTY_BOOT)));
    }
    ((struct site *)site)->switches[how]++;
    if (how == SWITCH_UP)
        note(site, (struct errand){BOOT, .detail = node->index});
}

static void site_init(struct site *site)
{
    *site = (struct site){.power = POWER_POLICY__INIT, .times = POWER_TIMES__INIT};
    rig_init(&site->rig);
    for (int i = 0; i < NODES; i++)
        rig_add_node(&site->rig, 2, 1000);
    rig_add_partition(&site->rig, "all", "n[1-12]");
    site->times.idle = IDLE + 1;
    site->times.down = DOWN + 1;
    site->times.up = UP + 1;
    site->power.saves = true;
    site->power.times = &site->times;
    site->rig.cluster->policy->power = &site->power;
    site->rig.agency = (struct policy_agency){tend_stay, NULL, run_scripts, switch_node};
    site->errands = g_array_new(false, false, sizeof(struct errand));
}

static void site_clear(struct site *site)
{
    rig_clear(&site->rig);
    g_array_unref(site->errands);
}

static void pass(struct site *site, int seconds)
{
    rig_settle(&site->rig, 0);
    while (seconds--)
        rig_settle(&site->rig, 1);
}

static struct job *submit(struct site *site, uint32_t nodes, uint32_t time_limit)
{
    Submit *request = rig_submission(&site->rig);
    request->spec->resources->min_nodes = nodes;
    request->spec->time_limit = time_limit;
    uint32_t id = rig_submit(&site->rig, 1000, request, &(Status){0});
    pass(site, 0);
    return state_job(site->rig.state, id);
}

static void answer(struct site *site, guint index, bool fails)
{
    struct errand errand = g_array_index(site->errands, struct errand, index);
    struct policy *policy = site->rig.policy;
    g_array_remove_index(site->errands, index);
    const struct node *node = policy->state->nodes->pdata[errand.detail % NODES];
    Opened opened = OPENED__INIT;
    Ended ended = ENDED__INIT;
    opened.run = ended.run = &errand.run;
    ended.outcome = &(Outcome)OUTCOME__INIT;
    if (errand.kind == BOOT && !fails)
        rig_connect(&site->rig, node, "first");
    else if (errand.kind == SCRIPTS)
        duties_note_scripts(policy, &errand.run, errand.detail, fails ? "it failed" : NULL);
    else if (errand.kind == OPEN)
        duties_note_opened(policy, node, &opened);
    else if (errand.kind == CLOSE)
        duties_note_closed(policy, node, &ended);
    pass(site, 0);
}

static void test_rates(void)
{
    struct site site;
    site_init(&site);
    site.power.down_rate = 6;
    site.power.up_rate = 3;
    site.times.up = TIME_UNLIMITED;
    rig_start(&site.rig);
    pass(&site, IDLE);
    g_assert_cmpuint(site.switches[SWITCH_DOWN], ==, 0);
    pass(&site, 1);
    g_assert_cmpuint(site.switches[SWITCH_DOWN], ==, 6);
    pass(&site, 30);
    g_assert_cmpuint(site.switches[SWITCH_DOWN], ==, 9);
    pass(&site, 60);
    const struct job *job = submit(&site, NODES, 60);
    g_assert_cmpuint(site.switches[SWITCH_UP], ==, 3);
    pass(&site, 180);
    g_assert_cmpuint(site.switches[SWITCH_UP], ==, NODES);
    g_assert_true(job_is_configuring(job));
    while (site.errands->len)
        answer(&site, 0, false);
    g_assert_true(job_runs_script(job));
    g_assert_cmpint(job_limit_time(job), ==, site.rig.now + 60);
    site_clear(&site);
}

static void test_some_stay_up(void)
{
    struct site site;
    site_init(&site);
    PowerExclusions__Nodes some = POWER_EXCLUSIONS__NODES__INIT;
    PowerExclusions exclusions = POWER_EXCLUSIONS__INIT;
    some.list = "n[5-12]";
    some.count = 3;
    exclusions.nodes = (PowerExclusions__Nodes *[]){&some};
    exclusions.n_nodes = 1;
    site.power.exclusions = &exclusions;
    rig_start(&site.rig);
    pass(&site, 3 * IDLE);
    g_assert_cmpuint(site.switches[SWITCH_DOWN], ==, NODES - 3);
    g_assert_true(job_runs_script(submit(&site, 3, 60))); /* on those, although n1 comes first */
    g_assert_cmpuint(site.switches[SWITCH_UP], ==, 0);
    site_clear(&site);
}

static void answer_all(struct site *site)
{
    while (site->errands->len)
        answer(site, 0, false);
}

static uint32_t count_up(const struct site *site)
{
    uint32_t count = 0;
    for (guint i = 0; i < NODES; i++)
        count +=
            ((struct node *)site->rig.state->nodes->pdata[i])->status->power == POWER__POWERED_UP;
    return count;
}

/* Nodes boot in the next second. */
static void live(struct site *site, int seconds)
{
    while (seconds--) {
        answer_all(site);
        pass(site, 1);
    }
}

static void test_jobs_are_packed(void)
{
    for (int forecasts = 0; forecasts <= 1; forecasts++) {
        struct site site;
        site_init(&site);
        site.power.forecasts = forecasts;
        rig_start(&site.rig);
        const struct job *first[] = {submit(&site, 1, 60), submit(&site, 1, 60)};
        g_assert_cmpstr(submit(&site, 1, 60)->placement->allocation->nodes, ==, "n2");
        rig_end(&site.rig, first[0], 0);
        rig_end(&site.rig, first[1], 0);
        g_assert_cmpstr(submit(&site, 1, 60)->placement->allocation->nodes, ==,
                        forecasts ? "n2" : "n1");
        site_clear(&site);
    }
}

static void test_a_wide_job_keeps_its_turn_while_nodes_go_down(void)
{
    struct site site;
    site_init(&site);
    site.power.forecasts = true;
    rig_start(&site.rig);
    const struct job *first = submit(&site, 1, 2 * IDLE);
    pass(&site, IDLE + 1);
    g_assert_cmpuint(site.switches[SWITCH_DOWN], ==, NODES - 1);
    Submit *request = rig_submission(&site.rig);
    request->spec->resources->min_nodes = NODES;
    request->spec->resources->cpus_per_task = 2;
    request->spec->time_limit = IDLE;
    const struct job *wide =
        state_job(site.rig.state, rig_submit(&site.rig, 1000, request, &(Status){0}));
    g_assert_true(job_is_waiting(submit(&site, 1, 100 * IDLE)));
    rig_end(&site.rig, first, 0);
    pass(&site, 0);
    g_assert_true(job_is_configuring(wide));
    g_assert_cmpuint(site.switches[SWITCH_UP], ==, 0); /* until they are down */
    live(&site, 2 * DOWN);
    g_assert_true(job_runs_script(wide));
    site_clear(&site);
}

static void test_planned_nodes_may_be_kept_up(void)
{
    struct site site;
    site_init(&site);
    PowerExclusions exclusions = POWER_EXCLUSIONS__INIT;
    exclusions.states = 1u << POWER_EXCLUSIONS__STATE__PLANNED;
    site.power.exclusions = &exclusions;
    rig_start(&site.rig);
    submit(&site, 1, 2 * IDLE);
    Submit *request = rig_submission(&site.rig);
    request->spec->resources->min_nodes = NODES;
    request->spec->resources->cpus_per_task = 2;
    rig_submit(&site.rig, 1000, request, NULL);
    pass(&site, IDLE + 1);
    g_assert_cmpuint(site.switches[SWITCH_DOWN], ==, 0);
    g_assert_true(job_is_waiting(submit(&site, 1, 100 * IDLE)));
    site_clear(&site);
}

static void test_the_reserve_is_refilled(void)
{
    struct site site;
    site_init(&site);
    site.power.forecasts = true;
    site.power.least_warm = 3;
    rig_start(&site.rig);
    live(&site, 2 * IDLE);
    g_assert_cmpuint(count_up(&site), ==, 3);
    const struct job *job = submit(&site, 5, 6000);
    g_assert_cmpuint(site.switches[SWITCH_UP], ==, 2); /* it takes the warm ones first */
    live(&site, 2 * IDLE);
    g_assert_cmpuint(count_up(&site), ==, 8);
    rig_end(&site.rig, job, 0);
    live(&site, 2 * IDLE);
    g_assert_cmpuint(count_up(&site), ==, 3);
    g_assert_cmpuint(site.switches[SWITCH_UP], ==, 5);
    site_clear(&site);
}

static void test_the_reserve_follows_demand(void)
{
    struct site site;
    site_init(&site);
    site.power.forecasts = true;
    site.power.reserve_percent = 500;
    rig_start(&site.rig);
    live(&site, 2 * IDLE);
    g_assert_cmpuint(count_up(&site), ==, 0);
    for (int round = 0; round < 12; round++) {
        const struct job *job = submit(&site, 4, 6000);
        g_assert_true(round ? round < 8 || job_runs_script(job) : job_is_configuring(job));
        live(&site, 4 * IDLE);
        rig_end(&site.rig, job, 0);
        live(&site, 2 * IDLE);
    }
    g_assert_cmpuint(count_up(&site), ==, 4);
    for (int minute = 0; minute < 300; minute++)
        rig_settle(&site.rig, 60);
    g_assert_cmpuint(count_up(&site), ==, 0);
    site_clear(&site);
}

static void restart(struct site *site)
{
    g_array_set_size(site->errands, 0);
    rig_start_alone(&site->rig);
    for (guint i = 0; i < NODES; i++) {
        const struct node *node = site->rig.state->nodes->pdata[i];
        if (node->status->power == POWER__POWERED_UP)
            rig_connect(&site->rig, node, "first");
    }
}

static void end_scripts(struct site *site, GRand *random, int one_in)
{
    FOR_EACH_JOB (job, site->rig.state->jobs) {
        if (job_runs_script(job) && !g_rand_int_range(random, 0, one_in))
            rig_end(&site->rig, job, 0);
    }
}

static void resume_all(struct site *site)
{
    UpdateNodes update = UPDATE_NODES__INIT;
    update.nodes = "n[1-12]";
    update.change = UPDATE_NODES__CHANGE__IDLE;
    g_assert_true(policy_update_nodes(site->rig.policy, &(struct caller){0}, &update, NULL));
}

static void take_random_step(struct site *site, GRand *random)
{
    int choice = g_rand_int_range(random, 0, 100);
    struct job *job = state_job(site->rig.state, g_rand_int_range(random, 1, 30));
    if (choice < 8)
        submit(site, g_rand_int_range(random, 1, 5), 600);
    else if (choice < 70 && site->errands->len)
        answer(site, g_rand_int_range(random, 0, (int)site->errands->len), choice < 12);
    else if (choice < 74 && job)
        rig_act(&site->rig, 0,
                choice % 2 ? ACT_ON_JOBS__ACTION__CANCEL : ACT_ON_JOBS__ACTION__REQUEUE, job);
    else if (choice == 75)
        restart(site);
    else if (choice < 85)
        end_scripts(site, random, 3);
    else
        rig_settle(&site->rig, g_rand_int_range(random, 1, choice < 98 ? 10 : 2 * IDLE));
    pass(site, 0);
}

static void check_scripts_have_power(const struct state *state)
{
    for (guint i = 0; i < NODES; i++) {
        const struct node *node = state->nodes->pdata[i];
        FOR_EACH_TENANT (tenant, node)
            g_assert_true(!job_runs_script(tenant->job) || !node->status->power);
    }
}

/* Whatever fails or is lost, no job is left holding nodes, and every node ends up powered down. */
static void test_histories(void)
{
    for (guint32 seed = 0; seed < 40; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        struct site site;
        JobScripts scripts = JOB_SCRIPTS__INIT;
        site_init(&site);
        scripts.node_prologs = scripts.controller_prologs = scripts.controller_epilogs =
            (char *[]){"x"};
        scripts.n_node_prologs = seed & 1;
        scripts.n_controller_prologs = seed >> 1 & 1;
        scripts.n_controller_epilogs = seed >> 3 & 1;
        scripts.at_once = seed >> 2 & 1;
        site.rig.cluster->launch->scripts = &scripts;
        site.power.forecasts = seed % 3 == 0;
        site.power.reserve_percent = 100;
        rig_start(&site.rig);
        for (int step = 0; step < 300; step++) {
            take_random_step(&site, random);
            check_scripts_have_power(site.rig.state);
        }
        for (int round = 0; round < 200; round++) {
            if (round < 150)
                resume_all(&site);
            answer_all(&site);
            end_scripts(&site, random, 1);
            rig_settle(&site.rig, round == 160 ? 30 * 24 * 3600 : DOWN); /* a forecast fades */
        }
        g_assert_cmpuint(g_hash_table_size(site.rig.state->active_jobs), ==, 0);
        for (guint i = 0; i < NODES; i++)
            g_assert_cmpint(((struct node *)site.rig.state->nodes->pdata[i])->status->power, ==,
                            POWER__POWERED_DOWN);
        site_clear(&site);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/power/rates", test_rates);
    g_test_add_func("/power/some-stay-up", test_some_stay_up);
    g_test_add_func("/power/jobs-are-packed", test_jobs_are_packed);
    g_test_add_func("/power/wide-job", test_a_wide_job_keeps_its_turn_while_nodes_go_down);
    g_test_add_func("/power/planned-nodes", test_planned_nodes_may_be_kept_up);
    g_test_add_func("/power/reserve-is-refilled", test_the_reserve_is_refilled);
    g_test_add_func("/power/reserve-follows-demand", test_the_reserve_follows_demand);
    g_test_add_func("/power/histories", test_histories);
    return g_test_run();
}
