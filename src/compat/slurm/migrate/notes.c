#include "compat/slurm/migrate/notes.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "util/error.h"

enum {
    NOTES_VERSION = 1
};

static bool take_lock(Notes *notes, GError **error)
{
    g_autofree char *path = g_strconcat(notes->path, ".lock", NULL);
    notes->lock = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (notes->lock < 0)
        return fail_errno(error, "cannot open %s", path);
    return flock(notes->lock, LOCK_EX | LOCK_NB) == 0 ||
           fail(error, "another crane migrate is at work on this cluster");
}

static bool load(Notes *notes, GError **error)
{
    if (access(notes->path, F_OK) < 0) {
        g_key_file_set_int64(notes->keys, NOTES_MOVE, "version", NOTES_VERSION);
        return true;
    }
    if (!g_key_file_load_from_file(notes->keys, notes->path, G_KEY_FILE_NONE, error)) {
        g_prefix_error(error, "%s: ", notes->path);
        return false;
    }
    return notes_number(notes, "version") == NOTES_VERSION ||
           fail(error, "%s is not of version %d", notes->path, NOTES_VERSION);
}

char *notes_path(const char *dir)
{
    return g_build_filename(dir, "migration", NULL);
}

Notes *notes_open(const char *dir, GError **error)
{
    g_autoptr(Notes) notes = g_new(Notes, 1);
    *notes = (Notes){g_key_file_new(), notes_path(dir), -1};
    return take_lock(notes, error) && load(notes, error) ? g_steal_pointer(&notes) : NULL;
}

void notes_close(Notes *notes)
{
    if (notes->lock >= 0)
        close(notes->lock);
    g_key_file_unref(notes->keys);
    g_free(notes->path);
    g_free(notes);
}

bool notes_save(const Notes *notes, GError **error)
{
    g_autofree char *text = g_key_file_to_data(notes->keys, NULL, NULL);
    return g_file_set_contents_full(notes->path, text, -1,
                                    G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE,
                                    0600, error);
}

int64_t notes_number(const Notes *notes, const char *key)
{
    return g_key_file_get_int64(notes->keys, NOTES_MOVE, key, NULL);
}

bool notes_save_number(const Notes *notes, const char *key, int64_t number, GError **error)
{
    g_key_file_set_int64(notes->keys, NOTES_MOVE, key, number);
    return notes_save(notes, error);
}

bool notes_have_job(const Notes *notes, const char *group, uint32_t id, const char *value_or_null)
{
    g_autofree char *key = g_strdup_printf("%u", id);
    g_autofree char *value = g_key_file_get_value(notes->keys, group, key, NULL);
    return value && (!value_or_null || g_str_equal(value, value_or_null));
}

void notes_set_job(const Notes *notes, const char *group, uint32_t id, const char *value)
{
    g_autofree char *key = g_strdup_printf("%u", id);
    if (value)
        g_key_file_set_value(notes->keys, group, key, value);
    else
        g_key_file_remove_key(notes->keys, group, key, NULL);
}
