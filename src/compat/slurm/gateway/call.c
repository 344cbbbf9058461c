#include "compat/slurm/gateway/call.h"

#include "compat/slurm/cli/refusal.h"
#include "util/log.h"

bool call_reply_with(Call *call, uint16_t type, const void *body, const GString *items)
{
    call->reply_type = type;
    g_string_truncate(call->exchange->body, 0);
    wire_encode_with(call->exchange->body, call->release, type, body, items);
    return true;
}

bool call_reply(Call *call, uint16_t type, const void *body)
{
    return call_reply_with(call, type, body, NULL);
}

bool call_refuse(GError **error, uint32_t code)
{
    g_set_error_literal(error, WIRE_ERROR, (int)code, "");
    return false;
}

bool call_deny_as_user(GError **error)
{
    return (g_error_matches(*error, STATUS_ERROR, STATUS__NOT_ADMIN) ||
            g_error_matches(*error, STATUS_ERROR, STATUS__NOT_OWNER)) &&
           wire_recode(error, WIRE_ERROR_USER_ID_MISSING, NULL);
}

uint32_t call_error_code(const GError *error)
{
    return wire_code_of(error);
}

const char *call_error_text(const GError *error)
{
    bool has_more = error->domain == WIRE_ERROR || cli_needs_cause(error);
    return has_more && *error->message ? error->message : NULL;
}

static bool log_refusal(const Call *call, GError **error)
{
    const char *name = call->release ? wire_message_name(call->release, call->type) : NULL;
    g_autofree char *what = name         ? g_strdup(name)
                            : call->type ? g_strdup_printf("message %u", call->type)
                                         : g_strdup("a request");
    g_prefix_error(error, "%s is refused: ", what);
    log_sparingly(LOG_LEVEL_WARNING, "from %s: %s", call->exchange->peer_name, (*error)->message);
    return false;
}

static bool check_length(struct wire_bytes frame, GError **error)
{
    return frame.data ||
           wire_refuse(error, WIRE_ERROR_PROTOCOL_INSANE_MSG_LENGTH,
                       "it has %zu bytes, and the limit is %d", frame.length, WIRE_MAX_FRAME_BYTES);
}

bool call_authenticate(Call *call, struct wire_bytes frame, struct wire_bytes *body, GError **error)
{
    struct wire_envelope envelope = {0};
    bool is_authentic =
        check_length(frame, error) && wire_envelope_open(call->arena, frame, &envelope, error) &&
        wire_envelope_verify(&envelope, call->gateway->site->munge_socket, &call->user, error);
    call->release = envelope.release;
    call->type = envelope.header.type;
    *body = envelope.body;
    return is_authentic || log_refusal(call, error);
}

static call_handler *find_handler(const struct route *const *tables, uint16_t type, GError **error)
{
    for (; *tables; tables++)
        for (const struct route *route = *tables; route->type; route++)
            if (route->type == type)
                return route->handler;
    g_set_error(error, WIRE_ERROR, WIRE_ERROR_NOT_SUPPORTED, "Crane does not support it");
    return NULL;
}

static bool run(Call *call, call_handler *handler, GError **error)
{
    GAsyncQueue *idle = call->gateway->idle_clients;
    call->client = g_async_queue_try_pop(idle);
    if (!call->client)
        call->client = crane_client_create(call->gateway->site);
    crane_client_act_for(call->client, call->user.uid, call->user.gid);
    call->viewer = viewer_create(call->client, call->gateway->site);
    bool succeeded = handler(call, error);
    if (!succeeded && (*error)->domain == STATUS_ERROR && *crane_client_notice(call->client))
        wire_recode(error, wire_code_of(*error), crane_client_notice(call->client));
    viewer_destroy(call->viewer);
    crane_client_release_results(call->client);
    g_async_queue_push_front(idle, g_steal_pointer(&call->client));
    return succeeded;
}

static bool dispatch(Call *call, const struct route *const *tables, struct wire_bytes body,
                     GError **error)
{
    call_handler *handler =
        check_length(body, error) ? find_handler(tables, call->type, error) : NULL;
    if (handler)
        call->request = wire_decode(call->arena, call->release, call->type, body, error);
    if (!handler || !call->request)
        return log_refusal(call, error);
    log_debug("%s of %s from uid %u at %s", wire_message_name(call->release, call->type),
              call->release->name, call->user.uid, call->exchange->peer_name);
    return run(call, handler, error);
}

/* Slurm's clients pause and try again when they are told to back off. */
bool call_dispatch(Call *call, const struct route *const *tables, struct wire_bytes body,
                   GError **error)
{
    uid_t uid = call->user.uid;
    if (!gate_enter(call->gateway->gate, uid))
        return call_refuse(error, WIRE_ERROR_SLURMCTLD_COMMUNICATIONS_BACKOFF);
    bool succeeded = dispatch(call, tables, body, error);
    gate_leave(call->gateway->gate, uid);
    return succeeded;
}
