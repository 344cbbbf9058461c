/* libcrane, for programs outside Crane: see crane-library(7). Link with `pkg-config libcrane`. */
#pragma once

#include "client/client.h"
#include "client/history.h"
#include "client/step.h"
#include "compat/slurm/conf/conf.h"
#include "model/job.h"
#include "util/hostlist.h"
#include "util/install.h"

/* Finds the cluster as Crane's commands do. The result is in the arena. Call it before anything
 * else, and before starting threads: it also tells the library where its TLS module is. */
static inline Site *crane_find_site(Arena *arena, GError **error)
{
    install_set_prefix("@exec_prefix@");
    return slurm_conf_find_site(arena, error);
}
