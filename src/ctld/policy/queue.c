#include "ctld/policy/queue.h"

#include "ctld/policy/depths.h"
#include "ctld/policy/predict/order.h"
#include "ctld/policy/preempt/preempt.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/steer/steer.h"

static int compare_ages(const struct standing *a, const struct standing *b)
{
    if (a->since != b->since)
        return a->since < b->since ? -1 : 1;
    /* One job's entries are in the order of its list of partitions. */
    if (a->entry->job == b->entry->job)
        return (a->entry > b->entry) - (a->entry < b->entry);
    return job_compare_age(a->entry->job, b->entry->job);
}

int compare_standings(const struct standing *a, const struct standing *b)
{
    if (a->precedence != b->precedence)
        return a->precedence > b->precedence ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank > b->rank ? -1 : 1;
    return compare_ages(a, b);
}

static uint64_t precedence_of(const struct policy *policy, const struct entry *entry)
{
    uint64_t reserved = *job_spec(entry->job)->reservation != '\0';
    return (uint64_t)preempt_rank(policy, entry->job) << 32 | reserved << 31 |
           MIN(entry->shape->outline.partition->config->tier, INT32_MAX);
}

struct standing standing_of(const struct policy *policy, const struct entry *entry)
{
    int64_t rank = steer_orders(policy)          ? steer_rank(policy, entry)
                   : order_is_predictive(policy) ? order_rank(policy, entry)
                                                 : entry_rank(policy, entry);
    return (struct standing){precedence_of(policy, entry), rank, priority_since(policy, entry->job),
                             (struct entry *)entry};
}

int entry_compare(const struct policy *policy, const struct entry *a, const struct entry *b)
{
    struct standing left = standing_of(policy, a), right = standing_of(policy, b);
    return compare_standings(&left, &right);
}

struct entry *shape_head(const struct shape *shape)
{
    return shape->best.entry;
}

void shape_add_heads(const struct shape *shape, GPtrArray *entries, size_t most)
{
    for (const struct treap_node *at = shape->cohorts.first; at && entries->len < most;
         at = treap_next(at))
        g_ptr_array_add(entries, cohort_at(at)->best.entry);
}

/* Within a cohort, an older job never has the lower rank. */
static int compare_entries(const struct treap_node *a, const struct treap_node *b, void *policy)
{
    struct standing left = {.entry = entry_at(a)}, right = {.entry = entry_at(b)};
    g_assert(left.entry && right.entry);
    left.since = priority_since(policy, left.entry->job);
    right.since = priority_since(policy, right.entry->job);
    return compare_ages(&left, &right);
}

static int compare_cohorts(const struct treap_node *a, const struct treap_node *b,
                           void *arg G_GNUC_UNUSED)
{
    return compare_standings(&cohort_at(a)->best, &cohort_at(b)->best);
}

static int compare_shapes(const struct treap_node *a, const struct treap_node *b,
                          void *arg G_GNUC_UNUSED)
{
    return compare_standings(&shape_at(a)->best, &shape_at(b)->best);
}

static guint hash_cohort(const void *key)
{
    const struct cohort *cohort = key;
    guint hash = g_direct_hash(cohort->shape);
    const uint32_t parts[] = {cohort->time_limit,      cohort->uid,
                              cohort->array,           cohort->priority,
                              (uint32_t)cohort->boost, (uint32_t)cohort->deadline,
                              cohort->association,     cohort->qos,
                              cohort->length_class};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        hash = hash * 1000003 + parts[i];
    return hash;
}

static gboolean same_cohort(const void *left, const void *right)
{
    const struct cohort *a = left;
    const struct cohort *b = right;
    return a->shape == b->shape && a->time_limit == b->time_limit && a->time_min == b->time_min &&
           a->uid == b->uid && a->array == b->array && a->priority == b->priority &&
           a->boost == b->boost && a->association == b->association && a->qos == b->qos &&
           a->reserved == b->reserved && a->deadline == b->deadline &&
           a->length_class == b->length_class;
}

static void unpark(struct cohort *cohort)
{
    if (cohort->parking)
        g_queue_unlink(g_steal_pointer(&cohort->parking), &cohort->parking_link);
}

static void cohort_destroy(void *data)
{
    struct cohort *cohort = data;
    unpark(cohort);
    g_free(cohort->breach);
    g_free(cohort);
}

void queue_init(struct policy *policy)
{
    policy->cohorts = g_hash_table_new_full(hash_cohort, same_cohort, cohort_destroy, NULL);
    policy->throttled = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

void queue_clear(struct policy *policy)
{
    depths_forget(policy);

    g_clear_pointer(&policy->throttled, g_hash_table_unref);
    g_clear_pointer(&policy->cohorts, g_hash_table_unref);
}

/* Puts the shape where its best job now belongs. */
static void rekey(struct policy *policy, struct shape *shape)
{
    depths_note_move(policy, shape);
    if (!shape->cohorts.first) {
        treap_remove(&policy->queue, &shape->place);
        policy->queued_shapes--;
        return;
    }
    shape->best = cohort_at(shape->cohorts.first)->best;
    if (treap_is_linked(&shape->place)) {
        treap_resettle(&policy->queue, &shape->place, compare_shapes, NULL);
    } else {
        treap_insert(&policy->queue, &shape->place, compare_shapes, NULL);
        policy->queued_shapes++;
    }
}

static bool is_best(const struct cohort *cohort)
{
    return cohort->shape->cohorts.first == &cohort->place;
}

void queue_close(struct policy *policy, struct cohort *cohort)
{
    bool was_best = is_best(cohort);
    treap_remove(&cohort->shape->cohorts, &cohort->place);
    if (was_best)
        rekey(policy, cohort->shape);
}

void queue_park(struct policy *policy, struct cohort *cohort, GQueue *parked)
{
    queue_close(policy, cohort);
    cohort->parking = parked;
    g_queue_push_tail_link(parked, &cohort->parking_link);
}

static uint32_t least_time_of(const struct cohort *cohort)
{
    return cohort->time_min || cohort->deadline ? 0 : cohort->time_limit;
}

bool shape_has_shorter(struct shape *shape, uint32_t time_limit)
{
    uint32_t least = UINT32_MAX;
    if (shape->least_time >= time_limit)
        return false;
    for (const struct treap_node *at = shape->cohorts.first; at; at = treap_next(at)) {
        least = MIN(least, least_time_of(cohort_at(at)));
        if (least < time_limit)
            return true;
    }
    shape->least_time = least;
    return false;
}

void queue_reopen(struct policy *policy, struct cohort *cohort)
{
    struct shape *shape = cohort->shape;
    shape->least_time = MIN(shape->least_time, least_time_of(cohort));
    treap_insert(&shape->cohorts, &cohort->place, compare_cohorts, NULL);
    if (is_best(cohort))
        rekey(policy, shape);
}

void queue_open(struct policy *policy, struct cohort *cohort)
{
    unpark(cohort);
    if (cohort->has_moved)
        cohort->best = standing_of(policy, entry_at(cohort->entries.first));
    cohort->has_moved = false;
    queue_reopen(policy, cohort);
}

/* Its first entry, or that entry's rank, has changed. */
static void move(struct policy *policy, struct cohort *cohort)
{
    cohort->has_moved = !cohort_is_open(cohort);
    if (cohort->has_moved)
        return;
    bool was_best = is_best(cohort);
    cohort->best = standing_of(policy, entry_at(cohort->entries.first));
    treap_resettle(&cohort->shape->cohorts, &cohort->place, compare_cohorts, NULL);
    if (was_best || is_best(cohort))
        rekey(policy, cohort->shape);
    policy->pass_needed = true;
}

bool queue_is_ranked(const struct policy *policy)
{
    const GList *first = policy->ranked.head;
    return !first || ((const struct cohort *)first->data)->ranked_in == policy->ranking_round;
}

void queue_rank_some(struct policy *policy, size_t most)
{
    for (size_t done = 0; done < most && !queue_is_ranked(policy); done++) {
        if (steer_orders(policy) && done % ADVISER_MAX_JOBS == 0 && !steer_look_ahead(policy))
            break;
        struct cohort *cohort = g_queue_pop_head_link(&policy->ranked)->data;
        cohort->ranked_in = policy->ranking_round;
        g_queue_push_tail_link(&policy->ranked, &cohort->ranked_link);
        struct standing now = standing_of(policy, entry_at(cohort->entries.first));
        if (now.rank != cohort->best.rank || now.precedence != cohort->best.precedence)
            move(policy, cohort);
    }
}

void queue_throttle(struct policy *policy, struct cohort *cohort)
{
    void *array = GUINT_TO_POINTER(cohort->array);
    if (!g_hash_table_contains(policy->throttled, array))
        g_hash_table_insert(policy->throttled, array, g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(policy->throttled, array), cohort);
    cohort->throttled = true;
    queue_close(policy, cohort);
}

void queue_unthrottle(struct policy *policy, uint32_t array)
{
    const GPtrArray *cohorts = g_hash_table_lookup(policy->throttled, GUINT_TO_POINTER(array));
    for (size_t i = 0; cohorts && i < cohorts->len; i++) {
        struct cohort *cohort = cohorts->pdata[i];
        cohort->throttled = false;
        queue_open(policy, cohort);
    }
    policy->pass_needed = true; /* even with none: a lower throttle frees what the array claimed */
    g_hash_table_remove(policy->throttled, GUINT_TO_POINTER(array));
}

static struct cohort cohort_key(const struct policy *policy, const struct entry *entry)
{
    const struct job *job = entry->job;
    const JobSpec *spec = job_spec(job);
    /* No other job has the same parts, or the same waivers. */
    uint32_t alone = job->components || spec->n_waived ? job->id : 0;
    return (struct cohort){
        .shape = entry->shape,
        .time_limit = entry->time_limit,
        .time_min = spec->time_min,
        .length_class =
            steer_orders(policy) ? steer_class(entry) : order_length_class(policy, entry),
        .uid = job->uid,
        .array = job->array ? job->array->info.id : alone,
        .priority = spec->priority,
        .boost = (int64_t)spec->site_factor - spec->nice,
        .association = spec->association_id,
        .qos = spec->qos_id,
        .reserved = *spec->reservation != '\0',
        .deadline = spec->deadline,
    };
}

/* A plug-in is then asked about it among others, before the next pass. */
static void rank_later(struct policy *policy, struct cohort *cohort)
{
    cohort->ranked_in = UINT64_MAX;
    g_queue_unlink(&policy->ranked, &cohort->ranked_link);
    g_queue_push_head_link(&policy->ranked, &cohort->ranked_link);
}

static struct cohort *cohort_create(struct policy *policy, const struct cohort *key)
{
    struct cohort *cohort = g_memdup2(key, sizeof *key);
    cohort->has_moved = true;
    cohort->parking_link.data = cohort;
    cohort->ranked_in = policy->ranking_round;
    cohort->ranked_link.data = cohort;
    g_queue_push_tail_link(&policy->ranked, &cohort->ranked_link);
    if (steer_orders(policy))
        rank_later(policy, cohort);
    g_hash_table_add(policy->cohorts, cohort);
    return cohort;
}

void queue_add(struct policy *policy, struct entry *entry)
{
    struct cohort key = cohort_key(policy, entry);
    struct cohort *known = g_hash_table_lookup(policy->cohorts, &key);
    struct cohort *cohort = entry->cohort = known ? known : cohort_create(policy, &key);
    treap_insert(&cohort->entries, &entry->place, compare_entries, policy);
    policy->queued++;
    entry->shape->has_had_leaders |= entry->job->components != 0;
    if (!known) {
        queue_open(policy, cohort);
        depths_note_cohort(policy, cohort->shape);
        policy->pass_needed = true;
    } else if (cohort->entries.first == &entry->place) {
        move(policy, cohort);
    }
}

static void forget_throttled(struct policy *policy, struct cohort *cohort)
{
    GPtrArray *cohorts = g_hash_table_lookup(policy->throttled, GUINT_TO_POINTER(cohort->array));
    g_ptr_array_remove_fast(cohorts, cohort);
    if (!cohorts->len)
        g_hash_table_remove(policy->throttled, GUINT_TO_POINTER(cohort->array));
}

static void cohort_remove(struct policy *policy, struct cohort *cohort)
{
    if (cohort_is_open(cohort)) {
        queue_close(policy, cohort);
        policy->pass_needed = true; /* what it claimed is free for others */
    }
    if (cohort->throttled)
        forget_throttled(policy, cohort);
    g_queue_unlink(&policy->ranked, &cohort->ranked_link);
    g_hash_table_remove(policy->cohorts, cohort);
}

void queue_remove(struct policy *policy, struct entry *entry)
{
    struct cohort *cohort = g_steal_pointer(&entry->cohort);
    if (!cohort)
        return;
    if (steer_orders(policy))
        steer_forget(policy, entry);
    if (steer_orders(policy) && steer_is_tired(policy))
        rank_later(policy, cohort);
    bool was_first = cohort->entries.first == &entry->place;
    treap_remove(&cohort->entries, &entry->place);
    policy->queued--;
    if (!cohort->entries.first)
        cohort_remove(policy, cohort);
    else if (was_first)
        move(policy, cohort);
}
