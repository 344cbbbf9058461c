/* The ways of saving power that a replay can try. */
#pragma once

#include "model/cluster.pb-c.h"
#include "sim/mains.h"
#include "sim/trace.h"

enum {
    SAVING_MAX_NODES = 65536 /* in a pool */
};

struct saving {
    enum saving_rule {
        SAVING_NONE,
        SAVING_FIXED, /* a node is powered down once it has been idle for so long */
        SAVING_FORECAST,
    } rule;
    uint32_t idle_time;       /* plus 1; this and the next: 0 if they are as configured */
    uint32_t reserve_percent; /* plus 1 */
};

/* Edits what machine_prepare has made. A boot never takes too long. */
void saving_apply(struct saving saving, const struct power_model *model, Arena *arena,
                  Cluster *cluster);

/* The most CPUs that a pool's nodes can have, if every job is to fill whole ones. */
uint32_t saving_node_cpus(const struct trace *trace, uint32_t pool_cpus);

/* A copy of machine_pool's cluster, whose CPUs are parted into nodes of so many. */
Cluster *saving_split_pool(Arena *arena, const Cluster *pool, uint32_t node_cpus);
