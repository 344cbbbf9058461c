/* The keys of crane.conf that change the cluster's rules. */
#include "compat/slurm/conf/load.h"
#include "model/accounts.h"
#include "model/backfill.h"

static bool load_discipline(struct conf_load *load, const struct conf_value *value, GError **error)
{
    const struct discipline *discipline = value ? discipline_named(value->text) : NULL;
    if (discipline)
        discipline_apply(discipline, load->arena, load->cluster->policy);
    return !value || discipline ||
           conf_fail(error, value->place, "SchedulingPolicy is one of " DISCIPLINE_NAMES ", not %s",
                     value->text);
}

static void load_prediction(struct conf_load *load, struct conf_values values)
{
    if (!conf_number(values, "Prediction") && !conf_given(values, "PredictionPatience") &&
        !load->site->predictor)
        return;
    PredictionPolicy *prediction = arena_message(load->arena, &prediction_policy__descriptor);
    prediction->patience = (uint32_t)MIN(conf_number(values, "PredictionPatience"), UINT32_MAX);
    load->cluster->policy->prediction = prediction;
}

static bool load_plugin(struct conf_load *load, struct conf_values values, GError **error)
{
    const struct conf_value *path = conf_given(values, "PolicyPlugin");
    if (!path)
        return true;
    if (!g_str_has_suffix(path->text, ".lua") && !g_str_has_suffix(path->text, ".so"))
        return conf_fail(error, path->place,
                         "PolicyPlugin is a file that ends in .lua or .so, not %s", path->text);
    PolicyPlugin *plugin = arena_message(load->arena, &policy_plugin__descriptor);
    plugin->path = conf_path_beside(load->arena, load->site->conf_path, path->text);
    plugin->timeout = (uint32_t)MAX(conf_number(values, "PolicyPluginTimeout"), 1);
    load->cluster->policy->plugin = plugin;
    return true;
}

bool conf_load_own(struct conf_load *load, GError **error)
{
    const struct conf_file *file =
        conf_file_read_beside(load->arena, load->file, "crane.conf", &conf_crane_keys, error);
    if (!file)
        return false;
    Policy *policy = load->cluster->policy;
    load->own_values = file->latest;
    policy->all_limits_hold = conf_number(file->latest, "AllLimits");
    policy->enforce_limits |= policy->all_limits_hold;
    if (policy->all_limits_hold)
        policy->default_qos = FIRST_QOS;
    policy->owners_restricted = conf_number(file->latest, "RestrictOwners");
    load_prediction(load, file->latest);
    if (!load_plugin(load, file->latest, error) || !conf_load_forms(load, file->latest, error))
        return false;
    if (!conf_load_containers(load, file->latest, error))
        return false;
    load->detects_hardware = conf_number(file->latest, "DetectHardware");
    if (load->detects_hardware &&
        (conf_has_word(load->values, "SelectType", "linear") ||
         conf_has_word(load->values, "SelectTypeParameters", "CR_SOCKET*")))
        return conf_fail(error, conf_given(file->latest, "DetectHardware")->place,
                         "DetectHardware gives jobs cores, and not whole nodes or sockets");
    return load_discipline(load, conf_given(file->latest, "SchedulingPolicy"), error);
}
