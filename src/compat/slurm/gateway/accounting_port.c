/* The accounting port. A connection's first request has a header and a credential; the later ones,
 * and all replies, are only a length, a type and a body. */
#include "client/history.h"
#include "compat/slurm/gateway/routes.h"

enum {
    PING_PROTOCOL = 39,  /* 23.02 */
    ALIKE_PROTOCOL = 38, /* 22.05 */
};

struct session {
    const WireRelease *release;
    struct identity user;
};

static bool finish(Call *call, GError **error G_GNUC_UNUSED)
{
    const struct wire_dbd_fini *request = call->request;
    call->exchange->keep_open = !request->close;
    return true;
}

static const struct route session_routes[] = {
    {WIRE_DBD_FINI, finish},
    {0},
};

static const struct route *const tables[] = {
    session_routes, past_job_routes,  association_routes,
    owner_routes,   catalogue_routes, cluster_record_routes,
    NULL,
};

static bool greet(Call *call, struct wire_bytes frame, GError **error)
{
    struct wire_bytes body;
    if (!call_authenticate(call, frame, &body, error))
        return false;
    if (call->type != WIRE_REQUEST_PERSIST_INIT)
        return wire_refuse(error, WIRE_ERROR_PROTOCOL_AUTHENTICATION_ERROR,
                           "a connection must start with REQUEST_PERSIST_INIT");
    struct session session = {call->release, call->user};
    call->exchange->session = g_memdup2(&session, sizeof session);
    call->exchange->keep_open = true;
    return call_reply(call, WIRE_PERSIST_RC,
                      &(struct wire_persist_rc){.info = call->release->version});
}

/* `sacctmgr ping` greets in the oldest protocol that its release accepts, and hangs up. Unlike that
 * protocol's real clients, it does not say what kind it is. */
static bool is_ping(Call *call, struct wire_bytes *frame)
{
    if (!frame->data || frame->length < sizeof(uint16_t) || frame->data[0] != PING_PROTOCOL)
        return false;
    uint8_t *bytes = arena_memdup(call->arena, frame->data, frame->length);
    struct wire_bytes alike = {bytes, frame->length};
    struct wire_envelope envelope;
    bytes[0] = ALIKE_PROTOCOL;
    if (!wire_envelope_open(call->arena, alike, &envelope, NULL) ||
        envelope.header.type != WIRE_REQUEST_PERSIST_INIT)
        return false;
    const struct wire_request_persist_init *greeting =
        wire_decode(call->arena, envelope.release, envelope.header.type, envelope.body, NULL);
    if (!greeting || greeting->kind)
        return false;
    *frame = alike;
    return true;
}

static bool answer_ping(Call *call, GError **error)
{
    return crane_ping_accounting(call->client, error) &&
           call_reply(call, WIRE_PERSIST_RC,
                      &(struct wire_persist_rc){.info = wire_releases->version});
}

static bool ping(Call *call, struct wire_bytes frame, GError **error)
{
    static const struct route routes[] = {{WIRE_REQUEST_PERSIST_INIT, answer_ping}, {0}};
    struct wire_bytes body;
    return call_authenticate(call, frame, &body, error) &&
           call_dispatch(call, (const struct route *[]){routes, NULL}, body, error);
}

/* Most of what is not served here is a change, or a report. */
static bool advise(GError **error)
{
    return g_error_matches(*error, WIRE_ERROR, WIRE_ERROR_NOT_SUPPORTED) &&
           wire_recode(error, WIRE_ERROR_NOT_SUPPORTED,
                       "Crane only lists jobs and accounts for Slurm's own commands: "
                       "use Crane's sacctmgr or sreport for this");
}

static bool answer(Call *call, GError **error)
{
    struct wire_bytes frame = call->exchange->request;
    const struct session *session = call->exchange->session;
    if (frame.data && frame.length >= sizeof call->type) {
        call->type = (uint16_t)(frame.data[0] << 8 | frame.data[1]);
        frame.data += sizeof call->type;
        frame.length -= sizeof call->type;
    }
    if (!session)
        return (is_ping(call, &frame) ? ping : greet)(call, frame, error);
    call->release = session->release;
    call->user = session->user;
    call->exchange->keep_open = frame.data != NULL;
    return call_dispatch(call, tables, frame, error) || advise(error);
}

void accounting_port_serve(struct wire_exchange *exchange, void *gateway)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    Call call = {.gateway = gateway, .exchange = exchange, .arena = arena};
    if (!answer(&call, &error) || !call.reply_type) {
        call.release = call.release ? call.release : wire_releases;
        call_reply(&call, WIRE_PERSIST_RC,
                   &(struct wire_persist_rc){.comment = error ? call_error_text(error) : NULL,
                                             .code = error ? call_error_code(error) : 0,
                                             .info = call.type});
    }
    uint16_t type = GUINT16_TO_BE(call.reply_type);
    uint32_t length = GUINT32_TO_BE(sizeof type + exchange->body->len);
    g_string_append_len(exchange->head, (const char *)&length, sizeof length);
    g_string_append_len(exchange->head, (const char *)&type, sizeof type);
}
