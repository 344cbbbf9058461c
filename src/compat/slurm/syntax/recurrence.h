/* The times of a crontab's line: five fields, or a word such as "@daily". */
#pragma once

#include <stdbool.h>

#include "model/customs.pb-c.h"
#include "util/arena.h"

/* Reads them at *at, and moves past them and the blanks that follow. The error names the field. */
Recurrence *slurm_recurrence_scan(Arena *arena, const char **at, GError **error);
