/* Finding, reading and making batch scripts. A failure is printed, and ends the process. */
#pragma once

#include "compat/slurm/submit/job_options.h"

/* The highest max_script_size that Crane can serve. The controller applies the site's. */
#define SCRIPT_MAX_BYTES (32u << 20)

/* Looks in the job's directory and then along $PATH. The name is returned as it is if it starts
 * with "/", names a file from "." on, or is in neither place. */
const char *script_find(Arena *arena, const char *name, const char *job_directory);

/* Reads standard input if `path` is NULL. */
GString *script_read(const char *path, int failure_status);

/* What that requires of a script. */
void script_check(const GString *script, int failure_status);

GString *script_wrap(const char *command);

/* Puts whole lines after the first one. */
void script_insert_lines(GString *script, const char *lines);
