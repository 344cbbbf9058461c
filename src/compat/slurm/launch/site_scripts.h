/* What Slurm tells a site's prologs, epilogs and other programs. */
#pragma once

#include "proto/script_facts.h"

extern const struct script_dialect slurm_script_dialect;
