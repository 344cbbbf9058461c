#include "compat/slurm/wire/port.h"

#include <netdb.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/remote.h"
#include "util/error.h"
#include "util/gate.h"
#include "util/log.h"

enum {
    MAX_CONNECTIONS = 4096,
    DESCRIPTOR_SHARES = 2,
    MAX_REQUESTS_BYTES = 256 << 20, /* of all connections together, as is the next */
    MAX_REPLIES_BYTES = 1 << 30,
    READ_BYTES = 64 << 10,
    SESSION_IDLE_S = 3600,
    TICK_MS = 500,
};

enum phase {
    READING,
    SERVING,
    WRITING,
    IDLE, /* between the requests of a session */
    PHASE_COUNT,
};

struct wire_ports {
    GPtrArray *listeners;
    GThreadPool *threads;
    GAsyncQueue *served;
    uv_async_t wake;
    uv_timer_t tick;
    GQueue queues[PHASE_COUNT]; /* of connections, by when they entered the phase */
    size_t request_bytes, reply_bytes;
    unsigned connections, max_connections, patience_s;
    struct wire_room room;
    char buffer[READ_BYTES];
};

struct port {
    uv_tcp_t tcp;
    WirePorts *ports;
    wire_service *service;
    void *arg;
};

struct connection {
    uv_tcp_t tcp;
    WirePorts *ports;
    wire_service *service;
    void *arg;
    GList link;
    enum phase phase;
    uint64_t since_ms;
    GString *input;
    size_t reply_bytes, unsent_bytes;
    uv_write_t write;
    struct wire_exchange exchange;
};

static void enter(struct connection *self, enum phase phase)
{
    g_queue_unlink(&self->ports->queues[self->phase], &self->link);
    g_queue_push_tail_link(&self->ports->queues[phase], &self->link);
    self->phase = phase;
    self->since_ms = uv_now(self->tcp.loop);
}

static void free_bytes(GString **bytes)
{
    if (*bytes)
        g_string_free(g_steal_pointer(bytes), TRUE);
}

static void forget_request(struct connection *self)
{
    self->ports->request_bytes -= self->input ? self->input->len : 0;
    free_bytes(&self->input);
}

static void forget_reply(struct connection *self)
{
    free_bytes(&self->exchange.head);
    wire_room_free(self->exchange.room, g_steal_pointer(&self->exchange.body));
}

static void clear_ports(void *ports)
{
    wire_room_clear(&((WirePorts *)ports)->room);
}

static void on_closed(uv_handle_t *handle)
{
    struct connection *self = handle->data;
    forget_reply(self);
    g_rc_box_release_full(self->ports, clear_ports);
    g_free(self->exchange.session);
    g_free(self);
}

static void hang_up(struct connection *self)
{
    forget_request(self);
    self->ports->reply_bytes -= self->reply_bytes;
    self->ports->connections--;
    g_queue_unlink(&self->ports->queues[self->phase], &self->link);
    uv_close((uv_handle_t *)&self->tcp, on_closed);
}

static bool drop_oldest(WirePorts *ports, enum phase phase, const char *cause)
{
    struct connection *oldest = g_queue_peek_head(&ports->queues[phase]);
    if (!oldest)
        return false;
    log_sparingly(LOG_LEVEL_WARNING, "closed the connection from %s: %s",
                  oldest->exchange.peer_name, cause);
    hang_up(oldest);
    return true;
}

/* A short reply need not wait for the loop, which sends whatever is left. */
static void send_early(struct connection *self)
{
    GString *head = self->exchange.head, *body = self->exchange.body;
    uv_os_fd_t fd;
    if (body->len > READ_BYTES || uv_fileno((uv_handle_t *)&self->tcp, &fd))
        return;
    g_string_append_len(head, body->str, (gssize)body->len);
    g_string_truncate(body, 0);
    ssize_t sent = send(fd, head->str, head->len, MSG_DONTWAIT | MSG_NOSIGNAL);
    g_string_erase(head, 0, MAX(sent, 0));
}

static void serve(void *data, void *arg)
{
    struct connection *self = data;
    WirePorts *ports = arg;
    self->exchange.head = g_string_new(NULL);
    self->exchange.body = g_string_new(NULL);
    self->exchange.keep_open = false;
    self->service(&self->exchange, self->arg);
    send_early(self);
    g_async_queue_push(ports->served, self);
    uv_async_send(&ports->wake);
}

static size_t frame_length(const GString *input)
{
    uint32_t length;
    memcpy(&length, input->str, sizeof length);
    return GUINT32_FROM_BE(length);
}

static void serve_if_whole(struct connection *self)
{
    const GString *input = self->input;
    if (input->len < sizeof(uint32_t))
        return;
    size_t length = frame_length(input);
    bool fits = length <= WIRE_MAX_FRAME_BYTES;
    if (fits && input->len < sizeof(uint32_t) + length)
        return;
    const uint8_t *data = (const uint8_t *)input->str + sizeof(uint32_t);
    self->exchange.request = (struct wire_bytes){fits ? data : NULL, length};
    uv_read_stop((uv_stream_t *)&self->tcp);
    enter(self, SERVING);
    g_thread_pool_push(self->ports->threads, self, NULL);
}

/* Nothing past the end of the frame is read. */
static void lend_buffer(uv_handle_t *handle, size_t suggested G_GNUC_UNUSED, uv_buf_t *buffer)
{
    struct connection *self = handle->data;
    size_t held = self->input ? self->input->len : 0;
    size_t whole = sizeof(uint32_t) + (held < sizeof(uint32_t) ? 0 : frame_length(self->input));
    *buffer = uv_buf_init(self->ports->buffer, (unsigned)MIN(whole - held, READ_BYTES));
}

static void on_read(uv_stream_t *stream, ssize_t count, const uv_buf_t *buffer)
{
    struct connection *self = stream->data;
    WirePorts *ports = self->ports;
    if (count < 0)
        hang_up(self);
    if (count <= 0)
        return;
    if (self->phase == IDLE)
        enter(self, READING);
    if (!self->input)
        self->input = g_string_new(NULL);
    g_string_append_len(self->input, buffer->base, count);
    ports->request_bytes += (size_t)count;
    while (ports->request_bytes > MAX_REQUESTS_BYTES &&
           drop_oldest(ports, READING, "too many bytes of requests are unfinished"))
        ;
    if (!uv_is_closing((uv_handle_t *)stream))
        serve_if_whole(self);
}

static void on_written(uv_write_t *write, int status)
{
    struct connection *self = write->handle->data;
    if (uv_is_closing((uv_handle_t *)write->handle))
        return;
    if (status || !self->exchange.keep_open) {
        hang_up(self);
        return;
    }
    self->ports->reply_bytes -= self->reply_bytes;
    self->reply_bytes = 0;
    forget_reply(self);
    enter(self, IDLE);
    uv_read_start(write->handle, lend_buffer, on_read);
}

static void send_reply(struct connection *self)
{
    WirePorts *ports = self->ports;
    const GString *head = self->exchange.head, *body = self->exchange.body;
    uv_buf_t parts[] = {{head->str, head->len}, {body->str, body->len}};
    if (!head->len && !body->len && !self->exchange.keep_open) {
        hang_up(self);
        return;
    }
    forget_request(self);
    self->reply_bytes = head->len + body->len;
    ports->reply_bytes += self->reply_bytes;
    while (ports->reply_bytes > MAX_REPLIES_BYTES &&
           drop_oldest(ports, WRITING, "too many bytes of replies are unread"))
        ;
    enter(self, WRITING);
    if (uv_write(&self->write, (uv_stream_t *)&self->tcp, parts, G_N_ELEMENTS(parts), on_written))
        hang_up(self);
    else
        self->unsent_bytes = uv_stream_get_write_queue_size((uv_stream_t *)&self->tcp);
}

static void on_served(uv_async_t *handle)
{
    WirePorts *ports = handle->data;
    for (struct connection *one; (one = g_async_queue_try_pop(ports->served));)
        send_reply(one);
}

static bool is_overdue(const struct connection *self, uint64_t seconds)
{
    return self && uv_now(self->tcp.loop) - self->since_ms > seconds * 1000;
}

static void on_tick(uv_timer_t *handle)
{
    WirePorts *ports = handle->data;
    while (is_overdue(g_queue_peek_head(&ports->queues[READING]), ports->patience_s))
        drop_oldest(ports, READING, "it stalled in its request");
    while (is_overdue(g_queue_peek_head(&ports->queues[IDLE]), SESSION_IDLE_S))
        drop_oldest(ports, IDLE, "it was idle");
    for (struct connection *one;
         is_overdue(one = g_queue_peek_head(&ports->queues[WRITING]), ports->patience_s);) {
        size_t unsent = uv_stream_get_write_queue_size((uv_stream_t *)&one->tcp);
        if (unsent == one->unsent_bytes) {
            drop_oldest(ports, WRITING, "it stalled in taking its reply");
        } else {
            one->unsent_bytes = unsent;
            enter(one, WRITING);
        }
    }
}

/* A client of IPv4 reaches the socket under an address of IPv6, which Slurm's messages never use.
 */
static void find_peer(struct connection *self)
{
    struct sockaddr_storage *peer = &self->exchange.peer;
    uv_tcp_getpeername(&self->tcp, (struct sockaddr *)peer, &(int){sizeof *peer});
    struct sockaddr_in6 six;
    memcpy(&six, peer, sizeof six);
    if (peer->ss_family == AF_INET6 && IN6_IS_ADDR_V4MAPPED(&six.sin6_addr)) {
        struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = six.sin6_port};
        four.sin_addr.s_addr = six.sin6_addr.s6_addr32[3];
        memcpy(peer, &four, sizeof four);
    }
    getnameinfo((struct sockaddr *)peer, sizeof *peer, self->exchange.peer_name,
                sizeof self->exchange.peer_name, NULL, 0, NI_NUMERICHOST);
}

static bool make_room(WirePorts *ports)
{
    enum phase most = READING;
    for (enum phase phase = WRITING; phase <= IDLE; phase++)
        if (ports->queues[phase].length > ports->queues[most].length)
            most = phase;
    return ports->connections < ports->max_connections ||
           drop_oldest(ports, most, "there are too many connections");
}

static void on_connection(uv_stream_t *stream, int status)
{
    struct port *port = stream->data;
    if (status)
        return;
    WirePorts *ports = port->ports;
    bool has_room = make_room(ports);
    struct connection *self = g_new(struct connection, 1);
    *self = (struct connection){
        .ports = g_rc_box_acquire(ports), port->service, port->arg, {.data = self}};
    self->exchange.room = &ports->room;
    uv_tcp_init(stream->loop, &self->tcp);
    self->tcp.data = self;
    self->since_ms = uv_now(stream->loop);
    ports->connections++;
    g_queue_push_tail_link(&ports->queues[READING], &self->link);
    if (uv_accept(stream, (uv_stream_t *)&self->tcp) || !has_room) {
        hang_up(self);
        return;
    }
    find_peer(self);
    uv_tcp_nodelay(&self->tcp, 1);
    uv_read_start((uv_stream_t *)&self->tcp, lend_buffer, on_read);
}

static void release(uv_handle_t *handle)
{
    g_rc_box_release(handle->data);
}

static void release_ports(uv_handle_t *handle)
{
    g_rc_box_release_full(handle->data, clear_ports);
}

static void close_port(void *port)
{
    uv_close(port, release);
}

WirePorts *wire_ports_create(uv_loop_t *loop, unsigned patience_s)
{
    struct rlimit files = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    WirePorts *ports = g_rc_box_new0(WirePorts);
    ports->listeners = g_ptr_array_new_with_free_func(close_port);
    ports->threads = g_thread_pool_new(serve, ports, GATE_THREADS, FALSE, NULL);
    ports->served = g_async_queue_new();
    ports->max_connections = (unsigned)MIN(files.rlim_cur / DESCRIPTOR_SHARES, MAX_CONNECTIONS);
    ports->patience_s = patience_s;
    uv_async_init(loop, &ports->wake, on_served);
    uv_timer_init(loop, &ports->tick);
    ports->wake.data = ports;
    ports->tick.data = g_rc_box_acquire(ports);
    uv_timer_start(&ports->tick, on_tick, TICK_MS, TICK_MS);
    return ports;
}

bool wire_ports_listen(WirePorts *ports, uint16_t number, wire_service *service, void *arg,
                       GError **error)
{
    int fd = remote_listen(number, error);
    if (fd < 0)
        return false;
    struct port *port = g_rc_box_new(struct port);
    *port = (struct port){.ports = ports, service, arg};
    uv_tcp_init(ports->tick.loop, &port->tcp);
    port->tcp.data = port;
    g_ptr_array_add(ports->listeners, port);
    int code = uv_tcp_open(&port->tcp, fd);
    if (!code)
        code = uv_listen((uv_stream_t *)&port->tcp, SOMAXCONN, on_connection);
    return !code || fail(error, "cannot listen on port %u: %s", number, uv_strerror(code));
}

void wire_ports_destroy(WirePorts *ports)
{
    g_ptr_array_unref(ports->listeners);
    g_thread_pool_free(ports->threads, TRUE, TRUE);
    on_served(&ports->wake);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        while (ports->queues[phase].head)
            hang_up(ports->queues[phase].head->data);
    g_async_queue_unref(ports->served);
    uv_close((uv_handle_t *)&ports->wake, release_ports);
    uv_close((uv_handle_t *)&ports->tick, release_ports);
}
