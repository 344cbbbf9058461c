#include "compat/slurm/gateway/vigil.h"

#include <signal.h>

#include "compat/slurm/annex.pb-c.h"
#include "compat/slurm/requests/codes.h"
#include "compat/slurm/run/layout.h"
#include "compat/slurm/view/node_view.h"
#include "compat/slurm/wire/dial.h"
#include "util/hostlist.h"

#define LOOK_EVERY_US G_TIME_SPAN_SECOND
#define MAX_THREADS 16

struct watch {
    Arena *arena;
    struct wire_client srun;
    uint32_t port;
    gint64 key;
    const char *first_node;
    struct wire_message_task_exit others; /* the end of the tasks on the other nodes */
};

struct vigil {
    const Site *site;
    GAsyncQueue *added;
    GPtrArray *watches;
    GThreadPool *senders;
    gint64 last_look;
    bool has_adopted;
};

static void watch_destroy(void *watch)
{
    arena_destroy(((struct watch *)watch)->arena);
}

static gint64 key_of(const Step *step)
{
    return (gint64)((uint64_t)step->job << 32 | step->id);
}

void vigil_watch(Vigil *vigil, const Step *step, uid_t user)
{
    g_autoptr(Arena) arena = arena_create();
    ProtobufCBinaryData packed = step->spec->annex;
    const SlurmAnnex *annex =
        arena_unpack(arena, &slurm_annex__descriptor, packed.data, packed.len);
    const SlurmAnnex__Callback *callback = annex ? annex->callback : NULL;
    const WireRelease *release = callback ? wire_release_find((uint16_t)callback->version) : NULL;
    g_autoptr(GPtrArray) nodes = release ? hostlist_expand(step->allocation->nodes, NULL) : NULL;
    const Layout *layout = nodes && nodes->len ? layout_create(arena, step) : NULL;
    if (!layout)
        return;
    struct watch *watch = arena_new(arena, struct watch, 1);
    *watch = (struct watch){arena,
                            {vigil->site, release, callback->address, user},
                            callback->news_port,
                            key_of(step),
                            arena_strdup(arena, nodes->pdata[0]),
                            {SIGKILL, .step_id = wire_step_id(step->job, step->id)}};
    for (uint32_t rank = 0; rank < layout->tasks; rank++)
        if (layout->node_of_rank[rank])
            arena_append(arena, &watch->others, task_ids, rank);
    watch->others.task_count = (uint32_t)watch->others.n_task_ids;
    arena = NULL;
    g_async_queue_push(vigil->added, watch);
}

static void end_step(void *data, void *arg G_GNUC_UNUSED)
{
    struct watch *watch = data;
    struct wire_step_id id = watch->others.step_id;
    g_autoptr(CraneClient) client = crane_client_create(watch->srun.site);
    JobRef job = JOB_REF__INIT;
    job.id = id.job_id;
    SignalStep order = SIGNAL_STEP__INIT;
    order.job = &job;
    order.step = wire_step_number(id);
    order.signal = SIGKILL;
    crane_signal_step(client, &order, NULL);
    if (wire_call_back(&watch->srun, watch->port, WIRE_SRUN_NODE_FAIL,
                       &(struct wire_srun_node_fail){id, watch->first_node}, NULL) &&
        watch->others.task_count)
        wire_call_back(&watch->srun, watch->port, WIRE_MESSAGE_TASK_EXIT, &watch->others, NULL);
    watch_destroy(watch);
}

static bool adopt_steps(Vigil *vigil, CraneClient *client)
{
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    if (!crane_list_steps(client, &(JobFilter)JOB_FILTER__INIT, entries, NULL))
        return false;
    for (guint i = 0; i < entries->len; i++) {
        const StepPage__Entry *entry = entries->pdata[i];
        for (size_t k = 0; k < entry->n_steps; k++)
            vigil_watch(vigil, entry->steps[k], entry->job->uid);
    }
    return true;
}

static bool find_running(const Vigil *vigil, CraneClient *client, Arena *arena, GHashTable *keys)
{
    JobFilter filter = JOB_FILTER__INIT;
    for (guint i = 0; i < vigil->watches->len; i++) {
        JobRef *ref = arena_message(arena, &job_ref__descriptor);
        ref->id = ((const struct watch *)vigil->watches->pdata[i])->others.step_id.job_id;
        arena_append(arena, &filter, jobs, ref);
    }
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    crane_list_steps(client, &filter, entries, &error);
    for (guint i = 0; i < entries->len; i++) {
        const StepPage__Entry *entry = entries->pdata[i];
        for (size_t k = 0; k < entry->n_steps; k++)
            g_hash_table_add(
                keys, arena_memdup(arena, &(gint64){key_of(entry->steps[k])}, sizeof(gint64)));
    }
    return !error || error->code == STATUS__NO_SUCH_JOB;
}

/* If one of the first nodes has left the cluster, all nodes are listed. */
static bool find_down(const Vigil *vigil, CraneClient *client, GHashTable *names)
{
    g_autoptr(GString) firsts = g_string_new(NULL);
    for (guint i = 0; i < vigil->watches->len; i++)
        g_string_append_printf(firsts, "%s%s", i ? "," : "",
                               ((const struct watch *)vigil->watches->pdata[i])->first_node);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_nodes(client, firsts->str, rows, NULL) &&
        !crane_list_nodes(client, NULL, rows, NULL))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const NodeRow *node = rows->pdata[i];
        if ((node_state_of(node) & NODE_BASE_MASK) == NODE_DOWN)
            g_hash_table_add(names, node->config->name);
    }
    return true;
}

/* Steps are listed before nodes, so one that has gone with its node is seen to have. */
static void look(Vigil *vigil, CraneClient *client)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GHashTable) running = g_hash_table_new(g_int64_hash, g_int64_equal);
    g_autoptr(GHashTable) down = g_hash_table_new(g_str_hash, g_str_equal);
    if (!find_running(vigil, client, arena, running) || !find_down(vigil, client, down))
        return;
    for (guint i = vigil->watches->len; i--;) {
        const struct watch *watch = vigil->watches->pdata[i];
        if (g_hash_table_contains(down, watch->first_node))
            g_thread_pool_push(vigil->senders, g_ptr_array_steal_index_fast(vigil->watches, i),
                               NULL);
        else if (!g_hash_table_contains(running, &watch->key))
            g_ptr_array_remove_index_fast(vigil->watches, i);
    }
}

void vigil_look(Vigil *vigil, CraneClient *client)
{
    if (vigil->has_adopted && g_get_monotonic_time() - vigil->last_look < LOOK_EVERY_US)
        return;
    vigil->has_adopted = vigil->has_adopted || adopt_steps(vigil, client);
    for (void *watch; (watch = g_async_queue_try_pop(vigil->added));)
        g_ptr_array_add(vigil->watches, watch);
    if (vigil->watches->len)
        look(vigil, client);
    vigil->last_look = g_get_monotonic_time();
}

Vigil *vigil_create(const Site *site)
{
    Vigil *vigil = g_new(Vigil, 1);
    *vigil = (Vigil){
        site, g_async_queue_new_full(watch_destroy), g_ptr_array_new_with_free_func(watch_destroy),
        .senders = g_thread_pool_new_full(end_step, NULL, watch_destroy, MAX_THREADS, FALSE, NULL)};
    return vigil;
}

void vigil_destroy(Vigil *vigil)
{
    g_thread_pool_free(vigil->senders, TRUE, TRUE);
    g_ptr_array_unref(vigil->watches);
    g_async_queue_unref(vigil->added);
    g_free(vigil);
}
