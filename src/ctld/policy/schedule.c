#include "ctld/policy/schedule.h"

#include "ctld/policy/backfill/plan.h"
#include "ctld/policy/billing.h"
#include "ctld/policy/depths.h"
#include "ctld/policy/duties.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/het/start.h"
#include "ctld/policy/place/allocate.h"
#include "ctld/policy/place/holdings.h"
#include "ctld/policy/preempt/preempt.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/steer/steer.h"
#include "model/classes.h"

enum {
    FEW_NODES = 8
};

struct pass {
    struct policy *policy;
    const struct treap_node *done; /* the last shape that is done with; those never move */
    struct spot spot;
    struct way way;         /* in place of the spot's choices, if it has an allocation */
    GPtrArray *passed_over; /* cohorts that are closed until the pass ends */
    GPtrArray *stopped;     /* partitions */
    GPtrArray *behind;      /* shapes that were not tried, since their partitions had stopped */
    uint64_t shapes_left;   /* waiting */
    uint32_t starts;
    bool is_halted;
};

uint32_t schedule_time_limit(const struct policy *policy, const struct entry *entry)
{
    int64_t deadline = job_spec(entry->job)->deadline;
    uint32_t slowdown = entry->shape->outline.demand.most_slowdown;
    uint32_t limit = slowdown ? classes_stretch(entry->time_limit, slowdown) : entry->time_limit;
    return deadline ? (uint32_t)CLAMP(deadline - policy->now, 1, limit) : limit;
}

static void undo_waiting(struct pass *pass)
{
    plan_start_over(pass->policy);
    for (size_t i = 0; i < pass->passed_over->len; i++)
        queue_reopen(pass->policy, pass->passed_over->pdata[i]);
    g_ptr_array_set_size(pass->passed_over, 0);
    g_ptr_array_set_size(pass->stopped, 0);
    g_ptr_array_set_size(pass->behind, 0);
    pass->done = NULL;
    pass->shapes_left = 0;
    pass->policy->passes++;
}

/* Whether starting it can change what the pass has left behind, which must then be done again. Its
 * effect on the plan is left to plan_wants_renewing. */
static bool affects_jobs_ahead(const struct pass *pass, const struct entry *entry)
{
    const struct job *job = entry->job;
    if (job->ticket->entry_count > 1 || pass->way.allocation)
        return true;
    return (pass->stopped->len || pass->policy->preemption) &&
           (job_spec(job)->resources->n_licences || (job->array && job->array->info.throttle) ||
            (plan_has_jobs_ahead(pass->policy) && quota_is_shared(pass->policy, entry)));
}

static Placement placement_on(struct policy *policy, const struct entry *entry,
                              const struct spot *spot, Allocation *allocation)
{
    struct shape *shape = spot_shape(spot, entry->shape);
    const struct demand *demand = &shape->outline.demand;
    const Reservation *reservation = spot_reservation(spot);
    Placement placement = PLACEMENT__INIT;
    placement.partition = demand->partition->name;
    placement.allocation = allocation;
    placement.tres = billing_allocated(policy, shape, placement.allocation);
    placement.time_limit = spot->time_limit;
    placement.reservation = reservation ? reservation->name : "";
    placement.reservation_id = reservation ? reservation->id : 0;
    placement.whole_nodes = demand->whole_nodes;
    placement.owns_nodes = demand->owns_nodes;
    placement.owns_switches = demand->whole_switches;
    placement.shares_cpus = demand->shares_cpus;
    placement.most_slowdown = demand->most_slowdown;
    if (spot->form.shape) {
        placement.molded_size = spot->form.size;
        placement.forgone_size = spot->form.forgone_size;
        placement.forgone_wait = spot->form.forgone_wait;
    }
    return placement;
}

Placement schedule_placement(struct policy *policy, const struct entry *entry,
                             const struct spot *spot, bool as_empty)
{
    const struct outline *outline = &spot_shape(spot, entry->shape)->outline;
    return placement_on(
        policy, entry, spot,
        as_empty ? allocate(outline, spot->choices, true, policy->scratch)
                 : window_allocate(&spot->window, outline, spot->choices, policy->scratch));
}

static void start(struct pass *pass, const struct entry *entry)
{
    struct policy *policy = pass->policy;
    if (policy->steering && !pass->way.allocation)
        steer_choose_nodes(policy, entry, &pass->spot);
    Placement placement = pass->way.allocation
                              ? placement_on(policy, entry, &pass->spot, pass->way.allocation)
                              : schedule_placement(policy, entry, &pass->spot, false);
    if (quota_parks_placed(policy, entry, &placement))
        return;

    const struct job *job = entry->job;
    JobStarted started = JOB_STARTED__INIT;
    started.backfilled = plan_has_jobs_ahead(policy);
    policy->last_pass.backfilled += started.backfilled;
    entry->shape->fitted_in = policy->passes;
    if (affects_jobs_ahead(pass, entry) || plan_wants_renewing(policy))
        undo_waiting(pass);
    if (job_is_array_rest(job))
        job = emit_split(policy, job->array, g_array_index(job->array->pending, uint32_t, 0));
    started.job = job->id;
    started.placement = &placement;
    started.duties = duties_plan(policy, job, &placement);
    if (!pass->way.allocation || preempt_clear_way(policy, job, &placement, &pass->way))
        emit(policy, &RECORD(STARTED, started, &started));
    pass->starts++;
    if (policy->steering && steer_is_tired(policy))
        pass->starts = MAX_STARTS_PER_PASS;
}

static bool fits_nodes_in_service(struct policy *policy, const struct entry *entry)
{
    return entry->job->components ? het_may_claim(policy, entry)
                                  : shape_fits_available(policy, entry->shape);
}

static bool takes_shortest_first(const struct policy *policy)
{
    const Policy *site = site_policy(policy);
    return site->backfill && site->backfill->shortest_first && !site->strict_order;
}

static void stop_if_strict(struct pass *pass, const struct entry *entry)
{
    struct policy *policy = pass->policy;
    struct shape *shape = entry->shape;
    if ((site_policy(policy)->strict_order || takes_shortest_first(policy)) &&
        !shape->resources->n_reservations && !shape_lacking_licence(policy, shape) &&
        fits_nodes_in_service(policy, entry))
        g_ptr_array_add(pass->stopped, (void *)shape->outline.partition);
}

static bool fits_at_best_size(struct pass *pass, const struct entry *entry)
{
    struct policy *policy = pass->policy;
    struct candidate candidate = candidate_of(policy, entry, plan_consult(policy, entry));
    candidate.is_unplanned = !plan_lets_wait(policy, entry);
    return spot_find_now(policy, &candidate, &pass->spot);
}

/* Unless the plan may hinder the entry, the pass's spot must hold the room that it has now. */
static bool fits_around_others(struct pass *pass, const struct entry *entry)
{
    struct policy *policy = pass->policy;
    if (entry->shape->outline.demand.is_moldable)
        return fits_at_best_size(pass, entry);
    bool is_hindered = plan_may_hinder(policy, entry);
    struct candidate candidate =
        candidate_of(policy, entry, is_hindered ? plan_consult(policy, entry) : 0);
    if (is_hindered || policy->seats->holdings->len)
        return spot_find_now(policy, &candidate, &pass->spot);
    return spot_open(policy, &candidate, (struct footing){0}, policy->now, candidate.time_limit,
                     &pass->spot);
}

enum verdict {
    FITS,
    COHORT_WAITS,
    SHAPE_WAITS,
};

/* Until the pass starts over, nodes only fill and later jobs heed more claims. So if nothing sets a
 * job apart from its shape's others, none of those fits for as long as it did not. */
static bool stands_for_its_shape(const struct policy *policy, const struct entry *entry)
{
    return !policy->preemption && entry->job->ticket->entry_count == 1 && !entry->job->components &&
           !job_spec(entry->job)->time_min && !entry->shape->outline.demand.is_moldable &&
           !holdings_are_magnetic(policy->seats);
}

static enum verdict turn_down(struct policy *policy, const struct entry *entry)
{
    struct shape *shape = entry->shape;
    uint32_t time_limit = schedule_time_limit(policy, entry);
    if (shape->refused_in != policy->passes || time_limit < shape->refused_time)
        shape->refused_time = time_limit;
    shape->refused_in = policy->passes;
    return shape->has_had_leaders || shape_has_shorter(shape, shape->refused_time) ? COHORT_WAITS
                                                                                   : SHAPE_WAITS;
}

/* A search that ignores claims may spare the plan, or show that the whole shape must wait. */
static bool is_worth_a_plain_search(const struct policy *policy, const struct entry *entry)
{
    const struct shape *shape = entry->shape;
    return !plan_is_consulted(policy) || !plan_may_hinder(policy, entry) ||
           (shape->fitted_in != policy->passes && shape->outline.demand.min_nodes <= FEW_NODES);
}

static enum verdict try_entry(struct pass *pass, const struct entry *entry)
{
    struct policy *policy = pass->policy;
    struct shape *shape = entry->shape;
    struct search search = {SEARCH_NOW, .uid = entry->job->uid};
    if (shape->blocked_in == policy->release_epoch || shape_lacking_licence(policy, shape))
        return SHAPE_WAITS;
    bool is_typical = stands_for_its_shape(policy, entry);
    if (is_typical && shape->refused_in == policy->passes &&
        schedule_time_limit(policy, entry) >= shape->refused_time)
        return turn_down(policy, entry);
    if (is_typical && !is_worth_a_plain_search(policy, entry)
            ? select_may_fit(policy->seats, &shape->outline)
            : select_nodes(policy->seats, &shape->outline, &search, pass->spot.choices)) {
        pass->spot.met_owner = false;
        if (fits_around_others(pass, entry))
            return FITS;
        shape->fitted_in = 0;
        return is_typical && !pass->spot.met_owner ? turn_down(policy, entry) : COHORT_WAITS;
    }
    if (search.met_owner)
        return COHORT_WAITS;
    shape->blocked_in = policy->release_epoch;
    return SHAPE_WAITS;
}

/* Returns whether the heterogeneous job has started. */
static bool start_together(struct pass *pass, const struct entry *leader)
{
    g_autoptr(GArray) berths = het_fit(pass->policy, leader, plan_consult(pass->policy, leader));
    if (!berths)
        return false;
    bool backfilled = plan_has_jobs_ahead(pass->policy);
    if (backfilled)
        pass->policy->last_pass.backfilled_components += berths->len;
    undo_waiting(pass);
    het_start(pass->policy, berths, backfilled);
    pass->starts = MIN(pass->starts + berths->len, MAX_STARTS_PER_PASS);
    return true;
}

static enum verdict try_any_way(struct pass *pass, const struct entry *entry)
{
    struct policy *policy = pass->policy;
    pass->way.allocation = NULL;
    pass->spot.would_fit = false;
    enum verdict verdict = try_entry(pass, entry);
    if (pass->spot.would_fit)
        return verdict;
    if (verdict == FITS ||
        (preempt_may_help(policy, entry) &&
         preempt_find_way(policy, entry, plan_consult(policy, entry), &pass->spot, &pass->way)))
        return FITS;
    return preempt_may_help_others(policy, entry) ? COHORT_WAITS : verdict;
}

/* Returns whether the shape is done with for this pass. Otherwise the queue has changed. */
static bool try_shape(struct pass *pass, struct shape *shape)
{
    struct policy *policy = pass->policy;
    const struct entry *entry = shape_head(shape);
    if (entry->job->array && array_is_throttled(entry->job->array)) {
        queue_throttle(policy, entry->cohort);
        return false;
    }
    if (quota_parks(policy, entry))
        return false;
    if (g_ptr_array_find(pass->stopped, shape->outline.partition, NULL)) {
        g_ptr_array_add(pass->behind, shape);
        return true;
    }
    policy->last_pass.tried++;
    enum verdict verdict = try_any_way(pass, entry);
    if (verdict == FITS && entry->job->components) {
        if (start_together(pass, entry))
            return false;
    } else if (verdict == FITS) {
        start(pass, entry);
        return false;
    }
    policy->last_pass.waiting++;
    stop_if_strict(pass, entry);
    pass->is_halted = plan_awaits_agents(policy) &&
                      (pass->spot.would_fit || !fits_nodes_in_service(policy, entry));
    if (verdict == SHAPE_WAITS || pass->passed_over->len >= MAX_COHORTS_PASSED_OVER)
        return true;
    g_ptr_array_add(pass->passed_over, entry->cohort);
    plan_note_cohort(policy, entry->cohort);
    queue_close(policy, entry->cohort);
    return false;
}

static int compare_lengths(const void *left, const void *right, void *policy)
{
    const struct entry *a = *(const struct entry *const *)left;
    const struct entry *b = *(const struct entry *const *)right;
    if (a->time_limit != b->time_limit)
        return a->time_limit < b->time_limit ? -1 : 1;
    return entry_compare(policy, a, b);
}

/* The first entry of each cohort behind a job that waits, if its shape may have room. */
static GPtrArray *contenders(struct pass *pass)
{
    struct policy *policy = pass->policy;
    GPtrArray *entries = g_ptr_array_new();
    for (size_t i = 0; i < pass->behind->len && entries->len < MAX_COHORTS_PASSED_OVER; i++) {
        const struct shape *shape = pass->behind->pdata[i];
        if (policy->preemption || shape->blocked_in != policy->release_epoch)
            shape_add_heads(shape, entries, MAX_COHORTS_PASSED_OVER);
    }
    g_ptr_array_sort_with_data(entries, compare_lengths, policy);
    return entries;
}

static bool may_start(struct policy *policy, const struct entry *entry)
{
    return quota_allows(policy, entry, NULL) &&
           !(entry->job->array && array_is_throttled(entry->job->array));
}

/* Returns whether the queue has changed, and then the pass has started over. */
static bool start_shortest(struct pass *pass)
{
    g_autoptr(GPtrArray) entries = contenders(pass);
    for (size_t i = 0; i < entries->len; i++) {
        const struct entry *entry = entries->pdata[i];
        pass->policy->last_pass.tried++;
        entry->shape->refused_in = 0; /* a job that was refused may have heeded more claims */
        if (!may_start(pass->policy, entry) || try_any_way(pass, entry) != FITS)
            continue;
        if (!entry->job->components)
            start(pass, entry);
        else if (!start_together(pass, entry))
            continue;
        undo_waiting(pass);
        return true;
    }
    return false;
}

static bool may_go_on(const struct pass *pass)
{
    return pass->starts < MAX_STARTS_PER_PASS && !pass->is_halted &&
           (pass->policy->preemption || seats_may_have(pass->policy->seats, &(struct room){0}));
}

static enum attempt try_deep_shape(struct shape *shape, void *arg)
{
    struct pass *pass = arg;
    bool waits = try_shape(pass, shape);
    if (!pass->done || !may_go_on(pass))
        return ATTEMPT_STOPS;
    return waits ? ATTEMPT_WAITS : ATTEMPT_CHANGED;
}

/* Returns whether it has left shapes for another pass. */
static bool walk_queue(struct pass *pass)
{
    struct policy *policy = pass->policy;
    uint32_t cursor = 0;
    for (const struct entry *due; (due = preempt_next_due(policy, &cursor));) {
        if (may_start(policy, due) && try_any_way(pass, due) == FITS)
            start(pass, due);
    }
    while (may_go_on(pass)) {
        const struct treap_node *next = pass->done ? treap_next(pass->done) : policy->queue.first;
        if (!next) {
            if (takes_shortest_first(policy) && start_shortest(pass))
                continue;
            break;
        }
        if (!try_shape(pass, shape_at(next)))
            continue;
        pass->done = next;
        plan_note_shape(policy, shape_at(next));
        if (++pass->shapes_left == depths_start(policy) &&
            depths_walk(policy, shape_at(next), try_deep_shape, pass))
            return policy->depths.is_under_way;
    }
    if (pass->starts < MAX_STARTS_PER_PASS)
        depths_forget(policy);
    return false;
}

void schedule_pass(struct policy *policy)
{
    g_autoptr(GPtrArray) passed_over = g_ptr_array_new();
    g_autoptr(GPtrArray) stopped = g_ptr_array_new();
    g_autoptr(GPtrArray) behind = g_ptr_array_new();
    struct pass pass = {policy, .passed_over = passed_over, .stopped = stopped, .behind = behind};
    spot_init(&pass.spot);
    quota_wake(policy);
    bool has_left_shapes = walk_queue(&pass);
    undo_waiting(&pass);
    spot_clear(&pass.spot);
    policy->last_pass.is_cut_short = pass.starts >= MAX_STARTS_PER_PASS;
    policy->pass_needed = has_left_shapes || policy->last_pass.is_cut_short;
    policy->last_pass_time = policy->now;
}
