/* The entities of `scontrol show`, and those of them that belong to the whole cluster. */
#include <stdio.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/conf/power.h"
#include "compat/slurm/control/scontrol/scontrol.h"
#include "model/site.h"
#include "util/text.h"

enum {
    SETTING_NAME_WIDTH = 23
};

bool dump_rows(Scontrol *scontrol,
               bool (*dump)(Viewer *, const struct dump *, const GPtrArray *, GError **),
               const GPtrArray *rows)
{
    g_autoptr(GError) error = NULL;
    if (dump(scontrol_viewer(scontrol), &scontrol->dump, rows, &error))
        return true;
    if (error->domain == STATUS_ERROR)
        return complain_of_refusal(scontrol, "slurm_load_ctl_conf error", error);
    cli_error("%s", error->message);
    return false;
}

static void print_licence(const Scontrol *scontrol, const LicenceRow *licence)
{
    const SharedLicence *shared = licence->shared;
    const char *gap = scontrol->one_line ? " " : "\n    ";
    g_autoptr(GString) text = g_string_new("LicenseName=");
    text_append_escaped(text, licence->name);
    g_string_append_printf(text, "%sTotal=%u Used=%u Free=%u Reserved=%u Remote=%s", gap,
                           licence->total + (shared ? shared->deficit : 0), licence->used,
                           licence->total - MIN(licence->used, licence->total), licence->reserved,
                           shared ? "yes" : "no");
    if (shared) {
        g_string_append_printf(text, "%sLastConsumed=%u LastDeficit=%u LastUpdate=", gap,
                               shared->last_consumed, shared->deficit);
        slurm_timestamp_format(&scontrol->viewer->time_style, shared->time, text);
    }
    puts(text->str);
}

static bool show_licences(Scontrol *scontrol, const char *id)
{
    const Viewer *viewer = scontrol_load_cluster(scontrol, "slurm_load_licenses error");
    if (!viewer)
        return false;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < viewer->cluster->n_licences; i++) {
        if (!id || !strcmp(id, viewer->cluster->licences[i]->name))
            g_ptr_array_add(rows, viewer->cluster->licences[i]);
    }
    if (scontrol->dump.format)
        return dump_rows(scontrol, dump_licences, rows);
    if (!viewer->cluster->n_licences)
        remark(scontrol, "No licenses configured in Slurm.");
    for (guint i = 0; i < rows->len; i++)
        print_licence(scontrol, rows->pdata[i]);
    return true;
}

static void append_setting(Viewer *viewer, const SlurmSetting *setting, GString *out)
{
    const PowerPolicy *power = viewer->cluster->policy->power;
    const char *excluded =
        power && power->exclusions
            ? slurm_exclusions_format(viewer->scratch, power->exclusions, setting->name)
            : NULL;
    g_string_append_printf(out, "%-*s = ", SETTING_NAME_WIDTH, setting->name);
    if (!strcmp(setting->name, "BOOT_TIME"))
        slurm_timestamp_format(&viewer->time_style, viewer->cluster->start_time, out);
    else if (!strcmp(setting->name, "NEXT_JOB_ID"))
        g_string_append_printf(out, "%u", viewer->cluster->next_job_id);
    else if (!strcmp(setting->name, "SlurmctldDebug"))
        g_string_append(out, log_level_name(viewer->cluster->log_level, setting->value));
    else if (excluded)
        text_append_escaped(out, *excluded ? excluded : "(null)");
    else
        text_append_escaped(out, setting->value);
    g_string_append_c(out, '\n');
}

/* As in Slurm, naming one setting changes nothing. */
static bool show_config(Scontrol *scontrol, G_GNUC_UNUSED const char *id)
{
    Viewer *viewer = scontrol_load_cluster(scontrol, "slurm_load_ctl_conf error");
    if (!viewer)
        return false;
    g_autoptr(GString) out = g_string_new("Configuration data as of ");
    slurm_timestamp_format(&viewer->time_style, viewer->now, out);
    g_string_append_c(out, '\n');
    for (size_t i = 0; i < viewer->settings->n_settings; i++)
        append_setting(viewer, viewer->settings->settings[i], out);
    puts(out->str);
    print_controllers(scontrol, true);
    return true;
}

static bool show_daemons(Scontrol *scontrol, G_GNUC_UNUSED const char *id)
{
    const Viewer *viewer = scontrol_load_cluster(scontrol, "slurm_load_ctl_conf error");
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    if (!viewer || !list_local_nodes(scontrol, NULL, nodes))
        return false;
    bool has_controller = site_host_is_here(viewer->cluster->controller_host);
    for (size_t i = 0; i < viewer->site->n_controllers; i++)
        has_controller |= site_host_is_here(viewer->site->controllers[i]->host);
    printf("%s%s\n", has_controller ? "slurmctld " : "", nodes->len ? "slurmd" : "");
    return true;
}

static bool show_front_ends(Scontrol *scontrol, const char *id)
{
    if (id)
        return remark(scontrol, "Node %s not found", id);
    remark(scontrol, "No nodes in the system");
    return true;
}

/* What Slurm shows of a federation or burst buffers where there are none. */
static bool show_nothing(G_GNUC_UNUSED Scontrol *scontrol, G_GNUC_UNUSED const char *id)
{
    return true;
}

/* A word means the first row that it abbreviates. */
static const struct entity {
    const char *name;
    size_t least_letters;
    Entity *show;
    Verb *show_words;    /* in place of `show`, for one that takes several */
    const char *lacking; /* in place of `show`: what Crane does not have */
} entities[] = {
    {"jobs", 1, .show = show_jobs},
    {"jobid", 1, .show = show_jobs},
    {"steps", 2, .show = show_steps},
    {"nodes", 1, .show = show_nodes},
    {"partitions", 2, .show = show_partitions},
    {"partitionname", 2, .show = show_partitions},
    {"licenses", 2, .show = show_licences},
    {"config", 1, .show = show_config},
    {"daemons", 1, .show = show_daemons},
    {"aliases", 1, .show = show_aliases},
    {"hostnames", 5, .show = show_hostnames},
    {"hostlist", 5, .show = show_hostlist},
    {"hostlistsorted", 9, .show = show_sorted_hostlist},
    {"reservations", 1, .show = show_reservations},
    {"reservationname", 1, .show = show_reservations},
    {"federation", 1, .show = show_nothing},
    {"frontendname", 2, .show = show_front_ends},
    {"topology", 1, .show = show_topology},
    {"burstbuffer", 2, .show = show_nothing},
    {"bbstat", 2, .show = show_nothing},
    {"dwstat", 2, .show = show_nothing},
    {"assoc_mgr", 2, .show_words = show_accounts},
    {"cache", 2, .show_words = show_accounts},
    {"slurmd", 2, .lacking = "show slurmd: use show node"},
};

bool command_show(Scontrol *scontrol, char **words)
{
    Assignment first = assignment_parse(scontrol->arena, *words);
    const struct entity *entity = entities, *end = entities + G_N_ELEMENTS(entities);
    while (entity < end && !abbreviates(first.key, entity->name, entity->least_letters))
        entity++;
    if (entity == end)
        return complain(scontrol, "invalid entity:%s for keyword:%s ", *words, scontrol->keyword);
    if (entity->lacking)
        return complain_of_lack(scontrol, entity->lacking);
    if (entity->show_words)
        return entity->show_words(scontrol, words + 1);
    if (g_strv_length(words) > (first.value ? 1 : 2))
        return complain(scontrol, "too many arguments for keyword:%s", scontrol->keyword);
    return entity->show(scontrol, first.value ? first.value : words[1]);
}
