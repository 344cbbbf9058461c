/* A connection is not read while it has bytes to write, so a peer that does not read queues
 * nothing. Peers that are refused have places of their own, and so keep no other out. */
#include "contribs/scow/grpc/server.h"

#include "contribs/scow/grpc/session.h"
#include "util/error.h"
#include "util/log.h"

enum {
    MAX_CONNECTIONS = 256,
    MAX_REFUSED_CONNECTIONS = 16,
    LANE_THREADS = 16,
    IDLE_MS = 600 * 1000,
    REFUSED_MS = 30 * 1000,
    SWEEP_MS = 5 * 1000,
};

struct grpc_server {
    const struct grpc_service *service;
    struct grpc_host host;
    uv_tcp_t listener;
    uv_async_t wake;
    uv_timer_t sweeper;
    unsigned open_handles;
    gint is_stopping;         /* atomic */
    GQueue admitted, refused; /* connections, oldest first */
    GThreadPool **lanes;
    GAsyncQueue *finished; /* exchanges */
    char buffer[64 << 10];
};

struct connection {
    GrpcServer *server;
    uv_tcp_t socket;
    uv_write_t write;
    GString *output;      /* empty unless it is being written */
    GrpcSession *session; /* NULL once it is closing */
    GQueue *queue;
    GList link;
    uint64_t deadline_ms;
};

static void free_connection(uv_handle_t *handle)
{
    struct connection *connection = handle->data;
    g_string_free(connection->output, true);
    g_free(connection);
}

static void close_connection(struct connection *connection)
{
    if (connection->queue)
        g_queue_unlink(g_steal_pointer(&connection->queue), &connection->link);
    g_clear_pointer(&connection->session, grpc_session_destroy);
    uv_close((uv_handle_t *)&connection->socket, free_connection);
}

static void lend_buffer(uv_handle_t *handle, G_GNUC_UNUSED size_t wanted, uv_buf_t *buffer)
{
    const struct connection *connection = handle->data;
    *buffer = uv_buf_init(connection->server->buffer, sizeof connection->server->buffer);
}

static void advance(struct connection *connection);

static void on_read(uv_stream_t *socket, ssize_t length, const uv_buf_t *buffer)
{
    struct connection *connection = socket->data;
    if (length < 0 || !grpc_session_receive(connection->session, buffer->base, (size_t)length))
        close_connection(connection);
    else
        advance(connection);
}

static void on_written(uv_write_t *write, int failure)
{
    struct connection *connection = write->handle->data;
    g_string_truncate(connection->output, 0);
    if (connection->session)
        (failure ? close_connection : advance)(connection);
}

/* Writes if there is anything to write, and otherwise reads. */
static void advance(struct connection *connection)
{
    uv_stream_t *socket = (uv_stream_t *)&connection->socket;
    GString *output = connection->output;
    if (output->len)
        return;
    if (connection->queue == &connection->server->admitted)
        connection->deadline_ms = uv_now(socket->loop) + IDLE_MS;
    bool lives = grpc_session_emit(connection->session, output);
    uv_buf_t bytes = uv_buf_init(output->str, (unsigned)output->len);
    uv_read_stop(socket);
    if (!lives || (output->len ? uv_write(&connection->write, socket, &bytes, 1, on_written)
                               : uv_read_start(socket, lend_buffer, on_read)))
        close_connection(connection);
}

static bool take_place(struct connection *connection, const char *refusal)
{
    GrpcServer *server = connection->server;
    if (refusal)
        log_sparingly(LOG_LEVEL_WARNING, "refused a connection: %s", refusal);
    if (refusal && server->refused.length == MAX_REFUSED_CONNECTIONS)
        close_connection(server->refused.head->data);
    if (!refusal && server->admitted.length == MAX_CONNECTIONS) {
        log_sparingly(LOG_LEVEL_WARNING, "refused a connection: %d are open", MAX_CONNECTIONS);
        return false;
    }
    connection->queue = refusal ? &server->refused : &server->admitted;
    connection->deadline_ms = uv_now(server->listener.loop) + REFUSED_MS;
    g_queue_push_tail_link(connection->queue, &connection->link);
    return true;
}

static bool accept_connection(struct connection *connection)
{
    GrpcServer *server = connection->server;
    int fd;
    if (uv_accept((uv_stream_t *)&server->listener, (uv_stream_t *)&connection->socket) ||
        uv_fileno((uv_handle_t *)&connection->socket, &fd))
        return false;
    g_autofree char *refusal = server->service->screen(fd, server->service->arg);
    if (!take_place(connection, refusal))
        return false;
    uv_tcp_nodelay(&connection->socket, true);
    connection->session = grpc_session_create(&server->host, refusal, connection);
    return true;
}

static void on_connection(uv_stream_t *listener, int failure)
{
    if (failure) {
        log_sparingly(LOG_LEVEL_WARNING, "cannot accept a connection: %s", uv_strerror(failure));
        return;
    }
    struct connection *connection = g_new(struct connection, 1);
    *connection =
        (struct connection){listener->data, .output = g_string_new(NULL), .link.data = connection};
    uv_tcp_init(listener->loop, &connection->socket);
    connection->socket.data = connection;
    (accept_connection(connection) ? advance : close_connection)(connection);
}

static void close_overdue(const GQueue *queue, uint64_t now_ms)
{
    for (GList *link = queue->head; link;) {
        struct connection *connection = link->data;
        link = link->next;
        if (connection->deadline_ms <= now_ms && !grpc_session_is_waiting(connection->session))
            close_connection(connection);
    }
}

static void on_sweep(uv_timer_t *timer)
{
    const GrpcServer *server = timer->data;
    close_overdue(&server->admitted, uv_now(timer->loop));
    close_overdue(&server->refused, uv_now(timer->loop));
}

static void begin(GrpcExchange *exchange, void *arg)
{
    const GrpcServer *server = arg;
    g_thread_pool_push(server->lanes[server->service->choose_lane(exchange->path)], exchange, NULL);
}

static void work(void *item, void *arg)
{
    GrpcExchange *exchange = item;
    GrpcServer *server = arg;
    if (g_atomic_int_get(&server->is_stopping))
        grpc_status_set(&exchange->status, GRPC_UNAVAILABLE, "STOPPING", "the server is stopping");
    else if (!g_atomic_int_get(&exchange->is_abandoned))
        server->service->serve(exchange, server->service->arg);
    g_async_queue_push(server->finished, exchange);
    uv_async_send(&server->wake);
}

static void on_wake(uv_async_t *wake)
{
    const GrpcServer *server = wake->data;
    for (GrpcExchange *exchange; (exchange = g_async_queue_try_pop(server->finished));) {
        struct connection *connection = grpc_session_finish(exchange);
        if (connection)
            advance(connection);
    }
}

static GrpcServer *create_server(uv_loop_t *loop, const struct grpc_service *service)
{
    GrpcServer *server = g_new0(GrpcServer, 1);
    server->service = service;
    server->host = (struct grpc_host){.begin = begin, .arg = server};
    server->finished = g_async_queue_new();
    server->lanes = g_new(GThreadPool *, service->lane_count);
    for (unsigned i = 0; i < service->lane_count; i++)
        server->lanes[i] = g_thread_pool_new(work, server, LANE_THREADS, false, NULL);
    uv_tcp_init(loop, &server->listener);
    uv_async_init(loop, &server->wake, on_wake);
    uv_timer_init(loop, &server->sweeper);
    server->listener.data = server->wake.data = server->sweeper.data = server;
    server->open_handles = 3;
    uv_timer_start(&server->sweeper, on_sweep, SWEEP_MS, SWEEP_MS);
    return server;
}

GrpcServer *grpc_server_start(uv_loop_t *loop, int listener, const struct grpc_service *service,
                              GError **error)
{
    GrpcServer *server = create_server(loop, service);
    int failure = uv_tcp_open(&server->listener, listener);
    if (!failure)
        failure = uv_listen((uv_stream_t *)&server->listener, SOMAXCONN, on_connection);
    if (!failure)
        return server;
    g_set_error(error, CRANE_ERROR, 0, "cannot listen: %s", uv_strerror(failure));
    grpc_server_stop(server);
    return NULL;
}

static void on_closed(uv_handle_t *handle)
{
    GrpcServer *server = handle->data;
    if (--server->open_handles)
        return;
    g_async_queue_unref(server->finished);
    g_free(server->lanes);
    g_free(server);
}

void grpc_server_stop(GrpcServer *server)
{
    uv_close((uv_handle_t *)&server->listener, on_closed);
    uv_close((uv_handle_t *)&server->sweeper, on_closed);
    g_atomic_int_set(&server->is_stopping, true);
    for (unsigned i = 0; i < server->service->lane_count; i++)
        g_thread_pool_free(server->lanes[i], false, true);
    on_wake(&server->wake);
    while (server->admitted.head)
        close_connection(server->admitted.head->data);
    while (server->refused.head)
        close_connection(server->refused.head->data);
    uv_close((uv_handle_t *)&server->wake, on_closed);
}
