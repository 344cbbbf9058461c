#include "compat/slurm/control/results.h"

#include <signal.h>

#include "compat/slurm/control/lists.h"
#include "util/ranges.h"

bool jobs_signal(CraneClient *client, JobFilter filter, uint32_t signal, SignalTarget target,
                 bool ends_recurrence, GPtrArray *results, GError **error)
{
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.filter = &filter;
    act.signal = signal;
    act.target = target;
    act.ends_recurrence = ends_recurrence;
    act.action = signal == SIGKILL ? ACT_ON_JOBS__ACTION__CANCEL : ACT_ON_JOBS__ACTION__SIGNAL;
    if (signal != SIGKILL || target != SIGNAL_TARGET__SCRIPT)
        return crane_act_on_jobs(client, &act, results, error);
    uint32_t states = filter.states ? filter.states : ACTIVE_STATES;
    filter.states = states & 1u << JOB_STATE__PENDING;
    if (filter.states && !crane_act_on_jobs(client, &act, results, error))
        return false;
    filter.states ^= states;
    act.action = ACT_ON_JOBS__ACTION__SIGNAL;
    return !filter.states || crane_act_on_jobs(client, &act, results, error);
}

static int weight_of(Status status)
{
    if (status == STATUS__NO_SUCH_JOB || status == STATUS__JOB_FINISHED)
        return status == STATUS__JOB_FINISHED;
    if (status == STATUS__JOB_PENDING) /* of an array, the running tasks are the ones meant */
        return 2;
    return status == STATUS__OK ? 3 : 4;
}

Status signal_status_merge(Status so_far, Status next)
{
    return weight_of(next) > weight_of(so_far) ? next : so_far;
}

const JobResults__Result *job_results_first_refusal(const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++) {
        const JobResults__Result *result = results->pdata[i];
        if (result->status != STATUS__OK)
            return result;
    }
    return NULL;
}

static uint32_t first_task(const JobResults__Result *result)
{
    return result->n_tasks ? result->tasks[0] : 0;
}

static int compare_tasks(const void *left, const void *right)
{
    uint32_t a = first_task(*(JobResults__Result *const *)left);
    uint32_t b = first_task(*(JobResults__Result *const *)right);
    return (a > b) - (a < b);
}

void job_results_sort(GPtrArray *results)
{
    g_ptr_array_sort(results, compare_tasks);
}

void job_results_append_alike(const GPtrArray *results, guint first, GString *out)
{
    const JobResults__Result *leader = results->pdata[first];
    g_autoptr(GArray) tasks = ranges_create();
    for (guint i = first; i < results->len; i++) {
        const JobResults__Result *result = results->pdata[i];
        if (result->status == leader->status)
            ranges_add_all(tasks, RANGES(result, tasks));
    }
    g_string_append_printf(out, "%u_", leader->array_id ? leader->array_id : leader->id);
    ranges_format(RANGES_OF(tasks), out);
}
