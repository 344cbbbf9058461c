/* Submitting and updating jobs. As in Slurm, a script's #SBATCH lines are not read. */
#include <string.h>

#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/requests/job_submit.h"
#include "compat/slurm/requests/job_update.h"
#include "compat/slurm/rest/body.h"
#include "compat/slurm/rest/job_description.h"
#include "compat/slurm/rest/routes.h"
#include "compat/slurm/syntax/job_ref.h"
#include "model/job.h"

static bool read_components(RestCall *call, struct job_submission *submission, GError **error)
{
    json_object *one = body_at(call->body, "job"), *several = body_at(call->body, "jobs");
    submission->count = one ? 1 : body_count(several);
    if (one && body_count(several))
        return rest_refuse(error, "Only one of \"job\" and \"jobs\" may be given");
    if (!submission->count || submission->count > MAX_COMPONENTS)
        return rest_refuse(error, "A \"job\", or from 1 to %d \"jobs\", must be given",
                           MAX_COMPONENTS);
    WireJobRequest *components = arena_new(call->arena, WireJobRequest, submission->count);
    submission->components = components;
    for (size_t i = 0; i < submission->count; i++) {
        if (!job_description_read(call, one ? one : json_object_array_get_idx(several, i), false,
                                  &components[i], error))
            return false;
        if (!components[i].work_dir)
            components[i].work_dir = components->work_dir;
    }
    const char *script = body_text(call->body, "script");
    if (script && *script)
        components->script = script;
    return true;
}

/* The controller would take these, and the job fail on its node. */
static bool check_leader(RestCall *call, const WireJobRequest *leader, GError **error)
{
    const char *script = leader->script;
    if (!script)
        return rest_refuse(error, "Populated \"script\" field is required for job submission");
    if (!g_str_has_prefix(script, "#!") || script[strcspn(script, "\r\n")] == '\r')
        return rest_refuse(error, "The script's first line must start with #!, and end with \\n "
                                  "and no \\r");
    if (strstr(script, "\n#SBATCH"))
        rest_warn(call, "script", "Ignoring the script's #SBATCH lines: use the job's fields");
    if (!leader->work_dir)
        return wire_refuse_bare(error, WIRE_ERROR_MISSING_WORK_DIR);
    return leader->n_environment || wire_refuse_bare(error, WIRE_ERROR_ENVIRONMENT_MISSING);
}

bool rest_submit(RestCall *call, GError **error)
{
    struct job_submission submission = {
        .kind = JOB_SPEC__KIND__SCRIPT, .sender = call->user, .host = g_get_host_name()};
    call->failure = "Batch job submission failed";
    if (!read_components(call, &submission, error) ||
        !check_leader(call, submission.components, error))
        return false;
    Submit *submit = job_submission_translate(call->arena, call->viewer, &submission, error);
    const Submitted *submitted = submit ? job_submission_send(call->viewer, submit, error) : NULL;
    if (!submitted)
        return false;
    json_put(call->keys, "job_id", json_object_new_int64(submitted->job));
    json_put(call->keys, "step_id", json_text("batch"));
    json_put(call->keys, "job_submit_user_msg",
             json_text(crane_client_notice(call->viewer->client)));
    return true;
}

static json_object *describe_result(const JobResults__Result *result)
{
    JobRef ref = JOB_REF__INIT;
    ref.id = result->array_id ? result->array_id : result->id;
    ref.tasks = result->tasks;
    ref.n_tasks = result->n_tasks;
    g_autoptr(GString) label = g_string_new(NULL);
    slurm_job_ref_format(&ref, label);
    json_object *entry = json_object_new_object();
    json_put(entry, "job_id", json_object_new_int64(result->id));
    json_put(entry, "step_id", json_text(label->str));
    json_put(entry, "error", json_text(slurm_status_text(result->status)));
    json_put(entry, "error_code", json_object_new_int(slurm_status_number(result->status)));
    json_put(entry, "why", json_text(result->detail));
    return entry;
}

/* The records are listed only if they fared differently. */
static bool report_results(RestCall *call, const GPtrArray *results, GError **error)
{
    const JobResults__Result *first = results->len ? results->pdata[0] : NULL;
    bool are_alike = true;
    for (guint i = 0; i < results->len; i++)
        are_alike &= ((const JobResults__Result *)results->pdata[i])->status == first->status;
    if (are_alike)
        return !first || !first->status || refuse(error, (int)first->status, "%s", first->detail);
    json_object *list = json_object_new_array();
    for (guint i = 0; i < results->len; i++)
        json_object_array_add(list, describe_result(results->pdata[i]));
    json_put(call->keys, "results", list);
    return true;
}

bool rest_update_job(RestCall *call, GError **error)
{
    WireJobRequest request;
    JobRef *job = slurm_job_ref_parse(call->arena, call->subject);
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    json_put(call->keys, "results", NULL);
    call->failure = "Job update requested failed";
    if (!job)
        return rest_refuse(error, "\"%s\" is not a job's id", call->subject);
    return job_description_read(call, call->body, true, &request, error) &&
           job_update_send(call->arena, call->viewer, &request, job, results, error) &&
           report_results(call, results, error);
}
