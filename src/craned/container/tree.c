#include "craned/container/tree.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "craned/container/keeper.h"
#include "util/error.h"
#include "util/input.h"

#define MAX_FILE_BYTES (1u << 20)
#define MAX_TRIES 100

static uint64_t mount_of(int fd)
{
    struct statx status = {0};
    statx(fd, "", AT_EMPTY_PATH, STATX_MNT_ID, &status);
    return status.stx_mnt_id;
}

static bool is_own(const struct tree *tree, int fd)
{
    for (size_t i = 0; i < tree->own_count; i++)
        if (tree->own_mounts[i] == mount_of(fd))
            return true;
    return false;
}

bool tree_enter(struct tree *tree, const PodOrder *order, int mounts, GError **error)
{
    struct mount_attr harmless = {.attr_set = MOUNT_ATTR_NOSUID | MOUNT_ATTR_NODEV,
                                  .propagation = MS_PRIVATE};
    int node_root = open("/", O_PATH | O_CLOEXEC);
    if (node_root < 0 || setns(mounts, CLONE_NEWNS) < 0)
        return fail_errno(error, "cannot enter the container");
    int root = unshare(CLONE_NEWNS) == 0 ? open("/", O_PATH | O_CLOEXEC) : -1, code = errno;
    if (fchdir(node_root) < 0 || chroot(".") < 0)
        _exit(1);
    errno = code;
    if (root < 0 ||
        mount_setattr(root, "", AT_EMPTY_PATH | AT_RECURSIVE, &harmless, sizeof harmless) < 0)
        return fail_errno(error, "cannot copy the container's mounts, which needs Linux 5.12");
    *tree = (struct tree){order, root, {mount_of(root)}, 1};
    return true;
}

static void close_keeping_errno(int fd)
{
    int code = errno;
    close(fd);
    errno = code;
}

/* The kernel asks for another try if anything on the node is renamed or mounted meanwhile. */
static int resolve(const struct tree *tree, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    for (int tries = 0;; tries++) {
        int fd = (int)syscall(SYS_openat2, tree->root, path, &how, sizeof how);
        if (fd >= 0 || errno != EAGAIN || tries == MAX_TRIES)
            return fd;
    }
}

/* The owner must be able to follow the path, or root would tell them what lies beyond. */
static int find(const struct tree *tree, const char *path)
{
    keeper_act_as_owner(tree->order, true);
    int fd = resolve(tree, path), code = errno;
    keeper_act_as_owner(tree->order, false);
    errno = code;
    return fd;
}

static bool make_entry(const struct tree *tree, int parent, const char *name, mode_t mode)
{
    bool as_owner = !is_own(tree, parent);
    if (as_owner)
        keeper_act_as_owner(tree->order, true);
    int result =
        S_ISDIR(mode) ? mkdirat(parent, name, mode & ALLPERMS) : mknodat(parent, name, mode, 0);
    int code = errno;
    keeper_act_as_owner(tree->order, false);
    errno = code;
    return result == 0 || errno == EEXIST;
}

int tree_provide(const struct tree *tree, const char *path, mode_t mode)
{
    int fd = find(tree, path);
    if (fd >= 0 || errno != ENOENT)
        return fd;
    g_autofree char *whole = g_canonicalize_filename(path, "/");
    g_autofree char *parent_path = g_path_get_dirname(whole);
    int parent = whole[1] ? tree_provide(tree, parent_path, S_IFDIR | 0755) : -1;
    if (parent < 0)
        return -1;
    bool made = make_entry(tree, parent, basename(whole), mode);
    close_keeping_errno(parent);
    return made ? find(tree, whole) : -1;
}

static bool move_onto(const struct tree *tree, int source, const char *target)
{
    struct stat status;
    if (fstat(source, &status) < 0)
        return false;
    int place =
        tree_provide(tree, target, S_ISDIR(status.st_mode) ? S_IFDIR | 0755 : S_IFREG | 0644);
    if (place < 0)
        return false;
    bool moved =
        move_mount(source, "", place, "", MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
    if (!moved && errno == EINVAL)
        errno = S_ISDIR(status.st_mode) ? ENOTDIR : EISDIR;
    close_keeping_errno(place);
    return moved;
}

bool tree_attach(const struct tree *tree, int source, const char *target)
{
    bool moved = move_onto(tree, source, target);
    close_keeping_errno(source);
    return moved;
}

int tree_make_memory(const char *mode)
{
    int system = fsopen("tmpfs", FSOPEN_CLOEXEC);
    bool made = system >= 0 && fsconfig(system, FSCONFIG_SET_STRING, "mode", mode, 0) == 0 &&
                fsconfig(system, FSCONFIG_CMD_CREATE, NULL, NULL, 0) == 0;
    int root = made ? fsmount(system, FSMOUNT_CLOEXEC, MOUNT_ATTR_NOSUID) : -1;
    close_keeping_errno(system);
    return root;
}

int tree_add_memory(struct tree *tree, const char *target)
{
    int root = tree_make_memory("755");
    if (root < 0 || !move_onto(tree, root, target))
        return -1;
    g_assert(tree->own_count < TREE_MAX_OWN_MOUNTS);
    tree->own_mounts[tree->own_count++] = mount_of(root);
    return root;
}

void tree_give_dir(const struct tree *tree, const char *path)
{
    struct stat status;
    int fd = tree_provide(tree, path, S_IFDIR | 0755);
    if (fd < 0)
        return;
    if (mount_of(fd) == tree->own_mounts[0] && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        (void)!fchownat(fd, "", tree->order->uid, tree->order->gid, AT_EMPTY_PATH);
    close(fd);
}

/* It is read with the owner's rights, as it may be a link into /proc. */
GString *tree_read(const struct tree *tree, const char *path)
{
    struct stat status;
    GString *text = NULL;
    int fd = find(tree, path);
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    keeper_act_as_owner(tree->order, true);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) && status.st_size)
        text = input_read_path(link, MAX_FILE_BYTES);
    keeper_act_as_owner(tree->order, false);
    if (fd >= 0)
        close(fd);
    return text ? text : g_string_new(NULL);
}
