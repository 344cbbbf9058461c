#include "ctld/policy/backfill/plan.h"

#include "ctld/policy/backfill/forecast.h"
#include "ctld/policy/backfill/spot.h"
#include "ctld/policy/backfill/types.h"
#include "ctld/policy/het/start.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/place/allocate.h"
#include "ctld/policy/place/claims.h"
#include "ctld/policy/place/fabric.h"
#include "ctld/policy/predict/estimate.h"
#include "ctld/policy/predict/order.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/timers.h"
#include "model/backfill.h"

enum {
    EFFORT_PER_ENTRY = 20,
    MUSTER_SECONDS = 10,
};

/* Bookings are counted by each of these. A tally's key is its kind, above its subject. */
enum tally_kind {
    OF_JOB,
    OF_ARRAY,
    OF_USER,
    OF_PARTITION,
    OF_USER_IN_PARTITION,
    OF_ASSOCIATION,
    TALLY_KINDS,
};

static const Backfill *settings_of(const struct policy *policy)
{
    static const Backfill defaults = BACKFILL_DEFAULTS;
    const Backfill *settings = site_policy(policy)->backfill;
    return settings && !policy->plan->is_foresight ? settings : &defaults;
}

static void *tally_key(enum tally_kind kind, uint64_t subject)
{
    return GSIZE_TO_POINTER((uint64_t)kind << 60 | subject);
}

static guint hash_tally(const void *key)
{
    return (guint)(GPOINTER_TO_SIZE(key) * 31 + (GPOINTER_TO_SIZE(key) >> 32) * 1000003);
}

static uint32_t tally_of(const struct plan *plan, const void *key)
{
    return GPOINTER_TO_UINT(g_hash_table_lookup(plan->tallies, key));
}

struct allowance {
    void *key;
    uint32_t most; /* UINT32_MAX: any number */
};

static uint32_t or_any(uint32_t setting)
{
    return setting ? setting : UINT32_MAX;
}

static struct allowance allowance_of(const struct policy *policy, const struct entry *entry,
                                     enum tally_kind kind)
{
    const Backfill *settings = settings_of(policy);
    const struct job *job = entry->job;
    uint64_t partition = entry->shape->outline.partition->index;
    uint32_t array = job->array ? job->array->info.id : 0;
    uint32_t association = job_spec(job)->association_id;
    const uint64_t subjects[] = {job->id,    array, job->uid, partition, partition << 32 | job->uid,
                                 association};
    const uint32_t most[] = {UINT32_MAX,
                             array ? settings->per_array : UINT32_MAX,
                             or_any(settings->per_user),
                             or_any(settings->per_partition),
                             or_any(settings->per_user_partition),
                             or_any(association ? settings->per_association : 0)};
    return (struct allowance){tally_key(kind, subjects[kind]), most[kind]};
}

static void count_booking(struct policy *policy, const struct entry *entry, int change)
{
    for (enum tally_kind kind = 0; kind < TALLY_KINDS; kind++) {
        struct allowance allowance = allowance_of(policy, entry, kind);
        if (kind == OF_JOB || allowance.most != UINT32_MAX)
            g_hash_table_insert(policy->plan->tallies, allowance.key,
                                GUINT_TO_POINTER(tally_of(policy->plan, allowance.key) + change));
    }
}

uint32_t plan_count_bookings(const struct plan *plan, uint32_t job)
{
    return plan->bookings->len ? tally_of(plan, tally_key(OF_JOB, job)) : 0;
}

static bool is_past_allowance(const struct policy *policy, const struct entry *entry)
{
    const struct array *array = entry->job->array;
    for (enum tally_kind kind = OF_ARRAY; kind < TALLY_KINDS; kind++) {
        struct allowance allowance = allowance_of(policy, entry, kind);
        if (kind == OF_ARRAY && array && array->info.throttle)
            allowance.most = MIN(allowance.most,
                                 array->info.throttle - MIN(array->active, array->info.throttle));
        if (allowance.most != UINT32_MAX && tally_of(policy->plan, allowance.key) >= allowance.most)
            return true;
    }
    return false;
}

static void claim_seat(struct policy *policy, struct booking *booking, const struct window *window,
                       uint32_t position, const struct demand *demand, const struct load *load)
{
    struct seat *seat = &policy->seats->by_position[position];
    struct claim claim = {window->from, window->until, booking->order, booking->entry->job->id,
                          .pool = footing_pool(window->footing)};
    claims_add(policy->seats, seat, claim, demand, load);
    if (policy->plan->sweep)
        sweep_revisit(policy->plan->sweep, seat);
    g_ptr_array_add(booking->seats, seat);
}

static void claim_rest_of_leaves(struct policy *policy, struct booking *booking,
                                 const struct window *window)
{
    g_autoptr(GArray) rest = ranges_create();
    const struct seat *const *own = (const struct seat *const *)booking->seats->pdata;
    for (size_t i = 0; i < booking->own_seats; i++)
        ranges_add_all(rest,
                       RANGES_OF(fabric_leaf(policy->seats->fabric, own[i]->position)->positions));
    for (size_t i = 0; i < booking->own_seats; i++)
        ranges_remove(rest, own[i]->position, own[i]->position);
    struct ranges set = RANGES_OF(rest);
    for (size_t i = 0; i < set.count; i += 2) {
        for (uint32_t at = set.bounds[i]; at <= set.bounds[i + 1]; at++)
            claim_seat(policy, booking, window, at, &booking->part->shape->outline.demand,
                       &(struct load){0});
    }
}

static void book(struct policy *policy, const struct entry *entry, const struct entry *part,
                 const struct spot *spot)
{
    struct plan *plan = policy->plan;
    const struct window *window = &spot->window;
    const struct demand *demand = &spot_shape(spot, part->shape)->outline.demand;
    const struct load *loads = allocate_loads(demand, spot->choices, policy->scratch);
    struct booking *booking = g_new(struct booking, 1);
    *booking = (struct booking){entry,
                                part,
                                plan->next_order++,
                                window->from,
                                window->until,
                                window->footing.inside,
                                g_ptr_array_new(),
                                spot->choices->len,
                                standing_of(policy, entry)};
    for (size_t i = 0; i < spot->choices->len; i++)
        claim_seat(policy, booking, window,
                   g_array_index(spot->choices, struct choice, i).seat->position, demand,
                   &loads[i]);
    if (demand->whole_switches && policy->seats->fabric)
        claim_rest_of_leaves(policy, booking, window);
    g_ptr_array_add(plan->bookings, booking);
    if (part->shape->resources->n_licences)
        g_ptr_array_add(plan->licensed, booking);
    count_booking(policy, entry, 1);
}

static void booking_destroy(struct policy *policy, struct booking *booking)
{
    for (size_t i = 0; i < booking->seats->len; i++)
        claims_remove(policy->seats, booking->seats->pdata[i], booking->order);
    g_ptr_array_unref(booking->seats);
    g_free(booking);
}

void plan_erase(struct policy *policy)
{
    struct plan *plan = policy->plan;
    for (size_t i = plan->bookings->len; i-- > 0;)
        booking_destroy(policy, plan->bookings->pdata[i]);
    g_ptr_array_set_size(plan->bookings, 0);
    g_ptr_array_set_size(plan->licensed, 0);
    g_hash_table_remove_all(plan->tallies);
    plan->next_order = 0;
    plan->effort = 0;
}

static bool is_full(const struct policy *policy)
{
    const struct plan *plan = policy->plan;
    const Backfill *settings = settings_of(policy);
    uint64_t in_partitions =
        (uint64_t)or_any(settings->per_partition) * policy->state->partitions->len;
    return plan->bookings->len >= MIN(settings->depth, in_partitions) ||
           plan->effort > policy->budget.per_plan;
}

static bool is_too_young(const struct policy *policy, const struct job *job)
{
    uint32_t age = settings_of(policy)->min_age;
    return age && MAX(job->progress.eligible_time, job_spec(job)->begin_time) + age > policy->now;
}

static bool is_late(const struct policy *policy, int64_t start)
{
    return settings_of(policy)->window && start > policy->now + settings_of(policy)->window;
}

static void plan_components(struct policy *policy, const struct entry *leader)
{
    g_autoptr(GArray) berths = is_past_allowance(policy, leader) ? NULL : het_plan(policy, leader);
    for (size_t i = 0; berths && i < berths->len; i++) {
        const struct berth *berth = &g_array_index(berths, struct berth, i);
        if (!is_late(policy, berth->spot.window.from))
            book(policy, leader, berth->entry, &berth->spot);
    }
}

static bool may_claim(struct policy *policy, const struct entry *entry)
{
    const Backfill *settings = settings_of(policy);
    return !entry->shape->resources->claims_nothing &&
           (!settings->min_priority || entry_priority(policy, entry) >= settings->min_priority) &&
           priority_may_plan(policy, entry) &&
           (policy->plan->is_foresight || order_may_plan(policy, entry)) &&
           quota_allows(policy, entry, NULL);
}

/* Books its job, or the first tasks of its array. False if none of its cohort can follow. */
static bool plan_entry(struct policy *policy, const struct entry *entry, struct spot *spot,
                       late_handler *on_late)
{
    const struct job *job = entry->job;
    if (!may_claim(policy, entry))
        return false;
    if (plan_count_bookings(policy->plan, job->id) || is_too_young(policy, job))
        return true;
    if (job->components) {
        plan_components(policy, entry);
        return true;
    }
    struct candidate candidate = candidate_of(policy, entry, UINT32_MAX);
    if (policy->plan->is_foresight && job_spec(job)->predicted_time)
        candidate.time_limit = MIN(candidate.time_limit, estimate_now(policy, job));
    uint64_t tasks = job_is_array_rest(job) ? ranges_size(RANGES_OF(job->array->pending)) : 1;
    for (; tasks && !is_full(policy); tasks--) {
        if (is_past_allowance(policy, entry) || !shape_fits_available(policy, entry->shape))
            return false;
        int64_t start = spot_find_later(policy, &candidate, policy->now + 1, spot);
        if (start != TIME_NEVER && is_late(policy, start) && on_late)
            on_late(policy, entry, spot);
        if (start == TIME_NEVER || is_late(policy, start))
            return false;
        book(policy, entry, entry, spot);
    }
    return true;
}

static const struct standing *last_booked(const struct plan *plan)
{
    const GPtrArray *bookings = plan->bookings;
    return bookings->len ? &((const struct booking *)bookings->pdata[bookings->len - 1])->standing
                         : NULL;
}

void plan_extend(struct policy *policy, struct walk *walk, const struct standing *end,
                 late_handler *on_late)
{
    struct plan *plan = policy->plan;
    const struct standing *last = last_booked(plan);
    if (is_full(policy) || (last && end && compare_standings(end, last) <= 0))
        return;
    struct spot spot;
    spot_init(&spot);
    for (const struct standing *next; !is_full(policy) && (next = walk_peek(walk)) &&
                                      (!end || compare_standings(next, end) < 0);) {
        plan->effort += EFFORT_PER_ENTRY;
        if (last && compare_standings(next, last) > 0)
            last = NULL;
        walk_step(walk, last || plan_entry(policy, next->entry, &spot, on_late));
    }
    spot_clear(&spot);
    g_clear_pointer(&plan->sweep, sweep_destroy);
}

bool purse_has_credit(struct purse *purse, const struct policy *policy)
{
    const struct budget *budget = &policy->budget;
    int64_t seconds = CLAMP(policy->now - purse->filled_at, 0, 3600);
    purse->credit = MIN(purse->credit + seconds * budget->per_second, budget->per_second);
    purse->filled_at = policy->now;
    return purse->credit > 0;
}

static uint32_t order_of(const struct policy *policy, const struct standing *standing)
{
    const GPtrArray *bookings = policy->plan->bookings;
    size_t low = 0;
    for (size_t high = bookings->len; low < high;) {
        size_t middle = (low + high) / 2;
        if (compare_standings(&((const struct booking *)bookings->pdata[middle])->standing,
                              standing) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < bookings->len ? ((const struct booking *)bookings->pdata[low])->order : UINT32_MAX;
}

uint32_t plan_consult(struct policy *policy, const struct entry *entry)
{
    struct plan *plan = policy->plan;
    if (!plan->left_waiting)
        return 0;
    if (!plan->is_consulted) {
        bool renews = purse_has_credit(&plan->purse, policy);
        if (renews)
            plan_erase(policy);
        timer_set(policy, &plan->timer, renews ? TIME_NEVER : policy->now + 1);
    }
    plan->is_consulted = true;
    int64_t before = plan->effort;
    const struct cohort *cohort = entry->cohort;
    bool is_ranked = cohort && cohort_is_open(cohort) && cohort->best.entry == entry;
    struct standing standing = is_ranked ? cohort->best : standing_of(policy, entry);
    plan_extend(policy, plan->walk, &standing, NULL);
    plan->purse.credit -= plan->effort - before;
    policy->last_pass.planned = plan->bookings->len;
    return order_of(policy, &standing);
}

bool plan_lets_wait(struct policy *policy, const struct entry *entry)
{
    struct plan *plan = policy->plan;
    return purse_has_credit(&plan->purse, policy) ? may_claim(policy, entry)
                                                  : plan_count_bookings(plan, entry->job->id) > 0;
}

bool plan_looks_as_far(const struct policy *policy, int64_t start)
{
    return !is_late(policy, start);
}

int64_t plan_begin_aside(const struct policy *policy)
{
    return policy->plan->effort;
}

void plan_end_aside(struct policy *policy, int64_t began)
{
    policy->plan->purse.credit -= policy->plan->effort - began;
    policy->plan->effort = began;
}

void plan_look_again(struct policy *policy, int64_t time)
{
    struct timer *timer = &policy->plan->second_look;
    if (!timer->place || time < timer->time)
        timer_set(policy, timer, time);
}

bool plan_wants_renewing(struct policy *policy)
{
    struct plan *plan = policy->plan;
    if (!plan->is_consulted || !purse_has_credit(&plan->purse, policy))
        return false;
    plan->purse.credit -= EFFORT_PER_ENTRY * plan->left_waiting; /* they are all tried again */
    return true;
}

/* Partitions may share a bit, which only costs a plan that was not needed. */
static uint64_t bit_of(uint32_t partition)
{
    return UINT64_C(1) << partition % 64;
}

static uint64_t overlaps_of(const struct policy *policy, uint32_t partition)
{
    const GPtrArray *sets = policy->seats->partitions;
    uint64_t *bits = &policy->plan->overlaps[partition];
    for (uint32_t other = *bits ? 0 : sets->len; other-- > 0;) {
        g_autoptr(GArray) both = ranges_intersect(RANGES_OF((GArray *)sets->pdata[partition]),
                                                  RANGES_OF((GArray *)sets->pdata[other]));
        *bits |= both->len || other == partition ? bit_of(other) : 0;
    }
    return *bits;
}

static bool reaches_beyond_partition(const struct shape *shape)
{
    return shape->has_had_leaders || shape->outline.demand.whole_switches;
}

bool plan_may_hinder(const struct policy *policy, const struct entry *entry)
{
    const struct shape *shape = entry->shape;
    return policy->plan->left_waiting &&
           (reaches_beyond_partition(shape) || shape->resources->n_licences ||
            policy->plan->waiting_in & overlaps_of(policy, shape->outline.partition->index));
}

bool plan_is_consulted(const struct policy *policy)
{
    return policy->plan->is_consulted;
}

static void note_waiting(struct plan *plan, const struct shape *shape)
{
    plan->left_waiting++;
    plan->waiting_in |=
        reaches_beyond_partition(shape) ? UINT64_MAX : bit_of(shape->outline.partition->index);
}

void plan_note_shape(struct policy *policy, const struct shape *shape)
{
    walk_add_shape(policy->plan->walk, shape);
    note_waiting(policy->plan, shape);
}

void plan_note_cohort(struct policy *policy, const struct cohort *cohort)
{
    walk_add_cohort(policy->plan->walk, cohort);
    note_waiting(policy->plan, cohort->shape);
}

bool plan_has_jobs_ahead(const struct policy *policy)
{
    return policy->plan->left_waiting;
}

void plan_start_over(struct policy *policy)
{
    walk_reset(policy->plan->walk);
    policy->plan->left_waiting = 0;
    policy->plan->waiting_in = 0;
    policy->plan->is_consulted = false;
}

void plan_forget_job(struct policy *policy, const struct job *job)
{
    struct plan *plan = policy->plan;
    uint32_t leader = job->id - job->component;
    for (size_t i = 0; plan && plan_count_bookings(plan, leader);) {
        struct booking *booking = plan->bookings->pdata[i];
        if (booking->entry->job->id != leader) {
            i++;
            continue;
        }
        count_booking(policy, booking->entry, -1);
        g_ptr_array_remove(plan->licensed, booking);
        booking_destroy(policy, g_ptr_array_steal_index(plan->bookings, i));
    }
}

static bool lacks_agent(const struct policy *policy)
{
    for (uint32_t at = 0; at < policy->seats->count; at++) {
        const struct node *node = policy->seats->by_position[at].node;
        if (node->status->registered && node_is_in_service(node) && !node->status->power &&
            !nodes_presence(policy, node)->machine)
            return true;
    }
    return false;
}

bool plan_awaits_agents(struct policy *policy)
{
    struct muster *muster = &policy->plan->muster;
    int64_t end = policy->start_time + MUSTER_SECONDS;
    if (policy->now >= end)
        return false;
    if (muster->counted_in != policy->availability_epoch + 1)
        muster->lacks_agent = lacks_agent(policy);
    muster->counted_in = policy->availability_epoch + 1;
    if (muster->lacks_agent)
        timer_set(policy, &muster->timer, end);
    return muster->lacks_agent;
}

static void ask_for_pass(struct policy *policy, struct timer *timer G_GNUC_UNUSED)
{
    policy->pass_needed = true;
}

void plan_init(struct policy *policy)
{
    policy->plan = g_new(struct plan, 1);
    *policy->plan = (struct plan){
        .timer.fire = ask_for_pass,
        .muster.timer.fire = ask_for_pass,
        .second_look.fire = ask_for_pass,
        .bookings = g_ptr_array_new(),
        .licensed = g_ptr_array_new(),
        .tallies = g_hash_table_new(hash_tally, NULL),
        .walk = walk_create(policy),
        .overlaps = g_new0(uint64_t, policy->state->partitions->len),
    };
}

void plan_clear(struct policy *policy)
{
    struct plan *plan = policy->plan;
    plan_erase(policy);
    timer_set(policy, &plan->timer, TIME_NEVER);
    timer_set(policy, &plan->muster.timer, TIME_NEVER);
    timer_set(policy, &plan->second_look, TIME_NEVER);
    g_clear_pointer(&plan->forecasts, forecasts_destroy);
    walk_destroy(plan->walk);
    g_free(plan->overlaps);
    g_hash_table_unref(plan->tallies);
    g_ptr_array_unref(plan->licensed);
    g_ptr_array_unref(plan->bookings);
    g_clear_pointer(&policy->plan, g_free);
}
