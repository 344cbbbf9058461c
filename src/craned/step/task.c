#include "craned/step/task.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/container/entry.h"
#include "craned/container/pod.h"
#include "craned/step/closing.h"
#include "craned/step/hooks.h"
#include "craned/step/login.h"
#include "craned/step/mounts.h"

#define FALLBACK_DIR "/tmp"
#define NOTICE_TIMEOUT 10 /* seconds */

/* Ends the process, with errno as the cause. */
static noreturn void give_up(struct task_report *report, Outcome__Fault fault, const char *what,
                             const char *path)
{
    snprintf(report->detail, sizeof report->detail, "%s %.1200s: %s", what, path, strerror(errno));
    report->fault = fault;
    _exit(1);
}

/* The line goes in one write, so that no other output lands inside it. */
void task_complain(const char *wording, const char *path, int error)
{
    static char buffer[4 * PATH_MAX];
    setvbuf(stderr, buffer, _IOFBF, sizeof buffer);
    while (*wording) {
        size_t length = 1 + strcspn(wording + 1, "{");
        if (strncmp(wording, "{path}", strlen("{path}")) == 0)
            fputs(path, stderr), length = strlen("{path}");
        else if (strncmp(wording, "{error}", strlen("{error}")) == 0)
            fputs(strerror(error), stderr), length = strlen("{error}");
        else
            fwrite(wording, 1, length, stderr);
        wording += length;
    }
    fflush(stderr);
}

/* The supervisor's sockets are closed last: an agent that sees them close knows that whatever is
 * left of the job belongs to its owner. */
bool task_become_owner(const Credentials *owner, int last_kept)
{
    if (!mounts_enter(owner->mounts))
        return false;
    if (geteuid() == 0 && (setgroups(owner->n_groups, owner->groups) < 0 ||
                           setgid(owner->gid) < 0 || setuid(owner->uid) < 0))
        return false;
    closefrom(last_kept + 1);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    errno = EPERM;
    return geteuid() == owner->uid;
}

/* Makes each missing directory that a slash follows. On failure errno says why. */
static bool make_parents(const char *path)
{
    char parent[PATH_MAX];
    for (const char *slash = path; *slash && (slash = strchr(slash + 1, '/'));) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        if (mkdir(parent, 0755) < 0 && errno != EEXIST)
            return false;
    }
    return true;
}

bool task_open_stream(int stream, const char *path, int flags)
{
    int fd = open(path, flags | O_NOCTTY, 0666);
    if (fd < 0 && errno == ENOENT && (flags & O_CREAT) && make_parents(path))
        fd = open(path, flags | O_NOCTTY, 0666);
    return fd >= 0 && dup2(fd, stream) == stream && close(fd) == 0;
}

/* No error here is the node's fault: a user's own file system can give any. */
static noreturn void give_up_file(const Task *task, struct task_report *report, const char *what,
                                  const char *path)
{
    report->exit_code = task->unopened_exit_code;
    report->signal = task->unopened_signal;
    give_up(report, OUTCOME__FAULT__USER, what, path);
}

static void open_private_output(const char *path)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0 || dup2(fd, STDOUT_FILENO) < 0)
        task_open_stream(STDOUT_FILENO, "/dev/null", O_WRONLY);
}

/* Output is always appended, so that neither stream nor a notice overwrites another. */
static void open_streams(const Task *task, struct task_report *report)
{
    int flags = O_WRONLY | O_CREAT | O_APPEND;
    if (!task_open_stream(STDIN_FILENO, task->input, O_RDONLY))
        give_up_file(task, report, "cannot open the input file", task->input);
    if (task->private_output)
        open_private_output(task->output);
    else if (!task_open_stream(STDOUT_FILENO, task->output, flags | (task->append ? 0 : O_TRUNC)))
        give_up_file(task, report, "cannot open the output file", task->output);
    if (strcmp(task->error, task->output) == 0)
        dup2(STDOUT_FILENO, STDERR_FILENO);
    else if (!task_open_stream(STDERR_FILENO, task->error,
                               flags | (task->append_error ? 0 : O_TRUNC)))
        give_up_file(task, report, "cannot open the error file", task->error);
    report->files_open = true;
}

bool task_enter_work_dir(const Task *task)
{
    if (chdir(task->work_dir) == 0)
        return true;
    task_complain(task->complaints->no_work_dir, task->work_dir, errno);
    return chdir(FALLBACK_DIR) == 0;
}

static bool is_usable_dir(const char *path)
{
    struct stat status;
    if ((mkdir(path, 0700) < 0 && errno != EEXIST) || stat(path, &status) < 0)
        return false;
    errno = ENOTDIR;
    return S_ISDIR(status.st_mode) && access(path, W_OK | X_OK) == 0;
}

void task_provide_temp_dir(const Task *task)
{
    const char *dir = getenv("TMPDIR");
    if (dir && is_usable_dir(dir))
        return;
    if (dir)
        task_complain(task->complaints->no_temp_dir, dir, errno);
    setenv("TMPDIR", FALLBACK_DIR, true);
}

/* A copy of the strings' array, with a NULL at its end. */
static char **terminated(char **strings, size_t count, struct task_report *report)
{
    char **copy = calloc(count + 1, sizeof *copy);
    if (!copy)
        give_up(report, OUTCOME__FAULT__NODE, "cannot prepare", "the script");
    for (size_t i = 0; i < count; i++)
        copy[i] = strings[i];
    return copy;
}

static void set_environment(const Task *task, struct task_report *report)
{
    environ = terminated(task->environment, task->n_environment, report);
    if (task->login && !login_add_environment(task->login))
        task_complain(task->complaints->no_login, task->login->shell, errno);
    task_provide_temp_dir(task);
    if (*task->pid_variable) {
        char pid[16];
        snprintf(pid, sizeof pid, "%d", getpid());
        setenv(task->pid_variable, pid, true);
    }
}

/* The user chose these, so they are applied with no more than the user's rights. */
void task_set_limits(const Task *task)
{
    if (task->nice > 0)
        setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + task->nice);
    for (size_t i = 0; i < task->n_limits; i++) {
        const Task__Limit *wanted = task->limits[i];
        struct rlimit limit;
        if (getrlimit(wanted->resource, &limit) < 0)
            continue;
        rlim_t value = wanted->value < limit.rlim_max ? wanted->value : limit.rlim_max;
        if (value != limit.rlim_cur || wanted->hard)
            setrlimit(wanted->resource,
                      &(struct rlimit){value, wanted->hard ? value : limit.rlim_max});
    }
}

static bool read_interpreter(const char *script, char interpreter[static 256])
{
    FILE *file = fopen(script, "re");
    bool found = file && fscanf(file, "#! %255s", interpreter) == 1;
    if (file)
        fclose(file);
    return found;
}

/* The script's own mode says nothing about the node, since its owner can change that. */
static bool spool_forbids(const char *script)
{
    struct statvfs disk;
    return statvfs(script, &disk) < 0 || (disk.f_flag & ST_NOEXEC);
}

static noreturn void give_up_execution(const Task *task, struct task_report *report)
{
    int error = errno;
    const char *script = task->arguments[0];
    char interpreter[256];
    if (error == EACCES && spool_forbids(script))
        give_up(report, OUTCOME__FAULT__NODE, "users cannot execute files in the spool, such as",
                script);
    bool has_interpreter = read_interpreter(script, interpreter);
    if (has_interpreter && error == ENOENT)
        task_complain(task->complaints->no_interpreter, interpreter, error);
    else
        task_complain(task->complaints->cannot_execute, script, error);
    report->exit_code = errno = error;
    give_up(report, OUTCOME__FAULT__USER, "cannot execute",
            has_interpreter && error != E2BIG ? interpreter : "the script");
}

static noreturn void become_shell(const char *command)
{
    if (task_open_stream(STDIN_FILENO, "/dev/null", O_RDWR) &&
        dup2(STDIN_FILENO, STDOUT_FILENO) >= 0 && dup2(STDIN_FILENO, STDERR_FILENO) >= 0)
        execl("/bin/sh", "sh", "-c", command, NULL);
    _exit(1);
}

static void run_foreword(const Task *task, struct task_report *report)
{
    int status = 0;
    pid_t shell = fork();
    if (shell == 0)
        become_shell(task->foreword);
    if (shell < 0 || waitpid(shell, &status, 0) < 0)
        give_up(report, OUTCOME__FAULT__UNREADY, "cannot run", "the command before the script");
    if (!status)
        return;
    report->exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    snprintf(report->detail, sizeof report->detail,
             "the command before the script exited with status %u", report->exit_code);
    report->fault = report->exit_code == task->foreword_fatal_code ? OUTCOME__FAULT__USER
                                                                   : OUTCOME__FAULT__UNREADY;
    _exit(1);
}

void task_run_afterword(const Task *task, const Credentials *credentials, const Outcome *outcome)
{
    static struct task_report unread;
    char status[16];
    setpgid(0, 0);
    if (!task_become_owner(credentials, STDERR_FILENO) ||
        !task_open_stream(STDERR_FILENO, "/dev/null", O_WRONLY) || !task_enter_work_dir(task))
        _exit(1);
    umask(task->umask);
    set_environment(task, &unread);
    snprintf(status, sizeof status, "%u", W_EXITCODE(outcome->exit_code, outcome->signal));
    setenv(task->afterword_variable, status, true);
    become_shell(task->afterword);
}

static noreturn void execute_in_container(const Task *task, char **arguments,
                                          struct task_report *report)
{
    const char *problem = entry_pass(task, &arguments);
    if (!problem) {
        task_set_limits(task);
        execvp(*arguments, arguments);
        if (*arguments == *task->arguments)
            give_up_execution(task, report);
        task_complain(task->complaints->cannot_execute, *arguments, errno);
        problem = "cannot execute the image's entry point";
    }
    snprintf(report->detail, sizeof report->detail, "%s", problem);
    report->exit_code = 1;
    report->fault = OUTCOME__FAULT__USER;
    _exit(1);
}

void task_execute(const Task *task, const Credentials *credentials, int door,
                  struct task_report *report)
{
    setpgid(0, 0);
    if ((door >= 0 && !entry_prepare(door, false)) ||
        !task_become_owner(credentials, door >= 0 ? POD_DOOR_FD : STDERR_FILENO))
        give_up(report, OUTCOME__FAULT__NODE, "cannot become", "the job's owner");
    umask(task->umask);
    if (task->make_work_dir && make_parents(task->work_dir))
        mkdir(task->work_dir, 0755); /* first, as the files' paths may pass through it */
    open_streams(task, report);
    if (!task_enter_work_dir(task))
        give_up(report, OUTCOME__FAULT__NODE, "cannot change to", FALLBACK_DIR);
    set_environment(task, report);
    if (!hooks_run_prologs(task))
        _exit(1);
    char **arguments = terminated(task->arguments, task->n_arguments, report);
    if (*task->foreword)
        run_foreword(task, report);
    if (door >= 0)
        execute_in_container(task, arguments, report);
    task_set_limits(task);
    execv(task->arguments[0], arguments);
    give_up_execution(task, report);
}

static char **closing_words(const Task *task, const Outcome *outcome, const char *label)
{
    const uint64_t numbers[CLOSING_LABEL] = {
        [CLOSING_EXIT_CODE] = outcome->exit_code,
        [CLOSING_SIGNAL] = outcome->signal,
        [CLOSING_CPU_US] = outcome->user_cpu_us + outcome->system_cpu_us,
        [CLOSING_MAX_RSS_KIB] = outcome->max_rss_kib,
    };
    char **words = calloc(task->n_closing_command + CLOSING_ARGUMENTS + 1, sizeof *words);
    if (!words)
        _exit(1);
    char **added = mempcpy(words, task->closing_command, task->n_closing_command * sizeof *words);
    for (int i = 0; i < CLOSING_LABEL; i++)
        if (asprintf(&added[i], "%" PRIu64, numbers[i]) < 0)
            _exit(1);
    added[CLOSING_LABEL] = (char *)label;
    return words;
}

/* The open does not wait, since the file may be a FIFO whose reader has gone. */
static bool reopen_stream(int stream, const char *path)
{
    return task_open_stream(stream, path, O_WRONLY | O_NONBLOCK) &&
           fcntl(stream, F_SETFL, O_APPEND) == 0;
}

void task_run_epilogs(const Task *task, const Credentials *credentials, struct task_report *report)
{
    if (!task_become_owner(credentials, STDERR_FILENO))
        _exit(1);
    environ = terminated(task->environment, task->n_environment, report);
    umask(task->umask);
    if (task_enter_work_dir(task)) {
        reopen_stream(STDOUT_FILENO, task->output);
        reopen_stream(STDERR_FILENO, task->error);
        hooks_run_epilogs(task);
    }
    _exit(0);
}

void task_close(const Task *task, const Credentials *credentials, const Outcome *outcome,
                const char *label)
{
    char **words = closing_words(task, outcome, label);
    if (task_become_owner(credentials, STDERR_FILENO) &&
        reopen_stream(STDOUT_FILENO, task->output) &&
        task_open_stream(STDIN_FILENO, "/dev/null", O_RDWR) &&
        dup2(STDIN_FILENO, STDERR_FILENO) == STDERR_FILENO)
        execve(words[0], words, (char *[]){NULL});
    _exit(1);
}

void task_write_notice(const Task *task, const Credentials *credentials,
                       const struct task_report *report, const char *text)
{
    if (!task_become_owner(credentials, STDERR_FILENO))
        _exit(1);
    alarm(NOTICE_TIMEOUT);
    while (!report->files_open && !report->fault) /* or the task would truncate the notice */
        poll(NULL, 0, 1);
    int fd = open(task->error, O_WRONLY | O_APPEND | O_NOCTTY | O_NONBLOCK);
    _exit(fd < 0 || write(fd, text, strlen(text)) < 0);
}
