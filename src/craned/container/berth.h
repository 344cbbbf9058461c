/* The pod and its containers, as the runtime has them. */
#pragma once

#include "craned/container/keeper.h"

/* Finds the run's container, or starts it and if need be the pod. */
const Berth *berth_obtain(const struct pod_keeper *keeper, GError **error);

/* The descriptor of its mount namespace, or -1. */
int berth_open_mounts(const struct pod_keeper *keeper, const Berth *berth, GError **error);

/* Removes the run's container, unless it is shared. */
void berth_release(const struct pod_keeper *keeper);

/* The socket is that of the runtime that may have it, or empty. False if it may still be there. */
bool berth_remove_pod(const struct home *home, const char *socket);
