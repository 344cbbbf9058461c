#include "ctld/server/outbox.h"

#include <string.h>

#include "ctld/policy/runs.h"
#include "ctld/server/launch.h"
#include "util/codec.h"

/* No launch is built for an agent that has this much still to read. */
enum {
    MAX_BACKLOG_BYTES = 1 << 20
};

struct item {
    GList link;
    uint64_t after; /* this record */
    struct peer *peer;
    enum frame_kind kind;
    uint32_t tag;
    RunKey launch; /* if its job is not 0; there is then no body */
    size_t length;
    uint8_t body[];
};

struct peer *peer_create(struct link *link)
{
    struct peer *peer = g_rc_box_new0(struct peer);
    peer->link = link;
    peer->by_silence.data = peer;
    return peer;
}

struct peer *peer_ref(struct peer *peer)
{
    return g_rc_box_acquire(peer);
}

static void peer_clear(void *peer)
{
    g_free(((struct peer *)peer)->node);
    g_clear_pointer(&((struct peer *)peer)->trunk, peer_unref);
}

void peer_unref(struct peer *peer)
{
    g_rc_box_release_full(peer, peer_clear);
}

static struct item *add(struct server *server, struct peer *peer, enum frame_kind kind,
                        const ProtobufCMessage *message)
{
    uint8_t room[CODEC_ROOM_BYTES];
    ProtobufCBinaryData small = {0, room};
    bool is_packed = !message || codec_try_pack(message, room, &small);
    size_t length = is_packed ? small.len : protobuf_c_message_get_packed_size(message);
    struct item *item = g_malloc(sizeof *item + length);
    *item = (struct item){
        .link.data = item,
        .after = journal_last_appended(server->journal),
        .peer = peer_ref(peer),
        .kind = kind,
        .tag = peer->tag,
        .length = length,
    };
    if (is_packed)
        memcpy(item->body, room, length);
    else
        protobuf_c_message_pack(message, item->body);
    g_queue_push_tail_link(&server->outbox, &item->link);
    return item;
}

void outbox_reply(struct server *server, struct peer *peer, uint32_t tag, const Reply *reply)
{
    add(server, peer, FRAME_REPLY, &reply->base)->tag = tag;
}

void outbox_order(struct server *server, struct peer *agent, const Order *order)
{
    add(server, agent, FRAME_ORDER, &order->base);
}

void outbox_launch(struct server *server, struct peer *agent, const struct job *job)
{
    add(server, agent, FRAME_ORDER, NULL)->launch = runs_key(job);
}

static void item_destroy(struct item *item)
{
    peer_unref(item->peer);
    g_free(item);
}

static void send_item(struct server *server, struct item *item)
{
    if (item->peer->link && item->launch.job)
        launch_send(server, item->peer, &item->launch);
    else if (item->peer->link)
        link_send_packed(item->peer->link, item->kind, item->tag, item->body, item->length);
    item_destroy(item);
}

static bool must_wait(const struct item *item)
{
    return item->launch.job && item->peer->link &&
           link_backlog(item->peer->link) > MAX_BACKLOG_BYTES;
}

static void release_held(struct server *server)
{
    for (guint peers = server->backed_up.length; peers; peers--) {
        struct peer *peer = peer_ref(g_queue_pop_head(&server->backed_up));
        while (peer->held.length && !must_wait(g_queue_peek_head(&peer->held)))
            send_item(server, g_queue_pop_head_link(&peer->held)->data);
        if (peer->held.length)
            g_queue_push_tail(&server->backed_up, peer);
        peer_unref(peer);
    }
}

void outbox_release(struct server *server)
{
    uint64_t durable = journal_last_durable(server->journal);
    release_held(server);
    for (struct item *item;
         (item = g_queue_peek_head(&server->outbox)) && item->after <= durable;) {
        struct peer *holder = item->peer->trunk ? item->peer->trunk : item->peer;
        GQueue *held = &holder->held;
        g_queue_pop_head_link(&server->outbox);
        if (item->kind != FRAME_ORDER || (!held->length && !must_wait(item))) {
            send_item(server, item);
            continue;
        }
        if (!held->length)
            g_queue_push_tail(&server->backed_up, holder);
        g_queue_push_tail_link(held, &item->link);
    }
}

void outbox_clear(struct server *server)
{
    for (struct peer *peer; (peer = g_queue_pop_head(&server->backed_up));) {
        while (peer->held.length)
            g_queue_push_tail_link(&server->outbox, g_queue_pop_head_link(&peer->held));
    }
    for (GList *link; (link = g_queue_pop_head_link(&server->outbox));)
        item_destroy(link->data);
}
