#include "ctld/server/plugins.h"

#include "ctld/policy/rights.h"
#include "ctld/policy/steer/steer.h"
#include "util/log.h"

static void tell(const char *line, bool is_fault)
{
    if (is_fault)
        log_error("%s", line);
    else
        log_sparingly(LOG_LEVEL_INFO, "%s", line);
}

struct plugin *plugins_load(const Cluster *cluster, GError **error)
{
    const PolicyPlugin *config = cluster->policy->plugin;
    if (!config)
        return NULL;
    struct plugin *plugin = plugin_create(&(struct plugin_setup){config, .is_live = true, tell});
    plugin_load(plugin, error);
    return plugin;
}

void plugins_use(struct server *server, struct plugin *plugin)
{
    struct adviser *adviser = plugin ? plugin_adviser(plugin) : NULL;
    steer_attach(server->policy, adviser);
    g_clear_pointer(&server->plugin, plugin_destroy);
    server->plugin = plugin;
    if (adviser && (adviser->ranks || adviser->chooses))
        log_info("the policy plug-in %s is loaded", site_policy(server->policy)->plugin->path);
}

void plugins_begin(struct server *server)
{
    g_autoptr(GError) error = NULL;
    plugins_use(server, plugins_load(server->state->cluster, &error));
    if (error)
        log_error("%s. Crane decides alone until a reconfiguration loads it", error->message);
}

PluginStatus *plugins_describe(const struct server *server, const struct call *call)
{
    PluginStatus *status = server->plugin ? plugin_status(server->plugin, call->arena) : NULL;
    const Policy *site = site_policy(server->policy);
    if (status && (site->private_jobs || site->private_nodes) && !caller_is_operator(&call->caller))
        status->last_fault = "";
    return status;
}
