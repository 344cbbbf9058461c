#include "craned/container/view.h"

#include <fcntl.h>
#include <grp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/un.h>
#include <unistd.h>

#include "craned/container/entry.h"
#include "craned/container/inside.h"
#include "craned/container/packet.h"
#include "craned/container/pod.h"
#include "craned/container/sources.h"
#include "craned/container/tree.h"
#include "util/error.h"
#include "util/install.h"

struct building {
    const struct pod_keeper *keeper;
    const PodOrder *order;
    const struct view *view;
    struct tree tree;
    int own_dir; /* INSIDE_DIR */
    int porter;
};

static bool make_dev(struct building *self)
{
    static const char *const links[][2] = {{"fd", "/proc/self/fd"},
                                           {"stdin", "/proc/self/fd/0"},
                                           {"stdout", "/proc/self/fd/1"},
                                           {"stderr", "/proc/self/fd/2"}};
    int dev = tree_add_memory(&self->tree, "/dev");
    for (size_t i = 0; dev >= 0 && i < G_N_ELEMENTS(links); i++)
        if (symlinkat(links[i][1], dev, links[i][0]) < 0)
            return false;
    /* A mounted ptmx would not find its terminals. */
    return dev >= 0 && mknodat(dev, "ptmx", S_IFCHR | 0666, makedev(5, 2)) == 0;
}

static bool listen_for_commands(struct building *self)
{
    const char *name = basename(INSIDE_SOCKET);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%s", self->own_dir, name);
    self->porter = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    return bind(self->porter, &address, sizeof address) == 0 &&
           fchmodat(self->own_dir, name, 0600, 0) == 0 &&
           fchownat(self->own_dir, name, self->order->uid, self->order->gid, 0) == 0 &&
           listen(self->porter, SOMAXCONN) == 0;
}

static bool make_own_dir(struct building *self, int program)
{
    const ContainerPolicy *policy = self->order->policy;
    const char *commands = basename(INSIDE_COMMANDS);
    self->own_dir = tree_add_memory(&self->tree, INSIDE_DIR);
    bool made = self->own_dir >= 0 && tree_attach(&self->tree, program, INSIDE_PROGRAM) &&
                mkdirat(self->own_dir, commands, 0755) == 0;
    for (size_t i = 0; made && i < policy->n_commands; i++)
        made = symlinkat(
                   INSIDE_PROGRAM, self->own_dir,
                   arena_printf(self->keeper->arena, "%s/%s", commands, policy->commands[i])) == 0;
    return made && listen_for_commands(self);
}

/* The first line for a name or a number counts. An image with no room for the file does without. */
static void prepend_lines(const struct building *self, const char *path, const char *lines)
{
    g_autoptr(GString) text = g_string_prepend(tree_read(&self->tree, path), lines);
    int file = openat(self->own_dir, basename(path), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    bool written = write(file, text->str, text->len) == (ssize_t)text->len;
    close(file);
    if (written)
        tree_attach(&self->tree,
                    open_tree(self->own_dir, basename(path), OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC),
                    path);
}

static void describe_group(GString *lines, gid_t id, const char *user)
{
    const struct group *group = getgrgid(id);
    if (group)
        g_string_append_printf(lines, "%s:x:%u:%s\n", group->gr_name, id, user);
}

static const char *describe_groups(Arena *arena, const PodOrder *order)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    describe_group(lines, order->gid, order->user);
    for (size_t i = 0; i < order->n_groups; i++)
        if (order->groups[i] != order->gid)
            describe_group(lines, order->groups[i], order->user);
    return arena_strdup(arena, lines->str);
}

static void introduce_owner(const struct building *self, const char *groups)
{
    const PodOrder *order = self->order;
    const char *work_dir = self->view->image->work_dir;
    close(tree_provide(&self->tree, "/tmp", S_IFDIR | 01777));
    tree_give_dir(&self->tree, *order->home == '/' ? order->home : "/");
    tree_give_dir(&self->tree, *work_dir == '/' ? work_dir : "/");
    prepend_lines(self, "/etc/passwd",
                  arena_printf(self->keeper->arena, "%s:x:%u:%u::%s:/bin/sh\n", order->user,
                               order->uid, order->gid, order->home));
    prepend_lines(self, "/etc/group", groups);
    if (*self->view->hosts)
        prepend_lines(self, "/etc/hosts", self->view->hosts);
}

static bool attach_sources(const struct building *self, const struct sources *sources,
                           GError **error)
{
    for (const struct source *at = sources->items; at < sources->items + sources->n_items; at++)
        if (at->fd >= 0 && !tree_attach(&self->tree, at->fd, at->mount->target))
            return fail_errno(error, "cannot mount %s on the container's %s", at->mount->source,
                              at->mount->target);
    struct mount_attr read_only = {.attr_set = MOUNT_ATTR_RDONLY};
    return self->order->wanted->read_only != CONTAINER__SWITCH__ON ||
           mount_setattr(self->tree.root, "", AT_EMPTY_PATH, &read_only, sizeof read_only) == 0 ||
           fail_errno(error, "cannot make the container read-only");
}

static PodWord describe_admission(const struct building *self)
{
    const Container *wanted = self->order->wanted;
    PodWord word = POD_WORD__INIT;
    word.kind = POD_WORD__KIND__ADMISSION;
    word.image = (ImageSettings *)self->view->image;
    word.variables = wanted->variables;
    word.n_variables = wanted->n_variables;
    word.work_dir = wanted->work_dir;
    word.remaps_root = wanted->remaps_root == CONTAINER__SWITCH__ON;
    word.runs_entrypoint = wanted->runs_entrypoint == CONTAINER__SWITCH__ON;
    word.has_network = self->view->network >= 0;
    return word;
}

static void describe_porter(const struct building *self, PodWord *word)
{
    Arena *arena = self->keeper->arena;
    g_autofree char *program = install_path(INSIDE_SOURCE), *commands = install_path("bin");
    arena_append(arena, word, porter, arena_strdup(arena, program));
    arena_append(arena, word, porter, INSIDE_PORTER);
    arena_append(arena, word, porter, arena_strdup(arena, commands));
    for (size_t i = 0; i < self->order->policy->n_commands; i++)
        arena_append(arena, word, porter, self->order->policy->commands[i]);
}

static bool admit_tasks(const struct building *self, GError **error)
{
    PodWord word = describe_admission(self);
    struct packet_fds fds = {{open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC)}, 1};
    if (word.has_network)
        fds.items[fds.count++] = self->view->network;
    fds.items[fds.count++] = self->porter;
    describe_porter(self, &word);
    for (uint32_t task = 0; task < self->order->task_count; task++) {
        ProtobufCBinaryData packed = arena_pack(self->keeper->arena, &word.base);
        if (packed.len > ENTRY_MAX_WORD_BYTES)
            return fail(error, "the container's variables and command take over %d KiB",
                        ENTRY_MAX_WORD_BYTES >> 10);
        if (!packet_send(POD_DOOR_FD, packed.data, packed.len, fds))
            return fail_errno(error, "cannot admit the tasks to the container");
        fds.count -= word.n_porter != 0;
        word.n_porter = 0;
    }
    return true;
}

static bool build(const struct pod_keeper *keeper, void *view, G_GNUC_UNUSED GString *result,
                  GError **error)
{
    struct building self = {.keeper = keeper, .order = keeper->order, .view = view};
    struct sources sources = {0};
    g_autofree char *path = install_path(INSIDE_SOURCE);
    const char *groups = describe_groups(keeper->arena, keeper->order);
    int program = open_tree(AT_FDCWD, path, OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC);
    umask(0);
    if (!sources_open(keeper, &sources, error) ||
        !tree_enter(&self.tree, keeper->order, self.view->mounts, error))
        return false;
    tree_give_dir(&self.tree, "/");
    if (!make_dev(&self) || !make_own_dir(&self, program))
        return fail_errno(error, "cannot make /dev and " INSIDE_DIR " in the container");
    introduce_owner(&self, groups);
    return attach_sources(&self, &sources, error) && admit_tasks(&self, error);
}

bool view_admit(const struct pod_keeper *keeper, struct view *view, GError **error)
{
    return keeper_run_apart(keeper, build, view, error);
}
