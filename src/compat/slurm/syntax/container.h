/* The options of NVIDIA's Pyxis, and Crane's own beside them. */
#pragma once

#include <stdbool.h>

#include "model/container.pb-c.h"
#include "util/arena.h"

/* "[docker://][USER@][REGISTRY#]IMAGE[:TAG][@DIGEST]", or a name as Docker takes it. */
bool slurm_image_parse(Arena *arena, const char *text, Container *container, GError **error);

/* "SOURCE[:TARGET[:FLAG+...]],...". A relative source starts from `dir`. */
bool slurm_mounts_parse(Arena *arena, const char *text, const char *dir, Container *container,
                        GError **error);

/* Whether a long option is one of these. Slurm's own --container and --container-id are not. */
bool slurm_is_container_option(const char *name);

/* Applies one. `value` is NULL for a flag. */
bool slurm_container_apply(Arena *arena, Container *container, const char *name, const char *value,
                           const char *dir, GError **error);

/* How the option does less than in Pyxis, or NULL. */
const char *slurm_container_caveat(const char *name, const char *value);
