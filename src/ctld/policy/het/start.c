#include "ctld/policy/het/start.h"

#include "ctld/policy/duties.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/het/life.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/reason.h"
#include "ctld/policy/reserve/obstacle.h"
#include "ctld/policy/schedule.h"

struct arranger {
    struct policy *policy;
    const struct entry *leader;
    het_test *test;
    void *arg;
    GPtrArray *closed; /* seats that are kept for one component */
};

static void close_seat(struct arranger *arranger, uint32_t position)
{
    struct seat *seat = &arranger->policy->seats->by_position[position];
    if (!seat->available)
        return;
    seat->available = false;
    seats_refresh(arranger->policy->seats, seat);
    g_ptr_array_add(arranger->closed, seat);
}

static void reopen_from(struct arranger *arranger, guint first)
{
    for (guint i = first; i < arranger->closed->len; i++) {
        struct seat *seat = arranger->closed->pdata[i];
        seat->available = true;
        seats_refresh(arranger->policy->seats, seat);
    }
    g_ptr_array_set_size(arranger->closed, (int)first);
}

static void close_required(struct arranger *arranger, const struct entry *entry)
{
    struct ranges required = RANGES_OF(entry->shape->outline.required);
    for (size_t i = 0; i < required.count; i += 2) {
        for (uint32_t at = required.bounds[i]; at <= required.bounds[i + 1]; at++)
            close_seat(arranger, at);
    }
}

static bool try_entries(struct arranger *arranger, struct berth *berth)
{
    if (berth->entry == arranger->leader)
        return arranger->test(berth->entry, &berth->spot, arranger->arg);
    FOR_EACH_ENTRY (entry, berth->entry->job->ticket) {
        berth->entry = entry;
        if (entry->obstacle == REASON__NONE && arranger->test(entry, &berth->spot, arranger->arg))
            return true;
    }
    return false;
}

/* It keeps off the nodes that those after it require. */
static bool place(struct arranger *arranger, GArray *berths, guint index)
{
    struct berth *berth = &g_array_index(berths, struct berth, index);
    guint taken = arranger->closed->len;
    for (guint i = index + 1; i < berths->len; i++)
        close_required(arranger, g_array_index(berths, struct berth, i).entry);
    bool fits = try_entries(arranger, berth);
    reopen_from(arranger, taken);
    for (guint i = 0; fits && i < berth->spot.choices->len; i++)
        close_seat(arranger, g_array_index(berth->spot.choices, struct choice, i).seat->position);
    return fits;
}

static uint64_t count_suitable(const struct berth *berth)
{
    const GArray *variants = berth->entry->shape->outline.variants;
    uint64_t most = 0;
    for (guint i = 0; i < variants->len; i++)
        most =
            MAX(most, ranges_size(RANGES_OF(g_array_index(variants, struct variant, i).suitable)));
    return most;
}

static int compare_offsets(const void *a, const void *b)
{
    return ((const struct berth *)a)->entry->job->component -
           ((const struct berth *)b)->entry->job->component;
}

static int compare_freedom(const void *a, const void *b)
{
    uint64_t left = count_suitable(a), right = count_suitable(b);
    return left == right ? compare_offsets(a, b) : (left > right) - (left < right);
}

static void berth_clear(void *berth)
{
    spot_clear(&((struct berth *)berth)->spot);
}

/* The component that the fewest nodes suit chooses first. */
GArray *het_arrange(struct policy *policy, const struct entry *leader, het_test *test, void *arg)
{
    g_autoptr(GArray) berths = g_array_new(false, false, sizeof(struct berth));
    g_array_set_clear_func(berths, berth_clear);
    for (uint32_t i = 0; i < leader->job->components; i++) {
        struct berth berth = {
            .entry = i ? reason_best_entry(job_component(policy->state, leader->job, i)) : leader};
        spot_init(&berth.spot);
        g_array_append_val(berths, berth);
    }
    g_array_sort(berths, compare_freedom);
    g_autoptr(GPtrArray) closed = g_ptr_array_new();
    struct arranger arranger = {policy, leader, test, arg, closed};
    bool fits = true;
    for (guint i = 0; fits && i < berths->len; i++)
        fits = place(&arranger, berths, i);
    reopen_from(&arranger, 0);
    g_array_sort(berths, compare_offsets);
    return fits ? g_steal_pointer(&berths) : NULL;
}

static bool fits_when_empty(const struct entry *entry, struct spot *spot, void *arg)
{
    const struct policy *policy = arg;
    struct search search = {SEARCH_DRAINED, .drained_by = TIME_NEVER};
    spot->time_limit = schedule_time_limit(policy, entry);
    return select_nodes(policy->seats, &entry->shape->outline, &search, spot->choices);
}

/* Each component counts toward the limits of those after it. */
static bool place_within_limits(struct policy *policy, GArray *berths, bool as_empty)
{
    struct berth *all = (struct berth *)(void *)berths->data;
    guint count = 0;
    for (; count < berths->len; count++) {
        struct berth *berth = &all[count];
        berth->placement = schedule_placement(policy, berth->entry, &berth->spot, as_empty);
        if (!quota_allows(policy, berth->entry, &berth->placement))
            break;
        quota_pledge(policy, berth->entry->job, &berth->placement, policy->now, 1);
    }
    for (guint i = 0; i < count; i++)
        quota_pledge(policy, all[i].entry->job, &all[i].placement, policy->now, -1);
    return count == berths->len;
}

struct attempt {
    struct policy *policy;
    uint32_t order;
    int64_t from;
    int64_t latest; /* of the components' starts */
};

static bool fits_around_claims(const struct entry *entry, struct spot *spot, void *arg)
{
    const struct attempt *attempt = arg;
    struct candidate candidate = candidate_of(attempt->policy, entry, attempt->order);
    return spot_find_now(attempt->policy, &candidate, spot);
}

GArray *het_fit(struct policy *policy, const struct entry *leader, uint32_t order)
{
    g_autoptr(GArray) berths =
        het_arrange(policy, leader, fits_around_claims, &(struct attempt){policy, .order = order});
    return berths && place_within_limits(policy, berths, false) ? g_steal_pointer(&berths) : NULL;
}

void het_start(struct policy *policy, const GArray *berths, bool backfilled)
{
    uint32_t leader = g_array_index(berths, struct berth, 0).entry->job->id;
    for (guint i = 0; i < berths->len; i++) {
        JobStarted started = JOB_STARTED__INIT;
        started.job = leader + i;
        started.backfilled = backfilled;
        started.placement = &g_array_index(berths, struct berth, i).placement;
        started.duties =
            duties_plan(policy, state_job(policy->state, started.job), started.placement);
        emit(policy, &RECORD(STARTED, started, &started));
    }
}

bool het_may_claim(struct policy *policy, const struct entry *leader)
{
    g_autoptr(GArray) berths = het_arrange(policy, leader, fits_when_empty, policy);
    return berths && place_within_limits(policy, berths, true);
}

static bool fits_later(const struct entry *entry, struct spot *spot, void *arg)
{
    struct attempt *attempt = arg;
    struct candidate candidate = candidate_of(attempt->policy, entry, attempt->order);
    int64_t start = spot_find_apart(attempt->policy, &candidate, attempt->from, spot);
    attempt->latest = MAX(attempt->latest, start);
    return start != TIME_NEVER;
}

/* Each round starts from the latest component of the last, until they agree. */
GArray *het_plan(struct policy *policy, const struct entry *leader)
{
    enum {
        MAX_ROUNDS = 16
    };
    struct attempt attempt = {policy, UINT32_MAX, .latest = policy->now + 1};
    bool may_claim = het_may_claim(policy, leader);
    for (int round = 0; may_claim && round < MAX_ROUNDS; round++) {
        attempt.from = attempt.latest;
        g_autoptr(GArray) berths = het_arrange(policy, leader, fits_later, &attempt);
        if (!berths || attempt.latest == attempt.from)
            return g_steal_pointer(&berths);
    }
    return NULL;
}

static const struct job *first_unready(const struct policy *policy, const struct job *job)
{
    for (uint32_t i = 0; i < job->components; i++) {
        const struct job *other = job_component(policy->state, job, i);
        if (!het_is_ready(policy, other))
            return other;
    }
    return NULL;
}

const struct job *het_queued_leader(const struct policy *policy, const struct job *job)
{
    return first_unready(policy, job) ? NULL : job_component(policy->state, job, 0);
}

struct probe {
    struct seats *seats;
    const struct job *last;
};

static bool fits_now(const struct entry *entry, struct spot *spot, void *arg)
{
    struct probe *probe = arg;
    probe->last = entry->job;
    struct search search = {SEARCH_NOW, .uid = entry->job->uid};
    return select_nodes(probe->seats, &entry->shape->outline, &search, spot->choices);
}

static char *describe_keeper(struct policy *policy, const struct job *leader)
{
    for (uint32_t i = 0; i < leader->components; i++) {
        if (obstacle_of(policy, reason_best_entry(job_component(policy->state, leader, i))).reason)
            return g_strdup_printf(
                "its components start together, and a reservation keeps %u+%u waiting", leader->id,
                i);
    }
    return g_strdup("the nodes that have room for it are kept for jobs ahead of it");
}

char *het_describe_obstacle(struct policy *policy, const struct job *job)
{
    const struct job *leader = job_component(policy->state, job, 0);
    const struct job *unready = first_unready(policy, job);
    if (unready)
        return g_strdup_printf("its components start together, and %u+%u cannot start yet",
                               leader->id, unready->component);
    g_autoptr(GArray) later =
        het_arrange(policy, reason_best_entry(leader), fits_when_empty, policy);
    if (!later)
        return g_strdup("each component needs nodes of its own, and too few are in service");
    if (!place_within_limits(policy, later, true))
        return g_strdup("its components together are over a limit of their account or QOS");
    struct probe probe = {.seats = policy->seats};
    g_autoptr(GArray) berths = het_arrange(policy, reason_best_entry(leader), fits_now, &probe);
    if (berths)
        return describe_keeper(policy, leader);
    return g_strdup_printf("its components start together, each on nodes of its own, and there is "
                           "no room for %u+%u",
                           leader->id, probe.last->component);
}
