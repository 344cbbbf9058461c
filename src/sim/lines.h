/* The lines of a text file, which may be gzipped or a pipe. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    LINES_MAX_BYTES = 1 << 20, /* of one line */
    LINES_MAX_COUNT = 500000000,
};

typedef struct lines Lines;

/* "-" is standard input. */
Lines *lines_open(const char *path, GError **error);
void lines_close(Lines *lines);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Lines, lines_close)

/* The next line that is not blank, without blanks at its ends or a byte-order mark. The caller may
 * change it. NULL at the end, or with *error set. */
char *lines_next(Lines *lines, GError **error);

/* Of the line that was last read. */
uint32_t lines_number(const Lines *lines);

/* Puts the file and that line before the error's message, and is false. */
bool lines_blame(const Lines *lines, GError **error);
