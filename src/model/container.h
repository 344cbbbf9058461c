#pragma once

#include <stdbool.h>

#include "model/job.pb-c.h"
#include "util/arena.h"

#define CONTAINER_MEMORY_SOURCE "tmpfs" /* of a mount: a new file system in memory */

#define CONTAINER_MAX_MOUNTS 256
#define CONTAINER_MAX_VARIABLES 1024
#define CONTAINER_MAX_ATTACHMENTS 16
#define CONTAINER_MAX_NAME_BYTES 128
#define CONTAINER_MAX_IMAGE_BYTES 1024

/* NULL if the job has said nothing of containers. */
static inline const Container *container_of_job(const JobSpec *spec)
{
    return spec->extras ? spec->extras->container : NULL;
}

/* Whether it names something to run in. It may be NULL. */
static inline bool container_is_wanted(const Container *container)
{
    return container && (*container->image || *container->name);
}

/* What a step runs in. Its lists follow the job's, and what it leaves unset is the job's, except
 * that an image or a name replaces both. Either may be NULL, and so may the result. */
const Container *container_merge(Arena *arena, const Container *job, const Container *step);

/* Of letters, digits, ".", "_" and "-", and fit to be a file's name. */
bool container_name_is_valid(const char *name);

bool container_check(const Container *container, GError **error);
