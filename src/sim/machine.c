#include "sim/machine.h"

static const Backfill default_backfill = BACKFILL_DEFAULTS;

Cluster *machine_pool(Arena *arena, uint32_t cpus)
{
    NodeConfig *node = arena_message(arena, &node_config__descriptor);
    node->name = "pool";
    node->boards = node->sockets = node->threads_per_core = 1;
    node->cpus = node->slots = node->cores_per_socket = cpus;
    PartitionConfig *partition = arena_message(arena, &partition_config__descriptor);
    partition->name = "all";
    partition->nodes = node->name;
    partition->is_default = true;
    Cluster *cluster = arena_message(arena, &cluster__descriptor);
    cluster->launch = arena_message(arena, &launch_policy__descriptor);
    cluster->policy = arena_message(arena, &policy__descriptor);
    arena_append(arena, cluster, nodes, node);
    arena_append(arena, cluster, partitions, partition);
    return cluster;
}

static NodeConfig *as_stated(Arena *arena, const NodeConfig *config)
{
    NodeConfig *node = arena_memdup(arena, config, sizeof *config);
    node->detects_gpus = node->finds_cpus = node->finds_memory = false;
    node->gpu_pattern = NULL;
    if (node->initial_state == NODE_CONFIG__INITIAL_STATE__CLOUD)
        node->initial_state = NODE_CONFIG__INITIAL_STATE__UP;
    return node;
}

/* A trace says nothing of its users' groups or login nodes. */
static PartitionConfig *open_to_all(Arena *arena, const PartitionConfig *config)
{
    PartitionConfig *partition = arena_memdup(arena, config, sizeof *config);
    partition->n_allow_groups = 0;
    partition->submit_hosts = "";
    partition->root_only = false;
    return partition;
}

Cluster *machine_prepare(Arena *arena, const Cluster *cluster, const struct discipline *discipline)
{
    Cluster *copy = arena_memdup(arena, cluster, sizeof *cluster);
    Policy *policy = copy->policy = arena_memdup(arena, cluster->policy, sizeof *policy);
    policy->backfill = arena_memdup(arena, policy->backfill ? policy->backfill : &default_backfill,
                                    sizeof default_backfill);
    if (discipline)
        discipline_apply(discipline, arena, policy);
    policy->first_job_id = policy->min_job_age = 1;
    policy->max_job_id = policy->max_jobs = 0;
    policy->trust_configured_hardware = true;
    policy->enforce_wckeys = false;
    copy->nodes = arena_new(arena, NodeConfig *, cluster->n_nodes);
    for (size_t i = 0; i < cluster->n_nodes; i++)
        copy->nodes[i] = as_stated(arena, cluster->nodes[i]);
    copy->partitions = arena_new(arena, PartitionConfig *, cluster->n_partitions);
    for (size_t i = 0; i < cluster->n_partitions; i++)
        copy->partitions[i] = open_to_all(arena, cluster->partitions[i]);
    return copy;
}

uint32_t machine_node_cpus(const NodeConfig *node)
{
    bool serves = node->initial_state == NODE_CONFIG__INITIAL_STATE__UP ||
                  node->initial_state == NODE_CONFIG__INITIAL_STATE__CLOUD;
    return serves ? node->cpus : 0;
}

uint64_t machine_cpus(const Cluster *cluster)
{
    uint64_t cpus = 0;
    for (size_t i = 0; i < cluster->n_nodes; i++)
        cpus += machine_node_cpus(cluster->nodes[i]);
    return cpus;
}
