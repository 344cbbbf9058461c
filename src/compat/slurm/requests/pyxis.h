/* Pyxis's options, as they come from Slurm's own commands and through the REST API. */
#pragma once

#include "compat/slurm/requests/job_draft.h"

/* Reads the request's two lists of variables. *container stays NULL if they have no option. */
bool pyxis_read(Arena *arena, const WireJobRequest *request, Container **container, GError **error);
