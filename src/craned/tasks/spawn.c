#include "craned/tasks/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "craned/container/entry.h"
#include "craned/container/pod.h"
#include "craned/step/hooks.h"
#include "craned/tasks/escort.h"
#include "util/error.h"

#define DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* The owner could not otherwise open them again, as /dev/stdout. */
static bool take_descriptors(const struct spawn *spawn, GError **error)
{
    for (int stream = STDERR_FILENO; stream >= 0; stream--) {
        int fd = spawn->streams[stream].fd;
        if (fd >= 0 && (dup2(fd, stream) < 0 || fchown(fd, spawn->step->owner->uid, (gid_t)-1) < 0))
            return fail_errno(error, "cannot give the task its streams");
    }
    return true;
}

static bool take_terminal(GError **error)
{
    if (setsid() < 0 || ioctl(STDIN_FILENO, TIOCSCTTY, 0) < 0)
        return fail_errno(error, "cannot take the terminal");
    return true;
}

/* A change of user clears the parent-death signal, so it is asked for afterwards. */
static bool become_owner(const struct spawn *spawn, GError **error)
{
    pid_t supervisor = getppid();
    bool has_fd = spawn->service_fd >= 0;
    if (has_fd) {
        dup2(spawn->service_fd, SERVICE_TASK_FD);
        fcntl(SERVICE_TASK_FD, F_SETFD, 0);
    }
    int door = spawn->step->door;
    int last_kept = door >= 0 ? POD_DOOR_FD : has_fd ? SERVICE_TASK_FD : STDERR_FILENO;
    if ((door >= 0 && !entry_prepare(door, has_fd)) ||
        !task_become_owner(spawn->step->owner, last_kept))
        return fail_errno(error, "cannot become the job's owner");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return getppid() == supervisor || fail(error, "the step's supervisor has gone");
}

static bool open_file(const struct spawn *spawn, int stream, GError **error)
{
    static const char *const names[] = {"input", "output", "error"};
    const struct spawn_stream *wanted = &spawn->streams[stream];
    if (!wanted->path)
        return true;
    if (stream == STDERR_FILENO && !g_strcmp0(wanted->path, spawn->streams[STDOUT_FILENO].path))
        return dup2(STDOUT_FILENO, stream) >= 0 || fail_errno(error, "cannot share the output");
    while (wanted->opener && !wanted->opener->files_open)
        poll(NULL, 0, 1);
    return task_open_stream(stream, wanted->path, wanted->flags) ||
           fail_errno(error, "cannot open the %s file %s", names[stream], wanted->path);
}

/* The error file is last, so that a failure can still be told to the launcher. */
static bool open_files(const struct spawn *spawn, GError **error)
{
    umask(spawn->common->umask);
    return open_file(spawn, STDIN_FILENO, error) && open_file(spawn, STDOUT_FILENO, error) &&
           open_file(spawn, STDERR_FILENO, error);
}

static bool start_escort(const struct spawn *spawn, GError **error)
{
    struct escort escort = {.label = spawn->label, .task = spawn->common};
    for (int i = 0; i < 2; i++)
        escort.is_labelled[i] = spawn->label && spawn->streams[STDOUT_FILENO + i].path;
    return !(escort.is_labelled[0] || escort.is_labelled[1] || spawn->common->n_epilogs) ||
           escort_start(&escort, error);
}

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* A name that is not in PATH stays as it is, which means the working directory. */
static char *find_program(const char *name)
{
    const char *path = getenv("PATH");
    g_auto(GStrv) dirs = g_strsplit(strchr(name, '/') ? "" : path ? path : DEFAULT_PATH, ":", -1);
    for (char **dir = dirs; *dir; dir++) {
        g_autofree char *candidate = g_build_filename(**dir ? *dir : ".", name, NULL);
        if (is_program(candidate))
            return g_steal_pointer(&candidate);
    }
    return g_strdup(name);
}

static bool prepare(const struct spawn *spawn, GError **error)
{
    if (!spawn->has_terminal)
        setpgid(0, 0);
    bool has_files = take_descriptors(spawn, error) &&
                     (!spawn->has_terminal || take_terminal(error)) &&
                     step_enter(spawn->step, spawn->task, error) && become_owner(spawn, error) &&
                     open_files(spawn, error);
    spawn->report->files_open = true; /* even on failure, as others wait for it */
    if (!has_files)
        return false;
    environ = spawn->environment;
    if (!task_enter_work_dir(spawn->common))
        return fail_errno(error, "cannot change to /tmp");
    task_provide_temp_dir(spawn->common);
    if (!start_escort(spawn, error))
        return false;
    if (*spawn->notice)
        dprintf(STDERR_FILENO, "%s", spawn->notice);
    char pid[16];
    snprintf(pid, sizeof pid, "%d", getpid());
    if (*spawn->common->pid_variable)
        setenv(spawn->common->pid_variable, pid, true);
    return true;
}

void spawn_task(const struct spawn *spawn)
{
    GError *error = NULL;
    if (!prepare(spawn, &error)) {
        task_complain(spawn->common->complaints->other, error->message, 0);
        _exit(1);
    }
    if (!hooks_run_prologs(spawn->common))
        _exit(1);
    char **arguments = spawn->arguments;
    if (spawn->step->door >= 0 && entry_pass(spawn->common, &arguments))
        _exit(1);
    const char *program = find_program(arguments[0]);
    task_set_limits(spawn->common);
    execv(program, arguments);
    int code = errno;
    task_complain(spawn->common->complaints->cannot_execute, program, code);
    _exit(code);
}
