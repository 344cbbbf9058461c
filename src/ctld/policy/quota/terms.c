#include "ctld/policy/quota/terms.h"

#include "ctld/policy/billing.h"
#include "ctld/policy/quota/breach.h"
#include "ctld/policy/quota/waiver.h"
#include "ctld/policy/shapes.h"
#include "ctld/state/specs.h"

static uint64_t most_nodes(const JobSpec *spec, const struct bounds *bounds)
{
    uint64_t most = UINT32_MAX;
    FOR_EACH_BOUND(bound, bounds)
    {
        bool is_maximum = bound_is_shared(bound) || bound->scope == LIMIT__SCOPE__PER_JOB;
        if (bound->binds && is_maximum && bound_is_on_nodes(bound) && !waiver_covers(spec, bound))
            most = MIN(most, bound->value);
    }
    return most;
}

/* Returns whether they differ from the spec's. */
static bool find_resources(const struct policy *policy, const JobSpec *spec,
                           const struct partition *partition, Resources *resources)
{
    const struct qos *qos = state_qos(policy->state, spec->qos_id);
    const Resources *asked = spec->resources;
    *resources = *asked;
    resources->over_partition_max_nodes = qos && qos->config->over_partition_max_nodes;
    resources->over_partition_min_nodes = qos && qos->config->over_partition_min_nodes;
    uint64_t most = asked->min_nodes < asked->max_nodes
                        ? most_nodes(spec, bounds_of(policy, spec, partition))
                        : UINT32_MAX;
    if (asked->min_nodes <= most && most < asked->max_nodes)
        resources->max_nodes = (uint32_t)most;
    return resources->max_nodes != asked->max_nodes ||
           resources->over_partition_max_nodes != asked->over_partition_max_nodes ||
           resources->over_partition_min_nodes != asked->over_partition_min_nodes;
}

struct shape *terms_acquire_shape(struct policy *policy, const JobSpec *spec,
                                  const struct partition *partition)
{
    Resources resources;
    find_resources(policy, spec, partition, &resources);
    return shape_acquire(policy, &resources, partition);
}

struct shape *terms_acquire_job_shape(struct policy *policy, const struct job *job,
                                      const struct partition *partition)
{
    Resources resources;
    if (find_resources(policy, job_spec(job), partition, &resources))
        return shape_acquire(policy, &resources, partition);
    return shape_acquire_packed(policy, &resources, specs_packed_resources(job_spec(job)),
                                partition);
}

uint32_t terms_max_time(const struct policy *policy, const JobSpec *spec,
                        const struct partition *partition)
{
    const struct qos *qos = state_qos(policy->state, spec->qos_id);
    return !partition || (qos && qos->config->over_partition_time) ? 0
                                                                   : partition->config->max_time;
}

static uint32_t most_seconds(const struct bounds *bounds)
{
    uint64_t most = TIME_UNLIMITED;
    FOR_EACH_BOUND(bound, bounds)
    {
        if (bound->binds && bound->measure == LIMIT__MEASURE__WALL_MINUTES && bound->value)
            most = MIN(most, saturating_multiply(bound->value, 60));
    }
    return (uint32_t)most;
}

static bool limits_minutes(const struct policy *policy, const struct bound *bound)
{
    if (bound_is_on_usage(bound))
        return site_policy(policy)->enforce_safe;
    return bound->measure == LIMIT__MEASURE__TRES_MINUTES ||
           bound->measure == LIMIT__MEASURE__TRES_RUN_MINUTES;
}

/* Whether so long a run would be over a limit on minutes all by itself. */
static bool takes_too_many_minutes(const struct policy *policy, const JobSpec *spec,
                                   const struct partition *partition, uint32_t seconds)
{
    const struct bounds *bounds = bounds_of(policy, spec, partition);
    FOR_EACH_BOUND(bound, bounds)
    {
        if (!bound->binds || !limits_minutes(policy, bound))
            continue;
        const TresList *asked = billing_estimate(policy, spec->resources, partition);
        double rate = *bound->tres ? (double)tres_count(asked, bound->tres) *
                                         counter_usage_factor(policy, bound, spec)
                                   : 1;
        if (rate * (double)divide_up(seconds, 60) > (double)bound->value)
            return true;
    }
    return false;
}

uint32_t terms_time_limit(const struct policy *policy, const JobSpec *spec,
                          const struct partition *partition)
{
    uint32_t most = most_seconds(bounds_of(policy, spec, partition));
    bool has_own = spec->time_limit ||
                   (most != TIME_UNLIMITED && partition && !partition->config->default_time);
    bool lifted = has_own && !terms_max_time(policy, spec, partition);
    uint32_t limit = spec_time_limit(spec, lifted ? NULL : partition);
    if (!spec->time_limit)
        limit = MIN(limit, most);
    return spec->time_min && takes_too_many_minutes(policy, spec, partition, limit)
               ? MIN(limit, spec->time_min)
               : limit;
}

bool terms_are_exceeded(const struct policy *policy, const JobSpec *spec, struct shape *shape)
{
    if (!policy->quotas)
        return false;
    struct bid bid = {spec, .shape = shape,
                      .time_limit = terms_time_limit(policy, spec, shape->outline.partition)};
    return breach_find(policy, &bid, BREACH_PER_JOB).bound;
}
