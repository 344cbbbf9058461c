/* Users' logins to registries, in the files that Docker, Podman and Enroot keep. */
#pragma once

#include <stdbool.h>

#include "craned/container/cri.pb-c.h"
#include "util/arena.h"

#define LOGINS_MAX_BYTES (1u << 20)

struct login_search {
    Arena *arena;
    const char *image; /* in full */
    const char *user;  /* empty: any */
    Cri__PullImage__Login *found;
    const char *helper; /* a credential helper that a file names for the registry */
};

/* Searches a file's text: JSON with "auths", or else as .netrc is. Errors name the line. */
bool logins_search(struct login_search *search, const char *path, const char *text, GError **error);
