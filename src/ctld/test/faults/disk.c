/* What a disk promises, and no more. The files are real, and stand for the page cache.
 *
 * When the power fails, each sector that was written since its file's last sync is old or new, and
 * so is the file's size, and each name that changed since the directory's last sync. After a sync
 * fails, as on Linux, its sectors stay in the cache and no later sync writes them. */
#include "ctld/test/faults/world.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "util/input.h"

enum {
    SECTOR = 512,
    PADDING_BYTES = 64 << 10, /* no group is as large here */
};

struct inode {
    int fd; /* which keeps its number from being used again */
    ino_t number;
    GString *durable;
    size_t dropped_from; /* up to the next: what a failed sync gave up */
    size_t dropped_to;
};

static struct {
    GPtrArray *inodes;
    GTree *durable_names; /* to inodes */
    GTree *at_crash;      /* names to contents */
    bool has_lost_power;
    bool is_full;
    bool takes_padding;
} disk;

static int compare_names(const void *a, const void *b, void *arg G_GNUC_UNUSED)
{
    return strcmp(a, b);
}

static void string_free(void *string)
{
    g_string_free(string, true);
}

static void inode_free(void *data)
{
    struct inode *inode = data;
    close(inode->fd);
    string_free(inode->durable);
    g_free(inode);
}

static struct inode *inode_at(const char *path)
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    for (size_t i = 0; i < disk.inodes->len; i++) {
        if (((struct inode *)disk.inodes->pdata[i])->number == status.st_ino)
            return disk.inodes->pdata[i];
    }
    struct inode *inode = g_new(struct inode, 1);
    *inode = (struct inode){open(path, O_RDWR), status.st_ino, .durable = g_string_new(NULL)};
    g_ptr_array_add(disk.inodes, inode);
    return inode;
}

static struct inode *inode_of(int fd)
{
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    return inode_at(path);
}

static GTree *list_names(void)
{
    GTree *names = g_tree_new_full(compare_names, NULL, g_free, NULL);
    g_autoptr(GDir) listing = g_dir_open(world.dir, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(world.dir, name, NULL);
        struct inode *inode = inode_at(path);
        if (inode)
            g_tree_insert(names, g_steal_pointer(&path), inode);
    }
    return names;
}

static GString *cached(const struct inode *inode)
{
    lseek(inode->fd, 0, SEEK_SET);
    return input_read(inode->fd, G_MAXINT32);
}

static void take_old(const struct inode *inode, GString *content, size_t from, size_t to)
{
    for (size_t at = from; at < MIN(to, content->len); at++)
        content->str[at] = at < inode->durable->len ? inode->durable->str[at] : 0;
}

static GString *after_power_cut(const struct inode *inode)
{
    GString *content = cached(inode);
    bool is_dirty = !g_string_equal(content, inode->durable);
    int fate = is_dirty ? pick(4) : 0;
    take_old(inode, content, inode->dropped_from, inode->dropped_to);
    for (size_t at = 0; fate > 1 && at < content->len; at += SECTOR)
        take_old(inode, content, at, pick(2) ? at + SECTOR : at);
    if (fate == 3 && content->len > inode->durable->len)
        g_string_truncate(content, inode->durable->len +
                                       (size_t)pick((int)(content->len - inode->durable->len)));
    if (fate == 1)
        g_string_append_len(g_string_truncate(content, 0), inode->durable->str,
                            (gssize)inode->durable->len);
    tally.torn_files += fate > 1;
    return content;
}

static void note_names(GTree *from, GTree *to)
{
    for (GTreeNode *at = g_tree_node_first(from); at; at = g_tree_node_next(at))
        g_tree_insert(to, g_strdup(g_tree_node_key(at)), g_tree_node_value(at));
}

void disk_crash(void)
{
    if (world.has_crashed)
        return;
    world.has_crashed = true;
    disk.has_lost_power = pick(2);
    (*(disk.has_lost_power ? &tally.power_cuts : &tally.kills))++;
    if (!disk.has_lost_power)
        return;
    g_autoptr(GTree) present = list_names();
    g_autoptr(GTree) all = g_tree_new_full(compare_names, NULL, g_free, NULL);
    note_names(present, all);
    note_names(disk.durable_names, all);
    disk.at_crash = g_tree_new_full(compare_names, NULL, g_free, string_free);
    for (GTreeNode *at = g_tree_node_first(all); at; at = g_tree_node_next(at)) {
        const char *path = g_tree_node_key(at);
        const struct inode *inode = g_tree_lookup(pick(2) ? present : disk.durable_names, path);
        if (inode)
            g_tree_insert(disk.at_crash, g_strdup(path), after_power_cut(inode));
    }
}

static void empty_directory(void)
{
    g_autoptr(GTree) names = list_names();
    for (GTreeNode *at = g_tree_node_first(names); at; at = g_tree_node_next(at))
        g_remove(g_tree_node_key(at));
    g_tree_remove_all(disk.durable_names);
    g_ptr_array_set_size(disk.inodes, 0);
}

void disk_recover(void)
{
    g_autoptr(GTree) files = g_steal_pointer(&disk.at_crash);
    world.has_crashed = false;
    if (!files)
        return;
    empty_directory();
    for (GTreeNode *at = g_tree_node_first(files); at; at = g_tree_node_next(at)) {
        const char *path = g_tree_node_key(at);
        const GString *content = g_tree_node_value(at);
        g_assert(g_file_set_contents_full(path, content->str, (gssize)content->len, 0, 0600, NULL));
        struct inode *inode = inode_at(path);
        g_string_append_len(inode->durable, content->str, (gssize)content->len);
        g_tree_insert(disk.durable_names, g_strdup(path), inode);
    }
}

void disk_init(void)
{
    disk.inodes = g_ptr_array_new_with_free_func(inode_free);
    disk.durable_names = g_tree_new_full(compare_names, NULL, g_free, NULL);
    disk.is_full = false;
    disk.takes_padding = pick(16) == 0;
}

void disk_clear(void)
{
    empty_directory();
    g_clear_pointer(&disk.at_crash, g_tree_unref);
    g_tree_unref(disk.durable_names);
    g_ptr_array_unref(disk.inodes);
}

void disk_set_full(bool is_full)
{
    tally.full_disks += is_full && !disk.is_full;
    disk.is_full = is_full;
}

/* The controller may die before any call. What a dead one then asks for is not done. */
static bool is_dead(void)
{
    if (fault_in(150))
        disk_crash();
    errno = EIO;
    return world.has_crashed;
}

static int refuse_with(int cause)
{
    errno = cause;
    return -1;
}

/* NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names */
ssize_t __real_pwrite(int fd, const void *bytes, size_t size, off_t offset);
int __real_rename(const char *from, const char *to);
int __real_unlink(const char *path);
ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset);
int __wrap_rename(const char *from, const char *to);
int __wrap_unlink(const char *path);
int __wrap_fsync(int fd);
int __wrap_fdatasync(int fd);
int __wrap_fallocate(int fd, int mode, off_t offset, off_t length);
int __wrap_fstatvfs(int fd, struct statvfs *status);

ssize_t __wrap_pwrite(int fd, const void *bytes, size_t size, off_t offset)
{
    if (is_dead())
        return -1;
    if (fault_in(200)) {
        tally.failed_writes++;
        return refuse_with(pick(2) ? EIO : ENOSPC);
    }
    if (size >= PADDING_BYTES && !disk.takes_padding)
        return refuse_with(ENOSPC);
    if (size > 1 && fault_in(10))
        size = 1 + (size_t)pick((int)size - 1);
    struct inode *inode = inode_of(fd);
    if ((size_t)offset <= inode->dropped_from)
        inode->dropped_from = MAX(inode->dropped_from, (size_t)offset + size);
    return __real_pwrite(fd, bytes, size, offset);
}

int __wrap_rename(const char *from, const char *to)
{
    return is_dead() ? -1 : __real_rename(from, to);
}

int __wrap_unlink(const char *path)
{
    return is_dead() ? -1 : __real_unlink(path);
}

static int fail_sync(struct inode *inode)
{
    g_autoptr(GString) content = cached(inode);
    size_t same = 0;
    while (same < MIN(content->len, inode->durable->len) &&
           content->str[same] == inode->durable->str[same])
        same++;
    inode->dropped_from = same;
    inode->dropped_to = content->len;
    tally.failed_syncs++;
    return refuse_with(EIO);
}

int __wrap_fsync(int fd)
{
    if (is_dead())
        return -1;
    struct inode *inode = inode_of(fd);
    if (world.bug == (inode ? NO_SYNC : NO_DIRECTORY_SYNC))
        return 0;
    if (!inode) {
        g_tree_unref(disk.durable_names);
        disk.durable_names = list_names();
        return 0;
    }
    if (fault_in(150))
        return fail_sync(inode);
    GString *content = cached(inode);
    take_old(inode, content, inode->dropped_from, inode->dropped_to);
    string_free(inode->durable);
    inode->durable = content;
    return 0;
}

int __wrap_fdatasync(int fd)
{
    return __wrap_fsync(fd);
}

int __wrap_fallocate(int fd G_GNUC_UNUSED, int mode G_GNUC_UNUSED, off_t offset G_GNUC_UNUSED,
                     off_t length G_GNUC_UNUSED)
{
    return disk.is_full ? refuse_with(ENOSPC) : 0;
}

int __wrap_fstatvfs(int fd G_GNUC_UNUSED, struct statvfs *status)
{
    *status = (struct statvfs){.f_frsize = 1 << 20, .f_blocks = 100, .f_bavail = !disk.is_full};
    return 0;
}
/* NOLINTEND(clang-diagnostic-reserved-identifier) */
