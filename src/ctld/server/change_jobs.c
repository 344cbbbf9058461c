/* Requests that make or change jobs. */
#include <signal.h>

#include "ctld/policy/actions.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/het/life.h"
#include "ctld/policy/predict/advice.h"
#include "ctld/policy/submit.h"
#include "ctld/policy/update.h"
#include "ctld/server/guests.h"
#include "ctld/server/handlers.h"
#include "ctld/server/orders.h"
#include "ctld/server/room.h"
#include "ctld/server/selection.h"
#include "proto/status.h"
#include "util/codec.h"

enum {
    RECORD_OVERHEAD_BYTES = 1024, /* what a job's records add to its request */
    PAGE_JOURNAL_BYTES = 4 << 20, /* a page of changes ends once it has written so much */
};

static void advise(struct server *server, struct call *call, uint32_t id)
{
    const char *advice = advice_for(server->policy, state_job(server->state, id));
    const char *notice = call->reply.notice;
    if (advice)
        call->reply.notice =
            arena_printf(call->arena, "%s%s%s", notice, *notice ? "\n" : "", advice);
}

bool handle_submit(struct server *server, struct call *call, GError **error)
{
    Submit *submit = call->request->submit;
    Submitted *submitted = arena_message(call->arena, &submitted__descriptor);
    const char *subject = NULL;
    bool adds_job = !submit->trial &&
                    !state_job_of_request(server->state, call->caller.uid, submit->request_id);
    size_t overhead = (submit->n_components + 1) * RECORD_OVERHEAD_BYTES;
    if (!guests_check_submit(server, submit, error))
        return false;
    if (adds_job && !room_check(server, codec_packed_size(submit) + overhead, error))
        return false;
    if (!submit_job(server->policy, &call->caller, submit, submitted, &subject, error)) {
        call->reply.subject = subject ? (char *)subject : "";
        return false;
    }
    if (adds_job)
        advise(server, call, submitted->job);
    call->reply.result_case = REPLY__RESULT_SUBMITTED;
    call->reply.submitted = submitted;
    return true;
}

/* One request's work on each record that it selects. */
struct batch {
    struct server *server;
    struct call *call;
    const JobFilter *filter;
    uint32_t cursor;
    bool cancels;
    bool needs_started; /* so pending tasks need not be split off to be refused */
    bool (*apply)(const struct batch *batch, const struct job *job, GError **error);
    bool for_leaders; /* of heterogeneous jobs */
};

static JobResults__Result *add_result(const struct batch *batch, uint32_t id, uint32_t array,
                                      struct ranges tasks)
{
    Arena *arena = batch->call->arena;
    JobResults__Result *result = arena_message(arena, &job_results__result__descriptor);
    result->id = id;
    result->array_id = array;
    result->tasks = arena_memdup(arena, tasks.bounds, tasks.count * sizeof *tasks.bounds);
    result->n_tasks = tasks.count;
    arena_append(arena, batch->call->reply.results, results, result);
    return result;
}

static void apply_to_record(const struct batch *batch, const struct job *job, struct ranges tasks)
{
    const uint32_t own[] = {job->task, job->task};
    if (job->array && !tasks.count)
        tasks = job_is_array_rest(job) ? RANGES_OF(job->array->pending) : (struct ranges){own, 2};
    JobResults__Result *result =
        add_result(batch, job->id, job->array ? job->array->info.id : 0, tasks);
    result->component = job->components ? job->component + 1 : 0;
    g_autoptr(GError) error = NULL;
    if (!batch->apply(batch, job, &error)) {
        result->status = error->code;
        result->detail = arena_strdup(batch->call->arena, error->message);
    }
}

static void apply_to_some_tasks(const struct batch *batch, const struct job *rest,
                                struct ranges tasks)
{
    struct policy *policy = batch->server->policy;
    const struct array *array = rest->array;
    const struct caller *caller = &batch->call->caller;
    if (!job_is_waiting(rest) || batch->needs_started || !actions_check_owner(caller, rest, NULL)) {
        apply_to_record(batch, rest, tasks); /* which is refused */
    } else if (batch->cancels && !array->info.one_job) {
        add_result(batch, rest->id, array->info.id, tasks);
        actions_drop_tasks(policy, caller, array, tasks);
    } else {
        for (size_t i = 0; i < tasks.count; i += 2) {
            for (uint32_t task = tasks.bounds[i]; task <= tasks.bounds[i + 1]; task++)
                apply_to_record(batch, emit_split(policy, array, task), (struct ranges){0});
        }
    }
}

static void report_unknown(const struct batch *batch)
{
    for (size_t i = 0; i < batch->filter->n_jobs; i++) {
        const JobRef *ref = batch->filter->jobs[i];
        if (selection_find(batch->server, &batch->call->caller, ref))
            continue;
        JobResults__Result *result =
            add_result(batch, ref->id, ref->n_tasks ? ref->id : 0, RANGES(ref, tasks));
        result->status = STATUS__NO_SUCH_JOB;
        result->detail = "there is no such job";
    }
}

/* It follows its leader, if that is named too. */
static void pass_over_component(const struct batch *batch, const struct job *job, bool is_alone)
{
    if (!is_alone)
        return;
    JobResults__Result *result = add_result(batch, job->id, 0, (struct ranges){0});
    result->component = job->component + 1;
    result->status = STATUS__WHOLE_JOB_ONLY;
}

static bool run_batch(const struct batch *batch, GError **error)
{
    struct call *call = batch->call;
    struct selection selection;
    if (!batch->filter)
        return refuse(error, STATUS__MALFORMED, "the request selects no jobs");
    if (!selection_make(batch->server, call, batch->filter, batch->cursor, &selection, error))
        return false;
    call->reply.result_case = REPLY__RESULT_RESULTS;
    call->reply.results = arena_message(call->arena, &job_results__descriptor);
    call->reply.results->next = selection.next;
    if (!batch->cursor)
        report_unknown(batch);
    for (size_t i = 0; i < selection.count; i++) {
        const struct job *job = state_job(batch->server->state, selection.records[i].id);
        if (i && journal_bytes_waiting(batch->server->journal) > PAGE_JOURNAL_BYTES) {
            call->reply.results->next = job->id;
            break;
        }
        if (job->component && batch->for_leaders)
            pass_over_component(batch, job, selection.records[i].without_leader);
        else if (selection.records[i].tasks.count)
            apply_to_some_tasks(batch, job, selection.records[i].tasks);
        else if (batch->filter->n_jobs || !job_state_is_final(job->progress.state))
            apply_to_record(batch, job, (struct ranges){0});
    }
    return true;
}

static bool act_on(const struct batch *batch, const struct job *job, GError **error)
{
    const ActOnJobs *act = batch->call->request->act_on_jobs;
    bool kills = batch->cancels && act->at_once && job_holds_nodes(job);
    if (!(kills && job_state_is_final(job->progress.state)
              ? actions_check_owner(&batch->call->caller, job, error)
              : actions_apply(batch->server->policy, &batch->call->caller, act, job, error)))
        return false;
    if (kills)
        orders_signal(batch->server, job, SIGKILL, SIGNAL_TARGET__EVERYTHING);
    bool delivered = true;
    if (act->action == ACT_ON_JOBS__ACTION__SIGNAL)
        delivered = orders_signal(batch->server, job, act->signal, act->target);
    else if (act->action == ACT_ON_JOBS__ACTION__NOTIFY)
        delivered = orders_notify(batch->server, job, act->text);
    return delivered ||
           refuse(error, STATUS__JOB_IN_TRANSITION, "a node of job %u is not responding", job->id);
}

bool handle_act_on_jobs(struct server *server, struct call *call, GError **error)
{
    const ActOnJobs *act = call->request->act_on_jobs;
    ActOnJobs__Action action = act->action;
    bool cancels = action == ACT_ON_JOBS__ACTION__CANCEL;
    bool suits_pending = cancels || action == ACT_ON_JOBS__ACTION__HOLD ||
                         action == ACT_ON_JOBS__ACTION__HOLD_AS_USER ||
                         action == ACT_ON_JOBS__ACTION__RELEASE ||
                         action == ACT_ON_JOBS__ACTION__TOP || act->in_place;
    if (suits_pending && !cancels && !room_check(server, 0, error))
        return false;
    return run_batch(&(struct batch){server, call, act->filter, act->cursor, cancels,
                                     !suits_pending, act_on, het_is_for_leader(action)},
                     error);
}

static bool update(const struct batch *batch, const struct job *job, GError **error)
{
    return room_check(batch->server,
                      job_spec__get_packed_size(job_copy_spec(job, batch->server->arena)), error) &&
           update_job(batch->server->policy, &batch->call->caller,
                      batch->call->request->update_jobs, job, error);
}

bool handle_update_jobs(struct server *server, struct call *call, GError **error)
{
    const UpdateJobs *request = call->request->update_jobs;
    return run_batch(
        &(struct batch){server, call, request->filter, request->cursor, .apply = update}, error);
}
