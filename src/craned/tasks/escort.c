#include "craned/tasks/escort.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdnoreturn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/container/entry.h"
#include "craned/step/hooks.h"
#include "craned/tasks/service.h"
#include "util/error.h"

#define READ_BYTES (64 << 10)
#define MAX_LINE (1u << 20) /* a longer one is written in parts, with one label */
#define LAST_READS 16       /* as much as the largest pipe holds */

struct scribe {
    int ends[2]; /* of its pipe */
    int file;
    GString *unwritten;
    bool is_inside_line;
};

/* Whole lines go in one write, so that tasks can share a file. */
static void write_out(struct scribe *scribe, size_t length)
{
    ssize_t count = 1;
    for (size_t done = 0; done < length && count > 0; done += (size_t)count)
        count = write(scribe->file, scribe->unwritten->str + done, length - done);
    g_string_erase(scribe->unwritten, 0, (gssize)length);
}

/* False if there was nothing to read. */
static bool transcribe(struct scribe *scribe, const char *label)
{
    char data[READ_BYTES];
    ssize_t count = scribe->ends[0] >= 0 ? read(scribe->ends[0], data, sizeof data) : -1;
    if (count == 0) {
        close(scribe->ends[0]);
        scribe->ends[0] = -1;
    }
    size_t whole = 0;
    for (ssize_t i = 0; i < count; i++) {
        if (!scribe->is_inside_line)
            g_string_append(scribe->unwritten, label);
        g_string_append_c(scribe->unwritten, data[i]);
        scribe->is_inside_line = data[i] != '\n';
        whole = scribe->is_inside_line ? whole : scribe->unwritten->len;
    }
    write_out(scribe, scribe->unwritten->len > MAX_LINE ? scribe->unwritten->len : whole);
    return count > 0;
}

static int follow(pid_t task, int child_events, struct scribe scribes[2], const char *label)
{
    int status;
    while (waitpid(task, &status, WNOHANG) != task) {
        struct pollfd waits[] = {{scribes[0].ends[0], POLLIN, 0},
                                 {scribes[1].ends[0], POLLIN, 0},
                                 {child_events, POLLIN, 0}};
        poll(waits, G_N_ELEMENTS(waits), -1);
        for (int i = 0; i < 2; i++)
            if (waits[i].revents)
                transcribe(&scribes[i], label);
        struct signalfd_siginfo event;
        if (waits[2].revents)
            TEMP_FAILURE_RETRY(read(child_events, &event, sizeof event));
    }
    for (int i = 0; i < 2; i++) {
        for (int reads = 0; reads < LAST_READS && transcribe(&scribes[i], label);)
            reads++;
        write_out(&scribes[i], scribes[i].unwritten->len);
    }
    return status;
}

static void unblock_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static noreturn void end_alike(int status)
{
    if (WIFSIGNALED(status)) {
        prctl(PR_SET_DUMPABLE, 0);
        sigset_t only;
        sigemptyset(&only);
        sigaddset(&only, WTERMSIG(status));
        raise(WTERMSIG(status));
        sigprocmask(SIG_UNBLOCK, &only, NULL);
    }
    _exit(WEXITSTATUS(status));
}

static noreturn void accompany(pid_t task, int child_events, struct scribe scribes[2],
                               const struct escort *escort)
{
    if (!entry_forgo())
        _exit(1);
    close(STDIN_FILENO);
    for (int i = 0; i < 2; i++) {
        scribes[i].unwritten = g_string_new(NULL);
        if (scribes[i].ends[0] >= 0) {
            close(scribes[i].ends[1]);
            fcntl(scribes[i].ends[0], F_SETFL, O_NONBLOCK);
        }
    }
    int status = follow(task, child_events, scribes, escort->label);
    hooks_run_epilogs(escort->task);
    end_alike(status);
}

bool escort_start(const struct escort *escort, GError **error)
{
    bool has_service_fd = fcntl(SERVICE_TASK_FD, F_GETFD) >= 0;
    struct scribe scribes[] = {{.ends = {-1, -1}, .file = STDOUT_FILENO},
                               {.ends = {-1, -1}, .file = STDERR_FILENO}};
    for (int i = 0; i < 2; i++)
        if (escort->is_labelled[i] && pipe2(scribes[i].ends, O_CLOEXEC) < 0)
            return fail_errno(error, "cannot make a pipe");
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    int child_events = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    pid_t task = child_events >= 0 ? fork() : -1;
    if (task < 0)
        return fail_errno(error, "cannot fork");
    if (task && has_service_fd)
        close(SERVICE_TASK_FD);
    if (task)
        accompany(task, child_events, scribes, escort);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (int i = 0; i < 2; i++)
        if (escort->is_labelled[i])
            dup2(scribes[i].ends[1], scribes[i].file);
    unblock_signals();
    return true;
}
