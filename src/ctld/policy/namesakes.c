#include "ctld/policy/namesakes.h"

#include <string.h>

#include "ctld/policy/tickets.h"

struct namesakes {
    uint32_t uid;
    uint32_t active;
    char *name;
    GSequence *waiting; /* oldest first */
};

static guint hash_namesakes(const void *key)
{
    const struct namesakes *namesakes = key;
    return g_str_hash(namesakes->name) ^ namesakes->uid;
}

static gboolean same_namesakes(const void *left, const void *right)
{
    const struct namesakes *a = left;
    const struct namesakes *b = right;
    return a->uid == b->uid && strcmp(a->name, b->name) == 0;
}

static void namesakes_destroy(void *data)
{
    struct namesakes *namesakes = data;
    g_sequence_free(namesakes->waiting);
    g_free(namesakes->name);
    g_free(namesakes);
}

static int compare_jobs(const void *a, const void *b, void *arg G_GNUC_UNUSED)
{
    return job_compare_age(a, b);
}

static void join(struct policy *policy, struct job *job)
{
    if (job_has_ended(job))
        return;
    struct namesakes key = {.uid = job->uid, .name = job_name(job)};
    struct namesakes *namesakes = g_hash_table_lookup(policy->namesakes, &key);
    if (!namesakes) {
        namesakes = g_new(struct namesakes, 1);
        *namesakes = (struct namesakes){job->uid, 0, g_strdup(key.name), g_sequence_new(NULL)};
        g_hash_table_add(policy->namesakes, namesakes);
    }
    job->ticket->namesakes = namesakes;
    if (job_holds_nodes(job))
        namesakes->active++;
    else
        job->ticket->namesake_place =
            g_sequence_insert_sorted(namesakes->waiting, job, compare_jobs, NULL);
}

static bool is_followed(const struct policy *policy, uint32_t uid)
{
    return g_hash_table_contains(policy->singleton_users, GUINT_TO_POINTER(uid));
}

static bool is_singleton(const struct job *job)
{
    for (size_t i = 0; i < job_term_count(job); i++) {
        if (job_spec(job)->dependency->terms[i]->kind == DEPENDENCY__TERM__KIND__SINGLETON)
            return true;
    }
    return false;
}

void namesakes_init(struct policy *policy)
{
    policy->namesakes =
        g_hash_table_new_full(hash_namesakes, same_namesakes, namesakes_destroy, NULL);
    policy->singleton_users = g_hash_table_new(NULL, NULL);
    FOR_EACH_JOB (job, policy->state->jobs) {
        if (is_singleton(job))
            g_hash_table_add(policy->singleton_users, GUINT_TO_POINTER(job->uid));
    }
    if (!g_hash_table_size(policy->singleton_users))
        return;
    FOR_EACH_JOB (job, policy->state->jobs) {
        if (is_followed(policy, job->uid))
            join(policy, job);
    }
}

void namesakes_clear(struct policy *policy)
{
    g_hash_table_unref(policy->singleton_users);
    g_hash_table_unref(policy->namesakes);
}

void namesakes_join(struct policy *policy, struct job *job)
{
    if (is_followed(policy, job->uid)) {
        join(policy, job);
    } else if (is_singleton(job)) {
        g_hash_table_add(policy->singleton_users, GUINT_TO_POINTER(job->uid));
        FOR_EACH_JOB (other, policy->state->jobs) {
            if (other->uid == job->uid)
                join(policy, other);
        }
    }
}

void namesakes_leave(struct policy *policy, struct job *job)
{
    struct namesakes *namesakes = g_steal_pointer(&job->ticket->namesakes);
    if (!namesakes)
        return;
    if (job->ticket->namesake_place)
        g_clear_pointer(&job->ticket->namesake_place, g_sequence_remove);
    else
        namesakes->active--;
    if (namesakes->active)
        return;
    if (g_sequence_is_empty(namesakes->waiting)) {
        g_hash_table_remove(policy->namesakes, namesakes);
        return;
    }
    struct job *next = g_sequence_get(g_sequence_get_begin_iter(namesakes->waiting));
    if (job_term_count(next))
        ticket_mark(policy, next);
}

bool namesakes_is_next(const struct job *job)
{
    return !job->ticket->namesakes->active && g_sequence_iter_is_begin(job->ticket->namesake_place);
}
