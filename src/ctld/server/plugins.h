/* The controller's policy plug-in. */
#pragma once

#include "ctld/server/types.h"
#include "plugin/plugin.h"

/* Gives NULL if the cluster has none. One that cannot be loaded sets the error, and is off. It
 * blocks, and may be called on any thread. */
struct plugin *plugins_load(const Cluster *cluster, GError **error);

/* Takes it in place of the last. It may be NULL. */
void plugins_use(struct server *server, struct plugin *plugin);

/* At a start. A controller that stayed down for a plug-in's sake would be worse than its order. */
void plugins_begin(struct server *server);

/* NULL if there is none. */
PluginStatus *plugins_describe(const struct server *server, const struct call *call);
