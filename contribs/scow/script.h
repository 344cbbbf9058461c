/* The batch script for a job that the portal's form describes. The portal saves it for the user. */
#pragma once

#include <glib.h>

#include "contribs/scow/messages.h"

/* `directory` is absolute. NULL if a value cannot stand on a directive's line. */
GString *script_generate(const ScowSubmitJobRequest *job, const char *directory, GError **error);
