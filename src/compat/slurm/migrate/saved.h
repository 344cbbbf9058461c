/* What Slurm keeps of its jobs under StateSaveLocation. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

struct saved_job {
    char *script;
    char **environment; /* NULL ends it */
};

/* `id` is that of the array, for a task. */
bool saved_read_job(Arena *arena, const char *dir, uint32_t id, struct saved_job *job,
                    GError **error);

/* The scripts' paths and arguments, as the controller last saved them: no command of Slurm's shows
 * where one argument ends. A key is the words with blanks between them, and its value their GStrv,
 * or NULL if jobs differ. It is empty if the file cannot be read. */
GHashTable *saved_read_arguments(const char *dir);
