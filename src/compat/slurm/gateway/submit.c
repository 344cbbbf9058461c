/* sbatch. */
#include "compat/slurm/gateway/routes.h"
#include "compat/slurm/requests/job_submit.h"

static const Submitted *submit(Call *call, const WireJobRequest *components, size_t count,
                               GError **error)
{
    struct job_submission submission = {components, count, JOB_SPEC__KIND__SCRIPT, call->user,
                                        .host = call->exchange->peer_name};
    Submit *request = job_submission_translate(call->arena, call->viewer, &submission, error);
    if (!request)
        return NULL;
    request->trial = call->type == WIRE_REQUEST_JOB_WILL_RUN;
    return job_submission_send(call->viewer, request, error);
}

static bool reply_with_job(Call *call, const Submitted *submitted)
{
    return submitted &&
           call_reply(call, WIRE_RESPONSE_SUBMIT_BATCH_JOB,
                      &(struct wire_response_submit_batch_job){
                          .job_id = submitted->job,
                          WIRE_STEP_NUMBER_BATCH,
                          .job_submit_user_msg = wire_text(crane_client_notice(call->client))});
}

static bool submit_job(Call *call, GError **error)
{
    return reply_with_job(call, submit(call, call->request, 1, error));
}

static bool submit_components(Call *call, GError **error)
{
    const struct wire_request_submit_batch_het_job *request = call->request;
    return reply_with_job(call, submit(call, request->component, request->n_component, error));
}

static bool try_job(Call *call, GError **error)
{
    const Submitted *trial = submit(call, call->request, 1, error);
    if (!trial)
        return false;
    struct wire_response_job_will_run reply = {
        .job_id = trial->job,
        .node_list = trial->allocation ? trial->allocation->nodes : "",
        .partition = trial->partition,
        .cpu_count = trial->allocation ? trial->allocation->cpus : 0,
        .start_time = trial->expected_start,
    };
    return call_reply(call, WIRE_RESPONSE_JOB_WILL_RUN, &reply);
}

const struct route submit_routes[] = {
    {WIRE_REQUEST_SUBMIT_BATCH_JOB, submit_job},
    {WIRE_REQUEST_SUBMIT_BATCH_HET_JOB, submit_components},
    {WIRE_REQUEST_JOB_WILL_RUN, try_job},
    {0},
};
