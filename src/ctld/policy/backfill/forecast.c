#include "ctld/policy/backfill/forecast.h"

#include "ctld/policy/backfill/plan.h"
#include "ctld/policy/backfill/types.h"
#include "ctld/policy/place/claims.h"
#include "ctld/policy/predict/estimate.h"
#include "ctld/policy/queue.h"

enum {
    /* Priorities change with time alone. */
    MAX_AGE_SECONDS = 30,
    DAY_SECONDS = 24 * 3600,
};

struct forecasts {
    GHashTable *by_job;
    struct purse purse;
    uint64_t changes; /* of the policy, when they were made */
    uint64_t passes;
    int64_t good_until;
};

static void forecast_destroy(void *forecast)
{
    g_free(((struct forecast *)forecast)->nodes);
    g_free(forecast);
}

void forecasts_destroy(struct forecasts *forecasts)
{
    g_hash_table_unref(forecasts->by_job);
    g_free(forecasts);
}

/* A later time rests on the guess for a job that has no limit. */
static bool is_foreseeable(const struct policy *policy, int64_t start)
{
    return start < policy->now + UNLIMITED_PLANNED_SECONDS / 2;
}

/* The job keeps its earliest. */
static void note(struct policy *policy, const struct job *job, int64_t start,
                 const GPtrArray *seats, uint32_t count)
{
    struct forecasts *forecasts = policy->plan->forecasts;
    const struct forecast *known =
        g_hash_table_lookup(forecasts->by_job, GUINT_TO_POINTER(job->id));
    if (known && known->start <= start)
        return;
    g_autoptr(GPtrArray) nodes = g_ptr_array_sized_new(count);
    for (size_t i = 0; i < count; i++)
        g_ptr_array_add(nodes, ((const struct seat *)seats->pdata[i])->node);
    GString *text = g_string_new(NULL);
    nodes_format(nodes, text);
    struct forecast forecast = {start, g_string_free(text, false)};
    g_hash_table_insert(forecasts->by_job, GUINT_TO_POINTER(job->id),
                        g_memdup2(&forecast, sizeof forecast));
    forecasts->good_until = MIN(forecasts->good_until, start);
}

static void note_spot(struct policy *policy, const struct entry *entry, const struct spot *spot)
{
    g_autoptr(GPtrArray) seats = g_ptr_array_new();
    for (size_t i = 0; i < spot->choices->len; i++)
        g_ptr_array_add(seats, (void *)g_array_index(spot->choices, struct choice, i).seat);
    note(policy, entry->job, spot->window.from, seats, seats->len);
}

/* A job is booked in one partition, and starts in whichever has room first. */
static void note_other_partitions(struct policy *policy, const struct booking *booking)
{
    FOR_EACH_ENTRY (entry, booking->entry->job->ticket) {
        if (entry == booking->entry || !entry->cohort || entry->job->components ||
            policy->plan->effort > policy->budget.per_plan)
            continue;
        struct candidate candidate = candidate_of(policy, entry, booking->order);
        struct spot spot;
        spot_init(&spot);
        if (spot_find_later(policy, &candidate, policy->now + 1, &spot) != TIME_NEVER)
            note_spot(policy, entry, &spot);
        spot_clear(&spot);
    }
}

static void plan_whole_queue(struct policy *policy, bool takes_notes)
{
    struct plan *plan = policy->plan;
    struct walk *walk = walk_create(policy);
    for (const struct treap_node *at = policy->queue.first; at; at = treap_next(at))
        walk_add_shape(walk, shape_at(at));
    plan_erase(policy);
    plan_extend(policy, walk, NULL, takes_notes ? note_spot : NULL);
    walk_destroy(walk);
    for (size_t i = 0; takes_notes && i < plan->bookings->len; i++) {
        const struct booking *booking = plan->bookings->pdata[i];
        note(policy, booking->part->job, booking->from, booking->seats, booking->own_seats);
        note_other_partitions(policy, booking);
    }
    g_clear_pointer(&plan->sweep, sweep_destroy);
}

static void set_foresight(struct policy *policy, bool is_on)
{
    GHashTableIter running;
    g_hash_table_iter_init(&running, policy->state->active_jobs);
    for (struct job *job; g_hash_table_iter_next(&running, (void **)&job, NULL);)
        job->foreseen_run =
            is_on && job->progress.state == JOB_STATE__RUNNING ? estimate_now(policy, job) : 0;
    policy->plan->is_foresight = is_on;
}

/* The plan that jobs are kept to goes by limits. Returns the effort. */
static int64_t forecast_by_predictions(struct policy *policy)
{
    plan_erase(policy);
    set_foresight(policy, true);
    plan_whole_queue(policy, true);
    int64_t effort = policy->plan->effort;
    plan_erase(policy);
    set_foresight(policy, false);
    return effort + (int64_t)EFFORT_PER_NODE * g_hash_table_size(policy->state->active_jobs);
}

static struct forecasts *refresh(struct policy *policy)
{
    struct plan *plan = policy->plan;
    if (!plan->forecasts) {
        plan->forecasts = g_new0(struct forecasts, 1);
        plan->forecasts->by_job = g_hash_table_new_full(NULL, NULL, NULL, forecast_destroy);
    }
    struct forecasts *forecasts = plan->forecasts;
    bool is_good = forecasts->changes == policy->changes && forecasts->passes == policy->passes &&
                   policy->now < forecasts->good_until;
    if (is_good || !purse_has_credit(&forecasts->purse, policy))
        return forecasts;
    g_hash_table_remove_all(forecasts->by_job);
    forecasts->changes = policy->changes;
    forecasts->passes = policy->passes;
    forecasts->good_until = policy->now + MAX_AGE_SECONDS;
    if (site_policy(policy)->prediction)
        forecasts->purse.credit -= forecast_by_predictions(policy);
    plan_whole_queue(policy, !site_policy(policy)->prediction);
    forecasts->purse.credit -= plan->effort + (int64_t)EFFORT_PER_NODE * policy->queued_shapes;
    return forecasts;
}

const struct forecast *forecast_of(struct policy *policy, const struct job *job)
{
    const struct forecast *forecast =
        g_hash_table_lookup(refresh(policy)->by_job, GUINT_TO_POINTER(job->id));
    bool is_reserved = job_spec(job)->resources->n_reservations;
    return forecast && (is_reserved || is_foreseeable(policy, forecast->start)) ? forecast : NULL;
}

bool forecast_needs_seat(struct policy *policy, const struct seat *seat)
{
    if (!policy->queued)
        return false;
    refresh(policy);
    FOR_EACH_CLAIM (claim, seat) {
        if (claim->from < policy->now + DAY_SECONDS)
            return true;
    }
    return false;
}

static bool claims_any(const struct booking *booking, const struct outline *outline)
{
    for (size_t v = 0; v < outline->variants->len; v++) {
        const GArray *suitable = g_array_index(outline->variants, struct variant, v).suitable;
        for (size_t i = 0; i < booking->seats->len; i++) {
            const struct seat *seat = booking->seats->pdata[i];
            if (ranges_contain(RANGES_OF(suitable), seat->position) && seat->node->free_slots->len)
                return true;
        }
    }
    return false;
}

const struct job *forecast_first_in_way(struct policy *policy, const struct entry *entry)
{
    refresh(policy);
    const GPtrArray *bookings = policy->plan->bookings;
    for (size_t i = 0; i < bookings->len; i++) {
        const struct booking *booking = bookings->pdata[i];
        if (entry_compare(policy, booking->entry, entry) >= 0)
            break;
        if (claims_any(booking, &entry->shape->outline) ||
            (entry->shape->resources->n_licences && booking->part->shape->resources->n_licences))
            return booking->entry->job;
    }
    return NULL;
}

uint32_t forecast_order(struct policy *policy, const struct entry *entry)
{
    refresh(policy);
    for (size_t i = 0; i < policy->plan->bookings->len; i++) {
        const struct booking *booking = policy->plan->bookings->pdata[i];
        if (entry_compare(policy, booking->entry, entry) >= 0)
            return booking->order;
    }
    return UINT32_MAX;
}

/* Outside the plan, the effort is not the plan's. */
static int64_t find_apart(struct policy *policy, const struct candidate *candidate, int64_t from,
                          struct spot *spot)
{
    int64_t effort = policy->plan->effort;
    int64_t start = spot_find_apart(policy, candidate, MAX(from, policy->now + 1), spot);
    policy->plan->effort = effort;
    return start;
}

static uint32_t order_after_tier(const struct plan *plan, const struct shape *shape)
{
    for (size_t i = 0; i < plan->bookings->len; i++) {
        const struct booking *booking = plan->bookings->pdata[i];
        const struct shape *other = booking->entry->shape;
        if (!other->resources->n_reservations &&
            (shape->resources->n_reservations ||
             other->outline.partition->config->tier < shape->outline.partition->config->tier))
            return booking->order;
    }
    return UINT32_MAX;
}

int64_t forecast_newcomer(struct policy *policy, struct candidate candidate, struct spot *spot)
{
    refresh(policy);
    candidate.order = order_after_tier(policy->plan, candidate.shape);
    if (candidate.spec->begin_time <= policy->now && spot_find_now(policy, &candidate, spot))
        return policy->now;
    return find_apart(policy, &candidate, candidate.spec->begin_time, spot);
}

int64_t forecast_alone(struct policy *policy, const struct entry *entry)
{
    struct candidate candidate = candidate_of(policy, entry, 0);
    struct spot spot;
    spot_init(&spot);
    int64_t start = spot_find_now(policy, &candidate, &spot)
                        ? policy->now
                        : find_apart(policy, &candidate, 0, &spot);
    spot_clear(&spot);
    return is_foreseeable(policy, start) ? start : 0;
}
