/* The policy, on seeded clusters whose work never starts: the case in which it could flap. */
#include "../balance.h"
#include "parts.h"

enum {
    NODES = 6,
    CPUS = 4,
    WAIT = 60,
    IDLE = 300,
    STAY = 900,
    EPOCH = 1000000,
};

struct world {
    Arena *arena;
    struct settings settings;
    struct bridge bridge;
    struct backlog backlog;
    json_object *ready;
    GPtrArray *jobs;
    struct shared_node nodes[NODES];
    struct kube_node kube[NODES];
    unsigned moves[NODES];
};

static void add_node(struct world *world, size_t index, Loan__Side side)
{
    NodeRow *row = arena_message(world->arena, &node_row__descriptor);
    row->config = arena_message(world->arena, &node_config__descriptor);
    row->config->cpus = CPUS;
    row->state = NODE_ROW__STATE__UP;
    row->responding = true;
    row->last_busy = EPOCH;
    row->loan = arena_message(world->arena, &loan__descriptor);
    row->loan->side = row->loan->wanted = side;
    row->loan->is_settled = true;
    arena_append(world->arena, row, partitions, 0);
    world->kube[index] = (struct kube_node){.object = world->ready,
                                            .allocatable = {{CPUS * INT64_C(1000), 1, 110}},
                                            .pods = g_hash_table_new(NULL, NULL)};
    world->nodes[index] = (struct shared_node){row, .kube = &world->kube[index]};
    g_ptr_array_add(world->bridge.shared, &world->nodes[index]);
}

/* The first nodes are Crane's. All have been idle since time 0. */
static struct world *world_create(size_t ours)
{
    Arena *arena = arena_create();
    struct world *world = arena_new(arena, struct world, 1);
    ClusterView *cluster = arena_message(arena, &cluster_view__descriptor);
    arena_append(arena, cluster, partitions, arena_message(arena, &partition_row__descriptor));
    cluster->partitions[0]->config = arena_message(arena, &partition_config__descriptor);
    cluster->partitions[0]->node_count = NODES;
    world->arena = arena;
    world->settings =
        (struct settings){.resources = USUAL_RESOURCES, .balance = {true, {0}, IDLE, WAIT, STAY}};
    world->bridge = (struct bridge){&world->settings, .unbound = g_hash_table_new(NULL, NULL),
                                    .shared = g_ptr_array_new()};
    world->jobs = g_ptr_array_new();
    world->backlog = (struct backlog){world->jobs, .cluster = cluster};
    world->ready = parse("{'status': {'conditions': [{'type': 'Ready', 'status': 'True'}]}}");
    for (size_t i = 0; i < NODES; i++)
        add_node(world, i, i < ours ? LOAN__SIDE__OURS : LOAN__SIDE__THEIRS);
    return world;
}

static void world_destroy(struct world *world)
{
    for (size_t i = 0; i < NODES; i++)
        g_hash_table_unref(world->kube[i].pods);
    g_hash_table_unref(world->bridge.unbound);
    g_ptr_array_unref(world->bridge.shared);
    g_ptr_array_unref(world->jobs);
    json_object_put(world->ready);
    arena_destroy(world->arena);
}

static void add_job(struct world *world, uint32_t nodes, int64_t time)
{
    JobRow *job = arena_message(world->arena, &job_row__descriptor);
    job->spec = arena_message(world->arena, &job_spec__descriptor);
    job->spec->resources = arena_message(world->arena, &resources__descriptor);
    arena_append(world->arena, job->spec, partitions, "");
    job->reason = REASON__RESOURCES;
    job->node_count = nodes;
    job->cpus = nodes * CPUS;
    job->eligible_time = EPOCH + time;
    g_ptr_array_add(world->jobs, job);
}

static void add_pod(struct world *world, int cpus, int64_t time)
{
    struct pod *pod = arena_new(world->arena, struct pod, 1);
    pod->need.of[MILLICPUS] = cpus * INT64_C(1000);
    pod->unplaced_since = SECONDS(time) + 1;
    g_hash_table_add(world->bridge.unbound, pod);
}

/* Makes the moves at once, and returns how many nodes Crane then has. */
static unsigned step(struct world *world, int64_t time)
{
    g_autoptr(GPtrArray) to_crane = g_ptr_array_new();
    g_autoptr(GPtrArray) to_kubernetes = g_ptr_array_new();
    unsigned ours = 0;
    world->bridge.now = SECONDS(time);
    world->backlog.time = EPOCH + time;
    balance_plan(&world->bridge, &world->backlog, (GPtrArray *[]){to_crane, to_kubernetes});
    for (size_t i = 0; i < NODES; i++) {
        Loan *loan = world->nodes[i].row->loan;
        bool is_ours = loan->side == LOAN__SIDE__OURS;
        if (g_ptr_array_find(is_ours ? to_kubernetes : to_crane, &world->nodes[i], NULL)) {
            loan->side = loan->wanted = is_ours ? LOAN__SIDE__THEIRS : LOAN__SIDE__OURS;
            loan->since = EPOCH + time;
            world->moves[i]++;
        }
        ours += loan->side == LOAN__SIDE__OURS;
    }
    return ours;
}

static void test_times(void)
{
    struct world *world = world_create(NODES);
    add_pod(world, CPUS, 0);
    g_assert_cmpuint(step(world, IDLE - 1), ==, NODES);
    g_assert_cmpuint(step(world, IDLE + 1), ==, NODES - 1);
    add_pod(world, CPUS / 2, 400);
    add_pod(world, CPUS / 2, 400);
    add_pod(world, CPUS + 1, 400);
    g_assert_cmpuint(step(world, 400 + WAIT - 1), ==, NODES - 1);
    g_hash_table_remove_all(world->bridge.unbound);
    add_job(world, NODES, 400);
    g_assert_cmpuint(step(world, IDLE + STAY), ==, NODES - 1);
    g_assert_cmpuint(step(world, IDLE + STAY + 2), ==, NODES);
    world_destroy(world);
}

static void test_what_stays(void)
{
    struct world *world = world_create(0);
    world->settings.balance.least[LOAN__SIDE__THEIRS] = 1;
    add_job(world, NODES, 0);
    g_assert_cmpuint(step(world, STAY), ==, 0);
    world->nodes[0].row->loan->is_pinned = true;
    world->nodes[1].row->responding = false;
    add_pod(world, 1, 0);
    g_hash_table_add(world->kube[2].pods, arena_new(world->arena, struct pod, 1));
    add_job(world, NODES - 1, 0);
    g_assert_cmpuint(step(world, STAY), ==, NODES - 3);
    world_destroy(world);
}

static void test_no_flapping(void)
{
    for (guint32 seed = 0; seed < 500; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        int first = g_rand_int_range(dice, 0, NODES + 1);
        struct world *world = world_create((size_t)first);
        uint32_t *least = world->settings.balance.least;
        least[LOAN__SIDE__OURS] = (uint32_t)g_rand_int_range(dice, 0, first + 1);
        least[LOAN__SIDE__THEIRS] = (uint32_t)g_rand_int_range(dice, 0, NODES - first + 1);
        for (int i = g_rand_int_range(dice, 0, 4); i > 0; i--)
            add_job(world, (uint32_t)g_rand_int_range(dice, 1, NODES + 2), 0);
        for (int i = g_rand_int_range(dice, 0, 6), cpus = g_rand_int_range(dice, 1, CPUS + 2);
             i > 0; i--)
            add_pod(world, cpus, 0);
        for (int64_t time = 0; time < INT64_C(10) * STAY; time += STAY / 2) {
            unsigned ours = step(world, time);
            g_assert_cmpuint(ours, >=, least[LOAN__SIDE__OURS]);
            g_assert_cmpuint(NODES - ours, >=, least[LOAN__SIDE__THEIRS]);
        }
        for (size_t i = 0; i < NODES; i++)
            g_assert_cmpuint(world->moves[i], <=, 1);
        world_destroy(world);
    }
}

void add_balance_tests(void)
{
    g_test_add_func("/kubernetes/balance/times", test_times);
    g_test_add_func("/kubernetes/balance/what-stays", test_what_stays);
    g_test_add_func("/kubernetes/balance/no-flapping", test_no_flapping);
}
