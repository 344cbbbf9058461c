#include "compat/slurm/node/predecessor.h"

#include <string.h>

#include "model/site.h"
#include "util/daemon.h"

/* Each slurmstepd listens at SPOOL/NODE_JOB.STEP, and outlives its slurmd. */
static bool has_steps(Arena *arena, const Site *site, const NodeConfig *node)
{
    const char *own = site_agent_path(arena, site->spool_dir, node),
               *end = g_strrstr(own, "/crane");
    g_autofree char *sockets = NULL;
    if (!end || !g_file_get_contents("/proc/net/unix", &sockets, NULL, NULL))
        return false;
    g_autofree char *prefix = g_canonicalize_filename(
        arena_printf(arena, "%.*s/%s_", (int)(end - own), own, node->name), "/");
    for (char *rest = sockets, *line; (line = strsep(&rest, "\n"));) {
        g_autofree char *path =
            strchr(line, '/') ? g_canonicalize_filename(strchr(line, '/'), "/") : NULL;
        if (path && g_str_has_prefix(path, prefix))
            return true;
    }
    return false;
}

const char *slurm_hold_on_node(const Site *site, const NodeConfig *node)
{
    g_autoptr(Arena) arena = arena_create();
    if (!node || site->personal)
        return NULL;
    g_autofree char *program = daemon_named_by(site_agent_path(arena, site->agent_pid_file, node));
    if (program && g_str_has_prefix(program, "slurmd"))
        return "its slurmd runs";
    return has_steps(arena, site, node) ? "jobs of Slurm's run on it" : NULL;
}
