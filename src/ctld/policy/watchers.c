#include "ctld/policy/watchers.h"

uint64_t watchers_key(uint32_t id, uint32_t task)
{
    return (uint64_t)id << 32 | task;
}

/* g_int64_hash of this GLib drops the upper half. */
static guint hash_key(const void *key)
{
    return (guint)((*(const uint64_t *)key * UINT64_C(0x9e3779b97f4a7c15)) >> 32);
}

GHashTable *watchers_create(void)
{
    return g_hash_table_new_full(hash_key, g_int64_equal, g_free, (GDestroyNotify)g_array_unref);
}

void watchers_add(struct policy *policy, uint64_t key, struct watcher watcher)
{
    GArray *watchers = g_hash_table_lookup(policy->watchers, &key);
    if (!watchers) {
        watchers = g_array_new(false, false, sizeof watcher);
        g_hash_table_insert(policy->watchers, g_memdup2(&key, sizeof key), watchers);
    }
    g_array_append_val(watchers, watcher);
}

static bool is_watched(const struct policy *policy, uint32_t id, uint32_t task)
{
    uint64_t key = watchers_key(id, task);
    return g_hash_table_contains(policy->watchers, &key);
}

static void stir(struct policy *policy, uint32_t id, uint32_t task)
{
    uint64_t key = watchers_key(id, task);
    if (is_watched(policy, id, task))
        g_array_append_val(policy->stirred, key);
}

static void stir_each(struct policy *policy, uint32_t id, struct ranges tasks)
{
    for (size_t i = 0; i < tasks.count; i += 2) {
        for (uint32_t task = tasks.bounds[i]; task <= tasks.bounds[i + 1]; task++)
            stir(policy, id, task);
    }
}

void watchers_stir_remnant(struct policy *policy, const Remnant *remnant)
{
    stir_each(policy, remnant->id, RANGES(remnant, running));
    stir_each(policy, remnant->id, RANGES(remnant, succeeded));
    stir_each(policy, remnant->id, RANGES(remnant, failed));
    stir(policy, remnant->id, WATCH_EACH_TASK);
    stir(policy, remnant->id, WATCH_WHOLE);
}

void watchers_stir_tasks(struct policy *policy, const struct array *array, struct ranges tasks)
{
    if (!g_hash_table_size(policy->watchers))
        return;
    stir_each(policy, array->info.id, tasks);
    stir(policy, array->info.id, WATCH_EACH_TASK);
    if (!array->waiting)
        stir(policy, array->info.id, WATCH_WHOLE);
}

void watchers_stir(struct policy *policy, const struct job *job)
{
    const uint32_t own[] = {job->task, job->task};
    if (!job->array || job->array->info.id != job->id)
        stir(policy, job->id, WATCH_WHOLE);
    if (job_is_array_rest(job))
        watchers_stir_tasks(policy, job->array, RANGES_OF(job->array->pending));
    else if (job->array)
        watchers_stir_tasks(policy, job->array, (struct ranges){own, G_N_ELEMENTS(own)});
}

GArray *watchers_take_stirred(struct policy *policy, uint64_t *key)
{
    while (policy->stirred->len) {
        *key = g_array_index(policy->stirred, uint64_t, policy->stirred->len - 1);
        g_array_set_size(policy->stirred, policy->stirred->len - 1);
        GArray *watchers = g_hash_table_lookup(policy->watchers, key);
        if (watchers) {
            g_array_ref(watchers);
            g_hash_table_remove(policy->watchers, key);
            return watchers;
        }
    }
    return NULL;
}

bool watchers_exist(const struct policy *policy, const struct job *job)
{
    return is_watched(policy, job->id, WATCH_WHOLE) ||
           (job->array && is_watched(policy, job->array->info.id, job->task));
}
