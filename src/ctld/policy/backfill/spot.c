#include "ctld/policy/backfill/spot.h"

#include "ctld/policy/backfill/licences.h"
#include "ctld/policy/backfill/types.h"
#include "ctld/policy/mold/choose.h"
#include "ctld/policy/place/calendar.h"
#include "ctld/policy/reserve/access.h"
#include "ctld/policy/schedule.h"
#include "model/classes.h"

enum {
    MINUTE = 60,
    /* Reservations that repeat may never leave a gap. So many of their edges are tried between two
     * changes of the nodes. */
    MAX_EDGES_TRIED = 32,
};

struct candidate candidate_of(const struct policy *policy, const struct entry *entry,
                              uint32_t order)
{
    const struct job *job = entry->job;
    return (struct candidate){entry->shape,
                              job_spec(job),
                              job->id - job->component,
                              job->uid,
                              job->gid,
                              schedule_time_limit(policy, entry),
                              order,
                              .is_moldable =
                                  entry->shape->outline.demand.is_moldable && !job->components};
}

uint32_t candidate_least_time(const struct candidate *candidate)
{
    uint32_t least = candidate->spec->time_min;
    if (!least)
        return candidate->time_limit;
    least =
        classes_stretch(least, MAX(candidate->shape->outline.demand.most_slowdown, NO_SLOWDOWN));
    return MIN(least, candidate->time_limit);
}

static void add_footings(GArray *footings, const struct holding *holding)
{
    bool has_nodes = *holding->reservation->nodes;
    if (has_nodes)
        g_array_append_vals(footings, &(struct footing){holding, .confined = true}, 1);
    if (!has_nodes ||
        reservation_is(holding->reservation, RESERVATION_FLEXIBLE | RESERVATION_ANY_NODES))
        g_array_append_vals(footings, &(struct footing){holding, .confined = false}, 1);
}

GArray *candidate_footings(const struct policy *policy, const struct candidate *candidate)
{
    const Resources *resources = candidate->shape->resources;
    GArray *footings = g_array_new(false, false, sizeof(struct footing));
    for (size_t i = 0; i < resources->n_reservations; i++) {
        const struct holding *holding = holdings_find(policy->seats, resources->reservations[i]);
        if (holding)
            add_footings(footings, holding);
    }
    if (resources->n_reservations)
        return footings;
    FOR_EACH_HOLDING (holding, policy->seats->holdings) {
        if (reservation_is(holding->reservation, RESERVATION_MAGNETIC) &&
            access_allows_job(policy->state, holding->reservation, candidate->spec,
                              &(struct caller){.uid = candidate->uid, .gid = candidate->gid}))
            add_footings(footings, holding);
    }
    g_array_append_vals(footings, &(struct footing){0}, 1);
    return footings;
}

void spot_init(struct spot *spot)
{
    *spot = (struct spot){.choices = g_array_new(false, false, sizeof(struct choice))};
}

void spot_clear(struct spot *spot)
{
    window_clear(&spot->window);
    g_array_unref(spot->choices);
}

static struct window blind_window(const struct candidate *candidate, struct footing footing,
                                  int64_t from, uint32_t time_limit)
{
    int64_t length = time_limit == TIME_UNLIMITED ? UNLIMITED_PLANNED_SECONDS : time_limit;
    return (struct window){from, from + length, candidate->order, .footing = footing};
}

bool spot_open(const struct policy *policy, const struct candidate *candidate,
               struct footing footing, int64_t from, uint32_t time_limit, struct spot *spot)
{
    window_clear(&spot->window);
    spot->window = blind_window(candidate, footing, from, time_limit);
    spot->window.own_job = from == policy->now ? candidate->job : 0;
    spot->time_limit = time_limit;
    spot->form.shape = NULL;
    window_look(&spot->window, policy->seats, candidate->shape->resources->yields_within);
    return footing_opens(footing, from) == from;
}

struct search spot_search(const struct policy *policy, const struct candidate *candidate,
                          const struct spot *spot)
{
    const struct plan *plan = policy->plan;
    bool heeds_all =
        candidate->order >= plan->next_order && !plan_count_bookings(plan, candidate->job);
    return (struct search){SEARCH_NOW, candidate->uid, .window = &spot->window,
                           .runs_until = heeds_all ? spot->window.until : 0};
}

static bool fits_now(struct policy *policy, const struct candidate *candidate,
                     struct footing footing, uint32_t time_limit, struct spot *spot)
{
    if (!spot_open(policy, candidate, footing, policy->now, time_limit, spot))
        return false;
    struct search search = spot_search(policy, candidate, spot);
    bool fits =
        licences_retry_time(policy, candidate->shape->resources, &spot->window) == policy->now &&
        select_nodes(policy->seats, &candidate->shape->outline, &search, spot->choices);
    spot->met_owner = spot->met_owner || search.met_owner;
    return fits;
}

uint32_t candidate_most_time(const struct policy *policy, const struct candidate *candidate,
                             struct footing footing)
{
    const Reservation *reservation = footing.inside ? footing.inside->reservation : NULL;
    if (!candidate->spec->time_min || !reservation ||
        reservation_is(reservation, RESERVATION_FLEXIBLE))
        return candidate->time_limit;
    int64_t left = calendar_next(reservation, policy->now).until - policy->now;
    return (uint32_t)CLAMP(left - left % MINUTE, candidate_least_time(candidate),
                           candidate->time_limit);
}

/* It grows by whole minutes from the least. */
static bool fits_now_for_longest(struct policy *policy, const struct candidate *candidate,
                                 struct footing footing, struct spot *spot)
{
    uint32_t least = candidate_least_time(candidate);
    uint32_t most = candidate_most_time(policy, candidate, footing);
    if (fits_now(policy, candidate, footing, most, spot))
        return true;
    if (least == most || !fits_now(policy, candidate, footing, least, spot))
        return false;
    uint32_t longest = MAX(MIN(most - 1, UNLIMITED_PLANNED_SECONDS), least);
    uint32_t low = 0;
    for (uint32_t high = (longest - least) / MINUTE; low < high;) {
        uint32_t middle = high - (high - low) / 2;
        if (fits_now(policy, candidate, footing, least + middle * MINUTE, spot))
            low = middle;
        else
            high = middle - 1;
    }
    return fits_now(policy, candidate, footing, least + low * MINUTE, spot);
}

bool spot_find_now(struct policy *policy, const struct candidate *candidate, struct spot *spot)
{
    if (candidate->is_moldable)
        return mold_find_now(policy, candidate, spot);
    if (!policy->seats->holdings->len && !candidate->shape->resources->n_reservations)
        return fits_now_for_longest(policy, candidate, (struct footing){0}, spot);
    g_autoptr(GArray) footings = candidate_footings(policy, candidate);
    for (size_t i = 0; i < footings->len; i++) {
        if (fits_now_for_longest(policy, candidate, g_array_index(footings, struct footing, i),
                                 spot))
            return true;
    }
    return false;
}

/* The next job is often like the last, and cannot start sooner: its sweep goes on from there. */
static struct sweep *sweep_for(struct policy *policy, const struct candidate *candidate,
                               const struct window *window)
{
    struct plan *plan = policy->plan;
    const struct window *last = &plan->swept_window;
    if (plan->sweep && plan->swept_shape == candidate->shape && last->from == window->from &&
        last->until == window->until && last->order == window->order &&
        last->footing.inside == window->footing.inside &&
        last->footing.confined == window->footing.confined)
        return plan->sweep;
    g_clear_pointer(&plan->sweep, sweep_destroy);
    plan->swept_shape = candidate->shape;
    plan->swept_window = *window;
    plan->sweep = sweep_create(policy->seats, &candidate->shape->outline, window, &plan->effort);
    return plan->sweep;
}

/* Returns the spot's start if it fits, and otherwise the next time at which jobs or claims could
 * let it. */
static int64_t try_later(struct policy *policy, const struct candidate *candidate,
                         const struct sweep *sweep, struct spot *spot)
{
    struct window *window = &spot->window;
    int64_t retry = licences_retry_time(policy, candidate->shape->resources, window);
    if (retry != window->from)
        return retry;
    window_narrow(window, sweep_offers(sweep));
    struct search search = {SEARCH_DRAINED, .drained_by = window->from, .window = window};
    bool fits = select_nodes(policy->seats, &candidate->shape->outline, &search, spot->choices);
    uint64_t measured = fits ? spot->choices->len : ranges_size(RANGES_OF(window->open));
    policy->plan->effort += (int64_t)(EFFORT_PER_NODE * (measured + 2) + window->open->len);
    return fits ? window->from : sweep_next_change(sweep);
}

static int64_t find_later_as(struct policy *policy, const struct candidate *candidate,
                             struct footing footing, int64_t from, struct spot *spot)
{
    struct window first = blind_window(candidate, footing, from, candidate_least_time(candidate));
    struct sweep *sweep = sweep_for(policy, candidate, &first);
    int64_t give_up_at = policy->plan->effort + policy->budget.per_plan;
    int64_t time = from;
    for (int edges = 0; policy->plan->effort <= give_up_at;) {
        time = sweep_advance(sweep, footing_opens(footing, time));
        if (time == TIME_NEVER)
            break;
        if (!spot_open(policy, candidate, footing, time, candidate_least_time(candidate), spot))
            continue;
        int64_t next = try_later(policy, candidate, sweep, spot);
        if (next == time)
            return time;
        edges = spot->window.changes_at < next && edges < MAX_EDGES_TRIED ? edges + 1 : 0;
        time = edges ? spot->window.changes_at : next;
    }
    return TIME_NEVER;
}

int64_t spot_find_later(struct policy *policy, const struct candidate *candidate, int64_t from,
                        struct spot *spot)
{
    if (candidate->is_moldable)
        return mold_find_later(policy, candidate, from, spot);
    g_autoptr(GArray) footings = candidate_footings(policy, candidate);
    int64_t earliest = TIME_NEVER;
    struct spot other;
    spot_init(&other);
    for (size_t i = 0; i < footings->len && earliest > from; i++) {
        int64_t start = find_later_as(policy, candidate, g_array_index(footings, struct footing, i),
                                      from, &other);
        if (start >= earliest)
            continue;
        struct spot worse = *spot;
        *spot = other;
        other = worse;
        earliest = start;
    }
    spot_clear(&other);
    return earliest;
}

int64_t spot_find_apart(struct policy *policy, const struct candidate *candidate, int64_t from,
                        struct spot *spot)
{
    g_clear_pointer(&policy->plan->sweep, sweep_destroy);
    int64_t start = spot_find_later(policy, candidate, from, spot);
    g_clear_pointer(&policy->plan->sweep, sweep_destroy);
    return start;
}
