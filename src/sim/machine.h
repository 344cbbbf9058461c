/* The cluster that a trace is replayed on. */
#pragma once

#include "model/backfill.h"
#include "util/arena.h"

/* One pool of CPUs, any of which serve a job, with jobs in order of arrival. */
Cluster *machine_pool(Arena *arena, uint32_t cpus);

/* A copy of a configuration that needs no agent's report, and holds any number of jobs. With no
 * discipline, it backfills as it was configured to. */
Cluster *machine_prepare(Arena *arena, const Cluster *cluster, const struct discipline *discipline);

/* Of the nodes that start in service. */
uint32_t machine_node_cpus(const NodeConfig *node);
uint64_t machine_cpus(const Cluster *cluster);
