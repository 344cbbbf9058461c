/* A job's Resources in one partition, with every default and implication worked out. */
#pragma once

#include "ctld/state/types.h"

/* Resources.switches of a job that has stopped waiting for them. */
#define ANY_SWITCHES UINT32_MAX
#include "util/saturate.h"

enum {
    MAX_GRES_REQUESTS = 16,
    MAX_POOLS = 4, /* requests that count over the whole job */
    MAX_NODE_GRES = 64,
};

struct gres_demand {
    const char *name;
    const char *type;
    uint64_t per_node;
    uint64_t per_step; /* for each `step` tasks */
    bool by_socket;    /* its devices are spread over the sockets */
    int pool;          /* its index among the pools, or -1 */
};

/* What a job does on one node. */
struct load {
    uint64_t tasks;
    uint64_t pooled[MAX_POOLS];
};

/* A sign of UINT64_MAX subtracts. */
static inline void load_add(struct load *total, const struct load *load, uint64_t sign)
{
    total->tasks += sign * load->tasks;
    for (size_t i = 0; i < MAX_POOLS; i++)
        total->pooled[i] += sign * load->pooled[i];
}

static inline bool load_covers(const struct load *load, const struct load *wanted)
{
    for (size_t i = 0; i < MAX_POOLS; i++) {
        if (load->pooled[i] < wanted->pooled[i])
            return false;
    }
    return load->tasks >= wanted->tasks;
}

struct demand {
    const Resources *resources;
    const PartitionConfig *partition;
    const struct readings *readings;  /* for its wishes; may be NULL */
    const CoschedulingPolicy *matrix; /* NULL unless it takes halves of nodes: see halves.h */
    uint32_t job_class;               /* its row of that */
    uint32_t most_slowdown;           /* that its time limit allows for */
    uint32_t min_nodes;
    uint32_t max_nodes;
    struct load total;   /* with no tasks, each node runs least.tasks */
    struct load least;   /* of each node */
    struct load needed;  /* each node has room for this, even if it gets less */
    uint32_t most_tasks; /* of each node */
    uint32_t step;       /* a node's tasks are a multiple of this, but for the last few */
    uint32_t cpus_per_task;
    uint32_t cpus_per_gpu;
    uint32_t tasks_per_core;
    struct gres_demand gres[MAX_GRES_REQUESTS]; /* those with a type come first */
    size_t gres_count;
    size_t pool_count;
    bool has_fractions;
    bool needs_near_slots; /* each of its slots is near one of its devices */
    bool is_moldable;      /* see mold/choose.h */
    bool most_nodes;       /* as many as are free, up to max_nodes */
    bool even;
    bool whole_nodes;
    bool owns_nodes;
    bool whole_switches;
    bool shares_cpus;
    bool memory_consumable;
    bool least_loaded_first;
    bool chooses_among_required; /* it names more nodes than it can use */
    bool outside_node_limits;    /* of the partition */
};

/* The demand points into its arguments. */
void demand_init(struct demand *demand, const Resources *resources,
                 const PartitionConfig *partition, const Policy *site);

bool resources_ask_for_gpus(const Resources *resources);

static inline uint64_t divide_up(uint64_t a, uint64_t b)
{
    return a / b + (a % b != 0);
}
