#include "ctld/server/reload.h"

#include "ctld/server/agents.h"
#include "ctld/server/events.h"
#include "ctld/server/groups.h"
#include "ctld/server/outbox.h"
#include "ctld/server/plugins.h"
#include "ctld/server/site_work.h"
#include "ctld/server/user_ids.h"
#include "proto/offload.h"
#include "proto/status.h"
#include "util/log.h"

enum {
    DEADLINE_SECONDS = 60
};

struct asker {
    struct peer *peer; /* NULL for a signal */
    uint32_t tag;
    bool served; /* by the reading under way */
};

struct reading {
    struct server_setup setup;
    Arena *arena;
    const Cluster *cluster;
    struct plugin *plugin;
    GError *error;
};

static void read_files(void *data)
{
    struct reading *reading = data;
    reading->cluster =
        reading->setup.reload(reading->arena, reading->setup.reload_arg, &reading->error);
    if (reading->cluster)
        reading->plugin = plugins_load(reading->cluster, &reading->error);
}

static void reading_destroy(void *data)
{
    struct reading *reading = data;
    g_clear_error(&reading->error);
    g_clear_pointer(&reading->plugin, plugin_destroy);
    arena_destroy(reading->arena);
    g_free(reading);
}

static bool take_effect(struct server *server, struct reading *reading, GError **error)
{
    if (!reading || !reading->cluster || reading->error)
        return refuse(error, STATUS__BAD_CONFIGURATION, "%s",
                      reading ? reading->error->message : "reading the files took too long");
    if (!g_str_equal(reading->cluster->name, server->state->cluster->name))
        return refuse(error, STATUS__BAD_CONFIGURATION,
                      "the cluster's name cannot change while it runs");
    if (!policy_configure(server->policy, reading->cluster, error))
        return false;
    plugins_use(server, g_steal_pointer(&reading->plugin));
    events_warn_of_missing_qos(server->state);
    groups_forget(server);
    user_ids_refresh_all(server->user_ids);
    site_work_keep_files(server, reading->cluster);
    agents_welcome_all(server);
    return true;
}

static void drop_first_asker(struct server *server)
{
    g_autofree struct asker *asker = g_queue_pop_head(&server->reloads);
    g_clear_pointer(&asker->peer, peer_unref);
}

static void begin_reading(struct server *server);

static void finish_reading(void *data, void *arg)
{
    struct server *server = arg;
    g_autoptr(GError) error = NULL;
    Reply reply = REPLY__INIT;
    server->reload = NULL;
    policy_set_time(server->policy, server_clock());
    if (take_effect(server, data, &error)) {
        log_info("the configuration was read again");
    } else {
        log_error("the configuration is unchanged: %s", error->message);
        reply.status = STATUS__BAD_CONFIGURATION;
        reply.detail = error->message;
    }
    for (const struct asker *asker;
         (asker = g_queue_peek_head(&server->reloads)) && asker->served;) {
        if (asker->peer)
            outbox_reply(server, asker->peer, asker->tag, &reply);
        drop_first_asker(server);
    }
    if (server->reloads.length)
        begin_reading(server);
}

static void begin_reading(struct server *server)
{
    static const struct offload_task task = {read_files, finish_reading, reading_destroy};
    struct reading *reading = g_new(struct reading, 1);
    *reading = (struct reading){server->setup, .arena = arena_create()};
    for (GList *at = server->reloads.head; at; at = at->next)
        ((struct asker *)at->data)->served = true;
    server->reload =
        offload_start(server->loop, &task, reading,
                      g_get_monotonic_time() + DEADLINE_SECONDS * G_TIME_SPAN_SECOND, server);
}

void reload_request(struct server *server, struct call *call)
{
    struct asker *asker = g_new0(struct asker, 1);
    if (call) {
        *asker = (struct asker){peer_ref(call->peer), .tag = call->tag};
        call->deferred = true;
    }
    g_queue_push_tail(&server->reloads, asker);
    if (!server->reload)
        begin_reading(server);
}

void reload_abandon(struct server *server)
{
    g_clear_pointer(&server->reload, offload_abandon);
    while (server->reloads.length)
        drop_first_asker(server);
}
