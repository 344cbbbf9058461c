/* Running the programs that make networks. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

/* `variables` are added to the keeper's own, and NULL ends them. *output gets what it printed, and
 * the error is what it complained of. */
bool tool_run(Arena *arena, char **words, char **variables, const char *input, const char **output,
              GError **error);
