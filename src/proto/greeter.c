#include "proto/greeter.h"

#include <netinet/in.h>
#include <string.h>

#include "proto/offload.h"
#include "proto/remote.h"
#include "util/log.h"

enum {
    MAX_HANDSHAKES = 256,
    MAX_HANDSHAKES_PER_ADDRESS = 64,
    MAX_LOG_LINES_PER_SECOND = 10,
};

/* When there is no room, a handshake that is older than this gives way to a new one. */
#define GIVE_WAY_AFTER (G_TIME_SPAN_SECOND / 2)

struct greeter {
    uv_loop_t *loop;
    const Site *site;
    void (*on_known)(Channel *channel, void *arg);
    void *arg;
    GQueue greetings; /* oldest first */
    gint64 log_second;
    unsigned log_lines;
};

struct greeting {
    /* The loop's. */
    struct greeter *greeter;
    GList place;
    struct offload *offload;
    char address[INET6_ADDRSTRLEN];
    int fd;
    gint64 start;
    /* The thread's. */
    Channel *channel;
    struct remote_host host;
    gint64 deadline;
    bool is_known;
    GError *error;
};

struct greeter *greeter_create(uv_loop_t *loop, const Site *site,
                               void (*on_known)(Channel *channel, void *arg), void *arg)
{
    struct greeter *greeter = g_new(struct greeter, 1);
    *greeter = (struct greeter){.loop = loop, .site = site, .on_known = on_known, .arg = arg};
    return greeter;
}

static void greeting_destroy(void *data)
{
    struct greeting *greeting = data;
    channel_destroy(greeting->channel);
    g_free(greeting->host.munge_socket);
    g_clear_error(&greeting->error);
    g_free(greeting);
}

/* The shutdown wakes the thread, which may still be using the descriptor. */
static void cut_off(struct greeting *greeting)
{
    g_queue_unlink(&greeting->greeter->greetings, &greeting->place);
    shutdown(greeting->fd, SHUT_RDWR);
}

static void abandon(struct greeting *greeting)
{
    cut_off(greeting);
    offload_abandon(greeting->offload);
}

void greeter_destroy(struct greeter *greeter)
{
    while (greeter && greeter->greetings.head)
        abandon(greeter->greetings.head->data);
    g_free(greeter);
}

/* Anyone who can reach the port can cause these lines, so their rate is bounded. */
static void log_refusal(struct greeter *greeter, const char *address, const char *cause)
{
    gint64 second = g_get_monotonic_time() / G_TIME_SPAN_SECOND;
    if (second != greeter->log_second)
        greeter->log_lines = 0;
    greeter->log_second = second;
    if (++greeter->log_lines <= MAX_LOG_LINES_PER_SECOND)
        log_warning("dropped a connection from %s: %s", address, cause);
}

static void shake_hands(void *data)
{
    struct greeting *greeting = data;
    greeting->is_known =
        remote_accept(greeting->channel, &greeting->host, greeting->deadline, &greeting->error);
}

static void on_shaken(void *data, void *arg)
{
    struct greeting *greeting = arg;
    struct greeter *greeter = greeting->greeter;
    if (data && greeting->is_known) {
        g_queue_unlink(&greeter->greetings, &greeting->place);
        greeter->on_known(g_steal_pointer(&greeting->channel), greeter->arg);
        return;
    }
    if (!data || greeting->error)
        log_refusal(greeter, greeting->address, data ? greeting->error->message : "timed out");
    cut_off(greeting);
}

/* The handshake that stands in the way of another from the address, if a limit is reached. */
static struct greeting *find_obstacle(const struct greeter *greeter, const char *address)
{
    unsigned count = 0;
    for (GList *place = greeter->greetings.tail; place; place = place->prev) {
        struct greeting *greeting = place->data;
        if (strcmp(greeting->address, address) == 0 && ++count == MAX_HANDSHAKES_PER_ADDRESS)
            return greeting;
    }
    return greeter->greetings.length < MAX_HANDSHAKES ? NULL : greeter->greetings.head->data;
}

static bool make_room(struct greeter *greeter, const struct greeting *newcomer)
{
    struct greeting *obstacle = find_obstacle(greeter, newcomer->address);
    if (!obstacle)
        return true;
    bool gives_way = newcomer->start - obstacle->start > GIVE_WAY_AFTER;
    log_refusal(greeter, (gives_way ? obstacle : newcomer)->address, "too many handshakes at once");
    if (gives_way)
        abandon(obstacle);
    return gives_way;
}

void greeter_greet(struct greeter *greeter, Channel *channel,
                   const struct sockaddr_storage *address, bool leads)
{
    static const struct offload_task task = {shake_hands, on_shaken, greeting_destroy};
    struct greeting *greeting = g_new(struct greeting, 1);
    *greeting = (struct greeting){
        .greeter = greeter,
        .place.data = greeting,
        .fd = channel->fd,
        .start = g_get_monotonic_time(),
        .channel = channel,
        .host = {g_strdup(greeter->site->munge_socket), leads},
        .deadline = remote_deadline(greeter->site),
    };
    uv_ip_name((const struct sockaddr *)address, greeting->address, sizeof greeting->address);
    if (!make_room(greeter, greeting)) {
        greeting_destroy(greeting);
        return;
    }
    g_queue_push_tail_link(&greeter->greetings, &greeting->place);
    greeting->offload = offload_start(greeter->loop, &task, greeting, greeting->deadline, greeting);
}
