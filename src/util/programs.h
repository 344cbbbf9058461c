/* A site's programs, as its configuration names them. */
#pragma once

#include <glib.h>

/* The paths that the patterns stand for. Those of one pattern come in reverse order of their bytes,
 * without directories. A plain path stands for itself, even if nothing is there. NULL if a
 * pattern's directory cannot be read. It may block. */
GPtrArray *programs_find(char *const *patterns, size_t count, GError **error);
