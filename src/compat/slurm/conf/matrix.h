/* The file of CoschedulingMatrix: a table of slow-downs, with a row and a column for each class.
 *
 *     class   alone  memory  compute
 *     memory  0.70   1       0.78
 *     compute 0.98   1.05    -
 *
 * Cells are parted by blanks, commas or semicolons, and # begins a comment. */
#pragma once

#include <stdbool.h>

#include "model/forms.pb-c.h"
#include "util/arena.h"

enum {
    MATRIX_MAX_BYTES = 1 << 20,
    MATRIX_MAX_NAME_BYTES = 64,
};
#define MATRIX_SLOWDOWNS "a number from 0.1 to 10"

/* One of MATRIX_SLOWDOWNS, as thousandths. */
bool matrix_parse_slowdown(const char *text, uint32_t *slowdown);

/* It sets all but most_slowdown. The path is for messages. NULL if it is malformed. */
CoschedulingPolicy *matrix_parse(Arena *arena, const char *path, const char *text, size_t length,
                                 GError **error);
