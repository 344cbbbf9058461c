/* The controller's mail about an LSF job, for -B, -N and -Ne. */
#pragma once

#include <stdbool.h>

#include "proto/errand.pb-c.h"
#include "util/arena.h"

/* False for a job of another dialect. */
bool lsf_write_letter(Arena *arena, const JobNotice *notice, const char *cluster, const char *user,
                      const char **subject, const char **body);
