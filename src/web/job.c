/* One job: finding it, what it asked for, and acting on it. */
#include <signal.h>

#include "client/history.h"
#include "compat/slurm/syntax/job_ref.h"
#include "model/container.h"
#include "model/tres.h"
#include "util/ranges.h"
#include "web/call.h"

#define EXPECTED_NODES ROW_BIT(34) /* for which the controller would plan the whole queue */

enum {
    MAX_SHOWN_SCRIPT_BYTES = 1 << 20
};

struct search {
    WebCall *call;
    uint32_t id;
    JobRow *found;
};

static void take_if_sought(const JobHistory *job, void *arg)
{
    struct search *search = arg;
    if (job->row->id != search->id)
        return;
    ProtobufCBinaryData packed = arena_pack(search->call->arena, &job->row->base);
    search->found =
        arena_unpack(search->call->arena, &job_row__descriptor, packed.data, packed.len);
    search->found->run_time = history_run_time(job, search->call->viewer->now);
}

/* An array's own id names all of its tasks, so a link from a list also says which one. */
static bool search_history(struct search *search, GError **error)
{
    WebCall *call = search->call;
    JobRef plain = JOB_REF__INIT, *ref = slurm_job_ref_parse(call->arena, call_text(call, "ref"));
    ListHistory list = LIST_HISTORY__INIT;
    plain.id = search->id;
    arena_append(call->arena, &list, jobs, ref ? ref : &plain);
    struct history_visitor visitor = {.job = take_if_sought, .arg = search};
    return call->viewer->cluster->policy->history->off ||
           crane_list_history(call->client, &list, &visitor, error);
}

const JobRow *call_find_job(WebCall *call, bool *is_live, GError **error)
{
    uint64_t id;
    if (!call_number(call, "id", UINT32_MAX, &id, error))
        return NULL;
    ListJobs list = LIST_JOBS__INIT;
    list.fields = ROW_ALL & ~EXPECTED_NODES;
    list.cursor = (uint32_t)id;
    list.most = 1;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!crane_list_job_page(call->client, &list, rows, error))
        return NULL;
    *is_live = rows->len && ((JobRow *)rows->pdata[0])->id == id;
    if (*is_live)
        return rows->pdata[0];
    struct search search = {call, (uint32_t)id, NULL};
    if (id && !search_history(&search, error))
        return NULL;
    if (!search.found)
        g_set_error(error, STATUS_ERROR, STATUS__NO_SUCH_JOB, "there is no job %u%s", search.id,
                    call->viewer->cluster->policy->private_jobs ? " that you may see" : "");
    return search.found;
}

JobRef *call_ref_of(const WebCall *call, const JobRow *row)
{
    JobRef *ref = arena_message(call->arena, &job_ref__descriptor);
    ref->id = row->array_id ? row->array_id : row->id - row->component;
    ref->component = row->components ? row->component + 1 : 0;
    if (row->n_pending_tasks) {
        ranges_lend(ref, tasks, RANGES(row, pending_tasks));
    } else if (row->array_id) {
        arena_append(call->arena, ref, tasks, row->task);
        arena_append(call->arena, ref, tasks, row->task);
    }
    return ref;
}

static void describe_request(const JobView *job, json_object *entry)
{
    put_text(entry, "account", job->spec->account);
    put_text(entry, "qos", job->spec->qos);
    put_text(entry, "comment", job->spec->comment);
    put_text(entry, "command", job->spec->command);
    put_text(entry, "image", container_of_job(job->spec) ? container_of_job(job->spec)->image : "");
    put_text(entry, "directory", job->spec->work_dir);
    put_flag(entry, "has_script", job->spec->kind == JOB_SPEC__KIND__SCRIPT);
    put_appended(entry, "dependency", job_append_dependency, job);
    put_appended(entry, "requested", job_append_requested_tres, job);
    put_appended(entry, "allocated", job_append_allocated_tres, job);
}

bool web_describe_job(WebCall *call, GError **error)
{
    bool is_live;
    const JobRow *row = call_find_job(call, &is_live, error);
    if (!row)
        return false;
    json_object_put(call->answer);
    json_object *entry = call->answer = call_describe_briefly(call, row);
    JobView job;
    job_view_init(&job, call->viewer, row);
    const TresList *given = tres_allocated(call->arena, job.allocation, job.resources);
    describe_request(&job, entry);
    put_flag(entry, "is_live", is_live);
    put_flag(entry, "is_own", row->uid == call->session->user.uid);
    put_number(entry, "priority", row->priority);
    put_number(entry, "submit_time", row->submit_time);
    put_number(entry, "start_time", row->start_time);
    put_number(entry, "end_time", row->end_time);
    put_number(entry, "restarts", row->restarts);
    put_number(entry, "memory_mib", (int64_t)tres_count(given, TRES_MEMORY));
    put_number(entry, "gpus", (int64_t)tres_count(given, TRES_GRES "gpu"));
    put_appended(entry, "exit_code", job_append_exit_code, &job);
    return true;
}

bool web_show_script(WebCall *call, GError **error)
{
    bool is_live;
    const JobRow *row = call_find_job(call, &is_live, error);
    const ProtobufCBinaryData *script =
        row ? crane_get_script(call->client, call_ref_of(call, row), error) : NULL;
    if (!script)
        return false;
    size_t length = MIN(script->len, MAX_SHOWN_SCRIPT_BYTES);
    put_text(call->answer, "script",
             length ? arena_strndup(call->arena, (char *)script->data, length) : "");
    put_flag(call->answer, "is_cut", length < script->len);
    return true;
}

static bool read_action(const WebCall *call, ActOnJobs *act, GError **error)
{
    const char *name = call_text(call, "action");
    act->signal = SIGKILL;
    act->action = g_str_equal(name, "hold")      ? ACT_ON_JOBS__ACTION__HOLD
                  : g_str_equal(name, "release") ? ACT_ON_JOBS__ACTION__RELEASE
                                                 : ACT_ON_JOBS__ACTION__CANCEL;
    return act->action != ACT_ON_JOBS__ACTION__CANCEL || g_str_equal(name, "cancel") ||
           refuse(error, STATUS__MALFORMED, "the action is cancel, hold or release");
}

bool web_act_on_job(WebCall *call, GError **error)
{
    ActOnJobs act = ACT_ON_JOBS__INIT;
    JobFilter filter = JOB_FILTER__INIT;
    bool is_live;
    const JobRow *row =
        read_action(call, &act, error) ? call_find_job(call, &is_live, error) : NULL;
    if (!row)
        return false;
    JobRef *ref = call_ref_of(call, row);
    if (row->state == JOB_STATE__PENDING)
        ref->component = 0; /* components wait as one */
    arena_append(call->arena, &filter, jobs, ref);
    act.filter = &filter;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    if (!crane_act_on_jobs(call->client, &act, results, error))
        return false;
    for (guint i = 0; i < results->len; i++) {
        const JobResults__Result *result = results->pdata[i];
        if (result->status)
            return refuse(error, (int)result->status, "%s", result->detail);
    }
    return true;
}
