/* The keys of crane.conf that say how nodes run containers. */
#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/syntax/container.h"
#include "model/container.h"

#define INSIDE_COMMANDS \
    "bjobs,bkill,blaunch,bsub,crane,sacct,sbatch,scancel,scontrol,sinfo,squeue,srun,sstat"

static bool load_mounts(struct conf_load *load, const struct conf_value *value,
                        ContainerPolicy *policy, GError **error)
{
    Container parsed = CONTAINER__INIT;
    g_autoptr(GError) cause = NULL;
    g_autofree char *dir = g_path_get_dirname(load->file->path);
    if (value && (!slurm_mounts_parse(load->arena, value->text, dir, &parsed, &cause) ||
                  !container_check(&parsed, &cause)))
        return conf_fail(error, value->place, "ContainerMounts: %s", cause->message);
    policy->mounts = parsed.mounts;
    policy->n_mounts = parsed.n_mounts;
    return true;
}

static bool load_network(struct conf_load *load, struct conf_values values, ContainerPolicy *policy,
                         GError **error)
{
    const char *kind = conf_text(values, "ContainerNetwork");
    policy->account_networks = !g_ascii_strcasecmp(kind, "account");
    policy->network_dir =
        conf_path_beside(load->arena, load->file->path, conf_text(values, "ContainerNetworkDir"));
    policy->plugin_dirs =
        conf_split(load->arena, conf_text(values, "ContainerPluginDirs"), &policy->n_plugin_dirs);
    return policy->account_networks || !g_ascii_strcasecmp(kind, "host") ||
           conf_fail(error, conf_given(values, "ContainerNetwork")->place,
                     "ContainerNetwork is host or account, not %s", kind);
}

bool conf_load_containers(struct conf_load *load, struct conf_values values, GError **error)
{
    Arena *arena = load->arena;
    char *runtime = conf_text(values, "ContainerRuntime");
    if (!g_ascii_strcasecmp(runtime, "none"))
        return true;
    ContainerPolicy *policy = arena_message(arena, &container_policy__descriptor);
    load->cluster->launch->containers = policy;
    policy->runtime = runtime + (g_str_has_prefix(runtime, "unix://") ? strlen("unix://") : 0);
    if (*policy->runtime != '/')
        return conf_fail(error, conf_given(values, "ContainerRuntime")->place,
                         "ContainerRuntime is the absolute path of a socket, or none");
    policy->handler = conf_text(values, "ContainerHandler");
    policy->cgroup_parent = conf_text(values, "ContainerCgroupParent");
    policy->mounts_home = conf_number(values, "ContainerMountHome");
    policy->devices = conf_split(arena, conf_text(values, "ContainerDevices"), &policy->n_devices);
    policy->shared_images =
        conf_split(arena, conf_text(values, "ContainerSharedImages"), &policy->n_shared_images);
    policy->commands = conf_split(arena, INSIDE_COMMANDS, &policy->n_commands);
    return load_mounts(load, conf_given(values, "ContainerMounts"), policy, error) &&
           load_network(load, values, policy, error);
}
