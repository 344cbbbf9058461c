/* The simulated nodes: agents (proto/agent.proto) that start no process.
 *
 * Jobs end in the order of a clock of their own, which runs as fast as the controller takes their
 * ends. So the cluster stays as full as the scheduler can keep it. */
#include "crane/bench/bench.h"
#include "proto/agent.pb-c.h"
#include "util/treap.h"

enum {
    MAX_DIALLING = 32,
    MAX_REDIALS = 10,
    MAX_ENDS_UNDER_WAY = 2048,
    TICK_MS = 10,
};

struct run {
    struct treap_node place;
    uint64_t end; /* by the jobs' clock */
    uint32_t node;
    uint32_t exit_code;
    RunKey key;
};

struct trunk {
    struct fleet *fleet;
    struct link *link; /* NULL unless it is open or being opened */
    bool is_open;
    uint32_t first_node;
    uint32_t welcomed;
    uint32_t redials;
};

struct fleet {
    struct bench *bench;
    struct fleet_counts counts;
    struct trunk *trunks;
    uint32_t nodes_per_link;
    uint32_t dialled; /* trunks, since fleet_connect */
    uint32_t dialling;
    GPtrArray **listed; /* while connecting: each node's RunKeys, or NULL */
    struct treap runs;
    uint64_t clock;
    bool ends_jobs;
    uint32_t ends_under_way;
    uint32_t heartbeat_interval;
    uint64_t heartbeats;
    uint64_t ticked_ms;
    uint64_t owed; /* heartbeats, times the interval in milliseconds */
    uv_timer_t tick;
};

#define REPORT(CASE, field, value)                                                            \
    ((Report){PROTOBUF_C_MESSAGE_INIT(&report__descriptor), .what_case = REPORT__WHAT_##CASE, \
              .field = (value)})

static struct run *run_at(const struct treap_node *place)
{
    return TREAP_OWNER(place, struct run, place);
}

static int compare_ends(const struct treap_node *a, const struct treap_node *b,
                        void *arg G_GNUC_UNUSED)
{
    return (run_at(a)->end > run_at(b)->end) - (run_at(a)->end < run_at(b)->end);
}

static void report(const struct fleet *fleet, uint32_t node, const Report *message)
{
    const struct trunk *trunk = &fleet->trunks[node / fleet->nodes_per_link];
    uint32_t tag = fleet->nodes_per_link > 1 ? node - trunk->first_node + 1 : 0;
    if (trunk->is_open)
        link_send(trunk->link, FRAME_REPORT, tag, &message->base);
}

static void say_hello(const struct fleet *fleet, uint32_t node)
{
    const uint32_t *sizes = fleet->bench->workload->nodes_of_type;
    uint32_t type = 0, number = node;
    for (; number >= sizes[type]; type++)
        number -= sizes[type];
    g_autofree char *name = g_strdup_printf(WORKLOAD_NODE_NAME, node_types[type].name, number + 1);
    g_autoptr(GPtrArray) runs = g_steal_pointer(&fleet->listed[node]);
    Machine machine = MACHINE__INIT;
    machine.boot_id = "5f1c0e0a-7d43-4c5e-9a11-0c8d6e3b2a90";
    machine.agent_version = PACKAGE_VERSION;
    machine.cpus = node_types[type].cpus;
    machine.memory_mib = node_types[type].memory_mib;
    machine.tmp_disk_mib = WORKLOAD_TMP_DISK_MIB;
    Hello hello = HELLO__INIT;
    hello.cluster = WORKLOAD_CLUSTER;
    hello.node = name;
    hello.machine = &machine;
    hello.n_runs = runs ? runs->len : 0;
    hello.runs = runs ? (RunKey **)runs->pdata : NULL;
    report(fleet, node, &REPORT(HELLO, hello, &hello));
}

static void report_end(struct fleet *fleet, struct run *run)
{
    Outcome outcome = OUTCOME__INIT;
    outcome.exit_code = run->exit_code;
    outcome.end_time = g_get_real_time() / G_USEC_PER_SEC;
    outcome.user_cpu_us = outcome.system_cpu_us = outcome.max_rss_kib = run->key.job;
    Ended ended = ENDED__INIT;
    ended.run = &run->key;
    ended.outcome = &outcome;
    report(fleet, run->node, &REPORT(ENDED, ended, &ended));
    fleet->ends_under_way++;
}

static void end_some(struct fleet *fleet)
{
    while (fleet->ends_jobs && fleet->runs.first && fleet->ends_under_way < MAX_ENDS_UNDER_WAY) {
        g_autofree struct run *run = run_at(fleet->runs.first);
        treap_remove(&fleet->runs, &run->place);
        fleet->clock = run->end;
        fleet->counts.running--;
        report_end(fleet, run);
    }
}

static void on_launch(struct fleet *fleet, uint32_t node, const Launch *launch)
{
    struct bench *bench = fleet->bench;
    uint64_t job = workload_job_number(launch->spec->name) + launch->task;
    struct fate *fate = workload_fate(bench->workload, job);
    if (!fate || fate->launches++ || !launch->script.len || !launch->environment.len) {
        bench_fail(bench, "job %u was launched twice, or not as it was submitted",
                   launch->run->job);
        return;
    }
    struct run run = {.end = fleet->clock + workload_run_seconds(job, launch->time_limit),
                      .node = node,
                      .exit_code = workload_exit_code(job),
                      .key = *launch->run};
    if (workload_is_probe(bench->workload, job)) {
        clients_note_probe(bench->clients, job);
        report_end(fleet, &run);
        return;
    }
    struct run *kept = g_memdup2(&run, sizeof run);
    treap_insert(&fleet->runs, &kept->place, compare_ends, NULL);
    fleet->counts.running++;
}

static void on_welcome(struct trunk *trunk, const Welcome *welcome)
{
    if (*welcome->refusal)
        bench_fail(trunk->fleet->bench, "a node was turned away: %s", welcome->refusal);
    trunk->welcomed++;
    trunk->fleet->counts.welcomed++;
    trunk->fleet->heartbeat_interval = welcome->heartbeat_interval;
}

static void on_frame(struct link *link G_GNUC_UNUSED, const struct frame *frame, void *arg)
{
    struct trunk *trunk = arg;
    struct fleet *fleet = trunk->fleet;
    const Order *order =
        arena_unpack(fleet->bench->arena, &order__descriptor, frame->body, frame->length);
    Order__WhatCase what = order ? order->what_case : ORDER__WHAT__NOT_SET;
    if (what == ORDER__WHAT_LAUNCH) {
        on_launch(fleet, trunk->first_node + MAX(frame->tag, 1) - 1, order->launch);
    } else if (what == ORDER__WHAT_FORGET) {
        fleet->ends_under_way--;
        fleet->counts.ended++;
    } else if (what == ORDER__WHAT_WELCOME) {
        on_welcome(trunk, order->welcome);
    } else if (what != ORDER__WHAT_HEARTBEAT) {
        bench_fail(fleet->bench, "a node had an order of kind %d, which nothing called for", what);
    }
    arena_clear(fleet->bench->arena);
    end_some(fleet);
}

static void dial(struct trunk *trunk);
static void dial_some(struct fleet *fleet);

static void on_open(struct link *link G_GNUC_UNUSED, void *arg)
{
    struct trunk *trunk = arg;
    struct fleet *fleet = trunk->fleet;
    uint32_t end = MIN(trunk->first_node + fleet->nodes_per_link, fleet->bench->workload->nodes);
    trunk->is_open = true;
    fleet->counts.links++;
    fleet->dialling--;
    for (uint32_t node = trunk->first_node; node < end; node++)
        say_hello(fleet, node);
    dial_some(fleet);
}

static void on_close(struct link *link G_GNUC_UNUSED, const char *cause, void *arg)
{
    struct trunk *trunk = arg;
    struct fleet *fleet = trunk->fleet;
    if (fleet->bench->daemons[BENCH_CONTROLLER] && !trunk->is_open &&
        trunk->redials++ < MAX_REDIALS) {
        dial(trunk);
        return;
    }
    if (fleet->bench->daemons[BENCH_CONTROLLER])
        bench_fail(fleet->bench, "a node lost the controller: %s", cause ? cause : "it hung up");
    fleet->counts.links -= trunk->is_open;
    fleet->counts.welcomed -= trunk->welcomed;
    *trunk = (struct trunk){fleet, .first_node = trunk->first_node};
}

static uint32_t trunk_count(const struct fleet *fleet)
{
    return (fleet->bench->workload->nodes + fleet->nodes_per_link - 1) / fleet->nodes_per_link;
}

static void dial(struct trunk *trunk)
{
    static const struct link_handlers handlers = {on_open, on_frame, on_close};
    struct bench *bench = trunk->fleet->bench;
    trunk->link = link_connect(&bench->loop, bench->node_site, &handlers, trunk);
}

static void dial_some(struct fleet *fleet)
{
    for (; fleet->dialling < MAX_DIALLING && fleet->dialled < trunk_count(fleet); fleet->dialling++)
        dial(&fleet->trunks[fleet->dialled++]);
}

void fleet_connect(struct fleet *fleet)
{
    for (const struct treap_node *at = fleet->runs.first; at; at = treap_next(at)) {
        GPtrArray **listed = &fleet->listed[run_at(at)->node];
        *listed = *listed ? *listed : g_ptr_array_new();
        g_ptr_array_add(*listed, &run_at(at)->key);
    }
    fleet->dialled = 0;
    dial_some(fleet);
}

/* The nodes take turns, so that each is heard from once in an interval. */
static void on_tick(uv_timer_t *timer)
{
    struct fleet *fleet = timer->data;
    uint32_t nodes = fleet->bench->workload->nodes;
    uint64_t interval_ms = fleet->heartbeat_interval * UINT64_C(1000);
    uint64_t passed_ms = MIN(uv_now(timer->loop) - fleet->ticked_ms, interval_ms);
    fleet->ticked_ms = uv_now(timer->loop);
    Heartbeat heartbeat = HEARTBEAT__INIT;
    heartbeat.load_hundredths = 100;
    for (fleet->owed += nodes * passed_ms; interval_ms && fleet->owed >= interval_ms;
         fleet->owed -= interval_ms)
        report(fleet, fleet->heartbeats++ % nodes, &REPORT(HEARTBEAT, heartbeat, &heartbeat));
}

struct fleet *fleet_create(struct bench *bench, uint32_t nodes_per_link)
{
    struct fleet *fleet = g_new(struct fleet, 1);
    *fleet = (struct fleet){bench, .nodes_per_link = nodes_per_link,
                            .listed = g_new0(GPtrArray *, bench->workload->nodes)};
    fleet->trunks = g_new(struct trunk, trunk_count(fleet));
    for (uint32_t i = 0; i < trunk_count(fleet); i++)
        fleet->trunks[i] = (struct trunk){fleet, .first_node = i * nodes_per_link};
    uv_timer_init(&bench->loop, &fleet->tick);
    fleet->tick.data = fleet;
    uv_timer_start(&fleet->tick, on_tick, TICK_MS, TICK_MS);
    return fleet;
}

void fleet_close(struct fleet *fleet)
{
    fleet->dialled = trunk_count(fleet);
    for (uint32_t i = 0; i < trunk_count(fleet); i++) {
        if (fleet->trunks[i].link)
            link_close(fleet->trunks[i].link);
    }
    uv_close((uv_handle_t *)&fleet->tick, NULL);
}

void fleet_destroy(struct fleet *fleet)
{
    for (struct run *run; (run = run_at(fleet->runs.first)); g_free(run))
        treap_remove(&fleet->runs, &run->place);
    for (uint32_t node = 0; node < fleet->bench->workload->nodes; node++)
        g_clear_pointer(&fleet->listed[node], g_ptr_array_unref);
    g_free(fleet->listed);
    g_free(fleet->trunks);
    g_free(fleet);
}

void fleet_end_jobs(struct fleet *fleet)
{
    fleet->ends_jobs = true;
    end_some(fleet);
}

const struct fleet_counts *fleet_counts(const struct fleet *fleet)
{
    return &fleet->counts;
}
