#include "ctld/policy/place/spare.h"

#include "ctld/policy/place/claims.h"
#include "ctld/policy/place/halves.h"
#include "ctld/state/loans.h"
#include "ctld/state/query.h"
#include "ctld/state/usage.h"

struct survey {
    const struct window *window;
    const struct seat *seat;
    const struct holding *pool;
    GArray *slots; /* those that reservations leave it; NULL: all */
};

static void lower(uint64_t *amount, uint64_t by)
{
    *amount -= MIN(*amount, by);
}

static uint64_t gres_of(const Share *share, const NodeConfig *node, size_t entry)
{
    for (size_t i = 0; share && i < share->n_gres; i++) {
        if (usage_gres_index(node, share->gres[i]) == (int)entry)
            return share->gres[i]->count;
    }
    return 0;
}

/* Of a reservation's part of one entry, what its own jobs do not hold. */
static uint64_t unused_gres(const struct survey *survey, const struct holding *holding,
                            size_t entry, int64_t time)
{
    const struct node *node = survey->seat->node;
    uint64_t count = gres_of(holding_part(holding, survey->seat->position), node->config, entry);
    FOR_EACH_TENANT (tenant, node) {
        if (count && job_planned_end(tenant->job) > time &&
            g_str_equal(tenant->job->placement->reservation, holding->name))
            lower(&count, gres_of(tenant->share, node->config, entry));
    }
    return count;
}

static void leave_reserved_gres(const struct survey *survey, int64_t time, struct ceiling *left)
{
    const NodeConfig *node = survey->seat->node->config;
    const Share *own = survey->pool ? holding_part(survey->pool, survey->seat->position) : NULL;
    for (size_t entry = 0; entry < node->n_gres; entry++) {
        if (survey->window->barring) {
            FOR_EACH_HOLDING (holding, survey->window->barring)
                lower(&left->gres[entry], unused_gres(survey, holding, entry, time));
        }
        if (gres_of(own, node, entry))
            left->gres[entry] =
                MIN(left->gres[entry], unused_gres(survey, survey->pool, entry, time));
    }
}

static void leave_tenants(const struct survey *survey, int64_t time, struct ceiling *left)
{
    const struct node *node = survey->seat->node;
    g_autoptr(GArray) slots = survey->slots ? ranges_copy(RANGES_OF(survey->slots)) : NULL;
    FOR_EACH_TENANT (tenant, node) {
        if (job_planned_end(tenant->job) <= time)
            continue;
        lower(&left->slots, tenant_slots_at(tenant, time));
        lower(&left->memory_mib, tenant->share->memory_mib);
        for (size_t entry = 0; tenant->share->n_gres && entry < node->config->n_gres; entry++)
            lower(&left->gres[entry], gres_of(tenant->share, node->config, entry));
        if (slots && tenant_slots_at(tenant, time))
            ranges_remove_all(slots, RANGES(tenant->share, slots));
    }
    if (slots)
        left->slots = ranges_size(RANGES_OF(slots));
}

static bool is_heeded(const struct window *window, const struct claim *claim)
{
    return claim->order < window->order && claim->job != window->own_job &&
           claim->from <= window->until && claim->until > window->from;
}

static void leave_claims(const struct survey *survey, int64_t time, struct ceiling *left)
{
    const NodeConfig *node = survey->seat->node->config;
    FOR_EACH_CLAIM (claim, survey->seat) {
        if (claim->from > time || claim->until <= time || !is_heeded(survey->window, claim))
            continue;
        lower(&left->slots, claim->pool == survey->pool ? claim->slots : 0);
        lower(&left->memory_mib, claim->memory_mib);
        for (size_t entry = 0; claim->gres && entry < node->n_gres; entry++)
            lower(&left->gres[entry], node->gres[entry]->no_consume ? 0 : claim->gres[entry]);
    }
}

/* Lowers the ceiling to what is left at one time. */
static void look_at(const struct survey *survey, int64_t time, struct ceiling *ceiling)
{
    const NodeConfig *node = survey->seat->node->config;
    struct ceiling left;
    left.slots = node_usable_slots(node);
    left.memory_mib = node_usable_memory(node);
    for (size_t entry = 0; entry < node->n_gres; entry++)
        left.gres[entry] =
            node_lends_gres(survey->seat->node, entry) ? 0 : node->gres[entry]->count;
    lower(&left.slots, node_lent_slots(survey->seat->node));
    lower(&left.memory_mib, node_lent_memory(survey->seat->node));
    leave_tenants(survey, time, &left);
    leave_claims(survey, time, &left);
    if (survey->slots)
        leave_reserved_gres(survey, time, &left);
    ceiling->slots = MIN(ceiling->slots, left.slots);
    ceiling->memory_mib = MIN(ceiling->memory_mib, left.memory_mib);
    for (size_t entry = 0; entry < node->n_gres; entry++)
        ceiling->gres[entry] = MIN(ceiling->gres[entry], left.gres[entry]);
}

static GArray *unreserved_slots(const struct survey *survey)
{
    const struct seat *seat = survey->seat;
    const Share *own = survey->pool ? holding_part(survey->pool, seat->position) : NULL;
    GArray *slots = own ? ranges_copy(RANGES(own, slots)) : NULL;
    const uint32_t all[] = {0, node_usable_slots(seat->node->config) - 1};
    if (!survey->window->barring)
        return slots;
    FOR_EACH_HOLDING (holding, survey->window->barring) {
        const Share *part = holding_part(holding, seat->position);
        if (part && !slots)
            slots = ranges_copy((struct ranges){all, 2});
        if (part)
            ranges_remove_all(slots, RANGES(part, slots));
    }
    return slots;
}

/* Reserved devices are counted, and the last free ones stand for them. */
static void hide_gres(struct gres_use *use, uint64_t hidden)
{
    use->used += hidden;
    use->free_devices = use->free_devices ? ranges_copy(RANGES_OF(use->free_devices)) : NULL;
    for (; hidden && use->free_devices && use->free_devices->len; hidden--) {
        uint32_t last = g_array_index(use->free_devices, uint32_t, use->free_devices->len - 1);
        ranges_remove(use->free_devices, last, last);
    }
}

static void hide_reserved(struct node_spare *spare, const GArray *slots)
{
    const struct node *node = spare->node;
    spare->copy = *node;
    spare->copy.free_slots = ranges_intersect(RANGES_OF(node->free_slots), RANGES_OF(slots));
    spare->copy.gres = g_memdup2(node->gres, node->config->n_gres * sizeof *node->gres);
    for (size_t entry = 0; entry < node->config->n_gres; entry++) {
        uint64_t hidden = node_free_gres(node, entry);
        lower(&hidden, spare->ceiling.gres[entry]);
        hide_gres(&spare->copy.gres[entry], hidden);
    }
    spare->node = &spare->copy;
}

static bool look_at_claims(const struct survey *survey, const struct demand *demand,
                           struct ceiling *ceiling)
{
    FOR_EACH_CLAIM (claim, survey->seat) {
        if (is_heeded(survey->window, claim) && claim->pool == survey->pool &&
            (claim->whole || demand->whole_nodes || demand->owns_nodes))
            return false;
        if ((claim->half || demand->matrix) && is_heeded(survey->window, claim) &&
            !halves_agree(demand, claim->half))
            return false;
    }
    bool has_seen_start = false;
    FOR_EACH_CLAIM (claim, survey->seat) {
        bool at_start = claim->from <= survey->window->from;
        if (!is_heeded(survey->window, claim) || (at_start && has_seen_start) || !ceiling->slots)
            continue;
        has_seen_start = has_seen_start || at_start;
        look_at(survey, MAX(claim->from, survey->window->from), ceiling);
    }
    return ceiling->slots;
}

bool spare_find(struct node_spare *spare, const struct window *window, const struct seat *seat,
                const struct demand *demand, int64_t time)
{
    struct survey survey = {window, seat, .pool = footing_pool(window->footing)};
    g_autoptr(GArray) slots = survey.slots = seat->parted ? unreserved_slots(&survey) : NULL;
    spare->node = seat->node;
    spare->ceiling.slots = spare->ceiling.memory_mib = UINT64_MAX;
    for (size_t entry = 0; entry < seat->node->config->n_gres; entry++)
        spare->ceiling.gres[entry] = UINT64_MAX;
    if (slots && demand->whole_nodes &&
        ranges_size(RANGES_OF(slots)) < node_usable_slots(seat->node->config))
        return false;
    if (slots)
        look_at(&survey, time, &spare->ceiling);
    if (slots && time == FIT_NOW)
        hide_reserved(spare, slots);
    return look_at_claims(&survey, demand, &spare->ceiling);
}

void spare_clear(struct node_spare *spare)
{
    if (spare->node != &spare->copy)
        return;
    for (size_t entry = 0; entry < spare->copy.config->n_gres; entry++)
        g_clear_pointer(&spare->copy.gres[entry].free_devices, g_array_unref);
    g_free(spare->copy.gres);
    g_array_unref(spare->copy.free_slots);
}

static bool is_claimed(const struct window *window, const struct seat *seat)
{
    FOR_EACH_CLAIM (claim, seat) {
        if (is_heeded(window, claim))
            return true;
    }
    return false;
}

bool spare_has_all(const struct window *window, const struct seats *seats, struct ranges positions)
{
    for (size_t i = 0; window->barring && i < window->barring->len; i++) {
        const struct holding *holding = window->barring->pdata[i];
        g_autoptr(GArray) both = ranges_intersect(positions, RANGES_OF(holding->nodes));
        if (both->len)
            return false;
    }
    for (size_t i = 0; i < positions.count; i += 2) {
        for (uint32_t at = positions.bounds[i]; at <= positions.bounds[i + 1]; at++) {
            if (is_claimed(window, &seats->by_position[at]))
                return false;
        }
    }
    return true;
}
