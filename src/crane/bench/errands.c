#include "client/history.h"

#include "crane/bench/bench.h"
#include "proto/rows.h"
#include "proto/status.h"
#include "util/error.h"
#include "util/ranges.h"
#include <inttypes.h>

static void *run_errand(void *arg)
{
    struct errand *errand = arg;
    g_autoptr(CraneClient) client = crane_client_create(errand->bench->site);
    crane_client_never_retry(client);
    errand->run(errand, client, &errand->error);
    errand->is_done = true;
    return NULL;
}

void errand_start(struct errand *errand)
{
    errand->is_done = false;
    errand->jobs = 0;
    errand->thread = g_thread_new("errand", run_errand, errand);
}

void errand_finish(struct errand *errand)
{
    /* After a failure, it may be waiting for the controller. */
    if (!errand->is_done)
        site_kill(errand->bench, BENCH_CONTROLLER);
    g_thread_join(errand->thread);
    if (errand->error)
        bench_fail(errand->bench, "%s", errand->error->message);
    g_clear_error(&errand->error);
}

bool errand_add_accounts(struct errand *errand, CraneClient *client, GError **error)
{
    return site_add_accounts(errand->bench, client, error);
}

bool errand_reset_statistics(struct errand *errand G_GNUC_UNUSED, CraneClient *client,
                             GError **error)
{
    return crane_get_statistics(client, true, error);
}

/* Accounting answers only once it has taken in every record from before the question. */
bool errand_await_accounting(struct errand *errand G_GNUC_UNUSED, CraneClient *client,
                             GError **error)
{
    while (!crane_ping_accounting(client, error)) {
        if (!g_error_matches(*error, STATUS_ERROR, STATUS__ACCOUNTING_LATE))
            return false;
        g_clear_error(error);
    }
    return true;
}

static void count_rows(const GPtrArray *rows, void *errand)
{
    for (guint i = 0; i < rows->len; i++) {
        const JobRow *row = rows->pdata[i];
        ((struct errand *)errand)->jobs += MAX(ranges_size(RANGES(row, pending_tasks)), 1);
    }
}

/* With the fields of squeue's usual format and order. */
bool errand_list_jobs(struct errand *errand, CraneClient *client, GError **error)
{
    uint64_t fields = ROW_ID | ROW_UID | ROW_NAME | ROW_PARTITION | ROW_STATE | ROW_REASON |
                      ROW_PRIORITY | ROW_RUN_TIME | ROW_NODE_COUNT | ROW_NODES;
    return crane_visit_jobs(client, NULL, fields, &(struct page_visitor){count_rows, errand},
                            error) &&
           (errand->jobs >= errand->bench->workload->queued ||
            fail(error, "a listing had only %" PRIu64 " jobs", errand->jobs));
}

bool errand_cancel_half(struct errand *errand, CraneClient *client, GError **error)
{
    uint32_t uids[WORKLOAD_USERS];
    JobFilter filter = JOB_FILTER__INIT;
    filter.states = 1U << JOB_STATE__PENDING;
    filter.uids = uids;
    for (unsigned user = 0; user < WORKLOAD_USERS; user++) {
        if (workload_cancels_user(user))
            uids[filter.n_uids++] = WORKLOAD_FIRST_UID + user;
    }
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.filter = &filter;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    if (!crane_act_on_jobs(client, &act, results, error))
        return false;
    for (guint i = 0; i < results->len; i++) {
        const JobResults__Result *result = results->pdata[i];
        if (result->status != STATUS__OK)
            return fail(error, "job %u was not cancelled: %s", result->id, result->detail);
        errand->jobs += MAX(ranges_size(RANGES(result, tasks)), 1);
    }
    return true;
}

static JobState proper_end(const struct workload *workload, uint64_t job)
{
    if (job >= workload->fillers && workload_cancels_user(workload_fate(workload, job)->user))
        return JOB_STATE__CANCELLED;
    return workload_exit_code(job) ? JOB_STATE__FAILED : JOB_STATE__COMPLETED;
}

static void check_row(const JobHistory *history, void *arg)
{
    struct errand *errand = arg;
    const struct workload *workload = errand->bench->workload;
    const JobRow *row = history->row;
    const uint32_t own[] = {row->task, row->task};
    struct ranges tasks =
        row->n_pending_tasks ? RANGES(row, pending_tasks) : (struct ranges){own, 2};
    for (size_t i = 0; i < tasks.count; i += 2) {
        for (uint32_t task = tasks.bounds[i]; task <= tasks.bounds[i + 1]; task++) {
            uint64_t job = workload_job_number(row->name) + task;
            struct fate *fate = workload_fate(workload, job);
            bool is_proper = fate && !fate->rows++ && row->state == proper_end(workload, job) &&
                             fate->launches == (row->state != JOB_STATE__CANCELLED);
            if (!is_proper && !errand->error)
                errand->error =
                    g_error_new(CRANE_ERROR, 0, "job %u did not end exactly once", row->id);
            errand->jobs++;
        }
    }
}

bool errand_check_history(struct errand *errand, CraneClient *client, GError **error)
{
    ListHistory list = LIST_HISTORY__INIT;
    list.start = 1;
    list.by_submission = list.every_attempt = true;
    guint made = errand->bench->workload->fates->len;
    g_autoptr(GError) cause = NULL;
    crane_list_history(client, &list, &(struct history_visitor){.job = check_row, .arg = errand},
                       &cause);
    if (*error)
        return false;
    if (cause)
        return fail(error, "%s", cause->message);
    return errand->jobs == made ||
           fail(error, "accounting has %" PRIu64 " jobs, and %u were submitted", errand->jobs,
                made);
}
