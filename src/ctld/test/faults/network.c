/* Takes the place of proto/link.c. As over TCP, a link keeps its order, but each may be delayed
 * without bound, or cut with frames on their way. A frame may also come twice. */
#include "ctld/test/faults/world.h"

#include <unistd.h>

struct parcel {
    struct frame frame;
    uint8_t body[];
};

struct link {
    struct party *party; /* NULL once it has hung up */
    void *data;
    GQueue up, down;
    bool is_open;    /* at the controller */
    bool is_closing; /* likewise */
};

static struct listener {
    const struct link_handlers *handlers; /* NULL while there is none */
    void *arg;
    GPtrArray *links;
} net;

static void post(GQueue *queue, enum frame_kind kind, uint32_t tag, const void *body, size_t length)
{
    struct parcel *parcel = g_malloc(sizeof *parcel + length);
    parcel->frame = (struct frame){kind, tag, {geteuid(), getegid()}, false, parcel->body, length};
    if (length)
        memcpy(parcel->body, body, length);
    g_queue_push_tail(queue, parcel);
}

static void post_message(GQueue *queue, enum frame_kind kind, uint32_t tag, const void *message)
{
    g_autofree uint8_t *body = g_malloc(protobuf_c_message_get_packed_size(message) + 1);
    post(queue, kind, tag, body, protobuf_c_message_pack(message, body));
}

static void link_free(void *data)
{
    struct link *link = data;
    if (link->party)
        link->party->link = NULL;
    g_queue_clear_full(&link->up, g_free);
    g_queue_clear_full(&link->down, g_free);
    g_free(link);
}

void network_connect(struct party *party)
{
    if (!net.handlers)
        return;
    struct link *link = party->link = g_new(struct link, 1);
    *link = (struct link){party, .is_open = true};
    g_ptr_array_add(net.links, link);
    net.handlers->on_open(link, net.arg);
}

void network_hang_up(struct party *party)
{
    if (party->link)
        g_steal_pointer(&party->link)->party = NULL;
}

void network_send(struct party *party, enum frame_kind kind, uint32_t tag, const void *message)
{
    if (party->link)
        post_message(&party->link->up, kind, tag, message);
}

static void close_at_controller(struct link *link)
{
    if (link->is_open)
        net.handlers->on_close(link, "it was cut", net.arg);
    link->is_open = false;
}

/* A repeated hello is malformed, and not late. */
static bool may_repeat(const struct frame *frame)
{
    g_autoptr(Arena) arena = arena_create();
    const Report *report = frame->kind == FRAME_REPORT ? arena_unpack(arena, &report__descriptor,
                                                                      frame->body, frame->length)
                                                       : NULL;
    return !report || report->what_case != REPORT__WHAT_HELLO;
}

static void deliver(struct link *link, bool up)
{
    GQueue *queue = up ? &link->up : &link->down;
    g_autofree struct parcel *parcel = g_queue_pop_head(queue);
    const struct frame *frame = &parcel->frame;
    if (fault_in(30) && may_repeat(frame)) {
        post(queue, frame->kind, frame->tag, frame->body, frame->length);
        g_queue_push_head_link(queue, g_queue_pop_tail_link(queue));
        tally.repeats++;
    }
    if (up && link->is_open && !link->is_closing)
        net.handlers->on_frame(link, frame, net.arg);
    else if (!up && link->party)
        link->party->receive(link->party, frame);
}

static bool advance(size_t index)
{
    struct link *link = net.links->pdata[index];
    bool is_ending = link->is_closing || (!link->party && !link->up.length);
    if (link->is_open && is_ending)
        close_at_controller(link);
    else if (link->up.length || link->down.length)
        deliver(link, link->up.length && (!link->down.length || pick(2)));
    else if (!link->is_open)
        g_ptr_array_remove_index(net.links, index);
    else
        return false;
    return true;
}

bool network_deliver_one(void)
{
    size_t count = net.links ? net.links->len : 0;
    for (size_t first = count ? (size_t)pick((int)count) : 0, i = 0; i < count; i++) {
        if (advance((first + i) % count))
            return true;
    }
    return false;
}

static void lose_some(GQueue *queue)
{
    for (guint kept = (guint)pick((int)queue->length + 1); queue->length > kept;)
        g_free(g_queue_pop_tail(queue));
}

void network_cut_one(void)
{
    if (!net.links || !net.links->len)
        return;
    struct link *link = net.links->pdata[pick((int)net.links->len)];
    lose_some(&link->up);
    lose_some(&link->down);
    if (link->party && pick(2))
        network_hang_up(link->party);
    else
        link->is_closing = true;
    tally.cuts++;
}

void network_lose_controller(void)
{
    for (size_t i = 0; net.links && i < net.links->len; i++)
        lose_some(&((struct link *)net.links->pdata[i])->down);
}

void network_clear(void)
{
    g_clear_pointer(&net.links, g_ptr_array_unref);
}

struct listener *listener_create_local(uv_loop_t *loop G_GNUC_UNUSED,
                                       const Site *site G_GNUC_UNUSED,
                                       const char *path G_GNUC_UNUSED,
                                       const struct link_handlers *handlers, void *arg,
                                       GError **error G_GNUC_UNUSED)
{
    net = (struct listener){handlers, arg,
                            net.links ? net.links : g_ptr_array_new_with_free_func(link_free)};
    return &net;
}

void listener_destroy(struct listener *listener)
{
    for (size_t i = 0; i < listener->links->len; i++)
        close_at_controller(listener->links->pdata[i]);
    listener->handlers = NULL;
}

void link_send(struct link *link, enum frame_kind kind, uint32_t tag,
               const ProtobufCMessage *message)
{
    if (!world.has_crashed && !link->is_closing)
        post_message(&link->down, kind, tag, message);
}

void link_send_packed(struct link *link, enum frame_kind kind, uint32_t tag, const void *body,
                      size_t length)
{
    if (!world.has_crashed && !link->is_closing)
        post(&link->down, kind, tag, body, length);
}

void link_send_refusal(struct link *link, uint32_t tag, Status status, const char *detail)
{
    Reply reply = REPLY__INIT;
    reply.status = status;
    reply.detail = (char *)detail;
    link_send(link, FRAME_REPLY, tag, &reply.base);
}

void link_close(struct link *link)
{
    link->is_closing = true;
}

void link_set_data(struct link *link, void *data)
{
    link->data = data;
}

void *link_data(const struct link *link)
{
    return link->data;
}

size_t link_backlog(const struct link *link G_GNUC_UNUSED)
{
    return 0;
}

char *link_peer_address(const struct link *link G_GNUC_UNUSED)
{
    return NULL;
}

bool link_peer_is_trusted(const struct link *link G_GNUC_UNUSED)
{
    return true;
}

bool link_is_remote(const struct link *link G_GNUC_UNUSED)
{
    return false;
}

/* The rest is for what this cluster does not have. */

struct listener *listener_create_remote(uv_loop_t *loop G_GNUC_UNUSED,
                                        const Site *site G_GNUC_UNUSED,
                                        const struct link_handlers *handlers G_GNUC_UNUSED,
                                        void *arg G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

void listener_answer_seekers(struct listener *listener G_GNUC_UNUSED,
                             bool (*leads)(void *arg) G_GNUC_UNUSED)
{
    g_assert_not_reached();
}

struct link *link_adopt(uv_loop_t *loop G_GNUC_UNUSED, int fd G_GNUC_UNUSED,
                        const struct link_handlers *handlers G_GNUC_UNUSED, void *arg G_GNUC_UNUSED)
{
    g_assert_not_reached();
}
