/* update JobId=... or JobName=...: finding the jobs, and sending each its change. */
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/lists.h"
#include "compat/slurm/control/scontrol/job_keys.h"
#include "compat/slurm/syntax/job_ref.h"
#include "compat/slurm/syntax/user.h"

struct request {
    const char *ids;  /* of JobId, or NULL */
    const char *name; /* that finds the jobs, without ids */
    bool has_uid;
    uint32_t uid;
    GArray *changes; /* of Assignment */
};

static bool take_user(const Scontrol *scontrol, struct request *request, const char *name)
{
    const struct passwd *user = slurm_user_find(name);
    if (!user) {
        complain(scontrol, "Invalid UserID: %s", name);
        return complain(scontrol, "Request aborted");
    }
    request->uid = user->pw_uid;
    request->has_uid = true;
    return true;
}

/* Beside JobId, JobName is a new name; alone, it says which jobs. */
static void take_name(struct request *request)
{
    for (guint i = 0; i < request->changes->len; i++) {
        const Assignment *word = &g_array_index(request->changes, Assignment, i);
        if (word->value &&
            (abbreviates(word->key, "JobName", 4) || abbreviates(word->key, "Name", 4))) {
            request->name = word->value;
            g_array_remove_index(request->changes, i);
            return;
        }
    }
}

static bool read_request(const Scontrol *scontrol, char **words, struct request *request)
{
    for (; *words; words++) {
        Assignment word = assignment_parse(scontrol->arena, *words);
        if (word.value && abbreviates(word.key, "JobId", 3))
            request->ids = word.value;
        else if (!word.value || !abbreviates(word.key, "UserID", 3))
            g_array_append_val(request->changes, word);
        else if (!take_user(scontrol, request, word.value))
            return false;
    }
    if (!request->ids)
        take_name(request);
    return true;
}

static bool apply_changes(JobEdit *edit, const GArray *changes)
{
    for (guint i = 0; i < changes->len; i++) {
        if (!job_edit_apply(edit, &g_array_index(changes, Assignment, i)))
            return false;
    }
    return true;
}

/* Appends the text of a JobRef for each record of this name that has not ended. */
static bool find_jobs_named(Scontrol *scontrol, const char *name, const uint32_t *uid,
                            GPtrArray *items)
{
    JobFilter filter = JOB_FILTER__INIT;
    arena_append(scontrol->arena, &filter, names, (char *)name);
    if (uid)
        arena_append(scontrol->arena, &filter, uids, *uid);
    filter.states = ACTIVE_STATES;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    if (!crane_list_jobs(scontrol_client(scontrol), &filter, ROW_ID, rows, &error))
        return complain_of_refusal(scontrol, "slurm_load_jobs error", error);
    g_autoptr(GString) item = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        slurm_job_ref_format(job_ref_of_row(scontrol->arena, rows->pdata[i], NULL),
                             g_string_truncate(item, 0));
        g_ptr_array_add(items, arena_strdup(scontrol->arena, item->str));
    }
    return true;
}

static bool find_items(Scontrol *scontrol, const struct request *request, GPtrArray *items)
{
    if (request->ids) {
        list_split(scontrol->arena, request->ids, items);
        return items->len || report_job_status(scontrol, request->ids, STATUS__NO_SUCH_JOB, true);
    }
    if (!find_jobs_named(scontrol, request->name, request->has_uid ? &request->uid : NULL, items))
        return false;
    if (!items->len && request->has_uid)
        cli_error("No jobs with user ID %u and name '%s'", request->uid, request->name);
    else if (!items->len)
        cli_error("No jobs with name '%s'", request->name);
    return items->len > 0;
}

static void add_refusal(Arena *arena, GPtrArray *results, const JobRef *ref, Status status)
{
    JobResults__Result *result = arena_message(arena, &job_results__result__descriptor);
    result->id = ref->id;
    result->tasks = ref->tasks;
    result->n_tasks = ref->n_tasks;
    result->status = status;
    g_ptr_array_add(results, result);
}

static bool send_edit(JobEdit *edit, JobRef *ref, GPtrArray *results, GError **error)
{
    Scontrol *scontrol = edit->scontrol;
    if (edit->needs_admin && !viewer_load_cluster(scontrol_viewer(scontrol), error))
        return false;
    if (edit->needs_admin && !scontrol->viewer->cluster->caller_is_operator)
        edit->refusal = STATUS__NOT_ADMIN;
    if (edit->refusal != STATUS__OK) {
        add_refusal(scontrol->arena, results, ref, edit->refusal);
        return true;
    }
    JobFilter *filter = arena_message(scontrol->arena, &job_filter__descriptor);
    arena_append(scontrol->arena, filter, jobs, ref);
    edit->update.filter = filter;
    if (!job_edit_finish(edit))
        return true;
    bool is_sent = crane_update_jobs(scontrol_client(scontrol), &edit->update, results, error);
    cli_print_notice(crane_client_notice(scontrol_client(scontrol)), true);
    return is_sent;
}

/* False with no error if a word was refused for one of the records, which has been said. */
static bool send_to_each_record(Scontrol *scontrol, const GArray *changes, JobRef *ref,
                                GPtrArray *results, GError **error)
{
    JobFilter filter = JOB_FILTER__INIT;
    arena_append(scontrol->arena, &filter, jobs, ref);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    uint64_t fields = ROW_ID | ROW_STATE | ROW_SPEC | ROW_RUN_TIME | ROW_TIME_LIMIT;
    if (!crane_list_jobs(scontrol_client(scontrol), &filter, fields, rows, error))
        return false;
    if (!rows->len)
        add_refusal(scontrol->arena, results, ref, STATUS__NO_SUCH_JOB);
    for (guint i = 0; i < rows->len; i++) {
        JobEdit edit;
        job_edit_init(&edit, scontrol, rows->pdata[i]);
        JobRef *own = job_ref_of_row(scontrol->arena, rows->pdata[i], ref);
        if (own && (!apply_changes(&edit, changes) || !send_edit(&edit, own, results, error)))
            return false;
    }
    return true;
}

static bool update_item(JobEdit *checked, const GArray *changes, char *item)
{
    Scontrol *scontrol = checked->scontrol;
    JobRef *ref = slurm_job_ref_parse(scontrol->arena, item);
    if (!ref || scontrol->user_is_refused)
        return report_job_status(scontrol, item, ref ? STATUS__NOT_OWNER : STATUS__NO_SUCH_JOB,
                                 true);
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    bool is_sent = checked->needs_row ? send_to_each_record(scontrol, changes, ref, results, &error)
                                      : send_edit(checked, ref, results, &error);
    if (!is_sent)
        return error && report_job_error(scontrol, item, error, true);
    JobResults__Result *first = results->len ? results->pdata[0] : NULL;
    if (first && first->status == STATUS__BAD_ARRAY) {
        cli_error("Update of ArrayTaskThrottle is only allowed on ArrayJobId");
        first->status = STATUS__UNSUPPORTED;
    }
    return report_job_results(scontrol, item, results, true) &&
           (!checked->holds || command_hold(scontrol, (char *[]){item, NULL}));
}

bool update_jobs(Scontrol *scontrol, char **words)
{
    g_autoptr(GArray) changes = g_array_new(false, false, sizeof(Assignment));
    struct request request = {.changes = changes, .name = ""};
    JobEdit checked;
    job_edit_init(&checked, scontrol, NULL);
    if (!read_request(scontrol, words, &request) || !apply_changes(&checked, changes))
        return false;
    if (!changes->len)
        return complain(scontrol, "No changes specified");
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    if (!find_items(scontrol, &request, items))
        return false;
    bool done = true;
    for (guint i = 0; i < items->len; i++)
        done &= update_item(&checked, changes, items->pdata[i]);
    return done;
}
