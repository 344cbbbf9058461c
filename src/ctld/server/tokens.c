#include "ctld/server/tokens.h"

#include "ctld/server/handlers.h"
#include "ctld/server/outbox.h"
#include "proto/offload.h"
#include "proto/status.h"
#include "util/log.h"
#include "util/message.h"

enum {
    DEADLINE_SECONDS = 10,
    MAX_UNDER_WAY = 64,
    MAX_NAME_BYTES = 1024,
};

struct asker {
    struct server *server;
    struct peer *peer;
    uint32_t tag;
    struct offload *offload;
};

struct making {
    token_issuer *issue;
    Site *site;
    IssueToken order;
    uint32_t caller;
    ProtobufCBinaryData annex;
    char *token;
    GError *error;
};

static void make(void *data)
{
    struct making *making = data;
    making->token =
        making->issue(making->site, making->annex, &making->order, making->caller, &making->error);
}

static void making_destroy(void *data)
{
    struct making *making = data;
    g_clear_error(&making->error);
    g_free(making->token);
    g_free(making->site);
    g_free(making->annex.data);
    g_free(making->order.user);
    g_free(making);
}

static void asker_destroy(struct asker *asker)
{
    g_queue_remove(&asker->server->token_askers, asker);
    peer_unref(asker->peer);
    g_free(asker);
}

static void answer(void *data, void *arg)
{
    const struct making *making = data;
    struct asker *asker = arg;
    Reply reply = REPLY__INIT;
    if (making && making->token) {
        log_info("uid %u was given a token for %s", making->caller,
                 *making->order.user ? making->order.user : "itself");
        reply.result_case = REPLY__RESULT_TOKEN;
        reply.token = making->token;
    } else {
        reply.status = making ? making->error->code : STATUS__BAD_CONFIGURATION;
        reply.detail = making ? making->error->message : "making the token took too long";
    }
    outbox_reply(asker->server, asker->peer, asker->tag, &reply);
    asker_destroy(asker);
}

bool handle_issue_token(struct server *server, struct call *call, GError **error)
{
    static const struct offload_task task = {make, answer, making_destroy};
    const IssueToken *order = call->request->issue_token;
    if (strlen(order->user) > MAX_NAME_BYTES)
        return refuse(error, STATUS__TOO_LARGE, "a name may have %d bytes", MAX_NAME_BYTES);
    if (server->token_askers.length >= MAX_UNDER_WAY)
        return refuse(error, STATUS__TOO_MANY_JOBS, "%d tokens are being made", MAX_UNDER_WAY);
    ProtobufCBinaryData annex = server->state->cluster->annex;
    struct making *making = g_new(struct making, 1);
    *making = (struct making){server->setup.issue_token, message_clone(server->setup.site),
                              ISSUE_TOKEN__INIT, call->caller.uid,
                              .annex = {annex.len, g_memdup2(annex.data, annex.len)}};
    making->order.user = g_strdup(order->user);
    making->order.lifespan = order->lifespan;
    struct asker *asker = g_new(struct asker, 1);
    *asker = (struct asker){server, peer_ref(call->peer), .tag = call->tag};
    g_queue_push_tail(&server->token_askers, asker);
    asker->offload =
        offload_start(server->loop, &task, making,
                      g_get_monotonic_time() + DEADLINE_SECONDS * G_TIME_SPAN_SECOND, asker);
    call->deferred = true;
    return true;
}

void tokens_abandon(struct server *server)
{
    for (struct asker *asker; (asker = g_queue_peek_head(&server->token_askers));) {
        offload_abandon(asker->offload);
        asker_destroy(asker);
    }
}
