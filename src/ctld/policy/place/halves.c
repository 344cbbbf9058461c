#include "ctld/policy/place/halves.h"

#include "ctld/policy/place/fit.h"
#include "ctld/state/query.h"
#include "model/classes.h"

void halves_adjust_demand(struct demand *demand, const CoschedulingPolicy *matrix)
{
    const Resources *resources = demand->resources;
    int job_class = classes_find(matrix, resources->job_class);
    if (job_class == NO_CLASS || demand->whole_switches ||
        resources->sharing == RESOURCES__SHARING__EXCLUSIVE)
        return;
    demand->matrix = matrix;
    demand->job_class = (uint32_t)job_class;
    demand->most_slowdown = classes_most_slowdown(matrix, demand->job_class);
    demand->whole_nodes = demand->shares_cpus = demand->needs_near_slots = false;
}

/* A node that is described by its CPUs alone has a socket for each, and is halved as one. */
static uint32_t count_sockets(const NodeConfig *node)
{
    return node->cores_per_socket > 1 ? MAX(node->sockets, 1) : 1;
}

struct cut {
    uint32_t first; /* slot of the socket */
    uint32_t size;  /* of each half, in slots: whole cores, of which an odd one is left over */
};

static struct cut cut_socket(const NodeConfig *node, uint32_t socket)
{
    uint32_t cores = MAX(node->sockets * node->cores_per_socket, 1);
    uint32_t per_core = MAX(node->slots / cores, 1);
    uint32_t per_socket = node->slots / count_sockets(node), first = socket * per_socket;
    uint32_t usable =
        MIN(node_usable_slots(node) - MIN(first, node_usable_slots(node)), per_socket);
    return (struct cut){first, node->slots >= cores ? usable / per_core / 2 * per_core : 0};
}

uint32_t halves_size(const NodeConfig *node)
{
    uint32_t size = 0;
    for (uint32_t socket = 0; socket < count_sockets(node); socket++)
        size += cut_socket(node, socket).size;
    return size;
}

static bool is_free(const struct node *node, uint32_t side)
{
    for (uint32_t socket = 0; socket < count_sockets(node->config); socket++) {
        struct cut cut = cut_socket(node->config, socket);
        uint32_t from = cut.first + side * cut.size;
        struct ranges part = {(const uint32_t[]){from, from + cut.size - 1}, 2};
        if (cut.size && !ranges_contain_all(RANGES_OF(node->free_slots), part))
            return false;
    }
    return true;
}

void halves_grant(const struct node *node, Share *share, Arena *arena)
{
    uint32_t side = !is_free(node, 0);
    share->n_slots = 0;
    share->slots = NULL;
    for (uint32_t socket = 0; socket < count_sockets(node->config); socket++) {
        struct cut cut = cut_socket(node->config, socket);
        if (!cut.size)
            continue;
        arena_append(arena, share, slots, cut.first + side * cut.size);
        arena_append(arena, share, slots, cut.first + (side + 1) * cut.size - 1);
    }
}

static int class_of(const CoschedulingPolicy *matrix, const struct job *job)
{
    return job->placement->most_slowdown ? classes_find(matrix, job_spec(job)->resources->job_class)
                                         : NO_CLASS;
}

/* Its time limit may date from another matrix. */
static bool welcomes(const struct job *tenant, const struct demand *demand)
{
    const CoschedulingPolicy *matrix = demand->matrix;
    int its = class_of(matrix, tenant);
    return its != NO_CLASS && classes_agree(matrix, (size_t)its, demand->job_class) &&
           matrix->classes[its]->beside[demand->job_class] <= tenant->placement->most_slowdown;
}

bool halves_admit(const struct demand *demand, const struct node *node, int64_t time,
                  uint64_t slots)
{
    uint32_t present = 0;
    FOR_EACH_TENANT (tenant, node) {
        if (!tenant_slots_at(tenant, time))
            continue;
        if (demand->matrix ? present++ || !welcomes(tenant->job, demand)
                           : tenant->job->placement->most_slowdown)
            return false;
    }
    if (!demand->matrix)
        return true;
    /* Cores that are left over may add up to a third half. */
    if (slots < node_usable_slots(node->config) - halves_size(node->config))
        return false;
    return time != FIT_NOW || (!node->pledges && (is_free(node, 0) || is_free(node, 1)));
}

bool halves_agree(const struct demand *demand, uint32_t mark)
{
    return demand->matrix ? mark && classes_agree(demand->matrix, demand->job_class, mark - 1)
                          : !mark;
}

uint32_t halves_rank(const struct demand *demand, const struct node *node)
{
    const CoschedulingPolicy *matrix = demand->matrix;
    FOR_EACH_TENANT (tenant, node) {
        int its = tenant_slots_at(tenant, FIT_NOW) ? class_of(matrix, tenant->job) : NO_CLASS;
        if (its != NO_CLASS)
            return matrix->classes[demand->job_class]->beside[its] +
                   matrix->classes[its]->beside[demand->job_class];
    }
    return UINT32_MAX;
}

struct company {
    const CoschedulingPolicy *matrix;
    const struct job *job;
    const JobClass *row;
    uint32_t slowdown;
    uint64_t partners;
};

static void note_company(struct node *node, void *arg)
{
    struct company *company = arg;
    uint32_t slowdown = company->row->alone;
    FOR_EACH_TENANT (tenant, node) {
        if (tenant->job == company->job || tenant->job->progress.state != JOB_STATE__RUNNING)
            continue;
        int its = class_of(company->matrix, tenant->job);
        slowdown = its == NO_CLASS ? 0 : company->row->beside[its];
        slowdown = slowdown ? slowdown : company->job->placement->most_slowdown;
        company->partners |= its == NO_CLASS ? 0 : UINT64_C(1) << its;
    }
    company->slowdown = MAX(company->slowdown, slowdown);
}

uint32_t halves_slowdown(const struct state *state, const struct job *job, uint64_t *partners)
{
    const CoschedulingPolicy *matrix = state->cluster->policy->coscheduling;
    int own = class_of(matrix, job);
    if (own == NO_CLASS)
        return job->placement->most_slowdown;
    struct company company = {matrix, job, .row = matrix->classes[own]};
    state_visit_nodes(state, job->placement->allocation->nodes, note_company, &company);
    if (partners)
        *partners = company.partners;
    return company.slowdown;
}
