/* srun's steps. */
#include "client/step.h"
#include "compat/slurm/gateway/allocation_record.h"
#include "compat/slurm/gateway/routes.h"
#include "compat/slurm/requests/step_credential.h"
#include "compat/slurm/requests/step_request.h"
#include "compat/slurm/run/layout.h"

enum {
    MAX_PATIENT_CALLS = 16, /* of the port's threads */
    SWITCH_PLUGIN_NONE = 100,
};

/* The step before this one may be just ending, which is not worth a word from srun. */
static const StepPass *create_patiently(Call *call, CreateStep *create, GError **error)
{
    int *waiting = &call->gateway->patient_calls;
    create->patience = g_atomic_int_add(waiting, 1) < MAX_PATIENT_CALLS;
    const StepPass *pass = crane_create_step(call->client, create, error);
    g_atomic_int_add(waiting, -1);
    return pass;
}

static struct wire_task_layout describe_layout(Call *call, const Step *step, const Layout *layout)
{
    const struct wire_request_job_step_create *request = call->request;
    struct wire_task_layout record = {
        .present = 1,
        .node_list = step->allocation->nodes,
        .node_count = (uint32_t)layout->n_nodes,
        .start_protocol_ver = call->release->version,
        .task_count = layout->tasks,
        .task_dist = request->task_dist & 0xf ? request->task_dist : WIRE_DISTRIBUTION_BLOCK,
        .n_task_ids = layout->n_nodes,
        .task_ids = arena_new(call->arena, struct wire_u32_list, layout->n_nodes),
    };
    for (uint32_t rank = 0; rank < layout->tasks; rank++)
        arena_append(call->arena, &record.task_ids[layout->node_of_rank[rank]], items, rank);
    return record;
}

static bool reply_with_step(Call *call, const StepPass *pass, GError **error)
{
    const StepGrant *grant = crane_pass_read(pass, call->arena, error);
    const Layout *layout = grant ? layout_create(call->arena, grant->step) : NULL;
    if (!layout)
        return wire_recode(error, WIRE_ERROR_INTERNAL, "the controller's step cannot be read");
    herald_watch_step(call->gateway->herald, grant->step, grant->job->uid);
    struct wire_response_job_step_create reply = {
        .job_id = grant->step->job,
        .job_step_id = wire_step_id(grant->step->job, grant->step->id).step_id,
        .step_layout = describe_layout(call, grant->step, layout),
        .use_protocol_ver = call->release->version,
        .select_jobinfo = {WIRE_SELECT_PLUGIN_CONS_TRES},
        .switch_plugin = SWITCH_PLUGIN_NONE,
    };
    return step_credential_wrap(call->arena, pass, grant, call->gateway->site->munge_socket,
                                &reply.credential, error) &&
           call_reply(call, WIRE_RESPONSE_JOB_STEP_CREATE, &reply);
}

/* The steps are noted before a second try, so that none can end unseen. */
static const StepPass *create_or_enlist(Call *call, CreateStep *create, GError **error)
{
    const struct wire_request_job_step_create *request = call->request;
    JobRef job = JOB_REF__INIT, *jobs = &job;
    job.id = create->job;
    JobFilter filter = JOB_FILTER__INIT;
    filter.jobs = &jobs;
    filter.n_jobs = 1;
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    if (!crane_list_steps(call->client, &filter, entries, error))
        return NULL;
    create->patience = 0;
    const StepPass *pass = crane_create_step(call->client, create, error);
    struct wire_client client = {call->gateway->site, call->release, call->exchange->peer_name,
                                 call->user.uid};
    if (g_error_matches(*error, STATUS_ERROR, STATUS__NODES_BUSY))
        herald_watch_steps(call->gateway->herald, job.id, &client, request->port,
                           herald_digest_steps(entries, job.id));
    return pass;
}

/* srun keeps asking while steps are disabled. */
static bool refuse_step(GError **error)
{
    bool is_suspended = g_error_matches(*error, STATUS_ERROR, STATUS__JOB_SUSPENDED);
    return wire_recode(error, is_suspended ? WIRE_ERROR_DISABLED : wire_code_of(*error), NULL);
}

static bool create_step(Call *call, GError **error)
{
    const struct wire_request_job_step_create *request = call->request;
    const JobRow *job = NULL;
    if ((request->node_list || !request->num_tasks || !WIRE_GIVEN(request->num_tasks)) &&
        !(job = allocation_find(call->client, request->step_id.job_id, error)))
        return false;
    SlurmAnnex__Callback callback = SLURM_ANNEX__CALLBACK__INIT;
    callback.version = call->release->version;
    callback.address = call->exchange->peer_name;
    callback.news_port = request->port;
    CreateStep *create = step_request_translate(call->arena, request, job ? job->allocation : NULL,
                                                &callback, error);
    if (!create)
        return false;
    const StepPass *pass = create_patiently(call, create, error);
    if (g_error_matches(*error, STATUS_ERROR, STATUS__NODES_BUSY)) {
        g_clear_error(error);
        pass = create_or_enlist(call, create, error);
    }
    return pass ? reply_with_step(call, pass, error) : refuse_step(error);
}

/* srun sends this only for a step that it could not launch. */
static bool abandon_step(Call *call, GError **error)
{
    const struct wire_request_step_complete *request = call->request;
    JobRef job = JOB_REF__INIT;
    job.id = request->step_id.job_id;
    SignalStep order = SIGNAL_STEP__INIT;
    order.job = &job;
    order.step = wire_step_number(request->step_id);
    if (!crane_signal_step(call->client, &order, error) &&
        g_error_matches(*error, STATUS_ERROR, STATUS__NO_SUCH_STEP))
        g_clear_error(error);
    return !*error;
}

/* For sbcast and --bcast. A node believes none of it, and asks for a pass as the copy's sender. */
static bool permit_copy(Call *call, GError **error)
{
    const struct wire_selected_step *request = call->request;
    GetPass get = GET_PASS__INIT;
    if (WIRE_GIVEN(request->array_task_id))
        return wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED, "name an array's task by its own id");
    get.job = request->step_id.job_id +
              (WIRE_GIVEN(request->het_job_offset) ? request->het_job_offset : 0);
    get.whole_job = !WIRE_GIVEN(request->step_id.step_id);
    get.step = get.whole_job ? 0 : wire_step_number(request->step_id);
    const StepPass *pass = crane_get_pass(call->client, &get, error);
    const StepGrant *grant = pass ? crane_pass_read(pass, call->arena, error) : NULL;
    if (!grant)
        return call_deny_as_user(error);
    const char *nodes = (grant->step ? grant->step->allocation : grant->job->allocation)->nodes;
    struct wire_response_job_sbcast_cred reply = {
        get.job, nodes,
        .credential = {.uid = grant->job->uid,
                       .gid = grant->job->gid,
                       .job_id = get.job,
                       .step_id = request->step_id.step_id,
                       .nodes = nodes,
                       .issue_time = grant->issue_time,
                       .expiry_time = grant->expiry_time,
                       .signature = "none"}};
    return call_reply(call, WIRE_RESPONSE_JOB_SBCAST_CRED, &reply);
}

const struct route step_routes[] = {
    {WIRE_REQUEST_JOB_SBCAST_CRED, permit_copy},
    {WIRE_REQUEST_JOB_STEP_CREATE, create_step},
    {WIRE_REQUEST_STEP_COMPLETE, abandon_step},
    {0},
};
