#include "ctld/journal/discard.h"

#include <fcntl.h>
#include <glib.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STEP_BYTES = 4 << 20,
    PAUSE_US = 5000,
};

/* Only a file that nobody else has open can be leased. A backup may have linked it, too. */
static bool is_unused(int fd, struct stat *status)
{
    return fcntl(fd, F_SETSIG, SIGURG) == 0 && fcntl(fd, F_SETLEASE, F_WRLCK) == 0 &&
           fcntl(fd, F_SETLEASE, F_UNLCK) == 0 && fstat(fd, status) == 0 && !status->st_nlink;
}

static void *free_gradually(void *arg)
{
    int fd = GPOINTER_TO_INT(arg);
    struct stat status;
    off_t size = is_unused(fd, &status) ? status.st_size : 0;
    while ((size -= STEP_BYTES) > 0 && ftruncate(fd, size) == 0 && fsync(fd) == 0)
        g_usleep(PAUSE_US);
    close(fd);
    return NULL;
}

void discard_file(const char *path)
{
    struct stat status;
    bool is_large = stat(path, &status) == 0 && status.st_size > 2 * (off_t)STEP_BYTES;
    int fd = is_large ? open(path, O_WRONLY | O_CLOEXEC) : -1;
    unlink(path);
    if (fd >= 0)
        g_thread_unref(g_thread_new("discard", free_gradually, GINT_TO_POINTER(fd)));
}
