#include "craned/agent/conf_cache.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

static bool store_file(const char *dir, const ConfigFile *file, GError **error)
{
    if (strchr(file->name, '/'))
        return fail(error, "the controller's file %s is not for this directory", file->name);
    g_autofree char *path = g_build_filename(dir, file->name, NULL);
    mode_t mode = file->is_program ? 0755 : 0644;
    return g_file_set_contents_full(path, file->text.len ? (const char *)file->text.data : "",
                                    (gssize)file->text.len, G_FILE_SET_CONTENTS_CONSISTENT,
                                    (int)mode, error) &&
           (chmod(path, mode) == 0 || fail_errno(error, "cannot set the mode of %s", path));
}

static bool is_listed(const char *name, ConfigFile *const *files, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (g_str_equal(files[i]->name, name))
            return true;
    }
    return false;
}

/* The first file includes the others, so it comes last. */
bool conf_cache_store(const char *dir, ConfigFile *const *files, size_t count, GError **error)
{
    mode_t mask = umask(022);
    bool made = g_mkdir_with_parents(dir, 0755) == 0 || fail_errno(error, "cannot make %s", dir);
    umask(mask);
    for (size_t i = count; made && i-- > 0;)
        made = store_file(dir, files[i], error);
    g_autoptr(GDir) listing = made ? g_dir_open(dir, 0, error) : NULL;
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        if (!is_listed(name, files, count))
            unlink(path);
    }
    return listing;
}
