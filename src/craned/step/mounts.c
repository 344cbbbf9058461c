#include "craned/step/mounts.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

bool mounts_find(pid_t supervisor, char path[static MOUNTS_PATH_SIZE])
{
    snprintf(path, MOUNTS_PATH_SIZE, "/proc/%d/fd/%d", supervisor, MOUNTS_FD);
    return access(path, F_OK) == 0;
}

bool mounts_enter(const char *path)
{
    if (!*path)
        return true;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool entered = fd >= 0 && setns(fd, CLONE_NEWNS) == 0;
    int code = errno;
    if (fd >= 0)
        close(fd);
    errno = code;
    return entered;
}

int mounts_remember(void)
{
    return open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC);
}

/* A supervisor that stayed among a user's files could not be trusted with anything. */
void mounts_return(int home)
{
    int code = errno;
    if (setns(home, CLONE_NEWNS) < 0)
        abort();
    close(home);
    errno = code;
}
