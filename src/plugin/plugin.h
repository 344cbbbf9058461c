/* A policy plug-in, which runs in a process of its own and is waited for with a deadline.
 *
 * Whatever it does there costs only its answers. If that process has to be ended, or dies, it is
 * started again after a rest; the third time within a day, it is left off. */
#pragma once

#include <glib.h>

#include "model/plugin.pb-c.h"
#include "plugin/adviser.h"
#include "util/arena.h"

struct plugin_setup {
    const PolicyPlugin *config; /* it is copied */
    /* Then its file must be safe, and it is tired after a while. Otherwise time decides nothing,
     * unless it hangs. */
    bool is_live;
    void (*tell)(const char *line, bool is_fault); /* what it prints, and some of its faults */
};

/* It is off until it is loaded. */
struct plugin *plugin_create(const struct plugin_setup *setup);
void plugin_destroy(struct plugin *plugin);

/* It blocks, for some seconds at most, and may be called on any thread. */
bool plugin_load(struct plugin *plugin, GError **error);

struct adviser *plugin_adviser(struct plugin *plugin);
PluginStatus *plugin_status(const struct plugin *plugin, Arena *arena);
