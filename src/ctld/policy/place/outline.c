#include "ctld/policy/place/outline.h"

#include "ctld/policy/place/fit.h"
#include "ctld/policy/place/wishes.h"
#include "ctld/state/query.h"
#include "model/expression.h"

bool node_has_features(const NodeConfig *node, const FeatureExpr *expr)
{
    return feature_expr_is_met(expr, node->active_features, node->n_active_features);
}

static GArray *keep_named(GArray *set, const struct seats *seats, const char *list)
{
    g_autoptr(GArray) before = set;
    g_autoptr(GArray) named = seats_named(seats, list);
    return ranges_intersect(RANGES_OF(before), RANGES_OF(named));
}

GArray *outline_candidates(const struct outline *outline, const struct seats *seats)
{
    const Resources *resources = outline->demand.resources;
    GArray *set =
        ranges_copy(RANGES_OF((GArray *)seats->partitions->pdata[outline->partition->index]));
    if (*resources->allowed_nodes)
        set = keep_named(set, seats, resources->allowed_nodes);
    if (outline->demand.chooses_among_required)
        set = keep_named(set, seats, resources->required_nodes);
    if (*resources->excluded_nodes) {
        g_autoptr(GArray) excluded = seats_named(seats, resources->excluded_nodes);
        ranges_remove_all(set, RANGES_OF(excluded));
    }
    if (resources->wishes)
        wishes_filter(&outline->demand, seats, set);
    return set;
}

struct test {
    const struct demand *demand;
    const FeatureExpr *every_node;
    const FeatureExpr *alternative;
};

static bool has_gres(const struct demand *demand, const NodeConfig *node)
{
    for (size_t i = 0; i < demand->gres_count; i++) {
        uint64_t count = 0;
        for (size_t entry = 0; entry < node->n_gres; entry++) {
            if (fit_gres_matches(&demand->gres[i], node->gres[entry]))
                count = saturating_add(count, node->gres[entry]->count);
        }
        if (count < fit_gres_count(demand, &demand->gres[i], &demand->needed))
            return false;
    }
    return true;
}

static bool suits(const NodeConfig *node, void *arg)
{
    const struct test *test = arg;
    const struct demand *demand = test->demand;
    struct cost cost = fit_cost(demand, node, &demand->needed);
    return cost.slots <= node_usable_slots(node) && cost.memory_mib <= node_usable_memory(node) &&
           node->tmp_disk_mib >= demand->resources->tmp_disk_mib &&
           fit_topology(demand->resources, node) && has_gres(demand, node) &&
           node_has_features(node, test->every_node) && node_has_features(node, test->alternative);
}

static void add_variants(struct outline *outline, const struct seats *seats,
                         const GArray *candidates, const Constraint *constraint)
{
    size_t alternatives = constraint ? constraint->n_alternatives : 0;
    for (size_t i = 0; i < MAX(alternatives, 1); i++) {
        struct test test = {&outline->demand, constraint ? constraint->every_node : NULL,
                            alternatives ? constraint->alternatives[i] : NULL};
        struct variant variant = {seats_filter(seats, RANGES_OF(candidates), suits, &test),
                                  constraint};
        g_array_append_val(outline->variants, variant);
    }
}

static struct room least_room(const struct demand *demand)
{
    const Resources *resources = demand->resources;
    uint64_t tasks = resources->overcommit ? 1 : demand->needed.tasks;
    uint64_t cpus =
        MAX(saturating_multiply(tasks, demand->cpus_per_task), resources->min_cpus_per_node);
    struct room need = {.cpus = (uint32_t)MIN(cpus, UINT32_MAX), .idle = demand->whole_nodes};
    Memory__Scope scope = resources->memory ? resources->memory->scope : MEMORY__SCOPE__UNSET;
    if (demand->memory_consumable && scope == MEMORY__SCOPE__PER_NODE)
        need.memory_mib = resources->memory->mib;
    if (demand->memory_consumable && scope == MEMORY__SCOPE__PER_CPU)
        need.memory_mib = saturating_multiply(resources->memory->mib, cpus);
    for (size_t i = 0; i < demand->gres_count; i++)
        need.gres =
            saturating_add(need.gres, fit_gres_count(demand, &demand->gres[i], &demand->needed));
    return need;
}

static void clear_variant(void *variant)
{
    g_array_unref(((struct variant *)variant)->suitable);
}

void outline_init(struct outline *outline, const struct seats *seats, const Resources *resources,
                  const struct partition *partition)
{
    demand_init(&outline->demand, resources, partition->config, seats->state->cluster->policy);
    outline->partition = partition;
    /* With no topology, each node is a switch of its own. */
    outline->demand.whole_nodes |= outline->demand.whole_switches && !seats->fabric;
    outline->demand.readings = seats->readings;
    outline->need = least_room(&outline->demand);
    const char *required = outline->demand.chooses_among_required ? "" : resources->required_nodes;
    outline->required = seats_named(seats, required);
    outline->names_unknown_node = *required && !state_names_only_nodes(seats->state, required);

    g_autoptr(GArray) candidates = outline_candidates(outline, seats);
    outline->variants = g_array_new(false, false, sizeof(struct variant));
    g_array_set_clear_func(outline->variants, clear_variant);
    if (resources->preference)
        add_variants(outline, seats, candidates, resources->preference);
    add_variants(outline, seats, candidates, resources->constraint);
    if (resources->wishes)
        wishes_split_variants(outline, seats);
}

void outline_clear(struct outline *outline)
{
    g_array_unref(outline->variants);
    g_array_unref(outline->required);
}

GArray *outline_suitable(const struct outline *outline)
{
    GArray *suitable = ranges_create();
    for (size_t i = 0; i < outline->variants->len; i++)
        ranges_add_all(suitable,
                       RANGES_OF(g_array_index(outline->variants, struct variant, i).suitable));
    return suitable;
}

static bool note_largest(const NodeConfig *node, void *cpus)
{
    *(uint32_t *)cpus = MAX(*(uint32_t *)cpus, node->cpus);
    return false;
}

uint32_t outline_least_nodes(const struct outline *outline, const struct seats *seats)
{
    const struct demand *demand = &outline->demand;
    uint32_t largest = 1;
    const GArray *members = seats->partitions->pdata[outline->partition->index];
    g_array_unref(seats_filter(seats, RANGES_OF(members), note_largest, &largest));
    largest = demand->matrix ? largest / 2 : largest;
    uint64_t tasks = demand->resources->overcommit ? 0 : demand->total.tasks;
    uint64_t filled = divide_up(tasks, MAX(largest / demand->cpus_per_task, 1));
    uint64_t named = ranges_size(RANGES_OF(outline->required));
    return (uint32_t)MAX(demand->min_nodes, MIN(MAX(filled, named), demand->max_nodes));
}

static uint64_t least_gpus(const struct demand *demand, uint32_t nodes, uint64_t tasks)
{
    struct load load = demand->total;
    load.tasks = tasks;
    uint64_t gpus = 0;
    for (const struct gres_demand *gres = demand->gres; gres < demand->gres + demand->gres_count;
         gres++) {
        if (strcmp(gres->name, "gpu") == 0)
            gpus = saturating_add(gpus, MAX(fit_gres_count(demand, gres, &load),
                                            saturating_multiply(gres->per_node, nodes)));
    }
    return gpus;
}

uint32_t outline_least_cpus(const struct outline *outline, uint32_t nodes)
{
    const struct demand *demand = &outline->demand;
    uint64_t tasks = demand->total.tasks ? demand->total.tasks : nodes * demand->least.tasks;
    uint64_t cpus =
        saturating_multiply(demand->resources->overcommit ? nodes : tasks, demand->cpus_per_task);
    cpus = MAX(cpus, (uint64_t)nodes * demand->resources->min_cpus_per_node);
    cpus = MAX(cpus, saturating_multiply(least_gpus(demand, nodes, tasks), demand->cpus_per_gpu));
    return (uint32_t)MIN(cpus, UINT32_MAX);
}
