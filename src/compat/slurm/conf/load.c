/* Reading a whole configuration, and saying what of it is not honoured. */
#include "compat/slurm/conf/load.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/conf/conf.h"
#include "compat/slurm/conf/site.h"
#include "util/log.h"

static const char *const unread_side_files[] = {
    "acct_gather.conf", "burst_buffer.conf", "helpers.conf",
    "mpi.conf",         "oci.conf",          "plugstack.conf",
};

static char *placed(Arena *arena, struct conf_place place, const char *text)
{
    g_autofree char *line = conf_place_text(place, text);
    return arena_strdup(arena, line);
}

void conf_warn(struct conf_load *load, struct conf_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    arena_append(load->arena, load, warnings, placed(load->arena, place, text));
}

/* Whole values are left out: some are passwords. */
static void report(struct conf_load *load, const struct conf_value *value,
                   enum conf_support support, struct conf_word word)
{
    if (support == CONF_HONOURED)
        return;
    g_autofree char *text = g_strdup_printf(
        "%s%s%.*s is not %s", value->key->name, word.length ? "=" : "", (int)word.length, word.text,
        support == CONF_NEEDLESS ? "needed" : "supported, and has no effect");
    if (support == CONF_NEEDLESS)
        arena_append(load->arena, load, notes, placed(load->arena, value->place, text));
    else
        conf_warn(load, value->place, "%s", text);
}

static void report_value(struct conf_load *load, const struct conf_value *value)
{
    struct conf_word word = {"", 0};
    if (conf_value_is_default(value))
        return;
    if (!value->key->words) {
        report(load, value, value->key->support, word);
        return;
    }
    for (const char *at = value->text; conf_word_next(&at, &word);)
        report(load, value, conf_word_support(value->key, word), word);
}

void conf_report_support(struct conf_load *load, const struct conf_file *file)
{
    for (const struct conf_line *line = file->lines; line < file->lines + file->n_lines; line++) {
        const struct conf_key *key = line->values->key;
        const struct conf_value *latest = conf_given(file->latest, key->name);
        if (!key->repeats && latest != line->values) {
            conf_warn(load, line->values->place, "%s is replaced at %s:%u", key->name,
                      latest->place.file, latest->place.line);
            continue;
        }
        for (size_t i = 0; i < line->n_values; i++)
            report_value(load, &line->values[i]);
    }
}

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
    if (!conf_load_policy(load, error) || !conf_load_confinement(load, error) ||
        !conf_load_history(load, error) || !conf_load_own(load, error) ||
        !conf_load_nodes(load, error) || !conf_load_gres(load, error) ||
        !conf_load_partitions(load, error) || !conf_load_preemption(load, error) ||
        !conf_load_topology(load, error) || !conf_load_scripts(load, error) ||
        !conf_load_customs(load, error))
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

static struct slurm_conf *read_conf(Arena *arena, const char *path, const char *dir,
                                    bool check_users, GError **error)
{
    struct conf_file *file = conf_open(arena, path, error);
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
    };
    if (check_users &&
        !(check_user(&load, "SlurmUser", error) && check_user(&load, "SlurmdUser", error)))
        return NULL;
    struct slurm_conf *conf = translate(&load, error);
    return conf && conf_load_gateway(&load, absolute_dir, &conf->gateway, error) ? conf : NULL;
}

struct slurm_conf *slurm_conf_load(Arena *arena, const char *path, const char *dir, GError **error)
{
    return read_conf(arena, path, dir, true, error);
}

struct slurm_conf *slurm_conf_read(Arena *arena, const char *path, const char *dir, GError **error)
{
    return read_conf(arena, path, dir, false, error);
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
