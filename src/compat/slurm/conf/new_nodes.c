/* A NodeName line that is in no file, read as if it were the only one in slurm.conf. */

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compat/slurm/conf/conf.h"
#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/site.h"
#include "util/error.h"

static struct conf_file *read_line(Arena *arena, const char *line, GError **error)
{
    int fd = memfd_create("nodes", MFD_CLOEXEC);
    if (fd < 0 || dprintf(fd, "%s\n", line) < 0) {
        error_set_errno(error, "cannot make a file in memory");
        return NULL;
    }
    struct conf_file *file = conf_file_read(arena, arena_printf(arena, "/proc/self/fd/%d", fd),
                                            &conf_cluster_keys, error);
    close(fd);
    if (!file || (file->n_lines == 1 && !strcmp(file->lines->values->key->name, "NodeName")))
        return file;
    g_set_error(error, CRANE_ERROR, 0, "nodes are described by one line that starts with NodeName");
    return NULL;
}

const Cluster *slurm_conf_read_nodes(Arena *arena, const char *path, const char *line,
                                     GError **error)
{
    struct conf_file *file = conf_open(arena, path, error);
    Site *site = file ? conf_site_create(arena, file, false, error) : NULL;
    const struct conf_file *own = site ? read_line(arena, line, error) : NULL;
    if (!own)
        return NULL;
    file->lines = own->lines;
    file->n_lines = own->n_lines;
    g_autoptr(GHashTable) node_index = g_hash_table_new(g_str_hash, g_str_equal);
    struct conf_load load = {
        .arena = arena,
        .file = file,
        .values = file->latest,
        .site = site,
        .cluster = arena_message(arena, &cluster__descriptor),
        .annex = arena_message(arena, &slurm_cluster_annex__descriptor),
        .node_index = node_index,
    };
    bool good = conf_load_policy(&load, error) && conf_load_own(&load, error) &&
                conf_load_nodes(&load, error) && conf_load_gres(&load, error) &&
                conf_load_private_dirs(&load, error);
    return good ? load.cluster : NULL;
}
