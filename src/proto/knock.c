#include "proto/knock.h"

#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

#include "model/site.h"
#include "proto/credential.h"
#include "proto/local.h"
#include "proto/remote.h"
#include "proto/status.h"

#define FIRST_RETRY_US (5 * G_TIME_SPAN_MILLISECOND)
#define LAST_RETRY_US (500 * G_TIME_SPAN_MILLISECOND)
#define ANSWER_PATIENCE_US \
    (2 * G_TIME_SPAN_SECOND) /* before its silence hides an earlier refusal */
#define CONNECT_PATIENCE_US (2 * G_TIME_SPAN_SECOND) /* while there are other addresses to try */

struct knock {
    const struct errand *errand;
    uint32_t node;
    Channel *result;
    enum {
        RESTING,
        CONNECTING,
        KNOCKING,
        SECURING
    } phase;
    Channel *attempt;
    bool is_remote;
    short wanted;
    short ready;
    gint64 deadline;
    gint64 last_attempt, next_attempt;
    gint64 retry_us;
    struct addrinfo *addresses;
    const struct addrinfo *next_address;
    GError *cause; /* of the last attempt's failure */
};

bool knock_start_tls(Channel *channel, ProtobufCBinaryData secret, bool is_server, GError **error)
{
    struct tls_key key;
    if (secret.len != sizeof key.bytes)
        return refuse(error, STATUS__BAD_CREDENTIAL, "the credential has no secret");
    channel->tls = tls_module_load(error);
    if (!channel->tls)
        return false;
    memcpy(key.bytes, secret.data, sizeof key.bytes);
    channel->session = channel->tls->session_create(channel->fd, &key, is_server);
    explicit_bzero(&key, sizeof key);
    return channel->session || refuse(error, STATUS__UNSUPPORTED, "OpenSSL cannot start TLS 1.3");
}

bool knock_advance_tls(Channel *channel, short *wanted, GError **error)
{
    enum tls_step step = channel->tls->handshake(channel->session);
    *wanted = step == TLS_WANTS_INPUT ? POLLIN : step == TLS_WANTS_OUTPUT ? POLLOUT : 0;
    if (step == TLS_CUT_OFF)
        return refuse(error, STATUS__UNREACHABLE, "the connection ended during its handshake");
    return step != TLS_FAILED || refuse(error, STATUS__NOT_AUTHENTIC,
                                        "the peer did not prove that it holds the step's secret");
}

static bool send_knock(struct knock *knock, GError **error)
{
    const struct errand *errand = knock->errand;
    g_autoptr(Arena) arena = arena_create();
    Knock message = KNOCK__INIT;
    message.grant = errand->pass->grant;
    message.signature = errand->pass->signature;
    message.node = knock->node;
    message.purpose = errand->purpose;
    message.proof = credential_prove(errand->pass, knock->node, errand->purpose, arena);
    knock->phase = KNOCKING;
    knock->attempt->kinds = FRAME_BIT(FRAME_CREDENTIAL);
    knock->attempt->reads_exact = true;
    return channel_queue(knock->attempt, &(struct frame){.kind = FRAME_KNOCK}, &message.base,
                         error) &&
           channel_flush(knock->attempt, error);
}

static bool look_up(struct knock *knock, GError **error)
{
    const StepGrant__Address *node = knock->errand->grant->addresses[knock->node];
    char service[sizeof "4294967295"];
    g_snprintf(service, sizeof service, "%u", site_step_port(knock->errand->site, node->port));
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    const char *host = *node->address ? node->address : node->host;
    int code = getaddrinfo(host, service, &hints, &knock->addresses);
    if (code)
        knock->addresses = NULL;
    return !code || refuse(error, STATUS__UNREACHABLE, "%s: %s", host, gai_strerror(code));
}

static bool connect_remote(struct knock *knock, GError **error)
{
    if (!knock->addresses && !look_up(knock, error))
        return false;
    const struct addrinfo *address = knock->next_address ? knock->next_address : knock->addresses;
    knock->next_address = address->ai_next;
    int fd = remote_open_socket(address->ai_family);
    if (fd >= 0)
        knock->attempt = channel_create(fd, 0);
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
        return refuse(error, STATUS__UNREACHABLE, "%s", g_strerror(errno));
    remote_watch_closely(fd, knock->errand->site, true);
    knock->phase = CONNECTING;
    knock->next_attempt =
        knock->next_address ? g_get_monotonic_time() + CONNECT_PATIENCE_US : G_MAXINT64;
    return true;
}

/* A node of this machine whose socket is not served is restarting, and its port may be another's.
 */
static bool begin_attempt(struct knock *knock, GError **error)
{
    const Site *site = knock->errand->site;
    const StepGrant__Address *node = knock->errand->grant->addresses[knock->node];
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) failure = NULL;
    const char *name = site_step_socket(arena, node->node);
    knock->last_attempt = g_get_monotonic_time();
    knock->attempt = local_connect(site, name, &failure);
    knock->is_remote = !knock->attempt;
    if (knock->attempt)
        return send_knock(knock, error);
    if (site_uses_network(site) && !(site_host_is_here(node->host) && local_exists(site, name)))
        return connect_remote(knock, error);
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

static bool finish_connecting(struct knock *knock, GError **error)
{
    int code = ETIMEDOUT;
    socklen_t size = sizeof code;
    if (knock->ready)
        getsockopt(knock->attempt->fd, SOL_SOCKET, SO_ERROR, &code, &size);
    return code ? refuse(error, STATUS__UNREACHABLE, "%s", g_strerror(code))
                : send_knock(knock, error);
}

static bool take_answer(struct knock *knock, GError **error)
{
    Channel *attempt = knock->attempt;
    if (!channel_flush(attempt, error) || !channel_fill(attempt, error))
        return false;
    if (attempt->ended)
        return refuse(error, STATUS__UNREACHABLE, "the connection was closed");
    enum channel_take answer = channel_take(attempt, &(struct frame){0}, error);
    if (answer != CHANNEL_FRAME)
        return answer == CHANNEL_INCOMPLETE;
    knock->phase = SECURING;
    knock->deadline = remote_deadline(knock->errand->site);
    knock->result->fd = attempt->fd;
    attempt->fd = -1;
    return !knock->is_remote ||
           (knock_start_tls(knock->result, knock->errand->pass->secret, false, error) &&
            knock_advance_tls(knock->result, &knock->wanted, error));
}

static bool take_step(struct knock *knock, GError **error)
{
    bool is_due = g_get_monotonic_time() >= knock->next_attempt;
    if (knock->phase == RESTING)
        return !is_due || begin_attempt(knock, error);
    if (knock->phase == CONNECTING)
        return (!knock->ready && !is_due) || finish_connecting(knock, error);
    if (!knock->ready)
        return true;
    return knock->phase == KNOCKING ? take_answer(knock, error)
                                    : knock_advance_tls(knock->result, &knock->wanted, error);
}

static void rest(struct knock *knock)
{
    g_clear_pointer(&knock->attempt, channel_destroy);
    knock->phase = RESTING;
    knock->next_attempt = g_get_monotonic_time() + (knock->next_address ? 0 : knock->retry_us);
    knock->retry_us = MIN(2 * knock->retry_us, LAST_RETRY_US);
}

/* Returns false if a further attempt is of no use. */
static bool try_step(struct knock *knock)
{
    GError *failure = NULL;
    if (take_step(knock, &failure))
        return true;
    g_clear_error(&knock->cause);
    knock->cause = failure;
    if (knock->phase == SECURING || failure->code != STATUS__UNREACHABLE)
        return false;
    rest(knock);
    return true;
}

struct knock *knock_start(const struct errand *errand, uint32_t node, Channel *channel)
{
    struct knock *knock = g_new(struct knock, 1);
    *knock = (struct knock){
        .errand = errand,
        .node = node,
        .result = channel,
        .deadline = remote_deadline(errand->site),
        .retry_us = FIRST_RETRY_US,
    };
    if (!try_step(knock)) { /* knock_advance meets it again, and reports it */
        rest(knock);
        knock->next_attempt = 0;
    }
    return knock;
}

void knock_destroy(struct knock *knock)
{
    channel_destroy(knock->attempt);
    if (knock->addresses)
        freeaddrinfo(knock->addresses);
    g_clear_error(&knock->cause);
    g_free(knock);
}

void knock_add_waits(struct knock *knock, Waits *waits)
{
    waits_limit(waits, knock->deadline);
    if (knock->phase == RESTING || knock->phase == CONNECTING)
        waits_limit(waits, knock->next_attempt);
    if (knock->phase == CONNECTING)
        waits_add(waits, knock->attempt->fd, POLLOUT, &knock->ready);
    else if (knock->phase == KNOCKING)
        waits_add(waits, knock->attempt->fd, channel_unsent(knock->attempt) ? POLLOUT : POLLIN,
                  &knock->ready);
    else if (knock->phase == SECURING)
        waits_add(waits, knock->result->fd, knock->wanted, &knock->ready);
}

/* What has arrived counts before the deadline does, as this process may have been stopped. */
bool knock_advance(struct knock *knock, GError **error)
{
    bool was_ready = knock->ready;
    bool goes_on = try_step(knock);
    knock->ready = 0;
    if (goes_on && knock->phase == SECURING && !knock->wanted)
        return true;
    if (goes_on && (g_get_monotonic_time() < knock->deadline || (was_ready && knock->attempt)))
        return false;
    bool had_no_time =
        knock->phase == KNOCKING && knock->deadline - knock->last_attempt < ANSWER_PATIENCE_US;
    if (knock->cause && (!goes_on || knock->phase <= CONNECTING || had_no_time))
        g_propagate_error(error, g_steal_pointer(&knock->cause));
    else
        g_set_error_literal(error, STATUS_ERROR, STATUS__UNREACHABLE, "it did not answer in time");
    return true;
}
