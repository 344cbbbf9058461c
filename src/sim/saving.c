#include "sim/saving.h"

#include "model/job.h"
#include "model/power.h"

enum {
    FIXED_IDLE_SECONDS = 600,
    FORECAST_IDLE_SECONDS = 30,
};

static bool is_finite(uint32_t time)
{
    return time && time != TIME_UNLIMITED;
}

/* Where the site has times, they say which nodes may be powered down. */
static void set_times(struct saving saving, PowerTimes *times, const Cluster *cluster)
{
    bool has_any = is_finite(times->idle);
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        PartitionConfig *partition = cluster->partitions[i];
        has_any |= is_finite(partition->idle_power_time);
        if (saving.idle_time && is_finite(partition->idle_power_time))
            partition->idle_power_time = saving.idle_time;
        partition->power_up_time = 0;
    }
    if (!has_any)
        times->idle =
            1 + (saving.rule == SAVING_FIXED ? FIXED_IDLE_SECONDS : FORECAST_IDLE_SECONDS);
    if (saving.idle_time && is_finite(times->idle))
        times->idle = saving.idle_time;
    times->up = TIME_UNLIMITED;
}

void saving_apply(struct saving saving, const struct power_model *model, Arena *arena,
                  Cluster *cluster)
{
    static const PowerPolicy no_rules = POWER_POLICY__INIT;
    static const PowerTimes no_times = POWER_TIMES__INIT;
    const PowerPolicy *given = cluster->policy->power ? cluster->policy->power : &no_rules;
    PowerPolicy *power = cluster->policy->power = arena_memdup(arena, given, sizeof *power);
    power->times = arena_memdup(arena, given->times ? given->times : &no_times, sizeof no_times);
    power->times->down = MAX(power->times->down, model->shutdown_seconds + 1);
    power->saves = saving.rule != SAVING_NONE;
    power->forecasts = saving.rule == SAVING_FORECAST;
    power->reserve_percent = saving.reserve_percent ? saving.reserve_percent - 1
                             : given->forecasts     ? given->reserve_percent
                                                    : POWER_RESERVE_PERCENT;
    set_times(saving, power->times, cluster);
}

uint32_t saving_node_cpus(const struct trace *trace, uint32_t pool_cpus)
{
    uint32_t divisor = pool_cpus;
    for (size_t i = 0; divisor > 1 && i < trace->jobs->len; i++) {
        for (uint32_t other = trace_job(trace, i)->cpus % divisor; other;) {
            uint32_t rest = divisor % other;
            divisor = other;
            other = rest;
        }
    }
    return divisor;
}

Cluster *saving_split_pool(Arena *arena, const Cluster *pool, uint32_t node_cpus)
{
    Cluster *cluster = arena_memdup(arena, pool, sizeof *pool);
    cluster->n_nodes = pool->nodes[0]->cpus / node_cpus;
    cluster->nodes = arena_new(arena, NodeConfig *, cluster->n_nodes);
    for (size_t i = 0; i < cluster->n_nodes; i++) {
        NodeConfig *node = cluster->nodes[i] = arena_memdup(arena, pool->nodes[0], sizeof *node);
        node->name = arena_printf(arena, "n%zu", i + 1);
        node->cpus = node->slots = node->cores_per_socket = node_cpus;
    }
    cluster->partitions = arena_new(arena, PartitionConfig *, 1);
    cluster->partitions[0] = arena_memdup(arena, pool->partitions[0], sizeof(PartitionConfig));
    cluster->partitions[0]->nodes = arena_printf(arena, "n[1-%zu]", cluster->n_nodes);
    return cluster;
}
