/* FILE_BCAST, from sbcast and srun --bcast. A file comes in blocks, each a request of its own, and
 * each is passed on at once in a copy of Crane's own, which stays open between them. */
#pragma once

#include "util/arena.h"

typedef struct copies Copies;

Copies *copies_create(void);
void copies_destroy(Copies *copies);

/* srun names only a directory, ending in a slash, for the copy of its program. */
static inline char *copies_name_program(Arena *arena, const char *path, uint32_t job, uint32_t step)
{
    return g_str_has_suffix(path, "/") ? arena_printf(arena, "%sslurm_bcast_%u.%u", path, job, step)
                                       : arena_strdup(arena, path);
}
