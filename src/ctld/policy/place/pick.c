#include "ctld/policy/place/pick.h"

#include <string.h>

#include "ctld/policy/place/fit.h"
#include "ctld/policy/place/links.h"
#include "ctld/state/usage.h"
#include "model/devices.h"

/* What is free of one entry and all alike: its count, its devices that have the same cores, or its
 * parts of one GPU. */
struct lot {
    size_t entry;
    const Device *first; /* NULL for a count */
    GArray *indices;     /* of whole devices */
    GArray *near;        /* its free slots; NULL if it is as near to one as to another */
    uint64_t left;
    uint64_t taken;
};

struct pick {
    const struct pick_request *request;
    const NodeConfig *config;
    GArray *lots;
    GArray *reach; /* the free slots near what was taken; NULL while none of that has cores */
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_LOT(lot, pick)                                        \
    for (struct lot *lot = (struct lot *)(void *)(pick)->lots->data,   \
                    *lot##_end = lot ? lot + (pick)->lots->len : NULL; \
         lot != lot##_end; lot++)
/* NOLINTEND(bugprone-macro-parentheses) */

static bool is_in_parts(const struct lot *lot)
{
    return lot->first && !lot->indices;
}

static struct lot *add_lot(struct pick *pick, size_t entry, const Device *first, uint64_t left)
{
    struct lot lot = {entry, first, .left = left};
    if (first && first->n_cores) {
        g_autoptr(GArray) slots = devices_near_slots(pick->config, RANGES(first, cores));
        lot.near = ranges_intersect(RANGES_OF(slots), RANGES_OF(pick->request->node->free_slots));
    }
    g_array_append_val(pick->lots, lot);
    return &g_array_index(pick->lots, struct lot, pick->lots->len - 1);
}

static struct lot *lot_for_device(struct pick *pick, size_t entry, const Device *device)
{
    FOR_EACH_LOT (lot, pick) {
        if (lot->entry == entry && ranges_equal(RANGES(lot->first, cores), RANGES(device, cores)))
            return lot;
    }
    struct lot *lot = add_lot(pick, entry, device, 0);
    lot->indices = ranges_create();
    return lot;
}

static void add_lots(struct pick *pick, size_t entry)
{
    const struct node *node = pick->request->node;
    const GresConfig *gres = pick->config->gres[entry];
    const GArray *free = node->gres[entry].free_devices;
    if (!gres->n_devices)
        add_lot(pick, entry, NULL, node_free_gres(node, entry));
    for (size_t i = 0; i < gres->n_devices; i++) {
        const Device *device = gres->devices[i];
        if (!free) {
            add_lot(pick, entry, device, usage_free_parts(node, entry, i));
        } else if (ranges_contain(RANGES_OF(free), device->index)) {
            struct lot *lot = lot_for_device(pick, entry, device);
            ranges_add(lot->indices, device->index, device->index);
            lot->left++;
        }
    }
}

static void lot_clear(void *data)
{
    struct lot *lot = data;
    g_clear_pointer(&lot->indices, g_array_unref);
    g_clear_pointer(&lot->near, g_array_unref);
}

static void pick_init(struct pick *pick, const struct pick_request *request)
{
    const struct node *node = request->node;
    *pick =
        (struct pick){request, node->config, .lots = g_array_new(false, false, sizeof(struct lot))};
    g_array_set_clear_func(pick->lots, lot_clear);
    for (size_t i = 0; i < node->config->n_gres; i++)
        add_lots(pick, i);
}

static void pick_clear(struct pick *pick)
{
    g_clear_pointer(&pick->reach, g_array_unref);
    g_array_unref(pick->lots);
}

static bool is_eligible(const struct pick *pick, const struct lot *lot,
                        const struct gres_demand *gres, uint64_t wanted)
{
    bool stranded = pick->request->demand->needs_near_slots && lot->near && !lot->near->len;
    return !stranded && lot->left >= (is_in_parts(lot) ? wanted : 1) &&
           fit_gres_matches(gres, pick->config->gres[lot->entry]);
}

/* How good a lot is for the next device. Earlier members weigh more. */
struct merit {
    uint64_t slots_in_reach;
    bool has_near_slots;
    bool is_begun;
    uint64_t holds; /* of what is still wanted */
};

static struct merit merit_of(const struct pick *pick, const struct lot *lot, uint64_t wanted)
{
    if (!lot->near)
        return (struct merit){pick->request->slots, true, true, wanted};
    g_autoptr(GArray) reach = ranges_copy(RANGES_OF(lot->near));
    if (pick->reach)
        ranges_add_all(reach, RANGES_OF(pick->reach));
    return (struct merit){MIN(ranges_size(RANGES_OF(reach)), pick->request->slots),
                          lot->near->len > 0, lot->taken > 0, MIN(lot->left, wanted)};
}

static bool is_better(struct merit a, struct merit b)
{
    if (a.slots_in_reach != b.slots_in_reach)
        return a.slots_in_reach > b.slots_in_reach;
    if (a.has_near_slots != b.has_near_slots)
        return a.has_near_slots;
    return a.is_begun != b.is_begun ? a.is_begun : a.holds > b.holds;
}

static struct lot *best_lot(const struct pick *pick, const struct gres_demand *gres,
                            uint64_t wanted)
{
    struct lot *best = NULL;
    struct merit most = {0};
    FOR_EACH_LOT (lot, pick) {
        if (!is_eligible(pick, lot, gres, wanted))
            continue;
        struct merit merit = merit_of(pick, lot, wanted);
        bool is_uneven = best && gres->by_socket && lot->near && lot->taken != best->taken;
        if (!best || (is_uneven ? lot->taken < best->taken : is_better(merit, most))) {
            best = lot;
            most = merit;
        }
    }
    return best;
}

static uint64_t take(struct pick *pick, struct lot *lot, uint64_t count)
{
    if (lot->near && !pick->reach)
        pick->reach = ranges_create();
    if (lot->near)
        ranges_add_all(pick->reach, RANGES_OF(lot->near));
    lot->left -= count;
    lot->taken += count;
    return count;
}

static bool take_requests(struct pick *pick)
{
    const struct demand *demand = pick->request->demand;
    for (size_t i = 0; i < demand->gres_count; i++) {
        uint64_t wanted = fit_gres_count(demand, &demand->gres[i], pick->request->load);
        while (wanted) {
            struct lot *lot = best_lot(pick, &demand->gres[i], wanted);
            if (!lot)
                return false;
            wanted -= take(pick, lot, lot->near && lot->indices ? 1 : MIN(wanted, lot->left));
        }
    }
    return true;
}

bool pick_is_possible(const struct pick_request *request)
{
    struct pick pick;
    pick_init(&pick, request);
    bool possible = take_requests(&pick) && (!request->demand->needs_near_slots || !pick.reach ||
                                             ranges_size(RANGES_OF(pick.reach)) >= request->slots);
    pick_clear(&pick);
    return possible;
}

static bool is_asked_for(const struct demand *demand, const GresConfig *entry)
{
    for (size_t i = 0; i < demand->gres_count; i++) {
        if (fit_gres_matches(&demand->gres[i], entry))
            return true;
    }
    return false;
}

/* A job with the whole node has its GPUs whole or, if it asked for parts, as all of their parts. */
static void take_the_rest(struct pick *pick)
{
    const struct demand *demand = pick->request->demand;
    FOR_EACH_LOT (lot, pick) {
        const GresConfig *entry = pick->config->gres[lot->entry];
        bool on_request = entry->only_on_request || gres_is_fraction(entry->name) ||
                          (gres_is_gpu(entry->name) && demand->has_fractions);
        if (!entry->no_consume && (!on_request || is_asked_for(demand, entry)))
            take(pick, lot, lot->left);
    }
}

/* Adds up to `count` of the lowest members of `from` that the set lacks. Returns how many. */
static uint64_t add_lowest(GArray *set, const GArray *from, uint64_t count)
{
    g_autoptr(GArray) fresh = ranges_copy(RANGES_OF(from));
    ranges_remove_all(fresh, RANGES_OF(set));
    struct ranges members = RANGES_OF(fresh);
    uint64_t added = 0;
    for (size_t i = 0; added < count && i < members.count; i += 2) {
        uint64_t part = MIN(count - added, (uint64_t)members.bounds[i + 1] - members.bounds[i] + 1);
        ranges_add(set, members.bounds[i], members.bounds[i] + (uint32_t)part - 1);
        added += part;
    }
    return added;
}

static struct ranges keep(const GArray *set, Arena *arena)
{
    return (struct ranges){arena_memdup(arena, set->data, set->len * sizeof(uint32_t)), set->len};
}

static uint64_t devices_taken(const struct lot *lot)
{
    return lot->near ? (lot->indices ? lot->taken : MIN(lot->taken, 1)) : 0;
}

/* Each device gets an equal part of the slots beside it, as far as those last. */
static void grant_slots(const struct pick *pick, Share *share, Arena *arena)
{
    g_autoptr(GArray) slots = ranges_create();
    uint64_t wanted = pick->request->slots, left = wanted, devices = 0;
    FOR_EACH_LOT (lot, pick)
        devices += devices_taken(lot);
    FOR_EACH_LOT (lot, pick) {
        if (devices && devices_taken(lot))
            left -= add_lowest(slots, lot->near,
                               MIN(MAX(wanted * devices_taken(lot) / devices, 1), left));
    }
    if (pick->reach)
        left -= add_lowest(slots, pick->reach, left);
    add_lowest(slots, pick->request->node->free_slots, left);
    struct ranges kept = keep(slots, arena);
    ranges_lend(share, slots, kept);
}

static void grant_entry(const struct pick *pick, size_t entry, Share *share, Arena *arena)
{
    GresGrant *grant = usage_empty_grant(pick->config->gres[entry], arena);
    g_autoptr(GArray) devices = ranges_create();
    FOR_EACH_LOT (lot, pick) {
        if (lot->entry != entry || !lot->taken)
            continue;
        grant->count += lot->taken;
        if (lot->indices) {
            if (!links_choose(pick->config->gres[entry], lot->indices, lot->taken, devices))
                add_lowest(devices, lot->indices, lot->taken);
        } else if (is_in_parts(lot)) {
            ranges_add(devices, lot->first->index, lot->first->index);
            grant->fractions[lot->first->index]->parts = lot->taken;
        }
    }
    struct ranges kept = keep(devices, arena);
    ranges_lend(grant, devices, kept);
    if (grant->count)
        arena_append(arena, share, gres, grant);
}

static void grant_lowest_slots(const struct pick_request *request, Share *share, Arena *arena)
{
    struct ranges free = RANGES_OF(request->node->free_slots);
    uint64_t left = request->slots;
    for (size_t i = 0; left && i < free.count; i += 2) {
        uint32_t part = (uint32_t)MIN(left, (uint64_t)free.bounds[i + 1] - free.bounds[i] + 1);
        arena_append(arena, share, slots, free.bounds[i]);
        arena_append(arena, share, slots, free.bounds[i] + part - 1);
        left -= part;
    }
}

void pick_grant(const struct pick_request *request, Share *share, Arena *arena)
{
    if (!request->node->config->n_gres) {
        grant_lowest_slots(request, share, arena);
        return;
    }
    struct pick pick;
    pick_init(&pick, request);
    take_requests(&pick);
    if (request->demand->whole_nodes)
        take_the_rest(&pick);
    grant_slots(&pick, share, arena);
    for (size_t i = 0; i < pick.config->n_gres; i++)
        grant_entry(&pick, i, share, arena);
    pick_clear(&pick);
}
