#include "craned/stay/script.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/step/mounts.h"
#include "util/error.h"
#include "util/programs.h"

/* *failure, which is shared, gets an errno. */
static G_GNUC_NORETURN void become_script(char *const *arguments, const struct script_place *place,
                                          int *failure)
{
    char **environment = g_new0(char *, place->count + 2);
    for (size_t i = 0; i < place->count; i++)
        environment[i] = place->environment[i];
    environment[place->count] = place->variable;
    sigset_t none;
    sigemptyset(&none);
    errno = EPERM;
    if (setsid() >= 0 && !(place->cgroups && place->cgroups->enter(place->enclosure, 0)) &&
        (!place->mounts || mounts_enter(place->mounts))) {
        closefrom(STDERR_FILENO + 1);
        sigprocmask(SIG_SETMASK, &none, NULL);
        execve(arguments[0], arguments, environment);
    }
    *failure = errno;
    _exit(1);
}

/* False if the deadline came first. The child is not reaped, so its group's id stays its own. */
static bool await_exit(pid_t child, unsigned seconds)
{
    gint64 deadline = g_get_monotonic_time() + seconds * G_TIME_SPAN_SECOND;
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    for (;;) {
        siginfo_t news = {0};
        if (waitid(P_PID, (id_t)child, &news, WEXITED | WNOHANG | WNOWAIT) < 0 || news.si_pid)
            return true;
        gint64 left = deadline - g_get_monotonic_time();
        if (seconds && left <= 0)
            return false;
        struct timespec patience = {left / G_USEC_PER_SEC, left % G_USEC_PER_SEC * 1000};
        sigtimedwait(&children, NULL, seconds ? &patience : NULL);
    }
}

static bool judge(const char *path, int status, int failure, GError **error)
{
    if (failure)
        return fail(error, "cannot run %s: %s", path, g_strerror(failure));
    if (WIFSIGNALED(status))
        return fail(error, "%s was killed by signal %d", path, WTERMSIG(status));
    return !status || fail(error, "%s exited with status %d", path, WEXITSTATUS(status));
}

bool script_run(char *const *arguments, const struct script_place *place, GError **error)
{
    int *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return fail_errno(error, "cannot run %s", arguments[0]);
    pid_t child = fork();
    if (child == 0)
        become_script(arguments, place, shared);
    int status = 0;
    bool in_time = true;
    if (child < 0) {
        *shared = errno;
    } else {
        in_time = await_exit(child, place->seconds);
        kill(child, SIGKILL);
        kill(-child, SIGKILL);
        waitpid(child, &status, in_time ? 0 : WNOHANG);
    }
    int failure = *shared;
    munmap(shared, sizeof *shared);
    return in_time ? judge(arguments[0], status, failure, error)
                   : fail(error, "%s was killed after %u seconds", arguments[0], place->seconds);
}

bool script_run_all(char *const *patterns, size_t count, const struct script_place *place,
                    GError **error)
{
    g_autoptr(GPtrArray) paths = programs_find(patterns, count, error);
    for (size_t i = 0; paths && i < paths->len; i++) {
        if (!script_run((char *[]){paths->pdata[i], NULL}, place, error))
            return false;
    }
    return paths;
}
