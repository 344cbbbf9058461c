#include "ctld/policy/place/select.h"

#include "ctld/policy/place/fabric.h"
#include "ctld/policy/place/fit.h"
#include "ctld/policy/place/halves.h"
#include "ctld/policy/place/spare.h"
#include "ctld/policy/place/trial.h"
#include "ctld/policy/place/window.h"
#include "ctld/policy/place/wishes.h"
#include "ctld/state/preemption.h"
#include "ctld/state/query.h"

/* A node that has room, and the most that it could take. */
struct offer {
    struct choice choice;
    bool taken;
    bool pinned; /* it is required, or meets a quota */
};

struct picker {
    const struct seats *seats;
    const struct outline *outline;
    const struct variant *variant;
    struct search *search;
    const struct trial *trial;
    struct ranges positions; /* in which offers are found */
    GArray *offers;          /* found as they are needed */
    size_t range;            /* where in those the finding has got to */
    uint32_t position;
    bool packs; /* it goes through those once for each warmth, and is now at: */
    enum warmth warmth;
    uint32_t min_nodes;
    uint32_t max_nodes;
    uint32_t taken;
    struct load total; /* of the offers that are taken */
};

static bool is_kept_from(const struct state *state, const struct node *node,
                         const struct demand *demand, uint32_t uid)
{
    for (size_t i = 0; node->pledges && i < node->pledges->len; i++) {
        const struct job *job = g_array_index(node->pledges, struct tenant, i).job;
        if (job->uid != uid &&
            (demand->owns_nodes || job_pledge(state, job)->placement->owns_nodes))
            return true;
    }
    if (!node->owners && !demand->owns_nodes)
        return false;
    FOR_EACH_TENANT (tenant, node) {
        if (tenant->job->uid != uid)
            return true;
    }
    return false;
}

/* Whoever's jobs are then on it. */
static bool may_share_at(const struct node *node, const struct demand *demand, int64_t time)
{
    bool needs_empty = demand->whole_nodes || demand->owns_nodes;
    if (!needs_empty && !node->owners)
        return true;
    FOR_EACH_TENANT (tenant, node) {
        if (job_planned_end(tenant->job) > time &&
            (needs_empty || tenant->job->placement->owns_nodes))
            return false;
    }
    return true;
}

bool select_measure_later(const struct seat *seat, const struct demand *demand,
                          const struct window *window, int64_t time, struct load *most)
{
    return may_share_at(seat->node, demand, time) &&
           window_measure(window, seat, demand, time, most);
}

static bool leaf_admits(const struct picker *picker, const struct seat *seat)
{
    const struct demand *demand = &picker->outline->demand;
    const struct search *search = picker->search;
    const struct hub *leaf = fabric_leaf(picker->seats->fabric, seat->position);
    return fabric_admits(picker->seats, seat, demand,
                         search->mode == SEARCH_NOW ? FIT_NOW : search->drained_by) &&
           (!demand->whole_switches || !search->window ||
            spare_has_all(search->window, picker->seats, RANGES_OF(leaf->positions)));
}

static bool make_offer(struct picker *picker, const struct seat *seat, struct offer *offer)
{
    const struct demand *demand = &picker->outline->demand;
    struct search *search = picker->search;
    *offer = (struct offer){.choice.seat = seat};
    if (search->mode == SEARCH_EVER)
        return window_measure(search->window, seat, demand, TIME_NEVER, &offer->choice.load);
    if (!seat->available || (seat->asleep && search->awake_only) ||
        (picker->seats->fabric && !leaf_admits(picker, seat)))
        return false;
    if (search->mode == SEARCH_DRAINED)
        return select_measure_later(seat, demand, search->window, search->drained_by,
                                    &offer->choice.load);
    if (!window_measure(search->window, seat, demand, FIT_NOW, &offer->choice.load))
        return false;
    bool kept = is_kept_from(picker->seats->state, seat->node, demand, search->uid);
    search->met_owner = search->met_owner || kept;
    return !kept;
}

static enum warmth least_warmth(const struct search *search)
{
    return search->awake_only ? WARMTH_UP : WARMTH_STOPPING;
}

static const struct seat *next_in_order(struct picker *picker)
{
    struct ranges suitable = picker->positions;
    struct room need = picker->outline->need;
    need.until = picker->search->runs_until + 1;
    need.awake = picker->packs ? picker->warmth : least_warmth(picker->search);
    bool indexed = picker->search->mode == SEARCH_NOW;
    for (; picker->range < suitable.count; picker->range += 2) {
        if (picker->position > suitable.bounds[picker->range + 1])
            continue;
        picker->position = MAX(picker->position, suitable.bounds[picker->range]);
        picker->position = window_skip(picker->search->window, picker->position);
        if (indexed)
            picker->position = seats_find(picker->seats, picker->position, &need);
        if (picker->position <= suitable.bounds[picker->range + 1])
            return &picker->seats->by_position[picker->position++];
    }
    return NULL;
}

static void heed_packing(struct picker *picker)
{
    picker->packs = picker->seats->packs && picker->search->mode == SEARCH_NOW;
    picker->warmth = WARMTH_IN_USE;
}

static const struct seat *next_seat(struct picker *picker)
{
    for (;;) {
        const struct seat *seat = next_in_order(picker);
        if (!picker->packs || (seat ? seat_warmth(picker->seats, seat) == picker->warmth
                                    : picker->warmth == least_warmth(picker->search)))
            return seat;
        if (!seat) {
            picker->warmth--;
            picker->range = picker->position = 0;
        }
    }
}

/* The offer at an index that is at most one past those found so far, or NULL. Finding more moves
 * the earlier ones. */
static struct offer *offer_at(struct picker *picker, size_t index)
{
    struct ranges required = RANGES_OF(picker->outline->required);
    for (const struct seat *seat; index == picker->offers->len && (seat = next_seat(picker));) {
        struct offer offer;
        if (!ranges_contain(required, seat->position) && make_offer(picker, seat, &offer))
            g_array_append_val(picker->offers, offer);
    }
    return index < picker->offers->len ? &g_array_index(picker->offers, struct offer, index) : NULL;
}

/* The required nodes are the first offers. */
static bool offer_required(struct picker *picker)
{
    struct ranges required = RANGES_OF(picker->outline->required);
    for (size_t i = 0; i < required.count; i += 2) {
        for (uint32_t at = required.bounds[i]; at <= required.bounds[i + 1]; at++) {
            struct offer offer;
            if (!ranges_contain(RANGES_OF(picker->variant->suitable), at) ||
                !make_offer(picker, &picker->seats->by_position[at], &offer))
                return false;
            g_array_append_val(picker->offers, offer);
        }
    }
    return !picker->outline->names_unknown_node;
}

static bool offer_given(struct picker *picker, bool required)
{
    struct ranges named = RANGES_OF(picker->outline->required);
    for (size_t i = 0; (named.count || !required) && i < picker->trial->given->len; i++) {
        struct offer offer = {.choice = g_array_index(picker->trial->given, struct choice, i)};
        if (ranges_contain(named, offer.choice.seat->position) == required &&
            ranges_contain(RANGES_OF(picker->variant->suitable), offer.choice.seat->position))
            g_array_append_val(picker->offers, offer);
    }
    return picker->offers->len == ranges_size(named) && !picker->outline->names_unknown_node;
}

static void set_taken(struct picker *picker, struct offer *offer, bool taken)
{
    uint64_t sign = taken ? 1 : UINT64_MAX;
    offer->taken = taken;
    picker->taken += (uint32_t)sign;
    load_add(&picker->total, &offer->choice.load, sign);
}

static void start_over(struct picker *picker)
{
    for (size_t i = 0; i < picker->offers->len; i++) {
        struct offer *offer = offer_at(picker, i);
        offer->taken = offer->pinned = false;
    }
    picker->taken = 0;
    picker->total = (struct load){0};
}

static bool is_enough(const struct picker *picker)
{
    return load_covers(&picker->total, &picker->outline->demand.total) &&
           picker->taken >= picker->min_nodes;
}

/* Pins so many nodes with the features: those already taken, and then if it may, others. */
static bool meet_quota(struct picker *picker, const FeatureExpr *expr, uint32_t nodes,
                       bool may_take)
{
    for (int taking = 0; taking <= may_take; taking++) {
        struct offer *offer;
        for (size_t i = 0;
             nodes && (taking || i < picker->offers->len) && (offer = offer_at(picker, i)); i++) {
            if (offer->taken == taking ||
                !node_has_features(offer->choice.seat->node->config, expr))
                continue;
            if (taking)
                set_taken(picker, offer, true);
            offer->pinned = true;
            nodes--;
        }
    }
    return !nodes && picker->taken <= picker->max_nodes;
}

static bool meet_quotas(struct picker *picker, bool may_take)
{
    const Constraint *constraint = picker->variant->constraint;
    const Constraint *batch = picker->outline->demand.resources->batch_constraint;
    for (size_t i = 0; constraint && i < constraint->n_quotas; i++) {
        const Constraint__Quota *quota = constraint->quotas[i];
        if (!meet_quota(picker, quota->expr, quota->nodes, may_take))
            return false;
    }
    return !batch || meet_quota(picker, batch->every_node, 1, may_take);
}

/* Of the part of the demand that the taken offers lack. */
static uint64_t worth(const struct picker *picker, const struct offer *offer)
{
    const struct load *wanted = &picker->outline->demand.total;
    for (size_t i = 0; i < MAX_POOLS; i++) {
        if (picker->total.pooled[i] < wanted->pooled[i])
            return offer->choice.load.pooled[i];
    }
    return offer->choice.load.tasks;
}

/* Of equals the last goes, so that a node that is not chosen has no say in which are. Returns a
 * worth that the next offer must pass to replace any. */
static uint64_t replace_smallest(struct picker *picker, struct offer *offer)
{
    struct offer *smallest = offer;
    for (size_t i = picker->offers->len; i-- > 0;) {
        struct offer *other = offer_at(picker, i);
        if (other->taken && !other->pinned && worth(picker, other) < worth(picker, smallest))
            smallest = other;
    }
    if (smallest == offer)
        return worth(picker, offer);
    set_taken(picker, smallest, false);
    set_taken(picker, offer, true);
    return 0;
}

static bool wants_most(const struct picker *picker)
{
    return picker->outline->demand.most_nodes && !picker->trial->fewest;
}

static bool is_done(const struct picker *picker)
{
    return is_enough(picker) && (!wants_most(picker) || picker->taken >= picker->max_nodes);
}

static bool pick_anywhere(struct picker *picker, size_t required)
{
    start_over(picker);
    for (size_t i = 0; i < required; i++) {
        set_taken(picker, offer_at(picker, i), true);
        offer_at(picker, i)->pinned = true;
    }
    if (required > picker->max_nodes || !meet_quotas(picker, true))
        return false;
    struct offer *offer;
    uint64_t to_pass = 0;
    for (size_t i = required; !is_done(picker) && (offer = offer_at(picker, i)); i++) {
        if (!offer->taken && picker->taken < picker->max_nodes)
            set_taken(picker, offer, true);
        else if (!offer->taken && worth(picker, offer) > to_pass)
            to_pass = replace_smallest(picker, offer);
    }
    return is_enough(picker);
}

/* Takes neighbours from `first` on, until they are enough or, if `greedy`, for as long as it may.
 */
static bool pick_stretch(struct picker *picker, size_t first, size_t required, bool greedy)
{
    struct ranges named = RANGES_OF(picker->outline->required);
    struct offer *offers = (struct offer *)(void *)picker->offers->data;
    size_t missing = required;
    size_t end = first;
    for (; end < picker->offers->len && picker->taken < picker->max_nodes &&
           (greedy || missing || !is_done(picker)) &&
           offers[end].choice.seat->node->index ==
               offers[first].choice.seat->node->index + (end - first);
         end++) {
        set_taken(picker, &offers[end], true);
        missing -= ranges_contain(named, offers[end].choice.seat->position);
    }
    if (!missing && is_enough(picker) && meet_quotas(picker, false))
        return true;
    while (end > first)
        set_taken(picker, &offers[--end], false);
    return false;
}

static bool has_quotas(const struct picker *picker)
{
    const Constraint *constraint = picker->variant->constraint;
    return picker->outline->demand.resources->batch_constraint ||
           (constraint && constraint->n_quotas);
}

/* The offers are all found, and in order of index. A quota may need more nodes than the tasks do.
 */
static bool pick_contiguous(struct picker *picker, size_t required)
{
    start_over(picker);
    for (int greedy = 0; greedy <= has_quotas(picker); greedy++) {
        for (size_t first = 0; first < picker->offers->len; first++) {
            if (pick_stretch(picker, first, required, greedy))
                return true;
        }
    }
    return false;
}

static int compare_by_index(const void *left, const void *right)
{
    uint32_t a = ((const struct choice *)left)->seat->node->index;
    uint32_t b = ((const struct choice *)right)->seat->node->index;
    return (a > b) - (a < b);
}

static int compare_by_free_cpus(const void *left, const void *right)
{
    const struct seat *a = ((const struct choice *)left)->seat;
    const struct seat *b = ((const struct choice *)right)->seat;
    uint64_t a_free = (uint64_t)node_free_slots(a->node) * node_cpus_per_slot(a->node->config);
    uint64_t b_free = (uint64_t)node_free_slots(b->node) * node_cpus_per_slot(b->node->config);
    if (a_free != b_free)
        return a_free > b_free ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

static void sort_offers(struct picker *picker, size_t from, GCompareFunc compare)
{
    while (offer_at(picker, picker->offers->len))
        continue;
    if (from < picker->offers->len)
        qsort(offer_at(picker, from), picker->offers->len - from, sizeof(struct offer), compare);
}

static int compare_by_room(const void *left, const void *right)
{
    const struct choice *a = left;
    const struct choice *b = right;
    if (a->load.pooled[0] != b->load.pooled[0])
        return a->load.pooled[0] > b->load.pooled[0] ? -1 : 1;
    if (a->load.tasks != b->load.tasks)
        return a->load.tasks > b->load.tasks ? -1 : 1;
    return (a->seat->position > b->seat->position) - (a->seat->position < b->seat->position);
}

static int compare_by_partner(const void *left, const void *right, void *demand)
{
    uint32_t a = halves_rank(demand, ((const struct choice *)left)->seat->node);
    uint32_t b = halves_rank(demand, ((const struct choice *)right)->seat->node);
    return (a > b) - (a < b);
}

static void pair_offers(struct picker *picker, size_t from)
{
    while (offer_at(picker, picker->offers->len))
        continue;
    g_qsort_with_data(offer_at(picker, from), (int)(picker->offers->len - from),
                      sizeof(struct offer), compare_by_partner, (void *)&picker->outline->demand);
}

static void rank_offers(struct picker *picker, size_t from)
{
    while (offer_at(picker, picker->offers->len))
        continue;
    wishes_rank(&picker->outline->demand, offer_at(picker, from), picker->offers->len - from,
                sizeof(struct offer));
}

static bool pick_a_size(struct picker *picker, size_t required)
{
    const struct demand *demand = &picker->outline->demand;
    const Resources *resources = demand->resources;
    size_t sizes = picker->trial->nodes ? 0 : resources->n_node_counts;
    for (size_t i = 0; i < MAX(sizes, 1); i++) {
        uint32_t size = sizes ? resources->node_counts[wants_most(picker) ? sizes - 1 - i : i]
                              : picker->trial->nodes;
        picker->min_nodes = MAX(size, demand->min_nodes);
        picker->max_nodes = size ? MIN(size, demand->max_nodes) : demand->max_nodes;
        if (picker->min_nodes <= picker->max_nodes &&
            (resources->contiguous ? pick_contiguous : pick_anywhere)(picker, required))
            return true;
    }
    return false;
}

static bool pick(struct picker *picker)
{
    const struct demand *demand = &picker->outline->demand;
    const Resources *resources = demand->resources;
    if (picker->trial->given ? !offer_given(picker, true) : !offer_required(picker))
        return false;
    size_t required = picker->offers->len;
    if (picker->trial->given)
        offer_given(picker, false);
    if (resources->contiguous)
        sort_offers(picker, 0, compare_by_index);
    else if (demand->matrix && picker->search->mode == SEARCH_NOW && !picker->trial->fewest)
        pair_offers(picker, required);
    else if (resources->wishes && resources->wishes->n_order &&
             picker->search->mode == SEARCH_NOW && !picker->trial->fewest)
        rank_offers(picker, required);
    else if (demand->least_loaded_first && picker->search->mode == SEARCH_NOW &&
             !picker->trial->fewest)
        sort_offers(picker, required, compare_by_free_cpus);
    if (pick_a_size(picker, required))
        return true;
    if (resources->contiguous || !has_quotas(picker))
        return false;
    /* The first nodes that met a quota may have been too small. */
    sort_offers(picker, required, compare_by_room);
    return pick_a_size(picker, required);
}

static void keep_taken(struct picker *picker, GArray *choices)
{
    g_array_set_size(choices, 0);
    for (size_t i = 0; i < picker->offers->len; i++) {
        if (offer_at(picker, i)->taken)
            g_array_append_val(choices, offer_at(picker, i)->choice);
    }
    for (size_t i = 1; i < choices->len; i++) {
        const struct choice *choice = &g_array_index(choices, struct choice, i);
        if (compare_by_index(choice - 1, choice) > 0) {
            g_array_sort(choices, compare_by_index);
            return;
        }
    }
}

bool trial_pick(const struct trial *trial, GArray *choices)
{
    g_autoptr(GArray) offers = g_array_new(false, false, sizeof(struct offer));
    struct picker picker = {trial->seats,  trial->outline, trial->variant,
                            trial->search, trial,          .offers = offers};
    if (!trial->given)
        picker.positions = RANGES_OF(trial->variant->suitable);
    heed_packing(&picker);
    if (!pick(&picker))
        return false;
    if (choices)
        keep_taken(&picker, choices);
    return true;
}

static bool try_variants(struct trial trial, bool heeds_network, GArray *choices)
{
    for (size_t i = 0; i < trial.outline->variants->len; i++) {
        trial.variant = &g_array_index(trial.outline->variants, struct variant, i);
        if ((heeds_network ? trial_pick_on_network : trial_pick)(&trial, choices))
            return true;
    }
    return false;
}

/* No node is powered up for a job that fits on the others. */
static bool fits_awake(const struct seats *seats, const struct outline *outline,
                       struct search search, GArray *choices)
{
    search.awake_only = true;
    return try_variants((struct trial){seats, outline, .search = &search}, seats->fabric, choices);
}

bool select_may_fit(const struct seats *seats, const struct outline *outline)
{
    const struct demand *demand = &outline->demand;
    if (!seats_may_have(seats, &outline->need))
        return false;
    if (!demand->whole_nodes || demand->min_nodes == 1 || outline->required->len)
        return true;
    for (size_t i = 0; i < outline->variants->len; i++) {
        const GArray *suitable = g_array_index(outline->variants, struct variant, i).suitable;
        if (seats_count_idle(seats, RANGES_OF(suitable)) >= MIN(demand->min_nodes, UINT16_MAX))
            return true;
    }
    return false;
}

/* Most jobs take the first node that has room, and nothing else has a say. */
static bool takes_any_one_node(const struct seats *seats, const struct outline *outline)
{
    const struct demand *demand = &outline->demand;
    const Resources *resources = demand->resources;
    const struct variant *variant = &g_array_index(outline->variants, struct variant, 0);
    return !seats->fabric && demand->min_nodes == 1 && demand->max_nodes == 1 &&
           !demand->pool_count && !demand->least_loaded_first && !demand->matrix &&
           outline->variants->len == 1 && !outline->required->len && !outline->names_unknown_node &&
           !resources->wishes && !resources->contiguous && !resources->n_node_counts &&
           !resources->batch_constraint && !(variant->constraint && variant->constraint->n_quotas);
}

static bool pick_one(const struct seats *seats, const struct outline *outline,
                     struct search *search, GArray *choices)
{
    const GArray *suitable = g_array_index(outline->variants, struct variant, 0).suitable;
    struct picker picker = {seats, outline, .search = search, .positions = RANGES_OF(suitable)};
    struct offer offer;
    heed_packing(&picker);
    for (const struct seat *seat; (seat = next_seat(&picker));) {
        if (!make_offer(&picker, seat, &offer) ||
            !load_covers(&offer.choice.load, &outline->demand.total))
            continue;
        if (choices)
            g_array_index(g_array_set_size(choices, 1), struct choice, 0) = offer.choice;
        return true;
    }
    return false;
}

bool select_nodes(const struct seats *seats, const struct outline *outline, struct search *search,
                  GArray *choices)
{
    if (search->mode == SEARCH_NOW && !select_may_fit(seats, outline))
        return false;
    if (seats->sleepers && choices && search->mode == SEARCH_NOW &&
        fits_awake(seats, outline, *search, choices))
        return true;
    if (takes_any_one_node(seats, outline))
        return pick_one(seats, outline, search, choices);
    return try_variants((struct trial){seats, outline, .search = search}, seats->fabric, choices);
}

bool select_fits_but_for_network(const struct seats *seats, const struct outline *outline,
                                 struct search *search)
{
    return try_variants((struct trial){seats, outline, .search = search}, false, NULL);
}

bool select_measure(const struct seats *seats, const struct outline *outline, struct search *search,
                    struct choice *offer)
{
    struct offer made;
    bool has_room =
        make_offer(&(struct picker){seats, outline, .search = search}, offer->seat, &made);
    *offer = made.choice;
    return has_room;
}

void select_offers(const struct seats *seats, const struct outline *outline, struct search *search,
                   struct ranges positions, GArray *offers)
{
    struct picker picker = {seats, outline, .search = search, .positions = positions};
    struct offer offer;
    for (const struct seat *seat; (seat = next_seat(&picker));) {
        if (make_offer(&picker, seat, &offer))
            g_array_append_val(offers, offer.choice);
    }
}

bool select_among(const struct seats *seats, const struct outline *outline, const GArray *offers,
                  bool sparing, GArray *choices)
{
    struct trial trial = {seats, outline, .search = &(struct search){.mode = SEARCH_NOW},
                          .given = offers, .fewest = sparing};
    if (!try_variants(trial, seats->fabric, choices))
        return false;
    g_autoptr(GArray) first = g_array_new(false, false, sizeof(struct choice));
    trial.given = first;
    bool heeds_order = !seats->fabric && !outline->demand.resources->contiguous;
    for (size_t low = 1, high = sparing && !heeds_order ? offers->len : 0; low < high;) {
        size_t middle = (low + high) / 2;
        g_array_append_vals(g_array_set_size(first, 0), offers->data, middle);
        if (try_variants(trial, seats->fabric, choices))
            high = middle;
        else
            low = middle + 1;
    }
    return true;
}
