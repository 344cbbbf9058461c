#include "ctld/policy/place/step_fit.h"

#include "ctld/policy/place/allocate.h"
#include "ctld/policy/place/fit.h"
#include "ctld/policy/place/inner.h"
#include "ctld/state/query.h"
#include "proto/status.h"

struct fitting {
    const StepSpec *spec;
    struct inner inner;
    struct seats *seats;
    struct outline outline;
    GArray *choices;
    uint32_t *named; /* for ARBITRARY: how often the list names each inner node */
    Arena *arena;
};

static Resources *resources_for_step(const Resources *given, Arena *arena)
{
    Resources *used = arena_memdup(arena, given, sizeof *used);
    used->n_licences = used->n_node_counts = 0;
    used->tmp_disk_mib = used->min_cpus_per_node = 0;
    used->preference = used->batch_constraint = NULL;
    used->wishes = NULL;
    used->allowed_nodes = used->job_class = "";
    used->sharing = RESOURCES__SHARING__DEFAULT;
    used->nearness = RESOURCES__NEARNESS__PREFERRED;
    used->contiguous = used->spread = used->use_min_nodes = false;
    Memory__Scope scope = used->memory ? used->memory->scope : MEMORY__SCOPE__UNSET;
    if (scope == MEMORY__SCOPE__UNSET || scope == MEMORY__SCOPE__WHOLE_NODE)
        used->memory = NULL;
    return used;
}

static void count_name(struct node *node, void *named)
{
    ((uint32_t *)named)[node->index]++;
}

static void size_arbitrary(struct fitting *fitting, Resources *resources)
{
    const GPtrArray *nodes = fitting->inner.state.nodes;
    fitting->named = arena_new(fitting->arena, uint32_t, nodes->len + 1);
    state_visit_nodes(&fitting->inner.state, resources->required_nodes, count_name, fitting->named);
    g_autoptr(GPtrArray) distinct = g_ptr_array_new();
    resources->tasks = resources->tasks_per_node = 0;
    for (size_t i = 0; i < nodes->len; i++) {
        resources->tasks += fitting->named[i];
        if (fitting->named[i])
            g_ptr_array_add(distinct, nodes->pdata[i]);
    }
    g_autoptr(GString) list = g_string_new(NULL);
    nodes_format(distinct, list);
    resources->required_nodes = arena_strdup(fitting->arena, list->str);
    resources->min_nodes = resources->max_nodes = distinct->len;
}

static bool size_step(struct fitting *fitting, Resources *resources, GError **error)
{
    uint32_t nodes = fitting->inner.state.nodes->len;
    if (*resources->required_nodes &&
        !state_names_only_nodes(&fitting->inner.state, resources->required_nodes))
        return refuse(error, STATUS__NEVER_FITS, "the job does not have all of the nodes %s",
                      resources->required_nodes);
    nodes -= MIN(nodes, fitting->spec->first_node);
    if (fitting->spec->spread == STEP_SPEC__SPREAD__ARBITRARY && *resources->required_nodes) {
        size_arbitrary(fitting, resources);
    } else if (!resources->min_nodes && !resources->tasks && !*resources->required_nodes) {
        resources->min_nodes = *resources->excluded_nodes ? 1 : nodes;
        resources->max_nodes = nodes;
    }
    return (nodes && resources->min_nodes <= nodes) ||
           refuse(error, STATUS__BAD_NODE_COUNT, "it needs %u node(s), and the job has %u",
                  MAX(resources->min_nodes, 1), nodes);
}

static bool inherits_gres(const StepSpec *spec)
{
    return !spec->no_gres && !spec->resources->n_gres && !spec->resources->tasks_per_gpu;
}

static bool is_open_to(const StepSpec *spec, const struct node *node)
{
    for (size_t i = 0; inherits_gres(spec) && i < node->config->n_gres; i++) {
        if (node->gres[i].used)
            return false;
    }
    return node->index >= spec->first_node && (spec->exact || !node->used_cpus);
}

static bool named_tasks_fit(const struct fitting *fitting)
{
    for (size_t i = 0; fitting->named && i < fitting->choices->len; i++) {
        const struct choice *choice = &g_array_index(fitting->choices, struct choice, i);
        if (fitting->named[choice->seat->node->index] > choice->load.tasks)
            return false;
    }
    return true;
}

static bool choose(struct fitting *fitting)
{
    for (uint32_t at = 0; at < fitting->seats->count; at++) {
        struct seat *seat = &fitting->seats->by_position[at];
        seat->available = is_open_to(fitting->spec, seat->node);
        seats_refresh(fitting->seats, seat);
    }
    return select_nodes(fitting->seats, &fitting->outline, &(struct search){.mode = SEARCH_NOW},
                        fitting->choices) &&
           named_tasks_fit(fitting);
}

/* Whether the step would fit its idle job with this demand in place of its own. */
static bool fits_as(struct fitting *fitting, const Resources *resources)
{
    outline_clear(&fitting->outline);
    outline_init(&fitting->outline, fitting->seats, resources, &fitting->inner.partition);
    return choose(fitting);
}

static bool refuse_misfit(struct fitting *fitting, const struct job *job, GError **error)
{
    Resources *less = arena_memdup(fitting->arena, fitting->outline.demand.resources, sizeof *less);
    less->memory = NULL;
    if (fits_as(fitting, less))
        return refuse(error, STATUS__OVER_MEMORY_LIMIT, "it asks for more memory than job %u has",
                      job->id);
    less->n_gres = less->tasks_per_gpu = less->cpus_per_gpu = 0;
    if (fits_as(fitting, less))
        return refuse(error, STATUS__BAD_GRES,
                      "it asks for generic resources that job %u does not have", job->id);
    less->tasks = less->tasks_per_node = less->cpus_per_task = 0;
    fitting->named = NULL;
    if (fits_as(fitting, less))
        return refuse(error, STATUS__TOO_MANY_CPUS, "its tasks do not fit the %u CPUs of job %u",
                      job->placement->allocation->cpus, job->id);
    return refuse(error, STATUS__NEVER_FITS, "the nodes of job %u do not suit it", job->id);
}

/* In rounds of plane_size, keeping one task for each node that has none yet. */
static void deal_planes(const struct fitting *fitting, struct load *loads)
{
    size_t count = fitting->choices->len;
    uint64_t left = 0;
    for (size_t i = 0; i < count; i++) {
        left += loads[i].tasks;
        loads[i].tasks = 0;
    }
    for (size_t turn = 0; left; turn++) {
        size_t i = turn % count;
        uint64_t room =
            g_array_index(fitting->choices, struct choice, i).load.tasks - loads[i].tasks;
        uint64_t more = MIN(MAX(fitting->spec->plane_size, 1), room);
        more = MIN(more, left - (turn < count ? count - 1 - turn : 0));
        loads[i].tasks += more;
        left -= more;
    }
}

static Share *share_on(const struct fitting *fitting, const struct node *node,
                       const struct load *load)
{
    const Share *of_job = fitting->inner.shares[node->index];
    Share *share = fit_grant(&fitting->outline.demand, node, false, load, fitting->arena);
    if (!fitting->spec->exact) {
        share->cpus = of_job->cpus;
        ranges_lend(share, slots, RANGES(of_job, slots));
    }
    const Memory *memory = fitting->spec->resources->memory;
    if (!memory)
        share->memory_mib = of_job->memory_mib;
    else if (memory->scope == MEMORY__SCOPE__PER_CPU && !fitting->spec->exact)
        share->memory_mib =
            MIN(saturating_multiply(memory->mib, share->cpus), node_usable_memory(node->config));
    if (inherits_gres(fitting->spec)) {
        share->gres = of_job->gres;
        share->n_gres = of_job->n_gres;
    }
    return share;
}

static Allocation *share_out(struct fitting *fitting)
{
    struct demand *demand = &fitting->outline.demand;
    const GArray *choices = fitting->choices;
    demand->even = fitting->spec->spread != STEP_SPEC__SPREAD__PACK;
    struct load *loads = allocate_loads(demand, choices, fitting->arena);
    Share **shares = arena_new(fitting->arena, Share *, choices->len);
    if (fitting->spec->spread == STEP_SPEC__SPREAD__PLANE)
        deal_planes(fitting, loads);
    for (size_t i = 0; i < choices->len; i++) {
        const struct node *node = g_array_index(choices, struct choice, i).seat->node;
        loads[i].tasks = fitting->named ? fitting->named[node->index] : loads[i].tasks;
        shares[i] = share_on(fitting, node, &loads[i]);
    }
    return allocate_join(demand, choices, shares, fitting->arena);
}

static bool find_room(struct fitting *fitting, const struct job *job, GError **error)
{
    if (!choose(fitting))
        return refuse_misfit(fitting, job, error);
    if (fitting->spec->overlap || !job->steps)
        return true;
    for (size_t i = 0; i < job->steps->len; i++)
        inner_charge(&fitting->inner, job->steps->pdata[i]);
    return choose(fitting) ||
           refuse(error, STATUS__NODES_BUSY, "other steps of job %u hold what it needs", job->id);
}

Allocation *step_fit(const struct state *state, const struct job *job, StepSpec *spec, Arena *arena,
                     GError **error)
{
    g_autoptr(GArray) choices = g_array_new(false, false, sizeof(struct choice));
    struct fitting fitting = {spec, .choices = choices, .arena = arena};
    Allocation *allocation = NULL;
    spec->resources = resources_for_step(spec->resources, arena);
    Resources sized = *spec->resources;
    inner_init(&fitting.inner, state, job, arena);
    if (size_step(&fitting, &sized, error)) {
        fitting.seats = seats_create(&fitting.inner.state);
        outline_init(&fitting.outline, fitting.seats, &sized, &fitting.inner.partition);
        allocation = find_room(&fitting, job, error) ? share_out(&fitting) : NULL;
        outline_clear(&fitting.outline);
        seats_destroy(fitting.seats);
    }
    inner_clear(&fitting.inner);
    return allocation;
}
