/* The agent's log, whose file and levels follow this machine's configuration. That is read off the
 * loop, since it may be on a file server. */
#pragma once

#include <uv.h>

#include "model/cluster.pb-c.h"
#include "util/arena.h"
#include "util/daemon.h"

struct logbook {
    uv_loop_t *loop;
    Site *(*read_site)(Arena *arena, const char *path, const char *dir, GError **error);
    struct daemon_options options; /* its `conf` is the file that was read */
    const NodeConfig *node;        /* which names the log; may be NULL */
    struct offload *reading;
};

void logbook_apply(const struct logbook *logbook, const Site *site);

/* Opens the log anew, and then applies the configuration as it now is. */
void logbook_refresh(struct logbook *logbook);

/* The loop must run once more. */
void logbook_close(struct logbook *logbook);
