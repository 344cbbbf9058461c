#include "ctld/policy/quota.h"

#include "ctld/policy/queue.h"
#include "ctld/policy/quota/breach.h"
#include "ctld/policy/quota/overuse.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/policy/quota/types.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/timers.h"
#include "proto/status.h"
#include "util/message.h"

enum {
    TICK_SECONDS = 30
};

static void keep_ticking(struct policy *policy)
{
    if (!policy->quotas->timer.place)
        timer_set(policy, &policy->quotas->timer, policy->now + TICK_SECONDS);
}

static void on_tick(struct policy *policy, G_GNUC_UNUSED struct timer *timer)
{
    policy->pass_needed = policy->pass_needed || !g_queue_is_empty(policy->quotas->until_tick);
    if (overuse_stop_jobs(policy))
        keep_ticking(policy);
}

void quota_init(struct policy *policy)
{
    if (!site_policy(policy)->enforce_limits)
        return;
    policy->quotas = g_new(struct quotas, 1);
    *policy->quotas = (struct quotas){
        .timer.fire = on_tick,
        .bounds = bounds_create_cache(),
        .counters = counters_create(),
        .on_usage = g_ptr_array_new(),
        .lowered = g_ptr_array_new(),
        .until_tick = g_queue_new(),
        .until_move = g_queue_new(),
    };
    FOR_EACH_JOB (job, policy->state->jobs)
        quota_count(policy, job, 1);
}

void quota_clear(struct policy *policy)
{
    g_autofree struct quotas *quotas = g_steal_pointer(&policy->quotas);
    if (!quotas)
        return;
    timer_set(policy, &quotas->timer, TIME_NEVER);
    g_queue_free(quotas->until_move);
    g_queue_free(quotas->until_tick);
    g_ptr_array_unref(quotas->lowered);
    g_ptr_array_unref(quotas->on_usage);
    g_hash_table_unref(quotas->counters);
    g_hash_table_unref(quotas->bounds);
}

static bool changes_limits(const struct association *old, const Association *new)
{
    bool same = old->config->parent == new->parent && old->config->n_limits == new->n_limits;
    for (size_t i = 0; same && i < new->n_limits; i++)
        same = message_equal(old->config->limits[i], new->limits[i]);
    return !same;
}

bool quota_is_outdated_by(const struct policy *policy, const Record *record)
{
    if (record->what_case != RECORD__WHAT_ACCOUNTS || !policy->seats)
        return false;
    const AccountsChange *change = record->accounts;
    for (size_t i = 0; policy->quotas && i < change->n_associations; i++) {
        const struct association *old =
            state_association(policy->state, change->associations[i]->id);
        if (old && changes_limits(old, change->associations[i]))
            return true;
    }
    return change->n_qos;
}

void quota_note_usage_set(struct policy *policy)
{
    if (policy->quotas)
        policy->quotas->moved = policy->pass_needed = true;
}

void quota_count(struct policy *policy, const struct job *job, int sign)
{
    if (!policy->quotas)
        return;
    counters_count_job(policy, job, sign);
    policy->quotas->moved = policy->quotas->moved || job_holds_nodes(job);
    if (policy->quotas->on_usage->len && job_holds_nodes(job))
        keep_ticking(policy);
}

void quota_pledge(struct policy *policy, const struct job *job, const Placement *placement,
                  int64_t start, int sign)
{
    if (policy->quotas)
        counters_count_run(policy, job, placement, start, sign);
}

static void open_all(struct policy *policy, GQueue *parked)
{
    while (!g_queue_is_empty(parked)) {
        struct cohort *cohort = parked->head->data;
        g_clear_pointer(&cohort->breach, g_free);
        queue_open(policy, cohort);
    }
}

void quota_wake(struct policy *policy)
{
    struct quotas *quotas = policy->quotas;
    if (!quotas)
        return;
    for (size_t i = 0; i < quotas->lowered->len; i++) {
        struct counter *counter = quotas->lowered->pdata[i];
        counter->lowered = false;
        open_all(policy, counter->parked);
    }
    g_ptr_array_set_size(quotas->lowered, 0);
    bool moved = quotas->moved || quotas->availability != policy->availability_epoch;
    if (moved || quotas->ticked != policy->now)
        open_all(policy, quotas->until_tick);
    if (moved)
        open_all(policy, quotas->until_move);
    quotas->moved = false;
    quotas->availability = policy->availability_epoch;
    quotas->ticked = policy->now;
}

static struct breach find_breach(const struct policy *policy, const struct entry *entry,
                                 const Placement *placement, unsigned kinds)
{
    struct bid bid = {job_spec(entry->job), entry->job->uid, entry->shape,
                      MIN(placement ? placement->time_limit : UINT32_MAX, entry->time_limit),
                      placement};
    return policy->quotas ? breach_find(policy, &bid, kinds) : (struct breach){0};
}

static GQueue *place_to_park(struct policy *policy, const struct breach *breach, bool placed)
{
    if (breach->counter && breach->bound->measure != LIMIT__MEASURE__RUNNING_JOBS &&
        breach->bound->measure != LIMIT__MEASURE__TRES) {
        keep_ticking(policy);
        return policy->quotas->until_tick;
    }
    if (placed || !breach->counter)
        return policy->quotas->until_move;
    if (!breach->counter->parked)
        breach->counter->parked = g_queue_new();
    return breach->counter->parked;
}

bool quota_is_below_threshold(struct policy *policy, const struct job *job)
{
    const struct qos *qos = policy->quotas ? job_qos(policy->state, job) : NULL;
    if (!qos || !qos->config->enforce_usage_threshold)
        return false;
    const struct shares *shares = priority_shares(policy);
    uint32_t id = job_spec(job)->association_id;
    const struct share *share = id < shares->ids ? &shares->by_id[id] : NULL;
    return share && share->share_fraction < qos->config->usage_threshold * share->effective_usage;
}

bool quota_parks(struct policy *policy, const struct entry *entry)
{
    if (quota_is_below_threshold(policy, entry->job)) {
        keep_ticking(policy);
        queue_park(policy, entry->cohort, policy->quotas->until_tick);
        return true;
    }
    struct breach breach = find_breach(policy, entry, NULL, BREACH_SHARED);
    if (breach.bound)
        queue_park(policy, entry->cohort, place_to_park(policy, &breach, false));
    return breach.bound;
}

bool quota_parks_placed(struct policy *policy, const struct entry *entry,
                        const Placement *placement)
{
    struct breach breach = find_breach(policy, entry, placement, BREACH_PER_JOB | BREACH_SHARED);
    if (!breach.bound)
        return false;
    /* A preemptor whose victims have gone is tried even while its cohort is closed. */
    if (!cohort_is_open(entry->cohort))
        return true;
    entry->cohort->breach = g_memdup2(&breach, sizeof breach);
    queue_park(policy, entry->cohort, place_to_park(policy, &breach, true));
    return true;
}

bool quota_allows(const struct policy *policy, const struct entry *entry,
                  const Placement *placement)
{
    return !find_breach(policy, entry, placement, BREACH_PER_JOB | BREACH_SHARED).bound;
}

bool quota_is_shared(const struct policy *policy, const struct entry *entry)
{
    const struct bounds *bounds =
        bounds_of(policy, job_spec(entry->job), entry->shape->outline.partition);
    FOR_EACH_BOUND(bound, bounds)
    {
        if (bound_is_shared(bound) && bound->measure != LIMIT__MEASURE__SUBMITTED_JOBS)
            return true;
    }
    return false;
}

static struct breach present_breach(const struct policy *policy, const struct entry *entry)
{
    struct breach breach = find_breach(policy, entry, NULL, BREACH_PER_JOB);
    if (!breach.bound)
        breach = find_breach(policy, entry, NULL, BREACH_SHARED);
    return !breach.bound && entry->cohort && entry->cohort->breach ? *entry->cohort->breach
                                                                   : breach;
}

bool quota_holds_back(const struct policy *policy, const struct entry *entry)
{
    return present_breach(policy, entry).bound;
}

char *quota_name_excess(const struct policy *policy, const struct entry *entry, Arena *arena)
{
    struct breach breach = present_breach(policy, entry);
    return breach.bound ? breach_name(breach.bound, arena) : "";
}

char *quota_describe_excess(const struct policy *policy, const struct entry *entry, Arena *arena)
{
    struct breach breach = present_breach(policy, entry);
    return breach.bound ? breach_describe(&breach, arena) : "";
}

static bool denies(const struct qos *qos)
{
    return qos && qos->config->deny_on_limit;
}

static struct breach find_denial(struct policy *policy, const JobSpec *spec, uint32_t uid,
                                 const struct partition *partition)
{
    if (!denies(state_qos(policy->state, spec->qos_id)) &&
        !denies(state_qos_named(policy->state, partition->config->qos)))
        return (struct breach){0};
    struct bid bid = {spec, uid, terms_acquire_shape(policy, spec, partition),
                      terms_time_limit(policy, spec, partition), NULL};
    struct breach breach = breach_find(policy, &bid, BREACH_PER_JOB | BREACH_ALONE);
    shape_release(policy, bid.shape);
    return breach;
}

/* One partition that is full refuses the job; of those that deny it, only all together do. A job
 * that is changed to be over a limit is not denied, and waits. */
static struct breach find_refusal(struct policy *policy, const JobSpec *spec, uint32_t uid,
                                  uint64_t jobs, bool is_new)
{
    struct breach denial = {0};
    bool all_deny = is_new;
    for (size_t i = 0; i < spec->n_partitions; i++) {
        const struct partition *partition = state_partition(policy->state, spec->partitions[i]);
        struct breach breach = breach_find_submitted(policy, spec, uid, partition, jobs);
        if (breach.bound)
            return breach;
        breach = find_denial(policy, spec, uid, partition);
        all_deny = all_deny && breach.bound;
        denial = denial.bound ? denial : breach;
    }
    return all_deny ? denial : (struct breach){0};
}

/* A job that is changed does not count against itself, nor under limits that it is already under.
 */
static uint64_t count_newcomers(const struct job *job, const JobSpec *spec)
{
    const JobSpec *old = job_spec(job);
    bool stays = old->association_id == spec->association_id && old->qos_id == spec->qos_id &&
                 old->n_partitions == spec->n_partitions;
    for (size_t i = 0; stays && i < spec->n_partitions; i++)
        stays = g_str_equal(old->partitions[i], spec->partitions[i]);
    if (stays)
        return 0;
    return job_is_array_rest(job) ? ranges_size(RANGES_OF(job->array->pending)) : 1;
}

bool quota_admit(struct policy *policy, const JobSpec *spec, struct admission *admission,
                 GError **error)
{
    if (!policy->quotas)
        return true;
    const struct job *job = admission->changed_job;
    if (job)
        counters_count_job(policy, job, -1);
    struct breach breach =
        job ? find_refusal(policy, spec, job->uid, count_newcomers(job, spec), false)
            : find_refusal(policy, spec, admission->owner->uid, admission->new_jobs, true);
    if (job)
        counters_count_job(policy, job, 1);
    if (!breach.bound)
        return true;
    admission->subject = breach_name(breach.bound, policy->scratch);
    return refuse(error, STATUS__LIMIT_REACHED, "%s", breach_describe(&breach, policy->scratch));
}
