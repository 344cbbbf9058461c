/* Root's work on a container's files, which a stranger wrote and the job's owner can change at any
 * moment. Paths are resolved inside the container's root and never through /proc's links, and all
 * is then done by descriptor. Root makes and gives away nothing but on the image's own file system
 * and those that it has just made: elsewhere it acts as the owner. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "craned/container/pod.pb-c.h"
#include "util/arena.h"

#define TREE_MAX_OWN_MOUNTS 3

struct tree {
    const PodOrder *order;
    int root;
    uint64_t own_mounts[TREE_MAX_OWN_MOUNTS];
    size_t own_count;
};

/* Moves this process to a private copy of that mount namespace, where no file is a device or sets
 * an id. The process keeps the node's root, so that it loads nothing from the image. */
bool tree_enter(struct tree *tree, const PodOrder *order, int mounts, GError **error);

/* Those below set errno when they fail. This opens a directory or a file, by O_PATH, and makes it
 * and its parents if they are missing. */
int tree_provide(const struct tree *tree, const char *path, mode_t mode);

/* Mounts what open_tree gave, and closes it. */
bool tree_attach(const struct tree *tree, int source, const char *target);

/* A new file system in memory, as open_tree would give it. */
int tree_make_memory(const char *mode);

/* Mounts one for root's own use, and returns its root. */
int tree_add_memory(struct tree *tree, const char *target);

/* Gives the owner a directory, made if need be, if it is the image's. */
void tree_give_dir(const struct tree *tree, const char *path);

/* A file of the image's or the runtime's, or an empty text. */
GString *tree_read(const struct tree *tree, const char *path);
