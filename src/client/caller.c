#include "client/caller.h"

#include <poll.h>
#include <string.h>

#include "model/site.h"
#include "proto/local.h"
#include "proto/peek.h"
#include "proto/remote.h"
#include "proto/seek.h"
#include "proto/status.h"

enum {
    FIRST_PAUSE_US = 5000,
    LONGEST_PAUSE_US = 250000,
    SUBMISSION_TIMEOUTS = 3, /* how many time-outs a submission that was sent is worth */
};

/* A leader that has been silent so long may have been deposed, and the others are asked. */
#define SUSPICION_US (G_TIME_SPAN_SECOND / 2)
#define SUSPICION_OF_WAIT_US (5 * G_TIME_SPAN_SECOND)
#define INQUIRY_US (G_TIME_SPAN_SECOND / 4)

enum route {
    ROUTE_CONTROLLER_SOCKET,
    ROUTE_RELAY,
    ROUTE_NETWORK,
    ROUTE_COUNT,
};

struct caller {
    const Site *site;
    bool never_retry;
    bool acts_for_user;
    struct identity user;
    bool was_answered; /* so a controller exists, though it may be restarting */
    Channel *channel;
    uint32_t tag;
    bool sent_ahead;
};

struct call {
    const Request *request;
    enum repetition repetition;
    gint64 start;
    gint64 timeout;
    bool maybe_delivered;
    bool shuns_socket; /* its controller has been deposed */
    ProtobufCBinaryData reply;
    GError *error; /* the last attempt's: UNREACHABLE if another attempt may do better */
};

struct caller *caller_create(const Site *site)
{
    struct caller *caller = g_new0(struct caller, 1);
    caller->site = site;
    return caller;
}

void caller_hang_up(struct caller *caller)
{
    g_clear_pointer(&caller->channel, channel_destroy);
    caller->sent_ahead = false;
}

void caller_destroy(struct caller *caller)
{
    caller_hang_up(caller);
    g_free(caller);
}

void caller_never_retry(struct caller *caller)
{
    caller->never_retry = true;
}

void caller_act_for(struct caller *caller, uid_t uid, gid_t gid)
{
    caller->acts_for_user = true;
    caller->user = (struct identity){uid, gid};
}

static bool queue_request(struct caller *caller, const Request *request, GError **error)
{
    struct frame frame = {.kind = FRAME_REQUEST,
                          .tag = ++caller->tag,
                          .sender = caller->user,
                          .acts_for_sender = caller->acts_for_user};
    return channel_queue(caller->channel, &frame, &request->base, error);
}

void caller_send_ahead(struct caller *caller, const Request *request)
{
    caller->sent_ahead = caller->channel && queue_request(caller, request, NULL);
    if (caller->sent_ahead)
        channel_flush(caller->channel, NULL); /* a failure recurs when the call is made */
}

/* A daemon that turns a connection away says why and closes, which may be what broke the write. */
static void prefer_refusal(Channel *channel, GError **error)
{
    struct frame frame;
    g_autoptr(GError) refusal = NULL;
    if (channel_receive(channel, &frame, 0, &refusal) != CHANNEL_REFUSED)
        return;
    g_clear_error(error);
    g_propagate_error(error, g_steal_pointer(&refusal));
}

/* A frame that was not written whole was not delivered. */
static bool send_request(struct caller *caller, struct call *call, gint64 deadline)
{
    if (!caller->sent_ahead && !queue_request(caller, call->request, &call->error))
        return false;
    caller->sent_ahead = false;
    if (channel_flush_all(caller->channel, deadline, &call->error))
        return true;
    prefer_refusal(caller->channel, &call->error);
    return false;
}

/* A relay answers in the controller's place when its own link is down, or is lost meanwhile. */
static bool check_relayed(struct call *call)
{
    uint64_t status = peek_field(call->reply, &reply__descriptor, "status").value;
    if (status != STATUS__UNREACHABLE && status != STATUS__OUTCOME_UNKNOWN)
        return true;
    call->maybe_delivered |= status == STATUS__OUTCOME_UNKNOWN;
    ProtobufCBinaryData detail = peek_field(call->reply, &reply__descriptor, "detail").content;
    return refuse(&call->error, STATUS__UNREACHABLE, "%.*s", (int)detail.len,
                  detail.len ? (const char *)detail.data : "");
}

static bool is_deposed(const struct caller *caller, struct call *call)
{
    const Site *site = caller->site;
    int rank = caller->channel->rank;
    int other = seek_other_leader(site, rank, g_get_monotonic_time() + INQUIRY_US);
    if (other == NO_RANK)
        return false;
    call->shuns_socket = rank == site_rank_here(site);
    g_set_error(&call->error, STATUS_ERROR, STATUS__UNREACHABLE, "%s has taken over",
                site->controllers[other]->host);
    return true;
}

static enum channel_take await_frame(const struct caller *caller, struct call *call,
                                     struct frame *frame, gint64 deadline)
{
    gint64 patience = call->repetition == REPEAT_WAIT ? SUSPICION_OF_WAIT_US : SUSPICION_US;
    for (;;) {
        gint64 limit = caller->channel->rank == NO_RANK
                           ? deadline
                           : MIN(deadline, g_get_monotonic_time() + patience);
        enum channel_take result = channel_receive(caller->channel, frame, limit, &call->error);
        if (result != CHANNEL_INCOMPLETE || limit == deadline || g_get_monotonic_time() < limit)
            return result;
        g_clear_error(&call->error);
        if (is_deposed(caller, call))
            return result;
    }
}

static bool receive_reply(struct caller *caller, struct call *call, gint64 deadline)
{
    struct frame frame;
    enum channel_take result = await_frame(caller, call, &frame, deadline);
    if (result != CHANNEL_FRAME) {
        call->maybe_delivered |= result != CHANNEL_REFUSED;
        return false;
    }
    if (frame.tag != caller->tag) {
        call->maybe_delivered = true;
        return refuse(&call->error, STATUS__MALFORMED, "the reply is to another request");
    }
    call->reply = (ProtobufCBinaryData){.len = frame.length, .data = (uint8_t *)frame.body};
    return check_relayed(call);
}

static bool exchange(struct caller *caller, struct call *call)
{
    /* The controller holds a wait for some seconds, however short the site's time-out is. */
    gint64 held = call->repetition == REPEAT_WAIT ? G_TIME_SPAN_MINUTE : 0;
    gint64 deadline = remote_deadline(caller->site) + held;
    if (send_request(caller, call, deadline) && receive_reply(caller, call, deadline))
        return true;
    caller_hang_up(caller);
    return false;
}

/* A submission that is in doubt waits for munged too, as only the controller can settle it. */
static bool may_try_again(const struct call *call)
{
    bool is_in_doubt = call->repetition == REPEAT_SUBMISSION && call->maybe_delivered;
    return (!call->error || call->error->code == STATUS__UNREACHABLE ||
            (is_in_doubt && call->error->code == STATUS__NOT_AUTHENTIC)) &&
           !(call->maybe_delivered && call->repetition == REPEAT_NEVER);
}

static bool has_time_left(const struct caller *caller, const struct call *call)
{
    if (call->repetition == REPEAT_WAIT && (caller->was_answered || call->maybe_delivered))
        return true;
    bool is_in_doubt = call->repetition == REPEAT_SUBMISSION && call->maybe_delivered;
    return g_get_monotonic_time() - call->start <
           call->timeout * (is_in_doubt ? SUBMISSION_TIMEOUTS : 1);
}

/* Where there is no relay, the error of the route before it says more than its absence would. */
static bool try_route(struct caller *caller, struct call *call, enum route route)
{
    const Site *site = caller->site;
    if ((route == ROUTE_CONTROLLER_SOCKET && call->shuns_socket) ||
        (route == ROUTE_RELAY && (site->personal || !local_exists(site, RELAY_SOCKET))) ||
        (route == ROUTE_NETWORK && !remote_is_useful(site)))
        return false;
    g_clear_error(&call->error);
    if (route == ROUTE_NETWORK)
        caller->channel = remote_connect(site, remote_deadline(site), &call->error);
    else
        caller->channel = local_connect(
            site, route == ROUTE_RELAY ? RELAY_SOCKET : CONTROLLER_SOCKET, &call->error);
    return caller->channel && exchange(caller, call);
}

/* A sole controller's own socket is the only route worth trying once it has accepted. */
static bool try_routes(struct caller *caller, struct call *call)
{
    for (enum route route = 0; route < ROUTE_COUNT && may_try_again(call); route++) {
        uint32_t tag = caller->tag;
        if (try_route(caller, call, route))
            return true;
        if (route == ROUTE_CONTROLLER_SOCKET && caller->tag != tag && !caller->site->failover)
            break;
    }
    return false;
}

/* An idle connection has nothing to read, unless the daemon has closed it. */
static bool try_open_channel(struct caller *caller, struct call *call)
{
    if (!caller->channel)
        return false;
    struct pollfd idle = {.fd = caller->channel->fd, .events = POLLIN};
    if (caller->sent_ahead || poll(&idle, 1, 0) == 0)
        return exchange(caller, call);
    caller_hang_up(caller);
    return false;
}

static bool controller_belongs_here(const Site *site)
{
    return !remote_is_possible(site) || site_host_is_here(site->controllers[0]->host);
}

static bool was_never_started(const struct caller *caller)
{
    return !caller->site->failover && controller_belongs_here(caller->site) &&
           !local_exists(caller->site, CONTROLLER_SOCKET);
}

static char *describe_absence(const Site *site, const char *cause)
{
    if (site->personal)
        return g_strdup_printf("no controller is running (%s); start one with `crane up`", cause);
    if (!site->n_controllers)
        return g_strdup_printf("no controller answers (%s); start cranectld", cause);
    if (site->failover)
        return g_strdup_printf("no controller leads (%s); see `scontrol ping`", cause);
    const char *host = site->controllers[0]->host;
    return g_strdup_printf("no controller answers on %s (%s); start cranectld there, or run "
                           "`crane up --conf %s`",
                           host, cause, site->conf_path);
}

static bool give_up(const struct caller *caller, const struct call *call, GError **error)
{
    const char *cause = call->error->message;
    if (call->maybe_delivered &&
        (call->repetition == REPEAT_NEVER || call->repetition == REPEAT_SUBMISSION))
        return refuse(error, STATUS__OUTCOME_UNKNOWN,
                      "the outcome is unknown: the request was sent, and the controller did not "
                      "answer (%s)",
                      cause);
    if (call->error->code != STATUS__UNREACHABLE)
        return refuse(error, call->error->code, "%s", cause);
    if (call->maybe_delivered)
        return refuse(error, STATUS__UNREACHABLE, "the controller did not answer (%s)", cause);
    g_autofree char *absence = describe_absence(caller->site, cause);
    return refuse(error, STATUS__UNREACHABLE, "%s", absence);
}

static bool is_worth_retrying(const struct caller *caller, const struct call *call)
{
    if (caller->never_retry || !may_try_again(call) || !has_time_left(caller, call))
        return false;
    return !was_never_started(caller);
}

/* Pauses are random, so that commands that waited together do not return together. */
static bool persist(struct caller *caller, struct call *call)
{
    if (try_open_channel(caller, call))
        return true;
    for (int pause = FIRST_PAUSE_US;; pause = MIN(2 * pause, LONGEST_PAUSE_US)) {
        if (try_routes(caller, call))
            return true;
        if (!is_worth_retrying(caller, call))
            return false;
        g_usleep((gulong)g_random_int_range(pause / 2, pause));
    }
}

bool caller_call(struct caller *caller, const Request *request, enum repetition repetition,
                 ProtobufCBinaryData *reply, GError **error)
{
    struct call call = {
        .request = request, .repetition = repetition, .start = g_get_monotonic_time()};
    call.timeout = remote_deadline(caller->site) - call.start;
    bool answered = persist(caller, &call) || give_up(caller, &call, error);
    caller->was_answered |= answered;
    *reply = call.reply;
    g_clear_error(&call.error);
    return answered;
}
