#include "ctld/policy/place/demand.h"

#include <string.h>

#include "ctld/policy/place/halves.h"
#include "ctld/policy/place/wishes.h"
#include "model/devices.h"
#include "util/hostlist.h"

static uint32_t clamp_count(uint64_t count)
{
    return (uint32_t)CLAMP(count, 1, UINT32_MAX);
}

bool resources_ask_for_gpus(const Resources *resources)
{
    for (size_t i = 0; i < resources->n_gres; i++) {
        if (gres_is_gpu(resources->gres[i]->name) && resources->gres[i]->count)
            return true;
    }
    return false;
}

/* One resource, as it may be asked for in several scopes at once. */
struct gres_ask {
    const char *name;
    const char *type;
    uint64_t per_node;
    uint64_t per_task;
    uint64_t per_job;
    bool by_socket;
};

static void note_scope(struct gres_ask *ask, const GresRequest *request, uint32_t sockets)
{
    ask->by_socket = ask->by_socket || request->scope == GRES_REQUEST__SCOPE__PER_SOCKET;
    if (request->scope == GRES_REQUEST__SCOPE__PER_JOB)
        ask->per_job = request->count;
    else if (request->scope == GRES_REQUEST__SCOPE__PER_TASK)
        ask->per_task = request->count;
    else if (request->scope == GRES_REQUEST__SCOPE__PER_SOCKET)
        ask->per_node = MAX(ask->per_node, saturating_multiply(request->count, MAX(sockets, 1)));
    else
        ask->per_node = MAX(ask->per_node, request->count);
}

static size_t gather_asks(const Resources *resources, bool typed, struct gres_ask *asks,
                          size_t count)
{
    for (size_t i = 0; i < resources->n_gres; i++) {
        const GresRequest *request = resources->gres[i];
        if (!request->count || (*request->type != '\0') != typed)
            continue;
        size_t at = 0;
        while (at < count && (strcmp(asks[at].name, request->name) != 0 ||
                              strcmp(asks[at].type, request->type) != 0))
            at++;
        if (at == count)
            asks[count++] = (struct gres_ask){.name = request->name, .type = request->type};
        note_scope(&asks[at], request, resources->sockets_per_node);
    }
    return count;
}

/* The sizes that a job states, or that its other requests imply. Zero: neither. */
struct sizes {
    uint32_t min_nodes;
    uint32_t max_nodes;
    uint32_t tasks;
    uint32_t tasks_per_node;
};

static void tie_tasks_to_gpus(struct demand *demand, struct sizes *sizes, struct gres_ask *ask)
{
    demand->step = demand->resources->tasks_per_gpu;
    if (ask->per_node)
        sizes->tasks_per_node = clamp_count(saturating_multiply(ask->per_node, demand->step));
    if (ask->per_job)
        sizes->tasks = clamp_count(saturating_multiply(ask->per_job, demand->step));
    *ask = (struct gres_ask){ask->name, ask->type, .per_task = 1};
}

static void add_gres(struct demand *demand, struct sizes *sizes, struct gres_ask ask)
{
    if (demand->resources->tasks_per_gpu && gres_is_gpu(ask.name) && demand->step == 1)
        tie_tasks_to_gpus(demand, sizes, &ask);
    if (ask.per_job && ask.per_node && !sizes->min_nodes)
        sizes->min_nodes = sizes->max_nodes = clamp_count(divide_up(ask.per_job, ask.per_node));
    if (ask.per_job && ask.per_task && !sizes->tasks)
        sizes->tasks = clamp_count(ask.per_job / ask.per_task);
    if (ask.per_node && ask.per_task && !sizes->tasks_per_node && !sizes->tasks)
        sizes->tasks_per_node = clamp_count(ask.per_node / ask.per_task);

    demand->has_fractions = demand->has_fractions || gres_is_fraction(ask.name);
    struct gres_demand *gres = &demand->gres[demand->gres_count++];
    *gres = (struct gres_demand){ask.name,     ask.type,      ask.per_node,
                                 ask.per_task, ask.by_socket, .pool = -1};
    if (!ask.per_node && !ask.per_task) {
        gres->pool = (int)demand->pool_count++;
        demand->total.pooled[gres->pool] = ask.per_job;
    }
}

static void work_out_gres(struct demand *demand, struct sizes *sizes)
{
    struct gres_ask asks[MAX_GRES_REQUESTS];
    size_t count = gather_asks(demand->resources, true, asks, 0);
    count = gather_asks(demand->resources, false, asks, count);
    if (demand->resources->tasks_per_gpu && !resources_ask_for_gpus(demand->resources) &&
        count < MAX_GRES_REQUESTS)
        asks[count++] = (struct gres_ask){.name = "gpu", .type = ""};
    for (size_t i = 0; i < count; i++)
        add_gres(demand, sizes, asks[i]);
    /* Every node takes part in a lone pool. Several may each be met by other nodes. */
    demand->least.pooled[0] = demand->pool_count == 1;
}

static uint32_t nodes_in_quotas(const Constraint *constraint)
{
    uint64_t sum = 0;
    for (size_t i = 0; constraint && i < constraint->n_quotas; i++)
        sum += constraint->quotas[i]->nodes;
    return clamp_count(sum);
}

/* The most nodes that can each be given something to do. */
static uint32_t nodes_with_work(const struct demand *demand)
{
    uint64_t most = UINT32_MAX;
    if (demand->total.tasks)
        most = divide_up(demand->total.tasks, demand->step);
    if (demand->pool_count == 1)
        most = MIN(most, demand->total.pooled[0]);
    return clamp_count(most);
}

static uint32_t partition_least_nodes(const struct demand *demand)
{
    return demand->resources->over_partition_min_nodes ? 0 : demand->partition->min_nodes;
}

/* For a job that states no size: as few nodes as hold its tasks and pools. */
static void imply_node_range(struct demand *demand, uint32_t required)
{
    const Resources *resources = demand->resources;
    uint32_t useful = nodes_with_work(demand);
    uint32_t wanted = MAX(required, nodes_in_quotas(resources->constraint));
    wanted = MAX(wanted, partition_least_nodes(demand));
    demand->min_nodes = MIN(wanted, useful);
    bool open_ended = (demand->total.tasks && !resources->overcommit) || demand->pool_count;
    demand->max_nodes = open_ended ? useful : demand->min_nodes;
    demand->most_nodes = resources->spread;
    if (resources->spread && demand->total.tasks)
        demand->max_nodes = useful;
}

static void work_out_nodes(struct demand *demand, const struct sizes *sizes)
{
    const Resources *resources = demand->resources;
    uint32_t required = (uint32_t)MAX(hostlist_count(resources->required_nodes, NULL), 0);
    if (sizes->min_nodes) {
        uint32_t max_nodes = MIN(MAX(sizes->max_nodes, sizes->min_nodes), nodes_with_work(demand));
        demand->min_nodes = MIN(sizes->min_nodes, max_nodes);
        demand->max_nodes = max_nodes;
        demand->most_nodes = !resources->use_min_nodes;
    } else {
        imply_node_range(demand, required);
    }
    if (demand->total.tasks && sizes->tasks_per_node) {
        uint32_t filled = clamp_count(divide_up(demand->total.tasks, sizes->tasks_per_node));
        demand->min_nodes = MAX(demand->min_nodes, filled);
        demand->max_nodes = MAX(demand->max_nodes, sizes->min_nodes ? 0 : filled);
        demand->max_nodes = MIN(demand->max_nodes, nodes_with_work(demand));
    }
    demand->chooses_among_required = required > demand->max_nodes;
    demand->even = resources->spread || resources->overcommit ||
                   (demand->most_nodes && demand->max_nodes > demand->min_nodes);
}

static void keep_to_partition(struct demand *demand)
{
    uint32_t least = partition_least_nodes(demand), most = demand->partition->max_nodes;
    if (!most || demand->resources->over_partition_max_nodes)
        most = UINT32_MAX;
    demand->outside_node_limits = demand->min_nodes > most || demand->max_nodes < least;
    if (demand->outside_node_limits)
        return;
    demand->min_nodes = MAX(demand->min_nodes, least);
    demand->max_nodes = MIN(demand->max_nodes, most);
}

static void work_out_tasks(struct demand *demand, const struct sizes *sizes, const Policy *site)
{
    uint64_t total = demand->total.tasks;
    uint32_t per_node = sizes->tasks_per_node;
    demand->least.tasks = total ? MIN(demand->step, total) : MAX(per_node, demand->step);
    demand->needed = demand->least;
    if (total)
        demand->needed.tasks = MAX(demand->least.tasks, MIN(per_node, total));
    if (demand->max_nodes == 1) {
        demand->needed = demand->total;
        demand->needed.tasks = total ? total : demand->least.tasks;
    }
    uint64_t most = total ? total : demand->least.tasks;
    most = per_node ? MIN(most, per_node) : most;
    most = site->max_tasks_per_node ? MIN(most, site->max_tasks_per_node) : most;
    demand->most_tasks = (uint32_t)most;
}

static uint32_t cpus_per_gpu(const Resources *resources, const PartitionConfig *partition,
                             const Policy *site)
{
    if (resources->cpus_per_gpu || resources->cpus_per_task)
        return resources->cpus_per_gpu;
    return partition->default_cpus_per_gpu ? partition->default_cpus_per_gpu
                                           : site->default_cpus_per_gpu;
}

/* More nodes do not make the same tasks or devices faster, unless the job's own times say so. */
static bool gains_by_size(const struct demand *demand)
{
    const Resources *resources = demand->resources;
    if (resources->max_tasks > resources->tasks)
        return resources->tasks;
    if (!demand->most_nodes || resources->n_size_times)
        return demand->most_nodes;
    return demand->min_nodes < demand->max_nodes &&
           !(demand->total.tasks || demand->pool_count || resources->spread);
}

void demand_init(struct demand *demand, const Resources *resources,
                 const PartitionConfig *partition, const Policy *site)
{
    *demand = (struct demand){
        .resources = resources,
        .partition = partition,
        .step = 1,
        .cpus_per_task = MAX(resources->cpus_per_task, 1),
        .cpus_per_gpu = cpus_per_gpu(resources, partition, site),
        .tasks_per_core = resources->tasks_per_core ? resources->tasks_per_core
                                                    : (uint32_t)site->one_task_per_core,
        .whole_nodes = resources->sharing == RESOURCES__SHARING__EXCLUSIVE ||
                       partition->sharing == PARTITION_CONFIG__SHARING__WHOLE_NODES,
        .owns_nodes =
            resources->sharing == RESOURCES__SHARING__EXCLUSIVE_USER || partition->exclusive_user,
        .whole_switches = resources->whole_switches || partition->whole_switches,
        .shares_cpus =
            partition->jobs_per_cpu > 1 &&
            (partition->forces_sharing || resources->sharing == RESOURCES__SHARING__OVERSUBSCRIBE),
        .memory_consumable = site->memory_consumable,
        .least_loaded_first = partition->least_loaded_first || site->least_loaded_first,
    };
    struct sizes sizes = {resources->min_nodes, resources->max_nodes, resources->tasks,
                          resources->tasks_per_node};
    if (resources->n_node_counts) {
        sizes.min_nodes = resources->node_counts[0];
        sizes.max_nodes = resources->node_counts[resources->n_node_counts - 1];
    }
    work_out_gres(demand, &sizes);
    if (resources->wishes)
        wishes_adjust_demand(demand);
    bool required = resources->nearness ? resources->nearness == RESOURCES__NEARNESS__REQUIRED
                                        : site->needs_near_cores;
    demand->needs_near_slots = required && demand->gres_count && !demand->whole_nodes;
    if (site->coscheduling)
        halves_adjust_demand(demand, site->coscheduling);
    demand->total.tasks = sizes.tasks;
    work_out_nodes(demand, &sizes);
    keep_to_partition(demand);
    work_out_tasks(demand, &sizes, site);
    demand->is_moldable = site->molding && gains_by_size(demand);
}
