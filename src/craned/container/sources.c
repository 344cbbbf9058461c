#include "craned/container/sources.h"

#include <fcntl.h>
#include <glob.h>
#include <linux/openat2.h>
#include <sys/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "craned/container/tree.h"
#include "model/container.h"
#include "util/error.h"

/* With the node's terminals and shared memory, --pty and MPI work as they do outside. */
static const char *const usual_devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                            "/dev/random", "/dev/urandom", "/dev/tty",
                                            "/dev/pts",    "/dev/shm",     NULL};

static void add(Arena *arena, struct sources *sources, const ContainerMount *mount)
{
    arena_append(arena, sources, items, ((struct source){mount, -1}));
}

static void add_in_place(Arena *arena, struct sources *sources, const char *path)
{
    ContainerMount *mount = arena_message(arena, &container_mount__descriptor);
    mount->source = mount->target = arena_strdup(arena, path);
    mount->optional = true;
    add(arena, sources, mount);
}

static void add_devices(Arena *arena, struct sources *sources, const PodOrder *order)
{
    for (const char *const *path = usual_devices; *path; path++)
        add_in_place(arena, sources, *path);
    for (size_t i = 0; i < order->n_devices; i++)
        add_in_place(arena, sources, order->devices[i]);
    for (size_t i = 0; i < order->policy->n_devices; i++) {
        glob_t found;
        if (glob(order->policy->devices[i], 0, NULL, &found) != 0)
            continue;
        for (char **path = found.gl_pathv; *path; path++)
            add_in_place(arena, sources, *path);
        globfree(&found);
    }
}

static void list_all(Arena *arena, struct sources *sources, const PodOrder *order)
{
    Container__Switch home = order->wanted->mounts_home;
    add_in_place(arena, sources, "/proc"); /* the runtime's lacks the node's hidepid */
    add_devices(arena, sources, order);
    for (size_t i = 0; i < order->policy->n_mounts; i++)
        add(arena, sources, order->policy->mounts[i]);
    if ((home ? home == CONTAINER__SWITCH__ON : order->policy->mounts_home) && order->home[0] &&
        order->home[1])
        add_in_place(arena, sources, order->home);
    for (size_t i = 0; i < order->wanted->n_mounts; i++)
        add(arena, sources, order->wanted->mounts[i]);
    for (size_t i = 0; i < order->n_job_files; i++)
        add_in_place(arena, sources, order->job_files[i]);
}

/* /proc's links would lead to this process's own files. Only a directory's open automounts it. */
static int open_path(const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC | O_DIRECTORY,
                           .resolve = RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how);
    how.flags &= ~O_DIRECTORY;
    return fd < 0 && errno == ENOTDIR ? (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof how)
                                      : fd;
}

static bool may_use(int fd)
{
    return faccessat(fd, "", R_OK, AT_EMPTY_PATH | AT_EACCESS) == 0 ||
           faccessat(fd, "", W_OK, AT_EMPTY_PATH | AT_EACCESS) == 0;
}

static bool is_memory(const struct source *source)
{
    return g_str_equal(source->mount->source, CONTAINER_MEMORY_SOURCE);
}

static bool open_as_owner(const struct pod_keeper *keeper, struct source *source, GError **error)
{
    const char *path = source->mount->source;
    if (is_memory(source))
        return true;
    if (*path != '/')
        path = arena_printf(keeper->arena, "%s/%s", keeper->order->work_dir, path);
    int fd = open_path(path);
    if (fd >= 0 && may_use(fd)) {
        source->fd = fd;
        return true;
    }
    return (source->mount->optional && (errno == ENOENT || errno == EACCES)) ||
           fail_errno(error, "cannot mount %s as %s", path, keeper->order->user);
}

/* A copy must not be a peer, or what is mounted below it would appear on the node. */
static bool copy_mount(struct source *source, GError **error)
{
    const ContainerMount *mount = source->mount;
    struct mount_attr settings = {.attr_set = MOUNT_ATTR_NOSUID |
                                              (mount->read_only ? MOUNT_ATTR_RDONLY : 0) |
                                              (mount->no_exec ? MOUNT_ATTR_NOEXEC : 0),
                                  .propagation = mount->follows ? MS_SLAVE : MS_PRIVATE};
    int opened = source->fd;
    if (opened < 0 && !is_memory(source))
        return true;
    source->fd =
        is_memory(source)
            ? tree_make_memory("1777")
            : open_tree(opened, "",
                        OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE);
    if (source->fd < 0 ||
        mount_setattr(source->fd, "", AT_EMPTY_PATH | AT_RECURSIVE, &settings, sizeof settings) < 0)
        return fail_errno(error, "cannot mount %s", mount->source);
    close(opened);
    return true;
}

bool sources_open(const struct pod_keeper *keeper, struct sources *sources, GError **error)
{
    bool opened = true;
    list_all(keeper->arena, sources, keeper->order);
    keeper_act_as_owner(keeper->order, true);
    for (size_t i = 0; opened && i < sources->n_items; i++)
        opened = open_as_owner(keeper, &sources->items[i], error);
    keeper_act_as_owner(keeper->order, false);
    for (size_t i = 0; opened && i < sources->n_items; i++)
        opened = copy_mount(&sources->items[i], error);
    return opened;
}
