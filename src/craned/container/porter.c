/* A call is a struct request with the three streams, and then strings that each end with a NUL: the
 * directory, the command and its arguments, and the variables. A struct sign follows for each
 * signal. The answer is a wait status. */
#include "craned/container/porter.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/container/inside.h"
#include "craned/container/packet.h"

#define MAX_REQUEST_BYTES (16u << 20)
#define EXIT_NOT_RUN 127

struct request {
    size_t argument_count;
    size_t size;
};

struct sign {
    int signal;
    pid_t sender;
};

static noreturn void give_up(const char *command, const char *what)
{
    dprintf(STDERR_FILENO, "%s: error: %s: %s\n", command, what, strerror(errno));
    _exit(EXIT_NOT_RUN);
}

static size_t add_strings(FILE *block, char **strings)
{
    size_t count = 0;
    for (; strings[count]; count++)
        fwrite(strings[count], 1, strlen(strings[count]) + 1, block);
    return count;
}

static bool send_request(int link, const char *command, char **arguments)
{
    char dir[PATH_MAX], *text = NULL;
    struct request request = {0};
    FILE *block = open_memstream(&text, &request.size);
    if (!block)
        return false;
    add_strings(block, (char *[]){getcwd(dir, sizeof dir) ? dir : "/", (char *)command, NULL});
    request.argument_count = 1 + add_strings(block, arguments);
    add_strings(block, environ);
    bool sent = fclose(block) == 0 &&
                packet_send(link, &request, sizeof request, (struct packet_fds){{0, 1, 2}, 3}) &&
                send(link, text, request.size, MSG_NOSIGNAL) == (ssize_t)request.size;
    free(text);
    return sent;
}

static int take_signals(void)
{
    static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGWINCH, 0};
    sigset_t set;
    sigemptyset(&set);
    for (const int *signal = passed; *signal; signal++)
        sigaddset(&set, *signal);
    sigprocmask(SIG_BLOCK, &set, NULL);
    return signalfd(-1, &set, SFD_CLOEXEC);
}

static void unblock_signals(void)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

void porter_call(const char *command, char **arguments)
{
    struct sockaddr_un address = {AF_UNIX, INSIDE_SOCKET};
    int link = socket(AF_UNIX, SOCK_STREAM, 0), signals = take_signals(), status;
    if (link < 0 || connect(link, (struct sockaddr *)&address, sizeof address) < 0 ||
        !send_request(link, command, arguments))
        give_up(command, "cannot reach the node from the container");
    struct pollfd waits[] = {{link, POLLIN, 0}, {signals, POLLIN, 0}};
    while (poll(waits, 2, -1) < 0 || !waits[0].revents) {
        struct signalfd_siginfo event;
        if (waits[1].revents && read(signals, &event, sizeof event) == sizeof event)
            send(link, &(struct sign){(int)event.ssi_signo, (pid_t)event.ssi_pid},
                 sizeof(struct sign), MSG_NOSIGNAL);
    }
    errno = ECONNRESET;
    if (recv(link, &status, sizeof status, MSG_WAITALL) != sizeof status)
        give_up(command, "the command on the node was lost");
    _exit(WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

/* The strings, with a NULL after the arguments and another after the variables. */
static char **receive_strings(int link, const struct request *request)
{
    size_t size = request->size, count = 0;
    if (size > MAX_REQUEST_BYTES || !request->argument_count)
        _exit(1);
    char *text = calloc(size + 1, 1), **strings = calloc(size + 3, sizeof *strings);
    if (!text || !strings || recv(link, text, size, MSG_WAITALL) != (ssize_t)size)
        _exit(1);
    for (char *at = text; at < text + size; at += strlen(at) + 1) {
        strings[count++] = at;
        count += count == 1 + request->argument_count;
    }
    if (count < 2 || count - 2 < request->argument_count)
        _exit(1);
    return strings;
}

/* Outside the terminal's session it may use that as the stand-in could. */
static noreturn void become_command(const char *dir, char **commands, char **strings, size_t count)
{
    char path[PATH_MAX], **arguments = strings + 1;
    while (*commands && strcmp(*commands, *arguments) != 0)
        commands++;
    snprintf(path, sizeof path, "%s/%s", dir, *arguments);
    setsid();
    unblock_signals();
    if (strcmp(*strings, "/") != 0)
        (void)!chdir(*strings); /* or else it stays in the job's */
    errno = ENOENT;
    if (*commands)
        execve(path, arguments, arguments + count + 1);
    give_up(*arguments, "cannot run it on the node");
}

/* What the supervisor sends to the stand-in, it sends to the command too. */
static void follow(int link, pid_t command, pid_t supervisor)
{
    int status = W_EXITCODE(EXIT_NOT_RUN, 0);
    struct pollfd waits[] = {{(int)syscall(SYS_pidfd_open, command, 0), POLLIN, 0},
                             {link, POLLIN, 0}};
    while (poll(waits, 2, -1) > 0 && !waits[0].revents) {
        struct sign sign;
        if (recv(link, &sign, sizeof sign, MSG_WAITALL) != sizeof sign) {
            sign = (struct sign){SIGKILL, 0};
            waits[1].fd = -1;
        }
        if (sign.sender != supervisor)
            kill(command, sign.signal);
    }
    waitpid(command, &status, 0);
    send(link, &status, sizeof status, MSG_NOSIGNAL);
}

static noreturn void attend(int link, const char *dir, char **commands, pid_t supervisor)
{
    struct request request;
    struct packet_fds streams;
    close(PORTER_LISTENER_FD);
    close(PORTER_TASK_FD);
    (void)signal(SIGCHLD, SIG_DFL);
    if (packet_receive(link, &request, sizeof request, &streams) != sizeof request)
        _exit(1);
    char **strings = receive_strings(link, &request);
    pid_t command = fork();
    for (int stream = 0; stream < (int)streams.count; stream++)
        (void)(command ? close(streams.items[stream]) : dup2(streams.items[stream], stream));
    if (command == 0)
        become_command(dir, commands, strings, request.argument_count);
    if (command > 0)
        follow(link, command, supervisor);
    _exit(0);
}

void porter_serve(const char *dir, char **commands)
{
    struct pollfd waits[] = {{PORTER_TASK_FD, POLLIN, 0}, {PORTER_LISTENER_FD, POLLIN, 0}};
    (void)signal(SIGCHLD, SIG_IGN);
    while (poll(waits, 2, -1) > 0 && !waits[0].revents) {
        pid_t supervisor = getppid();
        int link = accept4(PORTER_LISTENER_FD, NULL, NULL, SOCK_CLOEXEC);
        if (link >= 0 && fork() == 0)
            attend(link, dir, commands, supervisor);
        if (link >= 0)
            close(link);
    }
    _exit(0);
}
