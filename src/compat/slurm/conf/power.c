/* Power saving, reboots, and what a reconfiguration keeps. */

#include "compat/slurm/conf/power.h"

#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/refusal.h"
#include "compat/slurm/conf/update.h"
#include "model/job.h"
#include "model/power.h"
#include "util/hostlist.h"

#define MAX_NODES 65536

static const char *const state_names[] = {
    [POWER_EXCLUSIONS__STATE__CLOUD] = "CLOUD",
    [POWER_EXCLUSIONS__STATE__DOWN] = "DOWN",
    [POWER_EXCLUSIONS__STATE__DRAINED] = "DRAIN",
    [POWER_EXCLUSIONS__STATE__DYNAMIC] = "DYNAMIC_NORM",
    [POWER_EXCLUSIONS__STATE__FAILING] = "FAIL",
    [POWER_EXCLUSIONS__STATE__INVALID] = "INVALID_REG",
    [POWER_EXCLUSIONS__STATE__IN_MAINTENANCE] = "MAINTENANCE",
    [POWER_EXCLUSIONS__STATE__SILENT] = "NOT_RESPONDING",
    [POWER_EXCLUSIONS__STATE__PLANNED] = "PLANNED",
    [POWER_EXCLUSIONS__STATE__RESERVED] = "RESERVED",
    [POWER_EXCLUSIONS__STATE__MAPPED] = "DYNAMIC_FUTURE",
};

static bool parse_states(const char *text, uint32_t *states)
{
    *states = 0;
    for (struct conf_word word; conf_word_next(&text, &word);) {
        size_t at = 0;
        while (at < G_N_ELEMENTS(state_names) &&
               g_ascii_strncasecmp(state_names[at], word.text, word.length))
            at++;
        if (at < G_N_ELEMENTS(state_names))
            *states |= 1u << at;
        else if (!conf_word_is_in(word, "PERFCTRS"))
            return false;
    }
    return true;
}

/* In "a,b:2,c" the count is of a and b together. */
static bool parse_nodes(Arena *arena, const SlurmClusterAnnex *annex, const char *text,
                        PowerExclusions *exclusions)
{
    exclusions->n_nodes = 0;
    exclusions->nodes = NULL;
    while (*text) {
        PowerExclusions__Nodes *set = arena_message(arena, &power_exclusions__nodes__descriptor);
        size_t length = strcspn(text, ":");
        set->list = slurm_node_sets_resolve(arena, annex, arena_strndup(arena, text, length));
        text += length;
        if (*text) {
            char *end;
            set->count = (uint32_t)MIN(g_ascii_strtoull(text + 1, &end, 10), UINT32_MAX);
            if (end == text + 1 || (*end && *end != ','))
                return false;
            text = end + (*end == ',');
            if (!set->count)
                continue;
        }
        if (hostlist_count(set->list, NULL) < 0)
            return false;
        arena_append(arena, exclusions, nodes, set);
    }
    return true;
}

bool slurm_exclusions_parse(Arena *arena, const SlurmClusterAnnex *annex, const char *key,
                            const char *text, PowerExclusions *exclusions)
{
    if (!strcmp(key, "SuspendExcNodes"))
        return parse_nodes(arena, annex, text, exclusions);
    if (!strcmp(key, "SuspendExcStates"))
        return parse_states(text, &exclusions->states);
    exclusions->partitions = conf_split(arena, text, &exclusions->n_partitions);
    return true;
}

char *slurm_exclusions_format(Arena *arena, const PowerExclusions *exclusions, const char *key)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (!g_str_has_prefix(key, "SuspendExc"))
        return NULL;
    for (size_t i = 0; !strcmp(key, "SuspendExcNodes") && i < exclusions->n_nodes; i++) {
        g_string_append_printf(text, ",%s", exclusions->nodes[i]->list);
        if (exclusions->nodes[i]->count)
            g_string_append_printf(text, ":%u", exclusions->nodes[i]->count);
    }
    for (size_t i = 0; !strcmp(key, "SuspendExcParts") && i < exclusions->n_partitions; i++)
        g_string_append_printf(text, ",%s", exclusions->partitions[i]);
    for (size_t i = 0; !strcmp(key, "SuspendExcStates") && i < G_N_ELEMENTS(state_names); i++) {
        if (exclusions->states & 1u << i)
            g_string_append_printf(text, ",%s", state_names[i]);
    }
    return arena_strdup(arena, text->str + (text->len > 0));
}

uint32_t conf_power_time(const struct conf_value *value)
{
    guint64 seconds = value->number;
    bool is_text = value->key->kind == CONF_TEXT;
    if (is_text ? !g_ascii_string_to_unsigned(value->text, 10, 0, UINT32_MAX - 2, &seconds, NULL)
                : conf_value_is_unlimited(value))
        return TIME_UNLIMITED;
    return (uint32_t)seconds + 1;
}

static uint32_t time_of(const struct conf_load *load, const char *key, uint32_t fallback)
{
    const struct conf_value *value = conf_given(load->values, key);
    return value ? conf_power_time(value) : fallback;
}

static bool read_times(struct conf_load *load, PowerPolicy *power, GError **error)
{
    PowerTimes *times = power->times = arena_message(load->arena, &power_times__descriptor);
    const struct conf_value *idle = conf_given(load->values, "SuspendTime");
    times->idle = time_of(load, "SuspendTime", TIME_UNLIMITED);
    times->down = time_of(load, "SuspendTimeout", conf_number(load->values, "SuspendTimeout") + 1);
    times->up = time_of(load, "ResumeTimeout", conf_number(load->values, "ResumeTimeout") + 1);
    return !idle || times->idle != TIME_UNLIMITED ||
           conf_has_word(load->values, "SuspendTime", "-1,NONE,INFINITE,UNLIMITED") ||
           conf_fail(error, idle->place, "SuspendTime must be a number of seconds, or INFINITE");
}

static bool read_exclusions(struct conf_load *load, PowerPolicy *power, GError **error)
{
    static const char *const keys[] = {"SuspendExcNodes", "SuspendExcParts", "SuspendExcStates"};
    power->exclusions = arena_message(load->arena, &power_exclusions__descriptor);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const struct conf_value *value = conf_given(load->values, keys[i]);
        if (value && !slurm_exclusions_parse(load->arena, load->annex, keys[i], value->text,
                                             power->exclusions))
            return conf_fail(error, value->place, "%s=%s is not a list of those", keys[i],
                             value->text);
    }
    return true;
}

static void decide_to_save(struct conf_load *load, PowerPolicy *power)
{
    bool has_time = power->times->idle != TIME_UNLIMITED;
    for (size_t i = 0; i < load->cluster->n_partitions; i++) {
        uint32_t own = load->cluster->partitions[i]->idle_power_time;
        has_time |= own && own != TIME_UNLIMITED;
    }
    power->saves = has_time && *power->down_program && *power->up_program;
    const struct conf_value *given = conf_given(load->values, "ResumeProgram");
    if (!given)
        given = conf_given(load->values, "SuspendProgram");
    if (!power->saves && (given || has_time))
        conf_warn(load, given ? given->place : (struct conf_place){load->file->path, 0},
                  "no power is saved: that needs SuspendProgram, ResumeProgram and a SuspendTime");
}

static bool read_forecast(struct conf_load *load, PowerPolicy *power, GError **error)
{
    const struct conf_value *choice = conf_given(load->own_values, "PowerForecast");
    const struct conf_value *reserve = conf_given(load->own_values, "PowerReserve");
    const struct conf_value *warm = conf_given(load->own_values, "PowerWarmNodes");
    const struct conf_value *given = choice ? choice : reserve ? reserve : warm;
    if (!given || (choice && !choice->number))
        return true;
    if (reserve && reserve->number > POWER_MAX_RESERVE_PERCENT)
        return conf_fail(error, reserve->place, "PowerReserve is a percentage up to %d",
                         POWER_MAX_RESERVE_PERCENT);
    if (!power->saves)
        conf_warn(load, given->place,
                  "%s has no effect without SuspendProgram, ResumeProgram and a SuspendTime",
                  given->key->name);
    power->forecasts = true;
    power->reserve_percent = reserve ? (uint32_t)reserve->number : POWER_RESERVE_PERCENT;
    power->least_warm = warm ? (uint32_t)MIN(warm->number, MAX_NODES) : 0;
    return true;
}

static void read_what_is_kept(struct conf_load *load, Policy *policy)
{
    policy->max_nodes = MIN(conf_number(load->values, "MaxNodeCount"), MAX_NODES);
    policy->keeps_partitions = conf_has_word(load->values, "ReconfigFlags", "KeepPartInfo");
    policy->keeps_partition_states = conf_has_word(load->values, "ReconfigFlags", "KeepPartState");
    policy->keeps_power_exclusions =
        conf_has_word(load->values, "ReconfigFlags", "KeepPowerSaveSettings");
}

bool conf_load_power(struct conf_load *load, GError **error)
{
    struct conf_values values = load->values;
    PowerPolicy *power = arena_message(load->arena, &power_policy__descriptor);
    load->cluster->policy->power = power;
    load->cluster->launch->reboot_program = conf_text(values, "RebootProgram");
    power->down_program = conf_text(values, "SuspendProgram");
    power->up_program = conf_text(values, "ResumeProgram");
    power->failure_program = conf_text(values, "ResumeFailProgram");
    power->down_rate = (uint32_t)conf_number(values, "SuspendRate");
    power->up_rate = (uint32_t)conf_number(values, "ResumeRate");
    power->clears_faults = conf_has_word(values, "SlurmctldParameters", "idle_on_node_suspend");
    power->keeps_addresses = conf_has_word(values, "SlurmctldParameters", "cloud_dns");
    power->controller_reboots =
        conf_has_word(values, "SlurmctldParameters", "reboot_from_controller");
    read_what_is_kept(load, load->cluster->policy);
    if (!read_times(load, power, error) || !read_exclusions(load, power, error))
        return false;
    decide_to_save(load, power);
    return read_forecast(load, power, error);
}
