#include "ctld/test/oracle.h"

#include "ctld/policy/limits.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/place/claims.h"
#include "ctld/policy/place/fabric.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/test/quotas.h"
#include "ctld/test/ranking.h"
#include "model/expression.h"

static bool is_reserved(const struct oracle_bid *bid)
{
    return *job_spec(bid->job)->reservation;
}

static int compare_bids(const void *left, const void *right)
{
    const struct oracle_bid *a = left;
    const struct oracle_bid *b = right;
    if (is_reserved(a) != is_reserved(b))
        return is_reserved(a) ? -1 : 1;
    if (a->partition->config->tier != b->partition->config->tier)
        return a->partition->config->tier > b->partition->config->tier ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    if (a->since != b->since)
        return a->since < b->since ? -1 : 1;
    return a->job == b->job ? (int)a->order - (int)b->order : job_compare_age(a->job, b->job);
}

static bool has_licences(const struct state *state, const Resources *resources)
{
    for (size_t i = 0; i < resources->n_licences; i++) {
        const struct licence *licence = state_licence(state, resources->licences[i]->name);
        if (licence->used + resources->licences[i]->count > licence->total)
            return false;
    }
    return true;
}

static void bid_clear(void *data)
{
    struct oracle_bid *bid = data;
    if (bid->shape.resources)
        outline_clear(&bid->shape.outline);
    g_free(bid->shape.requested);
}

static GArray *collect_bids(const struct rig *rig)
{
    GArray *bids = g_array_new(false, false, sizeof(struct oracle_bid));
    g_array_set_clear_func(bids, bid_clear);
    FOR_EACH_JOB (job, rig->state->jobs) {
        const JobSpec *spec = job_spec(job);
        if (!job_is_waiting(job) || job->progress.hold || job_earliest_start(job) > rig->now ||
            dependency_evaluate(spec->dependency, job->term_states) != TERM_STATE__MET ||
            (job->array && array_is_throttled(job->array)))
            continue;
        for (size_t i = 0; i < spec->n_partitions; i++) {
            struct oracle_bid bid = {job, state_partition(rig->state, spec->partitions[i]), i,
                                     .since = ranking_since(rig, job)};
            bid.rank = ranking_rank(rig, job, bid.partition);
            g_array_append_val(bids, bid);
        }
    }
    g_array_sort(bids, compare_bids);
    return bids;
}

/* Its index says that every node has every room, so that none is skipped. */
static struct seats *unindexed_seats(const struct rig *rig)
{
    struct seats *seats = seats_create(rig->state);
    for (size_t i = 0; i < 2 * (size_t)seats->leaves; i++) {
        bool exists = i < seats->leaves + seats->count;
        seats->tree[i] = (struct room){
            exists ? UINT32_MAX : 0, UINT16_MAX, 1, UINT64_MAX, UINT64_MAX, TIME_NEVER};
    }
    for (uint32_t i = 0; i < seats->count; i++) {
        const struct node *node = seats->by_position[i].node;
        seats->by_position[i].available =
            node_is_in_service(node) && nodes_presence(rig->policy, node)->responding;
        if (seats->fabric)
            fabric_refresh(seats->fabric, &seats->by_position[i]);
    }
    return seats;
}

static bool is_allowed(struct oracle *oracle, struct oracle_bid *bid)
{
    const JobSpec *spec = job_spec(bid->job);
    bid->shape = (struct shape){.resources = spec->resources, .least_nodes = 1, .fits_ever = true};
    outline_init(&bid->shape.outline, oracle->seats, spec->resources, bid->partition);
    return limits_obstacle(oracle->rig->policy, spec, &bid->shape) == REASON__NONE &&
           quotas_allow(oracle->rig, bid->job, bid->partition, NULL);
}

/* It is planned only once a later job has room, since that is slow. */
struct laggards {
    GPtrArray *bids;
    size_t planned;
    GPtrArray *stopped; /* partitions */
    size_t excused;     /* the index of a bid that is tried although its partition has stopped */
};

static bool takes_shortest_first(const struct rig *rig)
{
    const Policy *site = rig->cluster->policy;
    return site->backfill && site->backfill->shortest_first && !site->strict_order;
}

static bool try_bid(struct oracle *oracle, struct oracle_bid *bid, struct laggards *laggards)
{
    const struct outline *outline = &bid->shape.outline;
    struct search now = {SEARCH_NOW, .uid = bid->job->uid};
    struct search some_day = {SEARCH_DRAINED, .drained_by = TIME_NEVER};
    if (!is_allowed(oracle, bid) || !select_nodes(oracle->seats, outline, &some_day, NULL))
        return false;
    /* The second takes none of the first's short cuts. */
    if (!oracle->seats->fabric)
        g_assert_cmpint(select_nodes(oracle->seats, outline, &now, NULL), ==,
                        select_fits_but_for_network(oracle->seats, outline, &now));
    bool licensed = has_licences(oracle->rig->state, bid->shape.resources);
    bool excused = bid == &g_array_index(oracle->bids, struct oracle_bid, laggards->excused);
    if (licensed && (excused || !g_ptr_array_find(laggards->stopped, bid->partition, NULL)) &&
        select_nodes(oracle->seats, outline, &now, NULL)) {
        while (laggards->planned < laggards->bids->len)
            oracle_book(oracle, laggards->bids->pdata[laggards->planned++]);
        if (oracle_fits_now(oracle, bid))
            return true;
    }
    g_ptr_array_add(laggards->bids, bid);
    if ((oracle->rig->cluster->policy->strict_order || takes_shortest_first(oracle->rig)) &&
        licensed && !is_reserved(bid))
        g_ptr_array_add(laggards->stopped, (void *)bid->partition);
    return false;
}

static struct oracle *decide(const struct rig *rig, size_t excused)
{
    struct oracle *oracle = g_new(struct oracle, 1);
    *oracle = (struct oracle){rig,
                              arena_create(),
                              unindexed_seats(rig),
                              collect_bids(rig),
                              g_array_new(false, false, sizeof(struct oracle_booking)),
                              .placement = PLACEMENT__INIT};
    g_autoptr(GPtrArray) bids = g_ptr_array_new();
    g_autoptr(GPtrArray) stopped = g_ptr_array_new();
    struct laggards laggards = {bids, .stopped = stopped, .excused = excused};
    for (size_t i = 0; !oracle->next && i < oracle->bids->len; i++) {
        struct oracle_bid *bid = &g_array_index(oracle->bids, struct oracle_bid, i);
        oracle->next = try_bid(oracle, bid, &laggards) ? bid->job : NULL;
    }
    return oracle;
}

struct oracle *oracle_decide(const struct rig *rig)
{
    struct oracle *best = decide(rig, 0); /* nothing can have stopped the first */
    size_t count = best->next || !takes_shortest_first(rig) ? 0 : best->bids->len;
    uint32_t shortest = 0;
    for (size_t i = 1; i < count; i++) {
        const struct oracle_bid *bid = &g_array_index(best->bids, struct oracle_bid, i);
        uint32_t limit = terms_time_limit(rig->policy, job_spec(bid->job), bid->partition);
        if (best->next && limit >= shortest)
            continue;
        struct oracle *other = decide(rig, i);
        bool starts = other->next;
        oracle_destroy(starts ? best : other);
        best = starts ? other : best;
        shortest = starts ? limit : shortest;
    }
    return best;
}

void oracle_destroy(struct oracle *oracle)
{
    for (size_t i = 0; i < oracle->bookings->len; i++) {
        struct oracle_booking *booking = &g_array_index(oracle->bookings, struct oracle_booking, i);
        window_clear(&booking->window);
        g_array_unref(booking->choices);
    }
    for (uint32_t i = 0; i < oracle->seats->count; i++)
        g_clear_pointer(&oracle->seats->by_position[i].claims, g_array_unref);
    g_array_unref(oracle->bookings);
    g_array_unref(oracle->bids);
    seats_destroy(oracle->seats);
    arena_destroy(oracle->arena);
    g_free(oracle);
}
