/* crane-inside: the one program that Crane brings into a container. It is static, as it must run
 * in any image, and is never root. */
#include "craned/container/inside.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "craned/container/porter.h"

static noreturn void hold(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    for (;;)
        pause();
}

static bool write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) > 0 && close(fd) == 0;
}

static int run_as_root(char **words)
{
    char users[32], groups[32];
    snprintf(users, sizeof users, "0 %u 1", getuid());
    snprintf(groups, sizeof groups, "0 %u 1", getgid());
    bool remapped = unshare(CLONE_NEWUSER) == 0 && write_setting("/proc/self/setgroups", "deny") &&
                    write_setting("/proc/self/uid_map", users) &&
                    write_setting("/proc/self/gid_map", groups);
    if (remapped)
        execvp(*words, words);
    int code = errno;
    dprintf(STDERR_FILENO, "crane: error: %s: %s\n",
            remapped ? *words : "cannot make a user namespace, to appear as root", strerror(code));
    return code;
}

int main(int argc, char **argv)
{
    if (argc && !strstr(basename(*argv), INSIDE_NAME))
        porter_call(basename(*argv), argv + 1);
    if (argc == 2 && strcmp(argv[1], INSIDE_HOLD) == 0)
        hold();
    if (argc > 2 && strcmp(argv[1], INSIDE_PORTER) == 0)
        porter_serve(argv[2], argv + 3);
    if (argc > 2 && strcmp(argv[1], INSIDE_AS_ROOT) == 0)
        return run_as_root(argv + 2);
    dprintf(STDERR_FILENO, "crane-inside: only Crane runs this program\n");
    return 2;
}
