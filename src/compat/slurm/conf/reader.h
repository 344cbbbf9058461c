/* Reading a file of KEY=VALUE lines, and the files that it includes. */
#pragma once

#include "compat/slurm/conf/value.h"

#define CONF_MAX_BYTES (256u << 20) /* this and the next: with all that is included */
#define CONF_MAX_FILES 10000
#define CONF_MAX_DEPTH 16

/* One line: its first value, then those of its record. */
struct conf_line {
    size_t n_values;
    struct conf_value *values;
};

struct conf_file {
    const char *path;
    size_t n_lines;
    struct conf_line *lines;
    struct conf_values latest; /* of the values that start lines */
    GError **faults;           /* NULL unless it was read leniently */
};

/* Every value has been checked against its key. NULL on error. */
struct conf_file *conf_file_read(Arena *arena, const char *path, const struct conf_table *table,
                                 GError **error);

/* For a copy of a site's files: a bad line is left out, and adds to *faults, as do those of the
 * files that are later read beside it. What it includes by an absolute path may lie beside it. */
struct conf_file *conf_file_read_leniently(Arena *arena, const char *path,
                                           const struct conf_table *table, GError **faults);

/* The same for a file beside another. A missing one is read as empty. */
struct conf_file *conf_file_read_beside(Arena *arena, const struct conf_file *other,
                                        const char *name, const struct conf_table *table,
                                        GError **error);

char *conf_path_beside(Arena *arena, const char *path, const char *name);

/* The same for the source of a secret (proto/secret.h), which need not be a file. */
char *conf_secret_beside(Arena *arena, const char *path, const char *source);

/* The next line from *index on that starts with the key, or NULL. It moves *index past it. */
const struct conf_line *conf_file_next(const struct conf_file *file, const char *key,
                                       size_t *index);

/* The line's record, over `defaults` if that is not NULL. */
struct conf_values conf_line_values(Arena *arena, const struct conf_line *line,
                                    const struct conf_values *defaults);
