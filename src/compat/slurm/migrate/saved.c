#include "compat/slurm/migrate/saved.h"

#include <string.h>

#include "util/error.h"
#include "util/input.h"

enum {
    HASH_DIRS = 10,
    MAX_FILE_BYTES = 64 << 20,
    LEAST_WORDS = 3, /* a path and one argument can be read only one way */
    MAX_WORDS = 65536,
};

static GString *read_file(const char *dir, uint32_t id, const char *name, GError **error)
{
    g_autofree char *path = g_strdup_printf("%s/hash.%u/job.%u/%s", dir, id % HASH_DIRS, id, name);
    GString *text = input_read_path(path, MAX_FILE_BYTES);
    if (!text)
        error_set_errno(error, "cannot read %s", path);
    return text;
}

/* The variables follow their count, and each ends in a NUL. */
bool saved_read_job(Arena *arena, const char *dir, uint32_t id, struct saved_job *job,
                    GError **error)
{
    g_autoptr(GString) script = read_file(dir, id, "script", error);
    g_autoptr(GString) block = script ? read_file(dir, id, "environment", error) : NULL;
    struct {
        char **at;
        size_t n_at;
    } variables = {0};
    if (!block)
        return false;
    for (size_t at = sizeof(uint32_t); at < block->len; at += strlen(block->str + at) + 1)
        arena_append(arena, &variables, at, arena_strdup(arena, block->str + at));
    arena_append(arena, &variables, at, NULL);
    *job = (struct saved_job){arena_strdup(arena, script->str), variables.at};
    return true;
}

struct cursor {
    const char *at, *end;
};

static bool take_number(struct cursor *cursor, uint32_t *number)
{
    if ((size_t)(cursor->end - cursor->at) < sizeof *number)
        return false;
    memcpy(number, cursor->at, sizeof *number);
    *number = GUINT32_FROM_BE(*number);
    cursor->at += sizeof *number;
    return true;
}

/* A text follows its size, which counts its NUL. */
static const char *take_text(struct cursor *cursor)
{
    uint32_t size;
    if (!take_number(cursor, &size) || !size || size > (size_t)(cursor->end - cursor->at) ||
        strnlen(cursor->at, size) != size - 1)
        return NULL;
    cursor->at += size;
    return cursor->at - size;
}

/* A list of texts follows their count. NULL if there is none here. */
static char **take_words(struct cursor cursor)
{
    uint32_t count;
    if (!take_number(&cursor, &count) || count < LEAST_WORDS || count > MAX_WORDS)
        return NULL;
    struct cursor trial = cursor;
    for (uint32_t i = 0; i < count; i++) {
        if (!take_text(&trial))
            return NULL;
    }
    char **words = g_new0(char *, count + 1);
    for (uint32_t i = 0; i < count; i++)
        words[i] = g_strdup(take_text(&cursor));
    return words;
}

static void add_words(GHashTable *lists, char **words)
{
    char *key = g_strjoinv(" ", words);
    void *known;
    if (g_hash_table_lookup_extended(lists, key, NULL, &known) &&
        !(known && g_strv_equal(known, (const char *const *)words)))
        g_clear_pointer(&words, g_strfreev);
    g_hash_table_insert(lists, key, words);
}

/* The layout of a job changes with each release, but that of a list does not. So every list is
 * taken, and a job later picks its own by the words of its SubmitLine. */
GHashTable *saved_read_arguments(const char *dir)
{
    GHashTable *lists =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_strfreev);
    g_autofree char *path = g_build_filename(dir, "job_state", NULL);
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, false, NULL);
    const char *start = file ? g_mapped_file_get_contents(file) : NULL;
    const char *end = start ? start + g_mapped_file_get_length(file) : NULL;
    for (const char *at = start; at != end; at++) {
        char **words = *at ? NULL : take_words((struct cursor){at, end});
        if (words)
            add_words(lists, words);
    }
    return lists;
}
