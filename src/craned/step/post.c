#include "craned/step/post.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "craned/step/ledger.h"
#include "craned/step/wire.h"

/* Every signal is blocked and has its default action, so a task need only unblock them. The
 * system call also reaches the signals that libc hides, and that posix_spawn leaves ignored. */
static int take_signals(void)
{
    sigset_t set;
    sigfillset(&set);
    sigprocmask(SIG_SETMASK, &set, NULL);
    static const uint64_t default_action[8] = {0};
    for (int signal = 1; signal < NSIG; signal++)
        syscall(SYS_rt_sigaction, signal, default_action, NULL, NSIG / 8);
    sigemptyset(&set);
    sigaddset(&set, SIGCHLD);
    return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

/* Jobs must not inherit the agent's shelter from the out-of-memory killer. */
static void leave_oom_shelter(void)
{
    char sign = 0;
    int fd = open("/proc/self/oom_score_adj", O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return;
    if (pread(fd, &sign, 1, 0) == 1 && sign == '-')
        dprintf(fd, "0");
    close(fd);
}

static int listen_for_agents(int spool)
{
    struct sockaddr_un address = wire_address(spool, getpid());
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    unlink(address.sun_path);
    bool listening = fd >= 0 && bind(fd, (struct sockaddr *)&address, sizeof address) == 0 &&
                     listen(fd, SOMAXCONN) == 0;
    return listening ? fd : -1;
}

/* Returns what failed, or NULL. */
static const char *prepare(struct post *self)
{
    self->child_events = take_signals();
    if (self->child_events < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
        return "cannot watch processes";
    if (access("/proc/thread-self/children", R_OK) < 0)
        return "cannot read /proc/thread-self/children";
    leave_oom_shelter();
    self->spool = open(".", O_PATH | O_CLOEXEC);
    self->ledger = openat(self->spool, LEDGER_FILE, O_WRONLY | O_CLOEXEC);
    if (self->ledger < 0)
        return "cannot open the spool's " LEDGER_FILE;
    if (chdir("/") < 0) /* so that no path of a job's starts from the spool */
        return "cannot change to /";
    self->listener = listen_for_agents(self->spool);
    return self->listener < 0 ? "cannot make a socket in the spool" : NULL;
}

bool post_take(struct post *self, const char *program)
{
    *self = (struct post){.agent = WIRE_FD, .spool = -1};
    if (fcntl(WIRE_FD, F_SETFD, FD_CLOEXEC) < 0) {
        fprintf(stderr, "%s: only craned runs this program\n", program);
        return false;
    }
    char problem[256] = "";
    const char *failure = prepare(self);
    if (failure)
        snprintf(problem, sizeof problem, "%s: %s", failure, strerror(errno));
    Event event = EVENT__INIT;
    event.what_case = EVENT__WHAT_STARTED;
    event.started = problem;
    return wire_send(self->agent, &event.base) && !failure;
}

void post_leave(const struct post *self)
{
    unlink(wire_address(self->spool, getpid()).sun_path);
}

int post_agent_fd(const struct post *self)
{
    return self->agent >= 0 ? self->agent : self->listener;
}

Command *post_receive(struct post *self, int *fd)
{
    Command *command = wire_receive(self->agent, &command__descriptor, fd);
    if (!command) {
        close(self->agent);
        self->agent = -1;
    }
    return command;
}

void post_accept_agent(struct post *self)
{
    self->agent = accept4(self->listener, NULL, NULL, SOCK_CLOEXEC);
}

void post_send(const struct post *self, const Event *event)
{
    if (self->agent >= 0)
        wire_send(self->agent, &event->base);
}

void post_send_outcome(const struct post *self, const Outcome *outcome, bool saved)
{
    Event event = EVENT__INIT;
    event.what_case = saved ? EVENT__WHAT_SAVED : EVENT__WHAT_UNSAVED;
    event.saved = (Outcome *)outcome; /* one union holds both */
    post_send(self, &event);
}

void post_send_stuck(const struct post *self)
{
    Event event = EVENT__INIT;
    event.what_case = EVENT__WHAT_STUCK;
    post_send(self, &event);
}

void post_note_children(const struct post *self)
{
    struct signalfd_siginfo event;
    TEMP_FAILURE_RETRY(read(self->child_events, &event, sizeof event));
}

bool post_is_abandoned(const struct post *self)
{
    struct stat ledger;
    return self->agent < 0 && fstat(self->ledger, &ledger) == 0 && !ledger.st_nlink;
}
