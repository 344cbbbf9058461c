/* A run's view of its container: a mount namespace of its own, with the container's files, a /dev
 * that has only the run's devices, and the mounts that it asked for. */
#pragma once

#include "craned/container/keeper.h"

struct view {
    const ImageSettings *image;
    int mounts;        /* the container's namespace */
    int network;       /* or -1 */
    const char *hosts; /* lines to go first in /etc/hosts */
};

/* Builds it, and admits the run's tasks. */
bool view_admit(const struct pod_keeper *keeper, struct view *view, GError **error);
