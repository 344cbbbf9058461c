/* link_connect: the blocking calls that commands use, on a thread. */
#include "proto/link_private.h"
#include "proto/local.h"
#include "proto/lookout.h"
#include "proto/offload.h"
#include "proto/remote.h"
#include "proto/seek.h"
#include "proto/status.h"
#include "util/arena.h"

/* The thread's own deadline comes first, since its error says more. */
#define GRACE (G_TIME_SPAN_SECOND / 2)

struct dial {
    Arena *arena;
    const Site *site; /* a copy, as the thread may outlive the caller's */
    uv_loop_t *loop;
    gint64 deadline;
    Channel *channel;
    GError *error;
};

static void dial_destroy(void *data)
{
    struct dial *dial = data;
    channel_destroy(dial->channel);
    g_clear_error(&dial->error);
    arena_destroy(dial->arena);
}

static void connect_to_controller(void *data)
{
    struct dial *dial = data;
    dial->channel = local_connect(dial->site, CONTROLLER_SOCKET, &dial->error);
    if (!g_error_matches(dial->error, STATUS_ERROR, STATUS__UNREACHABLE) ||
        !remote_is_useful(dial->site))
        return;
    g_clear_error(&dial->error);
    dial->channel = remote_connect(dial->site, dial->deadline, &dial->error);
}

/* This machine's socket will not do to begin with: a deposed leader that is stopped still has it.
 */
static void connect_to_leader(void *data)
{
    struct dial *dial = data;
    Channel *found = seek_leader(dial->site, dial->deadline, &dial->error);
    if (!found || found->rank == site_rank_here(dial->site))
        dial->channel = local_connect(dial->site, CONTROLLER_SOCKET, NULL);
    if (found && !dial->channel)
        dial->channel = remote_secure(found, dial->site, dial->deadline, &dial->error);
    else
        channel_destroy(found);
}

static void end_lookout(void *lookout)
{
    lookout_destroy(lookout);
}

static void on_dialled(void *data, void *arg)
{
    struct dial *dial = data;
    struct link *link = arg;
    link_set_owner(link, (struct link_owner){0});
    if (!dial || !dial->channel) {
        link_fail(link, dial ? dial->error->message : "a name look-up or MUNGE timed out");
        return;
    }
    dial->channel->kinds |= FRAME_BIT(FRAME_ORDER);
    if (dial->site->failover) {
        struct lookout *lookout = lookout_create(dial->loop, dial->site, dial->channel->rank, link);
        link_set_owner(link, (struct link_owner){.on_end = end_lookout, .arg = lookout});
    }
    link_open(link, g_steal_pointer(&dial->channel));
}

static void on_closed_early(void *offload)
{
    offload_abandon(offload);
}

struct link *link_connect(uv_loop_t *loop, const Site *site, const struct link_handlers *handlers,
                          void *arg)
{
    static const struct offload_task sole = {connect_to_controller, on_dialled, dial_destroy};
    static const struct offload_task leader = {connect_to_leader, on_dialled, dial_destroy};
    const struct offload_task *task = site->failover ? &leader : &sole;
    Arena *arena = arena_create();
    ProtobufCBinaryData packed = arena_pack(arena, &site->base);
    struct dial *dial = arena_new(arena, struct dial, 1);
    dial->arena = arena;
    dial->loop = loop;
    dial->site = arena_unpack(arena, &site__descriptor, packed.data, packed.len);
    dial->deadline = remote_deadline(site);

    struct link *link = link_create(loop, handlers, arg);
    struct offload *offload = offload_start(loop, task, dial, dial->deadline + GRACE, link);
    link_set_owner(link, (struct link_owner){.on_end = on_closed_early, .arg = offload});
    return link;
}
