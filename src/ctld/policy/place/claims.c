#include "ctld/policy/place/claims.h"

#include "ctld/policy/place/fit.h"
#include "ctld/policy/place/halves.h"
#include "ctld/state/query.h"
#include "model/devices.h"

/* Whether it matters which of the node's devices other jobs are given. */
static bool has_unlike_devices(const NodeConfig *node)
{
    for (size_t i = 0; i < node->n_gres; i++) {
        if (gres_is_fraction(node->gres[i]->name))
            return true;
        for (size_t k = 0; k < i; k++) {
            if (g_str_equal(node->gres[i]->name, node->gres[k]->name))
                return true;
        }
    }
    return false;
}

static bool takes_whole(const struct demand *demand, const struct seat *seat)
{
    return demand->whole_nodes || demand->owns_nodes || demand->whole_switches ||
           demand->needs_near_slots || demand->partition->max_cpus_per_node || seat->parted ||
           (demand->gres_count && has_unlike_devices(seat->node->config));
}

static uint64_t *count_gres(const struct demand *demand, const NodeConfig *node,
                            const struct load *load)
{
    uint64_t *counts = demand->gres_count ? g_new0(uint64_t, node->n_gres) : NULL;
    for (size_t i = 0; counts && i < demand->gres_count; i++) {
        uint64_t wanted = fit_gres_count(demand, &demand->gres[i], load);
        for (size_t entry = 0; entry < node->n_gres; entry++) {
            if (!fit_gres_matches(&demand->gres[i], node->gres[entry]))
                continue;
            uint64_t part = MIN(wanted, node->gres[entry]->count - counts[entry]);
            counts[entry] += part;
            wanted -= part;
        }
    }
    return counts;
}

static bool is_full_at(const struct seat *seat, int64_t time)
{
    uint64_t slots = 0;
    FOR_EACH_TENANT (tenant, seat->node)
        slots += tenant_slots_at(tenant, time);
    FOR_EACH_CLAIM (claim, seat)
        slots += claim->from <= time && time < claim->until ? claim->slots : 0;
    return slots >= node_usable_slots(seat->node->config);
}

static void claim_clear(void *claim)
{
    g_free(((struct claim *)claim)->gres);
}

void claims_add(struct seats *seats, struct seat *seat, struct claim claim,
                const struct demand *demand, const struct load *load)
{
    struct cost cost = fit_cost(demand, seat->node->config, load);
    claim.whole = takes_whole(demand, seat);
    claim.half = (uint8_t)halves_mark(demand);
    claim.slots = (uint32_t)cost.slots;
    claim.memory_mib = cost.memory_mib;
    claim.gres = count_gres(demand, seat->node->config, load);
    if (!seat->claims) {
        seat->claims = g_array_new(false, false, sizeof(struct claim));
        g_array_set_clear_func(seat->claims, claim_clear);
    }
    g_array_append_val(seat->claims, claim);
    if (seat->parted || !(claim.whole || is_full_at(seat, claim.from)))
        return;
    g_array_index(seat->claims, struct claim, seat->claims->len - 1).fills = true;
    if (claim.from < seat->claimed_from) {
        seat->claimed_from = claim.from;
        seats_refresh(seats, seat);
    }
}

void claims_remove(struct seats *seats, struct seat *seat, uint32_t order)
{
    int64_t claimed_from = TIME_NEVER;
    for (size_t i = seat->claims->len; i-- > 0;) {
        const struct claim *claim = &g_array_index(seat->claims, struct claim, i);
        if (claim->order == order)
            g_array_remove_index_fast(seat->claims, i);
        else if (claim->fills)
            claimed_from = MIN(claimed_from, claim->from);
    }
    if (!seat->claims->len)
        g_clear_pointer(&seat->claims, g_array_unref);
    if (claimed_from != seat->claimed_from) {
        seat->claimed_from = claimed_from;
        seats_refresh(seats, seat);
    }
}
