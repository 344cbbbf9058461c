#include "ctld/server/server.h"

#include <unistd.h>

#include "ctld/customs/customs.h"
#include "ctld/failover/tenure.h"
#include "ctld/server/agents.h"
#include "ctld/server/auditing.h"
#include "ctld/server/events.h"
#include "ctld/server/follower.h"
#include "ctld/server/groups.h"
#include "ctld/server/guests.h"
#include "ctld/server/launch.h"
#include "ctld/server/launchers.h"
#include "ctld/server/leadership.h"
#include "ctld/server/orders.h"
#include "ctld/server/outbox.h"
#include "ctld/server/plugins.h"
#include "ctld/server/predictor.h"
#include "ctld/server/reload.h"
#include "ctld/server/requests.h"
#include "ctld/server/room.h"
#include "ctld/server/site_work.h"
#include "ctld/server/statistics.h"
#include "ctld/server/tokens.h"
#include "ctld/server/turns.h"
#include "ctld/server/user_ids.h"
#include "ctld/server/waiters.h"
#include "ctld/state/state.h"
#include "ctld/watch/watch.h"
#include "proto/credential.h"
#include "util/error.h"
#include "util/log.h"

/* The loop wakes at least this often, to notice a clock that was set, silence, and free space. */
enum {
    MAX_SLEEP_MS = 1000,
    CLOSING_PATIENCE_MS = 1000,
    STEPPING_DOWN_PATIENCE_MS = 5000, /* longer than a link lingers */
    FLOOD_FRAMES = 64,
    FLOOD_PATIENCE_US = 20000,
};

static void replay(const Record *record, struct record_place place, void *server)
{
    watch_replay(server, record, place);
    state_apply(((struct server *)server)->state, record, place);
}

static void on_commit(void *server)
{
    uv_async_send(&((struct server *)server)->committed);
}

static struct record_place append(const Record *record, void *server)
{
    watch_foresee(server, record);
    customs_foresee(((struct server *)server)->customs, record);
    return journal_append(((struct server *)server)->journal, record);
}

static void observe(const Record *record, void *arg)
{
    struct server *server = arg;
    Record__WhatCase what = record->what_case;
    orders_follow(server, record);
    waiters_follow(server, record);
    if (server->guests)
        guests_follow(server, record);
    site_work_follow(server, record);
    predictor_follow(server->predictor, record);
    events_log(server->state, record);
    statistics_follow(server, record);
    customs_follow(server->customs, record);
    if (what == RECORD__WHAT_CONFIGURED || what == RECORD__WHAT_NODE_CONFIG ||
        what == RECORD__WHAT_PARTITION || what == RECORD__WHAT_PARTITION_DELETED)
        server->totals = NULL;
}

static void on_open(struct link *link, void *server)
{
    struct peer *peer = peer_create(link);
    peer->serial = ++((struct server *)server)->last_serial;
    link_set_data(link, peer);
}

static void on_frame(struct link *link, const struct frame *frame, void *arg)
{
    struct server *server = arg;
    if (server->closing)
        return;
    server->frames_in_turn++;
    if (frame->kind == FRAME_REQUEST && !leadership_is_sure(server)) {
        link_send_refusal(link, frame->tag, STATUS__UNREACHABLE, "it is not sure that it leads");
    } else if (frame->kind == FRAME_REQUEST) {
        turns_receive(server->turns, link_data(link), frame);
    } else if (frame->kind == FRAME_REPORT && link_peer_is_trusted(link)) {
        policy_set_time(server->policy, server_clock());
        agents_receive(server, link_data(link), frame);
        arena_clear(server->arena);
    } else {
        link_close(link);
    }
}

static void on_close(struct link *link, const char *cause, void *server)
{
    struct peer *peer = link_data(link);
    if (!peer)
        return;
    agents_forget(server, peer, cause);
    launchers_forget(server, peer);
    peer->link = NULL;
    peer_unref(peer);
}

static void on_alarm(uv_timer_t *alarm G_GNUC_UNUSED)
{
}

static void set_alarm(struct server *server, uint64_t most_ms)
{
    int64_t next = MIN(policy_next_run(server->policy), server->policy->now + 2);
    int64_t wait_ms = server->stirred_jobs->len ? 0 : next * 1000 - g_get_real_time() / 1000;
    uv_timer_start(&server->alarm, on_alarm, CLAMP(wait_ms, 0, (int64_t)MIN(most_ms, MAX_SLEEP_MS)),
                   0);
}

/* A pass costs as much for a few ends as for many, so it waits a little for a flood to be read. */
static bool is_flooded(struct server *server)
{
    bool flooded = server->frames_in_turn >= FLOOD_FRAMES &&
                   g_get_monotonic_time() - server->last_pass_end < FLOOD_PATIENCE_US;
    server->frames_in_turn = 0;
    return flooded;
}

/* Runs after each batch of inputs, before the loop sleeps. */
static void on_turn(uv_prepare_t *handle)
{
    struct server *server = handle->data;
    g_autoptr(GError) error = NULL;
    if (!leadership_tend(server)) {
        uv_stop(server->loop);
        return;
    }
    policy_set_time(server->policy, server_clock());
    if (is_flooded(server))
        policy_prepare(server->policy);
    else
        statistics_run_policy(server);
    waiters_tend(server, requests_answer);
    orders_send_probes(server);
    launchers_tend(server);
    customs_run(server->customs);
    if (!journal_advance(server->journal, &error)) {
        log_error("%s. The controller stops, having acknowledged only what is durable",
                  error->message);
        server->failed = true;
        uv_stop(server->loop);
        return;
    }
    outbox_release(server);
    site_work_tend(server);
    if (server->journal_problem || journal_is_stalled(server->journal) ||
        server->room_checked_at != journal_last_appended(server->journal))
        room_check(server, 0, NULL);
    snapshots_tend(&server->snapshots, server->journal, uv_now(server->loop));
    follower_tend(server);
    customs_tend(server->customs);
    uint64_t watch_due_ms = watch_tend(server);
    statistics_end_turn(server);
    set_alarm(server, watch_due_ms);
}

/* Only just after reading: a controller that was itself held up must not blame its agents. */
static void on_read(uv_check_t *handle)
{
    agents_drop_silent(handle->data);
}

static bool make_grant_key(struct server *server, GError **error)
{
    uint8_t key[CREDENTIAL_KEY_BYTES];
    if (server->state->grant_key)
        return true;
    if (getentropy(key, sizeof key) < 0)
        return fail_errno(error, "cannot make a key");
    policy_set_grant_key(server->policy, (ProtobufCBinaryData){sizeof key, key});
    return true;
}

static struct journal *open_journal(struct server *server, GError **error)
{
    const Site *site = server->setup.site;
    struct succession *succession = server->setup.succession;
    struct journal_setup setup = {site->state_dir, site->snapshot_after_bytes, replay, on_commit,
                                  server};
    if (!succession)
        return journal_open(&setup, error);
    return journal_succeed(&setup, g_steal_pointer(&succession->store),
                           &tenure_office(succession->tenure)->fence, error);
}

static bool configure(struct server *server, GError **error)
{
    const struct succession *succession = server->setup.succession;
    if (!succession || succession->is_restart || !server->state->cluster)
        return policy_configure(server->policy, server->setup.cluster, error);
    policy_keep_configuration(server->policy);
    return true;
}

static bool recover(struct server *server, GError **error)
{
    const Site *site = server->setup.site;
    const Cluster *cluster = server->setup.cluster;
    server->journal = open_journal(server, error);
    if (!server->journal)
        return false;
    const Cluster *before = server->state->cluster;
    if (before && !g_str_equal(before->name, cluster->name))
        return fail(error, "%s holds the state of the cluster %s, and this is %s", site->state_dir,
                    before->name, cluster->name);
    log_info("recovered %zu jobs", job_table_size(server->state->jobs));
    server->policy =
        policy_create(server->state, (struct policy_host){append, observe, server}, server_clock());
    site_work_begin(server);
    return configure(server, error) && make_grant_key(server, error) &&
           journal_sync(server->journal, error);
}

static bool start_listening(struct server *server, GError **error)
{
    static const struct link_handlers handlers = {on_open, on_frame, on_close};
    const Site *site = server->setup.site;
    g_autofree char *path = g_build_filename(site->run_dir, CONTROLLER_SOCKET, NULL);
    if (site->port &&
        !(server->remote = listener_create_remote(server->loop, site, &handlers, server, error)))
        return false;
    if (server->remote)
        listener_answer_seekers(server->remote, leadership_is_sure);
    server->local = listener_create_local(server->loop, site, path, &handlers, server, error);
    return server->local;
}

struct server *server_create(uv_loop_t *loop, const struct server_setup *setup, GError **error)
{
    struct server *server = g_new(struct server, 1);
    *server = (struct server){
        .loop = loop,
        .setup = *setup,
        .state = setup->succession ? setup->succession->state : state_create(),
        .arena = arena_create(),
        .start_time = server_clock(),
        .own_uid = geteuid(),
        .agents = g_hash_table_new(g_str_hash, g_str_equal),
        .recent_blobs = launch_create_cache(),
        .hellos = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .launchers = launchers_create(),
        .waiters = waiters_create(),
        .waiter_bytes = g_hash_table_new(NULL, NULL),
        .stirred_jobs = g_array_new(false, false, sizeof(uint32_t)),
        .groups = groups_create(),
        .follower = follower_create(),
        .statistics = statistics_create(),
        .watch = watch_create(setup->succession ? setup->succession->chronicle : NULL),
        .totals_arena = arena_create(),
    };
    uv_prepare_init(loop, &server->turn);
    uv_check_init(loop, &server->read);
    uv_timer_init(loop, &server->alarm);
    uv_async_init(loop, &server->committed, NULL);
    server->turn.data = server->read.data = server;
    server->user_ids = user_ids_create(server);
    server->predictor = predictor_create(server);
    server->turns = turns_create(server);
    server->customs = customs_create(server);
    if (!recover(server, error) || !start_listening(server, error)) {
        server_destroy(server);
        return NULL;
    }
    server->setup.cluster = NULL;
    plugins_begin(server);
    events_warn_of_missing_qos(server->state);
    user_ids_refresh_all(server->user_ids);
    uv_prepare_start(&server->turn, on_turn);
    uv_check_start(&server->read, on_read);
    return server;
}

void server_reconfigure(struct server *server)
{
    auditing_note_event(server, "a signal asked for the configuration to be read again");
    reload_request(server, NULL);
}

void server_reopen_logs(struct server *server)
{
    log_reopen();
    customs_reopen(server->customs);
}

static void close_journal(struct server *server)
{
    g_autoptr(GError) error = NULL;
    snapshots_abandon(&server->snapshots);
    if (!server->journal_problem && journal_sync(server->journal, NULL))
        outbox_release(server);
    customs_tend(server->customs);
    if (!journal_close(g_steal_pointer(&server->journal), &error) && !server->failed) {
        log_error("%s", error->message);
        server->failed = true;
    }
}

static void on_impatience(uv_timer_t *timer)
{
    uv_stop(timer->loop);
}

/* A link whose peer reads nothing would never close. */
static void close_handles(struct server *server)
{
    g_clear_pointer(&server->local, listener_destroy);
    g_clear_pointer(&server->remote, listener_destroy);
    uv_close((uv_handle_t *)&server->turn, NULL);
    uv_close((uv_handle_t *)&server->read, NULL);
    uv_close((uv_handle_t *)&server->committed, NULL);
    uv_timer_start(&server->alarm, on_impatience,
                   server->setup.succession ? STEPPING_DOWN_PATIENCE_MS : CLOSING_PATIENCE_MS, 0);
    uv_unref((uv_handle_t *)&server->alarm);
    uv_run(server->loop, UV_RUN_DEFAULT);
    uv_close((uv_handle_t *)&server->alarm, NULL);
    uv_run(server->loop, UV_RUN_NOWAIT);
}

bool server_destroy(struct server *server)
{
    server->closing = true;
    reload_abandon(server);
    leadership_end(server);
    tokens_abandon(server);
    g_queue_clear_full(&server->sign_ins, g_free);
    turns_destroy(server->turns);
    site_work_end(server);
    user_ids_destroy(server->user_ids);
    g_clear_pointer(&server->predictor, predictor_destroy);
    g_hash_table_unref(server->groups);
    g_hash_table_remove_all(server->waiters);
    if (server->journal)
        close_journal(server);
    customs_destroy(server->customs);
    close_handles(server);
    outbox_clear(server);
    follower_destroy(server->follower);
    watch_destroy(server->watch);
    g_clear_pointer(&server->policy, policy_destroy);
    g_clear_pointer(&server->plugin, plugin_destroy);
    state_destroy(server->state);
    g_hash_table_unref(server->waiters);
    g_clear_pointer(&server->guests, guests_destroy);
    g_hash_table_unref(server->waiter_bytes);
    launchers_destroy(server->launchers);
    launch_destroy_cache(server->recent_blobs);
    g_array_unref(server->stirred_jobs);
    g_queue_clear_full(&server->probes, g_free);
    statistics_destroy(server->statistics);
    g_hash_table_unref(server->agents);
    g_hash_table_unref(server->hellos);
    arena_destroy(server->totals_arena);
    arena_destroy(server->arena);
    g_free(server->journal_problem);
    bool sound = !server->failed;
    g_free(server);
    return sound;
}
