/* A user's jobs on this machine, as its nodes' spools show them. No daemon need be running. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

#include "craned/confine/confine.pb-c.h"
#include "proto/agent.pb-c.h"
#include "util/arena.h"

/* A run that a login could join. */
struct haven {
    RunKey key;
    Enclosure *enclosure; /* NULL if the node uses no cgroups */
    pid_t stay;           /* the supervisor of its job's stay, or 0 */
};

/* Those of the newest job come first, and a job's stay before its script and its steps. `run_dirs`
 * is a pattern. The array is of struct haven, whose parts are in the arena. */
GArray *jobs_find(Arena *arena, const char *run_dirs, uid_t user);

/* Moves this process into its cgroups, and perhaps among its job's private directories. */
bool jobs_join(const struct haven *haven, bool with_mounts, GError **error);
