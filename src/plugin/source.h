/* A plug-in's file. It is copied when it is loaded, so that no later change reaches what runs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Returns the descriptor of a sealed copy, or -1. With `must_be_safe`, nobody but root and this
 * user may be able to change the file, or any directory above it. */
int source_copy(const char *path, bool must_be_safe, GError **error);
