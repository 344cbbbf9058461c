#include "ctld/policy/quota/counters.h"

#include "ctld/policy/quota/types.h"
#include "model/tres.h"

enum {
    RATE_ONE = 1 << 20
};

static guint hash_counter(const void *key)
{
    const struct counter *counter = key;
    const struct bound *bound = &counter->bound;
    guint holder = g_direct_hash(bound->qos ? (const void *)bound->qos : bound->association);
    return (holder * 31 + bound->index) * 1000003U + counter->who;
}

static gboolean same_counter(const void *left, const void *right)
{
    const struct counter *a = left;
    const struct counter *b = right;
    return a->bound.qos == b->bound.qos && a->bound.association == b->bound.association &&
           a->bound.index == b->bound.index && a->who == b->who;
}

static void counter_destroy(void *data)
{
    struct counter *counter = data;
    g_clear_pointer(&counter->nodes, g_hash_table_unref);
    g_clear_pointer(&counter->parked, g_queue_free);
    g_free(counter);
}

GHashTable *counters_create(void)
{
    return g_hash_table_new_full(hash_counter, same_counter, counter_destroy, NULL);
}

static uint32_t who_is_counted(const struct state *state, const struct bound *bound, uint32_t uid,
                               const JobSpec *spec)
{
    if (bound->scope == LIMIT__SCOPE__PER_USER)
        return bound->qos ? uid : spec->association_id;
    const struct association *association = state_association(state, spec->association_id);
    return bound->scope == LIMIT__SCOPE__PER_ACCOUNT && association ? association->config->parent
                                                                    : 0;
}

struct counter *counter_of(const struct policy *policy, const struct bound *bound, uint32_t uid,
                           const JobSpec *spec)
{
    struct counter key = {*bound, .who = who_is_counted(policy->state, bound, uid, spec)};
    struct counter *counter = g_hash_table_lookup(policy->quotas->counters, &key);
    if (counter)
        return counter;
    counter = g_memdup2(&key, sizeof key);
    counter->nodes = bound_is_on_nodes(bound) ? g_hash_table_new(NULL, NULL) : NULL;
    g_hash_table_add(policy->quotas->counters, counter);
    if (bound_is_on_usage(bound))
        g_ptr_array_add(policy->quotas->on_usage, counter);
    return counter;
}

static bool counts_minutes(const struct bound *bound)
{
    return bound->measure == LIMIT__MEASURE__TRES_MINUTES ||
           bound->measure == LIMIT__MEASURE__TRES_RUN_MINUTES;
}

double counter_amount(const struct counter *counter, int64_t now)
{
    if (counter->nodes)
        return g_hash_table_size(counter->nodes);
    if (!counts_minutes(&counter->bound))
        return (double)counter->amount;
    wide_count left = counter->ends - counter->amount * now;
    return left > 0 ? (double)left / RATE_ONE / 60 : 0;
}

struct node_visit {
    GHashTable *nodes;
    int sign;
    uint32_t unknown;
};

static void count_node(struct node *node, void *arg)
{
    struct node_visit *visit = arg;
    int jobs = GPOINTER_TO_INT(g_hash_table_lookup(visit->nodes, node));
    visit->unknown += !jobs;
    if (visit->sign && jobs + visit->sign)
        g_hash_table_insert(visit->nodes, node, GINT_TO_POINTER(jobs + visit->sign));
    else if (visit->sign)
        g_hash_table_remove(visit->nodes, node);
}

uint32_t counter_new_nodes(const struct state *state, const struct counter *counter,
                           const char *nodes)
{
    struct node_visit visit = {counter->nodes, 0, 0};
    state_visit_nodes(state, nodes, count_node, &visit);
    return visit.unknown;
}

double counter_usage_factor(const struct policy *policy, const struct bound *bound,
                            const JobSpec *spec)
{
    const struct qos *qos = state_qos(policy->state, spec->qos_id);
    bool applies = bound->measure == LIMIT__MEASURE__TRES_RUN_MINUTES ||
                   (qos && qos->config->usage_factor_safe);
    return applies ? qos_usage_factor(qos) : 1;
}

static void note_lowered(struct policy *policy, struct counter *counter)
{
    if (counter->lowered || !counter->parked || g_queue_is_empty(counter->parked))
        return;
    counter->lowered = true;
    g_ptr_array_add(policy->quotas->lowered, counter);
    policy->pass_needed = true;
}

/* `end` is 0 for a job that uses no more minutes. */
static void count_run(struct policy *policy, const struct job *job, const Placement *placement,
                      int64_t end, int sign)
{
    const JobSpec *spec = job_spec(job);
    const struct bounds *bounds =
        bounds_of(policy, spec, state_partition(policy->state, placement->partition));
    FOR_EACH_BOUND(bound, bounds)
    {
        if (!bound_is_shared(bound) || bound->measure == LIMIT__MEASURE__SUBMITTED_JOBS)
            continue;
        struct counter *counter = counter_of(policy, bound, job->uid, spec);
        wide_count amount = *bound->tres ? tres_count(placement->tres, bound->tres) : 1;
        if (counts_minutes(bound)) {
            double rate = (double)amount * counter_usage_factor(policy, bound, spec) * RATE_ONE;
            amount = end ? (wide_count)MIN(rate, 1e22) : 0;
            counter->ends += sign * amount * end;
        }
        counter->amount += sign * amount;
        if (counter->nodes)
            state_visit_nodes(policy->state, placement->allocation->nodes, count_node,
                              &(struct node_visit){counter->nodes, sign, 0});
        if (sign < 0)
            note_lowered(policy, counter);
    }
}

void counters_count_run(struct policy *policy, const struct job *job, const Placement *placement,
                        int64_t start, int sign)
{
    count_run(policy, job, placement, start + planned_seconds(placement->time_limit), sign);
}

static void collect_submitted(const struct policy *policy, const struct job *job,
                              const char *partition, GPtrArray *counters)
{
    const struct bounds *bounds =
        bounds_of(policy, job_spec(job), state_partition(policy->state, partition));
    FOR_EACH_BOUND(bound, bounds)
    {
        if (bound->measure != LIMIT__MEASURE__SUBMITTED_JOBS)
            continue;
        struct counter *counter = counter_of(policy, bound, job->uid, job_spec(job));
        if (!g_ptr_array_find(counters, counter, NULL))
            g_ptr_array_add(counters, counter);
    }
}

/* A job that waits in several partitions counts once under the QOS of each. */
static void count_submitted(struct policy *policy, const struct job *job, int sign)
{
    g_autoptr(GPtrArray) counters = g_ptr_array_new();
    if (job_holds_nodes(job))
        collect_submitted(policy, job, job->placement->partition, counters);
    for (size_t i = 0; !job_holds_nodes(job) && i < job_spec(job)->n_partitions; i++)
        collect_submitted(policy, job, job_spec(job)->partitions[i], counters);
    wide_count jobs = job_is_array_rest(job) ? ranges_size(RANGES_OF(job->array->pending)) : 1;
    for (size_t i = 0; i < counters->len; i++)
        ((struct counter *)counters->pdata[i])->amount += sign * jobs;
}

void counters_count_job(struct policy *policy, const struct job *job, int sign)
{
    if (!job_state_is_final(job->progress.state))
        count_submitted(policy, job, sign);
    bool running = job->progress.state == JOB_STATE__RUNNING && !job->progress.completing;
    if (job_holds_nodes(job))
        count_run(policy, job, job->placement, running ? job_planned_end(job) : 0, sign);
}
