#include "proto/seek.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "model/site.h"
#include "proto/remote.h"
#include "proto/status.h"

#define RETRY_US (250 * G_TIME_SPAN_MILLISECOND)
/* The kernel's own retries grow too far apart, and the host may have other addresses. */
#define CONNECT_PATIENCE_US (2 * G_TIME_SPAN_SECOND)

struct probe {
    bool is_wanted;
    struct addrinfo *addresses;
    const struct addrinfo *next_address;
    Channel *channel; /* NULL between attempts */
    bool is_connected;
    gint64 began;
    gint64 due; /* the next attempt, or the end of this one's patience */
    struct seek_answer answer;
    const char *cause; /* of the last failure, if every address has failed */
};

struct search {
    const Site *site;
    struct probe *probes;
    struct pollfd *events;
    bool ends_at_leader;
    bool waits_on_standbys;
};

static void give_up_attempt(struct probe *probe, const char *cause)
{
    bool is_prompt = probe->next_address ||
                     (probe->answer.posture && g_get_monotonic_time() - probe->began > RETRY_US);
    g_clear_pointer(&probe->channel, channel_destroy);
    probe->cause = is_prompt || probe->answer.posture ? NULL : cause;
    probe->answer.posture = POSTURE_UNKNOWN;
    probe->is_connected = false;
    probe->due = g_get_monotonic_time() + (is_prompt ? 0 : RETRY_US);
}

static int look_up(struct probe *probe, const char *host, uint32_t port)
{
    char service[sizeof "4294967295"];
    g_snprintf(service, sizeof service, "%u", port);
    struct addrinfo hints = {.ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV};
    int code = getaddrinfo(host, service, &hints, &probe->addresses);
    if (code)
        probe->addresses = NULL;
    return code;
}

static void begin_attempt(const Site *site, size_t rank, struct probe *probe)
{
    int code = probe->addresses ? 0 : look_up(probe, site->controllers[rank]->address, site->port);
    if (code) {
        give_up_attempt(probe, gai_strerror(code));
        return;
    }
    const struct addrinfo *address = probe->next_address ? probe->next_address : probe->addresses;
    int fd = remote_open_socket(address->ai_family);
    probe->next_address = address->ai_next;
    probe->began = g_get_monotonic_time();
    probe->due = probe->began + CONNECT_PATIENCE_US;
    if (fd >= 0) {
        probe->channel = channel_create(fd, FRAME_BIT(FRAME_SEEK));
        probe->channel->rank = (int)rank;
    }
    if (fd < 0 || (connect(fd, address->ai_addr, address->ai_addrlen) < 0 && errno != EINPROGRESS))
        give_up_attempt(probe, g_strerror(errno));
}

static void ask(struct probe *probe)
{
    int code = 0;
    getsockopt(probe->channel->fd, SOL_SOCKET, SO_ERROR, &code, &(socklen_t){sizeof code});
    probe->is_connected = true;
    probe->due = G_MAXINT64;
    if (code || !channel_queue(probe->channel, &(struct frame){.kind = FRAME_SEEK}, NULL, NULL) ||
        !channel_flush(probe->channel, NULL))
        give_up_attempt(probe, g_strerror(code ? code : ECONNRESET));
}

static void take_answer(struct probe *probe)
{
    struct frame frame = {0};
    Channel *channel = probe->channel;
    enum channel_take result =
        channel_fill(channel, NULL) ? channel_take(channel, &frame, NULL) : CHANNEL_BAD_FRAME;
    if (result == CHANNEL_INCOMPLETE && !channel->ended)
        return;
    if (result != CHANNEL_FRAME || probe->answer.posture) {
        give_up_attempt(probe, "it closed the connection");
        return;
    }
    probe->cause = NULL;
    probe->answer =
        (struct seek_answer){frame.tag == POSTURE_LEADER ? POSTURE_LEADER : POSTURE_STANDBY,
                             g_get_monotonic_time() - probe->began};
}

static struct probe *find_leader(const struct search *search)
{
    for (size_t rank = 0; rank < search->site->n_controllers; rank++)
        if (search->probes[rank].answer.posture == POSTURE_LEADER)
            return &search->probes[rank];
    return NULL;
}

static bool is_over(const struct search *search)
{
    for (size_t rank = 0; rank < search->site->n_controllers; rank++) {
        const struct probe *probe = &search->probes[rank];
        if (probe->is_wanted && !probe->cause)
            return search->ends_at_leader && find_leader(search);
    }
    return true;
}

/* Starts what is due, and returns when it must next be called. */
static gint64 prepare(const struct search *search, gint64 deadline)
{
    for (size_t rank = 0; rank < search->site->n_controllers; rank++) {
        struct probe *probe = &search->probes[rank];
        search->events[rank] = (struct pollfd){.fd = -1};
        if (!probe->is_wanted)
            continue;
        if (!probe->channel && g_get_monotonic_time() >= probe->due)
            begin_attempt(search->site, rank, probe);
        if (probe->channel)
            search->events[rank] =
                (struct pollfd){probe->channel->fd, probe->is_connected ? POLLIN : POLLOUT, 0};
        deadline = MIN(deadline, probe->due);
    }
    return deadline;
}

static void advance(const struct search *search, struct probe *probe, bool is_ready)
{
    if (!probe->channel)
        return;
    if (is_ready)
        (probe->is_connected ? take_answer : ask)(probe);
    else if (g_get_monotonic_time() >= probe->due)
        give_up_attempt(probe, g_strerror(ETIMEDOUT));
    if (probe->answer.posture && !search->waits_on_standbys)
        probe->is_wanted = false;
}

static void run(const struct search *search, gint64 deadline)
{
    size_t count = search->site->n_controllers;
    do {
        gint64 wait_us = prepare(search, deadline) - g_get_monotonic_time();
        if (is_over(search))
            return;
        poll(search->events, count, (int)CLAMP(wait_us / 1000 + 1, 0, G_MAXINT));
        for (size_t rank = 0; rank < count; rank++)
            advance(search, &search->probes[rank], search->events[rank].revents);
    } while (!is_over(search) && g_get_monotonic_time() < deadline);
}

static struct search search_create(const Site *site, bool wants_all)
{
    struct search search = {site, g_new0(struct probe, site->n_controllers),
                            g_new0(struct pollfd, site->n_controllers), false, false};
    for (size_t rank = 0; rank < site->n_controllers; rank++)
        search.probes[rank].is_wanted = wants_all;
    return search;
}

static void search_destroy(const struct search *search)
{
    for (size_t rank = 0; rank < search->site->n_controllers; rank++) {
        channel_destroy(search->probes[rank].channel);
        g_clear_pointer(&search->probes[rank].addresses, freeaddrinfo);
    }
    g_free(search->probes);
    g_free(search->events);
}

static void explain_failure(const struct search *search, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t rank = 0; rank < search->site->n_controllers; rank++) {
        const struct probe *probe = &search->probes[rank];
        const char *cause = probe->cause ? probe->cause : "no answer";
        if (probe->is_wanted)
            g_string_append_printf(text, "%s%s port %u: %s", text->len ? "; " : "",
                                   search->site->controllers[rank]->address, search->site->port,
                                   probe->answer.posture ? "it stands by" : cause);
    }
    g_set_error_literal(error, STATUS_ERROR, STATUS__UNREACHABLE, text->str);
}

Channel *seek_leader(const Site *site, gint64 deadline, GError **error)
{
    struct search search = search_create(site, true);
    search.ends_at_leader = search.waits_on_standbys = true;
    run(&search, deadline);
    struct probe *leader = find_leader(&search);
    Channel *channel = leader ? g_steal_pointer(&leader->channel) : NULL;
    if (channel)
        channel->kinds = FRAME_BIT(FRAME_REPLY);
    else
        explain_failure(&search, error);
    search_destroy(&search);
    return channel;
}

int seek_other_leader(const Site *site, int rank, gint64 deadline)
{
    struct search search = search_create(site, true);
    search.ends_at_leader = true;
    search.probes[rank].is_wanted = false;
    run(&search, deadline);
    const struct probe *leader = find_leader(&search);
    int found = leader ? (int)(leader - search.probes) : NO_RANK;
    search_destroy(&search);
    return found;
}

Channel *seek_controller(const Site *site, int rank, gint64 deadline, enum posture *posture)
{
    struct search search = search_create(site, false);
    struct probe *probe = &search.probes[rank];
    probe->is_wanted = true;
    run(&search, deadline);
    *posture = probe->answer.posture;
    Channel *channel = *posture ? g_steal_pointer(&probe->channel) : NULL;
    search_destroy(&search);
    return channel;
}

struct seek_answer *seek_all(const Site *site, gint64 deadline)
{
    struct search search = search_create(site, true);
    struct seek_answer *answers = g_new(struct seek_answer, site->n_controllers);
    run(&search, deadline);
    for (size_t rank = 0; rank < site->n_controllers; rank++)
        answers[rank] = search.probes[rank].answer;
    search_destroy(&search);
    return answers;
}
