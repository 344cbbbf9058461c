/* Each page of rows is encoded straight into the reply, while the controller prepares the next. */
#include "compat/slurm/gateway/job_reply.h"

#include <string.h>

#include "compat/slurm/gateway/records.h"
#include "compat/slurm/view/job_order.h"

struct placed_job {
    struct job_ids ids;
    size_t start, length;
};

struct reply {
    Describer describer;
    GString *body;
    GArray *jobs; /* struct placed_job */
    bool has_tasks;
};

static void clear_reply(struct reply *self)
{
    describer_close(&self->describer);
    g_array_unref(self->jobs);
}

/* What comes before the jobs, which has the same length whatever their number. */
static void write_count(const struct reply *self)
{
    const Call *call = self->describer.call;
    g_autoptr(GString) none = g_string_new(NULL), start = g_string_new(NULL);
    struct wire_response_job_info reply = {
        .last_update = call->viewer->now, .n_job = self->jobs->len, .job = (void *)none};
    wire_encode_with(start, call->release, WIRE_RESPONSE_JOB_INFO, &reply, none);
    g_string_overwrite_len(self->body, 0, start->str, (gssize)start->len);
}

static bool open_reply(struct reply *self, Call *call, uint16_t show_flags, GError **error)
{
    *self = (struct reply){.body = call->exchange->body,
                           g_array_new(false, false, sizeof(struct placed_job))};
    if (!describer_open(&self->describer, call, show_flags, error) ||
        ((show_flags & WIRE_SHOW_DETAIL) && !viewer_load_nodes(call->viewer, error)))
        return false;
    call->reply_type = WIRE_RESPONSE_JOB_INFO;
    write_count(self);
    return true;
}

static void add_jobs(const GPtrArray *rows, void *arg)
{
    struct reply *self = arg;
    const Call *call = self->describer.call;
    self->describer.requested.resources = NULL;
    for (guint i = 0; i < rows->len; i++) {
        JobView job;
        struct wire_job record;
        job_view_init(&job, call->viewer, rows->pdata[i]);
        record_job(&self->describer, &job, &record);
        struct placed_job placed = {{job.row->id, job.row->array_id}, self->body->len, 0};
        wire_encode_record(self->body, call->release, WIRE_RECORD_JOB, &record);
        placed.length = self->body->len - placed.start;
        g_array_append_val(self->jobs, placed);
        self->has_tasks |= job.row->array_id && job.row->array_id != job.row->id;
        wire_room_expect_more(call->exchange->room, self->body);
    }
}

static struct job_ids ids_of(const void *job)
{
    return ((const struct placed_job *)job)->ids;
}

static void reorder(const struct reply *self)
{
    struct placed_job *jobs = (void *)self->jobs->data;
    g_autoptr(GPtrArray) order = g_ptr_array_sized_new(self->jobs->len);
    for (guint i = 0; i < self->jobs->len; i++)
        g_ptr_array_add(order, &jobs[i]);
    jobs_order_as_slurm(order, ids_of);
    guint first = 0, end = order->len;
    while (first < end && order->pdata[first] == &jobs[first])
        first++;
    while (first < end && order->pdata[end - 1] == &jobs[end - 1])
        end--;
    if (first == end)
        return;
    size_t base = jobs[first].start, at = base;
    g_autofree char *was =
        g_memdup2(self->body->str + base, jobs[end - 1].start + jobs[end - 1].length - base);
    for (guint i = first; i < end; i++) {
        const struct placed_job *job = order->pdata[i];
        memcpy(self->body->str + at, was + job->start - base, job->length);
        at += job->length;
    }
}

bool job_reply_list(Call *call, const JobFilter *filter, uint16_t show_flags, GError **error)
{
    __attribute__((cleanup(clear_reply))) struct reply self;
    if (!open_reply(&self, call, show_flags, error))
        return false;
    if (!crane_visit_jobs(call->client, filter, ROW_ALL, &(struct page_visitor){add_jobs, &self},
                          error) &&
        !g_error_matches(*error, STATUS_ERROR, STATUS__NO_SUCH_JOB))
        return false;
    g_clear_error(error);
    if (self.has_tasks)
        reorder(&self);
    write_count(&self);
    return true;
}

bool job_reply_send(Call *call, const GPtrArray *rows, uint16_t show_flags, GError **error)
{
    __attribute__((cleanup(clear_reply))) struct reply self;
    if (!open_reply(&self, call, show_flags, error))
        return false;
    add_jobs(rows, &self);
    write_count(&self);
    return true;
}
