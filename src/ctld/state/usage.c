#include "ctld/state/usage.h"

#include <string.h>

#include "ctld/state/loans.h"
#include "ctld/state/query.h"
#include "model/devices.h"

int usage_gres_index(const NodeConfig *config, const GresGrant *grant)
{
    for (size_t i = 0; i < config->n_gres; i++) {
        const GresConfig *gres = config->gres[i];
        if (strcmp(gres->name, grant->name) == 0 && strcmp(gres->type, grant->type) == 0)
            return gres->no_consume ? -1 : (int)i;
    }
    return -1;
}

GresGrant *usage_empty_grant(const GresConfig *gres, Arena *arena)
{
    GresGrant *grant = arena_message(arena, &gres_grant__descriptor);
    grant->name = gres->name;
    grant->type = gres->type;
    for (size_t i = 0; gres_is_fraction(gres->name) && i < gres->n_devices; i++) {
        while (grant->n_fractions <= gres->devices[i]->index)
            arena_append(arena, grant, fractions,
                         arena_message(arena, &gres_grant__fraction__descriptor));
        grant->fractions[gres->devices[i]->index]->of = gres->devices[i]->parts;
    }
    return grant;
}

static GArray *free_gpus(const struct node *node, size_t entry)
{
    return gres_is_gpu(node->config->gres[entry]->name) ? node->gres[entry].free_devices : NULL;
}

/* Within a job that has only parts, there are no whole GPUs to be taken. */
static bool is_gpu_taken(const struct node *node, uint32_t index)
{
    bool has_gpus = false;
    for (size_t i = 0; i < node->config->n_gres; i++) {
        const GArray *free = free_gpus(node, i);
        if (free && ranges_contain(RANGES_OF(free), index))
            return false;
        has_gpus = has_gpus || free;
    }
    return has_gpus;
}

uint64_t usage_free_parts(const struct node *node, size_t entry, size_t device)
{
    const GresConfig *gres = node->config->gres[entry];
    const struct gres_use *use = &node->gres[entry];
    uint64_t parts = gres->devices[device]->parts, used = use->used_parts[device];
    if (!used &&
        ((gres->divides_one_gpu && use->used) || is_gpu_taken(node, gres->devices[device]->index)))
        return 0;
    return parts - MIN(used, parts);
}

static void take(struct node *node, GArray *free, struct ranges members)
{
    node->overlapping = node->overlapping || !ranges_contain_all(RANGES_OF(free), members);
    ranges_remove_all(free, members);
}

static void charge_parts(struct node *node, size_t entry, const GresGrant *grant)
{
    const GresConfig *gres = node->config->gres[entry];
    for (size_t i = 0; i < gres->n_devices; i++) {
        if (gres->devices[i]->index < grant->n_fractions)
            node->gres[entry].used_parts[i] += grant->fractions[gres->devices[i]->index]->parts;
    }
    for (size_t i = 0; i < node->config->n_gres; i++) {
        if (free_gpus(node, i))
            ranges_remove_all(free_gpus(node, i), RANGES(grant, devices));
    }
}

void usage_charge_gres(struct node *node, const Share *share)
{
    for (size_t i = 0; i < share->n_gres; i++) {
        int at = usage_gres_index(node->config, share->gres[i]);
        if (at < 0)
            continue;
        node->gres[at].used += share->gres[i]->count;
        if (node->gres[at].free_devices)
            take(node, node->gres[at].free_devices, RANGES(share->gres[i], devices));
        else if (node->gres[at].used_parts)
            charge_parts(node, at, share->gres[i]);
    }
}

static void charge(struct node *node, const struct tenant *tenant)
{
    const Share *share = tenant->share;
    if (job_holds_cpus(tenant->job)) {
        take(node, node->free_slots, RANGES(share, slots));
        node->used_slots += tenant->slots;
        node->used_cpus += share->cpus;
    }
    node->used_memory_mib += share->memory_mib;
    node->owners += tenant->job->placement->owns_nodes;
    node->halved += tenant->job->placement->most_slowdown != 0;
    usage_charge_gres(node, share);
}

/* What a waiting job is promised is not free, and is not yet in use. */
static void charge_pledge(struct node *node, const struct tenant *pledge)
{
    ranges_remove_all(node->free_slots, RANGES(pledge->share, slots));
    node->pledged_memory_mib += pledge->share->memory_mib;
    usage_charge_gres(node, pledge->share);
    node->overlapping = true;
}

static void refund(struct node *node, const struct tenant *tenant)
{
    const Share *share = tenant->share;
    if (job_holds_cpus(tenant->job)) {
        ranges_add_all(node->free_slots, RANGES(share, slots));
        node->used_slots -= tenant->slots;
        node->used_cpus -= share->cpus;
    }
    node->used_memory_mib -= share->memory_mib;
    node->owners -= tenant->job->placement->owns_nodes;
    node->halved -= tenant->job->placement->most_slowdown != 0;
    for (size_t i = 0; i < share->n_gres; i++) {
        int at = usage_gres_index(node->config, share->gres[i]);
        if (at < 0)
            continue;
        node->gres[at].used -= share->gres[i]->count;
        if (node->gres[at].free_devices)
            ranges_add_all(node->gres[at].free_devices, RANGES(share->gres[i], devices));
    }
}

void usage_clear(struct node *node)
{
    for (size_t i = 0; node->gres && i < node->config->n_gres; i++) {
        g_clear_pointer(&node->gres[i].free_devices, g_array_unref);
        g_free(node->gres[i].used_parts);
    }
    g_clear_pointer(&node->gres, g_free);
    g_clear_pointer(&node->free_slots, g_array_unref);
    node->used_slots = node->used_cpus = node->owners = node->halved = 0;
    node->used_memory_mib = node->pledged_memory_mib = 0;
    node->overlapping = false;
}

void usage_init_gres(struct node *node)
{
    node->gres = g_new0(struct gres_use, node->config->n_gres);
    for (size_t i = 0; i < node->config->n_gres; i++) {
        const GresConfig *gres = node->config->gres[i];
        if (gres_is_fraction(gres->name))
            node->gres[i].used_parts = g_new0(uint64_t, gres->n_devices);
        else if (gres->n_devices)
            node->gres[i].free_devices = ranges_create();
        for (size_t k = 0; node->gres[i].free_devices && k < gres->n_devices; k++)
            ranges_add(node->gres[i].free_devices, gres->devices[k]->index,
                       gres->devices[k]->index);
    }
}

void usage_recount(struct node *node)
{
    const NodeConfig *config = node->config;
    usage_clear(node);
    node->free_slots = ranges_create();
    if (config->slots > config->reserved_slots)
        ranges_add(node->free_slots, 0, config->slots - config->reserved_slots - 1);
    usage_init_gres(node);
    FOR_EACH_TENANT (tenant, node)
        charge(node, tenant);
    for (size_t i = 0; node->pledges && i < node->pledges->len; i++)
        charge_pledge(node, &g_array_index(node->pledges, struct tenant, i));
    if (node_loan(node))
        loans_charge(node);
}

void usage_add_tenant(struct node *node, const struct tenant *tenant)
{
    g_array_append_vals(node->tenants, tenant, 1);
    if (node_loan(node)) /* the borrower's part is whichever slots are left */
        usage_recount(node);
    else
        charge(node, tenant);
}

struct arrival {
    struct tenant tenant;
    GHashTable *vacated; /* set of nodes; may be NULL */
};

static void move_in(struct node *node, void *arg)
{
    const struct arrival *arrival = arg;
    if (!arrival->vacated || !g_hash_table_contains(arrival->vacated, node))
        usage_add_tenant(node, &arrival->tenant);
}

static void add_to_set(struct node *node, void *set)
{
    g_hash_table_add(set, node);
}

struct departure {
    struct tenant tenant;
    int64_t time;
};

static bool has_parts(const Share *share)
{
    for (size_t i = 0; i < share->n_gres; i++) {
        if (share->gres[i]->n_fractions)
            return true;
    }
    return false;
}

bool usage_remove_tenant(struct node *node, const struct tenant *tenant)
{
    for (size_t i = 0; i < node->tenants->len; i++) {
        if (g_array_index(node->tenants, struct tenant, i).job != tenant->job)
            continue;
        g_array_remove_index_fast(node->tenants, i);
        if (node->overlapping || has_parts(tenant->share))
            usage_recount(node);
        else
            refund(node, tenant);
        return true;
    }
    return false;
}

static void move_out(struct node *node, void *arg)
{
    const struct departure *departure = arg;
    if (usage_remove_tenant(node, &departure->tenant))
        node->last_busy = departure->time;
}

static struct tenant tenant_of(struct job *job, const Share *share)
{
    return (struct tenant){job, share, (uint32_t)ranges_size(RANGES(share, slots))};
}

static void count_licences(struct state *state, const struct job *job, int sign)
{
    const Resources *resources = job_spec(job)->resources;
    for (size_t i = 0; i < resources->n_licences; i++) {
        struct licence *licence = state_licence(state, resources->licences[i]->name);
        if (licence)
            licence->used += sign * resources->licences[i]->count;
    }
}

void usage_add_job(struct state *state, struct job *job)
{
    const Allocation *allocation = job->placement->allocation;
    g_autoptr(GHashTable) vacated = *job->placement->vacated ? g_hash_table_new(NULL, NULL) : NULL;
    if (vacated)
        state_visit_nodes(state, job->placement->vacated, add_to_set, vacated);
    for (size_t i = 0; i < allocation->n_shares; i++) {
        struct arrival arrival = {tenant_of(job, allocation->shares[i]), vacated};
        state_visit_nodes(state, allocation->shares[i]->nodes, move_in, &arrival);
    }
    count_licences(state, job, 1);
}

void usage_remove_job(struct state *state, struct job *job, int64_t now)
{
    const Allocation *allocation = job->placement->allocation;
    for (size_t i = 0; i < allocation->n_shares; i++) {
        struct departure departure = {tenant_of(job, allocation->shares[i]), now};
        state_visit_nodes(state, allocation->shares[i]->nodes, move_out, &departure);
    }
    count_licences(state, job, -1);
}

static void promise(struct node *node, void *pledge)
{
    if (!node->pledges)
        node->pledges = g_array_new(false, false, sizeof(struct tenant));
    g_array_append_vals(node->pledges, pledge, 1);
    charge_pledge(node, pledge);
}

static void take_back(struct node *node, void *pledge)
{
    if (!node->pledges)
        return;
    for (size_t i = node->pledges->len; i-- > 0;) {
        if (g_array_index(node->pledges, struct tenant, i).job == ((struct tenant *)pledge)->job)
            g_array_remove_index_fast(node->pledges, i);
    }
    if (!node->pledges->len)
        g_clear_pointer(&node->pledges, g_array_unref);
    usage_recount(node);
}

void usage_count_pledge(struct state *state, const Pledge *pledge, int sign)
{
    struct job *job = state_job(state, pledge->job);
    const Allocation *allocation = pledge->placement->allocation;
    for (size_t i = 0; i < allocation->n_shares; i++) {
        struct tenant tenant = tenant_of(job, allocation->shares[i]);
        state_visit_nodes(state, tenant.share->nodes, sign > 0 ? promise : take_back, &tenant);
    }
    count_licences(state, job, sign);
}

static void recount(struct node *node, void *arg G_GNUC_UNUSED)
{
    usage_recount(node);
}

void usage_recount_job(struct state *state, const struct job *job)
{
    state_visit_nodes(state, job->placement->allocation->nodes, recount, NULL);
}
