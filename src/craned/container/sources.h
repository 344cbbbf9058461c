/* What is mounted in a container. Each source is opened once, with the owner's rights, and that
 * very file is what is mounted. Its permissions hold inside as they do outside. */
#pragma once

#include "craned/container/keeper.h"

struct source {
    const ContainerMount *mount;
    int fd; /* as open_tree gives it */
};

struct sources {
    struct source *items; /* in the order of mounting */
    size_t n_items;
};

/* In an errand, while it still sees the node's files. */
bool sources_open(const struct pod_keeper *keeper, struct sources *sources, GError **error);
