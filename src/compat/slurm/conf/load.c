/* Reading a whole configuration, and saying what of it is not honoured. */
#include "compat/slurm/conf/load.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/conf/conf.h"
#include "compat/slurm/conf/site.h"
#include "util/log.h"

static const char *const unread_side_files[] = {
    "acct_gather.conf", "burst_buffer.conf", "helpers.conf",   "mpi.conf",
    "oci.conf",         "namespace.yaml",    "resources.yaml", "topology.yaml",
};

static void report_the_rest(struct conf_load *load)
{
    const struct conf_value *hosts = conf_given(load->values, "SlurmctldHost");
    const struct conf_value *machine = conf_given(load->values, "ControlMachine");
    if (hosts && machine)
        conf_warn(load, machine->place, "ControlMachine has no effect beside SlurmctldHost");
    for (size_t i = 0; i < G_N_ELEMENTS(unread_side_files); i++) {
        const char *path = conf_path_beside(load->arena, load->file->path, unread_side_files[i]);
        if (access(path, F_OK) == 0)
            conf_warn(load, (struct conf_place){path, 0},
                      "this file is not supported, and is not read");
    }
}

static bool check_user(const struct conf_load *load, const char *key, GError **error)
{
    const struct conf_value *user = conf_given(load->values, key);
    return !user || load->site->personal || getpwnam(user->text) ||
           conf_refuse(error, user->place, "Invalid user for %s %s, ignored", key, user->text);
}

static struct slurm_conf *translate(struct conf_load *load, GError **error)
{
    conf_report_support(load, load->file);
    report_the_rest(load);
    if (!conf_load_spank(load, error) || !conf_load_policy(load, error) ||
        !conf_load_confinement(load, error) || !conf_load_history(load, error) ||
        !conf_load_own(load, error) || !conf_load_nodes(load, error) ||
        !conf_load_gres(load, error) || !conf_load_partitions(load, error) ||
        !conf_load_preemption(load, error) || !conf_load_topology(load, error) ||
        !conf_load_scripts(load, error) || !conf_load_customs(load, error))
        return NULL;
    conf_load_settings(load);
    load->cluster->name = load->site->cluster_name;
    load->cluster->annex = arena_pack(load->arena, &load->annex->base);
    arena_append(load->arena, load, warnings, NULL);
    arena_append(load->arena, load, notes, NULL);
    struct slurm_conf *conf = arena_new(load->arena, struct slurm_conf, 1);
    *conf = (struct slurm_conf){load->site, load->cluster, load->warnings, .notes = load->notes};
    return conf;
}

/* The file and the check may be NULL. */
static struct slurm_conf *read_conf(Arena *arena, const struct conf_file *file, const char *dir,
                                    bool to_start, struct conf_check *check, GError **error)
{
    Site *site = file ? conf_site_create(arena, file, dir != NULL, error) : NULL;
    if (!site)
        return NULL;
    g_autofree char *absolute_dir = dir ? g_canonicalize_filename(dir, NULL) : NULL;
    conf_site_add_daemons(arena, site, file->latest, absolute_dir);
    g_autoptr(GHashTable) node_index = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) node_sets = g_hash_table_new(g_str_hash, g_str_equal);
    struct conf_load load = {
        .arena = arena,
        .file = file,
        .values = file->latest,
        .site = site,
        .cluster = arena_message(arena, &cluster__descriptor),
        .annex = arena_message(arena, &slurm_cluster_annex__descriptor),
        .node_index = node_index,
        .node_sets = node_sets,
        .check = check,
    };
    if (to_start &&
        !(check_user(&load, "SlurmUser", error) && check_user(&load, "SlurmdUser", error)))
        return NULL;
    struct slurm_conf *conf = translate(&load, error);
    bool is_good = conf && conf_load_gateway(&load, absolute_dir, &conf->gateway, error) &&
                   (!to_start || conf_refuse_stops(&load, error));
    return is_good ? conf : NULL;
}

struct slurm_conf *slurm_conf_load(Arena *arena, const char *path, const char *dir, GError **error)
{
    return read_conf(arena, conf_open(arena, path, error), dir, true, NULL, error);
}

struct slurm_conf *slurm_conf_read(Arena *arena, const char *path, const char *dir, GError **error)
{
    return read_conf(arena, conf_open(arena, path, error), dir, false, NULL, error);
}

static void check_own_file(Arena *arena, struct conf_check *check, const struct conf_file *file)
{
    const struct conf_file *own =
        conf_file_read_beside(arena, file, "crane.conf", &conf_crane_keys, NULL);
    if (own)
        conf_report_support(&(struct conf_load){arena, .check = check}, own);
}

struct conf_check *slurm_conf_check(Arena *arena, const char *path)
{
    struct conf_check *check = arena_new(arena, struct conf_check, 1);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autoptr(GError) error = NULL, dbd_error = NULL;
    const struct conf_file *file =
        conf_file_read_leniently(arena, absolute, &conf_cluster_keys, &check->faults);
    if (!file)
        return check;
    const struct slurm_conf *conf =
        conf_check_basics(file, &error) ? read_conf(arena, file, NULL, false, check, &error) : NULL;
    if (!check->n_findings)
        conf_report_support(&(struct conf_load){arena, .check = check}, file);
    check_own_file(arena, check, file);
    if (conf)
        conf_check_dbd(arena, check, file, conf->site, &dbd_error);
    conf_add_fault(&check->faults, error ? error : dbd_error);
    check->cluster = conf ? conf->cluster : NULL;
    return check;
}

Site *slurm_conf_read_site(Arena *arena, const char *path, const char *dir, GError **error)
{
    struct conf_file *file = conf_open(arena, path, error);
    Site *site = file ? conf_site_create(arena, file, dir != NULL, error) : NULL;
    if (site)
        conf_site_add_daemons(arena, site, file->latest, dir);
    return site;
}

void slurm_conf_log(const struct slurm_conf *conf)
{
    for (char **warning = conf->warnings; *warning; warning++)
        log_warning("%s", *warning);
    for (char **note = conf->notes; *note; note++)
        log_info("%s", *note);
}
