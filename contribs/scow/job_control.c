/* Cancelling jobs, and their time limits. To these calls, a job that has ended is not found. */
#include <signal.h>

#include "contribs/scow/job_info.h"
#include "contribs/scow/routes.h"
#include "model/job.h"

enum {
    MAX_MINUTES = (TIME_UNLIMITED - 1) / 60
};

static JobFilter *filter_of(const Call *call, uint32_t job)
{
    JobFilter *filter = arena_message(call->arena, &job_filter__descriptor);
    arena_append(call->arena, filter, jobs, arena_message(call->arena, &job_ref__descriptor));
    filter->jobs[0]->id = job;
    return filter;
}

static bool is_not_found(Call *call, uint32_t job)
{
    return call_refuse(call, NOT_FOUND, "JOB_NOT_FOUND", "no job %u waits or runs", job);
}

/* An array's id stands for its tasks, of which some may have ended. */
static bool check_results(Call *call, uint32_t job, const GPtrArray *results)
{
    bool any_done = false;
    for (guint i = 0; i < results->len; i++) {
        const JobResults__Result *result = results->pdata[i];
        any_done |= !result->status;
        if (result->status && result->status != STATUS__JOB_FINISHED &&
            result->status != STATUS__NO_SUCH_JOB)
            return refuse(&call->error, result->status, "job %u: %s", job, result->detail);
    }
    return any_done || is_not_found(call, job);
}

bool scow_cancel_job(Call *call)
{
    const ScowCancelJobRequest *request = call->request;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    struct person person;
    if (!call_find_actor(call, request->user_id, &person))
        return false;
    if (!request->job_id)
        return is_not_found(call, 0);
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.filter = filter_of(call, request->job_id);
    act.signal = SIGKILL;
    crane_client_act_for(call->client, person.uid, person.gid);
    return crane_act_on_jobs(call->client, &act, results, &call->error) &&
           check_results(call, request->job_id, results);
}

static const JobRow *find_live_job(Call *call, uint32_t job)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    JobFilter *filter = filter_of(call, job);
    filter->states = LIVE_STATES;
    if (job && !crane_list_jobs(call->client, filter, ROW_ID | ROW_TIME_LIMIT, rows, &call->error))
        return NULL;
    if (!rows->len)
        is_not_found(call, job);
    return rows->len ? rows->pdata[0] : NULL;
}

bool scow_query_time_limit(Call *call)
{
    const ScowJobRequest *request = call->request;
    ScowQueryJobTimeLimitResponse *reply = call->reply;
    const JobRow *row = find_live_job(call, request->job_id);
    reply->time_limit_minutes = row ? (uint64_t)job_info_limit_minutes(row) : 0;
    return row;
}

static bool set_time_limit(Call *call, uint32_t job, int64_t minutes)
{
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    JobSpec spec = JOB_SPEC__INIT;
    UpdateJobs update = UPDATE_JOBS__INIT;
    spec.time_limit = (uint32_t)minutes * 60;
    update.filter = filter_of(call, job);
    update.spec = &spec;
    arena_append(
        call->arena, &update, spec_fields,
        protobuf_c_message_descriptor_get_field_by_name(&job_spec__descriptor, "time_limit")->id);
    return crane_update_jobs(call->client, &update, results, &call->error) &&
           check_results(call, job, results);
}

/* The portal sends the difference from what it was told, which for no limit is 0. */
bool scow_change_time_limit(Call *call)
{
    const ScowChangeJobTimeLimitRequest *request = call->request;
    const JobRow *row = find_live_job(call, request->job_id);
    if (!row || !request->delta_minutes)
        return row;
    int64_t minutes = job_info_limit_minutes(row);
    if (request->delta_minutes <= -minutes || request->delta_minutes > MAX_MINUTES - minutes)
        return call_refuse(call, INVALID_ARGUMENT, "INVALID_ARGUMENT",
                           "the time limit must stay between 1 and %d minutes", MAX_MINUTES);
    return set_time_limit(call, request->job_id, minutes + request->delta_minutes);
}
