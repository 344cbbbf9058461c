#include "ctld/policy/place/allocate.h"

#include "ctld/policy/place/fit.h"
#include "ctld/state/query.h"
#include "util/message.h"

/* Part 0 of a load is its tasks, and the others are its pools. */
static uint64_t *part_of(const struct load *load, size_t part)
{
    return (uint64_t *)(part ? &load->pooled[part - 1] : &load->tasks);
}

/* Deals out what is left of a part after each node's least: in rounds if `even`, and otherwise by
 * filling one node after another. */
static void deal(const struct demand *demand, const GArray *choices, struct load *loads,
                 size_t part)
{
    uint64_t given = choices->len * *part_of(&demand->least, part);
    uint64_t total = *part_of(&demand->total, part);
    uint64_t step = part ? 1 : demand->step;
    if (total && given > total) /* the last node gets less than a whole step */
        *part_of(&loads[choices->len - 1], part) -= given - total;
    while (given < total && choices->len) {
        uint64_t round = MAX((total - given) / step / choices->len, 1) * step;
        for (size_t i = 0; i < choices->len; i++) {
            uint64_t most = *part_of(&g_array_index(choices, struct choice, i).load, part);
            uint64_t more = MIN(most - *part_of(&loads[i], part), total - given);
            more = demand->even ? MIN(more, round) : more;
            *part_of(&loads[i], part) += more;
            given += more;
        }
    }
}

static char *fold(const GPtrArray *nodes, Arena *arena)
{
    if (nodes->len == 1)
        return ((const struct node *)nodes->pdata[0])->config->name;
    g_autoptr(GString) text = g_string_new(NULL);
    nodes_format(nodes, text);
    return arena_strdup(arena, text->str);
}

static char *batch_node(const struct demand *demand, const GPtrArray *nodes)
{
    const Constraint *batch = demand->resources->batch_constraint;
    const struct node *node = nodes->pdata[0];
    const NodeWishes *wishes = demand->resources->wishes;
    for (size_t i = 0; wishes && i < nodes->len; i++) {
        if (g_str_equal(((struct node *)nodes->pdata[i])->config->name, wishes->first_node))
            node = nodes->pdata[i];
    }
    for (size_t i = 0; batch && !node_has_features(node->config, batch->every_node); i++)
        node = nodes->pdata[i];
    return node->config->name;
}

static void close_share(Allocation *allocation, Share *share, GPtrArray *alike, Arena *arena)
{
    share->nodes = fold(alike, arena);
    allocation->cpus += share->cpus * alike->len;
    arena_append(arena, allocation, shares, share);
    g_ptr_array_set_size(alike, 0);
}

struct load *allocate_loads(const struct demand *demand, const GArray *choices, Arena *arena)
{
    struct load *loads = arena_new(arena, struct load, choices->len);
    for (size_t i = 0; i < choices->len; i++)
        loads[i] = demand->least;
    for (size_t part = 0; part <= demand->pool_count; part++)
        deal(demand, choices, loads, part);
    return loads;
}

static bool are_alike(const Share *a, const Share *b)
{
    return a->cpus == b->cpus && a->tasks == b->tasks && a->memory_mib == b->memory_mib &&
           a->n_gres == b->n_gres && ranges_equal(RANGES(a, slots), RANGES(b, slots)) &&
           (!a->n_gres || message_equal(a, b));
}

static Allocation *allocate_one(const struct node *node, Share *share, Arena *arena)
{
    Allocation *allocation = arena_message(arena, &allocation__descriptor);
    allocation->nodes = allocation->batch_node = share->nodes = node->config->name;
    allocation->node_count = 1;
    allocation->cpus = share->cpus;
    arena_append(arena, allocation, shares, share);
    return allocation;
}

Allocation *allocate_join(const struct demand *demand, const GArray *choices, Share **shares,
                          Arena *arena)
{
    if (choices->len == 1)
        return allocate_one(g_array_index(choices, struct choice, 0).seat->node, shares[0], arena);
    Allocation *allocation = arena_message(arena, &allocation__descriptor);
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GPtrArray) alike = g_ptr_array_new();
    for (size_t i = 0; i < choices->len; i++) {
        struct node *node = g_array_index(choices, struct choice, i).seat->node;
        g_ptr_array_add(alike, node);
        g_ptr_array_add(nodes, node);
        if (i + 1 == choices->len || !are_alike(shares[i], shares[i + 1]))
            close_share(allocation, shares[i], alike, arena);
    }
    allocation->nodes =
        allocation->n_shares == 1 ? allocation->shares[0]->nodes : fold(nodes, arena);
    allocation->batch_node = batch_node(demand, nodes);
    allocation->node_count = nodes->len;
    return allocation;
}

/* If the job's devices divide its tasks evenly, each node runs those of its own devices. */
static void follow_devices(const struct demand *demand, const GArray *choices, struct load *loads)
{
    uint64_t devices = demand->pool_count == 1 ? demand->total.pooled[0] : 0;
    if (!devices || !demand->total.tasks || demand->total.tasks % devices)
        return;
    uint64_t each = demand->total.tasks / devices;
    for (size_t i = 0; i < choices->len; i++) {
        uint64_t tasks = each * loads[i].pooled[0];
        if (tasks < demand->least.tasks || tasks % demand->step ||
            tasks > g_array_index(choices, struct choice, i).load.tasks)
            return;
    }
    for (size_t i = 0; i < choices->len; i++)
        loads[i].tasks = each * loads[i].pooled[0];
}

Allocation *allocate(const struct outline *outline, const GArray *choices, bool as_empty,
                     Arena *arena)
{
    const struct demand *demand = &outline->demand;
    struct load *loads = allocate_loads(demand, choices, arena);
    follow_devices(demand, choices, loads);
    Share **shares = arena_new(arena, Share *, choices->len);
    for (size_t i = 0; i < choices->len; i++)
        shares[i] = fit_grant(demand, g_array_index(choices, struct choice, i).seat->node, as_empty,
                              &loads[i], arena);
    return allocate_join(demand, choices, shares, arena);
}
