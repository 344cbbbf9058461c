#include "ctld/policy/place/fit.h"

#include <string.h>

#include "ctld/policy/place/halves.h"
#include "ctld/policy/place/pick.h"
#include "ctld/policy/place/wishes.h"
#include "ctld/state/loans.h"
#include "ctld/state/query.h"
#include "ctld/state/usage.h"

uint32_t node_free_slots(const struct node *node)
{
    return (uint32_t)ranges_size(RANGES_OF(node->free_slots));
}

bool node_is_vacant(const struct node *node)
{
    FOR_EACH_TENANT (tenant, node) {
        if (tenant->slots)
            return false;
    }
    return !node->pledges;
}

uint64_t node_free_memory(const struct node *node)
{
    uint64_t usable = node_usable_memory(node->config);
    return usable - MIN(node->used_memory_mib + node->pledged_memory_mib, usable);
}

uint64_t node_free_gres(const struct node *node, size_t entry)
{
    const struct gres_use *use = &node->gres[entry];
    uint64_t count = node->config->gres[entry]->count;
    uint64_t free = count - MIN(use->used, count);
    if (use->free_devices)
        return MIN(free, ranges_size(RANGES_OF(use->free_devices)));
    uint64_t parts = 0;
    for (size_t i = 0; i < node->config->gres[entry]->n_devices; i++)
        parts += usage_free_parts(node, entry, i);
    return use->used_parts ? MIN(free, parts) : free;
}

uint64_t fit_gres_count(const struct demand *demand, const struct gres_demand *gres,
                        const struct load *load)
{
    if (gres->pool >= 0)
        return load->pooled[gres->pool];
    return MAX(gres->per_node,
               saturating_multiply(gres->per_step, divide_up(load->tasks, demand->step)));
}

bool fit_gres_matches(const struct gres_demand *gres, const GresConfig *entry)
{
    return strcmp(gres->name, entry->name) == 0 &&
           (!*gres->type || strcmp(gres->type, entry->type) == 0);
}

bool fit_topology(const Resources *resources, const NodeConfig *node)
{
    return node->sockets >= resources->sockets_per_node &&
           node->cores_per_socket >= resources->cores_per_socket &&
           node->threads_per_core >= resources->threads_per_core;
}

uint64_t fit_count_gpus(const struct demand *demand, const struct load *load)
{
    uint64_t gpus = 0;
    for (size_t i = 0; i < demand->gres_count; i++) {
        if (strcmp(demand->gres[i].name, "gpu") == 0)
            gpus = saturating_add(gpus, fit_gres_count(demand, &demand->gres[i], load));
    }
    return gpus;
}

/* One where a node's CPUs stand for its cores. */
static uint32_t cpus_per_core(const NodeConfig *node)
{
    return MAX(node->cpus / MAX(node->sockets * node->cores_per_socket, 1), 1);
}

static uint32_t usable_per_core(const struct demand *demand, const NodeConfig *node)
{
    uint32_t asked = demand->resources->threads_per_core;
    return asked ? MIN(asked, cpus_per_core(node)) : cpus_per_core(node);
}

static uint64_t slots_for(const struct demand *demand, const NodeConfig *node,
                          const struct load *load)
{
    const Resources *resources = demand->resources;
    uint64_t tasks = resources->overcommit ? 1 : load->tasks;
    uint64_t cpus = MAX(saturating_multiply(tasks, demand->cpus_per_task),
                        saturating_multiply(fit_count_gpus(demand, load), demand->cpus_per_gpu));
    cpus = MAX(cpus, resources->min_cpus_per_node);
    if (resources->threads_per_core || demand->tasks_per_core) {
        uint64_t cores = divide_up(cpus, usable_per_core(demand, node));
        if (demand->tasks_per_core)
            cores = MAX(cores, divide_up(tasks, demand->tasks_per_core));
        cpus = saturating_multiply(cores, cpus_per_core(node));
    }
    return divide_up(cpus, node_cpus_per_slot(node));
}

static uint64_t memory_for(const struct demand *demand, const NodeConfig *node, uint64_t cpus,
                           const struct load *load)
{
    const Memory *memory = demand->resources->memory;
    switch (memory ? memory->scope : MEMORY__SCOPE__UNSET) {
    case MEMORY__SCOPE__PER_NODE:
        return memory->mib;
    case MEMORY__SCOPE__PER_CPU:
        cpus = divide_up(saturating_multiply(cpus, usable_per_core(demand, node)),
                         cpus_per_core(node));
        return saturating_multiply(memory->mib, cpus);
    case MEMORY__SCOPE__PER_GPU:
        return saturating_multiply(memory->mib, fit_count_gpus(demand, load));
    case MEMORY__SCOPE__WHOLE_NODE:
        return node_usable_memory(node) / (demand->matrix ? 2 : 1);
    default:
        return 0;
    }
}

struct cost fit_cost(const struct demand *demand, const NodeConfig *node, const struct load *load)
{
    struct cost cost = {.slots = slots_for(demand, node, load)};
    if (demand->matrix)
        cost.slots = cost.slots <= halves_size(node) ? halves_size(node) : UINT32_MAX;
    cost.cpus = saturating_multiply(cost.slots, node_cpus_per_slot(node));
    uint64_t all_cpus = (uint64_t)node_usable_slots(node) * node_cpus_per_slot(node);
    cost.memory_mib = memory_for(demand, node, demand->whole_nodes ? all_cpus : cost.cpus, load);
    return cost;
}

/* What a node has for one demand. */
struct vacancy {
    const struct demand *demand;
    const struct node *node;
    int64_t time; /* as for fit_measure */
    uint64_t slots;
    uint64_t memory_mib;
    const struct ceiling *ceiling; /* may be NULL */
};

static bool stays(const struct vacancy *vacancy, const struct tenant *tenant)
{
    return vacancy->time != TIME_NEVER && job_planned_end(tenant->job) > vacancy->time;
}

uint32_t tenant_slots_at(const struct tenant *tenant, int64_t time)
{
    return job_holds_cpus(tenant->job) && job_planned_end(tenant->job) > time ? tenant->slots : 0;
}

static uint64_t slots_left_to_partition(const struct vacancy *vacancy)
{
    const PartitionConfig *partition = vacancy->demand->partition;
    uint64_t cpus = partition->max_cpus_per_node;
    FOR_EACH_TENANT (tenant, vacancy->node) {
        if (stays(vacancy, tenant) &&
            strcmp(tenant->job->placement->partition, partition->name) == 0)
            cpus -= MIN(cpus, tenant->share->cpus);
    }
    return cpus / node_cpus_per_slot(vacancy->node->config);
}

static void foresee(struct vacancy *vacancy)
{
    vacancy->slots = node_usable_slots(vacancy->node->config);
    vacancy->memory_mib = node_usable_memory(vacancy->node->config);
    if (vacancy->time == TIME_NEVER)
        return;
    vacancy->slots -= MIN(vacancy->slots, node_lent_slots(vacancy->node));
    vacancy->memory_mib -= MIN(vacancy->memory_mib, node_lent_memory(vacancy->node));
    FOR_EACH_TENANT (tenant, vacancy->node) {
        if (!stays(vacancy, tenant))
            continue;
        if (job_holds_cpus(tenant->job))
            vacancy->slots -= MIN(vacancy->slots, tenant->slots);
        vacancy->memory_mib -= MIN(vacancy->memory_mib, tenant->share->memory_mib);
    }
}

static struct vacancy vacancy_of(const struct demand *demand, const struct node *node, int64_t time)
{
    struct vacancy vacancy = {demand, node, time, node_free_slots(node),
                              .memory_mib = node_free_memory(node)};
    if (time != FIT_NOW)
        foresee(&vacancy);
    if (!demand->memory_consumable)
        vacancy.memory_mib = node_usable_memory(node->config);
    if (demand->partition->max_cpus_per_node)
        vacancy.slots = MIN(vacancy.slots, slots_left_to_partition(&vacancy));
    return vacancy;
}

/* Which slots and devices are free at a later time is worked out on a copy of the node. */
static void look_ahead(struct vacancy *vacancy, struct node *copy)
{
    *copy = (struct node){.config = vacancy->node->config,
                          .status = vacancy->time == TIME_NEVER ? NULL : vacancy->node->status,
                          .tenants = g_array_new(false, false, sizeof(struct tenant))};
    FOR_EACH_TENANT (tenant, vacancy->node) {
        if (stays(vacancy, tenant))
            g_array_append_vals(copy->tenants, tenant, 1);
    }
    usage_recount(copy);
    vacancy->node = copy;
}

static void copy_clear(struct node *copy)
{
    if (!copy->tenants)
        return;
    usage_clear(copy);
    g_array_unref(copy->tenants);
}

static bool counts_suffice(const struct vacancy *vacancy, const struct load *load)
{
    uint64_t taken[MAX_NODE_GRES];
    const struct demand *demand = vacancy->demand;
    const NodeConfig *node = vacancy->node->config;
    memset(taken, 0, node->n_gres * sizeof *taken);
    for (size_t i = 0; i < demand->gres_count; i++) {
        uint64_t wanted = fit_gres_count(demand, &demand->gres[i], load);
        for (size_t entry = 0; wanted && entry < node->n_gres; entry++) {
            if (!fit_gres_matches(&demand->gres[i], node->gres[entry]))
                continue;
            uint64_t free = node_free_gres(vacancy->node, entry);
            free = vacancy->ceiling ? MIN(free, vacancy->ceiling->gres[entry]) : free;
            uint64_t part = MIN(wanted, free - taken[entry]);
            taken[entry] += part;
            wanted -= part;
        }
        if (wanted)
            return false;
    }
    return true;
}

/* All of a node's memory is all that its borrower leaves. */
static struct cost cost_in(const struct vacancy *vacancy, const struct load *load)
{
    struct cost cost = fit_cost(vacancy->demand, vacancy->node->config, load);
    const Memory *memory = vacancy->demand->resources->memory;
    if (memory && memory->scope == MEMORY__SCOPE__WHOLE_NODE && vacancy->time != TIME_NEVER &&
        node_lent_memory(vacancy->node) < cost.memory_mib)
        cost.memory_mib -= node_lent_memory(vacancy->node);
    return cost;
}

static bool has_room(const struct vacancy *vacancy, const struct load *load)
{
    const struct demand *demand = vacancy->demand;
    struct cost cost = cost_in(vacancy, load);
    if (cost.slots > vacancy->slots || cost.memory_mib > vacancy->memory_mib ||
        !counts_suffice(vacancy, load))
        return false;
    return (!demand->has_fractions && !demand->needs_near_slots) ||
           pick_is_possible(&(struct pick_request){demand, vacancy->node, load, cost.slots});
}

/* Raises one number of a load that fits as far as it still does. */
static void stretch(const struct vacancy *vacancy, struct load *load, uint64_t *part, uint64_t most)
{
    uint64_t fits = *part;
    while (fits < most) {
        *part = most - (most - fits) / 2;
        if (has_room(vacancy, load))
            fits = *part;
        else
            most = *part - 1;
    }
    *part = fits;
}

static uint64_t most_tasks(const struct demand *demand, const NodeConfig *node)
{
    uint32_t per_socket = demand->resources->tasks_per_socket;
    return per_socket ? MIN(demand->most_tasks, (uint64_t)per_socket * node->sockets)
                      : demand->most_tasks;
}

static bool measure(struct vacancy vacancy, struct load *most)
{
    const struct demand *demand = vacancy.demand;
    const struct node *node = vacancy.node;
    uint64_t task_limit = most_tasks(demand, node->config);
    *most = demand->needed;
    struct spare spare = {vacancy.slots, vacancy.memory_mib, vacancy.time == TIME_NEVER};
    if (demand->resources->wishes && !wishes_allow(demand, node->config, spare))
        return false;
    if ((demand->whole_nodes && vacancy.time == FIT_NOW && !node_is_vacant(node)) ||
        most->tasks > task_limit || !has_room(&vacancy, most))
        return false;
    stretch(&vacancy, most, &most->tasks, task_limit);
    if (most->tasks != demand->total.tasks)
        most->tasks = MAX(most->tasks - most->tasks % demand->step, demand->needed.tasks);
    bool serves_a_pool = !demand->pool_count;
    for (size_t i = 0; i < demand->pool_count; i++) {
        stretch(&vacancy, most, &most->pooled[i], demand->total.pooled[i]);
        serves_a_pool = serves_a_pool || most->pooled[i];
    }
    return serves_a_pool;
}

bool fit_measure(const struct demand *demand, const struct node *node, int64_t time,
                 struct load *most)
{
    return fit_measure_under(demand, node, time, NULL, most);
}

bool fit_measure_under(const struct demand *demand, const struct node *node, int64_t time,
                       const struct ceiling *ceiling, struct load *most)
{
    if ((demand->matrix || node->halved) &&
        !halves_admit(demand, node, time, ceiling ? ceiling->slots : UINT64_MAX))
        return false;
    struct vacancy vacancy = vacancy_of(demand, node, time);
    vacancy.ceiling = ceiling;
    if (ceiling)
        vacancy.slots = MIN(vacancy.slots, ceiling->slots);
    if (ceiling && demand->memory_consumable)
        vacancy.memory_mib = MIN(vacancy.memory_mib, ceiling->memory_mib);
    __attribute__((cleanup(copy_clear))) struct node copy = {0};
    if (time != FIT_NOW && demand->gres_count && vacancy.slots)
        look_ahead(&vacancy, &copy);
    return measure(vacancy, most);
}

Share *fit_grant(const struct demand *demand, const struct node *node, bool as_empty,
                 const struct load *load, Arena *arena)
{
    struct vacancy vacancy = vacancy_of(demand, node, as_empty ? TIME_NEVER : FIT_NOW);
    __attribute__((cleanup(copy_clear))) struct node copy = {0};
    if (as_empty)
        look_ahead(&vacancy, &copy);
    struct cost cost = cost_in(&vacancy, load);
    if (demand->whole_nodes) {
        cost.slots = vacancy.slots;
        cost.cpus = cost.slots * node_cpus_per_slot(node->config);
    }
    Share *share = arena_message(arena, &share__descriptor);
    share->cpus = (uint32_t)cost.cpus;
    const NodeWishes *wishes = demand->resources->wishes;
    share->tasks = wishes && wishes->task_for_each_cpu ? share->cpus / demand->cpus_per_task
                                                       : (uint32_t)load->tasks;
    share->memory_mib = cost.memory_mib;
    pick_grant(&(struct pick_request){demand, vacancy.node, load, cost.slots}, share, arena);
    if (demand->matrix)
        halves_grant(vacancy.node, share, arena);
    return share;
}
