#include "ctld/policy/admit.h"

#include <inttypes.h>
#include <string.h>

#include "ctld/policy/extras.h"
#include "ctld/policy/forms.h"
#include "ctld/policy/limits.h"
#include "ctld/policy/place/shortfall.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/quota/terms.h"
#include "ctld/policy/reserve/access.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/standing.h"
#include "model/devices.h"
#include "proto/status.h"
#include "util/hostlist.h"

static bool takes_jobs(const struct partition *partition)
{
    return partition->config->state == PARTITION_CONFIG__STATE__UP ||
           partition->config->state == PARTITION_CONFIG__STATE__DOWN;
}

static const struct partition *or_alternate(const struct state *state,
                                            const struct partition *partition)
{
    for (size_t hops = 0; !takes_jobs(partition) && hops < state->partitions->len; hops++) {
        const struct partition *next = state_partition(state, partition->config->alternate);
        partition = next ? next : partition;
    }
    return partition;
}

static bool find_partitions(const struct state *state, const JobSpec *spec,
                            struct admission *admission, GPtrArray *partitions, GError **error)
{
    for (size_t i = 0; i < MAX(spec->n_partitions, 1); i++) {
        const struct partition *partition = spec->n_partitions
                                                ? state_partition(state, spec->partitions[i])
                                                : state_default_partition(state);
        if (!partition && !spec->n_partitions)
            return refuse(error, STATUS__NO_DEFAULT_PARTITION, "there is no default partition");
        if (!partition) {
            admission->subject = spec->partitions[i];
            return refuse(error, STATUS__NO_SUCH_PARTITION, "there is no partition %s",
                          admission->subject);
        }
        if (admission->check_access)
            partition = or_alternate(state, partition);
        if (!g_ptr_array_find(partitions, partition, NULL))
            g_ptr_array_add(partitions, (void *)partition);
    }
    return true;
}

struct name_check {
    struct policy *policy;
    const char *unknown;
};

static bool until_unknown(const char *name, void *arg)
{
    struct name_check *check = arg;
    if (!state_node(check->policy->state, name))
        check->unknown = arena_strdup(check->policy->scratch, name);
    return !check->unknown;
}

static bool check_node_names(struct policy *policy, const Resources *resources,
                             struct admission *admission, GError **error)
{
    const char *lists[] = {resources->required_nodes, resources->excluded_nodes,
                           resources->allowed_nodes};
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        struct name_check check = {policy, NULL};
        if (*lists[i])
            hostlist_foreach(lists[i], until_unknown, &check, NULL);
        admission->subject = check.unknown;
        if (check.unknown)
            return refuse(error, STATUS__NO_SUCH_NODE, "there is no node %s", check.unknown);
    }
    if (!*resources->required_nodes || !*resources->excluded_nodes)
        return true;
    g_autoptr(GArray) required = seats_named(policy->seats, resources->required_nodes);
    g_autoptr(GArray) excluded = seats_named(policy->seats, resources->excluded_nodes);
    g_autoptr(GArray) both = ranges_intersect(RANGES_OF(required), RANGES_OF(excluded));
    return !both->len ||
           refuse(error, STATUS__NO_SUCH_NODE, "a node is both required and excluded");
}

static bool any_node(const struct policy *policy, bool (*passes)(const NodeConfig *, void *),
                     const void *arg)
{
    const uint32_t all[] = {0, policy->seats->count - 1};
    g_autoptr(GArray) found = seats_filter(
        policy->seats, (struct ranges){all, policy->seats->count ? 2 : 0}, passes, (void *)arg);
    return found->len;
}

static bool offers_feature(const NodeConfig *node, void *feature)
{
    for (size_t i = 0; i < node->n_features; i++) {
        if (strcmp(node->features[i], feature) == 0)
            return true;
    }
    return false;
}

static bool check_features(const struct policy *policy, const FeatureExpr *expr,
                           struct admission *admission, GError **error)
{
    for (size_t i = 0; expr && i < expr->n_terms; i++) {
        const FeatureExpr__Term *term = expr->terms[i];
        admission->subject = term->feature;
        if (term->kind == FEATURE_EXPR__TERM__KIND__FEATURE &&
            !any_node(policy, offers_feature, term->feature))
            return refuse(error, STATUS__BAD_FEATURE, "no node has the feature %s", term->feature);
    }
    return true;
}

static bool check_constraint(const struct policy *policy, const Constraint *constraint,
                             struct admission *admission, GError **error)
{
    bool known = !constraint || check_features(policy, constraint->every_node, admission, error);
    for (size_t i = 0; known && constraint && i < constraint->n_alternatives; i++)
        known = check_features(policy, constraint->alternatives[i], admission, error);
    for (size_t i = 0; known && constraint && i < constraint->n_quotas; i++)
        known = check_features(policy, constraint->quotas[i]->expr, admission, error);
    return known;
}

/* A job has its GPUs whole, or in one kind of parts. */
static bool has_gpus_one_way(const Resources *resources, const GresRequest *request)
{
    if (!gres_is_fraction(request->name) || !request->count)
        return true;
    for (size_t i = 0; i < resources->n_gres; i++) {
        const GresRequest *other = resources->gres[i];
        if (other->count && gres_is_fraction(other->name) &&
            strcmp(other->name, request->name) != 0)
            return false;
    }
    return !resources->tasks_per_gpu && !resources_ask_for_gpus(resources);
}

static bool check_gres(const struct policy *policy, const Resources *resources, GError **error)
{
    const Policy *site = site_policy(policy);
    for (size_t i = 0; i < resources->n_gres; i++) {
        const GresRequest *request = resources->gres[i];
        bool known = false;
        for (size_t name = 0; name < site->n_gres_names; name++)
            known = known || strcmp(site->gres_names[name], request->name) == 0;
        if (!known)
            return refuse(error, STATUS__BAD_GRES, "there is no generic resource %s",
                          request->name);
        if (!has_gpus_one_way(resources, request))
            return refuse(error, STATUS__BAD_GRES, "%s cannot be combined with other uses of GPUs",
                          request->name);
        if (request->scope == GRES_REQUEST__SCOPE__PER_JOB && resources->n_gres == 1 &&
            request->count && request->count < resources->min_nodes)
            return refuse(error, STATUS__BAD_GRES, "%" PRIu64 " of %s cannot cover %u nodes",
                          request->count, request->name, resources->min_nodes);
    }
    return true;
}

/* A licence that is named twice is counted once, with the sum. */
static bool merge_licences(struct policy *policy, Resources *resources, GError **error)
{
    Resources given = *resources;
    resources->n_licences = 0;
    resources->licences = NULL;
    for (size_t i = 0; i < given.n_licences; i++) {
        const Licence *asked = given.licences[i];
        size_t at = 0;
        while (at < resources->n_licences &&
               strcmp(resources->licences[at]->name, asked->name) != 0)
            at++;
        if (at == resources->n_licences)
            arena_append(policy->scratch, resources, licences,
                         arena_message(policy->scratch, &licence__descriptor));
        const struct licence *licence = state_licence(policy->state, asked->name);
        uint64_t count = (uint64_t)resources->licences[at]->count + asked->count;
        if (!licence || count > licence->total)
            return refuse(error, STATUS__BAD_LICENCE,
                          "it needs %" PRIu64 " of the licence %s, and the cluster has %u", count,
                          asked->name, licence ? licence->total : 0);
        resources->licences[at]->name = asked->name;
        resources->licences[at]->count = (uint32_t)count;
    }
    return true;
}

static bool check_names(struct policy *policy, JobSpec *spec, struct admission *admission,
                        GError **error)
{
    Resources *resources = spec->resources;
    return check_node_names(policy, resources, admission, error) &&
           extras_admit(policy, spec, admission, error) &&
           forms_admit(policy, resources, admission, error) &&
           check_constraint(policy, resources->constraint, admission, error) &&
           check_constraint(policy, resources->preference, admission, error) &&
           check_constraint(policy, resources->batch_constraint, admission, error) &&
           check_gres(policy, resources, error) && merge_licences(policy, resources, error);
}

static Memory *memory_of(struct policy *policy, Memory__Scope scope, uint64_t mib)
{
    Memory *memory = arena_message(policy->scratch, &memory__descriptor);
    memory->scope = scope;
    memory->mib = mib;
    return memory;
}

static Memory *default_memory(struct policy *policy, const Resources *resources,
                              const PartitionConfig *partition)
{
    const Policy *site = site_policy(policy);
    uint64_t per_gpu = partition->default_memory_per_gpu ? partition->default_memory_per_gpu
                                                         : site->default_memory_per_gpu;
    if (per_gpu && resources_ask_for_gpus(resources))
        return memory_of(policy, MEMORY__SCOPE__PER_GPU, per_gpu);
    const Memory *given =
        partition->default_memory ? partition->default_memory : site->default_memory;
    if (!given || !given->mib)
        given = limits_max_memory(policy, partition);
    if (given)
        return memory_of(policy, given->scope, given->mib);
    return site->memory_consumable ? memory_of(policy, MEMORY__SCOPE__WHOLE_NODE, 0) : NULL;
}

/* A job that wants more memory for each CPU than is allowed gets more CPUs. */
static void fit_memory_limit(struct policy *policy, Resources *resources, const Memory *most)
{
    const Memory *asked = resources->memory;
    if (!most || !asked)
        return;
    uint32_t cpus = (uint32_t)MIN(divide_up(asked->mib, most->mib), UINT16_MAX);
    if (asked->scope == MEMORY__SCOPE__WHOLE_NODE) {
        if (most->scope == MEMORY__SCOPE__PER_NODE ||
            resources->sharing != RESOURCES__SHARING__EXCLUSIVE)
            resources->memory = memory_of(policy, most->scope, most->mib);
    } else if (most->scope == MEMORY__SCOPE__PER_CPU && cpus > 1) {
        if (asked->scope == MEMORY__SCOPE__PER_NODE)
            resources->min_cpus_per_node = MAX(resources->min_cpus_per_node, cpus);
        if (asked->scope != MEMORY__SCOPE__PER_CPU)
            return;
        resources->cpus_per_task =
            (uint32_t)MIN((uint64_t)MAX(resources->cpus_per_task, 1) * cpus, UINT32_MAX);
        resources->memory = memory_of(policy, asked->scope, divide_up(asked->mib, cpus));
    }
}

static void fill_defaults(struct policy *policy, JobSpec *spec, const PartitionConfig *partition)
{
    const Policy *site = site_policy(policy);
    Resources *resources = spec->resources;
    if (!resources->memory || resources->memory->scope == MEMORY__SCOPE__UNSET)
        resources->memory = default_memory(policy, resources, partition);
    fit_memory_limit(policy, resources, limits_max_memory(policy, partition));
    if (spec->requeue == CHOICE__UNSET)
        spec->requeue = site->requeue ? CHOICE__YES : CHOICE__NO;
}

static bool check_times(const struct policy *policy, const JobSpec *spec, GError **error)
{
    uint32_t needed = spec->time_min ? spec->time_min : spec->time_limit;
    int64_t earliest = MAX(policy->now, spec->begin_time);
    if (spec->time_limit && spec->time_min > spec->time_limit)
        return refuse(error, STATUS__BAD_TIME_LIMIT, "its least time is more than its time limit");
    if (spec->deadline && earliest + (needed == TIME_UNLIMITED ? 0 : needed) > spec->deadline)
        return refuse(error, STATUS__BAD_TIME_LIMIT, "it could not end by its deadline");
    return true;
}

static bool check_open(const struct policy *policy, const struct partition *partition,
                       const JobSpec *spec, const struct admission *admission, GError **error)
{
    if (!admission->check_access)
        return true;
    if (!takes_jobs(partition))
        return refuse(error, STATUS__PARTITION_CLOSED, "partition %s takes no jobs now",
                      partition->config->name);
    return limits_check_access(partition->config, spec, admission->owner, error) &&
           standing_check_partition(policy->state, partition->config, spec, error);
}

static bool check_allowed_nodes(const struct policy *policy, const struct partition *partition,
                                const Resources *resources, GError **error)
{
    if (!*resources->allowed_nodes)
        return true;
    g_autoptr(GArray) allowed = seats_named(policy->seats, resources->allowed_nodes);
    g_autoptr(GArray) members = seats_named(policy->seats, partition->config->nodes);
    g_autoptr(GArray) both = ranges_intersect(RANGES_OF(allowed), RANGES_OF(members));
    return both->len ||
           refuse(error, STATUS__NODES_OUTSIDE_PARTITION,
                  "partition %s has none of the nodes that it may use", partition->config->name);
}

static bool check_shape(struct policy *policy, const struct partition *partition,
                        const JobSpec *spec, const struct admission *admission, GError **error)
{
    if (!check_allowed_nodes(policy, partition, spec->resources, error))
        return false;
    bool enforced = admission->refuse_over_limits ||
                    site_policy(policy)->limit_check != POLICY__LIMIT_CHECK__QUEUE;
    struct shape *shape = terms_acquire_shape(policy, spec, partition);
    bool admitted = !enforced || limits_check(policy, spec, shape, error) == REASON__NONE;
    if (admitted && admission->check_fit && !shape->fits_ever &&
        !(admission->lenient && extras_tasks_fit(policy, spec->resources, partition))) {
        shortfall_ever(policy->seats, &shape->outline, error);
        admitted = false;
    }
    admitted = admitted && (!admission->check_fit || access_check_room(policy, shape, error));
    shape_release(policy, shape);
    return admitted;
}

static bool check_partitions(struct policy *policy, JobSpec *spec, struct admission *admission,
                             const GPtrArray *partitions, GError **error)
{
    bool needs_all = site_policy(policy)->limit_check == POLICY__LIMIT_CHECK__ALL_FIT;
    g_autoptr(GError) first = NULL;
    bool any = false;
    spec->n_partitions = 0;
    spec->partitions = NULL;
    for (size_t i = 0; i < partitions->len; i++) {
        const struct partition *partition = partitions->pdata[i];
        GError **cause = first ? NULL : &first;
        if (!first)
            admission->subject = partition->config->name;
        if (!check_open(policy, partition, spec, admission, cause))
            continue;
        bool fits = check_shape(policy, partition, spec, admission, cause);
        if (fits || !admission->refuse_over_limits)
            arena_append(policy->scratch, spec, partitions, partition->config->name);
        any = any || fits;
    }
    if (any && !(needs_all && first))
        return true;
    g_propagate_error(error, g_steal_pointer(&first));
    return false;
}

/* A change that leaves the job's standing alone is not refused for it. */
static bool check_standing(struct policy *policy, JobSpec *spec, const struct admission *admission,
                           const GPtrArray *partitions, GError **error)
{
    const struct job *job = admission->changed_job;
    return (job && !admission->check_standing) ||
           standing_admit(policy, spec, job ? job->uid : admission->owner->uid, partitions, error);
}

bool admit_spec(struct policy *policy, JobSpec *spec, struct admission *admission, GError **error)
{
    g_autoptr(GPtrArray) partitions = g_ptr_array_new();
    if (!access_admit_names(policy, spec, admission, error) ||
        !find_partitions(policy->state, spec, admission, partitions, error) ||
        !check_standing(policy, spec, admission, partitions, error) ||
        !check_names(policy, spec, admission, error))
        return false;
    fill_defaults(policy, spec, ((const struct partition *)partitions->pdata[0])->config);
    return check_times(policy, spec, error) && access_admit_owner(policy, spec, admission, error) &&
           check_partitions(policy, spec, admission, partitions, error) &&
           quota_admit(policy, spec, admission, error);
}
