/* The files that a controller hands to nodes with no configuration: slurm.conf, its side files, and
 * the includes and scripts that lie beside it. */

#include <string.h>
#include <sys/stat.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/refusal.h"

#define MAX_BYTES (32u << 20) /* of them all */

static const char *const side_files[] = {"cgroup.conf",        "crane.conf", "gres.conf",
                                         "job_container.conf", "mpi.conf",   "topology.conf"};

struct bundle {
    struct conf_load *load;
    size_t bytes;
};

static bool has_file(const Cluster *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->n_files; i++) {
        if (!strcmp(cluster->files[i]->name, name))
            return true;
    }
    return false;
}

/* One that is missing is left out. */
static bool add_file(struct bundle *bundle, const char *name, const char *path, bool is_program,
                     GError **error)
{
    struct conf_load *load = bundle->load;
    struct stat status;
    if (strpbrk(name, "/*?[") || has_file(load->cluster, name) || stat(path, &status) < 0)
        return true;
    g_autofree char *text = NULL;
    size_t length;
    bundle->bytes += (size_t)status.st_size;
    if (bundle->bytes > MAX_BYTES)
        return conf_fail(error, ((struct conf_place){path, 0}),
                         "the files for configless nodes may take %u MiB in all", MAX_BYTES >> 20);
    if (!g_file_get_contents(path, &text, &length, NULL))
        return conf_fail(error, ((struct conf_place){path, 0}),
                         "cannot read this file, for configless nodes");
    ConfigFile *file = arena_message(load->arena, &config_file__descriptor);
    file->name = arena_strdup(load->arena, name);
    file->text = (ProtobufCBinaryData){length, arena_memdup(load->arena, text, length + 1)};
    file->is_program = is_program;
    arena_append(load->arena, load->cluster, files, file);
    return true;
}

static bool add_beside(struct bundle *bundle, const char *name, bool is_program, GError **error)
{
    const struct conf_load *load = bundle->load;
    return add_file(bundle, name, conf_path_beside(load->arena, load->file->path, name), is_program,
                    error);
}

static bool add_includes(struct bundle *bundle, const ConfigFile *file, GError **error)
{
    g_auto(GStrv) lines = g_strsplit((const char *)file->text.data, "\n", -1);
    for (char **line = lines; *line; line++) {
        char *text = g_strchug(*line);
        size_t length = strlen("include");
        if (g_ascii_strncasecmp(text, "include", length) || !g_ascii_isspace(text[length]))
            continue;
        text[strcspn(text, "#")] = '\0';
        g_autoptr(GString) name = g_string_new(g_strstrip(g_strdelimit(text + length, "\"", ' ')));
        g_string_replace(name, "%c", bundle->load->site->cluster_name, 0);
        if (!add_beside(bundle, name->str, false, error))
            return false;
    }
    return true;
}

static bool add_scripts(struct bundle *bundle, char *const *paths, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!add_beside(bundle, paths[i], true, error))
            return false;
    }
    return true;
}

bool conf_load_files(struct conf_load *load, GError **error)
{
    const JobScripts *scripts = load->cluster->launch->scripts;
    struct bundle bundle = {.load = load};
    if (!conf_has_word(load->values, "SlurmctldParameters", "enable_configless"))
        return true;
    bool good = add_file(&bundle, "slurm.conf", load->file->path, false, error);
    for (size_t i = 0; good && i < G_N_ELEMENTS(side_files); i++)
        good = add_beside(&bundle, side_files[i], false, error);
    for (size_t i = 0; good && i < load->cluster->n_files; i++)
        good = add_includes(&bundle, load->cluster->files[i], error);
    return good && (!scripts ||
                    (add_scripts(&bundle, scripts->node_prologs, scripts->n_node_prologs, error) &&
                     add_scripts(&bundle, scripts->node_epilogs, scripts->n_node_epilogs, error)));
}
