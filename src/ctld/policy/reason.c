#include "ctld/policy/reason.h"

#include "ctld/policy/backfill/forecast.h"
#include "ctld/policy/depend.h"
#include "ctld/policy/het/start.h"
#include "ctld/policy/job_groups.h"
#include "ctld/policy/limits.h"
#include "ctld/policy/place/readings.h"
#include "ctld/policy/place/shortfall.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/reserve/obstacle.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/standing.h"
#include "ctld/state/preemption.h"

const struct entry *reason_best_entry(const struct job *job)
{
    FOR_EACH_ENTRY (entry, job->ticket) {
        if (entry->obstacle == REASON__NONE)
            return entry;
    }
    return job->ticket->entry_count ? job->ticket->entries : NULL;
}

/* The first job of each partition that waits for nothing but nodes to come free. */
static const struct job *partition_head(struct policy *policy, const struct partition *partition)
{
    GPtrArray *heads = policy->partition_heads;
    g_ptr_array_set_size(heads, (int)policy->state->partitions->len);
    for (const struct treap_node *at = policy->queue.first; at && !heads->pdata[partition->index];
         at = treap_next(at)) {
        struct shape *shape = shape_at(at);
        void **head = &heads->pdata[shape->outline.partition->index];
        if (!*head && !shape->resources->n_reservations && !shape_lacking_licence(policy, shape) &&
            shape_fits_available(policy, shape) && !obstacle_of(policy, shape_head(shape)).reason)
            *head = shape_head(shape)->job;
    }
    return heads->pdata[partition->index];
}

static bool leads_its_shape(const struct entry *entry)
{
    return treap_is_linked(&entry->shape->place) && shape_head(entry->shape) == entry;
}

static GPtrArray *missing_nodes(const struct policy *policy, const struct shape *shape)
{
    GPtrArray *nodes = g_ptr_array_new();
    struct ranges required = RANGES_OF(shape->outline.required);
    for (size_t i = 0; i < required.count; i += 2) {
        for (uint32_t at = required.bounds[i]; at <= required.bounds[i + 1]; at++) {
            if (!policy->seats->by_position[at].available)
                g_ptr_array_add(nodes, policy->seats->by_position[at].node);
        }
    }
    nodes_sort_unique(nodes);
    return nodes;
}

char *reason_missing_nodes(const struct policy *policy, const struct job *job, Arena *arena)
{
    g_autoptr(GPtrArray) nodes = missing_nodes(policy, reason_best_entry(job)->shape);
    g_autoptr(GString) text = g_string_new(NULL);
    nodes_format(nodes, text);
    return arena_strdup(arena, text->str);
}

static Reason reason_in_queue(struct policy *policy, const struct job *job)
{
    bool available = false;
    Reason reserved = REASON__NONE;
    FOR_EACH_ENTRY (entry, job->ticket) {
        if (entry->obstacle != REASON__NONE || !shape_fits_available(policy, entry->shape))
            continue;
        Reason obstacle = obstacle_of(policy, entry).reason;
        reserved = reserved ? reserved : obstacle;
        if (obstacle)
            continue;
        if (job->component)
            return reason_in_queue(policy, job_component(policy->state, job, 0)) == REASON__PRIORITY
                       ? REASON__PRIORITY
                       : REASON__RESOURCES;
        if (entry->shape->resources->n_reservations ||
            (leads_its_shape(entry) &&
             partition_head(policy, entry->shape->outline.partition) == job))
            return REASON__RESOURCES;
        available = true;
    }
    if (available || reserved)
        return available ? REASON__PRIORITY : reserved;
    g_autoptr(GPtrArray) missing = missing_nodes(policy, reason_best_entry(job)->shape);
    return missing->len ? REASON__REQUIRED_NODES_UNAVAILABLE : REASON__NODES_UNAVAILABLE;
}

static bool is_over_limits(const struct policy *policy, const struct job *job)
{
    FOR_EACH_ENTRY (entry, job->ticket) {
        if (entry->obstacle == REASON__NONE && !quota_holds_back(policy, entry))
            return false;
    }
    return true;
}

static const Reason holds[] = {
    [HOLD__USER_HOLD] = REASON__HELD_BY_USER,
    [HOLD__ADMIN_HOLD] = REASON__HELD_BY_ADMIN,
    [HOLD__REQUEUE_HOLD] = REASON__HELD_ON_REQUEUE,
    [HOLD__EXIT_HOLD] = REASON__HELD_ON_EXIT,
    [HOLD__RESERVATION_HOLD] = REASON__RESERVATION_ENDED,
};

static Reason reason_to_wait(struct policy *policy, const struct job *job)
{
    TermState dependency = depend_state(job);
    const struct entry *entry = reason_best_entry(job);
    if (job->progress.hold)
        return holds[job->progress.hold];
    if (job_pledge(policy->state, job))
        return REASON__RESOURCES;
    if (dependency != TERM_STATE__MET)
        return dependency == TERM_STATE__OPEN ? REASON__DEPENDENCY : REASON__DEPENDENCY_BROKEN;
    if (job_earliest_start(job) > policy->now)
        return REASON__BEGIN_TIME;
    if (job_groups_hold_back(policy, job))
        return REASON__JOB_GROUP_LIMIT;
    if (!entry || entry->obstacle != REASON__NONE)
        return entry ? entry->obstacle : REASON__PARTITION_CONFIG;
    if (job->array && array_is_throttled(job->array))
        return REASON__ARRAY_THROTTLE;
    if (quota_is_below_threshold(policy, job))
        return REASON__USAGE_THRESHOLD;
    if (is_over_limits(policy, job))
        return REASON__OVER_LIMIT;
    if (job->components && !het_queued_leader(policy, job))
        return REASON__OTHER_COMPONENT;
    if (shape_lacking_licence(policy, entry->shape))
        return REASON__LICENCES;
    return policy->paused ? REASON__JOURNAL_FULL : reason_in_queue(policy, job);
}

Reason reason_of(struct policy *policy, const struct job *job)
{
    if (job->progress.hold && job->progress.state == JOB_STATE__RUNNING)
        return holds[job->progress.hold];
    if ((job->progress.duties & DUTIES_BEFORE) == DUTY_PROLOG && !job->progress.completing)
        return REASON__PROLOG_RUNS;
    return job_is_waiting(job) ? reason_to_wait(policy, job) : job->progress.reason;
}

static char *describe_licence(const struct policy *policy, const Licence *wanted)
{
    const struct licence *licence = state_licence(policy->state, wanted->name);
    uint32_t total = licence ? readings_licence_total(policy->readings, licence) : 0;
    return g_strdup_printf("it needs %u of the licence %s, and the number free is %u of %u",
                           wanted->count, wanted->name,
                           total - MIN(licence ? licence->used : 0, total), total);
}

static char *describe_keeper(struct policy *policy, const struct entry *entry)
{
    const struct job *first = forecast_first_in_way(policy, entry);
    const Resources *resources = entry->shape->resources;
    if (first)
        return g_strdup_printf("the %s for it are kept for jobs ahead of it, the first of which is "
                               "job %u",
                               resources->n_licences ? "nodes or licences that are free"
                                                     : "nodes that have room",
                               first->id);
    return g_strdup(
        resources->n_reservations
            ? "the nodes that have room for it are outside its reservation"
            : "the nodes that have room for it are kept for reservations or other jobs");
}

static char *describe_obstacle(struct policy *policy, const struct entry *entry)
{
    const struct shape *shape = entry->shape;
    const Licence *lacking = shape_lacking_licence(policy, shape);
    g_autoptr(GError) error = NULL;
    if (limits_check(policy, job_spec(entry->job), shape, &error) == REASON__NONE &&
        !standing_obstacle(policy, job_spec(entry->job), shape->outline.partition->config,
                           &error) &&
        !shape->fits_ever)
        shortfall_ever(policy->seats, &shape->outline, &error);
    if (error)
        return g_strdup(error->message);
    if (lacking)
        return describe_licence(policy, lacking);
    struct search search = {SEARCH_NOW, .uid = entry->job->uid};
    bool fits = select_nodes(policy->seats, &shape->outline, &search, NULL);
    if (fits && entry->job->components)
        return het_describe_obstacle(policy, entry->job);
    if (fits)
        return entry->cohort ? describe_keeper(policy, entry) : g_strdup("");
    return search.met_owner ? g_strdup("nodes that have room for it are kept for another user")
                            : shortfall_now(policy->seats, &shape->outline);
}

void reason_explain(struct policy *policy, const struct job *job, JobRow *row, Arena *arena)
{
    const struct entry *entry = reason_best_entry(job);
    if (!entry) {
        row->obstacle =
            arena_printf(arena, "its partition %s no longer exists", job_spec(job)->partitions[0]);
        return;
    }
    if (reason_of(policy, job) == REASON__OVER_LIMIT) {
        row->obstacle = quota_describe_excess(policy, entry, arena);
        return;
    }
    g_autofree char *obstacle = describe_obstacle(policy, entry);
    row->obstacle = arena_strdup(arena, obstacle);
    const char *reservation = obstacle_of(policy, entry).reservation;
    row->reservation_in_way = arena_strdup(arena, reservation ? reservation : "");
    row->estimated_start = entry->cohort ? forecast_alone(policy, entry) : 0;
}

void reason_forecast(struct policy *policy, const struct job *job, JobRow *row, Arena *arena)
{
    const struct forecast *forecast = forecast_of(policy, job);
    if (!forecast)
        return;
    row->start_time = MAX(forecast->start, policy->now);
    row->expected_nodes = arena_strdup(arena, forecast->nodes);
}

struct job_size reason_least_size(struct policy *policy, const struct job *job)
{
    const JobSpec *spec = job_spec(job);
    const struct entry *entry = reason_best_entry(job);
    if (entry)
        return (struct job_size){entry->shape->least_nodes, entry->shape->least_cpus};
    const struct partition *partition = state_partition(policy->state, spec->partitions[0]);
    if (!partition)
        return (struct job_size){MAX(spec->resources->min_nodes, 1),
                                 MAX(spec->resources->tasks, 1)};
    struct shape *shape = shape_acquire(policy, spec->resources, partition);
    struct job_size size = {shape->least_nodes, shape->least_cpus};
    shape_release(policy, shape);
    return size;
}
