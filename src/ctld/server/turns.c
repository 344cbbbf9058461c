#include "ctld/server/turns.h"

#include <string.h>

#include "ctld/server/outbox.h"
#include "ctld/server/requests.h"
#include "proto/peek.h"

enum {
    SLICE_US = 1000,
    DEFAULT_RATE = 20000,
    MAX_WAITING_BYTES = 64 << 20,
};

#define SECOND_NS INT64_C(1000000000) /* a second's worth of requests may come at once */

struct lane {
    GQueue waiting;
    size_t waiting_bytes;
    int64_t owed_us; /* as of `turn` */
    uint64_t turn;
    int64_t paid_until_ns; /* by the rate */
};

struct waiter {
    struct peer *peer;
    struct frame frame;
    uint8_t body[];
};

struct turns {
    struct server *server;
    GHashTable *lanes[2]; /* by uid: of all else, and of listings */
    GQueue busy;          /* lanes that have waiters */
    uint64_t turn;
    int64_t interval_ns;
    uv_check_t after_reading;
    uv_idle_t hurry; /* keeps the loop from sleeping */
    uv_timer_t wake;
};

static void waiter_destroy(void *memory)
{
    struct waiter *waiter = memory;
    peer_unref(waiter->peer);
    g_free(waiter);
}

static void lane_destroy(void *lane)
{
    g_queue_clear_full(&((struct lane *)lane)->waiting, waiter_destroy);
    g_free(lane);
}

static struct lane *find_lane(struct turns *turns, const struct frame *frame)
{
    struct peeked_field call = {0};
    peek_next(&(ProtobufCBinaryData){frame->length, (uint8_t *)frame->body}, &call);
    GHashTable *lanes = turns->lanes[requests_is_listing(call.number)];
    struct lane *lane = g_hash_table_lookup(lanes, GUINT_TO_POINTER(frame->sender.uid));
    if (!lane) {
        lane = g_new0(struct lane, 1);
        g_hash_table_insert(lanes, GUINT_TO_POINTER(frame->sender.uid), lane);
    }
    return lane;
}

static int64_t wait_for_rate_ns(const struct lane *lane)
{
    return MAX(lane->paid_until_ns - SECOND_NS - g_get_monotonic_time() * 1000, 0);
}

static bool may_go(const struct turns *turns, struct lane *lane)
{
    lane->owed_us = MAX(lane->owed_us - (int64_t)(turns->turn - lane->turn) * SLICE_US, 0);
    lane->turn = turns->turn;
    return lane->owed_us < SLICE_US && !wait_for_rate_ns(lane);
}

static void serve(const struct turns *turns, struct lane *lane, struct peer *peer,
                  const struct frame *frame)
{
    int64_t start = g_get_monotonic_time();
    requests_receive(turns->server, peer, frame);
    lane->owed_us += g_get_monotonic_time() - start;
    lane->paid_until_ns = MAX(lane->paid_until_ns, start * 1000) + turns->interval_ns;
}

static void serve_waiters(const struct turns *turns, struct lane *lane)
{
    while (lane->waiting.length && may_go(turns, lane)) {
        struct waiter *waiter = g_queue_pop_head(&lane->waiting);
        lane->waiting_bytes -= sizeof *waiter + waiter->frame.length;
        if (waiter->peer->link)
            serve(turns, lane, waiter->peer, &waiter->frame);
        waiter_destroy(waiter);
    }
}

static void on_hurry(uv_idle_t *handle G_GNUC_UNUSED)
{
}

static void on_wake(uv_timer_t *timer)
{
    uv_idle_start(&((struct turns *)timer->data)->hurry, on_hurry);
}

static void plan_next_turn(struct turns *turns, int64_t wait_ns)
{
    if (!wait_ns) {
        uv_idle_start(&turns->hurry, on_hurry);
        return;
    }
    uv_idle_stop(&turns->hurry);
    if (turns->busy.length)
        uv_timer_start(&turns->wake, on_wake, (uint64_t)wait_ns / 1000000 + 1, 0);
}

static void on_turn(uv_check_t *handle)
{
    struct turns *turns = handle->data;
    int64_t soonest_ns = SECOND_NS;
    for (guint left = turns->busy.length; left; left--) {
        struct lane *lane = g_queue_pop_head(&turns->busy);
        serve_waiters(turns, lane);
        if (!lane->waiting.length)
            continue;
        g_queue_push_tail(&turns->busy, lane);
        soonest_ns = MIN(soonest_ns, wait_for_rate_ns(lane));
    }
    turns->turn++;
    plan_next_turn(turns, soonest_ns);
}

static void enqueue(struct turns *turns, struct lane *lane, struct peer *peer,
                    const struct frame *frame)
{
    struct waiter *waiter = g_malloc(sizeof *waiter + frame->length);
    *waiter = (struct waiter){peer_ref(peer), *frame};
    waiter->frame.body = memcpy(waiter->body, frame->body, frame->length);
    lane->waiting_bytes += sizeof *waiter + frame->length;
    if (!lane->waiting.length)
        g_queue_push_tail(&turns->busy, lane);
    g_queue_push_tail(&lane->waiting, waiter);
    plan_next_turn(turns, 0);
}

void turns_receive(struct turns *turns, struct peer *peer, const struct frame *frame)
{
    uid_t uid = frame->sender.uid;
    struct lane *lane = uid != 0 && uid != turns->server->own_uid ? find_lane(turns, frame) : NULL;
    if (!lane)
        requests_receive(turns->server, peer, frame);
    else if (!lane->waiting.length && may_go(turns, lane))
        serve(turns, lane, peer, frame);
    else if (lane->waiting_bytes + frame->length <= MAX_WAITING_BYTES)
        enqueue(turns, lane, peer, frame);
    else
        link_send_refusal(peer->link, frame->tag, STATUS__UNREACHABLE,
                          "too many of this user's requests are waiting their turn");
}

struct turns *turns_create(struct server *server)
{
    uint32_t rate = server->setup.site->user_request_rate;
    struct turns *turns = g_rc_box_new0(struct turns);
    turns->server = server;
    turns->interval_ns = SECOND_NS / (rate ? rate : DEFAULT_RATE);
    for (size_t i = 0; i < G_N_ELEMENTS(turns->lanes); i++)
        turns->lanes[i] = g_hash_table_new_full(NULL, NULL, NULL, lane_destroy);
    uv_check_init(server->loop, &turns->after_reading);
    uv_idle_init(server->loop, &turns->hurry);
    uv_timer_init(server->loop, &turns->wake);
    turns->after_reading.data = turns;
    turns->hurry.data = g_rc_box_acquire(turns);
    turns->wake.data = g_rc_box_acquire(turns);
    uv_check_start(&turns->after_reading, on_turn);
    return turns;
}

static void on_closed(uv_handle_t *handle)
{
    g_rc_box_release(handle->data);
}

void turns_destroy(struct turns *turns)
{
    g_queue_clear(&turns->busy);
    for (size_t i = 0; i < G_N_ELEMENTS(turns->lanes); i++)
        g_hash_table_unref(turns->lanes[i]);
    uv_close((uv_handle_t *)&turns->after_reading, on_closed);
    uv_close((uv_handle_t *)&turns->hurry, on_closed);
    uv_close((uv_handle_t *)&turns->wake, on_closed);
}
