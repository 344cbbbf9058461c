/* Seeded histories of faults: see world.h.
 *
 *   test/faults                  some hundreds of seeds, and the planted bugs
 *   test/faults FIRST [COUNT]    those seeds; one alone shows the controller's log */
#include <glib/gstdio.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctld/test/faults/world.h"
#include "util/log.h"

enum {
    USUAL_SEEDS = 300,
    STEPS = 600,
    MAX_CALM_STEPS = 50000,
    START_TIME = 1700000000,
};

struct world world;
struct tally tally;

/* What the controller is started with. */
struct site {
    Arena *arena;
    Site *site;
    Cluster *cluster;
    uv_loop_t loop;
};

static void add_nodes(Arena *arena, Cluster *cluster)
{
    for (size_t i = 0; i < NODES; i++) {
        NodeConfig *node = arena_message(arena, &node_config__descriptor);
        node->name = arena_printf(arena, "n%zu", i);
        node->sockets = node->threads_per_core = 1;
        node->cpus = node->slots = node->cores_per_socket = NODE_CPUS;
        arena_append(arena, cluster, nodes, node);
        agent_init(&world.agents[i], node->name);
    }
    PartitionConfig *partition = arena_message(arena, &partition_config__descriptor);
    partition->name = "all";
    partition->nodes = arena_printf(arena, "n[0-%d]", NODES - 1);
    partition->is_default = true;
    arena_append(arena, cluster, partitions, partition);
}

static void site_init(struct site *site)
{
    Arena *arena = site->arena = arena_create();
    site->site = arena_message(arena, &site__descriptor);
    site->site->state_dir = site->site->run_dir = (char *)world.dir;
    site->site->snapshot_after_bytes = 2048U << pick(5);
    site->cluster = arena_message(arena, &cluster__descriptor);
    site->cluster->name = "simulated";
    site->cluster->launch = arena_message(arena, &launch_policy__descriptor);
    Policy *policy = site->cluster->policy = arena_message(arena, &policy__descriptor);
    policy->requeue = policy->trust_configured_hardware = true;
    policy->node_return = POLICY__NODE_RETURN__ALWAYS;
    policy->node_timeout = pick(2) ? 20 : 0;
    policy->history = arena_message(arena, &history_policy__descriptor);
    policy->history->off = true;
    add_nodes(arena, site->cluster);
    g_assert(uv_loop_init(&site->loop) == 0);
}

static void start_controller(struct site *site)
{
    g_autoptr(GError) error = NULL;
    struct tally before = tally;
    world.server = server_create(
        &site->loop, &(struct server_setup){site->site, .cluster = site->cluster}, &error);
    bool met_fault = world.has_crashed || tally.failed_writes != before.failed_writes ||
                     tally.failed_syncs != before.failed_syncs || (error && error->code == ENOSPC);
    if (error && !met_fault)
        violate("the controller cannot start: %s", error->message);
}

/* Once it has crashed, or has stopped for a failure of its disk. */
static void bury_controller(void)
{
    if (world.server)
        server_destroy(g_steal_pointer(&world.server));
    network_lose_controller();
    disk_recover();
}

static void make_fault(void)
{
    struct model_agent *agent = &world.agents[pick(NODES)];
    switch (pick(12)) {
    case 0:
    case 1:
        disk_crash();
        break;
    case 2:
        agent_reboot(agent);
        break;
    case 3:
        agent->is_cut_off = !agent->is_cut_off;
        network_hang_up(&agent->party);
        break;
    case 4:
    case 5:
        disk_set_full(pick(4) == 0);
        break;
    case 6:
        world.now_ms += pick(30000);
        break;
    case 7:
        if (world.server)
            server_destroy(g_steal_pointer(&world.server));
        break;
    default:
        network_cut_one();
    }
}

static void step(struct site *site)
{
    int choice = pick(20);
    world.now_ms += pick(40);
    if (fault_in(20))
        make_fault();
    else if (choice < 9)
        network_deliver_one();
    else if (choice < 12)
        agent_act(&world.agents[pick(NODES)]);
    else if (choice < 14)
        command_act(&world.commands[pick(COMMANDS)]);
    else if (choice < 16)
        machine_commit();
    else if (world.server)
        uv_run(&site->loop, UV_RUN_NOWAIT);
    else
        start_controller(site);
    if (world.has_crashed || (world.server && world.server->failed))
        bury_controller();
    promises_check();
}

static void calm_down(struct site *site)
{
    world.is_calm = true;
    disk_set_full(false);
    for (size_t i = 0; i < NODES; i++)
        world.agents[i].is_cut_off = false;
    for (int steps = 0; !world.violation && !promises_are_fulfilled(); steps++) {
        if (steps == MAX_CALM_STEPS)
            violate("the faults have ended, and the jobs do not");
        step(site);
    }
    disk_crash();
    bury_controller();
    start_controller(site);
    promises_check();
}

static void clear_world(struct site *site)
{
    world.is_calm = true;
    bury_controller();
    network_clear();
    disk_clear();
    g_assert(uv_loop_close(&site->loop) == 0);
    for (size_t i = 0; i < NODES; i++)
        g_array_unref(world.agents[i].runs);
    g_array_unref(world.wishes);
    g_rand_free(world.random);
    arena_destroy(site->arena);
}

/* Returns the promise that was broken, or NULL. */
static char *live_through(uint32_t seed, enum planted_bug bug)
{
    g_autofree char *dir = g_dir_make_tmp("crane-faults-XXXXXX", NULL);
    struct site site;
    world = (struct world){g_rand_new_with_seed(seed), bug, .now_ms = START_TIME * INT64_C(1000),
                           .dir = dir, .wishes = g_array_new(false, false, sizeof(struct wish))};
    disk_init();
    site_init(&site);
    for (size_t i = 0; i < COMMANDS; i++)
        command_init(&world.commands[i]);
    for (int i = 0; i < STEPS && !world.violation; i++)
        step(&site);
    if (!world.violation)
        calm_down(&site);
    clear_world(&site);
    g_assert(g_rmdir(dir) == 0);
    return g_steal_pointer(&world.violation);
}

static char last_words[32];

static void name_seed(int signal G_GNUC_UNUSED)
{
    if (write(STDOUT_FILENO, last_words, strlen(last_words)) < 0)
        _exit(EXIT_FAILURE);
}

static uint32_t run_seeds(uint32_t first, uint32_t count)
{
    uint32_t failures = 0;
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = name_seed}, NULL);
    for (uint32_t seed = first; seed - first < count; seed++) {
        g_snprintf(last_words, sizeof last_words, "# seed %u aborted\n", seed);
        g_autofree char *violation = live_through(seed, NO_BUG);
        if (violation)
            printf("# seed %u: %s. To replay it: test/faults %u\n", seed, violation, seed);
        failures += violation != NULL;
    }
    printf("# %u of %u seeds failed. %lu jobs met %lu kills, %lu power cuts, %lu torn files, "
           "%lu failed writes, %lu failed syncs, %lu full disks, %lu cut links, %lu repeated "
           "frames and %lu reboots, across %lu snapshots\n",
           failures, count, tally.jobs, tally.kills, tally.power_cuts, tally.torn_files,
           tally.failed_writes, tally.failed_syncs, tally.full_disks, tally.cuts, tally.repeats,
           tally.reboots, tally.snapshots);
    return failures;
}

static void keeps_its_promises(void)
{
    g_assert_cmpuint(run_seeds(1, USUAL_SEEDS), ==, 0);
    g_assert(tally.jobs && tally.torn_files && tally.failed_syncs && tally.snapshots);
}

/* In these, a hello from before a reboot comes after one from since. */
static void heeds_no_overtaken_hello(void)
{
    g_assert_cmpuint(run_seeds(3531, 1) + run_seeds(10348, 1) + run_seeds(27021, 1), ==, 0);
}

static const struct plant {
    const char *test;
    enum planted_bug bug;
    const char *violation;
} plants[] = {
    {"/faults/catches-a-reply-before-the-sync", REPLY_BEFORE_SYNC, "was acknowledged, and is lost"},
    {"/faults/catches-a-missing-sync", NO_SYNC, "the controller cannot start"},
    {"/faults/catches-a-directory-that-is-not-synced", NO_DIRECTORY_SYNC, "is lost"},
    {"/faults/catches-a-retry-with-a-new-id", RETRY_WITH_NEW_ID, "one submission made jobs"},
};

/* The same seed must then fail at the same step. */
static void catches(const void *arg)
{
    const struct plant *plant = arg;
    for (uint32_t seed = 1; seed <= USUAL_SEEDS; seed++) {
        g_autofree char *violation = live_through(seed, plant->bug);
        if (!violation || !strstr(violation, plant->violation))
            continue;
        int64_t time = world.now_ms;
        g_autofree char *again = live_through(seed, plant->bug);
        g_test_message("seed %u: %s", seed, violation);
        g_assert_nonnull(again);
        g_assert_cmpint(world.now_ms, ==, time);
        return;
    }
    g_test_fail();
}

int main(int argc, char **argv)
{
    bool has_seeds = argc > 1 && g_ascii_isdigit(*argv[1]);
    uint32_t count = has_seeds && argc > 2 ? (uint32_t)g_ascii_strtoull(argv[2], NULL, 10) : 1;
    log_set_level(has_seeds && count == 1 ? LOG_LEVEL_INFO : LOG_LEVEL_QUIET);
    if (has_seeds)
        return run_seeds((uint32_t)g_ascii_strtoull(argv[1], NULL, 10), count) != 0;
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/faults/keeps-its-promises", keeps_its_promises);
    g_test_add_func("/faults/heeds-no-overtaken-hello", heeds_no_overtaken_hello);
    for (size_t i = 0; i < G_N_ELEMENTS(plants); i++)
        g_test_add_data_func(plants[i].test, &plants[i], catches);
    return g_test_run();
}
