#include "craned/agent/door.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "craned/agent/handle.h"
#include "model/site.h"
#include "proto/local.h"
#include "proto/remote.h"
#include "proto/status.h"
#include "proto/trust.h"
#include "util/log.h"

#define MAX_WAITING_BYTES (64u << 20)
#define DECODING_SLACK (64u << 10)
#define TICK_MS 1000

struct entrance {
    struct door *door;
    int fd;
    uv_poll_t *poll; /* NULL if it does not listen */
    bool is_remote;
    bool has_failed;
};

struct door {
    uv_loop_t *loop;
    const Site *site;
    char *node, *socket_path;
    uint32_t port;
    struct trust trust;
    void (*on_visitor)(struct visitor *visitor, void *arg);
    void *arg;
    struct entrance entrances[2];
    GQueue arrivals; /* the oldest first */
    uv_timer_t *timer;
};

/* A connection whose Knock is not yet whole. */
struct arrival {
    struct door *door;
    struct visitor *visitor;
    uv_poll_t *poll;
    gint64 deadline;
};

void visitor_destroy(struct visitor *visitor)
{
    channel_destroy(visitor->channel);
    arena_destroy(visitor->arena);
}

void visitor_refuse(struct visitor *visitor, const GError *cause)
{
    log_debug("a launcher is refused: %s", cause->message);
    channel_queue_refusal(visitor->channel, cause);
    channel_flush(visitor->channel, NULL);
    visitor_destroy(visitor);
}

/* Whether the Knock is whole, or *error says why it never will be. */
static bool read_knock(struct visitor *visitor, GError **error)
{
    Channel *channel = visitor->channel;
    struct frame frame;
    enum channel_take result = CHANNEL_INCOMPLETE;
    for (int part = 0; part < 2 && result == CHANNEL_INCOMPLETE; part++) { /* header, then body */
        if (!channel_fill(channel, error))
            return true;
        result = channel_take(channel, &frame, error);
    }
    if (result == CHANNEL_INCOMPLETE && !channel->ended)
        return false;
    if (result == CHANNEL_FRAME)
        visitor->knock = arena_unpack_within(visitor->arena, &knock__descriptor, frame.body,
                                             frame.length, frame.length + DECODING_SLACK);
    if (!visitor->knock && !*error)
        g_set_error(error, STATUS_ERROR, STATUS__MALFORMED, "the request cannot be decoded");
    channel_trim(channel);
    return true;
}

static void conclude(struct door *door, struct visitor *visitor, GError *failure)
{
    if (failure)
        visitor_refuse(visitor, failure);
    else
        door->on_visitor(visitor, door->arg);
}

static struct visitor *stop_waiting(struct arrival *arrival)
{
    struct visitor *visitor = arrival->visitor;
    g_queue_remove(&arrival->door->arrivals, arrival);
    handle_destroy(arrival->poll);
    g_free(arrival);
    return visitor;
}

static size_t count_bytes(const struct door *door)
{
    size_t bytes = 0;
    for (const GList *place = door->arrivals.head; place; place = place->next)
        bytes += channel_memory(((const struct arrival *)place->data)->visitor->channel);
    return bytes;
}

/* The oldest give way. A real launcher tries again. */
static void thin_out(struct door *door)
{
    struct arrival *oldest;
    while ((oldest = g_queue_peek_head(&door->arrivals)) &&
           (door->arrivals.length > DOOR_MAX_WAITING || count_bytes(door) > MAX_WAITING_BYTES ||
            oldest->deadline < g_get_monotonic_time()))
        visitor_destroy(stop_waiting(oldest));
}

static void on_readable(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    struct arrival *arrival = poll->data;
    struct door *door = arrival->door;
    g_autoptr(GError) error = NULL;
    if (read_knock(arrival->visitor, &error))
        conclude(door, stop_waiting(arrival), error);
    thin_out(door);
}

static uv_poll_t *create_poll(uv_loop_t *loop, int fd, uv_poll_cb on_ready, void *data)
{
    uv_poll_t *poll = g_new(uv_poll_t, 1);
    if (uv_poll_init(loop, poll, fd) < 0)
        g_error("cannot watch a socket");
    poll->data = data;
    uv_poll_start(poll, UV_READABLE, on_ready);
    return poll;
}

static void on_tick(uv_timer_t *timer);

static void tick_soon(struct door *door)
{
    if (!uv_is_active((uv_handle_t *)door->timer))
        uv_timer_start(door->timer, on_tick, TICK_MS, 0);
}

static void await_knock(struct door *door, struct visitor *visitor)
{
    struct arrival *arrival = g_new(struct arrival, 1);
    *arrival = (struct arrival){
        .door = door,
        .visitor = visitor,
        .poll = create_poll(door->loop, visitor->channel->fd, on_readable, arrival),
        .deadline = remote_deadline(door->site),
    };
    g_queue_push_tail(&door->arrivals, arrival);
    thin_out(door);
    tick_soon(door);
}

static void welcome(struct door *door, int fd, bool is_remote)
{
    Arena *arena = arena_create();
    struct visitor *visitor = arena_new(arena, struct visitor, 1);
    *visitor = (struct visitor){
        .arena = arena,
        .channel = channel_create(fd, FRAME_BIT(FRAME_KNOCK)),
        .is_remote = is_remote,
    };
    Channel *channel = visitor->channel;
    channel->reads_exact = true;
    g_autoptr(GError) error = NULL;
    if (!is_remote && local_identify_peer(channel, &error))
        channel->peer_is_trusted = trust_includes(&door->trust, channel->peer.uid);
    if (error || read_knock(visitor, &error))
        conclude(door, visitor, error);
    else
        await_knock(door, visitor);
}

/* With no descriptor to be had, the socket would stay readable: it rests until the next tick. */
static void on_connection(uv_poll_t *poll, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    struct entrance *entrance = poll->data;
    int fd = accept4(entrance->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        welcome(entrance->door, fd, entrance->is_remote);
    } else if (errno != EAGAIN && errno != ECONNABORTED) {
        uv_poll_stop(poll);
        tick_soon(entrance->door);
    }
}

static int start_listening(const struct entrance *entrance, GError **error)
{
    const struct door *door = entrance->door;
    return entrance->is_remote ? remote_listen(door->port, error)
                               : local_listen(door->site, door->socket_path, error);
}

/* Another program may hold the port for a moment, so a failure is tried again at each tick. */
static void open_entrance(struct entrance *entrance)
{
    struct door *door = entrance->door;
    const char *from = entrance->is_remote ? "other machines" : "its socket";
    g_autoptr(GError) error = NULL;
    entrance->fd = start_listening(entrance, &error);
    if (entrance->fd >= 0)
        entrance->poll = create_poll(door->loop, entrance->fd, on_connection, entrance);
    else
        tick_soon(door);
    if (error && !entrance->has_failed)
        log_warning("%s takes no steps from %s, and keeps trying: %s", door->node, from,
                    error->message);
    else if (!error && entrance->has_failed)
        log_info("%s now takes steps from %s", door->node, from);
    entrance->has_failed = error != NULL;
}

static void on_tick(uv_timer_t *timer)
{
    struct door *door = timer->data;
    thin_out(door);
    for (size_t i = 0; i < G_N_ELEMENTS(door->entrances); i++) {
        if (door->entrances[i].poll)
            uv_poll_start(door->entrances[i].poll, UV_READABLE, on_connection);
        else if (door->entrances[i].has_failed)
            open_entrance(&door->entrances[i]);
    }
    if (door->arrivals.length)
        tick_soon(door);
}

struct door *door_open(uv_loop_t *loop, const Site *site, const NodeConfig *node,
                       void (*on_visitor)(struct visitor *visitor, void *arg), void *arg)
{
    g_autoptr(Arena) arena = arena_create();
    struct door *door = g_new(struct door, 1);
    *door = (struct door){
        .loop = loop,
        .site = site,
        .node = g_strdup(node->name),
        .socket_path = g_strdup_printf("%s/%s", site->run_dir, site_step_socket(arena, node->name)),
        .port = site_step_port(site, node->port),
        .entrances = {{.door = door}, {.door = door, .is_remote = true}},
        .trust = trust_resolve(site),
        .on_visitor = on_visitor,
        .arg = arg,
        .timer = handle_create_timer(loop, door),
    };
    open_entrance(&door->entrances[0]);
    if (site_uses_network(site))
        open_entrance(&door->entrances[1]);
    return door;
}

void door_close(struct door *door)
{
    while (door->arrivals.head)
        visitor_destroy(stop_waiting(door->arrivals.head->data));
    for (size_t i = 0; i < G_N_ELEMENTS(door->entrances); i++) {
        if (!door->entrances[i].poll)
            continue;
        handle_destroy(door->entrances[i].poll);
        close(door->entrances[i].fd);
    }
    handle_destroy(door->timer);
    g_free(door->node);
    g_free(door->socket_path);
    g_free(door);
}
