/* Preemption and shared CPUs: chosen cases, and seeded histories under the oracle's rules. */
#include "ctld/state/preemption.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/reserve/change.h"
#include "ctld/state/accounts.h"
#include "ctld/state/state.h"
#include "ctld/test/preempt_oracle.h"
#include "ctld/test/topology_rig.h"
#include "ctld/test/workload.h"

struct fixture {
    struct rig rig; /* first, so that it leads to its fixture */
    struct preempt_oracle oracle;
    PreemptPolicy *rules;
    PartitionConfig *low;
    PartitionConfig *high;
};

static void check_record(struct rig *rig, const Record *record)
{
    preempt_oracle_check(&((struct fixture *)rig)->oracle, rig, record);
}

static void settle(struct fixture *fixture, int64_t seconds)
{
    fixture->oracle.is_settling = true;
    rig_settle(&fixture->rig, seconds);
    fixture->oracle.is_settling = false;
    if (fixture->rig.before_record)
        preempt_oracle_check_at_rest(&fixture->oracle, &fixture->rig);
}

static void begin(struct fixture *fixture)
{
    struct rig *rig = &fixture->rig;
    rig_init(rig);
    rig->before_record = check_record;
    preempt_oracle_init(&fixture->oracle);
    fixture->rules = rig->cluster->policy->preemption =
        arena_message(rig->arena, &preempt_policy__descriptor);
    fixture->rules->order = PREEMPT_POLICY__ORDER__BY_TIER;
    fixture->rules->mode = PREEMPT_MODE__PREEMPT_REQUEUE;
}

static void set_up(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    begin(fixture);
    rig_add_node(&fixture->rig, 4, 4000);
    rig_add_node(&fixture->rig, 4, 4000);
    fixture->low = rig_add_partition(&fixture->rig, "low", "n[1-2]");
    fixture->high = rig_add_partition(&fixture->rig, "high", "n[1-2]");
    fixture->high->tier = 1;
}

static void tear_down(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    preempt_oracle_clear(&fixture->oracle);
    rig_clear(&fixture->rig);
}

static Submit *request(struct fixture *fixture, char *partition, uint32_t cpus, char *node)
{
    Submit *submit = rig_submission(&fixture->rig);
    arena_append(fixture->rig.arena, submit->spec, partitions, partition);
    submit->spec->resources->cpus_per_task = cpus;
    submit->spec->resources->required_nodes = node;
    return submit;
}

static uint32_t enter(struct fixture *fixture, Submit *submit)
{
    uint32_t id = rig_submit(&fixture->rig, 1000, submit, NULL);
    settle(fixture, 0);
    return id;
}

static uint32_t run(struct fixture *fixture, char *partition, uint32_t cpus, char *node)
{
    return enter(fixture, request(fixture, partition, cpus, node));
}

static const struct job *job_of(const struct fixture *fixture, uint32_t id)
{
    return state_job(fixture->rig.state, id);
}

static void end(struct fixture *fixture, uint32_t id)
{
    rig_end(&fixture->rig, job_of(fixture, id), 0);
    settle(fixture, 0);
}

/* A letter for each job from the first on: Pending, Running, Suspended, Grace, Stopping (X), or
 * Ended. */
static const char *picture(struct fixture *fixture)
{
    g_autoptr(GString) text = g_string_new(NULL);
    FOR_EACH_JOB (job, fixture->rig.state->jobs) {
        char letter = "PRSE"[MIN(job->progress.state, JOB_STATE__COMPLETED)];
        if (letter == 'R' && job->placement->stop_time)
            letter = 'G';
        g_string_append_c(text, job->progress.completing ? 'X' : letter);
    }
    return arena_strdup(fixture->rig.arena, text->str);
}

#define assert_picture(fixture, letters) g_assert_cmpstr(picture(fixture), ==, letters)

static void test_least_work(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    rig_start(&fixture->rig);
    run(fixture, "low", 4, "n1");
    run(fixture, "low", 2, "n2");
    settle(fixture, 5);
    run(fixture, "low", 1, "n2");
    run(fixture, "low", 1, "n2");
    settle(fixture, 100);
    run(fixture, "high", 2, "");
    assert_picture(fixture, "RRXXP");
    run(fixture, "high", 1, "");
    assert_picture(fixture, "RXXXPP");
    /* What the last victim frees is enough for this one too. */
    run(fixture, "high", 1, "");
    assert_picture(fixture, "RXXXPPP");
    for (uint32_t id = 2; id <= 4; id++)
        end(fixture, id);
    assert_picture(fixture, "RPPPRRR");
}

static void test_grace(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    fixture->low->grace_time = 60;
    fixture->rig.cluster->policy->requeue_delay = 121;
    rig_start(&fixture->rig);
    run(fixture, "low", 4, "n1");
    run(fixture, "low", 2, "n2");
    Submit *wide = request(fixture, "high", 4, "");
    wide->spec->resources->min_nodes = 2;
    enter(fixture, wide);
    end(fixture, 1);
    Submit *urgent = request(fixture, "high", 1, "n2");
    urgent->spec->time_limit = 100;
    enter(fixture, urgent);
    rig_start(&fixture->rig);
    settle(fixture, 59);
    assert_picture(fixture, "PGPP");
    settle(fixture, 1);
    assert_picture(fixture, "PXPP");
    end(fixture, 2);
    assert_picture(fixture, "PPRP");
    end(fixture, 3);
    settle(fixture, 60);
    assert_picture(fixture, "PPER");
    settle(fixture, 1);
    g_assert_cmpint(job_of(fixture, 1)->progress.state, ==, JOB_STATE__RUNNING);
    g_assert_cmpuint(job_preemption(fixture->rig.state, job_of(fixture, 2))->by, ==, 3);
}

static void test_exempt_time(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    fixture->rules->exempt_time = 300;
    fixture->rules->mode = PREEMPT_MODE__PREEMPT_CANCEL;
    rig_start(&fixture->rig);
    run(fixture, "low", 4, "n1");
    run(fixture, "high", 4, "n1");
    settle(fixture, 299);
    assert_picture(fixture, "RP");
    settle(fixture, 1);
    end(fixture, 1);
    assert_picture(fixture, "ER");
    g_assert_cmpint(job_of(fixture, 1)->progress.state, ==, JOB_STATE__PREEMPTED);
}

static void test_stuck_victim(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    rig_start(&fixture->rig);
    run(fixture, "low", 4, "n1");
    settle(fixture, 10);
    run(fixture, "low", 4, "n2");
    run(fixture, "high", 4, "");
    settle(fixture, 59);
    assert_picture(fixture, "RXP");
    settle(fixture, 1);
    assert_picture(fixture, "XXP");
}

static void test_throttle(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    rig_start(&fixture->rig);
    run(fixture, "low", 4, "n1");
    settle(fixture, 1);
    run(fixture, "low", 4, "n2");
    Submit *array = request(fixture, "high", 4, "");
    arena_append(fixture->rig.arena, array, array_tasks, 0);
    arena_append(fixture->rig.arena, array, array_tasks, 9);
    array->array_throttle = 1;
    enter(fixture, array);
    assert_picture(fixture, "RXPP");
}

static void test_licences(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    Licence *licence = arena_message(fixture->rig.arena, &licence__descriptor);
    licence->name = "matlab";
    licence->count = 1;
    arena_append(fixture->rig.arena, fixture->rig.cluster, licences, licence);
    rig_start(&fixture->rig);
    for (int i = 0; i < 2; i++) {
        Submit *submit = request(fixture, i ? "high" : "low", 1, "");
        arena_append(fixture->rig.arena, submit->spec->resources, licences, licence);
        enter(fixture, submit);
    }
    assert_picture(fixture, "RP");
    fixture->rules->for_licences = true;
    rig_start(&fixture->rig);
    settle(fixture, 0);
    end(fixture, 1);
    assert_picture(fixture, "PR");
}

static void reserve(struct fixture *fixture, char *nodes, Licence *licence)
{
    struct rig *rig = &fixture->rig;
    Reservation reservation = RESERVATION__INIT;
    reservation.start_time = rig->now;
    reservation.end_time = rig->now + 3600;
    reservation.flags = RESERVATION_IGNORES_JOBS | RESERVATION_ANY_NODES;
    reservation.named_nodes = nodes;
    reservation.licences = &licence;
    reservation.n_licences = licence != NULL;
    arena_append(rig->arena, &reservation, users, "someone");
    arena_append(rig->arena, &reservation, uids, 1001);
    ChangeReservation change = CHANGE_RESERVATION__INIT;
    change.action = CHANGE_RESERVATION__ACTION__CREATE;
    change.reservation = &reservation;
    g_assert_true(reservation_change(rig->policy, &(struct caller){.is_admin = true}, &change,
                                     &(const char *){NULL}, NULL));
}

static void test_reserved_nodes(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    rig_start(&fixture->rig);
    run(fixture, "low", 4, "n1");
    settle(fixture, 100);
    run(fixture, "low", 4, "n2");
    reserve(fixture, "n2", NULL);
    run(fixture, "high", 4, "");
    assert_picture(fixture, "XRP");
}

static void test_reserved_licences(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    Licence *licence = arena_message(fixture->rig.arena, &licence__descriptor);
    licence->name = "matlab";
    licence->count = 1;
    arena_append(fixture->rig.arena, fixture->rig.cluster, licences, licence);
    fixture->rules->for_licences = true;
    rig_start(&fixture->rig);
    for (int i = 0; i < 2; i++) {
        Submit *submit = request(fixture, i ? "high" : "low", 1, "");
        arena_append(fixture->rig.arena, submit->spec->resources, licences, licence);
        if (i)
            reserve(fixture, "", licence);
        enter(fixture, submit);
    }
    assert_picture(fixture, "RP");
    end(fixture, 1);
    run(fixture, "low", 1, "");
    assert_picture(fixture, "EPR");
}

static void test_suspension(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    fixture->rules->mode = PREEMPT_MODE__PREEMPT_SUSPEND;
    fixture->rules->time_slice = 30;
    rig_start(&fixture->rig);
    run(fixture, "low", 4, "n1");
    run(fixture, "high", 1, "n1");
    run(fixture, "low", 1, "n1");
    run(fixture, "high", 1, "n1");
    Submit *hungry = request(fixture, "high", 1, "n1");
    hungry->spec->resources->memory = arena_message(fixture->rig.arena, &memory__descriptor);
    hungry->spec->resources->memory->scope = MEMORY__SCOPE__WHOLE_NODE;
    enter(fixture, hungry);
    rig_start(&fixture->rig);
    settle(fixture, 100);
    assert_picture(fixture, "SRPRP");
    end(fixture, 2);
    assert_picture(fixture, "SEPRP");
    end(fixture, 4);
    assert_picture(fixture, "REPEP");
    g_assert_cmpuint(job_run_time(job_of(fixture, 1), fixture->rig.now), ==, 0);
}

static void test_time_slices(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    fixture->rules->time_slice = 20;
    fixture->low->jobs_per_cpu = 3;
    fixture->low->forces_sharing = true;
    rig_start(&fixture->rig);
    for (int i = 0; i < 4; i++)
        run(fixture, "low", 4, "n1");
    static const char *const turns[] = {"RSSP", "SRSP", "SSRP", "RSSP"};
    for (size_t i = 0; i < G_N_ELEMENTS(turns); i++) {
        assert_picture(fixture, turns[i]);
        rig_start(&fixture->rig);
        settle(fixture, 0);
        settle(fixture, 20);
    }
    end(fixture, 2);
    assert_picture(fixture, "SERS");
}

static void add_qos(struct rig *rig, char *name, Qos__PreemptMode mode, uint32_t grace)
{
    Qos qos = QOS__INIT;
    AccountsChange change = ACCOUNTS_CHANGE__INIT;
    qos.id = rig->state->qos->len;
    qos.name = name;
    qos.preempt_mode = mode;
    qos.grace_time = grace;
    for (uint32_t id = 1; id < qos.id; id++)
        arena_append(rig->arena, &qos, preempts, id);
    arena_append(rig->arena, &change, qos, &qos);
    emit(rig->policy, &RECORD(ACCOUNTS, accounts, &change));
}

/* Priority decides between jobs of one QOS, which the oracle does not know. */
static void test_within(struct fixture *fixture, const void *data G_GNUC_UNUSED)
{
    fixture->rig.before_record = NULL;
    fixture->rig.cluster->policy->default_qos = "normal";
    fixture->rules->order = PREEMPT_POLICY__ORDER__BY_QOS;
    fixture->rules->within = true;
    fixture->rules->exempt_priority = 50;
    rig_start(&fixture->rig);
    static const struct {
        uint32_t priority;
        char *node;
    } jobs[] = {{10, "n1"}, {50, "n2"}, {10, "n1"}, {99, "n2"}, {11, "n1"}};
    for (size_t i = 0; i < G_N_ELEMENTS(jobs); i++) {
        Submit *submit = request(fixture, "low", 4, jobs[i].node);
        submit->spec->priority = jobs[i].priority;
        rig_submit(&fixture->rig, 0, submit, NULL);
        settle(fixture, 0);
        g_assert_cmpint(job_of(fixture, 1)->progress.completing, ==, i == 4);
    }
    assert_picture(fixture, "XRPPP");
}

static uint32_t up_to(GRand *random, int32_t most)
{
    return (uint32_t)g_rand_int_range(random, 0, most + 1);
}

static void configure_at_random(struct fixture *fixture, GRand *random)
{
    struct rig *rig = &fixture->rig;
    workload_configure(rig, random);
    rig->cluster->policy->default_qos = "normal";
    rig->cluster->policy->requeue_delay = 30 * up_to(random, 1);
    fixture->rules->order = up_to(random, 7) ? 1 + up_to(random, 1) : 0;
    fixture->rules->time_slice = 20 * up_to(random, 1);
    fixture->rules->mode = 1 + up_to(random, fixture->rules->time_slice ? 2 : 1);
    fixture->rules->exempt_time = up_to(random, 3) ? 0 : 25;
    fixture->rules->for_licences = up_to(random, 1);
    for (size_t i = 0; i < rig->cluster->n_partitions; i++) {
        PartitionConfig *partition = rig->cluster->partitions[i];
        partition->tier = (uint32_t)i;
        partition->grace_time = 15 * up_to(random, 1);
        partition->jobs_per_cpu = up_to(random, 2) ? 0 : 2 + up_to(random, 1);
        partition->forces_sharing = up_to(random, 1);
    }
    if (!up_to(random, 2))
        topology_rig_configure(rig, random);
    rig_start(rig);
    add_qos(rig, "middle", up_to(random, 2), 15 * up_to(random, 1));
    add_qos(rig, "top", QOS__PREEMPT_MODE__AS_CLUSTER, 0);
}

static void vary_newest(struct rig *rig, GRand *random)
{
    const struct job *job = state_job(rig->state, rig->state->last_job_id);
    JobSpec spec = job_whole_spec(job);
    Resources resources = *spec.resources;
    spec.resources = &resources;
    spec.qos_id = up_to(random, 1) ? 1 : 2 + up_to(random, 1);
    spec.qos = state_qos(rig->state, spec.qos_id)->config->name;
    if (!resources.sharing && up_to(random, 1))
        resources.sharing = RESOURCES__SHARING__OVERSUBSCRIBE;
    resources.switches = !up_to(random, 7);
    emit_changed(rig->policy, job, &spec, false);
}

static void apply_to(Record *record, void *state)
{
    state_apply(state, record, (struct record_place){0});
}

static void check_snapshot(const struct state *state)
{
    struct state *copy = state_create();
    state_describe(state, apply_to, copy);
    g_autoptr(GByteArray) expected = rig_describe(state);
    g_autoptr(GByteArray) got = rig_describe(copy);
    g_assert_cmpmem(expected->data, expected->len, got->data, got->len);
    for (size_t i = 0; i < state->nodes->len; i++) {
        const struct node *a = state->nodes->pdata[i];
        const struct node *b = copy->nodes->pdata[i];
        g_assert_true(ranges_equal(RANGES_OF(a->free_slots), RANGES_OF(b->free_slots)));
        g_assert_cmpuint(a->pledged_memory_mib, ==, b->pledged_memory_mib);
    }
    state_destroy(copy);
}

static void run_history(struct fixture *fixture, uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct rig *rig = &fixture->rig;
    g_test_message("seed %u", seed);
    configure_at_random(fixture, random);
    for (int step = 1; step <= 300; step++) {
        uint64_t before = rig->state->last_serial;
        (seed % 3 ? workload_step : workload_step_with_reservations)(rig, random);
        if (rig->state->last_serial != before)
            vary_newest(rig, random);
        if (g_rand_boolean(random))
            settle(fixture, up_to(random, 12));
        if (step % 50 == 0)
            check_snapshot(rig->state);
    }
}

/* `-m slow` runs many more. */
static void test_histories(void)
{
    uint32_t seeds = g_test_slow() ? 5000 : 150;
    struct preempt_oracle sum = {0};
    for (uint32_t seed = 1; seed <= seeds; seed++) {
        struct fixture fixture;
        begin(&fixture);
        run_history(&fixture, seed);
        sum.victims += fixture.oracle.victims;
        sum.pledges += fixture.oracle.pledges;
        sum.cheapest += fixture.oracle.cheapest;
        sum.minimal += fixture.oracle.minimal;
        sum.shared += fixture.oracle.shared;
        sum.turns += fixture.oracle.turns;
        tear_down(&fixture, NULL);
    }
    g_test_message("%zu victims, %zu pledges, %zu cheapest, %zu minimal, %zu shared, %zu turns",
                   sum.victims, sum.pledges, sum.cheapest, sum.minimal, sum.shared, sum.turns);
    g_assert_cmpuint(MIN(MIN(sum.victims, sum.pledges), MIN(sum.shared, sum.turns)), >, seeds);
    g_assert_cmpuint(MIN(sum.cheapest, sum.minimal), >, seeds / 10);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *path;
        void (*test)(struct fixture *, const void *);
    } cases[] = {
        {"/preemption/loses-the-least-work", test_least_work},
        {"/preemption/keeps-the-room-through-grace-and-restart", test_grace},
        {"/preemption/waits-for-the-exempt-time", test_exempt_time},
        {"/preemption/gives-up-on-a-stuck-victim", test_stuck_victim},
        {"/preemption/keeps-to-an-array's-throttle", test_throttle},
        {"/preemption/reclaims-licences-if-asked", test_licences},
        {"/preemption/keeps-off-reserved-nodes", test_reserved_nodes},
        {"/preemption/takes-no-reserved-licence", test_reserved_licences},
        {"/preemption/keeps-a-suspended-job's-cpus-and-memory", test_suspension},
        {"/preemption/jobs-take-turns", test_time_slices},
        {"/preemption/within-a-qos-by-priority", test_within},
    };
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add(cases[i].path, struct fixture, NULL, set_up, cases[i].test, tear_down);
    g_test_add_func("/preemption/agrees-with-the-oracle", test_histories);
    return g_test_run();
}
