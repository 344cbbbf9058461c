#include "ctld/server/waiters.h"

#include <malloc.h>

#include "ctld/policy/attendance.h"
#include "ctld/server/handlers.h"
#include "ctld/server/outbox.h"
#include "ctld/server/selection.h"
#include "proto/status.h"
#include "util/message.h"

enum {
    CHECK_EVERY_MS = 250,
    /* When so many of a job's steps have found no room, those behind them are not tried. */
    MAX_STEPS_PASSED_OVER = 8,
};

struct waiter {
    struct call call; /* with a request of its own, and no arena */
    uint64_t due_ms;
    GHashTable *bytes_by_user; /* while it counts there */
};

static size_t size_of(const struct waiter *waiter)
{
    return sizeof *waiter + malloc_usable_size(waiter->call.request);
}

static bool charge(struct waiter *waiter, GHashTable *bytes_by_user)
{
    void *user = GUINT_TO_POINTER(waiter->call.caller.uid);
    size_t total = GPOINTER_TO_SIZE(g_hash_table_lookup(bytes_by_user, user)) + size_of(waiter);
    if (total > MAX_WAITING_BYTES)
        return false;
    g_hash_table_insert(bytes_by_user, user, GSIZE_TO_POINTER(total));
    waiter->bytes_by_user = bytes_by_user;
    return true;
}

static void discharge(struct waiter *waiter)
{
    GHashTable *bytes_by_user = g_steal_pointer(&waiter->bytes_by_user);
    void *user = GUINT_TO_POINTER(waiter->call.caller.uid);
    if (!bytes_by_user)
        return;
    size_t left = GPOINTER_TO_SIZE(g_hash_table_lookup(bytes_by_user, user)) - size_of(waiter);
    if (left)
        g_hash_table_insert(bytes_by_user, user, GSIZE_TO_POINTER(left));
    else
        g_hash_table_remove(bytes_by_user, user);
}

static void waiter_destroy(void *data)
{
    struct waiter *waiter = data;
    if (!waiter)
        return;
    discharge(waiter);
    peer_unref(waiter->call.peer);
    g_free(waiter->call.request);
    g_free(waiter);
}

GHashTable *waiters_create(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static void enlist(struct server *server, uint32_t job, struct waiter *waiter)
{
    GPtrArray *waiters = g_hash_table_lookup(server->waiters, GUINT_TO_POINTER(job));
    if (!waiters) {
        waiters = g_ptr_array_new_with_free_func(waiter_destroy);
        g_hash_table_insert(server->waiters, GUINT_TO_POINTER(job), waiters);
    }
    g_ptr_array_add(waiters, waiter);
}

bool waiters_defer(struct server *server, struct call *call, uint32_t job, uint32_t seconds,
                   GError **error)
{
    uint64_t due_ms = call->asked_ms + MIN(seconds, MAX_WAIT_SECONDS) * UINT64_C(1000);
    if (due_ms <= uv_now(server->loop))
        return true;
    struct waiter *waiter = g_new(struct waiter, 1);
    *waiter = (struct waiter){
        {peer_ref(call->peer), call->tag, call->caller, .request = message_clone(call->request),
         .reply = REPLY__INIT, .is_relayed = call->is_relayed, .asked_ms = call->asked_ms},
        .due_ms = due_ms,
    };
    if (!charge(waiter, server->waiter_bytes)) {
        waiter_destroy(waiter);
        return refuse(error, STATUS__TOO_LARGE,
                      "one user's requests that wait for a job or for room in it may take %d MiB",
                      MAX_WAITING_BYTES >> 20);
    }
    enlist(server, job, waiter);
    call->deferred = true;
    return true;
}

void waiters_withdraw_step(struct server *server, const CreateStep *step)
{
    GPtrArray *waiters = g_hash_table_lookup(server->waiters, GUINT_TO_POINTER(step->job));
    for (size_t i = waiters ? waiters->len : 0; i-- > 0;) {
        const struct call *call = &((const struct waiter *)waiters->pdata[i])->call;
        if (call->request->call_case != REQUEST__CALL_CREATE_STEP ||
            call->request->create_step->request_id != step->request_id)
            continue;
        if (call->peer->link)
            link_send_refusal(call->peer->link, call->tag, STATUS__NODES_BUSY, "it was withdrawn");
        g_ptr_array_remove_index(waiters, i);
    }
    if (waiters && !waiters->len)
        g_hash_table_remove(server->waiters, GUINT_TO_POINTER(step->job));
}

static bool has_happened(const WaitJob *wait, const struct job *job, const JobEnd *end)
{
    if (!job || wait->until == WAIT_JOB__UNTIL__ENDED)
        return end->ended;
    bool has_begun = !job_is_waiting(job) && (!job_is_preparing(job) || job->progress.completing);
    return wait->until == WAIT_JOB__UNTIL__STARTED ? has_begun
                                                   : job->progress.completing || job_has_ended(job);
}

bool handle_wait_job(struct server *server, struct call *call, GError **error)
{
    const WaitJob *wait = call->request->wait_job;
    JobRef ref = JOB_REF__INIT;
    ref.id = wait->job;
    const struct array *array = state_array(server->state, ref.id);
    struct job *job = state_job(server->state, ref.id);
    if ((!job && !array) || !selection_find(server, &call->caller, &ref))
        return refuse(error, STATUS__NO_SUCH_JOB, "there is no job %u", ref.id);
    bool attends = job && job_spec(job)->kind == JOB_SPEC__KIND__ATTENDED &&
                   wait->until == WAIT_JOB__UNTIL__STOPPING && call->caller.uid == job->uid;
    uint32_t patience = attends ? attendance_note(server->policy, job) : MAX_WAIT_SECONDS;
    JobEnd *end = arena_message(call->arena, &job_end__descriptor);
    end->ended = array ? array_has_ended(array) : job_has_ended(job);
    end->state = array ? array->worst_state : job->progress.state;
    end->outcome = array ? array->worst_outcome : job->outcome;
    bool has_news = has_happened(wait, job, end);
    if (has_news && job && wait->until != WAIT_JOB__UNTIL__ENDED)
        end->row = job_row_create(server, job, call->arena);
    call->reply.result_case = REPLY__RESULT_END;
    call->reply.end = end;
    return has_news || waiters_defer(server, call, ref.id, patience, error);
}

void waiters_stir(struct server *server, uint32_t job)
{
    if (g_hash_table_contains(server->waiters, GUINT_TO_POINTER(job)))
        g_array_append_val(server->stirred_jobs, job);
}

void waiters_follow(struct server *server, const Record *record)
{
    if (record->what_case == RECORD__WHAT_STARTED)
        waiters_stir(server, record->started->job);
    if (record->what_case == RECORD__WHAT_DUTIES_LEFT)
        waiters_stir(server, record->duties_left->job);
    if (record->what_case == RECORD__WHAT_STOPPING)
        waiters_stir(server, record->stopping->job);
    if (record->what_case == RECORD__WHAT_STEP_ENDED)
        waiters_stir(server, record->step_ended->job);
    if (record->what_case != RECORD__WHAT_ENDED)
        return;
    const struct job *job = state_job(server->state, record->ended->job);
    waiters_stir(server, job->id);
    if (job->array && array_has_ended(job->array))
        waiters_stir(server, job->array->info.id);
}

static void retry(struct server *server, uint32_t job,
                  void (*answer)(struct server *, struct call *))
{
    g_autoptr(GPtrArray) waiters = g_hash_table_lookup(server->waiters, GUINT_TO_POINTER(job));
    size_t passed_over = 0;
    g_hash_table_steal(server->waiters, GUINT_TO_POINTER(job));
    for (size_t i = 0; waiters && i < waiters->len; i++) {
        struct waiter *waiter = waiters->pdata[i];
        bool is_step = waiter->call.request->call_case == REQUEST__CALL_CREATE_STEP;
        if (!waiter->call.peer->link)
            continue;
        if (is_step && passed_over >= MAX_STEPS_PASSED_OVER &&
            waiter->due_ms > uv_now(server->loop)) {
            enlist(server, job, g_steal_pointer(&waiters->pdata[i]));
            continue;
        }
        discharge(waiter);
        waiter->call.arena = server->arena;
        answer(server, &waiter->call);
        passed_over += is_step && waiter->call.deferred;
        arena_clear(server->arena);
    }
}

static void stir_if_due(void *job, void *waiters, void *arg)
{
    struct server *server = arg;
    for (size_t i = 0; i < ((GPtrArray *)waiters)->len; i++) {
        if (((struct waiter *)((GPtrArray *)waiters)->pdata[i])->due_ms <= uv_now(server->loop)) {
            waiters_stir(server, GPOINTER_TO_UINT(job));
            return;
        }
    }
}

void waiters_tend(struct server *server, void (*answer)(struct server *server, struct call *call))
{
    if (uv_now(server->loop) - server->waiters_checked_ms >= CHECK_EVERY_MS) {
        server->waiters_checked_ms = uv_now(server->loop);
        g_hash_table_foreach(server->waiters, stir_if_due, server);
    }
    for (size_t i = 0; i < server->stirred_jobs->len; i++)
        retry(server, g_array_index(server->stirred_jobs, uint32_t, i), answer);
    g_array_set_size(server->stirred_jobs, 0);
}
