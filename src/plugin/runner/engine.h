/* What runs a plug-in of one kind. Each gives it the face of a shared object. */
#pragma once

#include <glib.h>

#include "plugin/wire.h"

/* They read SOURCE_FD. On failure they report a fault, and give NULL. */
const struct crane_policy *engine_load_lua(const char *name);
const struct crane_policy *engine_load_object(void);

/* Adds it to the answer that is being made. */
G_GNUC_PRINTF(1, 2) void engine_fault(const char *format, ...);
