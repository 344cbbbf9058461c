/* One timer drives the connection: it makes the next attempt while there is no link, and beats
 * while there is one. A link that is given up is only closed, and its later calls are ignored. */
#include "craned/agent/agent.h"

#include <string.h>

#include "craned/agent/conf_cache.h"
#include "craned/agent/energy.h"
#include "craned/agent/gpus.h"
#include "craned/agent/handle.h"
#include "craned/agent/logbook.h"
#include "craned/agent/machine.h"
#include "craned/agent/pods.h"
#include "craned/agent/runs.h"
#include "craned/agent/upkeep.h"
#include "model/hardware.h"
#include "proto/link.h"
#include "util/log.h"
#include "util/topology.h"

#define FIRST_RETRY_MS 5
#define LAST_RETRY_MS 2000
#define WELCOME_BEAT_MS 10000 /* until a Welcome sets the interval */
#define SILENT_BEATS 3

struct agent {
    uv_loop_t *loop;
    struct node node;
    struct relay *relay;
    struct runs *runs;     /* NULL if it only relays */
    struct door *door;     /* likewise */
    struct gpus *gpus;     /* likewise */
    bool awaits_gpus;      /* before it first connects */
    struct upkeep *upkeep; /* NULL if it only relays */
    struct pods *pods;     /* likewise */
    bool awaits_check;     /* of its health, before it first registers. That may use the relay. */
    bool owes_hello;       /* meanwhile, on a link that is open */
    struct link *link;
    bool welcomed;
    uint32_t epoch; /* the highest of any leader */
    uv_timer_t *timer;
    uv_timer_t *cut_off_timer;
    uint64_t pause_after_ms;
    uint64_t retry_ms;
    uint64_t beat_ms;
    uint64_t heard_ms;
    Arena *welcome_arena; /* holds the node's configuration */
    char *problem;        /* as the last Hello told it */
    char *last_cause;     /* of a lost link: a repeat is not logged */
};

static void connect_link(uv_timer_t *timer);

static void send_report(struct agent *agent, Report *report)
{
    link_send(agent->link, FRAME_REPORT, 0, &report->base);
}

static void relay_through(struct agent *agent, struct link *link)
{
    if (agent->relay)
        relay_set_link(agent->relay, link);
}

static void retry_later(struct agent *agent, const char *cause)
{
    if (g_strcmp0(cause, agent->last_cause) != 0)
        log_warning("%s is not connected to the controller: %s", agent->node.name, cause);
    g_free(agent->last_cause);
    agent->last_cause = g_strdup(cause);
    agent->link = NULL;
    agent->owes_hello = false;
    relay_through(agent, NULL);
    agent->welcomed = false;
    if (agent->runs)
        runs_drop_unstarted(agent->runs);
    /* A random part keeps a cluster's agents from returning all at once. */
    uint64_t delay_ms = agent->retry_ms * g_random_double_range(0.5, 1);
    agent->retry_ms = MIN(agent->retry_ms * 3 / 2, LAST_RETRY_MS);
    uv_timer_start(agent->timer, connect_link, delay_ms, 0);
}

static void give_up_link(struct agent *agent, const char *cause)
{
    link_close(agent->link);
    retry_later(agent, cause);
}

/* This also holds after the agent itself was stopped: orders that waited so long may be void. */
static bool give_up_if_silent(struct agent *agent)
{
    bool is_silent = uv_now(agent->loop) - agent->heard_ms > SILENT_BEATS * agent->beat_ms;
    if (is_silent)
        give_up_link(agent, "it has been silent for too long");
    return is_silent;
}

/* A survey that failed is made again, since its cause may have gone. */
static const char *find_problem(Arena *arena, const struct node *node)
{
    if (*keeper_problem(node->keeper))
        keeper_survey(node->keeper, node->policy->confinement);
    const char *problem = keeper_problem(node->keeper);
    return *problem ? problem : machine_find_problem(arena, node->config);
}

/* Only a Hello can tell the controller of a problem, or of its end. */
static bool give_up_if_problem_changed(struct agent *agent)
{
    g_autoptr(Arena) arena = arena_create();
    bool changed = strcmp(agent->problem, find_problem(arena, &agent->node)) != 0;
    if (changed)
        give_up_link(agent, "the node's devices or cgroups have changed, so it registers again");
    return changed;
}

static void beat(uv_timer_t *timer)
{
    struct agent *agent = timer->data;
    if (give_up_if_silent(agent) || !agent->welcomed || give_up_if_problem_changed(agent))
        return;
    Vitals vitals;
    Heartbeat load = machine_measure_load(&vitals);
    if (agent->node.energy)
        energy_describe(agent->node.energy, &vitals);
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_HEARTBEAT;
    report.heartbeat = &load;
    send_report(agent, &report);
}

static void beat_every(struct agent *agent, uint64_t interval_ms)
{
    agent->beat_ms = interval_ms;
    agent->heard_ms = uv_now(agent->loop);
    uv_timer_start(agent->timer, beat, interval_ms, interval_ms);
}

static Hardware *find_hardware(Arena *arena, const Machine *machine)
{
    g_autoptr(GArray) processors = topology_read(TOPOLOGY_CPUSET, NULL);
    struct topology_shape shape =
        processors ? topology_shape(processors) : (struct topology_shape){1, machine->cpus, 1};
    Hardware *hardware = arena_message(arena, &hardware__descriptor);
    hardware->sockets = shape.sockets;
    hardware->cores_per_socket = shape.cores_per_socket;
    hardware->threads_per_core = shape.threads_per_core;
    hardware->memory_mib = machine->memory_mib;
    return hardware;
}

static void send_hello(struct agent *agent)
{
    const struct node *node = &agent->node;
    g_autoptr(Arena) arena = arena_create();
    g_free(agent->problem);
    agent->problem = g_strdup(find_problem(arena, node));
    if (*agent->problem)
        log_error("%s: %s", node->name, agent->problem);
    Hello hello = HELLO__INIT;
    hello.cluster = node->site->cluster_name;
    hello.node = node->config->name;
    hello.problem = agent->problem;
    hello.host = (char *)node->host;
    hello.wants_files = node->conf_cache != NULL;
    gpus_describe(agent->gpus, &hello);
    hello.machine = machine_describe(arena, node->policy);
    if (hardware_is_found(node->config))
        hello.machine->hardware = find_hardware(arena, hello.machine);
    hello.machine->agent_start_time = node->start_time;
    if (node->has_just_booted)
        hello.machine->boot_time = node->start_time;
    hello.machine->spool_dir = (char *)node->spool_dir;
    runs_describe(agent->runs, arena, &hello);
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_HELLO;
    report.hello = &hello;
    send_report(agent, &report);
}

static void note_connected(struct agent *agent)
{
    log_info("%s is connected to the controller", agent->node.name);
    g_clear_pointer(&agent->last_cause, g_free);
    agent->retry_ms = FIRST_RETRY_MS;
}

static void on_open(struct link *link, void *arg)
{
    struct agent *agent = arg;
    if (link != agent->link)
        return;
    relay_through(agent, link);
    agent->owes_hello = agent->awaits_check;
    if (agent->runs && !agent->awaits_check)
        send_hello(agent);
    if (agent->runs)
        return;
    uv_timer_stop(agent->timer);
    note_connected(agent);
}

static void keep_files(const struct agent *agent, const Welcome *welcome)
{
    g_autoptr(GError) error = NULL;
    if (agent->node.conf_cache && welcome->n_files &&
        !conf_cache_store(agent->node.conf_cache, welcome->files, welcome->n_files, &error))
        log_error("%s", error->message);
}

/* The controller resumes those that it still wants when the node registers again. */
static void on_cut_off(uv_timer_t *timer)
{
    struct agent *agent = timer->data;
    log_warning("%s pauses its jobs, since the controller may soon requeue them", agent->node.name);
    runs_pause_all(agent->runs);
    if (agent->welcomed)
        give_up_link(agent, "it has been silent for too long");
}

static void note_answer(struct agent *agent)
{
    if (agent->pause_after_ms)
        uv_timer_start(agent->cut_off_timer, on_cut_off, agent->pause_after_ms, 0);
    else
        uv_timer_stop(agent->cut_off_timer);
}

static void take_welcome(struct agent *agent, Arena *arena, const Welcome *welcome)
{
    bool is_deposed = welcome->epoch && welcome->epoch < agent->epoch;
    if (!welcome->node || !welcome->policy || is_deposed) {
        give_up_link(
            agent, is_deposed ? "it has been deposed: a later leader was heard"
                              : arena_printf(arena, "it refuses this node: %s", welcome->refusal));
        arena_destroy(arena);
        return;
    }
    agent->epoch = MAX(agent->epoch, welcome->epoch);
    agent->pause_after_ms = welcome->pause_after * UINT64_C(1000);
    note_answer(agent);
    agent->node.config = welcome->node;
    agent->node.policy = welcome->policy;
    agent->node.grant_key = welcome->grant_key;
    keeper_survey(agent->node.keeper, welcome->policy->confinement);
    g_clear_pointer(&agent->welcome_arena, arena_destroy);
    agent->welcome_arena = arena;
    beat_every(agent, MAX(welcome->heartbeat_interval, 1) * 1000ull);
    gpus_refresh(agent->gpus);
    upkeep_refresh(agent->upkeep);
    keep_files(agent, welcome);
    if (agent->welcomed && agent->node.logbook) /* so this is for a reconfiguration */
        logbook_refresh(agent->node.logbook);
    if (give_up_if_problem_changed(agent) || agent->welcomed)
        return;
    agent->welcomed = true;
    note_connected(agent);
    runs_repeat_ends(agent->runs);
}

static void take_order(struct agent *agent, const struct frame *frame)
{
    g_autoptr(Arena) arena = arena_create();
    Order *order = arena_unpack(arena, &order__descriptor, frame->body, frame->length);
    if (order && order->what_case == ORDER__WHAT_NO_COPYING)
        pods_note_end(agent->pods, order->no_copying);
    if (!order)
        give_up_link(agent, "it sent an order that cannot be decoded");
    else if (order->what_case == ORDER__WHAT_WELCOME)
        take_welcome(agent, g_steal_pointer(&arena), order->welcome);
    else if (order->what_case == ORDER__WHAT__NOT_SET && order->base.n_unknown_fields)
        log_sparingly(LOG_LEVEL_WARNING, "an order of a later release (kind %u) is passed over",
                      order->base.unknown_fields->tag);
    else if (order->what_case == ORDER__WHAT_HEARTBEAT)
        note_answer(agent);
    else if (order->what_case == ORDER__WHAT_LOG_LEVEL)
        log_set_level(MIN(order->log_level, LOG_LEVEL_DEBUG));
    else if (order->what_case == ORDER__WHAT_CHECK_HEALTH)
        upkeep_check_health(agent->upkeep);
    else if (order->what_case == ORDER__WHAT_REBOOT)
        upkeep_reboot(agent->upkeep);
    else if (order->what_case == ORDER__WHAT_EXIT)
        uv_stop(agent->loop);
    else
        runs_obey(agent->runs, g_steal_pointer(&arena), order);
}

static void on_frame(struct link *link, const struct frame *frame, void *arg)
{
    struct agent *agent = arg;
    if (link != agent->link || (agent->runs && give_up_if_silent(agent)))
        return;
    agent->heard_ms = uv_now(agent->loop);
    if (frame->kind == FRAME_ORDER && agent->runs)
        take_order(agent, frame);
    else if (frame->kind == FRAME_REPLY && agent->relay)
        relay_take_reply(agent->relay, frame);
}

static void on_close(struct link *link, const char *cause, void *arg)
{
    struct agent *agent = arg;
    if (link == agent->link)
        retry_later(agent, cause ? cause : "it closed the connection");
}

static void connect_link(uv_timer_t *timer)
{
    static const struct link_handlers handlers = {on_open, on_frame, on_close};
    struct agent *agent = timer->data;
    beat_every(agent, WELCOME_BEAT_MS);
    agent->link = link_connect(agent->loop, agent->node.site, &handlers, agent);
}

static void on_ended(const Ended *ended, void *arg)
{
    struct agent *agent = arg;
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_ENDED;
    report.ended = (Ended *)ended;
    if (agent->welcomed)
        send_report(agent, &report);
}

static void on_copying(const RunKey *job, void *arg)
{
    struct agent *agent = arg;
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_COPYING;
    report.copying = (RunKey *)job;
    if (agent->welcomed)
        send_report(agent, &report);
}

static void on_opened(const Opened *opened, void *arg)
{
    struct agent *agent = arg;
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_OPENED;
    report.opened = (Opened *)opened;
    if (*opened->failure)
        log_error("job %u: %s", opened->run->job, opened->failure);
    if (agent->welcomed)
        send_report(agent, &report);
}

static void on_stuck(const RunKey *run, bool is_new, void *arg)
{
    struct agent *agent = arg;
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_STUCK;
    report.stuck = (RunKey *)run;
    if (is_new)
        upkeep_report_stuck(agent->upkeep, run);
    if (agent->welcomed)
        send_report(agent, &report);
}

static void on_check_due(void *arg)
{
    struct agent *agent = arg;
    Report report = REPORT__INIT;
    report.what_case = REPORT__WHAT_HEALTH_CHECK_IS_DUE;
    if (agent->welcomed)
        send_report(agent, &report);
}

static void on_checked(void *arg)
{
    struct agent *agent = arg;
    if (agent->owes_hello)
        send_hello(agent);
    agent->awaits_check = agent->owes_hello = false;
}

static void on_dropped(void *arg)
{
    struct agent *agent = arg;
    if (agent->link)
        give_up_link(agent, "a job must be sent again, so the node registers again");
}

static void on_visitor(struct visitor *visitor, void *arg)
{
    runs_admit(((struct agent *)arg)->runs, visitor);
}

static void on_other_gpus(void *arg)
{
    struct agent *agent = arg;
    if (agent->awaits_gpus)
        uv_timer_start(agent->timer, connect_link, 0, 0);
    else if (agent->link)
        give_up_link(agent, "the node's GPUs have changed, so it registers again");
    agent->awaits_gpus = false;
}

struct agent *agent_create(uv_loop_t *loop, const struct node *node, struct relay *relay,
                           GError **error)
{
    static const struct runs_handlers handlers = {on_ended, on_dropped, on_copying, on_opened,
                                                  on_stuck};
    static const struct upkeep_handlers upkeep_handlers = {on_check_due, on_checked};
    struct agent *agent = g_new(struct agent, 1);
    *agent =
        (struct agent){.loop = loop, .node = *node, .relay = relay, .retry_ms = FIRST_RETRY_MS};
    if (node->config) {
        agent->node.keeper = keeper_create(node->site->cluster_name, node->name, node->spool_dir);
        keeper_survey(agent->node.keeper, node->policy->confinement);
    }
    if (node->config && !(agent->runs = runs_create(loop, &agent->node, &handlers, agent, error))) {
        keeper_destroy(agent->node.keeper, true);
        g_free(agent);
        return NULL;
    }
    if (agent->runs)
        agent->node.energy = energy_create(loop, &agent->node);
    if (agent->runs)
        agent->door = door_open(loop, node->site, node->config, on_visitor, agent);
    agent->timer = handle_create_timer(loop, agent);
    agent->cut_off_timer = handle_create_timer(loop, agent);
    if (agent->runs)
        agent->gpus = gpus_create(loop, &agent->node, agent->runs, on_other_gpus, agent);
    if (agent->runs)
        agent->upkeep = upkeep_create(loop, &agent->node, &upkeep_handlers, agent);
    if (agent->runs)
        agent->pods = pods_create(loop, &agent->node, on_copying, agent);
    agent->awaits_check = agent->upkeep && upkeep_check_health(agent->upkeep);
    agent->awaits_gpus = node->config && node->config->detects_gpus;
    if (!agent->awaits_gpus)
        uv_timer_start(agent->timer, connect_link, 0, 0);
    return agent;
}

void agent_close(struct agent *agent)
{
    agent->welcomed = false;
    relay_through(agent, NULL);
    g_clear_pointer(&agent->link, link_close);
    g_clear_pointer(&agent->door, door_close);
    if (agent->runs)
        keeper_destroy(agent->node.keeper, runs_are_idle(agent->runs));
    g_clear_pointer(&agent->gpus, gpus_destroy);
    g_clear_pointer(&agent->upkeep, upkeep_destroy);
    g_clear_pointer(&agent->pods, pods_destroy);
    g_clear_pointer(&agent->runs, runs_destroy);
    g_clear_pointer(&agent->node.energy, energy_destroy);
    handle_destroy(agent->timer);
    handle_destroy(agent->cut_off_timer);
}

void agent_destroy(struct agent *agent)
{
    g_clear_pointer(&agent->welcome_arena, arena_destroy);
    g_free(agent->problem);
    g_free(agent->last_cause);
    g_free(agent);
}
