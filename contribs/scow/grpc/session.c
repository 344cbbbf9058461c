/* A stream belongs to its session, except while the host works on it. If it is closed meanwhile it
 * loses its session, and is freed when it comes back. */
#include "contribs/scow/grpc/session.h"

#include <nghttp2/nghttp2.h>
#include <string.h>

enum {
    MAX_STREAMS = 100,
    MAX_CALLS = 1024,
    MAX_REQUEST_BYTES_IN_ALL = 64 << 20,
    MAX_HEADER_BYTES = 16 << 10,
    HEADER_OVERHEAD = 32, /* as HTTP/2 counts */
    EMITTED_BYTES = 64 << 10,
};

#define HEADER(name, value)                                                     \
    {                                                                           \
        (uint8_t *)(name), (uint8_t *)(value), sizeof(name) - 1, strlen(value), \
            NGHTTP2_NV_FLAG_NONE                                                \
    }

struct grpc_session {
    struct grpc_host *host;
    nghttp2_session *http;
    GHashTable *streams; /* by id */
    char *refusal;
    void *owner;
    size_t working;
};

struct stream {
    GrpcExchange exchange;
    struct grpc_host *host;
    GrpcSession *session;
    int32_t id;
    enum {
        ARRIVING,
        WORKING,
        ANSWERED
    } stage;
    bool is_post, is_grpc, is_counted;
    size_t header_bytes, sent;
};

static void stream_free(struct stream *stream)
{
    stream->host->calls -= stream->is_counted;
    stream->host->request_bytes -= stream->exchange.request->len;
    g_free(stream->exchange.path);
    g_string_free(stream->exchange.request, true);
    g_string_free(stream->exchange.reply, true);
    grpc_status_clear(&stream->exchange.status);
    g_free(stream);
}

static void stream_release(void *arg)
{
    struct stream *stream = arg;
    if (stream->stage != WORKING) {
        stream_free(stream);
        return;
    }
    stream->session->working--;
    stream->session = NULL;
    g_atomic_int_set(&stream->exchange.is_abandoned, true);
}

static struct stream *find_stream(const GrpcSession *session, int32_t id)
{
    return g_hash_table_lookup(session->streams, GINT_TO_POINTER(id));
}

static ssize_t read_reply(nghttp2_session *http, int32_t id, uint8_t *buffer, size_t room,
                          uint32_t *flags, nghttp2_data_source *source, G_GNUC_UNUSED void *arg)
{
    struct stream *stream = source->ptr;
    const GString *reply = stream->exchange.reply;
    size_t length = MIN(room, reply->len - stream->sent);
    memcpy(buffer, reply->str + stream->sent, length);
    stream->sent += length;
    if (stream->sent < reply->len)
        return (ssize_t)length;
    *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
    const nghttp2_nv trailer = HEADER("grpc-status", "0");
    return nghttp2_submit_trailer(http, id, &trailer, 1) ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE
                                                         : (ssize_t)length;
}

static void send_reply(struct stream *stream)
{
    const nghttp2_nv headers[] = {HEADER(":status", "200"),
                                  HEADER("content-type", "application/grpc")};
    nghttp2_submit_response(stream->session->http, stream->id, headers, G_N_ELEMENTS(headers),
                            &(nghttp2_data_provider){{.ptr = stream}, read_reply});
}

/* A failure has only trailers. */
static void send_failure(const struct stream *stream)
{
    const struct grpc_status *status = &stream->exchange.status;
    g_autofree char *code = g_strdup_printf("%d", status->code);
    g_autofree char *message = grpc_status_message(status), *details = grpc_status_details(status);
    const char *http_status = !stream->is_post ? "405" : !stream->is_grpc ? "415" : "200";
    const nghttp2_nv headers[] = {
        HEADER(":status", http_status),
        HEADER("content-type", "application/grpc"),
        HEADER("grpc-accept-encoding", "identity"),
        HEADER("grpc-status", code),
        HEADER("grpc-message", message),
        HEADER("grpc-status-details-bin", details),
    };
    nghttp2_submit_response(stream->session->http, stream->id, headers, G_N_ELEMENTS(headers),
                            NULL);
}

static void answer(struct stream *stream)
{
    stream->stage = ANSWERED;
    if (stream->exchange.status.code)
        send_failure(stream);
    else
        send_reply(stream);
}

static void turn_down(struct stream *stream, enum grpc_code code, const char *reason,
                      const char *message)
{
    grpc_status_set(&stream->exchange.status, code, reason, message);
    answer(stream);
}

static void admit(struct stream *stream)
{
    if (stream->session->refusal)
        turn_down(stream, GRPC_PERMISSION_DENIED, "PEER_NOT_ALLOWED", stream->session->refusal);
    else if (!stream->is_post || !stream->is_grpc || !stream->exchange.path)
        turn_down(stream, GRPC_INVALID_ARGUMENT, "MALFORMED_REQUEST", "this port serves only gRPC");
    else if (stream->host->calls == MAX_CALLS)
        turn_down(stream, GRPC_RESOURCE_EXHAUSTED, "TOO_BUSY", "too many calls are under way");
    else
        stream->is_counted = ++stream->host->calls;
}

static int on_begin_headers(G_GNUC_UNUSED nghttp2_session *http, const nghttp2_frame *frame,
                            void *arg)
{
    GrpcSession *session = arg;
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    struct stream *stream = g_new(struct stream, 1);
    *stream = (struct stream){{.request = g_string_new(NULL), .reply = g_string_new(NULL)},
                              session->host,
                              session,
                              .id = frame->hd.stream_id};
    g_hash_table_insert(session->streams, GINT_TO_POINTER(stream->id), stream);
    return 0;
}

/* nghttp2 ends both texts with a NUL, and lets no pseudo-header come twice. */
static int on_header(G_GNUC_UNUSED nghttp2_session *http, const nghttp2_frame *frame,
                     const uint8_t *name, size_t name_length, const uint8_t *value,
                     size_t value_length, G_GNUC_UNUSED uint8_t flags, void *session)
{
    struct stream *stream = find_stream(session, frame->hd.stream_id);
    if (!stream)
        return 0;
    stream->header_bytes += name_length + value_length + HEADER_OVERHEAD;
    if (stream->header_bytes > MAX_HEADER_BYTES)
        return NGHTTP2_ERR_CALLBACK_FAILURE;
    if (g_str_equal(name, ":path") && !stream->exchange.path)
        stream->exchange.path = g_strdup((const char *)value);
    else if (g_str_equal(name, ":method"))
        stream->is_post = g_str_equal(value, "POST");
    else if (g_str_equal(name, "content-type"))
        stream->is_grpc =
            g_str_equal(value, "application/grpc") || g_str_equal(value, "application/grpc+proto");
    return 0;
}

static int on_data(G_GNUC_UNUSED nghttp2_session *http, G_GNUC_UNUSED uint8_t flags, int32_t id,
                   const uint8_t *data, size_t length, void *session)
{
    struct stream *stream = find_stream(session, id);
    if (!stream || stream->stage != ARRIVING)
        return 0;
    if (stream->host->request_bytes + length > MAX_REQUEST_BYTES_IN_ALL) {
        turn_down(stream, GRPC_RESOURCE_EXHAUSTED, "TOO_BUSY", "too many requests are under way");
        return 0;
    }
    stream->host->request_bytes += length;
    if (!grpc_exchange_receive(&stream->exchange, data, length))
        answer(stream);
    return 0;
}

static bool ends_stream(const nghttp2_frame *frame)
{
    return (frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
           frame->hd.flags & NGHTTP2_FLAG_END_STREAM;
}

static int on_frame(G_GNUC_UNUSED nghttp2_session *http, const nghttp2_frame *frame, void *arg)
{
    GrpcSession *session = arg;
    struct stream *stream = find_stream(session, frame->hd.stream_id);
    if (stream && frame->hd.type == NGHTTP2_HEADERS && frame->headers.cat == NGHTTP2_HCAT_REQUEST)
        admit(stream);
    if (stream && stream->stage == ARRIVING && ends_stream(frame)) {
        stream->stage = WORKING;
        session->working++;
        session->host->begin(&stream->exchange, session->host->arg);
    }
    return 0;
}

/* After an early refusal, the rest of the request is not wanted. */
static int on_sent(nghttp2_session *http, const nghttp2_frame *frame, G_GNUC_UNUSED void *arg)
{
    int32_t id = frame->hd.stream_id;
    if (ends_stream(frame) && !nghttp2_session_get_stream_remote_close(http, id))
        nghttp2_submit_rst_stream(http, NGHTTP2_FLAG_NONE, id, NGHTTP2_NO_ERROR);
    return 0;
}

static int on_close(G_GNUC_UNUSED nghttp2_session *http, int32_t id, G_GNUC_UNUSED uint32_t code,
                    void *arg)
{
    const GrpcSession *session = arg;
    g_hash_table_remove(session->streams, GINT_TO_POINTER(id));
    return 0;
}

static void start_http(GrpcSession *session)
{
    nghttp2_session_callbacks *callbacks;
    if (nghttp2_session_callbacks_new(&callbacks))
        g_error("out of memory");
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_begin_headers);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_sent);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, MAX_STREAMS},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, MAX_HEADER_BYTES},
    };
    if (nghttp2_session_server_new(&session->http, callbacks, session) ||
        nghttp2_submit_settings(session->http, NGHTTP2_FLAG_NONE, settings, G_N_ELEMENTS(settings)))
        g_error("out of memory");
    nghttp2_session_callbacks_del(callbacks);
}

GrpcSession *grpc_session_create(struct grpc_host *host, const char *refusal, void *owner)
{
    GrpcSession *session = g_new(GrpcSession, 1);
    *session = (GrpcSession){.host = host,
                             .streams = g_hash_table_new_full(NULL, NULL, NULL, stream_release),
                             .refusal = g_strdup(refusal),
                             .owner = owner};
    start_http(session);
    return session;
}

void grpc_session_destroy(GrpcSession *session)
{
    nghttp2_session_del(session->http);
    g_hash_table_unref(session->streams);
    g_free(session->refusal);
    g_free(session);
}

bool grpc_session_receive(GrpcSession *session, const void *data, size_t length)
{
    return nghttp2_session_mem_recv(session->http, data, length) >= 0;
}

bool grpc_session_emit(GrpcSession *session, GString *out)
{
    const uint8_t *data;
    ssize_t length = 0;
    while (out->len < EMITTED_BYTES &&
           (length = nghttp2_session_mem_send(session->http, &data)) > 0)
        g_string_append_len(out, (const char *)data, length);
    return length >= 0 && (out->len || nghttp2_session_want_read(session->http) ||
                           nghttp2_session_want_write(session->http));
}

bool grpc_session_is_waiting(const GrpcSession *session)
{
    return session->working;
}

void *grpc_session_finish(GrpcExchange *exchange)
{
    struct stream *stream = (struct stream *)exchange;
    if (!stream->session) {
        stream_free(stream);
        return NULL;
    }
    stream->session->working--;
    answer(stream);
    return stream->session->owner;
}
