#include "craned/container/home.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "craned/container/pod.h"
#include "util/error.h"

struct home home_locate(Arena *arena, const char *spool_dir, const char *name)
{
    const char *path = arena_printf(arena, "%s/" POD_HOMES "/%s", spool_dir, name);
    return (struct home){arena, spool_dir, name, path, -1};
}

static int open_dir(const struct home *home)
{
    return open(home->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

static bool is_linked(const struct home *home)
{
    struct stat status;
    return fstat(home->fd, &status) == 0 && status.st_nlink;
}

bool home_join(struct home *home, GError **error)
{
    const char *parent = arena_printf(home->arena, "%s/" POD_HOMES, home->spool_dir);
    for (;;) { /* the last to leave may be removing it */
        if ((mkdir(parent, 0700) < 0 && errno != EEXIST) ||
            (mkdir(home->path, 0700) < 0 && errno != EEXIST))
            return fail_errno(error, "cannot make %s", home->path);
        home->fd = open_dir(home);
        if (home->fd < 0 ? errno != ENOENT : flock(home->fd, LOCK_SH) < 0)
            return fail_errno(error, "cannot lock %s", home->path);
        if (is_linked(home))
            return true;
        home_disown(home);
    }
}

bool home_seize(struct home *home)
{
    if (home->fd < 0)
        home->fd = open_dir(home);
    return home->fd >= 0 && flock(home->fd, LOCK_UN) == 0 &&
           flock(home->fd, LOCK_EX | LOCK_NB) == 0 && is_linked(home);
}

void home_disown(const struct home *home)
{
    if (home->fd >= 0)
        close(home->fd);
}

const char *home_path(const struct home *home, const char *file)
{
    return arena_printf(home->arena, "%s/%s", home->path, file);
}

bool home_has(const struct home *home, const char *file)
{
    return access(home_path(home, file), F_OK) == 0;
}

int home_lock(const struct home *home, const char *file, GError **error)
{
    int fd = openat(home->fd, file, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (fd >= 0 && flock(fd, LOCK_EX) == 0)
        return fd;
    error_set_errno(error, "cannot lock %s", home_path(home, file));
    if (fd >= 0)
        close(fd);
    return -1;
}

ProtobufCBinaryData home_read(const struct home *home, const char *file)
{
    g_autofree char *text = NULL;
    size_t length = 0;
    g_file_get_contents(home_path(home, file), &text, &length, NULL);
    return (ProtobufCBinaryData){length, arena_memdup(home->arena, text ? text : "", length + 1)};
}

bool home_write(const struct home *home, const char *file, ProtobufCBinaryData data, GError **error)
{
    return g_file_set_contents_full(home_path(home, file), (char *)data.data, (gssize)data.len,
                                    G_FILE_SET_CONTENTS_NONE, 0600, error);
}

bool home_write_text(const struct home *home, const char *file, const char *text, GError **error)
{
    return home_write(home, file, (ProtobufCBinaryData){strlen(text), (uint8_t *)text}, error);
}

char **home_list(const struct home *home, const char *prefix)
{
    struct {
        char **items;
        size_t n_items;
    } names = {0};
    g_autoptr(GDir) dir = g_dir_open(home->path, 0, NULL);
    for (const char *name; dir && (name = g_dir_read_name(dir));)
        if (g_str_has_prefix(name, prefix))
            arena_append(home->arena, &names, items, arena_strdup(home->arena, name));
    arena_append(home->arena, &names, items, NULL);
    return names.items;
}

void home_remove(const struct home *home)
{
    for (char **name = home_list(home, ""); *name; name++)
        unlinkat(home->fd, *name, 0);
    rmdir(home->path);
}
