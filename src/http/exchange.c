#include "http/exchange.h"

#include <stdarg.h>
#include <string.h>

#include "util/log.h"

const char *http_header(const HttpRequest *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

void http_add_header(HttpReply *reply, const char *name, const char *value)
{
    if (!reply->headers)
        reply->headers = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(reply->headers, g_strdup(name));
    g_ptr_array_add(reply->headers, g_strdup(value));
}

bool http_refuse(HttpReply *reply, unsigned status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    reply->status = status;
    reply->type = "text/plain";
    (void)fprintf(reply->out, "%s\n", text);
    return false;
}

static enum MHD_Result add_to_query(void *query, G_GNUC_UNUSED enum MHD_ValueKind kind,
                                    const char *name, const char *value)
{
    g_ptr_array_add(query, (char *)name);
    g_ptr_array_add(query, (char *)(value ? value : ""));
    return MHD_YES;
}

static void begin_reply(struct exchange *exchange)
{
    exchange->reply =
        (HttpReply){MHD_HTTP_OK, "text/plain", spool_open(&exchange->spool, &exchange->all->spools),
                    exchange->reply.headers};
}

struct exchange *exchange_create(struct exchanges *all, struct connection *connection,
                                 struct MHD_Connection *handle, const char *method,
                                 const char *path)
{
    struct exchange *exchange = g_new0(struct exchange, 1);
    exchange->all = all;
    exchange->connection = connection;
    exchange->request = (HttpRequest){&connection->peer,  method, path, g_ptr_array_new(),
                                      g_string_new(NULL), handle};
    MHD_get_connection_values(handle, MHD_GET_ARGUMENT_KIND, add_to_query, exchange->request.query);
    begin_reply(exchange);
    return exchange;
}

static void close_stream(struct exchange *exchange)
{
    if (exchange->reply.out)
        (void)fclose(g_steal_pointer(&exchange->reply.out));
}

void exchange_destroy(struct exchange *exchange)
{
    close_stream(exchange);
    spool_clear(&exchange->spool);
    exchange->all->body_bytes -= exchange->request.body->len;
    g_string_free(exchange->request.body, true);
    g_ptr_array_unref(exchange->request.query);
    g_clear_pointer(&exchange->reply.headers, g_ptr_array_unref);
    g_free(exchange);
}

static bool has_room(const struct exchange *exchange, uint64_t more)
{
    return exchange->request.body->len + more <= SMALL_BODY_BYTES ||
           exchange->all->body_bytes + more <= MAX_ALL_BODIES_BYTES;
}

bool exchange_expect_body(struct exchange *exchange, uint64_t *bytes)
{
    const char *length = http_header(&exchange->request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    *bytes = length ? g_ascii_strtoull(length, NULL, 10) : 0;
    if (*bytes > MAX_BODY_BYTES)
        return http_refuse(&exchange->reply, MHD_HTTP_CONTENT_TOO_LARGE,
                           "A request's body may have at most %d bytes.", MAX_BODY_BYTES);
    return has_room(exchange, *bytes) ||
           http_refuse(&exchange->reply, MHD_HTTP_SERVICE_UNAVAILABLE,
                       "Too many large requests are under way. Try again later.");
}

bool exchange_add_to_body(struct exchange *exchange, const char *bytes, size_t count)
{
    if (exchange->request.body->len + count > MAX_BODY_BYTES || !has_room(exchange, count))
        return false;
    g_string_append_len(exchange->request.body, bytes, (gssize)count);
    exchange->all->body_bytes += count;
    return true;
}

static void replace_lost_reply(struct exchange *exchange)
{
    const char *cause = g_strerror(exchange->spool.failure);
    log_error("a reply could not be kept in %s: %s", exchange->all->spools.dir, cause);
    spool_clear(&exchange->spool);
    begin_reply(exchange);
    http_refuse(&exchange->reply, MHD_HTTP_SERVICE_UNAVAILABLE, "No room for the reply: %s", cause);
    close_stream(exchange);
}

static bool add_headers(struct MHD_Response *response, const GPtrArray *headers)
{
    for (guint i = 0; headers && i < headers->len; i += 2) {
        if (!MHD_add_response_header(response, headers->pdata[i], headers->pdata[i + 1]))
            return false;
    }
    return true;
}

bool exchange_send(struct exchange *exchange)
{
    close_stream(exchange);
    if (exchange->spool.failure)
        replace_lost_reply(exchange);
    struct MHD_Response *response = spool_take_response(&exchange->spool);
    if (!response)
        return false;
    bool is_queued =
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, exchange->reply.type) &&
        MHD_add_response_header(response, "X-Content-Type-Options", "nosniff") &&
        add_headers(response, exchange->reply.headers) &&
        MHD_queue_response(exchange->request.connection, exchange->reply.status, response);
    MHD_destroy_response(response);
    return is_queued;
}
