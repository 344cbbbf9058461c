#include "compat/slurm/requests/job_update.h"

#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/lists.h"

enum {
    USER_HOLD_SESSION = 2,
};

struct update {
    Arena *arena;
    Viewer *viewer;
    const WireJobRequest *request;
    GPtrArray *results;
};

static JobFilter *filter_of(Arena *arena, JobRef *job)
{
    JobFilter *filter = arena_message(arena, &job_filter__descriptor);
    arena_append(arena, filter, jobs, job);
    return filter;
}

/* As in Slurm. A user could still submit a new job with them. */
static bool is_for_admin(const WireJobRequest *request)
{
    return request->contiguous != WIRE_NO_VAL16 || request->core_spec != WIRE_NO_VAL16 ||
           request->deadline || request->shared != WIRE_NO_VAL16 ||
           request->reboot != WIRE_NO_VAL16 || request->ntasks_per_node != WIRE_NO_VAL16;
}

static bool check_allowed(const struct update *self, GError **error)
{
    const WireJobRequest *request = self->request;
    if (request->burst_buffer || request->clusters)
        return refuse(error, STATUS__UNSUPPORTED, "there are no burst buffers or other clusters");
    return !is_for_admin(request) || (viewer_load_cluster(self->viewer, error) &&
                                      (self->viewer->cluster->caller_is_operator ||
                                       refuse(error, STATUS__NOT_ADMIN, "it is for operators")));
}

static bool apply_end_time(JobDraft *draft, const JobRow *row, int64_t left, GError **error)
{
    if (row->state != JOB_STATE__RUNNING)
        return refuse(error, STATUS__JOB_NOT_RUNNING, "it has no end time");
    if (left < 0)
        return refuse(error, STATUS__BAD_TIME_LIMIT, "that time has passed");
    int64_t minutes = (row->run_time + MIN(left, INT32_MAX)) / 60;
    DRAFT(draft, "time_limit", uint32_t) = (uint32_t)CLAMP(minutes, 1, INT32_MAX / 60) * 60;
    return true;
}

/* `row` is NULL if the change does not build on what the job has. */
static bool send_draft(const struct update *self, JobDraft *draft, const JobRow *row, JobRef *job,
                       GError **error)
{
    const WireJobRequest *request = self->request;
    if (row && draft->changes_annex && !strcmp(row->spec->dialect, "slurm"))
        job_draft_field(draft, "annex");
    UpdateJobs update = UPDATE_JOBS__INIT;
    update.filter = filter_of(self->arena, job);
    update.spec = job_draft_finish(draft);
    update.n_spec_fields =
        list_fields(self->arena, &job_spec__descriptor, draft->spec_fields, &update.spec_fields);
    update.n_resource_fields = list_fields(self->arena, &resources__descriptor,
                                           draft->resource_fields, &update.resource_fields);
    update.set_throttle = request->array_inx != NULL;
    update.throttle = request->array_inx ? (uint32_t)strtoul(request->array_inx, NULL, 10) : 0;
    update.reset_accrue_time = (request->bitflags & WIRE_JOB_FLAG_RESET_ACCRUE_TIME) != 0;
    if (draft->spec_fields || draft->resource_fields || update.set_throttle ||
        update.reset_accrue_time)
        return crane_update_jobs(self->viewer->client, &update, self->results, error);
    return !draft->changes_annex ||
           refuse(error, STATUS__UNSUPPORTED, "the job is of another dialect");
}

static bool send_for_row(const struct update *self, const JobRow *row, JobRef *job, GError **error)
{
    const WireJobRequest *request = self->request;
    JobDraft *draft = job_draft_create(self->arena, row->spec);
    if (!job_draft_apply(draft, request, error))
        return false;
    job_draft_apply_cpus(draft, request);
    int64_t left = MAX(request->end_time, 0) - self->viewer->now;
    return (!request->end_time || apply_end_time(draft, row, left, error)) &&
           send_draft(self, draft, row, job, error);
}

static bool send_for_each_row(const struct update *self, JobRef *job, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_jobs(self->viewer->client, filter_of(self->arena, job),
                         ROW_ID | ROW_STATE | ROW_SPEC | ROW_RUN_TIME, rows, error))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        JobRef *own = job_ref_of_row(self->arena, rows->pdata[i], job);
        if (own && !send_for_row(self, rows->pdata[i], own, error))
            return false;
    }
    return rows->len || refuse(error, STATUS__NO_SUCH_JOB, "there is no such job");
}

static bool hold_or_release(const struct update *self, JobRef *job, GError **error)
{
    const WireJobRequest *request = self->request;
    for (guint i = 0; i < self->results->len; i++)
        if (((JobResults__Result *)self->results->pdata[i])->status != STATUS__OK)
            return true;
    g_ptr_array_set_size(self->results, 0);
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.filter = filter_of(self->arena, job);
    act.action = request->priority                         ? ACT_ON_JOBS__ACTION__RELEASE
                 : request->alloc_sid == USER_HOLD_SESSION ? ACT_ON_JOBS__ACTION__HOLD_AS_USER
                                                           : ACT_ON_JOBS__ACTION__HOLD;
    return crane_act_on_jobs(self->viewer->client, &act, self->results, error);
}

bool job_update_send(Arena *arena, Viewer *viewer, const WireJobRequest *request, JobRef *job,
                     GPtrArray *results, GError **error)
{
    struct update self = {arena, viewer, request, results};
    JobDraft *draft = job_draft_create(arena, NULL);
    if (!job_draft_apply(draft, request, error) || !check_allowed(&self, error))
        return false;
    bool needs_row = draft->changes_annex || request->end_time || WIRE_GIVEN(request->min_cpus) ||
                     WIRE_GIVEN(request->cpus_per_task);
    if (!(needs_row ? send_for_each_row(&self, job, error)
                    : send_draft(&self, draft, NULL, job, error)))
        return false;
    bool holds_or_releases = request->priority == 0 || request->priority == WIRE_INFINITE;
    return !holds_or_releases || hold_or_release(&self, job, error);
}

uint32_t job_update_code(Status status)
{
    switch (status) {
    case STATUS__NOT_OWNER:
        return WIRE_ERROR_USER_ID_MISSING;
    case STATUS__JOB_FINISHED:
        return WIRE_ERROR_JOB_FINISHED;
    case STATUS__BAD_ARRAY:
        return WIRE_ERROR_NOT_SUPPORTED;
    default:
        return (uint32_t)slurm_status_number(status);
    }
}
