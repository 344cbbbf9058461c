#include "ctld/policy/place/sweep.h"

#include "ctld/policy/place/claims.h"
#include "ctld/policy/place/fabric.h"
#include "ctld/state/query.h"

/* One node, at the sweep's time. */
struct stall {
    const struct seat *seat;
    struct load load; /* nothing, if it has no room */
    int64_t changes_at;
};

/* It is out of date if its stall now changes at another time. */
struct change {
    int64_t time;
    struct stall *stall;
};

struct sweep {
    const struct seats *seats;
    const struct demand *demand;
    struct window window;
    int64_t *effort;
    struct stall *stalls; /* by position */
    size_t stall_count;
    GArray *changes; /* a heap, whose top is never out of date */
    GArray *offers;
    uint32_t offer_count;
    struct load total;
};

static void push_change(GArray *changes, struct change change)
{
    size_t at = changes->len;
    struct change *heap = (void *)g_array_set_size(changes, at + 1)->data;
    for (; at && heap[(at - 1) / 2].time > change.time; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = change;
}

static void drop_outdated_changes(GArray *changes)
{
    struct change *heap = (void *)changes->data;
    while (changes->len && heap->time != heap->stall->changes_at) {
        size_t at = 0, last = changes->len - 1;
        for (size_t child; (child = 2 * at + 1) < last; at = child) {
            child += child + 1 < last && heap[child + 1].time < heap[child].time;
            if (heap[child].time >= heap[last].time)
                break;
            heap[at] = heap[child];
        }
        heap[at] = heap[last];
        g_array_set_size(changes, last);
    }
}

static int64_t sooner(int64_t best, int64_t time, int64_t after)
{
    return time > after ? MIN(best, time) : best;
}

static int64_t next_change_of(const struct sweep *sweep, const struct seat *seat)
{
    const struct window *window = &sweep->window;
    int64_t next = TIME_NEVER, drained = 0;
    FOR_EACH_TENANT (tenant, seat->node) {
        int64_t end = job_planned_end(tenant->job);
        next = sooner(next, end, window->from);
        drained = MAX(drained, end);
    }
    if (sweep->demand->whole_nodes && drained > window->from)
        return drained;
    FOR_EACH_CLAIM (claim, seat) {
        next = sooner(next, claim->until, window->from);
        next = sooner(next, claim->from - (window->until - window->from), window->from);
    }
    return next;
}

/* Where a job has or wants a whole leaf switch, the node's neighbours matter too. */
static int64_t next_change(const struct sweep *sweep, const struct seat *seat)
{
    const struct fabric *fabric = sweep->seats->fabric;
    const struct hub *leaf = fabric ? fabric_leaf(fabric, seat->position) : NULL;
    if (!leaf || !(leaf->owners || sweep->demand->whole_switches))
        return next_change_of(sweep, seat);
    struct ranges set = RANGES_OF(leaf->positions);
    int64_t next = TIME_NEVER;
    for (size_t i = 0; i < set.count; i += 2) {
        for (uint32_t at = set.bounds[i]; at <= set.bounds[i + 1]; at++) {
            int64_t change = next_change_of(sweep, &sweep->seats->by_position[at]);
            next = MIN(next, change);
        }
    }
    *sweep->effort += (int64_t)ranges_size(set);
    return next;
}

static void count_load(struct sweep *sweep, const struct load *load, uint64_t sign)
{
    sweep->offer_count += load->tasks ? (uint32_t)sign : 0;
    sweep->total.tasks += sign * load->tasks;
    for (size_t i = 0; i < MAX_POOLS; i++)
        sweep->total.pooled[i] += sign * load->pooled[i];
}

static void visit(struct sweep *sweep, struct stall *stall)
{
    const struct seat *seat = stall->seat;
    bool had_room = stall->load.tasks;
    count_load(sweep, &stall->load, UINT64_MAX);
    if (!select_measure_later(seat, sweep->demand, &sweep->window, sweep->window.from,
                              &stall->load))
        stall->load = (struct load){0};
    count_load(sweep, &stall->load, 1);
    if (had_room != (stall->load.tasks > 0))
        (had_room ? ranges_remove : ranges_add)(sweep->offers, seat->position, seat->position);

    int64_t before = stall->changes_at;
    stall->changes_at = next_change(sweep, seat);
    if (stall->changes_at != TIME_NEVER && stall->changes_at != before)
        push_change(sweep->changes, (struct change){stall->changes_at, stall});
    drop_outdated_changes(sweep->changes);
    size_t users = (size_t)EFFORT_PER_TENANT * seat->node->tenants->len +
                   (seat->claims ? seat->claims->len : 0);
    *sweep->effort += (int64_t)(EFFORT_PER_NODE + users);
}

static GArray *suitable_positions(const struct outline *outline, const struct window *window)
{
    g_autoptr(GArray) all = ranges_create();
    for (size_t i = 0; i < outline->variants->len; i++)
        ranges_add_all(all,
                       RANGES_OF(g_array_index(outline->variants, struct variant, i).suitable));
    if (window->footing.confined)
        return ranges_intersect(RANGES_OF(all), RANGES_OF(window->footing.inside->nodes));
    if (ranges_size(RANGES_OF(outline->required)) >= outline->demand.max_nodes)
        return ranges_intersect(RANGES_OF(all), RANGES_OF(outline->required));
    return g_steal_pointer(&all);
}

/* A sweep is bound by memory, since each part of a node leads to the next. */
static void fetch_ahead(const struct seats *seats, uint32_t at)
{
    const struct seat *seat = &seats->by_position[at];
    if (at + 8 >= seats->count)
        return;
    __builtin_prefetch(seat[8].node);
    __builtin_prefetch(seat[6].node->tenants);
    __builtin_prefetch(seat[6].node->config);
    __builtin_prefetch(seat[4].node->tenants->data);
    FOR_EACH_TENANT (tenant, seat[2].node) {
        __builtin_prefetch(&tenant->job->progress.completing);
        __builtin_prefetch(&tenant->job->placement);
    }
    FOR_EACH_TENANT (tenant, seat[1].node)
        __builtin_prefetch(&tenant->job->placement->time_limit);
}

struct sweep *sweep_create(const struct seats *seats, const struct outline *outline,
                           const struct window *window, int64_t *effort)
{
    g_autoptr(GArray) positions = suitable_positions(outline, window);
    struct ranges set = RANGES_OF(positions);
    struct sweep *sweep = g_new(struct sweep, 1);
    *sweep = (struct sweep){
        .seats = seats,
        .demand = &outline->demand,
        .window = {window->from, window->until, window->order, .footing = window->footing},
        .stalls = g_new0(struct stall, ranges_size(set) + 1),
        .changes = g_array_new(false, false, sizeof(struct change)),
        .offers = ranges_create(),
    };
    sweep->effort = effort;
    for (size_t i = 0; i < set.count; i += 2) {
        for (uint32_t at = set.bounds[i]; at <= set.bounds[i + 1]; at++) {
            fetch_ahead(seats, at);
            if (!seats->by_position[at].available)
                continue;
            struct stall *stall = &sweep->stalls[sweep->stall_count++];
            stall->seat = &seats->by_position[at];
            visit(sweep, stall);
        }
    }
    return sweep;
}

void sweep_destroy(struct sweep *sweep)
{
    g_array_unref(sweep->offers);
    g_array_unref(sweep->changes);
    g_free(sweep->stalls);
    g_free(sweep);
}

static struct stall *first_change(const struct sweep *sweep)
{
    return sweep->changes->len ? g_array_index(sweep->changes, struct change, 0).stall : NULL;
}

int64_t sweep_next_change(const struct sweep *sweep)
{
    const struct stall *stall = first_change(sweep);
    return stall ? stall->changes_at : TIME_NEVER;
}

static bool could_be_enough(const struct sweep *sweep)
{
    const struct demand *demand = sweep->demand;
    for (size_t i = 0; i < MAX_POOLS; i++) {
        if (sweep->total.pooled[i] < demand->total.pooled[i])
            return false;
    }
    return sweep->total.tasks >= demand->total.tasks && sweep->offer_count >= demand->min_nodes;
}

int64_t sweep_advance(struct sweep *sweep, int64_t time)
{
    struct window *window = &sweep->window;
    for (time = MAX(time, window->from); time != TIME_NEVER; time = sweep_next_change(sweep)) {
        window->until += time - window->from;
        window->from = time;
        while (sweep_next_change(sweep) <= time)
            visit(sweep, first_change(sweep));
        if (could_be_enough(sweep))
            break;
    }
    return time;
}

struct ranges sweep_offers(const struct sweep *sweep)
{
    return RANGES_OF(sweep->offers);
}

static int compare_with_stall(const void *seat, const void *stall)
{
    uint32_t a = ((const struct seat *)seat)->position;
    uint32_t b = ((const struct stall *)stall)->seat->position;
    return (a > b) - (a < b);
}

void sweep_revisit(struct sweep *sweep, const struct seat *seat)
{
    struct stall *stall =
        bsearch(seat, sweep->stalls, sweep->stall_count, sizeof *stall, compare_with_stall);
    if (stall)
        visit(sweep, stall);
}
