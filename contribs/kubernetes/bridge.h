/* The daemon's loop. */
#pragma once

#include <signal.h>

#include "settings.h"

struct bridge;

struct bridge *bridge_create(const struct settings *settings, GError **error);

/* Returns once *stop is set: NULL, or else sooner, with the cause. */
const char *bridge_run(struct bridge *bridge, const volatile sig_atomic_t *stop);
