#include "craned/tasks/display.h"

#include <errno.h>
#include <netinet/in.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include "craned/container/pod.h"
#include "craned/step/scratch.h"
#include "craned/tasks/authority.h"
#include "proto/tunnel.h"
#include "proto/x11.h"
#include "util/error.h"

enum {
    FIRST_DISPLAY = 10, /* those below are left to real servers */
    LAST_DISPLAY = 999,
    MAX_STRANGERS = 64,
    MAX_CLIENTS = 128,
    FAMILIES = 2,
};

/* A connection that has yet to show the cookie. */
struct stranger {
    int fd;
    short ready;
    size_t received;
    struct x11_greeting greeting;
};

struct display {
    const struct local_step *step;
    struct tunnels *tunnels; /* NULL on a node that is to have no display */
    int listeners[FAMILIES];
    short ready[FAMILIES];
    uint8_t cookie[X11_COOKIE_BYTES];
    struct authority authority;
    const char *scratch_dir;
    struct stranger strangers[MAX_STRANGERS];
    uint32_t arrivals; /* each takes the place of the oldest stranger */
    uint32_t last_id;
};

static void shut(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static int listen_at(const void *address, socklen_t size)
{
    int family = ((const struct sockaddr *)address)->sa_family;
    int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){true}, sizeof(int)) < 0 ||
                    bind(fd, address, size) < 0 || listen(fd, SOMAXCONN) < 0))
        shut(&fd);
    return fd;
}

/* Whoever else had one of the addresses of "localhost" would be sent the cookie. */
static bool take_number(struct display *display, unsigned number)
{
    in_port_t port = htons(X11_FIRST_PORT + number);
    struct sockaddr_in v4 = {
        .sin_family = AF_INET, .sin_port = port, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 v6 = {
        .sin6_family = AF_INET6, .sin6_port = port, .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    display->authority.display = number;
    if ((display->listeners[0] = listen_at(&v4, sizeof v4)) < 0)
        return false;
    display->listeners[1] = listen_at(&v6, sizeof v6);
    if (display->listeners[1] >= 0 || errno == EAFNOSUPPORT || errno == EADDRNOTAVAIL)
        return true;
    shut(&display->listeners[0]);
    return false;
}

static bool take_free_number(struct display *display, GError **error)
{
    for (unsigned number = FIRST_DISPLAY; number <= LAST_DISPLAY; number++)
        if (take_number(display, number))
            return true;
    return fail_errno(error, "no X display from %d to %d can be had", FIRST_DISPLAY, LAST_DISPLAY);
}

static bool publish_cookie(struct display *display, GError **error)
{
    const struct local_step *step = display->step;
    const char *dir = step->home;
    if (!step->policy->authority_at_home)
        dir = display->scratch_dir =
            scratch_create(step->arena, step->grant->job->run, step->owner);
    if (!dir || getrandom(display->cookie, X11_COOKIE_BYTES, 0) != X11_COOKIE_BYTES)
        return fail_errno(error, "cannot make the X display's cookie in " SCRATCH_PARENT);
    display->authority.owner = step->owner;
    display->authority.path = arena_printf(step->arena, "%s/.Xauthority", dir);
    return authority_add(&display->authority, display->cookie) ||
           fail(error, "xauth is missing on the node, or cannot write %s", display->authority.path);
}

static void send_up(G_GNUC_UNUSED uint32_t node, const Passage *passage, void *arg)
{
    step_send_passage(((struct display *)arg)->step, passage);
}

/* The number is kept until its entry has gone, as another step's would have the same name. */
static void finish(void *state, G_GNUC_UNUSED Outcome *outcome)
{
    struct display *display = state;
    if (display->scratch_dir)
        scratch_remove(display->step->owner, display->scratch_dir);
    else if (display->tunnels)
        authority_remove(&display->authority);
    g_clear_pointer(&display->tunnels, tunnels_destroy);
    for (size_t i = 0; i < FAMILIES; i++)
        shut(&display->listeners[i]);
    for (size_t i = 0; i < MAX_STRANGERS; i++)
        shut(&display->strangers[i].fd);
}

static bool start(const struct local_step *step, void **state, GError **error)
{
    const TaskLaunch__Display *wanted = step->launch->display;
    if (!wanted)
        return true;
    if (!step->policy->forwards_displays)
        return fail(error, "the site does not forward X displays");
    struct display *display = *state = arena_new(step->arena, struct display, 1);
    *display = (struct display){.step = step, .listeners = {-1, -1}};
    for (size_t i = 0; i < MAX_STRANGERS; i++)
        display->strangers[i].fd = -1;
    if (*wanted->node && !g_str_equal(wanted->node, step->config->name))
        return true;
    int home = pod_visit_network(step->network);
    bool listens = take_free_number(display, error);
    pod_leave_network(home);
    if (!listens || !publish_cookie(display, error))
        return false;
    display->tunnels = tunnels_create(send_up, display);
    return true;
}

/* On a node with no display, the launcher's name for its own could lead to another user's. */
static bool prepare_task(void *state, G_GNUC_UNUSED uint32_t task, Variables *variables,
                         G_GNUC_UNUSED int *fd, G_GNUC_UNUSED GError **error)
{
    const struct display *display = state;
    variables_unset(variables, "DISPLAY");
    if (!display->tunnels)
        return true;
    variables_set(variables, "DISPLAY",
                  arena_printf(display->step->arena, "localhost:%u.0", display->authority.display));
    variables_set(variables, "XAUTHORITY", display->authority.path);
    return true;
}

static void add_waits(void *state, Waits *waits)
{
    struct display *display = state;
    if (!display->tunnels)
        return;
    for (size_t i = 0; i < FAMILIES; i++)
        waits_add(waits, display->listeners[i], POLLIN, &display->ready[i]);
    for (size_t i = 0; i < MAX_STRANGERS; i++)
        waits_add(waits, display->strangers[i].fd, POLLIN, &display->strangers[i].ready);
    if (step_has_room(display->step))
        tunnels_add_waits(display->tunnels, waits);
}

/* It takes as long whichever byte is wrong. */
static bool shows_cookie(const struct display *display, const struct x11_greeting *greeting)
{
    unsigned difference = 0;
    for (size_t i = 0; i < X11_COOKIE_BYTES; i++)
        difference |= greeting->cookie[i] ^ display->cookie[i];
    return !difference;
}

/* Whether what has come so far could be the start of a greeting with such a cookie. */
static bool may_have_cookie(const struct display *display, const struct stranger *stranger)
{
    const struct x11_greeting *given = &stranger->greeting;
    struct x11_greeting wanted = x11_greet(given->client, display->cookie);
    return stranger->received < offsetof(struct x11_greeting, unused) ||
           (!memcmp(given->name_length, wanted.name_length, sizeof wanted.name_length) &&
            !memcmp(given->cookie_length, wanted.cookie_length, sizeof wanted.cookie_length));
}

static void admit(struct display *display, struct stranger *stranger)
{
    Passage passage = PASSAGE__INIT;
    passage.id = ++display->last_id;
    passage.opens = true;
    passage.data =
        (ProtobufCBinaryData){sizeof(struct x11_client), (uint8_t *)&stranger->greeting.client};
    step_send_passage(display->step, &passage);
    tunnels_add(display->tunnels, 0, passage.id, stranger->fd);
    stranger->fd = -1;
}

static void hear(struct display *display, struct stranger *stranger)
{
    ssize_t count = recv(stranger->fd, (char *)&stranger->greeting + stranger->received,
                         sizeof stranger->greeting - stranger->received, 0);
    if (count < 0 && errno == EAGAIN)
        return;
    stranger->received += MAX(count, 0);
    bool is_whole = stranger->received == sizeof stranger->greeting;
    if (is_whole && may_have_cookie(display, stranger) &&
        shows_cookie(display, &stranger->greeting) && tunnels_count(display->tunnels) < MAX_CLIENTS)
        admit(display, stranger);
    else if (is_whole || count <= 0 || !may_have_cookie(display, stranger))
        shut(&stranger->fd);
}

static void welcome(struct display *display, int listener)
{
    int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0)
        return;
    struct stranger *place = &display->strangers[display->arrivals++ % MAX_STRANGERS];
    shut(&place->fd);
    *place = (struct stranger){.fd = fd};
}

static void advance(void *state)
{
    struct display *display = state;
    if (!display->tunnels)
        return;
    for (size_t i = 0; i < MAX_STRANGERS; i++)
        if (display->strangers[i].ready && display->strangers[i].fd >= 0)
            hear(display, &display->strangers[i]);
    for (size_t i = 0; i < FAMILIES; i++)
        if (display->ready[i])
            welcome(display, display->listeners[i]);
    tunnels_advance(display->tunnels);
}

static void on_passage(void *state, const Passage *passage)
{
    struct display *display = state;
    if (display->tunnels)
        tunnels_take(display->tunnels, 0, passage);
}

const struct service display_service = {
    .start = start,
    .prepare_task = prepare_task,
    .add_waits = add_waits,
    .advance = advance,
    .on_passage = on_passage,
    .finish = finish,
};
