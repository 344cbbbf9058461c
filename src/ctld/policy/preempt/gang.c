#include "ctld/policy/preempt/gang.h"

#include <string.h>

#include "ctld/policy/emit.h"
#include "ctld/policy/preempt/rules.h"
#include "ctld/policy/timers.h"

struct gang {
    struct timer timer; /* first, as in a ticket */
    bool slice_ended;
    GHashTable *set_aside; /* this and the next: sets of jobs */
    GHashTable *stirred;   /* something has changed on their nodes */
    GArray *newcomers;     /* ids of jobs that have started, perhaps on CPUs that are in use */
};

static void end_slice(struct policy *policy G_GNUC_UNUSED, struct timer *timer)
{
    ((struct gang *)timer)->slice_ended = true;
}

struct gang *gang_create(void)
{
    struct gang *gang = g_new(struct gang, 1);
    *gang = (struct gang){
        .timer.fire = end_slice,
        .set_aside = g_hash_table_new(NULL, NULL),
        .stirred = g_hash_table_new(NULL, NULL),
        .newcomers = g_array_new(false, false, sizeof(uint32_t)),
    };
    return gang;
}

void gang_destroy(struct gang *gang)
{
    timer_clear(&gang->timer);
    g_array_unref(gang->newcomers);
    g_hash_table_unref(gang->stirred);
    g_hash_table_unref(gang->set_aside);
    g_free(gang);
}

static void stir(struct node *node, void *gang)
{
    FOR_EACH_TENANT (tenant, node) {
        if (job_is_set_aside(tenant->job))
            g_hash_table_add(((struct gang *)gang)->stirred, tenant->job);
    }
}

void gang_leave(struct gang *gang, const struct state *state, const struct job *job)
{
    if (!g_hash_table_size(gang->set_aside))
        return;
    state_visit_nodes(state, job->placement->allocation->nodes, stir, gang);
    g_hash_table_remove(gang->set_aside, job);
    g_hash_table_remove(gang->stirred, job);
}

void gang_join(struct gang *gang, const struct job *job, bool has_just_started)
{
    if (job_is_set_aside(job)) {
        g_hash_table_add(gang->set_aside, (void *)job);
        g_hash_table_add(gang->stirred, (void *)job);
    } else if (has_just_started && job->placement->shares_cpus) {
        g_array_append_val(gang->newcomers, job->id);
    }
}

struct rivalry {
    const struct job *job;
    const Share *share;
    GPtrArray *rivals;
};

/* The other half of a co-scheduled job's node is not for ordinary jobs. */
static bool may_be_neighbours(const struct job *a, const struct job *b)
{
    return !a->placement->most_slowdown == !b->placement->most_slowdown;
}

static void add_rivals(struct node *node, void *arg)
{
    const struct rivalry *rivalry = arg;
    FOR_EACH_TENANT (tenant, node) {
        if (tenant->job == rivalry->job || !job_holds_cpus(tenant->job))
            continue;
        g_autoptr(GArray) both =
            ranges_intersect(RANGES(tenant->share, slots), RANGES(rivalry->share, slots));
        if (both->len || !may_be_neighbours(tenant->job, rivalry->job))
            g_ptr_array_add(rivalry->rivals, tenant->job);
    }
}

static int compare_ages(const void *a, const void *b)
{
    return job_compare_age(*(struct job *const *)a, *(struct job *const *)b);
}

GPtrArray *gang_rivals(const struct state *state, const struct job *job)
{
    const Allocation *allocation = job->placement->allocation;
    GPtrArray *rivals = g_ptr_array_new();
    for (size_t i = 0; i < allocation->n_shares; i++)
        state_visit_nodes(state, allocation->shares[i]->nodes, add_rivals,
                          &(struct rivalry){job, allocation->shares[i], rivals});
    g_ptr_array_sort(rivals, compare_ages);
    int kept = 0;
    for (size_t i = 0; i < rivals->len; i++) {
        if (!kept || rivals->pdata[kept - 1] != rivals->pdata[i])
            rivals->pdata[kept++] = rivals->pdata[i];
    }
    g_ptr_array_set_size(rivals, kept);
    return rivals;
}

static void emit_paused(struct policy *policy, const struct job *job, bool is_paused,
                        Suspension cause)
{
    JobPaused paused = JOB_PAUSED__INIT;
    paused.job = job->id;
    paused.paused = is_paused;
    paused.cause = cause;
    emit(policy, &RECORD(PAUSED, paused, &paused));
}

void gang_set_aside(struct policy *policy, const struct job *job, Suspension cause)
{
    emit_paused(policy, job, true, cause);
}

static uint32_t tier_of(const struct state *state, const struct job *job)
{
    const struct partition *partition = state_partition(state, job->placement->partition);
    return partition ? partition->config->tier : 0;
}

static bool are_mates(const struct job *a, const struct job *b)
{
    return strcmp(a->placement->partition, b->placement->partition) == 0;
}

static int64_t last_change(const struct job *job)
{
    return MAX(job->progress.start_time, job->progress.suspend_time);
}

/* A job that began its turn in the middle of a slice keeps it for at least half of one. */
static bool has_had_its_turn(const struct policy *policy, const struct job *job)
{
    uint32_t slice = rules_of(policy->state)->time_slice;
    return !job_is_leaving(job) && !job->components &&
           policy->now - last_change(job) >= MAX(slice / 2, 1);
}

static bool is_in_the_way(const struct policy *policy, const struct job *rival,
                          const struct job *job, bool slice_ended)
{
    const struct state *state = policy->state;
    if (job_is_set_aside(rival))
        return tier_of(state, rival) > tier_of(state, job);
    if (!are_mates(rival, job))
        return true;
    return rules_of(state)->time_slice && !(slice_ended && has_had_its_turn(policy, rival));
}

static void try_resuming(struct policy *policy, const struct job *job, bool slice_ended)
{
    g_autoptr(GPtrArray) rivals = gang_rivals(policy->state, job);
    for (size_t i = 0; i < rivals->len; i++) {
        if (is_in_the_way(policy, rivals->pdata[i], job, slice_ended))
            return;
    }
    for (size_t i = 0; rules_of(policy->state)->time_slice && i < rivals->len; i++) {
        if (!job_is_set_aside(rivals->pdata[i]))
            gang_set_aside(policy, rivals->pdata[i], SUSPENSION__FOR_TIME_SLICE);
    }
    emit_paused(policy, job, false, SUSPENSION__BY_ADMIN);
}

static int compare_waits(const void *a, const void *b)
{
    if (last_change(a) != last_change(b))
        return last_change(a) < last_change(b) ? -1 : 1;
    return job_compare_age(a, b);
}

static void resume_in_turn(struct gang *gang, struct policy *policy, bool slice_ended)
{
    g_autoptr(GList) jobs = g_list_sort(
        g_hash_table_get_keys(slice_ended ? gang->set_aside : gang->stirred), compare_waits);
    g_hash_table_remove_all(gang->stirred);
    for (const GList *item = jobs; item; item = item->next)
        try_resuming(policy, item->data, slice_ended);
}

static bool was_waiting_before(const struct job *rival, const struct job *job)
{
    return rival->placement->suspension == SUSPENSION__FOR_TIME_SLICE &&
           (rival->progress.start_time < job->progress.start_time ||
            job_compare_age(rival, job) < 0);
}

static bool must_wait_its_turn(const struct state *state, const struct job *job)
{
    g_autoptr(GPtrArray) rivals = gang_rivals(state, job);
    for (size_t i = 0; i < rivals->len; i++) {
        const struct job *rival = rivals->pdata[i];
        if (!job_is_set_aside(rival) || tier_of(state, rival) > tier_of(state, job) ||
            was_waiting_before(rival, job))
            return true;
    }
    return false;
}

/* The last first, so that of several new jobs on idle CPUs, the first keeps running. */
static void seat_newcomers(struct gang *gang, struct policy *policy)
{
    for (size_t i = gang->newcomers->len; rules_of(policy->state)->time_slice && i-- > 0;) {
        const struct job *job =
            state_job(policy->state, g_array_index(gang->newcomers, uint32_t, i));
        if (job && job->progress.state == JOB_STATE__RUNNING && !job->components &&
            must_wait_its_turn(policy->state, job))
            gang_set_aside(policy, job, SUSPENSION__FOR_TIME_SLICE);
    }
    g_array_set_size(gang->newcomers, 0);
}

bool gang_is_due(const struct gang *gang)
{
    return gang->slice_ended || gang->newcomers->len || g_hash_table_size(gang->stirred);
}

void gang_run(struct gang *gang, struct policy *policy)
{
    uint32_t slice = rules_of(policy->state)->time_slice;
    seat_newcomers(gang, policy);
    if (gang->slice_ended)
        resume_in_turn(gang, policy, true);
    gang->slice_ended = false;
    while (g_hash_table_size(gang->stirred))
        resume_in_turn(gang, policy, false);
    bool has_turns = slice && g_hash_table_size(gang->set_aside);
    if (!has_turns || !gang->timer.place)
        timer_set(policy, &gang->timer, has_turns ? (policy->now / slice + 1) * slice : TIME_NEVER);
}
