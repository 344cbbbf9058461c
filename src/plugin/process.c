#include "plugin/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/error.h"
#include "util/install.h"

enum {
    OUTPUT_BYTES = 4096
};

/* Each of its descriptors is first moved clear of the numbers that they are to have. */
static int spawn(pid_t *pid, char **words, int socket, int output, int source)
{
    const int wanted[][2] = {
        {output, STDOUT_FILENO}, {output, STDERR_FILENO}, {socket, SOCKET_FD}, {source, SOURCE_FD}};
    int moved[G_N_ELEMENTS(wanted)];
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        moved[i] = fcntl(wanted[i][0], F_DUPFD_CLOEXEC, SOURCE_FD + 1);
        posix_spawn_file_actions_adddup2(&actions, moved[i], wanted[i][1]);
    }
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    int failure = posix_spawn(pid, words[0], &actions, NULL, words, environ);
    posix_spawn_file_actions_destroy(&actions);
    for (size_t i = 0; i < G_N_ELEMENTS(moved); i++)
        close(moved[i]);
    return failure;
}

bool runner_process_start(struct runner_process *process, const char *path, int source,
                          GError **error)
{
    g_autofree char *program = install_path("lib/crane/crane-policy");
    int sockets[2] = {-1, -1}, output[2] = {-1, -1};
    bool is_open = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
                   pipe2(output, O_CLOEXEC) == 0;
    char *words[] = {program, PACKAGE_VERSION, (char *)path, NULL};
    int failure = is_open ? spawn(&process->pid, words, sockets[1], output[1], source) : errno;
    process->socket = sockets[0];
    process->output = output[0];
    close(sockets[1]);
    close(output[1]);
    if (!failure)
        return true;
    close(sockets[0]);
    close(output[0]);
    process->pid = 0;
    return fail(error, "cannot start %s: %s", program, g_strerror(failure));
}

static int reap(struct runner_process *process)
{
    int status = 0;
    kill(process->pid, SIGKILL);
    while (waitpid(process->pid, &status, 0) < 0 && errno == EINTR)
        continue;
    close(process->socket);
    if (process->output >= 0)
        close(process->output);
    process->pid = 0;
    return status;
}

void runner_process_stop(struct runner_process *process)
{
    if (process->pid)
        reap(process);
}

static bool report_end(struct runner_process *process, GError **error)
{
    int status = reap(process);
    if (WIFEXITED(status))
        return fail(error, "its process exited with status %d", WEXITSTATUS(status));
    if (WTERMSIG(status) == SIGPROF)
        return fail(error, "it took over %d ms of CPU for one answer", CPU_MS_PER_QUESTION);
    return fail(error, "its process died: %s", g_strsignal(WTERMSIG(status)));
}

static void pass_on_output(struct runner_process *process)
{
    char text[OUTPUT_BYTES + 1];
    ssize_t length = read(process->output, text, OUTPUT_BYTES);
    if (length <= 0) {
        close(process->output);
        process->output = -1;
        return;
    }
    text[length] = '\0';
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        if (*line)
            process->on_line(line, process->arg);
    }
}

/* What it has printed is passed on before its answer is read. */
static bool await(struct runner_process *process, short events, int64_t deadline, GError **error)
{
    for (;;) {
        struct pollfd watched[] = {{process->socket, events, 0}, {process->output, POLLIN, 0}};
        int64_t left_ms = (deadline - g_get_monotonic_time() + 999) / 1000;
        int ready = poll(watched, G_N_ELEMENTS(watched), (int)CLAMP(left_ms, 0, INT32_MAX));
        if (ready > 0 && watched[1].revents)
            pass_on_output(process);
        if (ready > 0 && watched[0].revents && (!watched[1].revents || left_ms <= 0))
            return true;
        if (left_ms <= 0) {
            reap(process);
            return fail(error, "it did not answer in time");
        }
    }
}

static bool send_question(struct runner_process *process, const struct exchange *exchange,
                          GError **error)
{
    const GByteArray *question = exchange->question;
    for (size_t done = 0; question && done < question->len;) {
        ssize_t sent = send(process->socket, question->data + done, question->len - done,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent >= 0)
            done += sent;
        else if (errno != EAGAIN)
            return report_end(process, error);
        else if (!await(process, POLLOUT, exchange->deadline, error))
            return false;
    }
    return true;
}

/* Reads on from `done` bytes of the answer and its body. */
static ssize_t receive_more(int socket, struct exchange *exchange, size_t done)
{
    size_t of_head = MIN(done, sizeof exchange->answer), of_body = done - of_head;
    struct iovec parts[] = {
        {(char *)&exchange->answer + of_head, sizeof exchange->answer - of_head},
        {of_body ? (char *)exchange->body + of_body : exchange->body, exchange->most - of_body},
    };
    return recvmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_DONTWAIT);
}

static bool receive_answer(struct runner_process *process, struct exchange *exchange,
                           GError **error)
{
    struct answer *answer = &exchange->answer;
    for (size_t done = 0; done < sizeof *answer || done != sizeof *answer + answer->bytes;) {
        if (!await(process, POLLIN, exchange->deadline, error))
            return false;
        ssize_t got = receive_more(process->socket, exchange, done);
        if (got == 0 || (got < 0 && errno != EAGAIN))
            return report_end(process, error);
        done += MAX(got, 0);
        if (done >= sizeof *answer &&
            (answer->bytes > exchange->most || done > sizeof *answer + answer->bytes)) {
            reap(process);
            return fail(error, "its process wrote something that is no answer");
        }
    }
    answer->fault[MAX_FAULT_BYTES] = '\0';
    return true;
}

bool runner_process_ask(struct runner_process *process, struct exchange *exchange, GError **error)
{
    return send_question(process, exchange, error) && receive_answer(process, exchange, error);
}
