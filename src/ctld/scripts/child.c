/* posix_spawn shares the caller's memory until the exec, so the controller's size costs nothing. */
#include "ctld/scripts/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LONGEST_NAP_MS = 100,
    MAX_DRAINS = 64,
    PIPE_BYTES = 65536,
};

struct script script_copy(const struct script *script)
{
    return (struct script){g_strdupv(script->arguments), g_strdupv(script->environment),
                           g_strdup(script->input), g_strdup(script->work_dir), script->seconds};
}

void script_clear(struct script *copy)
{
    g_strfreev(copy->arguments);
    g_strfreev(copy->environment);
    g_free((char *)copy->input);
    g_free((char *)copy->work_dir);
}

static int open_input(const char *text)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    ssize_t length = text ? (ssize_t)strlen(text) : 0;
    if (fd < 0 || !length || pwrite(fd, text, length, 0) == length)
        return fd;
    close(fd);
    return -1;
}

static void reset_signals(posix_spawnattr_t *attributes)
{
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(attributes, &signals);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(attributes, &signals);
    posix_spawnattr_setflags(attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
}

/* The result is an errno. */
static int spawn(const struct script *script, int output, pid_t *pid)
{
    int input = open_input(script->input);
    if (input < 0)
        return errno;
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    reset_signals(&attributes);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_adddup2(&files, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    if (script->work_dir)
        posix_spawn_file_actions_addchdir_np(&files, script->work_dir);
    int failure = posix_spawn(pid, script->arguments[0], &files, &attributes, script->arguments,
                              script->environment ? script->environment : (char *[]){NULL});
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    close(input);
    return failure;
}

/* Waits that long for output. At its end the pipe is closed, and becomes -1. */
static void listen_for(struct pollfd *pipe, int ms, char *output)
{
    char chunk[PIPE_BYTES];
    if (poll(pipe, 1, ms) <= 0)
        return;
    ssize_t got = TEMP_FAILURE_RETRY(read(pipe->fd, chunk, sizeof chunk));
    size_t kept = strlen(output);
    if (got > 0) {
        memcpy(output + kept, chunk, MIN((size_t)got, SCRIPT_OUTPUT_BYTES - kept));
    } else {
        close(pipe->fd);
        pipe->fd = -1;
    }
}

static atomic_int drains;

static void *drain(void *fd)
{
    char chunk[SCRIPT_OUTPUT_BYTES];
    while (TEMP_FAILURE_RETRY(read(GPOINTER_TO_INT(fd), chunk, sizeof chunk)) > 0)
        continue;
    close(GPOINTER_TO_INT(fd));
    drains--;
    return NULL;
}

/* What a script left in the background must not die of writing to a closed pipe. */
static void keep_draining(int fd)
{
    GThread *thread =
        drains++ < MAX_DRAINS ? g_thread_try_new(NULL, drain, GINT_TO_POINTER(fd), NULL) : NULL;
    if (thread) {
        g_thread_unref(thread);
    } else {
        close(fd);
        drains--;
    }
}

static void attend(pid_t pid, struct pollfd *pipe, unsigned seconds, const atomic_bool *unwanted,
                   struct script_result *result)
{
    gint64 deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
    for (int nap_ms = 1; waitpid(pid, &result->status, WNOHANG) == 0;) {
        result->overdue = seconds && g_get_monotonic_time() >= deadline;
        if (result->overdue || *unwanted)
            kill(-pid, SIGKILL);
        bool is_open = pipe->fd >= 0;
        listen_for(pipe, is_open ? LONGEST_NAP_MS : nap_ms, result->output);
        nap_ms = is_open ? 1 : MIN(2 * nap_ms, LONGEST_NAP_MS);
    }
    listen_for(pipe, 0, result->output);
    listen_for(pipe, 0, result->output);
}

static char *describe_end(const struct script *script, const struct script_result *result)
{
    if (result->status == 0)
        return NULL;
    if (result->overdue)
        return g_strdup_printf("was killed after %u seconds", script->seconds);
    if (WIFSIGNALED(result->status))
        return g_strdup_printf("was ended by signal %d", WTERMSIG(result->status));
    return g_strdup_printf("exited with status %d", WEXITSTATUS(result->status));
}

void child_run(const struct script *script, const atomic_bool *unwanted,
               struct script_result *result)
{
    int ends[2] = {-1, -1};
    pid_t pid = 0;
    *result = (struct script_result){.status = -1};
    int failure = pipe2(ends, O_CLOEXEC) < 0 ? errno : spawn(script, ends[1], &pid);
    struct pollfd pipe = {ends[0], .events = POLLIN};
    close(ends[1]);
    if (failure) {
        result->problem = g_strdup_printf("could not start: %s", g_strerror(failure));
        close(pipe.fd);
        return;
    }
    attend(pid, &pipe, script->seconds, unwanted, result);
    result->overdue = result->overdue && result->status;
    result->problem = describe_end(script, result);
    if (pipe.fd >= 0)
        keep_draining(pipe.fd);
}
