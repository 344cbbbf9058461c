#include "proto/remote.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "model/site.h"
#include "proto/local.h"
#include "proto/seek.h"
#include "proto/status.h"
#include "proto/trust.h"

#define SUSPICION_US (G_TIME_SPAN_SECOND / 2)

enum {
    DEFAULT_TIMEOUT_S = 10,
    PROBE_AFTER_S = 60,
    PROBE_EVERY_S = 10,
    PROBE_COUNT = 6,
};

bool remote_is_possible(const Site *site)
{
    return site->n_controllers && site->port;
}

bool remote_is_useful(const Site *site)
{
    if (site->failover)
        return true;
    return remote_is_possible(site) && !(site_host_is_here(site->controllers[0]->host) &&
                                         local_exists(site, CONTROLLER_SOCKET));
}

static uint32_t timeout_seconds(const Site *site)
{
    return site->message_timeout ? site->message_timeout : DEFAULT_TIMEOUT_S;
}

gint64 remote_deadline(const Site *site)
{
    return g_get_monotonic_time() + timeout_seconds(site) * G_TIME_SPAN_SECOND;
}

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

/* Accepted sockets inherit all of this. */
int remote_open_socket(int family)
{
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, PROBE_AFTER_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, PROBE_EVERY_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, PROBE_COUNT);
    return fd;
}

void remote_watch_closely(int fd, const Site *site, bool peer_always_reads)
{
    int seconds = (int)MIN(timeout_seconds(site), PROBE_AFTER_S);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, seconds);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, seconds);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, PROBE_COUNT - 1);
    if (peer_always_reads)
        set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, PROBE_COUNT * seconds * 1000);
}

static bool bind_any(int fd, int family, uint16_t port)
{
    struct sockaddr_in any4 = {.sin_family = AF_INET, .sin_port = g_htons(port)};
    struct sockaddr_in6 any6 = {.sin6_family = AF_INET6, .sin6_port = g_htons(port)};
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    if (family == AF_INET)
        return bind(fd, (struct sockaddr *)&any4, sizeof any4) == 0;
    set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    return bind(fd, (struct sockaddr *)&any6, sizeof any6) == 0;
}

int remote_listen(uint32_t port, GError **error)
{
    int family = AF_INET6;
    int fd = remote_open_socket(family);
    if (fd < 0 && errno == EAFNOSUPPORT) {
        family = AF_INET;
        fd = remote_open_socket(family);
    }
    if (fd >= 0 && bind_any(fd, family, (uint16_t)port) && listen(fd, SOMAXCONN) == 0)
        return fd;
    g_set_error(error, STATUS_ERROR, STATUS__UNREACHABLE, "cannot listen on port %u: %s", port,
                g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return -1;
}

void remote_stop_listening(int fd)
{
    shutdown(fd, SHUT_RD);
    close(fd);
}

/* 0, or an errno. */
static int finish_connecting(int fd, const struct addrinfo *address, gint64 deadline)
{
    if (connect(fd, address->ai_addr, address->ai_addrlen) == 0)
        return 0;
    if (errno != EINPROGRESS)
        return errno;
    if (!channel_await(fd, POLLOUT, deadline, NULL))
        return ETIMEDOUT;
    int code = 0;
    socklen_t size = sizeof code;
    return getsockopt(fd, SOL_SOCKET, SO_ERROR, &code, &size) < 0 ? errno : code;
}

/* An address that drops packets may use half of the time that is left, so the next gets a turn. */
static int connect_to_any(const struct addrinfo *address, gint64 deadline, GError **error)
{
    int code = EDESTADDRREQ;
    for (; address; address = address->ai_next) {
        gint64 limit = address->ai_next ? (g_get_monotonic_time() + deadline) / 2 : deadline;
        int fd = remote_open_socket(address->ai_family);
        code = fd < 0 ? errno : finish_connecting(fd, address, limit);
        if (!code)
            return fd;
        if (fd >= 0)
            close(fd);
    }
    g_set_error_literal(error, STATUS_ERROR, STATUS__UNREACHABLE, g_strerror(code));
    return -1;
}

static int connect_to_host(const char *host, uint32_t port, gint64 deadline, GError **error)
{
    char service[sizeof "4294967295"];
    g_snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *addresses;
    int code = getaddrinfo(host, service, &hints, &addresses);
    if (code) {
        g_set_error_literal(error, STATUS_ERROR, STATUS__UNREACHABLE, gai_strerror(code));
        return -1;
    }
    int fd = connect_to_any(addresses, deadline, error);
    freeaddrinfo(addresses);
    return fd;
}

static bool start_tls(Channel *channel, const struct tls_key *key, bool is_server, GError **error)
{
    channel->session = channel->tls->session_create(channel->fd, key, is_server);
    return channel->session || refuse(error, STATUS__UNSUPPORTED, "OpenSSL cannot start TLS 1.3");
}

/* A leader may stop between its answer to a seeker and the end of the handshake. */
static bool await_peer(const Channel *channel, const Site *site, short events, gint64 deadline,
                       GError **error)
{
    while (site && channel->rank != NO_RANK && g_get_monotonic_time() + SUSPICION_US < deadline) {
        if (channel_await(channel->fd, events, g_get_monotonic_time() + SUSPICION_US, NULL))
            return true;
        int other = seek_other_leader(site, channel->rank, g_get_monotonic_time() + SUSPICION_US);
        if (other != NO_RANK)
            return refuse(error, STATUS__UNREACHABLE, "%s has taken over",
                          site->controllers[other]->host);
    }
    return channel_await(channel->fd, events, deadline, error);
}

/* The server has no site. */
static bool finish_tls(Channel *channel, const Site *site, gint64 deadline, GError **error)
{
    for (;;) {
        enum tls_step step = channel->tls->handshake(channel->session);
        if (step == TLS_DONE)
            return true;
        if (step == TLS_CUT_OFF)
            return refuse(error, STATUS__UNREACHABLE, "the connection ended during its handshake");
        if (step == TLS_FAILED)
            return refuse(error, STATUS__NOT_AUTHENTIC,
                          "the peer did not prove that it holds the key sent through MUNGE");
        if (!await_peer(channel, site, step == TLS_WANTS_INPUT ? POLLIN : POLLOUT, deadline, error))
            return false;
    }
}

static bool send_credential(Channel *channel, const char *text, gint64 deadline, GError **error)
{
    struct frame frame = {
        .kind = FRAME_CREDENTIAL, .body = (const uint8_t *)text, .length = strlen(text)};
    return channel_queue(channel, &frame, NULL, error) &&
           channel_flush_all(channel, deadline, error);
}

/* The frame lies between the two ends' TLS bytes, so it is read past the session. */
static bool receive_plain(Channel *channel, unsigned wanted, struct frame *frame, gint64 deadline,
                          GError **error)
{
    struct tls_session *session = g_steal_pointer(&channel->session);
    unsigned kinds = channel->kinds;
    channel->kinds = wanted;
    channel->reads_exact = true;
    enum channel_take result = channel_receive(channel, frame, deadline, error);
    /* Anyone could have sent this refusal, so it must not pass for one of the controller's. */
    if (result == CHANNEL_REFUSED && error && (*error)->code != STATUS__UNREACHABLE)
        (*error)->code = STATUS__NOT_AUTHENTIC;
    channel->reads_exact = false;
    channel->kinds = kinds;
    channel->session = session;
    return result == CHANNEL_FRAME;
}

static bool offer_key(Channel *channel, const Site *site, struct tls_key *key, gint64 deadline,
                      GError **error)
{
    if (!trust_find_controller(site, &channel->peer.uid, error))
        return false;
    const char *cause = NULL;
    char *credential = channel->tls->seal_key(site->munge_socket, channel->peer.uid, key, &cause);
    if (!credential)
        return refuse(error, STATUS__NOT_AUTHENTIC,
                      "MUNGE gave no credential (%s): is munged running on this machine?", cause);
    bool sent = send_credential(channel, credential, deadline, error);
    free(credential);
    return sent;
}

bool remote_check_munge(const char *munge_socket, GError **error)
{
    const struct tls_module *tls = tls_module_load(error);
    struct tls_key key;
    const char *cause = NULL;
    char *credential = tls ? tls->seal_key(munge_socket, geteuid(), &key, &cause) : NULL;
    bool works = credential;
    free(credential);
    return works || (tls && refuse(error, STATUS__NOT_AUTHENTIC, "MUNGE does not work: %s", cause));
}

/* The server decodes the credential while OpenSSL starts here, and one flight answers both. */
static bool prove_to_server(Channel *channel, const Site *site, gint64 deadline, GError **error)
{
    struct tls_key key;
    channel->tls = tls_module_load(error);
    bool started = channel->tls && offer_key(channel, site, &key, deadline, error) &&
                   start_tls(channel, &key, false, error);
    explicit_bzero(&key, sizeof key);
    if (!started)
        return false;
    channel->tls->send_hello(channel->session);
    return (channel->rank == NO_RANK || await_peer(channel, site, POLLIN, deadline, error)) &&
           receive_plain(channel, FRAME_BIT(FRAME_CREDENTIAL), &(struct frame){0}, deadline,
                         error) &&
           finish_tls(channel, site, deadline, error);
}

static const char *address_of(const Site *site, int rank)
{
    const Site__Controller *controller = site->controllers[MAX(rank, 0)];
    return *controller->address ? controller->address : controller->host;
}

Channel *remote_secure(Channel *channel, const Site *site, gint64 deadline, GError **error)
{
    channel->peer_is_trusted = prove_to_server(channel, site, deadline, error);
    if (channel->peer_is_trusted)
        return channel;
    g_prefix_error(error, "%s port %u: ", address_of(site, channel->rank), site->port);
    channel_destroy(channel);
    return NULL;
}

static Channel *connect_to_sole(const Site *site, gint64 deadline, GError **error)
{
    int fd = connect_to_host(address_of(site, 0), site->port, deadline, error);
    if (fd < 0)
        g_prefix_error(error, "%s port %u: ", address_of(site, 0), site->port);
    return fd < 0 ? NULL : channel_create(fd, FRAME_BIT(FRAME_REPLY));
}

Channel *remote_connect(const Site *site, gint64 deadline, GError **error)
{
    Channel *channel = site->failover ? seek_leader(site, deadline, error)
                                      : connect_to_sole(site, deadline, error);
    return channel ? remote_secure(channel, site, deadline, error) : NULL;
}

/* A seeker may want no more than the answer, so its leaving is no error. */
static char *receive_credential(Channel *channel, bool leads, gint64 deadline, GError **error)
{
    struct frame frame;
    struct frame answer = {.kind = FRAME_SEEK, .tag = leads ? POSTURE_LEADER : POSTURE_STANDBY};
    unsigned credential = FRAME_BIT(FRAME_CREDENTIAL);
    if (!receive_plain(channel, credential | FRAME_BIT(FRAME_SEEK), &frame, deadline, error))
        return NULL;
    if (frame.kind == FRAME_SEEK && !(channel_queue(channel, &answer, NULL, NULL) &&
                                      channel_flush_all(channel, deadline, NULL) && leads &&
                                      receive_plain(channel, credential, &frame, deadline, NULL)))
        return NULL;
    return g_strndup((const char *)frame.body, frame.length);
}

static bool accept_key(Channel *channel, const struct remote_host *host, struct tls_key *key,
                       gint64 deadline, GError **error)
{
    const char *munge_socket = host->munge_socket;
    g_autofree char *credential = receive_credential(channel, host->leads, deadline, error);
    channel->tls = credential ? tls_module_load(error) : NULL;
    const char *cause = NULL;
    return channel->tls &&
           (channel->tls->unseal_key(munge_socket, credential, key, &channel->peer, &cause) ||
            refuse(error, STATUS__NOT_AUTHENTIC, "the controller refused the MUNGE credential: %s",
                   cause));
}

bool remote_accept(Channel *channel, const struct remote_host *host, gint64 deadline,
                   GError **error)
{
    struct tls_key key;
    GError *cause = NULL;
    if (!accept_key(channel, host, &key, deadline, &cause)) {
        if (!cause)
            return false;
        channel_queue_refusal(channel, cause);
        channel_flush(channel, NULL);
        g_propagate_error(error, cause);
        return false;
    }
    bool started =
        send_credential(channel, "", deadline, error) && start_tls(channel, &key, true, error);
    explicit_bzero(&key, sizeof key);
    return started && finish_tls(channel, NULL, deadline, error);
}
