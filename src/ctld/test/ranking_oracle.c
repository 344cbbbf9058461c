/* Usage is added up a second at a time, for each association alone. Fair Tree compares each pair
 * of users by the levels on their ways down from the root. */
#include <math.h>
#include <string.h>

#include "ctld/policy/billing.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/policy/rank/factors.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/shapes.h"
#include "ctld/state/ledger.h"
#include "ctld/test/ranking.h"
#include "model/expression.h"

enum {
    MAX_IDS = 64
};

static struct books {
    int64_t time;
    int64_t changed_time; /* when something last called for a calculation */
    double own[MAX_IDS];
    double calculated[MAX_IDS]; /* `own`, at the last calculation */
    double factors[MAX_IDS];    /* from that; negative until one is asked for */
} books;

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_ASSOCIATION(name, state)                                    \
    for (const struct association *name = state_association(state, 1); name; \
         name = state_association(state, name->config->id + 1))
/* NOLINTEND(bugprone-macro-parentheses) */

void ranking_open_books(void)
{
    books = (struct books){.time = RIG_START_TIME};
}

static void add_up_to(const struct state *state, int64_t time)
{
    double half_life = state_priority_rules(state)->half_life;
    double kept = half_life > 0 ? pow(0.5, 1 / half_life) : 1;
    double counted = half_life > 0 ? (1 - kept) * half_life / G_LN2 : 1;
    for (; books.time < time; books.time++) {
        for (size_t id = 0; id < MAX_IDS; id++)
            books.own[id] *= kept;
        FOR_EACH_JOB (job, state->jobs) {
            if (job->progress.state == JOB_STATE__RUNNING && job_spec(job)->association_id)
                books.own[job_spec(job)->association_id] +=
                    counted * job->placement->charge->factor *
                    (double)tres_count(job->placement->tres, TRES_BILLING);
        }
    }
}

static void follow_calculation(const struct rig *rig)
{
    if (rig->policy->ranking->time < books.time)
        return;
    add_up_to(rig->state, rig->policy->ranking->time);
    for (size_t id = 0; id < MAX_IDS; id++) {
        books.calculated[id] = books.own[id];
        books.factors[id] = -1;
    }
}

static bool is_within(const struct association *association, const struct association *top)
{
    return association && (association == top || is_within(association->parent, top));
}

void ranking_note_record(const struct rig *rig, const Record *record)
{
    follow_calculation(rig);
    add_up_to(rig->state, record->time);
    if (record->what_case == RECORD__WHAT_STARTED && record->started->placement->charge)
        g_assert_cmpfloat(
            record->started->placement->charge->factor, ==,
            qos_usage_factor(job_qos(rig->state, state_job(rig->state, record->started->job))));
    if (record->what_case == RECORD__WHAT_ACCOUNTS || record->what_case == RECORD__WHAT_USAGE_SET)
        books.changed_time = record->time;
    if (record->what_case != RECORD__WHAT_USAGE_SET || !record->usage_set->association)
        return;
    FOR_EACH_ASSOCIATION(association, rig->state)
    {
        if (is_within(association, state_association(rig->state, record->usage_set->association)))
            books.own[association->config->id] = 0;
    }
    books.own[record->usage_set->association] = record->usage_set->used[0]->value;
}

static double usage_of(const struct state *state, const struct association *top, const double *own)
{
    double sum = 0;
    FOR_EACH_ASSOCIATION(association, state)
    sum += is_within(association, top) ? own[association->config->id] : 0;
    return sum;
}

static const struct association *pool_of(const struct association *association)
{
    const struct association *pool = association->parent;
    return pool && pool->config->shares_with_parent ? pool_of(pool) : pool;
}

static double part_of_shares(const struct state *state, const struct association *association)
{
    double sum = 0;
    FOR_EACH_ASSOCIATION(other, state)
    {
        if (pool_of(other) == pool_of(association) && !other->config->shares_with_parent)
            sum += other->config->shares;
    }
    return share_ratio(association->config->shares, sum);
}

static double part_of_usage(const struct state *state, const struct association *association,
                            const struct association *of)
{
    return share_ratio(usage_of(state, association, books.calculated),
                       usage_of(state, of, books.calculated));
}

struct way {
    double levels[MAX_IDS];
    size_t length;
};

static void trace_way(const struct state *state, const struct association *to, struct way *way)
{
    if (!to->parent)
        return;
    trace_way(state, pool_of(to), way);
    double shares = part_of_shares(state, to), usage = part_of_usage(state, to, pool_of(to));
    bool first = to->config->shares_with_parent || (shares > 0 && usage == 0);
    way->levels[way->length++] = first ? INFINITY : share_ratio(shares, usage);
}

/* 0 if one way is the start of the other. */
static int compare_ways(const struct way *a, const struct way *b)
{
    for (size_t i = 0; i < MIN(a->length, b->length); i++) {
        if (a->levels[i] * (1 - 1e-9) > b->levels[i])
            return 1;
        if (b->levels[i] * (1 - 1e-9) > a->levels[i])
            return -1;
    }
    return 0;
}

/* A user that ties with an account is as good as the best user in that. */
static bool is_better(const struct way *user, const struct way *than, const struct way *all,
                      size_t count)
{
    if (compare_ways(user, than) != 0)
        return compare_ways(user, than) > 0;
    for (size_t i = 0; i < count; i++) {
        if (compare_ways(&all[i], user) == 0 && all[i].length > user->length &&
            user->length < than->length && compare_ways(&all[i], than) > 0)
            return true;
    }
    return false;
}

static double fair_tree_factor(const struct state *state, const struct association *user)
{
    g_autofree struct way *ways = g_new0(struct way, MAX_IDS);
    struct way own = {0};
    size_t users = 0, better = 0;
    trace_way(state, user, &own);
    FOR_EACH_ASSOCIATION(other, state)
    {
        if (*other->config->user)
            trace_way(state, other, &ways[users++]);
    }
    for (size_t i = 0; i < users; i++)
        better += is_better(&ways[i], &own, ways, users);
    return (double)(users - better) / (double)users;
}

struct classic {
    double shares;
    double usage;
};

static struct classic weigh_classically(const struct state *state, const struct association *at)
{
    if (!at->parent)
        return (struct classic){1, 1};
    struct classic above = weigh_classically(state, pool_of(at));
    if (at->config->shares_with_parent)
        return above;
    double part = part_of_shares(state, at),
           usage = part_of_usage(state, at, state_association(state, 1));
    return (struct classic){above.shares * part,
                            pool_of(at)->parent ? usage + (above.usage - usage) * part : usage};
}

static double fair_share_factor(const struct rig *rig, const struct association *user)
{
    if (!user || !state_priority_rules(rig->state)->fair_share_weight)
        return 0;
    double *factor = &books.factors[user->config->id];
    if (*factor >= 0)
        return *factor;
    if (state_priority_rules(rig->state)->sharing == PRIORITY_RULES__SHARING__FAIR_TREE)
        return *factor = fair_tree_factor(rig->state, user);
    struct classic classic = weigh_classically(rig->state, user);
    return *factor = classic.shares > 0 ? pow(2, -classic.usage / classic.shares) : 0;
}

static double association_factor(const struct state *state, const struct association *own)
{
    double top = 0;
    FOR_EACH_ASSOCIATION(other, state)
    top = MAX(top, other->config->has_priority ? other->config->priority : 0);
    while (own && !own->config->has_priority)
        own = own->parent;
    return own ? share_ratio(own->config->priority, top) : 0;
}

static double qos_factor(const struct state *state, const struct qos *own)
{
    double top = 0;
    for (uint32_t id = 1; id < state->qos->len; id++)
        top = MAX(top, state_qos(state, id)->config->priority);
    return own ? share_ratio(own->config->priority, state_priority_rules(state)->raw_qos ? 1 : top)
               : 0;
}

static double partition_factor(const struct rig *rig, const struct partition *own)
{
    double top = 0;
    for (size_t i = 0; i < rig->cluster->n_partitions; i++)
        top = MAX(top, rig->cluster->partitions[i]->priority_factor);
    return share_ratio(own->config->priority_factor, top);
}

/* Of "cpu" or "node". */
static double part_of_nodes(const TresList *asked, const char *name, const GPtrArray *nodes)
{
    double sum = 0;
    for (size_t i = 0; i < nodes->len; i++)
        sum +=
            g_str_equal(name, TRES_CPU) ? ((const struct node *)nodes->pdata[i])->config->cpus : 1;
    return share_ratio((double)tres_count(asked, name), sum);
}

static double size_factor(const struct state *state, const TresList *asked, uint32_t limit)
{
    const PriorityRules *rules = state_priority_rules(state);
    double cpus = part_of_nodes(asked, TRES_CPU, state->nodes);
    double nodes = part_of_nodes(asked, TRES_NODE, state->nodes);
    double per_minute =
        fmax(nodes, cpus) / (limit == TIME_UNLIMITED ? UINT32_MAX : fmax(limit / 60.0, 1));
    double size = fmin(rules->size_per_minute ? per_minute : (nodes + cpus) / 2, 1);
    return rules->favour_small ? 1 - size : size;
}

int64_t ranking_since(const struct rig *rig, const struct job *job)
{
    const PriorityRules *rules = state_priority_rules(rig->state);
    const Progress *progress = &job->progress;
    if (!rules->age_weight)
        return 0;
    if (job->ticket->awaits_accrual)
        return TIME_NEVER;
    int64_t eligible = MAX(progress->eligible_time, job_spec(job)->begin_time);
    return MAX(rules->accrue_always ? progress->submit_time : eligible, progress->accrue_time);
}

static double age_factor(const struct rig *rig, const struct job *job)
{
    double age = (double)rig->policy->ranking->time - (double)ranking_since(rig, job);
    return fmax(0, fmin(1, age / state_priority_rules(rig->state)->max_age));
}

int64_t ranking_rank(const struct rig *rig, const struct job *job,
                     const struct partition *partition)
{
    const struct state *state = rig->state;
    const PriorityRules *rules = state_priority_rules(state);
    const JobSpec *spec = job_spec(job);
    if (state->cluster->policy->priority_by_id)
        return INT64_C(0xffff0000) - (int64_t)job->serial + spec->site_factor - spec->nice;
    follow_calculation(rig);
    struct shape *shape = terms_acquire_shape(rig->policy, spec, partition);
    const TresList *asked = billing_requested(rig->policy, shape);
    double of_tres = 0;
    for (size_t i = 0; i < rules->n_tres_weights; i++)
        of_tres += part_of_nodes(asked, rules->tres_weights[i]->name, partition->nodes) *
                   rules->tres_weights[i]->weight;
    double sum =
        age_factor(rig, job) * rules->age_weight +
        association_factor(state, job_association(state, job)) * rules->association_weight +
        fair_share_factor(rig, job_association(state, job)) * rules->fair_share_weight +
        size_factor(state, asked, terms_time_limit(rig->policy, spec, partition)) *
            rules->size_weight +
        partition_factor(rig, partition) * rules->partition_weight +
        qos_factor(state, job_qos(state, job)) * rules->qos_weight + of_tres;
    shape_release(rig->policy, shape);
    return (int64_t)floor(sum + spec->site_factor - spec->nice);
}

bool ranking_may_plan(const struct rig *rig, const struct job *job,
                      const struct partition *partition, int64_t rank)
{
    const struct qos *qos = state_qos_named(rig->state, partition->config->qos);
    if (!qos || !qos->config->least_planned_priority)
        qos = job_qos(rig->state, job);
    return !qos || MAX(rank, 1) >= qos->config->least_planned_priority;
}

static int64_t accrual_limit(Limit *const *limits, size_t count, Limit__Scope scope)
{
    for (size_t i = 0; i < count; i++) {
        if (limits[i]->scope == scope && limits[i]->measure == LIMIT__MEASURE__ACCRUING_JOBS)
            return (int64_t)limits[i]->value;
    }
    return INT32_MAX;
}

#define LIMIT_OF(holder, scope) \
    accrual_limit((holder)->config->limits, (holder)->config->n_limits, scope)

static bool is_eligible(const struct rig *rig, const struct job *job)
{
    return job_is_waiting(job) && !job->progress.hold && job_earliest_start(job) <= rig->now &&
           dependency_evaluate(job_spec(job)->dependency, job->term_states) == TERM_STATE__MET;
}

static uint32_t account_of(const struct state *state, const struct job *job)
{
    return job_association(state, job) ? job_association(state, job)->config->parent : 0;
}

/* Of its own QOS and its first partition's, the first that sets the limit. */
static const struct qos *limiting_qos(const struct state *state, const struct job *job,
                                      Limit__Scope scope)
{
    const struct qos *own = job_qos(state, job);
    const struct partition *partition = state_partition(state, job_spec(job)->partitions[0]);
    const struct qos *in_order[] = {own && own->config->over_partition_qos ? own : NULL,
                                    state_qos_named(state, partition->config->qos), own};
    for (size_t i = 0; i < G_N_ELEMENTS(in_order); i++) {
        if (in_order[i] && LIMIT_OF(in_order[i], scope) < INT32_MAX)
            return in_order[i];
    }
    return NULL;
}

/* The jobs that accrue under the same limit as this one: of an association, or else of its QOS. */
static int64_t count_accruing(const struct rig *rig, const struct job *job,
                              const struct association *holder, Limit__Scope scope)
{
    const struct state *state = rig->state;
    int64_t count = 0;
    FOR_EACH_JOB (other, state->jobs) {
        if (!is_eligible(rig, other) || other->ticket->awaits_accrual)
            continue;
        if (holder)
            count += is_within(job_association(state, other), holder) &&
                     (scope == LIMIT__SCOPE__GROUP || !limiting_qos(state, other, scope));
        else
            count += limiting_qos(state, other, scope) == limiting_qos(state, job, scope) &&
                     (scope != LIMIT__SCOPE__PER_USER || other->uid == job->uid) &&
                     (scope != LIMIT__SCOPE__PER_ACCOUNT ||
                      account_of(state, other) == account_of(state, job));
    }
    return count;
}

/* Under the tightest of its limits. */
static int64_t places_left(const struct rig *rig, const struct job *job)
{
    const struct association *own = job_association(rig->state, job);
    int64_t left = INT32_MAX, per_user = INT32_MAX;
    for (Limit__Scope scope = 0; scope <= LIMIT__SCOPE__PER_ACCOUNT; scope++) {
        const struct qos *qos = limiting_qos(rig->state, job, scope);
        int64_t here = qos ? LIMIT_OF(qos, scope) - count_accruing(rig, job, NULL, scope) : left;
        left = MIN(left, here);
    }
    for (const struct association *at = own; at; at = at->parent) {
        int64_t here =
            LIMIT_OF(at, LIMIT__SCOPE__GROUP) - count_accruing(rig, job, at, LIMIT__SCOPE__GROUP);
        left = MIN(left, here);
        if (per_user == INT32_MAX && !limiting_qos(rig->state, job, LIMIT__SCOPE__PER_USER))
            per_user = LIMIT_OF(at, LIMIT__SCOPE__PER_USER);
    }
    per_user -= own ? count_accruing(rig, job, own, LIMIT__SCOPE__PER_USER) : 0;
    return MIN(left, per_user);
}

/* Every queued job has the oracle's rank, and each level of the queue is in order. */
static void check_order(const struct rig *rig)
{
    FOR_EACH_JOB (job, rig->state->jobs) {
        FOR_EACH_ENTRY (entry, job->ticket) {
            if (!entry->cohort)
                continue;
            g_assert_cmpint(entry_rank(rig->policy, entry), ==,
                            ranking_rank(rig, job, entry->shape->outline.partition));
            g_assert_cmpint(priority_since(rig->policy, job), ==, ranking_since(rig, job));
            const struct entry *before = entry_at(treap_previous(&entry->place));
            g_assert_true(!before || entry_compare(rig->policy, before, entry) <= 0);
            if (!cohort_is_open(entry->cohort))
                continue;
            const struct shape *ahead = shape_at(treap_previous(&entry->shape->place));
            g_assert_cmpint(entry_compare(rig->policy, shape_head(entry->shape), entry), <=, 0);
            g_assert_true(!ahead || entry_compare(rig->policy, shape_head(ahead),
                                                  shape_head(entry->shape)) <= 0);
        }
    }
}

void ranking_check_at_rest(const struct rig *rig)
{
    const struct state *state = rig->state;
    const PriorityRules *rules = state_priority_rules(state);
    follow_calculation(rig);
    add_up_to(state, rig->now);
    g_assert_cmpint(rig->policy->ranking->time, >=, books.changed_time);
    if (rules->age_weight || rules->fair_share_weight)
        g_assert_cmpint(rig->now - rig->policy->ranking->time, <, rules->period);
    FOR_EACH_ASSOCIATION(association, state)
    {
        const Meter *meter = ledger_of_association(state, association->config->id);
        g_assert_cmpfloat_with_epsilon(meter_used(meter, LEDGER_USAGE, rig->now),
                                       usage_of(state, association, books.own), 1e-6);
    }
    check_order(rig);
    bool limited = state->cluster->policy->enforce_limits && !rules->accrue_always;
    FOR_EACH_JOB (job, state->jobs) {
        int64_t left = limited && is_eligible(rig, job) ? places_left(rig, job) : INT32_MAX;
        g_assert_cmpint(left, >=, 0);
        g_assert_true(!job_is_waiting(job) || !job->ticket->awaits_accrual || left == 0);
    }
}
