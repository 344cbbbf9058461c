/* salloc, and srun outside a job. */
#include <signal.h>
#include <sys/wait.h>

#include "compat/slurm/gateway/allocation_record.h"
#include "compat/slurm/gateway/routes.h"
#include "compat/slurm/requests/job_submit.h"
#include "model/job.h"

enum {
    /* A job that the scheduler has yet to consider is not called queued. */
    FIRST_LOOKS = 25,
    LOOK_EVERY_US = 20000,
};

static void add_callback(JobDraft *draft, const WireJobRequest *request, void *arg)
{
    const Call *call = arg;
    const struct wire_request_het_job_allocation *parts = call->request;
    const WireJobRequest *leader =
        call->type == WIRE_REQUEST_HET_JOB_ALLOCATION ? parts->component : request;
    SlurmAnnex__Callback *callback = arena_message(call->arena, &slurm_annex__callback__descriptor);
    callback->version = call->release->version;
    callback->address = call->exchange->peer_name;
    callback->grant_port = leader->alloc_resp_port;
    callback->news_port = leader->other_port;
    callback->asked_for_memory = WIRE_GIVEN(request->pn_min_memory);
    draft->annex.callback = callback;
}

static const JobRow *take_first_look(Call *call, uint32_t id, GError **error)
{
    for (int looks = 1;; looks++) {
        const JobRow *job = allocation_find(call->client, id, error);
        if (!job || job->state != JOB_STATE__PENDING || job->reason || looks == FIRST_LOOKS)
            return job;
        g_usleep(LOOK_EVERY_US);
    }
}

static bool check_start(const JobRow *job, bool is_immediate, GError **error)
{
    if (job_state_is_final(job->state))
        return call_refuse(error, WIRE_ERROR_ALREADY_DONE);
    return job->state != JOB_STATE__PENDING || !is_immediate ||
           call_refuse(error, job->reason == REASON__OVER_LIMIT ? WIRE_ERROR_ACCOUNTING_POLICY
                                                                : WIRE_ERROR_NODES_BUSY);
}

static bool reply_with_jobs(Call *call, const JobRow *leader, bool as_list, uint16_t single_type,
                            const char *notice, GError **error)
{
    struct wire_response_het_job_allocation whole;
    if (!allocation_describe(call->arena, call->viewer, leader, &whole, error))
        return false;
    whole.component->job_submit_user_msg = wire_text(notice);
    return as_list ? call_reply(call, WIRE_RESPONSE_HET_JOB_ALLOCATION, &whole)
                   : call_reply(call, single_type, whole.component);
}

static bool allocate(Call *call, const WireJobRequest *components, size_t count, GError **error)
{
    for (size_t i = 0; i < count; i++)
        if (components[i].x11)
            return wire_refuse(error, WIRE_ERROR_X11_NOT_AVAIL, "--x11 needs Crane's own command");
    struct job_submission submission = {
        components,   count, JOB_SPEC__KIND__ALLOCATION, call->user, call->exchange->peer_name,
        add_callback, call};
    Submit *submit = job_submission_translate(call->arena, call->viewer, &submission, error);
    const Submitted *submitted = submit ? job_submission_send(call->viewer, submit, error) : NULL;
    if (!submitted)
        return false;
    const char *notice = arena_strdup(call->arena, crane_client_notice(call->client));
    const JobRow *job = take_first_look(call, submitted->job, error);
    if (!job || !check_start(job, components->immediate == 1, error) ||
        !reply_with_jobs(call, job, call->type == WIRE_REQUEST_HET_JOB_ALLOCATION,
                         WIRE_RESPONSE_RESOURCE_ALLOCATION, notice, error)) {
        crane_cancel_job(call->client, submitted->job, NULL);
        return false;
    }
    herald_watch_job(call->gateway->herald, job);
    return true;
}

static bool allocate_job(Call *call, GError **error)
{
    return allocate(call, call->request, 1, error);
}

static bool allocate_components(Call *call, GError **error)
{
    const struct wire_request_het_job_allocation *request = call->request;
    return allocate(call, request->component, request->n_component, error);
}

static bool show_allocation(Call *call, uint32_t id, GError **error)
{
    const JobRow *job = allocation_find(call->client, id, error);
    if (!job)
        return false;
    if (job->state == JOB_STATE__PENDING || job_state_is_final(job->state))
        return call_refuse(error, job->state == JOB_STATE__PENDING ? WIRE_ERROR_JOB_PENDING
                                                                   : WIRE_ERROR_ALREADY_DONE);
    return reply_with_jobs(call, job, call->type == WIRE_REQUEST_HET_JOB_ALLOC_INFO,
                           WIRE_RESPONSE_JOB_ALLOCATION_INFO, "", error);
}

static bool show_job(Call *call, GError **error)
{
    const struct wire_request_job_allocation_info *request = call->request;
    return show_allocation(call, request->job_id, error);
}

static bool show_components(Call *call, GError **error)
{
    const struct wire_request_het_job_alloc_info *request = call->request;
    return show_allocation(call, request->job_id, error);
}

static bool tell_readiness(Call *call, GError **error)
{
    const struct wire_job_query *request = call->request;
    const JobRow *job = allocation_find(call->client, request->job_id, error);
    if (!job)
        return false;
    bool holds_nodes = job->state == JOB_STATE__RUNNING || job->state == JOB_STATE__SUSPENDED;
    struct wire_response_job_ready reply = {
        holds_nodes ? WIRE_READY_JOB | (job->configuring ? 0 : WIRE_READY_NODES) |
                          (job->reason == REASON__PROLOG_RUNS ? 0 : WIRE_READY_PROLOG)
                    : 0};
    return call_reply(call, WIRE_RESPONSE_JOB_READY, &reply);
}

static bool release(Call *call, GError **error)
{
    const struct wire_request_complete_job_allocation *request = call->request;
    int status = (int)request->wait_status;
    Outcome outcome = OUTCOME__INIT;
    outcome.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    outcome.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    herald_note_release(call->gateway->herald, request->job_id, call->user.uid);
    if (request->wait_status == WIRE_NO_VAL)
        return crane_cancel_job(call->client, request->job_id, error);
    return crane_release_job(call->client, request->job_id, &outcome, error);
}

const struct route allocation_routes[] = {
    {WIRE_REQUEST_RESOURCE_ALLOCATION, allocate_job},
    {WIRE_REQUEST_HET_JOB_ALLOCATION, allocate_components},
    {WIRE_REQUEST_JOB_ALLOCATION_INFO, show_job},
    {WIRE_REQUEST_HET_JOB_ALLOC_INFO, show_components},
    {WIRE_REQUEST_JOB_READY, tell_readiness},
    {WIRE_REQUEST_COMPLETE_JOB_ALLOCATION, release},
    {0},
};
