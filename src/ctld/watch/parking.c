#include "ctld/watch/parking.h"

#include "ctld/policy/rights.h"
#include "ctld/server/outbox.h"
#include "proto/status.h"
#include "util/message.h"

enum {
    SLICE_US = 500
};

static void call_destroy(void *memory)
{
    struct call *call = memory;
    peer_unref(call->peer);
    g_free(call->request);
    g_free(call);
}

void parking_init(struct parking *parking)
{
    *parking = (struct parking){.by_user = g_hash_table_new(NULL, NULL)};
}

void parking_clear(struct parking *parking)
{
    g_queue_clear_full(&parking->calls, call_destroy);
    g_hash_table_unref(parking->by_user);
}

static int count_of(const struct parking *parking, uint32_t uid)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(parking->by_user, GUINT_TO_POINTER(uid)));
}

static void count(struct parking *parking, uint32_t uid, int change)
{
    int now = count_of(parking, uid) + change;
    if (now)
        g_hash_table_insert(parking->by_user, GUINT_TO_POINTER(uid), GINT_TO_POINTER(now));
    else
        g_hash_table_remove(parking->by_user, GUINT_TO_POINTER(uid));
}

bool parking_add(struct parking *parking, struct call *call, GError **error)
{
    if (parking->calls.length >= MAX_PARKED ||
        count_of(parking, call->caller.uid) >= MAX_PARKED_BY_USER)
        return refuse(error, STATUS__TOO_LARGE,
                      "at most %d such requests may wait, and %d of one user", MAX_PARKED,
                      MAX_PARKED_BY_USER);
    struct call *parked = g_new(struct call, 1);
    *parked = (struct call){
        .peer = peer_ref(call->peer),
        .tag = call->tag,
        .caller = {call->caller.uid, call->caller.gid},
        .request = message_clone(call->request),
        .reply = REPLY__INIT,
        .asked_ms = call->asked_ms,
    };
    g_queue_push_tail(&parking->calls, parked);
    count(parking, call->caller.uid, 1);
    return call->deferred = true;
}

static void retry(struct server *server, struct call *call, handler *handle)
{
    g_autoptr(GError) error = NULL;
    call->arena = server->arena;
    call->caller.is_admin = call->caller.uid == 0 || call->caller.uid == server->own_uid;
    caller_add_rights(&call->caller, server->state);
    if (!handle(server, call, &error))
        link_send_refusal(call->peer->link, call->tag, error->code, error->message);
    else if (!call->deferred)
        link_send(call->peer->link, FRAME_REPLY, call->tag, &call->reply.base);
    arena_clear(server->arena);
}

void parking_tend(struct parking *parking, struct server *server, handler *handle)
{
    if (!parking->left_in_round)
        return;
    int64_t end = g_get_monotonic_time() + SLICE_US;
    do {
        struct call *call = g_queue_pop_head(&parking->calls);
        count(parking, call->caller.uid, -1);
        if (call->peer->link)
            retry(server, call, handle);
        call_destroy(call);
    } while (--parking->left_in_round && g_get_monotonic_time() < end);
}
