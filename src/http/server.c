/* One thread drives libmicrohttpd and owns every connection. A request that has all arrived is
 * suspended, served by a pool's thread, and handed back. */
#include "http/server.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "http/exchange.h"
#include "util/error.h"
#include "util/gate.h"
#include "util/log.h"

#define TLS_CHOICES "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"

enum {
    HEADER_ROOM = 64 << 10,
    CUT_CONNECTIONS = 64, /* that the library has yet to close */
    TICK_MS = 500,
};

struct http_server {
    struct http_service service;
    char *certificate, *private_key;
    struct MHD_Daemon *daemon;
    GThread *thread;
    GThreadPool *workers;
    GAsyncQueue *served;
    int bell;
    atomic_bool stopping;
    GQueue connections;
    struct exchanges exchanges;
};

static void ring(const HttpServer *server)
{
    (void)eventfd_write(server->bell, 1);
}

static void work(void *data, void *arg)
{
    struct exchange *exchange = data;
    HttpServer *server = arg;
    if (!server->stopping)
        server->service.serve(&exchange->request, &exchange->reply, server->service.arg);
    else
        http_refuse(&exchange->reply, MHD_HTTP_SERVICE_UNAVAILABLE, "The server is stopping.");
    g_async_queue_push(server->served, exchange);
    ring(server);
}

static void resume_served(HttpServer *server)
{
    for (struct exchange *exchange; (exchange = g_async_queue_try_pop(server->served));) {
        exchange->is_served = true;
        MHD_resume_connection(exchange->request.connection);
    }
}

static bool send_reply(HttpServer *server, struct exchange *exchange)
{
    bool is_queued = exchange_send(exchange);
    connections_await(&server->connections, exchange->connection, spool_length(&exchange->spool));
    return is_queued;
}

static bool take_headers(HttpServer *server, struct exchange *exchange)
{
    uint64_t body_bytes;
    if (!server->service.admit(&exchange->request, &exchange->reply, server->service.arg) ||
        !exchange_expect_body(exchange, &body_bytes))
        return send_reply(server, exchange);
    connections_await(&server->connections, exchange->connection, body_bytes);
    return true;
}

static bool hand_over(HttpServer *server, struct exchange *exchange)
{
    if (server->stopping)
        return false;
    exchange->connection->deadline = 0;
    MHD_suspend_connection(exchange->request.connection);
    g_thread_pool_push(server->workers, exchange, NULL);
    return true;
}

static enum MHD_Result on_request(void *arg, struct MHD_Connection *handle, const char *path,
                                  const char *method, G_GNUC_UNUSED const char *version,
                                  const char *bytes, size_t *count, void **state)
{
    HttpServer *server = arg;
    struct exchange *exchange = *state;
    size_t arrived = *count;
    *count = 0;
    bool goes_on;
    if (!exchange) {
        void *connection =
            MHD_get_connection_info(handle, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
        *state = exchange_create(&server->exchanges, connection, handle, method, path);
        goes_on = take_headers(server, *state);
    } else if (arrived) {
        goes_on = exchange_add_to_body(exchange, bytes, arrived);
    } else {
        goes_on = (exchange->is_served ? send_reply : hand_over)(server, exchange);
    }
    return goes_on ? MHD_YES : MHD_NO;
}

static void on_request_end(void *arg, G_GNUC_UNUSED struct MHD_Connection *handle, void **state,
                           G_GNUC_UNUSED enum MHD_RequestTerminationCode cause)
{
    HttpServer *server = arg;
    struct exchange *exchange = g_steal_pointer(state);
    if (!exchange)
        return;
    connections_await(&server->connections, exchange->connection, 0);
    exchange_destroy(exchange);
}

static void on_connection(void *arg, struct MHD_Connection *handle, void **state,
                          enum MHD_ConnectionNotificationCode event)
{
    HttpServer *server = arg;
    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *state = connections_add(
            &server->connections,
            MHD_get_connection_info(handle, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        connections_remove(&server->connections, *state);
}

G_GNUC_PRINTF(2, 0)
static void on_message(G_GNUC_UNUSED void *arg, const char *format, va_list rest)
{
    g_autofree char *text = g_strdup_vprintf(format, rest);
    log_debug("HTTP: %s", g_strchomp(text));
}

static void wait_for_events(const HttpServer *server)
{
    struct pollfd sources[] = {
        {MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0},
        {server->bell, POLLIN, 0},
    };
    MHD_UNSIGNED_LONG_LONG wanted_ms;
    int patience_ms = server->connections.length ? TICK_MS : -1;
    if (MHD_get_timeout(server->daemon, &wanted_ms))
        patience_ms = (int)MIN(wanted_ms, TICK_MS);
    if (poll(sources, G_N_ELEMENTS(sources), patience_ms) > 0 && sources[1].revents)
        (void)eventfd_read(server->bell, &(eventfd_t){0});
}

static void *run(void *arg)
{
    HttpServer *server = arg;
    for (int64_t next_check = 0; !server->stopping;) {
        wait_for_events(server);
        resume_served(server);
        MHD_run(server->daemon);
        if (g_get_monotonic_time() < next_check)
            continue;
        connections_cut_late(&server->connections);
        next_check = g_get_monotonic_time() + TICK_MS * G_TIME_SPAN_MILLISECOND;
    }
    return NULL;
}

static bool start_daemon(HttpServer *server, const struct http_setup *setup, GError **error)
{
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->private_key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, TLS_CHOICES},
        {MHD_OPTION_END, 0, NULL},
    };
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_ERROR_LOG |
            (server->certificate ? MHD_USE_TLS : 0),
        0, NULL, NULL, on_request, server, MHD_OPTION_EXTERNAL_LOGGER, on_message, NULL,
        MHD_OPTION_LISTEN_SOCKET, setup->socket, MHD_OPTION_NOTIFY_CONNECTION, on_connection,
        server, MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server, MHD_OPTION_CONNECTION_LIMIT,
        (unsigned)(MAX_CONNECTIONS + CUT_CONNECTIONS), MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        (size_t)HEADER_ROOM, MHD_OPTION_ARRAY,
        server->certificate ? tls : &tls[G_N_ELEMENTS(tls) - 1], MHD_OPTION_END);
    if (!server->daemon && server->certificate)
        g_set_error(error, CRANE_ERROR, 0, "%s and its key are not a certificate and a key, in PEM",
                    setup->certificate);
    else if (!server->daemon)
        g_set_error(error, CRANE_ERROR, errno, "the HTTP server cannot start: %s",
                    g_strerror(errno));
    return server->daemon;
}

static bool read_tls_files(HttpServer *server, const struct http_setup *setup, GError **error)
{
    server->private_key = g_strdup(setup->private_key);
    return !setup->certificate ||
           g_file_get_contents(setup->certificate, &server->certificate, NULL, error);
}

static bool open_bell(HttpServer *server, GError **error)
{
    server->bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (server->bell < 0)
        g_set_error(error, CRANE_ERROR, errno, "eventfd: %s", g_strerror(errno));
    return server->bell >= 0;
}

static void destroy(HttpServer *server)
{
    if (server->bell >= 0)
        close(server->bell);
    g_async_queue_unref(server->served);
    g_free(server->certificate);
    g_free(server->private_key);
    g_free(server);
}

HttpServer *http_server_start(const struct http_setup *setup, GError **error)
{
    HttpServer *server = g_new0(HttpServer, 1);
    server->service = setup->service;
    server->exchanges.spools.dir = setup->spool_dir;
    server->served = g_async_queue_new();
    bool is_ready = open_bell(server, error) && read_tls_files(server, setup, error);
    if (!is_ready)
        close(setup->socket);
    if (!is_ready || !start_daemon(server, setup, error)) {
        destroy(server);
        return NULL;
    }
    server->workers = g_thread_pool_new(work, server, GATE_THREADS, false, NULL);
    server->thread = g_thread_new("http", run, server);
    return server;
}

void http_server_stop(HttpServer *server)
{
    server->stopping = true;
    ring(server);
    g_thread_join(server->thread);
    g_thread_pool_free(server->workers, false, true);
    resume_served(server);
    MHD_run(server->daemon);
    MHD_stop_daemon(server->daemon);
    destroy(server);
}

static int listen_at(const struct addrinfo *place)
{
    int fd = socket(place->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
                   bind(fd, place->ai_addr, place->ai_addrlen) == 0 && listen(fd, SOMAXCONN) == 0))
        return fd;
    int failure = errno;
    close(fd);
    errno = failure;
    return -1;
}

int http_listen(const char *address, GError **error)
{
    g_autofree char *host = NULL;
    g_autofree char *uri = g_strconcat("http://", address, NULL);
    int port, fd = -1;
    if (!g_uri_split_network(uri, G_URI_FLAGS_NONE, NULL, &host, &port, NULL) || port <= 0) {
        g_set_error(error, CRANE_ERROR, EINVAL, "%s is not HOST:PORT", address);
        return -1;
    }
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *places, wish = {.ai_flags = AI_PASSIVE, .ai_socktype = SOCK_STREAM};
    int failure = getaddrinfo(*host ? host : NULL, service, &wish, &places);
    for (struct addrinfo *place = failure ? NULL : places; place && fd < 0; place = place->ai_next)
        fd = listen_at(place);
    if (fd < 0)
        g_set_error(error, CRANE_ERROR, errno, "cannot listen on %s: %s", address,
                    failure ? gai_strerror(failure) : g_strerror(errno));
    if (!failure)
        freeaddrinfo(places);
    return fd;
}

int http_listen_on_loopback(uint16_t *port, GError **error)
{
    struct sockaddr_in address = {AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct addrinfo place = {
        .ai_family = AF_INET, .ai_addr = (struct sockaddr *)&address, .ai_addrlen = sizeof address};
    int fd = listen_at(&place);
    if (fd < 0)
        error_set_errno(error, "cannot listen on loopback");
    else
        getsockname(fd, place.ai_addr, &place.ai_addrlen);
    *port = ntohs(address.sin_port);
    return fd;
}
