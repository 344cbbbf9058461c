/* The settings for several controllers that take turns. */
#pragma once

#include "compat/slurm/conf/reader.h"
#include "model/cluster.pb-c.h"

/* Sets site->failover, if the site has several controllers. `own` is crane.conf. */
bool conf_read_failover(Arena *arena, Site *site, struct conf_values slurm, struct conf_values own,
                        GError **error);
