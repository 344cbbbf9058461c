#include "ctld/state/jobs.h"

#include <signal.h>

#include "ctld/state/forgotten.h"
#include "ctld/state/ledger.h"
#include "ctld/state/placements.h"
#include "ctld/state/preemption.h"
#include "ctld/state/query.h"
#include "ctld/state/specs.h"
#include "ctld/state/steps.h"
#include "ctld/state/submissions.h"
#include "ctld/state/usage.h"
#include "util/message.h"

static void job_destroy(struct state *state, struct job *job)
{
    job_table_remove(state->jobs, job);
    preemption_forget(state, job);
    submission_release(state, job->submission);
    g_clear_pointer(&job->steps, g_ptr_array_unref);
    g_free(job->term_states);
    g_free(job->placement);
    g_free(job->outcome);
    g_free(job);
}

static void array_destroy(void *data)
{
    struct array *array = data;
    g_array_unref(array->tasks);
    g_array_unref(array->pending);
    g_array_unref(array->succeeded);
    g_array_unref(array->failed);
    g_tree_unref(array->records);
    g_free(array->worst_outcome);
    g_free(array);
}

static guint hash_request(const void *key)
{
    return g_int64_hash(&((const struct job *)key)->request_id);
}

static gboolean same_request(const void *left, const void *right)
{
    const struct job *a = left;
    const struct job *b = right;
    return a->request_id == b->request_id && a->uid == b->uid;
}

void jobs_init(struct state *state)
{
    state->jobs = job_table_create();
    state->arrays = g_hash_table_new_full(NULL, NULL, NULL, array_destroy);
    state->by_request = g_hash_table_new(hash_request, same_request);
    state->active_jobs = g_hash_table_new(NULL, NULL);
    state->forgotten = forgotten_create();
    state->specs = specs_create();
    placements_init(state);
}

void jobs_clear(struct state *state)
{
    uint32_t id = 0;
    for (struct job *job; (job = job_table_from(state->jobs, id));) {
        id = job->id;
        job_destroy(state, job);
    }
    job_table_destroy(state->jobs);
    g_hash_table_unref(state->arrays);
    g_hash_table_unref(state->by_request);
    g_hash_table_unref(state->active_jobs);
    g_ptr_array_unref(state->forgotten);
    specs_destroy(state->specs);
    placements_clear(state);
}

void jobs_count(struct state *state, struct job *job, int sign)
{
    state->waiting_jobs += job_is_waiting(job) ? sign : 0;
    if (job_holds_nodes(job) && sign > 0)
        g_hash_table_add(state->active_jobs, job);
    else if (job_holds_nodes(job))
        g_hash_table_remove(state->active_jobs, job);
    if (job->array) {
        job->array->waiting += job_is_waiting(job) ? sign : 0;
        job->array->active += job_holds_nodes(job) ? sign : 0;
    }
    if (job_is_array_rest(job) && job_is_waiting(job))
        state->folded_tasks += sign * (ranges_size(RANGES_OF(job->array->pending)) - 1);
}

static bool has_task_id(const struct job *job)
{
    return job->array && job->array->info.one_job && job->id != job->array->info.id;
}

static void insert(struct state *state, struct job *job)
{
    job_table_insert(state->jobs, job);
    if (has_task_id(job))
        state->last_task_id = job->id;
    else
        state->last_job_id = job->id;
    forgotten_note(state, job->id, JOB_UNKNOWN);
    jobs_count(state, job, 1);
}

void jobs_add(struct state *state, const JobImage *image)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){
        .id = image->id,
        .uid = image->uid,
        .gid = image->gid,
        .task = image->task,
        .components = image->components,
        .component = image->component,
        .serial = image->serial,
        .request_id = image->request_id,
        .submission = submission_create(state, image->spec, image->payload),
        .array = state_array(state, image->array_id),
        .progress = *image->progress,
        .placement = placement_clone(state, image->placement),
        .outcome = message_clone(image->outcome),
    };
    job->spec = job->submission->spec;
    job->progress.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&progress__descriptor);
    job->term_states = image->term_states.len
                           ? g_memdup2(image->term_states.data, image->term_states.len)
                           : g_malloc0(job_term_count(job));
    if (job->array && image->is_task)
        g_tree_insert(job->array->records, GUINT_TO_POINTER(job->task), job);
    else if (job->array)
        job->array->rest = job;
    if (job->request_id)
        g_hash_table_add(state->by_request, job);
    state->last_serial = MAX(state->last_serial, job->serial);
    insert(state, job);
    if (job_holds_nodes(job))
        usage_add_job(state, job);
    for (size_t i = 0; i < image->n_steps; i++)
        steps_add(state, image->steps[i]);
}

static int compare_indices(const void *a, const void *b)
{
    return (GPOINTER_TO_UINT(a) > GPOINTER_TO_UINT(b)) -
           (GPOINTER_TO_UINT(a) < GPOINTER_TO_UINT(b));
}

void jobs_add_array(struct state *state, const ArrayImage *image)
{
    struct array *array = g_new(struct array, 1);
    *array = (struct array){
        .info = *image->info,
        .tasks = ranges_copy(RANGES(image, tasks)),
        .pending = ranges_copy(RANGES(image, pending)),
        .succeeded = ranges_copy(RANGES(image, succeeded)),
        .failed = ranges_copy(RANGES(image, failed)),
        .records = g_tree_new(compare_indices),
        .worst_state = image->worst_state,
        .worst_outcome = message_clone(image->worst_outcome),
    };
    array->info.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&array_info__descriptor);
    if (image->tally)
        array->tally = *image->tally;
    array->tally.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&array_tally__descriptor);
    g_hash_table_insert(state->arrays, GUINT_TO_POINTER(array->info.id), array);
}

void jobs_split_task(struct state *state, const TaskSplit *split)
{
    struct array *array = state_array(state, split->array);
    struct job *job = array->rest;
    ranges_remove(array->pending, split->task, split->task);
    if (array->pending->len) {
        job = g_memdup2(job, sizeof *job);
        job->id = split->id;
        job->request_id = 0;
        job->ticket = NULL;
        job->submission->users++;
        job->term_states = g_memdup2(job->term_states, job_term_count(job));
        state->folded_tasks--;
        insert(state, job);
    } else {
        array->rest = NULL;
    }
    job->task = split->task;
    g_tree_insert(array->records, GUINT_TO_POINTER(job->task), job);
}

void jobs_drop_tasks(struct state *state, const TasksDropped *dropped)
{
    struct array *array = state_array(state, dropped->array);
    ranges_remove_all(array->pending, RANGES(dropped, tasks));
    ranges_add_all(array->failed, RANGES(dropped, tasks));
    state->folded_tasks -= ranges_size(RANGES(dropped, tasks));
    array->worst_state = MAX(array->worst_state, JOB_STATE__CANCELLED);
    array->tally.most_signal = MAX(array->tally.most_signal, SIGKILL);
}

static void set_partition(struct job *job, char *name)
{
    g_autofree Placement *old = job->placement;
    old->partition = name;
    job->placement = message_clone(old);
}

void jobs_change(struct state *state, const JobChanged *changed, int64_t now)
{
    struct job *job = state_job(state, changed->job);
    struct submission *old = job->submission;
    preemption_unpledge(state, job);
    /* A new begin time replaces the wait after a requeue. */
    if (changed->spec->begin_time != old->spec->begin_time)
        job->progress.eligible_time = MIN(job->progress.eligible_time, now);
    if (job_holds_nodes(job))
        usage_remove_job(state, job, now);
    Payload payload = submission_payload(old);
    job->submission = submission_create(state, changed->spec, &payload);
    job->spec = job->submission->spec;
    if (changed->moves)
        set_partition(job, changed->spec->partitions[0]);
    if (job_holds_nodes(job))
        usage_add_job(state, job);
    if (job->placement && job_spec(job)->time_limit != old->spec->time_limit) {
        job->placement->time_limit = job_spec(job)->time_limit;
        job->progress.warned = false;
    }
    if (changed->new_dependency) {
        g_free(job->term_states);
        job->term_states = g_malloc0(job_term_count(job));
        job->progress.eligible_time = now;
    }
    ledger_follow(state, job, now);
    submission_release(state, old);
}

static void remember(struct state *state, uint32_t id, bool succeeded)
{
    forgotten_note(state, id, succeeded ? JOB_SUCCEEDED : JOB_FAILED);
}

static void leave_array(struct state *state, const struct job *job)
{
    struct array *array = job->array;
    if (array->rest == job)
        array->rest = NULL;
    else
        g_tree_remove(array->records, GUINT_TO_POINTER(job->task));
    if (array->rest || g_tree_nnodes(array->records))
        return;
    remember(state, array->info.id, !array->failed->len);
    g_hash_table_remove(state->arrays, GUINT_TO_POINTER(array->info.id));
}

void jobs_purge(struct state *state, uint32_t id)
{
    struct job *job = state_job(state, id);
    g_assert(job_has_ended(job));
    if (!job->array || (job->array->info.id != id && !has_task_id(job)))
        remember(state, id, job->progress.state == JOB_STATE__COMPLETED);
    if (job->array)
        leave_array(state, job);
    if (job->request_id)
        g_hash_table_remove(state->by_request, job);
    job_destroy(state, job);
}
