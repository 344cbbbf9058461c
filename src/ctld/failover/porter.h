/* A standby's port. A thread tells each seeker (proto/seek.h) that this controller stands by, and
 * keeps its connection until that changes. */
#pragma once

#include "model/cluster.pb-c.h"

#include <glib.h>

struct porter *porter_create(const Site *site, GError **error);

/* Frees the port. The seekers go on waiting. */
void porter_stop_listening(struct porter *porter);

/* Closes their connections, so that they ask again. */
void porter_destroy(struct porter *porter);
