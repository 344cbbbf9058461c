/* The controller's files, on a machine that has no configuration of its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/cluster.pb-c.h"

/* Makes the directory hold these and nothing else. Each is replaced whole. */
bool conf_cache_store(const char *dir, ConfigFile *const *files, size_t count, GError **error);
