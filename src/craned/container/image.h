/* Getting a run's image onto the node.
 *
 * The runtime would hand a cached image to anybody, so the spool has a permit for each pull: for
 * all if it needed no login, and otherwise for its user. With no permit the image is pulled again,
 * which fetches nothing twice but has the registry judge the login. */
#pragma once

#include "craned/container/keeper.h"

bool image_obtain(const struct pod_keeper *keeper, struct runtime_image *image, GError **error);
