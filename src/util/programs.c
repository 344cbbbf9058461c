#include "util/programs.h"

#include <glob.h>
#include <stdbool.h>
#include <string.h>

#include "util/error.h"

static int compare_backwards(const void *a, const void *b)
{
    return strcmp(*(char *const *)b, *(char *const *)a);
}

static bool add_matches(GPtrArray *paths, const char *pattern, GError **error)
{
    glob_t found = {0};
    int result = glob(pattern, GLOB_ERR | GLOB_MARK | GLOB_NOSORT, NULL, &found);
    if (result == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof *found.gl_pathv, compare_backwards);
    for (size_t i = 0; result == 0 && i < found.gl_pathc; i++) {
        if (!g_str_has_suffix(found.gl_pathv[i], "/"))
            g_ptr_array_add(paths, g_strdup(found.gl_pathv[i]));
    }
    globfree(&found);
    return result == 0 || result == GLOB_NOMATCH ||
           fail(error, "cannot read the directory of %s", pattern);
}

GPtrArray *programs_find(char *const *patterns, size_t count, GError **error)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < count; i++) {
        if (!strpbrk(patterns[i], "*?["))
            g_ptr_array_add(paths, g_strdup(patterns[i]));
        else if (!add_matches(paths, patterns[i], error))
            return NULL;
    }
    return g_steal_pointer(&paths);
}
