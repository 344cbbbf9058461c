/* Seeded histories of moldable, co-scheduled and rigid jobs, with restarts. Each start is checked
 * by plain arithmetic that shares nothing with the scheduler. */
#include <math.h>

#include "ctld/policy/backfill/forecast.h"
#include "ctld/policy/forms.h"
#include "ctld/policy/reserve/change.h"
#include "ctld/policy/update.h"
#include "ctld/test/rig.h"

enum {
    JOBS = 60,
    CLASSES = 3,
    RESERVED_FROM = RIG_START_TIME + 1500,
    RESERVED_UNTIL = RIG_START_TIME + 2500,
};

static char *class_names[CLASSES] = {"a", "b", "c"};

struct history {
    struct rig rig; /* first, so that it leads to its history */
    GRand *random;
    uint32_t submitted;
    int64_t ends_at[JOBS + 1];
    int64_t promised[JOBS + 1]; /* its expected end, as it was told while it led the queue */
    bool has_reservation;
};

static struct {
    unsigned starts, molded, waited, paired, promises;
} seen;

static uint32_t between(struct history *history, int least, int most)
{
    return (uint32_t)g_rand_int_range(history->random, least, most + 1);
}

static CoschedulingPolicy *make_matrix(struct history *history)
{
    Arena *arena = history->rig.arena;
    CoschedulingPolicy *matrix = arena_message(arena, &coscheduling_policy__descriptor);
    matrix->most_slowdown = 1300;
    for (size_t i = 0; i < CLASSES; i++) {
        JobClass *row = arena_message(arena, &job_class__descriptor);
        row->name = class_names[i];
        row->alone = between(history, 700, 1100);
        for (size_t k = 0; k < CLASSES; k++)
            arena_append(arena, row, beside,
                         between(history, 0, 7) ? between(history, 800, 1400) : 0);
        arena_append(arena, matrix, classes, row);
    }
    return matrix;
}

static void configure(struct history *history)
{
    struct rig *rig = &history->rig;
    uint32_t count = between(history, 6, 12);
    for (uint32_t i = 0; i < count; i++) {
        NodeConfig *node = rig_add_node(rig, 1, 4000);
        node->sockets = between(history, 1, 2);
        node->cores_per_socket = between(history, 3, 5);
        node->threads_per_core = between(history, 1, 2);
        node->cpus = node->sockets * node->cores_per_socket * node->threads_per_core;
        node->slots = node->cpus / (between(history, 0, 1) ? node->threads_per_core : 1);
    }
    PartitionConfig *partition =
        rig_add_partition(rig, "all", arena_printf(rig->arena, "n[1-%u]", count));
    partition->max_nodes = between(history, 0, 1) * 5;
    if (between(history, 0, 1))
        partition->sharing = PARTITION_CONFIG__SHARING__WHOLE_NODES;
    Policy *site = rig->cluster->policy;
    site->min_job_age = 0;
    site->coscheduling = make_matrix(history);
    site->molding = arena_message(rig->arena, &molding_policy__descriptor);
    site->molding->serial_percent = 10;
    site->backfill = arena_message(rig->arena, &backfill__descriptor);
    site->backfill->depth = between(history, 0, 1) ? 500 : 1;
}

static void reserve_first_node(struct history *history)
{
    Reservation reservation = RESERVATION__INIT;
    ChangeReservation change = CHANGE_RESERVATION__INIT;
    reservation.name = "others";
    reservation.start_time = RESERVED_FROM;
    reservation.end_time = RESERVED_UNTIL;
    reservation.named_nodes = "n1";
    arena_append(history->rig.arena, &reservation, users, "someone");
    arena_append(history->rig.arena, &reservation, uids, 2000);
    change.action = CHANGE_RESERVATION__ACTION__CREATE;
    change.reservation = &reservation;
    g_assert_true(reservation_change(history->rig.policy, &(struct caller){.is_admin = true},
                                     &change, &(const char *){NULL}, NULL));
    history->has_reservation = true;
}

static void ask_for_times(struct history *history, JobSpec *spec)
{
    Resources *resources = spec->resources;
    for (uint32_t size = 1; size <= 6; size += between(history, 1, 2)) {
        SizeTime *time = arena_message(history->rig.arena, &size_time__descriptor);
        time->size = resources->max_nodes = size;
        time->seconds = spec->time_limit * between(history, 60, 100) / 100 / size;
        arena_append(history->rig.arena, resources, size_times, time);
        arena_append(history->rig.arena, resources, node_counts, size);
    }
    resources->min_nodes = 1;
}

static void submit_one(struct history *history)
{
    Submit *submit = rig_submission(&history->rig);
    Resources *resources = submit->spec->resources;
    uint32_t kind = between(history, 0, 4);
    submit->spec->time_limit = between(history, 100, 1500);
    if (kind == 0) {
        ask_for_times(history, submit->spec);
    } else if (kind == 1) {
        resources->min_nodes = between(history, 1, 2);
        resources->max_nodes = between(history, 3, 14);
    } else {
        resources->tasks = between(history, 1, 5);
        resources->max_tasks = kind == 2 ? between(history, 6, 60) : 0;
    }
    if (between(history, 0, 1))
        resources->job_class = class_names[between(history, 0, CLASSES - 1)];
    g_assert_cmpuint(rig_submit(&history->rig, 1000, submit, NULL), ==, ++history->submitted);
}

static const JobClass *row_of(const struct rig *rig, const struct job *job)
{
    const char *name = job_spec(job)->resources->job_class;
    return *name ? rig->cluster->policy->coscheduling->classes[*name - 'a'] : NULL;
}

static uint32_t beside(const JobClass *row, const JobClass *other)
{
    return row->beside[*other->name - 'a'];
}

static void check_half(const NodeConfig *node, const Share *share)
{
    uint32_t per_core = node->slots / node->sockets / node->cores_per_socket;
    uint32_t per_socket = node->slots / node->sockets;
    for (uint32_t socket = 0; socket < node->sockets; socket++) {
        uint32_t held = 0;
        for (uint32_t slot = socket * per_socket; slot < (socket + 1) * per_socket; slot++) {
            held += ranges_contain(RANGES(share, slots), slot);
            g_assert_cmpint(ranges_contain(RANGES(share, slots), slot), ==,
                            ranges_contain(RANGES(share, slots), slot - slot % per_core));
        }
        g_assert_cmpuint(held, ==, node->cores_per_socket / 2 * per_core);
    }
}

static void check_pair(const struct rig *rig, const struct job *job, const Placement *placement,
                       const struct job *partner)
{
    const JobClass *own = row_of(rig, job), *its = row_of(rig, partner);
    g_assert_true(!own == !its);
    if (!own)
        return;
    g_assert_true(beside(own, its) && beside(own, its) <= MIN(placement->most_slowdown, 1300));
    g_assert_true(beside(its, own) &&
                  beside(its, own) <= MIN(partner->placement->most_slowdown, 1300));
    seen.paired++;
}

static void check_node(const struct rig *rig, const struct job *job, const Placement *placement,
                       const Share *share, const struct node *node)
{
    uint64_t memory = share->memory_mib;
    FOR_EACH_TENANT (tenant, node) {
        g_autoptr(GArray) both =
            ranges_intersect(RANGES(share, slots), RANGES(tenant->share, slots));
        g_assert_cmpuint(both->len, ==, 0);
        memory += tenant->share->memory_mib;
        check_pair(rig, job, placement, tenant->job);
    }
    g_assert_cmpuint(memory, <=, node->config->memory_mib);
    if (row_of(rig, job)) {
        g_assert_cmpuint(node->tenants->len, <=, 1);
        check_half(node->config, share);
    }
    if (((const struct history *)rig)->has_reservation && node->index == 0)
        g_assert_true(rig->now + placement->time_limit <= RESERVED_FROM ||
                      rig->now >= RESERVED_UNTIL);
}

static uint32_t size_of(const Resources *resources, const Allocation *allocation,
                        const struct state *state)
{
    uint32_t tasks = 0;
    for (size_t i = 0; i < allocation->n_shares; i++) {
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        state_collect_nodes(state, allocation->shares[i]->nodes, nodes);
        tasks += nodes->len * allocation->shares[i]->tasks;
    }
    return resources->tasks ? tasks : allocation->node_count;
}

/* Returns the time that it is expected to take. */
static uint32_t check_size(const struct rig *rig, const struct job *job, const Placement *placement)
{
    const Resources *asked = job_spec(job)->resources;
    uint32_t size = size_of(asked, placement->allocation, rig->state);
    uint32_t least = asked->tasks ? asked->tasks : asked->min_nodes;
    uint32_t most_nodes = rig->cluster->partitions[0]->max_nodes;
    double limit =
        ceil((double)job_spec(job)->time_limit * MAX(placement->most_slowdown, 1000) / 1000);
    g_assert_true(!most_nodes || placement->allocation->node_count <= most_nodes);
    g_assert_true(size >= least && size <= MAX(least, MAX(asked->max_tasks, asked->max_nodes)));
    g_assert_true(!row_of(rig, job) || placement->most_slowdown >= row_of(rig, job)->alone);
    double own = 0, slowest = 0;
    for (size_t i = 0; i < asked->n_size_times; i++) {
        own = asked->size_times[i]->size == size ? asked->size_times[i]->seconds : own;
        slowest = MAX(slowest, asked->size_times[i]->seconds);
    }
    g_assert_cmpfloat(placement->time_limit, ==, slowest ? ceil(limit * own / slowest) : limit);
    return (uint32_t)(slowest ? own : floor(limit * (0.1 + 0.9 * least / size)));
}

static void check_start(struct rig *rig, const Record *record)
{
    if (record->what_case != RECORD__WHAT_STARTED)
        return;
    struct history *history = (struct history *)rig;
    const Placement *placement = record->started->placement;
    const struct job *job = state_job(rig->state, record->started->job);
    for (size_t i = 0; i < placement->allocation->n_shares; i++) {
        g_autoptr(GPtrArray) nodes = g_ptr_array_new();
        state_collect_nodes(rig->state, placement->allocation->shares[i]->nodes, nodes);
        for (size_t k = 0; k < nodes->len; k++)
            check_node(rig, job, placement, placement->allocation->shares[i], nodes->pdata[k]);
    }
    uint32_t expected = check_size(rig, job, placement);
    if (history->promised[job->id])
        g_assert_cmpint(rig->now + (placement->molded_size ? expected : 0), <=,
                        history->promised[job->id]);
    history->ends_at[job->id] =
        rig->now + (between(history, 0, 1) ? placement->time_limit
                                           : between(history, 1, (int)placement->time_limit));
    seen.starts++;
    seen.molded += placement->molded_size > 1;
    seen.promises += history->promised[job->id] != 0;
}

/* A rigid job is promised a start, and a moldable one an end. */
static void note_promise(struct history *history, const struct job *job)
{
    struct rig *rig = &history->rig;
    JobRow row = JOB_ROW__INIT;
    const struct forecast *forecast = forecast_of(rig->policy, job);
    g_assert_nonnull(forecast);
    int64_t promised = forecast->start;
    forms_explain(rig->policy, job, &row, rig->arena);
    for (size_t i = 0; row.form && i < row.form->n_sizes; i++) {
        const FormRow__Size *size = row.form->sizes[i];
        g_assert_true(!size->is_chosen || size->start > rig->now);
        promised = size->is_chosen ? size->start + size->expected_time : promised;
    }
    seen.waited += *row.obstacle != '\0';
    if (!history->promised[job->id] || promised < history->promised[job->id])
        history->promised[job->id] = promised;
}

/* Ends the jobs that are due. Returns when the next will be. */
static int64_t play_second(struct history *history)
{
    struct rig *rig = &history->rig;
    int64_t next = TIME_NEVER;
    const struct job *first = NULL;
    FOR_EACH_JOB (job, rig->state->jobs) {
        if (job_holds_nodes(job) && history->ends_at[job->id] <= rig->now)
            rig_end(rig, job, 0);
    }
    rig_settle(rig, 0);
    FOR_EACH_JOB (job, rig->state->jobs) {
        next = job_holds_nodes(job) ? MIN(next, history->ends_at[job->id]) : next;
        first = job_is_waiting(job) && (!first || job->id < first->id) ? job : first;
    }
    if (first)
        note_promise(history, first);
    return first ? MIN(next, policy_next_run(rig->policy)) : next;
}

static void play(uint32_t seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    struct history history = {.random = random};
    struct rig *rig = &history.rig;
    g_test_message("seed %u", seed);
    rig_init(rig);
    configure(&history);
    rig->before_record = check_start;
    rig_start(rig);
    if (between(&history, 0, 1))
        reserve_first_node(&history);
    for (int64_t arrival = rig->now, next = arrival; next != TIME_NEVER;) {
        policy_set_time(rig->policy, rig->now = next);
        g_assert_cmpint(rig->now, <, RIG_START_TIME + JOBS * 3000);
        if (!between(&history, 0, 40))
            rig_start(rig);
        if (arrival == rig->now) {
            submit_one(&history);
            arrival = history.submitted < JOBS ? arrival + between(&history, 1, 150) : TIME_NEVER;
        }
        next = play_second(&history);
        next = MIN(next, arrival);
    }
    FOR_EACH_JOB (job, rig->state->jobs)
        g_assert_cmpint(job->progress.state, ==, JOB_STATE__COMPLETED);
    rig_clear(rig);
}

static void test_histories(void)
{
    for (uint32_t seed = 1; seed <= (g_test_slow() ? 1000 : 12); seed++)
        play(seed);
    g_test_message("%u starts, %u molded, %u waits, %u pairs, %u promises", seen.starts,
                   seen.molded, seen.waited, seen.paired, seen.promises);
    g_assert_true(seen.molded && seen.waited && seen.paired && seen.promises);
}

/* Four nodes, of which two are busy for so long. Returns a job that takes 1,000 seconds on two, and
 * 600 on four. */
static const struct job *submit_beside_blocker(struct rig *rig, uint32_t busy_for)
{
    rig_init(rig);
    for (int i = 0; i < 4; i++)
        rig_add_node(rig, 1, 1000);
    rig_add_partition(rig, "all", "n[1-4]");
    rig->cluster->policy->overtime = TIME_UNLIMITED;
    rig->cluster->policy->molding = arena_message(rig->arena, &molding_policy__descriptor);
    rig->cluster->policy->molding->serial_percent = 20;
    rig_start(rig);
    uint32_t id = 0;
    for (uint32_t most = 2; most <= 4; most += 2) {
        Submit *submit = rig_submission(rig);
        submit->spec->resources->min_nodes = 2;
        submit->spec->resources->max_nodes = most;
        submit->spec->time_limit = most == 2 ? busy_for : 1000;
        id = rig_submit(rig, 1000, submit, NULL);
    }
    rig_settle(rig, 0);
    return state_job(rig->state, id);
}

static void test_waits_only_if_that_ends_sooner(void)
{
    struct rig rig;
    const struct job *job = submit_beside_blocker(&rig, 400);
    g_assert_cmpuint(job->placement->allocation->node_count, ==, 2);
    g_assert_cmpuint(job->placement->forgone_wait, ==, 400);
    rig_clear(&rig);

    job = submit_beside_blocker(&rig, 399);
    g_assert_true(job_is_waiting(job));
    rig_end(&rig, state_job(rig.state, 1), 0);
    rig_settle(&rig, 0);
    g_assert_cmpuint(job->placement->allocation->node_count, ==, 4);
    g_assert_cmpuint(job->placement->time_limit, ==, 1000);
    rig_clear(&rig);
}

static void test_gives_up_on_a_job_that_overruns(void)
{
    struct rig rig;
    const struct job *job = submit_beside_blocker(&rig, 100);
    rig_settle(&rig, 110);
    g_assert_true(job_is_waiting(job));
    for (int second = 0; second < 1000; second++)
        rig_settle(&rig, 1);
    g_assert_cmpuint(job->placement->allocation->node_count, ==, 2);
    rig_clear(&rig);
}

static void test_waits_for_agents_after_a_restart(void)
{
    struct rig rig;
    submit_beside_blocker(&rig, 100);
    rig_start_alone(&rig);
    for (guint i = 2; i < 4; i++)
        rig_connect(&rig, rig.state->nodes->pdata[i], "first");
    rig_submit(&rig, 1000, rig_submission(&rig), NULL);
    rig_settle(&rig, 1);
    g_assert_true(job_is_waiting(state_job(rig.state, 2)));
    g_assert_true(job_is_waiting(state_job(rig.state, 3)));
    rig_settle(&rig, 10);
    g_assert_true(job_holds_nodes(state_job(rig.state, 2)));
    rig_clear(&rig);
}

/* One node of four cores, on which a job of class `a` takes a tenth longer. */
static void start_halving(struct rig *rig)
{
    rig_init(rig);
    rig_add_node(rig, 4, 4000);
    rig_add_partition(rig, "low", "n1");
    rig_add_partition(rig, "high", "n1")->tier = 1;
    Policy *site = rig->cluster->policy;
    site->preemption = arena_message(rig->arena, &preempt_policy__descriptor);
    site->preemption->order = PREEMPT_POLICY__ORDER__BY_TIER;
    site->preemption->mode = PREEMPT_MODE__PREEMPT_SUSPEND;
    site->preemption->time_slice = 30;
    JobClass *row = arena_message(rig->arena, &job_class__descriptor);
    row->name = "a";
    row->alone = 1100;
    arena_append(rig->arena, row, beside, 1100);
    site->coscheduling = arena_message(rig->arena, &coscheduling_policy__descriptor);
    site->coscheduling->most_slowdown = 1200;
    arena_append(rig->arena, site->coscheduling, classes, row);
    rig_start(rig);
}

static const struct job *run_in(struct rig *rig, char *partition, char *job_class)
{
    Submit *submit = rig_submission(rig);
    arena_append(rig->arena, submit->spec, partitions, partition);
    submit->spec->resources->job_class = job_class;
    submit->spec->time_limit = 1000;
    const struct job *job = state_job(rig->state, rig_submit(rig, 1000, submit, NULL));
    rig_settle(rig, 0);
    g_assert_cmpint(job->progress.state, ==, JOB_STATE__RUNNING);
    return job;
}

static void test_no_half_runs_beside_a_preemptor(void)
{
    struct rig rig;
    start_halving(&rig);
    const struct job *pair[] = {run_in(&rig, "low", "a"), run_in(&rig, "low", "a")};
    const struct job *preemptor = run_in(&rig, "high", "");
    rig_settle(&rig, 100);
    for (size_t i = 0; i < G_N_ELEMENTS(pair); i++)
        g_assert_cmpint(pair[i]->progress.state, ==, JOB_STATE__SUSPENDED);
    rig_end(&rig, preemptor, 0);
    rig_settle(&rig, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(pair); i++)
        g_assert_cmpint(pair[i]->progress.state, ==, JOB_STATE__RUNNING);
    rig_clear(&rig);
}

static void test_a_running_job_may_get_the_limit_that_it_asked_for(void)
{
    struct rig rig;
    start_halving(&rig);
    const struct job *job = run_in(&rig, "low", "a");
    g_assert_cmpuint(job_time_limit(job), ==, 1100);
    UpdateJobs update = UPDATE_JOBS__INIT;
    update.time_limit_change = -100;
    g_assert_true(update_job(rig.policy, &(struct caller){.uid = 1000}, &update, job, NULL));
    rig_start(&rig);
    g_assert_cmpuint(job_time_limit(state_job(rig.state, 1)), ==, 1000);
    rig_clear(&rig);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/forms/waits-only-if-that-ends-sooner", test_waits_only_if_that_ends_sooner);
    g_test_add_func("/forms/gives-up-on-a-job-that-overruns", test_gives_up_on_a_job_that_overruns);
    g_test_add_func("/forms/waits-for-agents", test_waits_for_agents_after_a_restart);
    g_test_add_func("/forms/no-half-beside-a-preemptor", test_no_half_runs_beside_a_preemptor);
    g_test_add_func("/forms/asked-limit", test_a_running_job_may_get_the_limit_that_it_asked_for);
    g_test_add_func("/forms/histories", test_histories);
    return g_test_run();
}
