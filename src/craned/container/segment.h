/* An account's network: a bridge on each machine, joined by VXLAN. The machine has no address on
 * it and it has no gateway, so only the account's own pods can reach each other. */
#pragma once

#include <stdbool.h>

#include "craned/container/pod.pb-c.h"
#include "util/arena.h"

/* The configuration of a site that has written none. */
extern const char segment_usual_config[];

/* Replaces {bridge}, {account_id} and {node} in a configuration. */
char *segment_fill_in(Arena *arena, const PodNetwork *network, const char *config, GError **error);

/* Makes the bridge, and joins it to the peers' machines. */
bool segment_provide(Arena *arena, const PodNetwork *network, GError **error);
