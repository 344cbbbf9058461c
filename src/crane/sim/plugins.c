/* The plug-in of a policy that is simulated. */
#include <inttypes.h>
#include <stdlib.h>

#include "compat/slurm/cli/print.h"
#include "crane/sim/sim.h"
#include "util/text.h"

enum {
    PATIENCE_SECONDS = 60
};

static void tell(const char *line, bool is_fault G_GNUC_UNUSED)
{
    g_autoptr(GString) shown = g_string_new(NULL);
    text_append_escaped(shown, line);
    cli_info("%s", shown->str);
}

struct plugin *sim_load_plugin(const struct scenario *scenario, const struct sim_policy *policy)
{
    const PolicyPlugin *configured = policy->discipline ? NULL : scenario->cluster->policy->plugin;
    if (!policy->plugin && !configured)
        return NULL;
    g_autoptr(GError) error = NULL;
    PolicyPlugin config = POLICY_PLUGIN__INIT;
    config.path = policy->plugin ? (char *)policy->plugin : configured->path;
    config.timeout = PATIENCE_SECONDS;
    struct plugin *plugin = plugin_create(&(struct plugin_setup){&config, .tell = tell});
    if (!plugin_load(plugin, &error)) {
        g_autoptr(GString) shown = g_string_new(NULL);
        text_append_escaped(shown, error->message);
        plugin_destroy(plugin);
        cli_die(EXIT_FAILURE, "%s", shown->str);
    }
    if (scenario->is_pool && !plugin_adviser(plugin)->ranks)
        cli_warning("%s only chooses nodes, and one pool of CPUs leaves no choice: give --conf",
                    config.path);
    return plugin;
}

const PluginStatus *sim_end_plugin(const struct scenario *scenario, struct plugin *plugin,
                                   const char *policy)
{
    if (!plugin)
        return NULL;
    const PluginStatus *status = plugin_status(plugin, scenario->arena);
    plugin_destroy(plugin);
    if (status->faults)
        cli_warning("%s: its figures are partly Crane's own, after %" PRIu64 " faults in %" PRIu64
                    " questions%s",
                    policy, status->faults, status->questions,
                    status->state == PLUGIN_STATUS__STATE__OFF ? ", and then it was left off" : "");
    return status;
}
