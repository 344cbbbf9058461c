#include "ctld/failover/porter.h"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/remote.h"
#include "proto/seek.h"
#include "proto/status.h"
#include "util/error.h"

enum {
    MAX_SEEKERS = 1 << 17,
    EVENTS_AT_ONCE = 64,
    REST_US = 100 * 1000,
};

struct seeker {
    GList place;
    Channel *channel;
    bool is_answered;
};

struct porter {
    int port_fd;
    int stop_fd;
    int epoll_fd;
    GThread *thread;
    GQueue seekers; /* oldest first */
    size_t max_seekers;
};

static bool watch(const struct porter *porter, int fd, void *data)
{
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = data};
    return epoll_ctl(porter->epoll_fd, EPOLL_CTL_ADD, fd, &event) == 0;
}

/* A child that is being started may hold a copy of the socket, which would stay watched. */
static void dismiss(struct porter *porter, struct seeker *seeker)
{
    epoll_ctl(porter->epoll_fd, EPOLL_CTL_DEL, seeker->channel->fd, NULL);
    g_queue_unlink(&porter->seekers, &seeker->place);
    channel_destroy(seeker->channel);
    g_free(seeker);
}

static void admit(struct porter *porter)
{
    int fd = accept4(porter->port_fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
            g_usleep(REST_US);
        return;
    }
    struct seeker *seeker = g_new(struct seeker, 1);
    unsigned kinds = FRAME_BIT(FRAME_SEEK) | FRAME_BIT(FRAME_CREDENTIAL);
    *seeker = (struct seeker){.place.data = seeker, .channel = channel_create(fd, kinds)};
    seeker->channel->reads_exact = true;
    g_queue_push_tail_link(&porter->seekers, &seeker->place);
    if (!watch(porter, fd, seeker))
        dismiss(porter, seeker);
}

/* False once there is no more to do with it. One that does not seek knows of one controller. */
static bool attend(struct seeker *seeker)
{
    Channel *channel = seeker->channel;
    struct frame frame;
    if (seeker->is_answered || !channel_fill(channel, NULL) || channel->ended)
        return false;
    enum channel_take result = channel_take(channel, &frame, NULL);
    if (result != CHANNEL_FRAME)
        return result == CHANNEL_INCOMPLETE;
    seeker->is_answered = frame.kind == FRAME_SEEK;
    if (seeker->is_answered)
        channel_queue(channel, &(struct frame){.kind = FRAME_SEEK, .tag = POSTURE_STANDBY}, NULL,
                      NULL);
    else
        channel_queue_refusal(channel,
                              &(GError){STATUS_ERROR, STATUS__UNREACHABLE, "it stands by"});
    bool is_sent = channel_flush(channel, NULL);
    channel_trim(channel);
    return is_sent && seeker->is_answered;
}

static void *serve(void *arg)
{
    struct porter *porter = arg;
    for (struct epoll_event events[EVENTS_AT_ONCE];;) {
        int count = epoll_wait(porter->epoll_fd, events, EVENTS_AT_ONCE, -1);
        for (int i = 0; i < count; i++) {
            void *data = events[i].data.ptr;
            if (!data)
                return NULL;
            if (data == porter)
                admit(porter);
            else if (!attend(data))
                dismiss(porter, data);
        }
        while (porter->seekers.length > porter->max_seekers)
            dismiss(porter, porter->seekers.head->data);
    }
}

struct porter *porter_create(const Site *site, GError **error)
{
    struct rlimit files = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    struct porter *porter = g_new(struct porter, 1);
    *porter = (struct porter){
        .port_fd = remote_listen(site->port, error),
        .stop_fd = eventfd(0, EFD_CLOEXEC),
        .epoll_fd = epoll_create1(EPOLL_CLOEXEC),
        .max_seekers = MIN(files.rlim_cur / 2, MAX_SEEKERS),
    };
    if (porter->port_fd >= 0 &&
        ((watch(porter, porter->port_fd, porter) && watch(porter, porter->stop_fd, NULL)) ||
         fail_errno(error, "cannot watch port %u", site->port))) {
        porter->thread = g_thread_new("porter", serve, porter);
        return porter;
    }
    porter_destroy(porter);
    return NULL;
}

void porter_stop_listening(struct porter *porter)
{
    if (porter->thread) {
        eventfd_write(porter->stop_fd, 1);
        g_thread_join(g_steal_pointer(&porter->thread));
    }
    if (porter->port_fd >= 0)
        remote_stop_listening(porter->port_fd);
    porter->port_fd = -1;
}

void porter_destroy(struct porter *porter)
{
    porter_stop_listening(porter);
    while (porter->seekers.head)
        dismiss(porter, porter->seekers.head->data);
    close(porter->stop_fd);
    close(porter->epoll_fd);
    g_free(porter);
}
