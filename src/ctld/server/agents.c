#include "ctld/server/agents.h"

#include <string.h>

#include "ctld/policy/duties.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/runs.h"
#include "ctld/policy/steps.h"
#include "ctld/policy/stuck.h"
#include "ctld/server/leadership.h"
#include "ctld/server/orders.h"
#include "ctld/server/outbox.h"
#include "ctld/server/site_work.h"
#include "ctld/server/waiters.h"
#include "util/log.h"

enum {
    MAX_HEARTBEAT_SECONDS = 30,
    HEARTBEATS_PER_TIMEOUT = 4,
    HEARTBEATS_MISSED = 3, /* before the link is given up */
};

static uint32_t heartbeat_interval(const struct server *server)
{
    uint32_t timeout = server->state->cluster->policy->node_timeout;
    const Failover *failover = server->setup.site->failover;
    /* Their silence is how a leader learns that it is cut off. */
    uint32_t most =
        failover ? MIN(2 * failover->lease, MAX_HEARTBEAT_SECONDS) : MAX_HEARTBEAT_SECONDS;
    return timeout ? CLAMP(timeout / HEARTBEATS_PER_TIMEOUT, 1, most) : most;
}

/* Shortly before the node would be given up. */
static uint32_t pause_after(const struct server *server)
{
    int64_t timeout = server->state->cluster->policy->node_timeout;
    int64_t interval = heartbeat_interval(server);
    if (!timeout || !server->setup.site->pauses_cut_off_jobs)
        return 0;
    return (uint32_t)MAX(timeout - interval - 1, 2 * interval);
}

static void welcome(struct server *server, struct peer *agent, const struct node *node)
{
    Welcome message = WELCOME__INIT;
    message.pause_after = pause_after(server);
    message.epoch = leadership_prove(server);
    message.node = node->config;
    message.policy = server->state->cluster->launch;
    message.heartbeat_interval = heartbeat_interval(server);
    message.grant_key = state_grant_key(server->state);
    message.files = site_work_files(server)->files;
    message.n_files = agent->wants_files ? site_work_files(server)->n_files : 0;
    outbox_order(server, agent, &ORDER(WELCOME, welcome, &message));
}

static void forget_node(struct server *server, struct peer *peer, const char *cause)
{
    if (!peer->node)
        return;
    g_autofree char *name = g_steal_pointer(&peer->node);
    const struct node *node = state_node(server->state, name);
    int64_t silence = (int64_t)(uv_now(server->loop) - peer->last_heard_ms) / 1000;
    log_info("the agent of node %s has gone%s%s", name, cause ? ": " : "", cause ? cause : "");
    g_hash_table_remove(server->agents, name);
    g_queue_unlink(&server->by_silence, &peer->by_silence);
    if (node)
        nodes_lose_contact(server->policy, node, server->policy->now - silence);
}

void agents_forget(struct server *server, struct peer *peer, const char *cause)
{
    g_autoptr(GHashTable) lines = g_steal_pointer(&peer->lines);
    forget_node(server, peer, cause);
    if (!lines)
        return;
    GHashTableIter all;
    g_hash_table_iter_init(&all, lines);
    for (void *line; g_hash_table_iter_next(&all, NULL, &line);)
        forget_node(server, line, cause);
}

static void end_line(void *line)
{
    ((struct peer *)line)->link = NULL;
    peer_unref(line);
}

static struct peer *line_of(struct peer *trunk, uint32_t tag)
{
    if (!trunk->lines)
        trunk->lines = g_hash_table_new_full(NULL, NULL, NULL, end_line);
    struct peer *line = g_hash_table_lookup(trunk->lines, GUINT_TO_POINTER(tag));
    if (!line) {
        line = peer_create(trunk->link);
        line->trunk = peer_ref(trunk);
        line->tag = tag;
        line->serial = trunk->serial;
        g_hash_table_insert(trunk->lines, GUINT_TO_POINTER(tag), line);
    }
    return line;
}

static void send_refusal(const struct peer *peer, const char *cause)
{
    Welcome message = WELCOME__INIT;
    message.refusal = (char *)cause;
    link_send(peer->link, FRAME_ORDER, peer->tag, &ORDER(WELCOME, welcome, &message).base);
}

/* A line's peer may be freed. With no cause, it has been told already. */
static void hang_up(struct server *server, struct peer *peer, const char *cause)
{
    forget_node(server, peer, cause);
    if (peer->trunk && cause)
        send_refusal(peer, cause);
    if (peer->trunk)
        g_hash_table_remove(peer->trunk->lines, GUINT_TO_POINTER(peer->tag));
    else
        link_close(peer->link);
}

static void turn_away(struct server *server, struct peer *peer, const char *cause)
{
    log_warning("an agent was turned away: %s", cause);
    send_refusal(peer, cause);
    hang_up(server, peer, NULL);
}

/* One that was held up while its node rebooted would pass for news of another reboot, and the
 * node's jobs would be started elsewhere while they run. A live agent just dials again. */
static bool is_overtaken(const struct server *server, const struct peer *peer, const Hello *hello)
{
    uint32_t latest = GPOINTER_TO_UINT(g_hash_table_lookup(server->hellos, hello->node));
    return latest - peer->serial - 1 < server->last_serial - peer->serial; /* serials wrap */
}

static const char *objection_to(const struct server *server, const struct peer *peer,
                                const Hello *hello)
{
    const char *cluster = server->state->cluster->name;
    if (strcmp(hello->cluster, cluster) != 0)
        return arena_printf(server->arena, "node %s is of the cluster %s, and this is %s",
                            hello->node, hello->cluster, cluster);
    if (!state_node(server->state, hello->node))
        return arena_printf(server->arena, "the controller's configuration has no node %s",
                            hello->node);
    if (g_hash_table_contains(server->hellos, hello->node) && is_overtaken(server, peer, hello))
        return arena_printf(server->arena, "node %s has connected again since", hello->node);
    return peer->node || !hello->machine ? "its hello is malformed or repeated" : NULL;
}

static void reconcile(struct server *server, struct peer *agent, const struct node *node,
                      const Hello *hello)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < hello->n_runs; i++) {
        struct job *job = runs_find(server->state, hello->runs[i], hello->node);
        const Step *step = steps_find(server->state, hello->runs[i]);
        Stop stop = STOP__INIT;
        stop.run = hello->runs[i];
        stop.cause = STOP__CAUSE__UNWANTED;
        if (stop.run->step == STAY_STEP && runs_job(server->state, stop.run))
            continue;
        if (job)
            g_hash_table_add(known, job);
        else if (!step || !steps_await(server->policy, step, hello->node))
            outbox_order(server, agent, &ORDER(STOP, stop, &stop));
    }
    FOR_EACH_TENANT (tenant, node) {
        duties_repeat(server->policy, tenant->job, node);
        orders_repeat(server, agent, tenant->job, g_hash_table_contains(known, tenant->job));
    }
}

static void on_hello(struct server *server, struct peer *peer, const Hello *hello)
{
    const char *objection = objection_to(server, peer, hello);
    if (objection) {
        turn_away(server, peer, objection);
        return;
    }
    const struct node *node = state_node(server->state, hello->node);
    struct peer *earlier = g_hash_table_lookup(server->agents, hello->node);
    if (earlier)
        hang_up(server, earlier, "it has connected again");
    g_hash_table_insert(server->hellos, g_strdup(hello->node), GUINT_TO_POINTER(peer->serial));
    nodes_register(server->policy, node, hello);
    g_autofree char *address = link_peer_address(peer->link);
    nodes_note_address(server->policy, node, hello->host, address);
    peer->wants_files = hello->wants_files;
    peer->node = g_strdup(hello->node);
    peer->last_heard_ms = uv_now(server->loop);
    g_hash_table_insert(server->agents, peer->node, peer);
    g_queue_push_tail_link(&server->by_silence, &peer->by_silence);
    log_info("node %s has registered, with %zu runs", hello->node, hello->n_runs);
    if (node->status->invalid)
        log_error("node %s cannot be used: %s", hello->node, node->status->reason);
    welcome(server, peer, node);
    reconcile(server, peer, node, hello);
}

static void on_heartbeat(struct server *server, struct peer *agent, Heartbeat *heartbeat)
{
    Machine *machine =
        nodes_presence(server->policy, state_node(server->state, agent->node))->machine;
    machine->load_hundredths = heartbeat->load_hundredths;
    machine->free_memory_mib = heartbeat->free_memory_mib;
    if (machine->vitals && heartbeat->vitals) {
        *machine->vitals = *heartbeat->vitals;
        machine->vitals->base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&vitals__descriptor);
    }
    link_send(agent->link, FRAME_ORDER, agent->tag, &ORDER(HEARTBEAT, heartbeat, heartbeat).base);
}

static void on_ended(struct server *server, struct peer *agent, const Ended *ended)
{
    const struct job *job = runs_find(server->state, ended->run, agent->node);
    const Step *step = steps_find(server->state, ended->run);
    const struct node *node = state_node(server->state, agent->node);
    stuck_note_end(server->policy, node, ended->run);
    if (ended->run->step == STAY_STEP) {
        duties_note_closed(server->policy, node, ended);
        return;
    }
    if (step) { /* it is forgotten once the whole step has ended */
        steps_note_end(server->policy, step, agent->node, ended->outcome);
        return;
    }
    if (job && ended->outcome->fault == OUTCOME__FAULT__NODE) {
        log_error("node %s could not start job %u: %s", agent->node, job->id,
                  ended->outcome->detail);
        nodes_drain_after_fault(server->policy, node, ended->outcome->detail);
    }
    if (job)
        runs_end(server->policy, job, ended->outcome);
    outbox_order(server, agent, &ORDER(FORGET, forget, ended->run));
}

static void on_copying(struct server *server, struct peer *agent, RunKey *key)
{
    const struct job *job = runs_job(server->state, key);
    if (!job || job->progress.completing)
        outbox_order(server, agent, &ORDER(NO_COPYING, no_copying, key));
}

static void on_site_report(struct server *server, struct peer *agent, const Report *report)
{
    const struct node *node = state_node(server->state, agent->node);
    if (report->what_case == REPORT__WHAT_OPENED && report->opened->run) {
        duties_note_opened(server->policy, node, report->opened);
        waiters_stir(server, report->opened->run->job);
    } else if (report->what_case == REPORT__WHAT_STUCK) {
        stuck_note(server->policy, node, report->stuck);
    } else if (report->what_case == REPORT__WHAT_HEALTH_CHECK_IS_DUE &&
               nodes_want_health_check(server->policy, node)) {
        outbox_order(server, agent, &ORDER(CHECK_HEALTH, check_health, true));
    }
}

void agents_receive(struct server *server, struct peer *peer, const struct frame *frame)
{
    Report *report = arena_unpack(server->arena, &report__descriptor, frame->body, frame->length);
    peer = frame->tag ? line_of(peer, frame->tag) : peer;
    if (peer->node) {
        peer->last_heard_ms = uv_now(server->loop);
        g_queue_unlink(&server->by_silence, &peer->by_silence);
        g_queue_push_tail_link(&server->by_silence, &peer->by_silence);
    }
    if (report && report->what_case == REPORT__WHAT_HELLO)
        on_hello(server, peer, report->hello);
    else if (!report || !peer->node)
        hang_up(server, peer, "it sent a malformed report");
    else if (report->what_case == REPORT__WHAT_HEARTBEAT)
        on_heartbeat(server, peer, report->heartbeat);
    else if (report->what_case == REPORT__WHAT_ENDED && report->ended->run &&
             report->ended->outcome)
        on_ended(server, peer, report->ended);
    else if (report->what_case == REPORT__WHAT_COPYING)
        on_copying(server, peer, report->copying);
    else if (report->base.n_unknown_fields)
        log_sparingly(LOG_LEVEL_WARNING, "node %s sent a report of a later release (kind %u)",
                      peer->node, report->base.unknown_fields->tag);
    else
        on_site_report(server, peer, report);
}

void agents_drop_silent(struct server *server)
{
    uint64_t patience_ms = (uint64_t)heartbeat_interval(server) * HEARTBEATS_MISSED * 1000;
    for (struct peer *agent; (agent = g_queue_peek_head(&server->by_silence)) &&
                             uv_now(server->loop) - agent->last_heard_ms > patience_ms;) {
        hang_up(server, agent, "it has stopped responding");
        if (link_is_remote(agent->link))
            leadership_note_silence(server);
    }
}

void agents_welcome_all(struct server *server)
{
    for (GList *next, *at = server->by_silence.head; at; at = next) {
        struct peer *agent = at->data;
        const struct node *node = state_node(server->state, agent->node);
        next = at->next;
        agent->last_heard_ms = uv_now(server->loop); /* its interval may have been longer */
        if (node)
            welcome(server, agent, node);
        else
            hang_up(server, agent, "its node is no longer configured");
    }
}

void agents_broadcast(struct server *server, const char *nodes, const Order *order)
{
    g_autoptr(GPtrArray) named = g_ptr_array_new();
    state_collect_nodes(server->state, nodes, named);
    const GPtrArray *chosen = *nodes ? named : server->state->nodes;
    for (size_t i = 0; i < chosen->len; i++) {
        const struct node *node = chosen->pdata[i];
        struct peer *agent = g_hash_table_lookup(server->agents, node->config->name);
        if (agent)
            outbox_order(server, agent, order);
    }
}
