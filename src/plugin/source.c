#include "plugin/source.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

enum {
    MAX_SOURCE_MIB = 64
};

static bool check_owner_and_mode(const char *path, const struct stat *status, GError **error)
{
    if (status->st_uid != 0 && status->st_uid != geteuid())
        return fail(error, "%s belongs to uid %u, and not to root or the controller's user", path,
                    status->st_uid);
    bool is_sticky = S_ISDIR(status->st_mode) && status->st_mode & S_ISVTX;
    return is_sticky || !(status->st_mode & (S_IWGRP | S_IWOTH)) ||
           fail(error, "others may write to %s: try chmod go-w", path);
}

static bool check_above(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;
    if (g_str_equal(parent, path))
        return true;
    if (stat(parent, &status) < 0)
        return fail_errno(error, "cannot look at %s", parent);
    return check_owner_and_mode(parent, &status, error) && check_above(parent, error);
}

/* In a directory such as /tmp, a link may be anybody's. */
static bool check_links(const char *path, GError **error)
{
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISLNK(status.st_mode)) {
        status.st_mode = S_IFLNK;
        if (!check_owner_and_mode(path, &status, error))
            return false;
    }
    return g_str_equal(parent, path) || check_links(parent, error);
}

static bool check_safe(const char *path, const struct stat *status, GError **error)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real)
        return fail_errno(error, "cannot follow its path");
    return check_owner_and_mode(real, status, error) && check_above(real, error) &&
           check_above(path, error) && check_links(path, error);
}

static bool fill(int copy, int file, const char *path, bool must_be_safe, GError **error)
{
    struct stat status;
    if (fstat(file, &status) < 0 || !S_ISREG(status.st_mode))
        return fail(error, "it is not a plain file");
    if (status.st_size > (off_t)MAX_SOURCE_MIB << 20)
        return fail(error, "it is larger than %d MiB", MAX_SOURCE_MIB);
    if (must_be_safe && !check_safe(path, &status, error))
        return false;
    for (ssize_t left = status.st_size, sent = 1; left && sent; left -= sent) {
        if ((sent = sendfile(copy, file, NULL, left)) < 0)
            return fail_errno(error, "cannot read it");
    }
    return fcntl(copy, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW) == 0 ||
           fail_errno(error, "cannot seal its copy");
}

int source_copy(const char *path, bool must_be_safe, GError **error)
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    int copy = file < 0 ? -1 : memfd_create("policy", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (copy < 0) {
        error_set_errno(error, "cannot open it");
    } else if (!fill(copy, file, path, must_be_safe, error)) {
        close(copy);
        copy = -1;
    }
    if (file >= 0)
        close(file);
    return copy;
}
