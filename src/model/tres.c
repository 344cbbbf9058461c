#include "model/tres.h"

#include <string.h>

#include "util/hostlist.h"
#include "util/saturate.h"

static Tres *find(const TresList *list, const char *name)
{
    for (size_t i = 0; list && i < list->n_items; i++) {
        const char *own = list->items[i]->name;
        if ((*own | 0x20) == (*name | 0x20) &&
            (strcmp(own, name) == 0 || g_ascii_strcasecmp(own, name) == 0))
            return list->items[i];
    }
    return NULL;
}

uint64_t tres_count(const TresList *list, const char *name)
{
    const Tres *item = find(list, name);
    return item ? item->count : 0;
}

void tres_add(Arena *arena, TresList *list, const char *name, uint64_t count)
{
    if (!count)
        return;
    Tres *item = find(list, name);
    if (!item) {
        item = arena_message(arena, &tres__descriptor);
        item->name = (char *)name;
        arena_append(arena, list, items, item);
    }
    item->count = saturating_add(item->count, count);
}

TresList *tres_create(Arena *arena, uint64_t cpus, uint64_t memory_mib, uint64_t nodes)
{
    TresList *list = arena_message(arena, &tres_list__descriptor);
    tres_add(arena, list, TRES_CPU, cpus);
    tres_add(arena, list, TRES_MEMORY, memory_mib);
    tres_add(arena, list, TRES_NODE, nodes);
    return list;
}

void tres_add_gres(Arena *arena, TresList *list, const char *name, const char *type, uint64_t count)
{
    size_t length = strlen(TRES_GRES) + strlen(name);
    char *typed = arena_alloc(arena, length + strlen(type) + 2);
    g_stpcpy(g_stpcpy(g_stpcpy(g_stpcpy(typed, TRES_GRES), name), ":"), type);
    tres_add(arena, list, arena_strndup(arena, typed, length), count);
    if (*type)
        tres_add(arena, list, typed, count);
}

void tres_add_grants(Arena *arena, TresList *list, GresGrant *const *grants, size_t count,
                     uint64_t times)
{
    for (size_t i = 0; i < count; i++)
        tres_add_gres(arena, list, grants[i]->name, grants[i]->type,
                      saturating_multiply(grants[i]->count, times));
}

static void add_licences(Arena *arena, TresList *list, const Resources *resources)
{
    for (size_t i = 0; i < resources->n_licences; i++) {
        const Licence *licence = resources->licences[i];
        tres_add(arena, list, arena_printf(arena, TRES_LICENCE "%s", licence->name),
                 licence->count);
    }
}

struct request {
    const Resources *resources;
    uint64_t nodes;
    uint64_t tasks;
};

/* Only the nodes count that were asked for, or that its tasks for each node or its GRES imply. */
static struct request size_up(const Resources *resources, uint32_t least_nodes)
{
    bool implied = *resources->required_nodes || resources->tasks_per_node || resources->n_gres;
    uint64_t nodes = resources->min_nodes ? resources->min_nodes : implied ? least_nodes : 1;
    nodes = MAX(nodes, 1);
    return (struct request){resources, nodes,
                            resources->tasks ? resources->tasks
                                             : nodes * MAX(resources->tasks_per_node, 1)};
}

static uint64_t total_of(const struct request *request, const GresRequest *gres)
{
    const uint64_t times[] = {
        [GRES_REQUEST__SCOPE__PER_NODE] = request->nodes,
        [GRES_REQUEST__SCOPE__PER_JOB] = 1,
        [GRES_REQUEST__SCOPE__PER_TASK] = request->tasks,
        [GRES_REQUEST__SCOPE__PER_SOCKET] =
            request->nodes * MAX(request->resources->sockets_per_node, 1),
    };
    return saturating_multiply(gres->count, times[gres->scope % G_N_ELEMENTS(times)]);
}

/* Requests of different scopes describe the same devices, so only the largest counts. */
static uint64_t counted_gres(const struct request *request, size_t index)
{
    GresRequest *const *all = request->resources->gres;
    uint64_t count = total_of(request, all[index]);
    for (size_t i = 0; i < request->resources->n_gres; i++) {
        if (all[i]->scope == all[index]->scope || strcmp(all[i]->name, all[index]->name) != 0)
            continue;
        uint64_t other = total_of(request, all[i]);
        if (other > count || (other == count && i < index))
            return 0;
    }
    return count;
}

uint64_t tres_requested_gpus(const Resources *resources, uint32_t least_nodes)
{
    struct request request = size_up(resources, least_nodes);
    uint64_t gpus = 0;
    for (size_t i = 0; i < resources->n_gres; i++) {
        if (strcmp(resources->gres[i]->name, "gpu") == 0)
            gpus = saturating_add(gpus, counted_gres(&request, i));
    }
    return gpus;
}

static uint64_t requested_cpus(const struct request *request, uint64_t gpus)
{
    const Resources *resources = request->resources;
    uint64_t tasks = request->tasks;
    if (resources->overcommit)
        tasks = request->nodes;
    else if (resources->tasks_per_gpu && !resources->tasks)
        tasks = saturating_multiply(resources->tasks_per_gpu, gpus);
    uint64_t cpus = MAX(saturating_multiply(tasks, MAX(resources->cpus_per_task, 1)),
                        request->nodes * resources->min_cpus_per_node);
    return MAX(cpus, saturating_multiply(gpus, resources->cpus_per_gpu));
}

TresList *tres_requested(Arena *arena, const Resources *resources, uint32_t least_nodes,
                         uint64_t node_memory_mib)
{
    struct request request = size_up(resources, least_nodes);
    uint64_t gpus = tres_requested_gpus(resources, least_nodes);
    uint64_t cpus = requested_cpus(&request, gpus);
    Memory__Scope scope = resources->memory ? resources->memory->scope : MEMORY__SCOPE__UNSET;
    uint64_t memory_mib = saturating_multiply(node_memory_mib, request.nodes);
    if (scope == MEMORY__SCOPE__PER_NODE)
        memory_mib = saturating_multiply(resources->memory->mib, request.nodes);
    else if (scope == MEMORY__SCOPE__PER_CPU)
        memory_mib = saturating_multiply(resources->memory->mib, cpus);
    else if (scope == MEMORY__SCOPE__PER_GPU)
        memory_mib = saturating_multiply(resources->memory->mib, gpus);
    TresList *list = tres_create(arena, cpus, memory_mib, request.nodes);
    for (size_t i = 0; i < resources->n_gres; i++)
        tres_add_gres(arena, list, resources->gres[i]->name, resources->gres[i]->type,
                      counted_gres(&request, i));
    add_licences(arena, list, resources);
    return list;
}

TresList *tres_allocated(Arena *arena, const Allocation *allocation, const Resources *resources)
{
    TresList *list = tres_create(arena, allocation->cpus, 0, allocation->node_count);
    for (size_t i = 0; i < allocation->n_shares; i++) {
        const Share *share = allocation->shares[i];
        int64_t nodes =
            allocation->n_shares == 1 ? allocation->node_count : hostlist_count(share->nodes, NULL);
        tres_add(arena, list, TRES_MEMORY, saturating_multiply(share->memory_mib, MAX(nodes, 0)));
        tres_add_grants(arena, list, share->gres, share->n_gres, MAX(nodes, 0));
    }
    add_licences(arena, list, resources);
    return list;
}

static bool is_kind(const char *name, const char *prefix)
{
    return (*name | 0x20) == *prefix && g_ascii_strncasecmp(name, prefix, strlen(prefix)) == 0;
}

double tres_billing(const TresList *list, struct billing_rule rule)
{
    if (!rule.count)
        return (double)tres_count(list, TRES_CPU);
    double sum = 0, largest = 0;
    for (size_t i = 0; i < rule.count; i++) {
        const TresWeight *item = rule.weights[i];
        double cost = item->weight * (double)tres_count(list, item->name);
        if (rule.largest_only && !is_kind(item->name, TRES_LICENCE))
            largest = MAX(largest, cost);
        else
            sum += cost;
    }
    return sum + largest;
}

static bool is_tracked(const char *name, char *const *tracked, size_t count)
{
    if (!is_kind(name, TRES_GRES) && !is_kind(name, TRES_LICENCE))
        return true;
    for (size_t i = 0; i < count; i++) {
        if (g_ascii_strcasecmp(name, tracked[i]) == 0)
            return true;
    }
    return false;
}

void tres_settle(Arena *arena, TresList *list, struct billing_rule rule, char *const *tracked,
                 size_t tracked_count)
{
    double billing = tres_billing(list, rule);
    tres_add(arena, list, TRES_BILLING, billing > 0 ? (uint64_t)MIN(billing, 1e18) : 0);
    size_t kept = 0;
    for (size_t i = 0; i < list->n_items; i++) {
        if (is_tracked(list->items[i]->name, tracked, tracked_count))
            list->items[kept++] = list->items[i];
    }
    list->n_items = kept;
}
