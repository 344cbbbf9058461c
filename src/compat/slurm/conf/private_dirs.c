/* job_container.conf. Lines without NodeName give the defaults of those with it. */

#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/refusal.h"
#include "util/hostlist.h"

#define ANYWHERE .repeats = true, .record = &conf_container_keys

// clang-format off
static const struct conf_key keys[] = {
    HONOURED("AutoBasePath", BOOL, ANYWHERE),
    HONOURED("BasePath", TEXT, ANYWHERE),
    HONOURED("CloneNSEpilog", TEXT, ANYWHERE),
    HONOURED("CloneNSEpilog_Wait", U32, ANYWHERE, .fallback = "10"),
    HONOURED("CloneNSScript", TEXT, ANYWHERE),
    HONOURED("CloneNSScript_Wait", U32, ANYWHERE, .fallback = "10"),
    HONOURED("Dirs", TEXT, ANYWHERE, .fallback = "/tmp,/dev/shm"),
    NEEDLESS("EntireStepInNS", BOOL, ANYWHERE),
    HONOURED("InitScript", TEXT, ANYWHERE),
    HONOURED("NodeName", TEXT, ANYWHERE),
    HONOURED("Shared", BOOL, ANYWHERE),
};
// clang-format on

const struct conf_table conf_container_keys = {keys, G_N_ELEMENTS(keys)};

static void put_line(struct conf_values values, const struct conf_line *line)
{
    for (size_t i = 0; i < line->n_values; i++)
        conf_values_put(values, &line->values[i]);
}

static const struct conf_value *names_of(const struct conf_line *line)
{
    for (size_t i = 0; i < line->n_values; i++) {
        if (!strcmp(line->values[i].key->name, "NodeName"))
            return &line->values[i];
    }
    return NULL;
}

static bool check_paths(const PrivateDirs *dirs, struct conf_place place, GError **error)
{
    if (*dirs->parent != '/')
        return conf_fail(error, place, "BasePath must be an absolute path, or none");
    g_autofree char *parent = g_canonicalize_filename(dirs->parent, NULL);
    for (size_t i = 0; i < dirs->n_dirs; i++) {
        g_autofree char *dir = g_canonicalize_filename(dirs->dirs[i], "/");
        if (*dirs->dirs[i] != '/' || !strcmp(dir, "/") || !strcmp(dir, parent))
            return conf_fail(error, place,
                             "each of Dirs must be an absolute path, and neither / nor BasePath");
    }
    return true;
}

/* *result is NULL for none. */
static bool translate(Arena *arena, struct conf_values values, PrivateDirs **result, GError **error)
{
    const struct conf_value *parent = conf_given(values, "BasePath");
    *result = NULL;
    if (!parent || !g_ascii_strcasecmp(parent->text, "none"))
        return true;
    PrivateDirs *dirs = *result = arena_message(arena, &private_dirs__descriptor);
    dirs->parent = parent->text;
    dirs->makes_parent = conf_number(values, "AutoBasePath");
    dirs->dirs = conf_split(arena, conf_text(values, "Dirs"), &dirs->n_dirs);
    dirs->shares_mounts = conf_number(values, "Shared");
    dirs->first_script = conf_text(values, "InitScript");
    dirs->made_script = conf_text(values, "CloneNSScript");
    dirs->made_timeout = (uint32_t)conf_number(values, "CloneNSScript_Wait");
    dirs->last_script = conf_text(values, "CloneNSEpilog");
    dirs->last_timeout = (uint32_t)conf_number(values, "CloneNSEpilog_Wait");
    return check_paths(dirs, parent->place, error);
}

static struct conf_values gather(Arena *arena, const struct conf_file *file,
                                 const struct conf_line *own)
{
    struct conf_values values = conf_values_create(arena, &conf_container_keys);
    for (size_t i = 0; i < file->n_lines; i++) {
        if (!names_of(&file->lines[i]))
            put_line(values, &file->lines[i]);
    }
    if (own)
        put_line(values, own);
    return values;
}

static bool give_to_named(struct conf_load *load, const struct conf_file *file,
                          const struct conf_line *line, GError **error)
{
    const struct conf_value *list = names_of(line);
    g_autoptr(GPtrArray) names = hostlist_expand(list->text, NULL);
    PrivateDirs *dirs;
    if (!names)
        return conf_fail(error, list->place, "NodeName is not a host list");
    if (!translate(load->arena, gather(load->arena, file, line), &dirs, error))
        return false;
    for (size_t i = 0; i < names->len; i++) {
        NodeConfig *node = conf_find_node(load, names->pdata[i], NULL);
        if (node)
            node->private_dirs = dirs;
    }
    return true;
}

bool conf_load_private_dirs(struct conf_load *load, GError **error)
{
    const struct conf_file *file = conf_file_read_beside(
        load->arena, load->file, "job_container.conf", &conf_container_keys, error);
    PrivateDirs *usual;
    if (!file || !translate(load->arena, gather(load->arena, file, NULL), &usual, error))
        return false;
    conf_report_support(load, file);
    if (!conf_has_word(load->values, "JobContainerType", "tmpfs")) {
        if (file->n_lines)
            conf_warn(load, file->lines->values->place,
                      "this file has no effect without JobContainerType=job_container/tmpfs");
        return true;
    }
    if (!file->n_lines)
        conf_warn(load, conf_given(load->values, "JobContainerType")->place,
                  "JobContainerType has no effect without a BasePath in job_container.conf");
    for (size_t i = 0; i < load->cluster->n_nodes; i++)
        load->cluster->nodes[i]->private_dirs = usual;
    for (size_t i = 0; i < file->n_lines; i++) {
        if (names_of(&file->lines[i]) && !give_to_named(load, file, &file->lines[i], error))
            return false;
    }
    return true;
}
