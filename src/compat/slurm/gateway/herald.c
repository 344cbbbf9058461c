#include "compat/slurm/gateway/herald.h"

#include <netinet/in.h>

#include "compat/slurm/gateway/allocation_record.h"
#include "compat/slurm/gateway/news.h"
#include "compat/slurm/gateway/vigil.h"
#include "model/job.h"
#include "util/hostlist.h"

#define LOOK_EVERY_US (100 * G_TIME_SPAN_MILLISECOND)
#define LOOKS_PER_REST 4 /* a look that takes long is followed by a longer rest */
#define MAX_WAITING_STEPS 65536

/* A job, as its client knows it. */
struct watch {
    Arena *arena;
    struct listener grant, news;
    JobState state;
    const char *nodes;
    uint64_t look; /* the last that it was seen in, or begun before it was added */
    gint64 pinged;
};

/* An srun that waits for room. */
struct waiter {
    struct listener listener;
    char address[INET6_ADDRSTRLEN];
    uint64_t steps; /* a digest of the job's, when it was refused */
};

struct herald {
    const Site *site;
    gint64 ping_every_us;
    CraneClient *client; /* only its thread's */
    GThread *thread;
    GThreadPool *senders;
    Vigil *vigil;
    GMutex lock; /* of the rest */
    GCond stirred;
    bool is_closing;
    uint64_t looks;
    GHashTable *watches; /* by job */
    GPtrArray *waiters;
};

static void watch_destroy(void *data)
{
    arena_destroy(((struct watch *)data)->arena);
}

/* NULL if the job needs none, or has one. */
static const struct watch *add_watch(Herald *herald, const JobRow *job)
{
    g_autoptr(Arena) arena = arena_create();
    const SlurmAnnex__Callback *callback = allocation_callback(arena, job);
    const WireRelease *release = callback ? wire_release_find((uint16_t)callback->version) : NULL;
    if (!release || job->component ||
        g_hash_table_contains(herald->watches, GUINT_TO_POINTER(job->id)))
        return NULL;
    struct wire_client client = {herald->site, release, callback->address, job->uid};
    struct watch *watch = arena_new(arena, struct watch, 1);
    *watch = (struct watch){g_steal_pointer(&arena),
                            {client, job->id, callback->grant_port},
                            {client, job->id, callback->news_port},
                            job->state,
                            .look = herald->looks,
                            .pinged = g_get_monotonic_time()};
    g_hash_table_insert(herald->watches, GUINT_TO_POINTER(job->id), watch);
    return watch;
}

void herald_watch_job(Herald *herald, const JobRow *job)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&herald->lock);
    g_hash_table_remove(herald->watches, GUINT_TO_POINTER(job->id));
    add_watch(herald, job);
}

void herald_watch_step(Herald *herald, const Step *step, uid_t user)
{
    vigil_watch(herald->vigil, step, user);
}

void herald_note_release(Herald *herald, uint32_t job, uid_t user)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&herald->lock);
    const struct watch *watch = g_hash_table_lookup(herald->watches, GUINT_TO_POINTER(job));
    if (watch && watch->news.client.uid == user)
        g_hash_table_remove(herald->watches, GUINT_TO_POINTER(job));
}

void herald_notify(Herald *herald, uint32_t job, const char *text)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&herald->lock);
    const struct watch *watch = g_hash_table_lookup(herald->watches, GUINT_TO_POINTER(job));
    if (watch)
        news_send(herald->senders, &watch->news, NEWS_NOTICE, text);
}

void herald_watch_steps(Herald *herald, uint32_t job, const struct wire_client *client,
                        uint16_t port, uint64_t steps)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&herald->lock);
    if (herald->waiters->len >= MAX_WAITING_STEPS) /* srun asks again by itself, in the end */
        return;
    struct waiter *waiter = g_new(struct waiter, 1);
    *waiter = (struct waiter){{*client, job, port}, .steps = steps};
    g_strlcpy(waiter->address, client->address, sizeof waiter->address);
    waiter->listener.client.address = waiter->address;
    g_ptr_array_add(herald->waiters, waiter);
}

static void tell_of_lost_nodes(Herald *herald, struct watch *watch, const char *nodes)
{
    if (!g_strcmp0(watch->nodes, nodes))
        return;
    g_autoptr(GPtrArray) before = watch->nodes ? hostlist_expand(watch->nodes, NULL) : NULL;
    for (guint i = 0; before && i < before->len; i++)
        if (!hostlist_contains(nodes, before->pdata[i]))
            news_send(herald->senders, &watch->news, NEWS_LOST_NODES, before->pdata[i]);
    watch->nodes = arena_strdup(watch->arena, nodes);
}

static void tell_of_end(Herald *herald, const struct watch *watch, Reason reason)
{
    if (watch->state == JOB_STATE__PENDING)
        news_send(herald->senders, &watch->grant, NEWS_END, NULL);
    else
        news_send(herald->senders, &watch->news,
                  reason == REASON__TIME_LIMIT ? NEWS_TIMEOUT : NEWS_END, NULL);
}

static void tell_of_job(Herald *herald, const JobRow *job)
{
    struct watch *watch = g_hash_table_lookup(herald->watches, GUINT_TO_POINTER(job->id));
    if (!watch || watch->look == herald->looks)
        return;
    watch->look = herald->looks;
    if (job_state_is_final(job->state) || job->completing) {
        tell_of_end(herald, watch, job->reason);
        g_hash_table_remove(herald->watches, GUINT_TO_POINTER(job->id));
        return;
    }
    if (job->state == JOB_STATE__PENDING)
        return;
    if (watch->state == JOB_STATE__PENDING)
        news_send(herald->senders, &watch->grant, NEWS_GRANT, NULL);
    else if (watch->state != job->state)
        news_send(herald->senders, &watch->news,
                  job->state == JOB_STATE__SUSPENDED ? NEWS_SUSPEND : NEWS_RESUME, NULL);
    watch->state = job->state;
    tell_of_lost_nodes(herald, watch, job->nodes);
    if (herald->ping_every_us && g_get_monotonic_time() - watch->pinged > herald->ping_every_us) {
        watch->pinged = g_get_monotonic_time();
        news_send(herald->senders, &watch->news, NEWS_PING, NULL);
    }
}

static gboolean drop_if_purged(void *job G_GNUC_UNUSED, void *data, void *arg)
{
    const struct watch *watch = data;
    Herald *herald = arg;
    if (watch->look != herald->looks)
        tell_of_end(herald, watch, REASON__NONE);
    return watch->look != herald->looks;
}

static void name_job(Arena *arena, JobFilter *filter, uint32_t job)
{
    JobRef *ref = arena_message(arena, &job_ref__descriptor);
    ref->id = job;
    arena_append(arena, filter, jobs, ref);
}

/* The lock is let go while the controller is asked, here and for the steps. */
static void look_at_jobs(Herald *herald, Arena *arena)
{
    JobFilter filter = JOB_FILTER__INIT;
    g_autoptr(GList) jobs = g_hash_table_get_keys(herald->watches);
    for (const GList *job = jobs; job; job = job->next)
        name_job(arena, &filter, GPOINTER_TO_UINT(job->data));
    if (!jobs)
        return;
    herald->looks++;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    g_mutex_unlock(&herald->lock);
    crane_list_jobs(herald->client, &filter, ROW_ID | ROW_STATE | ROW_BIT(12) | ROW_NODES, rows,
                    &error);
    g_mutex_lock(&herald->lock);
    if (error && error->code != STATUS__NO_SUCH_JOB)
        return;
    for (guint i = 0; i < rows->len; i++)
        tell_of_job(herald, rows->pdata[i]);
    g_hash_table_foreach_remove(herald->watches, drop_if_purged, herald);
}

uint64_t herald_digest_steps(const GPtrArray *entries, uint32_t job)
{
    uint64_t digest = 0;
    for (guint i = 0; i < entries->len; i++) {
        const StepPage__Entry *entry = entries->pdata[i];
        for (size_t k = 0; entry->job->id == job && !entry->job->completing && k < entry->n_steps;
             k++)
            digest += entry->steps[k]->request_id;
    }
    return digest;
}

/* An srun that is refused again is watched anew. */
static void look_at_steps(Herald *herald, Arena *arena)
{
    JobFilter filter = JOB_FILTER__INIT;
    guint count = herald->waiters->len;
    for (guint i = 0; i < count; i++)
        name_job(arena, &filter, ((struct waiter *)herald->waiters->pdata[i])->listener.job);
    if (!count)
        return;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_mutex_unlock(&herald->lock);
    crane_list_steps(herald->client, &filter, entries, NULL);
    g_mutex_lock(&herald->lock);
    for (guint i = 0; i < count; i++) {
        struct waiter *waiter = herald->waiters->pdata[i];
        if (herald_digest_steps(entries, waiter->listener.job) == waiter->steps)
            continue;
        news_send(herald->senders, &waiter->listener, NEWS_ROOM, NULL);
        g_ptr_array_remove_index(herald->waiters, i--);
        count--;
    }
}

/* A client may have missed the start of a job that runs, and is told again if it still listens. */
static bool adopt_jobs(Herald *herald)
{
    JobFilter filter = JOB_FILTER__INIT;
    filter.scriptless = true;
    filter.states = 1 << JOB_STATE__PENDING | 1 << JOB_STATE__RUNNING | 1 << JOB_STATE__SUSPENDED;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_mutex_unlock(&herald->lock);
    bool is_answered = crane_list_jobs(herald->client, &filter,
                                       ROW_ID | ROW_UID | ROW_STATE | ROW_SPEC, rows, NULL);
    g_mutex_lock(&herald->lock);
    for (guint i = 0; is_answered && i < rows->len; i++) {
        const JobRow *job = rows->pdata[i];
        const struct watch *watch = add_watch(herald, job);
        if (watch && job->state != JOB_STATE__PENDING)
            news_send(herald->senders, &watch->grant, NEWS_LATE_GRANT, NULL);
    }
    return is_answered;
}

static void rest(Herald *herald, gint64 span)
{
    gint64 until = g_get_monotonic_time() + MAX(span, LOOK_EVERY_US);
    while (!herald->is_closing && g_cond_wait_until(&herald->stirred, &herald->lock, until))
        continue;
}

static void *run(void *arg)
{
    Herald *herald = arg;
    g_autoptr(Arena) arena = arena_create();
    bool has_adopted = false;
    g_mutex_lock(&herald->lock);
    for (gint64 took = 0; !herald->is_closing; rest(herald, took * LOOKS_PER_REST)) {
        gint64 start = g_get_monotonic_time();
        has_adopted = has_adopted || adopt_jobs(herald);
        look_at_jobs(herald, arena);
        look_at_steps(herald, arena);
        g_mutex_unlock(&herald->lock);
        vigil_look(herald->vigil, herald->client);
        g_mutex_lock(&herald->lock);
        crane_client_release_results(herald->client);
        arena_clear(arena);
        took = MIN(g_get_monotonic_time() - start, G_TIME_SPAN_SECOND);
    }
    g_mutex_unlock(&herald->lock);
    return NULL;
}

Herald *herald_create(const Site *site, uint32_t inactive_limit)
{
    Herald *herald = g_new(Herald, 1);
    *herald = (Herald){
        .site = site,
        .ping_every_us = inactive_limit * G_TIME_SPAN_SECOND,
        .client = crane_client_create(site),
        .senders = news_pool_create(),
        .vigil = vigil_create(site),
        .watches = g_hash_table_new_full(NULL, NULL, NULL, watch_destroy),
        .waiters = g_ptr_array_new_with_free_func(g_free),
    };
    crane_client_never_retry(herald->client);
    herald->thread = g_thread_new(NULL, run, herald);
    return herald;
}

void herald_destroy(Herald *herald)
{
    g_mutex_lock(&herald->lock);
    herald->is_closing = true;
    g_cond_signal(&herald->stirred);
    g_mutex_unlock(&herald->lock);
    g_thread_join(herald->thread);
    g_thread_pool_free(herald->senders, TRUE, TRUE);
    vigil_destroy(herald->vigil);
    g_hash_table_unref(herald->watches);
    g_ptr_array_unref(herald->waiters);
    crane_client_destroy(herald->client);
    g_mutex_clear(&herald->lock);
    g_cond_clear(&herald->stirred);
    g_free(herald);
}
