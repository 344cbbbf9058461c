#include "craned/pmi/helper.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "craned/container/pod.h"
#include "craned/step/task.h"
#include "util/error.h"
#include "util/install.h"

void helper_init(struct helper *helper, Arena *arena, const char *program, size_t socket_count)
{
    *helper = (struct helper){
        .program = program,
        .sockets = arena_new(arena, int, socket_count),
        .socket_events = arena_new(arena, short, socket_count),
        .socket_count = socket_count,
        .channel = channel_create(-1, FRAME_BIT(NOTE_FRAME)),
    };
    for (size_t i = 0; i < socket_count; i++)
        helper->sockets[i] = -1;
}

static void close_socket(struct helper *helper, size_t i)
{
    if (helper->sockets[i] >= 0)
        close(helper->sockets[i]);
    helper->sockets[i] = -1;
}

static void close_sockets(struct helper *helper)
{
    for (size_t i = 0; i < helper->socket_count; i++)
        close_socket(helper, i);
    helper->socket_count = 0;
}

void helper_clear(struct helper *helper)
{
    close_sockets(helper);
    g_clear_pointer(&helper->channel, channel_destroy);
}

void helper_add_waits(struct helper *helper, bool may_send, Waits *waits)
{
    for (size_t i = 0; i < helper->socket_count; i++)
        waits_add(waits, helper->sockets[i], POLLIN, &helper->socket_events[i]);
    if (helper->channel)
        waits_add(waits, may_send ? helper->channel->fd : -1,
                  POLLIN | (channel_unsent(helper->channel) ? POLLOUT : 0), &helper->events);
}

/* A socket whose task has gone without a word is ready too. A listener gives an error here. */
bool helper_is_wanted(struct helper *helper)
{
    for (size_t i = 0; i < helper->socket_count; i++) {
        char byte;
        if (!helper->socket_events[i] || helper->sockets[i] < 0)
            continue;
        if (recv(helper->sockets[i], &byte, 1, MSG_PEEK | MSG_DONTWAIT) != 0)
            return true;
        close_socket(helper, i);
    }
    return false;
}

/* Leaves the standard streams and the helper's sockets, and returns the highest of them. */
static int keep_sockets(const struct helper *helper)
{
    int last = STDERR_FILENO;
    for (size_t i = 0; i < helper->socket_count; i++)
        last = MAX(last, helper->sockets[i]);
    for (int fd = STDERR_FILENO + 1; fd <= last; fd++)
        fcntl(fd, F_SETFD, FD_CLOEXEC);
    for (size_t i = 0; i < helper->socket_count; i++)
        fcntl(helper->sockets[i], F_SETFD, 0);
    return last;
}

/* It blocks signals: tasks that survive one still need it. */
static noreturn void become_helper(const struct helper *helper, const struct local_step *step,
                                   int link)
{
    char *path = install_path(helper->program);
    sigset_t all;
    sigfillset(&all);
    setpgid(0, 0);
    pod_visit_network(step->network);
    if (dup2(link, NOTE_FD) == NOTE_FD && task_open_stream(STDOUT_FILENO, "/dev/null", O_WRONLY) &&
        dup2(STDOUT_FILENO, STDERR_FILENO) == STDERR_FILENO && chdir("/") == 0 &&
        step_enter(step, 0, NULL) && task_become_owner(step->owner, keep_sockets(helper)) &&
        sigprocmask(SIG_SETMASK, &all, NULL) == 0)
        execve(path, (char *[]){path, NULL}, (char *[]){NULL});
    _exit(1);
}

static bool send_setup(struct helper *helper, int link, PmiSetup *setup, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(Channel) early = helper->channel;
    setup->sockets = helper->sockets;
    setup->n_sockets = helper->socket_count;
    helper->channel = channel_create(link, FRAME_BIT(NOTE_FRAME));
    struct note note = {NOTE_SETUP, .data = arena_pack(arena, &setup->base)};
    if (!note_queue(helper->channel, &note, error))
        return false;
    g_string_append_len(helper->channel->output.bytes, early->output.bytes->str,
                        early->output.bytes->len);
    return true;
}

bool helper_start(struct helper *helper, const struct local_step *step, PmiSetup setup,
                  GError **error)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(error, "cannot start %s", helper->program);
    pid_t child = fork();
    if (child == 0)
        become_helper(helper, step, ends[1]);
    bool forked = child > 0 || fail_errno(error, "cannot start %s", helper->program);
    close(ends[1]);
    bool started = send_setup(helper, ends[0], &setup, forked ? error : NULL) && forked;
    close_sockets(helper);
    return started;
}

bool helper_send(struct helper *helper, const struct note *note, GError **error)
{
    if (!helper->channel)
        return true;
    if (channel_unsent(helper->channel) + note->data.len > HELPER_MAX_BACKLOG)
        return fail(error, "more than %u MiB of MPI data wait for %s", HELPER_MAX_BACKLOG >> 20,
                    helper->program);
    return note_queue(helper->channel, note, error);
}

bool helper_exchange(struct helper *helper, void (*on_note)(const struct note *note, void *arg),
                     void *arg, GError **error)
{
    Channel *channel = helper->channel;
    if (!channel || channel->fd < 0)
        return true;
    channel_flush(channel, NULL); /* if it has gone, its last words are still to be read */
    int arrived = 0;
    ioctl(channel->fd, FIONREAD, &arrived);
    do {
        size_t before = channel->input.bytes->len - channel->input.done;
        if (!channel_fill(channel, NULL) || channel->ended)
            return fail(error, "the MPI helper %s has ended", helper->program);
        arrived -= (int)MAX(channel->input.bytes->len - channel->input.done - before, 1);
    } while (arrived > 0);
    while (channel_can_take(channel)) {
        struct frame frame;
        struct note note;
        if (channel_take(channel, &frame, NULL) != CHANNEL_FRAME || !note_decode(&frame, &note))
            return fail(error, "the MPI helper %s sent a bad message", helper->program);
        on_note(&note, arg);
    }
    channel_trim(channel);
    return true;
}
