/* A page of the controller's jobs, or of accounting's. */
#include <inttypes.h>
#include <string.h>

#include "client/history.h"
#include "compat/slurm/syntax/job_ref.h"
#include "compat/slurm/syntax/user.h"
#include "compat/slurm/view/states.h"
#include "model/job.h"
#include "web/call.h"

#define SEARCH_TIME (G_TIME_SPAN_SECOND / 2) /* after which the page offers to look further */
#define STATE(name) (1U << JOB_STATE__##name)
#define ENDED (~0U << JOB_STATE__COMPLETED)

enum {
    PAGE_JOBS = 50,
    MAX_NAME_CHARACTERS = 200,
};

static const struct {
    const char *name;
    uint32_t states;
} stages[] = {
    {"", 0},
    {"active", ~ENDED},
    {"running", STATE(RUNNING) | STATE(SUSPENDED)},
    {"pending", STATE(PENDING)},
    {"ended", ENDED},
    {"failed", ENDED & ~STATE(COMPLETED) & ~STATE(CANCELLED)},
};

static bool is_held(const JobRow *row)
{
    static const Reason holds[] = {REASON__HELD_BY_USER, REASON__HELD_BY_ADMIN,
                                   REASON__HELD_ON_REQUEUE, REASON__HELD_ON_EXIT,
                                   REASON__RESERVATION_ENDED};
    for (size_t i = 0; i < G_N_ELEMENTS(holds); i++) {
        if (row->reason == holds[i])
            return row->state == JOB_STATE__PENDING;
    }
    return false;
}

json_object *call_describe_briefly(const WebCall *call, const JobRow *row)
{
    JobView job;
    job_view_init(&job, call->viewer, row);
    json_object *entry = json_object_new_object();
    put_number(entry, "id", row->id);
    put_appended(entry, "label", job_append_id, &job);
    put_text(entry, "name", arena_printf(call->arena, "%.*s", MAX_NAME_CHARACTERS, row->name));
    put_text(entry, "user", job_user_name(&job));
    put_text(entry, "partition", row->partition);
    put_text(entry, "state", job_state_name(&job));
    g_autoptr(GString) reason = g_string_new(NULL);
    if (row->reason)
        slurm_append_reason(reason, row);
    put_text(entry, "reason", reason->str);
    put_flag(entry, "is_waiting", row->state == JOB_STATE__PENDING);
    put_flag(entry, "is_held", is_held(row));
    put_flag(entry, "has_ended", row->state >= JOB_STATE__COMPLETED && !row->completing);
    put_number(entry, "run_time", row->run_time);
    put_number(entry, "time_limit", row->time_limit == TIME_UNLIMITED ? 0 : row->time_limit);
    put_number(entry, "node_count", row->node_count);
    put_number(entry, "cpus", row->cpus);
    put_text(entry, "nodes", row->nodes);
    return entry;
}

static bool read_states(const WebCall *call, uint32_t *states, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        *states = stages[i].states;
        if (g_str_equal(stages[i].name, call_text(call, "state")))
            return true;
    }
    return refuse(error, STATUS__MALFORMED, "there is no such state");
}

static bool read_filter(const WebCall *call, JobFilter *filter, GError **error)
{
    char *user = call_text(call, "user"), *sought = call_text(call, "q");
    const struct passwd *found = *user ? slurm_user_find(user) : NULL;
    guint64 uid = found ? found->pw_uid : 0;
    if (*user && !found && !g_ascii_string_to_unsigned(user, 10, 0, UINT32_MAX, &uid, NULL))
        return refuse(error, STATUS__MALFORMED, "there is no user %s", user);
    if (*user)
        arena_append(call->arena, filter, uids, (uint32_t)uid);
    if (*call_text(call, "partition"))
        arena_append(call->arena, filter, partitions, call_text(call, "partition"));
    if (*call_text(call, "account"))
        arena_append(call->arena, filter, accounts, call_text(call, "account"));
    JobRef *ref = slurm_job_ref_parse(call->arena, sought);
    if (ref)
        arena_append(call->arena, filter, jobs, ref);
    filter->name_part = ref ? "" : sought;
    filter->nodes = call_text(call, "node");
    return read_states(call, &filter->states, error);
}

/* One more than a page is sought, so that a next page is never empty. */
bool web_list_jobs(WebCall *call, GError **error)
{
    JobFilter filter = JOB_FILTER__INIT;
    ListJobs list = LIST_JOBS__INIT;
    uint64_t cursor;
    if (!read_filter(call, &filter, error) ||
        !call_number(call, "from", UINT32_MAX, &cursor, error))
        return false;
    list.filter = &filter;
    list.fields = BRIEF_FIELDS;
    list.newest_first = true;
    list.cursor = (uint32_t)cursor;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    gint64 deadline = g_get_monotonic_time() + SEARCH_TIME;
    do {
        list.most = PAGE_JOBS + 1 - rows->len;
        if (!crane_list_job_page(call->client, &list, rows, error))
            return false;
    } while (list.cursor && rows->len <= PAGE_JOBS && g_get_monotonic_time() < deadline);
    json_object *jobs = put_list(call->answer, "jobs");
    for (guint i = 0; i < MIN(rows->len, PAGE_JOBS); i++)
        json_object_array_add(jobs, call_describe_briefly(call, rows->pdata[i]));
    put_number(call->answer, "next",
               rows->len > PAGE_JOBS ? ((JobRow *)rows->pdata[PAGE_JOBS])->id : list.cursor);
    return true;
}

struct paging {
    WebCall *call;
    const char *name_part;
    json_object *jobs;
    uint64_t position; /* of the last that was taken or passed over */
    gint64 deadline;
    bool wants_more;
};

static void take_past_job(const JobHistory *job, void *arg)
{
    struct paging *paging = arg;
    bool matches = strcasestr(job->row->name, paging->name_part);
    if (matches && json_object_array_length(paging->jobs) == PAGE_JOBS)
        paging->wants_more = false;
    if (!paging->wants_more)
        return;
    JobRow row = *job->row;
    row.run_time = history_run_time(job, paging->call->viewer->now);
    if (matches)
        json_object_array_add(paging->jobs, call_describe_briefly(paging->call, &row));
    paging->position = job->position;
    paging->wants_more = matches || g_get_monotonic_time() < paging->deadline;
}

static void lend_filter(const JobFilter *filter, ListHistory *list)
{
    list->jobs = filter->jobs;
    list->n_jobs = filter->n_jobs;
    list->uids = filter->uids;
    list->n_uids = filter->n_uids;
    list->partitions = filter->partitions;
    list->n_partitions = filter->n_partitions;
    list->accounts = filter->accounts;
    list->n_accounts = filter->n_accounts;
    list->nodes = filter->nodes;
    list->states = filter->states;
}

bool web_list_history(WebCall *call, GError **error)
{
    JobFilter filter = JOB_FILTER__INIT;
    ListHistory list = LIST_HISTORY__INIT;
    ListHistory__Cursor cursor = LIST_HISTORY__CURSOR__INIT;
    uint64_t start, end;
    if (!read_filter(call, &filter, error) ||
        !call_number(call, "from", INT64_MAX, &cursor.position, error) ||
        !call_number(call, "start", UINT32_MAX, &start, error) ||
        !call_number(call, "end", UINT32_MAX, &end, error))
        return false;
    lend_filter(&filter, &list);
    list.start = (int64_t)start;
    list.end = (int64_t)end;
    list.by_submission = true;
    list.cursor = &cursor;
    struct paging paging = {call, filter.name_part, put_list(call->answer, "jobs"),
                            .deadline = g_get_monotonic_time() + SEARCH_TIME, .wants_more = true};
    struct history_visitor visitor = {.job = take_past_job, .arg = &paging};
    if (!crane_list_some_history(call->client, &list, &visitor, &paging.wants_more, error))
        return false;
    put_text(call->answer, "next", /* it may be too large for JavaScript's numbers */
             paging.wants_more ? "" : arena_printf(call->arena, "%" PRIu64, paging.position));
    return true;
}
