/* Confinement: slurm.conf's plugins say whether there is any, and cgroup.conf says how much. */
#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/syntax/number.h"

#define MAX_PERCENT 1e6
#define MAX_SWAPPINESS 100

/* Slurm's default for ProctrackType is cgroups, which Crane does not need to find processes. */
static bool names(const struct conf_load *load, const char *key, const char *plugin)
{
    return conf_given(load->values, key) && conf_has_word(load->values, key, plugin);
}

static bool read_percent(struct conf_values values, const char *key, double *percent,
                         GError **error)
{
    const char *text = conf_text(values, key);
    char *end;
    *percent = g_ascii_strtod(text, &end);
    if (end > text && (!*end || !strcmp(end, "%")) && *percent >= 0 && *percent <= MAX_PERCENT)
        return true;
    return conf_fail(error, conf_given(values, key)->place,
                     "%s must be a percentage from 0 to %.0f, such as 101.5", key, MAX_PERCENT);
}

static bool read_least_memory(struct conf_values values, Confinement *settings, GError **error)
{
    const char *text = conf_text(values, "MinRAMSpace");
    if (slurm_number_scan(&text, UINT32_MAX, &settings->min_memory_mib) &&
        (!*text || !g_ascii_strcasecmp(text, "M")))
        return true;
    return conf_fail(error, conf_given(values, "MinRAMSpace")->place,
                     "MinRAMSpace must be a number of megabytes");
}

static bool read_amounts(struct conf_values values, Confinement *settings, GError **error)
{
    settings->has_swappiness = conf_given(values, "MemorySwappiness") != NULL;
    settings->swappiness = MIN(conf_number(values, "MemorySwappiness"), MAX_SWAPPINESS);
    return read_percent(values, "AllowedRAMSpace", &settings->memory_percent, error) &&
           read_percent(values, "AllowedSwapSpace", &settings->swap_percent, error) &&
           read_percent(values, "MaxRAMPercent", &settings->max_memory_percent, error) &&
           read_percent(values, "MaxSwapPercent", &settings->max_swap_percent, error) &&
           read_least_memory(values, settings, error);
}

static bool constrains(struct conf_load *load, struct conf_values values, const char *key)
{
    if (!conf_number(values, key))
        return false;
    bool disabled = conf_has_word(values, "CgroupPlugin", "disabled");
    if (!disabled && names(load, "TaskPlugin", "cgroup"))
        return true;
    conf_warn(load, conf_given(values, key)->place, "%s has no effect %s", key,
              disabled ? "with CgroupPlugin=disabled" : "without TaskPlugin=task/cgroup");
    return false;
}

static void read_cgroups(struct conf_load *load, struct conf_values values, Confinement *settings)
{
    settings->cgroups =
        !conf_has_word(values, "CgroupPlugin", "disabled") &&
        (names(load, "ProctrackType", "cgroup") || names(load, "TaskPlugin", "cgroup"));
    settings->version = conf_has_word(values, "CgroupPlugin", "v1")
                            ? 1
                            : 2 * conf_has_word(values, "CgroupPlugin", "v2");
    settings->cores = constrains(load, values, "ConstrainCores");
    settings->memory = constrains(load, values, "ConstrainRAMSpace");
    settings->swap = constrains(load, values, "ConstrainSwapSpace");
    settings->devices = constrains(load, values, "ConstrainDevices");
    settings->usage = settings->cgroups && names(load, "JobAcctGatherType", "cgroup");
    if (!settings->cgroups && names(load, "JobAcctGatherType", "cgroup"))
        conf_warn(load, conf_given(load->values, "JobAcctGatherType")->place,
                  "JobAcctGatherType=jobacct_gather/cgroup has no effect: jobs are not in cgroups");
}

static void read_affinity(struct conf_load *load, Confinement *settings)
{
    static const char *const units[] = {
        [CONFINEMENT__UNIT__NONE] = "none",
        [CONFINEMENT__UNIT__THREADS] = "threads",
        [CONFINEMENT__UNIT__CORES] = "cores",
        [CONFINEMENT__UNIT__SOCKETS] = "sockets",
    };
    const char *fallback = conf_word_argument(load->values, "TaskPluginParam", "autobind");
    for (size_t unit = CONFINEMENT__UNIT__NONE; unit < G_N_ELEMENTS(units); unit++) {
        if (conf_has_word(load->values, "TaskPluginParam", units[unit]))
            settings->unit = unit;
        if (fallback && slurm_skip(&(const char *){fallback}, units[unit]))
            settings->fallback_unit = unit;
    }
    if (fallback && !settings->fallback_unit)
        conf_warn(load, conf_given(load->values, "TaskPluginParam")->place,
                  "autobind takes threads, cores or sockets, and has no effect");
    settings->affinity = names(load, "TaskPlugin", "affinity");
    settings->verbose = conf_has_word(load->values, "TaskPluginParam", "verbose");
    settings->fill_sockets =
        conf_has_word(load->values, "SelectTypeParameters", "CR_CORE_DEFAULT_DIST_BLOCK");
}

bool conf_load_confinement(struct conf_load *load, GError **error)
{
    const struct conf_file *file =
        conf_file_read_beside(load->arena, load->file, "cgroup.conf", &conf_cgroup_keys, error);
    Confinement *settings = arena_message(load->arena, &confinement__descriptor);
    if (!file || !read_amounts(file->latest, settings, error))
        return false;
    conf_report_support(load, file);
    read_cgroups(load, file->latest, settings);
    read_affinity(load, settings);
    settings->affinity |= constrains(load, file->latest, "TaskAffinity");
    if (settings->cgroups || settings->affinity)
        load->cluster->launch->confinement = settings;
    return true;
}
