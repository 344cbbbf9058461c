/* A link does all of its reading, delivering, writing and closing in `serve`, which only the loop
 * calls: when the socket is ready, or on the turn after a link_* call asked for it. */
#include "proto/link.h"

#include "proto/link_private.h"
#include "proto/status.h"
#include <netdb.h>
#include <string.h>

enum {
    FRAMES_PER_TURN = 64,
    LINGER_MS = 2000,
    /* For peers that are not trusted. */
    MAX_UNANSWERED = 4,
    MAX_BACKLOG_BYTES = 256 << 10,
    MAX_USER_BYTES = 256 << 20,
};

enum link_state {
    LINK_CONNECTING,
    LINK_OPEN,
    LINK_DRAINING, /* it only writes what is queued */
    LINK_ENDED,
};

struct link {
    enum link_state state;
    Channel *channel;
    const struct link_handlers *handlers;
    void *arg;
    void *data;
    struct link_owner owner;
    char *cause;
    unsigned unanswered;
    size_t charged; /* to the owner's quota */
    int watched_events;
    unsigned handles;
    uv_poll_t poll;
    uv_idle_t soon;
    uv_timer_t linger;
};

static void serve(struct link *link, bool readable);

static void on_soon(uv_idle_t *handle)
{
    serve(handle->data, false);
}

static void serve_soon(struct link *link)
{
    uv_idle_start(&link->soon, on_soon);
}

struct link *link_create(uv_loop_t *loop, const struct link_handlers *handlers, void *arg)
{
    struct link *link = g_new(struct link, 1);
    *link = (struct link){.handlers = handlers, .arg = arg, .handles = 2};
    uv_idle_init(loop, &link->soon);
    uv_timer_init(loop, &link->linger);
    link->soon.data = link->linger.data = link;
    return link;
}

void link_set_owner(struct link *link, struct link_owner owner)
{
    link->owner = owner;
}

static void on_handle_closed(uv_handle_t *handle)
{
    struct link *link = handle->data;
    if (--link->handles)
        return;
    if (link->owner.on_gone)
        link->owner.on_gone(link, link->owner.arg);
    link->handlers->on_close(link, link->cause, link->arg);
    channel_destroy(link->channel);
    g_free(link->cause);
    g_free(link);
}

static void charge(struct link *link, size_t bytes)
{
    if (link->owner.quota)
        link->owner.quota->bytes += bytes - link->charged;
    link->charged = bytes;
}

void link_fail(struct link *link, const char *cause)
{
    if (link->state == LINK_ENDED)
        return;
    if (link->state != LINK_DRAINING)
        link->cause = g_strdup(cause);
    link->state = LINK_ENDED;
    charge(link, 0);
    if (link->owner.on_end)
        link->owner.on_end(link->owner.arg);
    uv_close((uv_handle_t *)&link->soon, on_handle_closed);
    uv_close((uv_handle_t *)&link->linger, on_handle_closed);
    if (link->poll.data)
        uv_close((uv_handle_t *)&link->poll, on_handle_closed);
}

static void on_lingered(uv_timer_t *handle)
{
    link_fail(handle->data, NULL);
}

void link_close(struct link *link)
{
    if (link->state == LINK_CONNECTING)
        link_fail(link, NULL);
    if (link->state != LINK_OPEN)
        return;
    link->state = LINK_DRAINING;
    uv_timer_start(&link->linger, on_lingered, LINGER_MS, 0);
    serve_soon(link);
}

/* Tells the peer why, and closes. */
static void turn_away(struct link *link, const GError *cause)
{
    channel_queue_refusal(link->channel, cause);
    link->cause = g_strdup_printf("uid %u: %s", link->channel->peer.uid, cause->message);
    link_close(link);
}

/* The link that takes its user past the limit is the one that goes. */
static void settle_quota(struct link *link)
{
    if (!link->owner.quota || link->state == LINK_ENDED)
        return;
    size_t before = link->charged;
    charge(link, channel_memory(link->channel));
    if (link->charged > before && link->owner.quota->bytes > MAX_USER_BYTES)
        link_fail(link, "its user has too much data in transit");
}

static bool is_held_back(const struct link *link)
{
    return link->owner.quota && (link->unanswered >= MAX_UNANSWERED ||
                                 channel_unsent(link->channel) > MAX_BACKLOG_BYTES);
}

static bool can_deliver(const struct link *link)
{
    return link->state == LINK_OPEN && !is_held_back(link) && channel_can_take(link->channel);
}

static void deliver_frame(struct link *link)
{
    struct frame frame;
    g_autoptr(GError) error = NULL;
    enum channel_take result = channel_take(link->channel, &frame, &error);
    if (result == CHANNEL_FRAME) {
        link->unanswered += frame.kind == FRAME_REQUEST;
        link->handlers->on_frame(link, &frame, link->arg);
    } else if (result == CHANNEL_REFUSED) {
        link_fail(link, error->message);
    } else {
        turn_away(link, error);
    }
}

/* Nothing is read while a whole frame waits, so the input holds about one frame at most. */
static bool wants_input(const struct link *link)
{
    return link->state == LINK_OPEN && !link->channel->ended && !channel_can_take(link->channel);
}

static void on_ready(uv_poll_t *handle, int status, int events)
{
    struct link *link = handle->data;
    if (status < 0)
        link->watched_events = 0; /* libuv has stopped; reading or writing will give the cause */
    serve(link, status < 0 || (events & UV_READABLE));
}

static void plan_next_turn(struct link *link)
{
    int events =
        (wants_input(link) ? UV_READABLE : 0) | (channel_unsent(link->channel) ? UV_WRITABLE : 0);
    if (events != link->watched_events)
        uv_poll_start(&link->poll, events, on_ready);
    link->watched_events = events;
    if (can_deliver(link))
        serve_soon(link);
    else
        uv_idle_stop(&link->soon);
}

static void read_frames(struct link *link, bool readable)
{
    g_autoptr(GError) error = NULL;
    if (readable && wants_input(link) && !channel_fill(link->channel, &error))
        link_fail(link, error->message);
    for (int count = 0; count < FRAMES_PER_TURN && can_deliver(link); count++)
        deliver_frame(link);
    if (link->state == LINK_OPEN && link->channel->ended)
        link_close(link);
}

static void write_frames(struct link *link)
{
    g_autoptr(GError) error = NULL;
    if (link->state != LINK_ENDED && !channel_flush(link->channel, &error))
        link_fail(link, error->message);
    if (link->state == LINK_DRAINING && !channel_unsent(link->channel))
        link_fail(link, NULL);
}

static void serve(struct link *link, bool readable)
{
    read_frames(link, readable);
    write_frames(link);
    channel_trim(link->channel);
    settle_quota(link);
    if (link->state != LINK_ENDED)
        plan_next_turn(link);
}

void link_open(struct link *link, Channel *channel)
{
    link->channel = channel;
    link->state = LINK_OPEN;
    int code = uv_poll_init(link->soon.loop, &link->poll, channel->fd);
    if (code == 0) {
        link->poll.data = link;
        link->handles++;
        serve_soon(link);
    } else {
        link_fail(link, uv_strerror(code));
    }
    link->handlers->on_open(link, link->arg);
}

struct link *link_adopt(uv_loop_t *loop, int fd, const struct link_handlers *handlers, void *arg)
{
    struct link *link = link_create(loop, handlers, arg);
    link_open(link, channel_create(fd, FRAME_BIT(FRAME_REPORT)));
    return link;
}

static void queue(struct link *link, const struct frame *frame, const ProtobufCMessage *message)
{
    if (link->state != LINK_OPEN)
        return;
    g_autoptr(GError) error = NULL;
    serve_soon(link);
    if (frame->kind == FRAME_REPLY && link->unanswered)
        link->unanswered--;
    if (!channel_queue(link->channel, frame, message, &error)) {
        Reply reply = REPLY__INIT;
        reply.status = STATUS__TOO_LARGE;
        reply.detail = error->message;
        if (frame->kind == FRAME_REPLY)
            channel_queue(link->channel, frame, &reply.base, NULL);
        else
            link_fail(link, error->message);
    }
    settle_quota(link);
}

void link_send(struct link *link, enum frame_kind kind, uint32_t tag,
               const ProtobufCMessage *message)
{
    queue(link, &(struct frame){.kind = kind, .tag = tag}, message);
}

void link_send_packed(struct link *link, enum frame_kind kind, uint32_t tag, const void *body,
                      size_t length)
{
    queue(link, &(struct frame){.kind = kind, .tag = tag, .body = body, .length = length}, NULL);
}

void link_send_frame(struct link *link, const struct frame *frame)
{
    queue(link, frame, NULL);
}

void link_send_refusal(struct link *link, uint32_t tag, Status status, const char *detail)
{
    Reply reply = REPLY__INIT;
    reply.status = status;
    reply.detail = (char *)detail;
    link_send(link, FRAME_REPLY, tag, &reply.base);
}

size_t link_backlog(const struct link *link)
{
    return link->channel ? channel_unsent(link->channel) : 0;
}

struct identity link_peer(const struct link *link)
{
    return link->channel ? link->channel->peer : (struct identity){(uid_t)-1, (gid_t)-1};
}

char *link_peer_address(const struct link *link)
{
    static const char mapped[] = "::ffff:";
    struct sockaddr_storage address = {0};
    socklen_t size = sizeof address;
    char text[NI_MAXHOST];
    if (!link->channel || getpeername(link->channel->fd, (struct sockaddr *)&address, &size) < 0 ||
        address.ss_family == AF_UNIX ||
        getnameinfo((struct sockaddr *)&address, size, text, sizeof text, NULL, 0, NI_NUMERICHOST))
        return NULL;
    return g_strdup(g_str_has_prefix(text, mapped) ? text + strlen(mapped) : text);
}

bool link_peer_is_trusted(const struct link *link)
{
    return link->channel && link->channel->peer_is_trusted;
}

bool link_is_remote(const struct link *link)
{
    return link->channel && link->channel->session;
}

void link_set_data(struct link *link, void *data)
{
    link->data = data;
}

void *link_data(const struct link *link)
{
    return link->data;
}
