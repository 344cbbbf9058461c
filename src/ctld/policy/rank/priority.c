#include "ctld/policy/rank/priority.h"

#include <math.h>

#include "ctld/policy/billing.h"
#include "ctld/policy/predict/order.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/policy/rank/accrual.h"
#include "ctld/policy/rank/factors.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/steer/steer.h"
#include "ctld/policy/timers.h"
#include "ctld/state/ledger.h"

/* Where priorities that count down begin. */
#define TOP_PRIORITY INT64_C(0xffff0000)
#define MAX_PRIORITY (UINT32_MAX - 2)
#define MAX_SUM 1e15

enum {
    COHORTS_RANKED_PER_RUN = 2000,
    DEFAULT_PERIOD_SECONDS = 300,
};

static void on_period(struct policy *policy, struct timer *timer G_GNUC_UNUSED)
{
    policy->ranking->due = true;
}

void priority_init(struct policy *policy)
{
    policy->ranking = g_new(struct ranking, 1);
    *policy->ranking = (struct ranking){
        .timer.fire = on_period,
        .peaks = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref),
        .capacities = g_ptr_array_new_with_free_func(g_free),
    };
}

void priority_clear(struct policy *policy)
{
    timer_clear(&policy->ranking->timer);
    g_clear_pointer(&policy->ranking->shares, shares_destroy);
    g_hash_table_unref(policy->ranking->peaks);
    g_ptr_array_unref(policy->ranking->capacities);
    g_clear_pointer(&policy->ranking, g_free);
}

void priority_rearrange(struct policy *policy)
{
    const PriorityRules *rules = state_priority_rules(policy->state);
    policy->ranking->weighted = rules->age_weight || rules->association_weight ||
                                rules->fair_share_weight || rules->partition_weight ||
                                rules->qos_weight || factors_need_tres(rules);
    policy->ranking->due = true;
    factors_measure_cluster(policy);
}

static void calculate(struct policy *policy)
{
    struct ranking *ranking = policy->ranking;
    const PriorityRules *rules = state_priority_rules(policy->state);
    ranking->due = false;
    ranking->time = policy->now;
    factors_measure_accounts(policy);
    g_clear_pointer(&ranking->shares, shares_destroy);
    if (rules->fair_share_weight) {
        ranking->shares = shares_create(policy->state, policy->now);
        factors_note_peaks(policy);
    }
    bool drifts = rules->age_weight || rules->fair_share_weight;
    uint32_t period = drifts ? MAX(rules->period, 1) : 0;
    if (order_is_predictive(policy)) {
        ranking->overdue_since = policy->now - order_patience(policy);
        period = period ? period : MIN(order_patience(policy), DEFAULT_PERIOD_SECONDS);
    }
    if (steer_orders(policy)) {
        uint32_t own = steer_begin_round(policy);
        period = period ? period : own;
    }
    timer_set(policy, &ranking->timer, period ? policy->now + period : TIME_NEVER);
    policy->ranking_round++;
    policy->pass_needed |= policy->queued != 0; /* see priority_may_plan */
}

/* A new calculation waits for the last to be finished, so that a pass comes between them. */
bool priority_catch_up(struct policy *policy)
{
    if (policy->ranking->due && queue_is_ranked(policy))
        calculate(policy);
    if (!queue_is_ranked(policy))
        g_ptr_array_set_size(policy->partition_heads, 0);
    queue_rank_some(policy, COHORTS_RANKED_PER_RUN);
    return queue_is_ranked(policy);
}

bool priority_is_behind(const struct policy *policy)
{
    return policy->ranking->due || !queue_is_ranked(policy);
}

const struct shares *priority_shares(struct policy *policy)
{
    struct ranking *ranking = policy->ranking;
    const PriorityRules *rules = state_priority_rules(policy->state);
    /* Where they have no weight, nothing keeps them up to date. */
    if (ranking->shares && !rules->fair_share_weight &&
        policy->now - ranking->shares->time >= rules->period)
        g_clear_pointer(&ranking->shares, shares_destroy);
    if (!ranking->shares)
        ranking->shares = shares_create(policy->state, policy->now);
    return ranking->shares;
}

int64_t priority_since(const struct policy *policy, const struct job *job)
{
    if (!state_priority_rules(policy->state)->age_weight && !order_is_predictive(policy))
        return 0;
    return job->ticket->awaits_accrual ? TIME_NEVER : accrual_start(policy, job);
}

static double exact_rank(const struct policy *policy, const struct bid_terms *bid,
                         PriorityFactors *factors)
{
    const JobSpec *spec = job_spec(bid->job);
    /* Every lower rank is shown as 1 too, so a priority that is fixed at 1 passes none of them. */
    if (spec->priority)
        return spec->priority == 1 ? 0 : spec->priority;
    double base = policy->ranking->weighted ? factors_sum(policy, bid, factors) : 0;
    if (site_policy(policy)->priority_by_id)
        base = (double)(TOP_PRIORITY - (int64_t)bid->job->serial);
    return CLAMP(base, -MAX_SUM, MAX_SUM) + spec->site_factor - spec->nice;
}

static int64_t rank_of(const struct policy *policy, struct bid_terms bid)
{
    return (int64_t)floor(exact_rank(policy, &bid, NULL));
}

static struct bid_terms terms_of_entry(const struct policy *policy, const struct entry *entry)
{
    bool needs_tres = factors_need_tres(state_priority_rules(policy->state));
    return (struct bid_terms){entry->job, entry->shape->outline.partition,
                              needs_tres ? billing_requested(policy, entry->shape) : NULL,
                              entry->time_limit};
}

/* Of a job that has no entries. */
static struct bid_terms terms_of_job(const struct policy *policy, const struct job *job)
{
    const Placement *placement = job->placement;
    const struct partition *partition = state_partition(
        policy->state, placement ? placement->partition : job_spec(job)->partitions[0]);
    return (struct bid_terms){job, partition, placement ? placement->tres : NULL,
                              placement ? job_time_limit(job) : TIME_UNLIMITED};
}

int64_t entry_rank(const struct policy *policy, const struct entry *entry)
{
    return rank_of(policy, terms_of_entry(policy, entry));
}

static bool keeps_its_priority(const struct policy *policy, const struct job *job)
{
    bool follows = state_priority_rules(policy->state)->recalculate_running && job_holds_nodes(job);
    return job->placement && job->placement->priority && !job_spec(job)->priority && !follows;
}

int64_t job_rank(const struct policy *policy, const struct job *job)
{
    if (keeps_its_priority(policy, job))
        return job->placement->priority;
    if (!job->ticket->entry_count)
        return rank_of(policy, terms_of_job(policy, job));
    int64_t best = INT64_MIN;
    FOR_EACH_ENTRY (entry, job->ticket) {
        int64_t rank = entry_rank(policy, entry);
        best = MAX(best, rank);
    }
    return best;
}

static uint32_t shown(const struct job *job, int64_t rank)
{
    if (job->progress.hold || !job_holds_cpus(job))
        return 0;
    return (uint32_t)CLAMP(rank, 1, MAX_PRIORITY);
}

uint32_t entry_priority(const struct policy *policy, const struct entry *entry)
{
    return shown(entry->job, entry_rank(policy, entry));
}

uint32_t job_priority(const struct policy *policy, const struct job *job)
{
    return shown(job, job_rank(policy, job));
}

static uint32_t least_planned(const struct qos *qos)
{
    return qos ? qos->config->least_planned_priority : 0;
}

static uint32_t least_planned_in(const struct association *association)
{
    while (association && !association->config->has_least_planned_priority)
        association = association->parent;
    return association ? association->config->least_planned_priority : 0;
}

bool priority_may_plan(const struct policy *policy, const struct entry *entry)
{
    const struct state *state = policy->state;
    uint32_t least =
        least_planned(state_qos_named(state, entry->shape->outline.partition->config->qos));
    if (!least)
        least = least_planned(job_qos(state, entry->job));
    if (!least)
        least = least_planned_in(job_association(state, entry->job));
    return !least || entry_priority(policy, entry) >= least;
}

void priority_explain(const struct policy *policy, const struct job *job, const struct entry *entry,
                      PriorityRow *row, Arena *arena)
{
    struct bid_terms bid = entry ? terms_of_entry(policy, entry) : terms_of_job(policy, job);
    if (!job_spec(job)->priority) {
        row->factors = arena_message(arena, &priority_factors__descriptor);
        row->factors->tres =
            arena_new(arena, double, state_priority_rules(policy->state)->n_tres_weights);
    }
    double exact = exact_rank(policy, &bid, row->factors);
    row->exact = CLAMP(exact, 1, MAX_PRIORITY);
    row->priority = (uint32_t)row->exact;
}

/* A task that has just been split off has no entries. */
static uint32_t priority_at_start(struct policy *policy, const struct job *job,
                                  const struct partition *partition)
{
    struct entry entry = {(struct job *)job,
                          .time_limit = terms_time_limit(policy, job_spec(job), partition)};
    if (!factors_need_tres(state_priority_rules(policy->state)))
        return shown(job, rank_of(policy, (struct bid_terms){job, partition, NULL, 0}));
    entry.shape = terms_acquire_job_shape(policy, job, partition);
    uint32_t priority = entry_priority(policy, &entry);
    shape_release(policy, entry.shape);
    return priority;
}

static Charge *charge_for(struct policy *policy, const struct job *job,
                          const struct partition *partition)
{
    const struct qos *own = job_qos(policy->state, job);
    const struct qos *partitions = state_qos_named(policy->state, partition->config->qos);
    if (!own && !partitions && !job_spec(job)->association_id)
        return NULL;
    Charge *charge = arena_message(policy->scratch, &charge__descriptor);
    charge->association = job_spec(job)->association_id;
    charge->qos = job_spec(job)->qos_id;
    charge->partition_qos = partitions && partitions != own ? partitions->config->id : 0;
    charge->factor = qos_usage_factor(own);
    return charge;
}

void priority_foresee(struct policy *policy, Record *record)
{
    if (record->what_case == RECORD__WHAT_ACCOUNTS || record->what_case == RECORD__WHAT_USAGE_SET ||
        record->what_case == RECORD__WHAT_USAGE_ELSEWHERE)
        policy->ranking->due = true;
    if (record->what_case != RECORD__WHAT_STARTED)
        return;
    const struct job *job = state_job(policy->state, record->started->job);
    Placement *placement = record->started->placement;
    const struct partition *partition = state_partition(policy->state, placement->partition);
    placement->priority = priority_at_start(policy, job, partition);
    placement->charge = charge_for(policy, job, partition);
}
