/* The commands that act on a list of jobs. */
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/lists.h"
#include "compat/slurm/control/results.h"
#include "compat/slurm/control/scontrol/scontrol.h"
#include "compat/slurm/syntax/job_ref.h"
#include "model/job.h"

#define HOLD_ERROR "slurm_suspend error"

enum {
    LONGEST_PAUSE_US = G_USEC_PER_SEC,
    FIRST_PAUSE_US = 10000,
};

static const char *status_text(Status status, bool is_update)
{
    if (is_update && status == STATUS__NOT_OWNER)
        return INVALID_USER;
    if (is_update && status == STATUS__JOB_FINISHED)
        return "Job has already finished";
    return slurm_status_text(status);
}

/* One line for the tasks that share the status of results[first]. */
static void report_tasks(const Scontrol *scontrol, const GPtrArray *results, guint first,
                         bool is_update)
{
    const JobResults__Result *leader = results->pdata[first];
    g_autoptr(GString) text = g_string_new(NULL);
    job_results_append_alike(results, first, text);
    complain(scontrol, "%s: %s", text->str, status_text(leader->status, is_update));
    explain(scontrol, leader->detail);
}

static void report_array(const Scontrol *scontrol, GPtrArray *results, bool is_update)
{
    job_results_sort(results);
    g_autoptr(GHashTable) reported = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < results->len; i++) {
        const JobResults__Result *result = results->pdata[i];
        if (g_hash_table_add(reported, GUINT_TO_POINTER(result->status)))
            report_tasks(scontrol, results, i, is_update);
    }
}

bool report_job_status(const Scontrol *scontrol, const char *item, Status status, bool is_update)
{
    return complain(scontrol, "%s for job %s", status_text(status, is_update), item);
}

bool report_job_results(const Scontrol *scontrol, const char *item, GPtrArray *results,
                        bool is_update)
{
    const JobResults__Result *refusal = job_results_first_refusal(results);
    if (!refusal)
        return true;
    if (refusal->n_tasks) {
        report_array(scontrol, results, is_update);
        return false;
    }
    report_job_status(scontrol, item, refusal->status, is_update);
    explain(scontrol, refusal->detail);
    return false;
}

bool report_job_error(const Scontrol *scontrol, const char *item, const GError *error,
                      bool is_update)
{
    Status status = cli_status_of(error);
    report_job_status(scontrol, item, status, is_update);
    if (!scontrol->quiet)
        cli_print_cause(error);
    return false;
}

/* Slurm holds and releases a job by updating it, so those refusals read as an update's. */
static bool is_holding(const ActOnJobs *act)
{
    return act->action == ACT_ON_JOBS__ACTION__HOLD ||
           act->action == ACT_ON_JOBS__ACTION__RELEASE ||
           act->action == ACT_ON_JOBS__ACTION__HOLD_AS_USER;
}

static bool send_for(Scontrol *scontrol, ActOnJobs act, JobRef *ref, GPtrArray *results,
                     GError **error)
{
    JobFilter filter = JOB_FILTER__INIT;
    arena_append(scontrol->arena, &filter, jobs, ref);
    act.filter = &filter;
    bool is_sent = crane_act_on_jobs(scontrol_client(scontrol), &act, results, error);
    cli_print_notice(crane_client_notice(scontrol_client(scontrol)), true);
    return is_sent;
}

/* If a job that is no array is refused, *refusal becomes the cause. */
static bool act_on_item(Scontrol *scontrol, const ActOnJobs *act, const char *item, Status *refusal)
{
    JobRef *ref = slurm_job_ref_parse(scontrol->arena, item);
    if (!ref || (ref->component && act->action == ACT_ON_JOBS__ACTION__REQUEUE)) {
        *refusal = STATUS__NO_SUCH_JOB;
        return report_job_status(scontrol, item, *refusal, false);
    }
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    if (!send_for(scontrol, *act, ref, results, &error))
        return report_job_error(scontrol, item, error, is_holding(act));
    const JobResults__Result *first = job_results_first_refusal(results);
    if (first && !first->n_tasks)
        *refusal = first->status;
    return report_job_results(scontrol, item, results, is_holding(act));
}

static bool act_on_items(Scontrol *scontrol, const ActOnJobs *act, const GPtrArray *items)
{
    bool done = true;
    Status refusal = STATUS__OK;
    bool backwards = act->action == ACT_ON_JOBS__ACTION__TOP; /* so that the first ends up on top */
    for (guint i = 0; i < items->len; i++)
        done &=
            act_on_item(scontrol, act, items->pdata[backwards ? items->len - 1 - i : i], &refusal);
    if (refusal != STATUS__OK && is_holding(act))
        complain(scontrol, HOLD_ERROR ": %s", status_text(refusal, true));
    return done;
}

/* One request, however many jobs have the name. */
static bool act_on_name(Scontrol *scontrol, ActOnJobs act, const char *name)
{
    JobFilter filter = JOB_FILTER__INIT;
    arena_append(scontrol->arena, &filter, names, (char *)name);
    act.filter = &filter;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    if (!crane_act_on_jobs(scontrol_client(scontrol), &act, results, &error))
        return complain_of_refusal(scontrol, HOLD_ERROR, error);
    g_autoptr(GPtrArray) one = g_ptr_array_new();
    for (guint i = 0; i < results->len; i++) {
        JobResults__Result *result = results->pdata[i];
        g_ptr_array_set_size(one, 0);
        g_ptr_array_add(one, result);
        report_job_results(scontrol, arena_printf(scontrol->arena, "%u", result->id), one, true);
    }
    const JobResults__Result *refusal = job_results_first_refusal(results);
    return !refusal || complain(scontrol, HOLD_ERROR ": %s", status_text(refusal->status, true));
}

static bool act_on_word(Scontrol *scontrol, const ActOnJobs *act, const char *word)
{
    Assignment named = assignment_parse(scontrol->arena, word);
    if (named.value && is_holding(act) &&
        (abbreviates(named.key, "JobName", 4) || abbreviates(named.key, "Name", 4)))
        return act_on_name(scontrol, *act, named.value);
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    list_split(scontrol->arena,
               named.value && abbreviates(named.key, "JobId", 3) ? named.value : word, items);
    if (!items->len)
        return report_job_status(scontrol, word, STATUS__NO_SUCH_JOB, false);
    return act_on_items(scontrol, act, items);
}

static bool take_option(ActOnJobs *act, const char *word)
{
    bool holds = act->action == ACT_ON_JOBS__ACTION__REQUEUE_HELD;
    if ((holds || act->action == ACT_ON_JOBS__ACTION__REQUEUE) &&
        abbreviates(word, "Incomplete", 4))
        act->skip_ended = true;
    else if (holds &&
             (abbreviates(word, "State=SpecialExit", 8) || abbreviates(word, "State=SE", 8)))
        act->special_exit = true;
    else
        return false;
    return true;
}

static bool act_on_words(Scontrol *scontrol, ActOnJobs__Action action, char **words)
{
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.action = action;
    while (*words && take_option(&act, *words))
        words++;
    bool done = true;
    for (; *words; words++)
        done &= act_on_word(scontrol, &act, *words);
    return done;
}

bool command_hold(Scontrol *scontrol, char **words)
{
    return act_on_words(scontrol, ACT_ON_JOBS__ACTION__HOLD, words);
}

bool command_user_hold(Scontrol *scontrol, char **words)
{
    return act_on_words(scontrol, ACT_ON_JOBS__ACTION__HOLD_AS_USER, words);
}

bool command_release(Scontrol *scontrol, char **words)
{
    return act_on_words(scontrol, ACT_ON_JOBS__ACTION__RELEASE, words);
}

bool command_suspend(Scontrol *scontrol, char **words)
{
    return act_on_words(scontrol, ACT_ON_JOBS__ACTION__SUSPEND, words);
}

bool command_resume(Scontrol *scontrol, char **words)
{
    return act_on_words(scontrol, ACT_ON_JOBS__ACTION__RESUME, words);
}

bool command_requeue(Scontrol *scontrol, char **words)
{
    return act_on_words(scontrol, ACT_ON_JOBS__ACTION__REQUEUE, words);
}

bool command_requeue_held(Scontrol *scontrol, char **words)
{
    return act_on_words(scontrol, ACT_ON_JOBS__ACTION__REQUEUE_HELD, words);
}

bool command_top(Scontrol *scontrol, char **words)
{
    char *list = arena_strdup(scontrol->arena, *words);
    while (*++words)
        list = arena_printf(scontrol->arena, "%s,%s", list, *words);
    return act_on_words(scontrol, ACT_ON_JOBS__ACTION__TOP, (char *[]){list, NULL});
}

bool command_notify(Scontrol *scontrol, char **words)
{
    static const char what[] = "job notify failure";
    JobRef *ref = slurm_job_ref_parse(scontrol->arena, *words);
    if (!ref)
        return complain(scontrol, "Invalid job_id %s", *words);
    g_autofree char *text = g_strjoinv(" ", words + 1);
    ActOnJobs act = ACT_ON_JOBS__INIT;
    act.action = ACT_ON_JOBS__ACTION__NOTIFY;
    act.text = text;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    g_autoptr(GError) error = NULL;
    if (!send_for(scontrol, act, ref, results, &error))
        return complain_of_refusal(scontrol, what, error);
    const JobResults__Result *refusal = job_results_first_refusal(results);
    if (!refusal)
        return true;
    Status status =
        refusal->status == STATUS__JOB_PENDING ? STATUS__REQUEUE_DISABLED : refusal->status;
    return complain(scontrol, "%s: %s", what, status_text(status, status == STATUS__NOT_OWNER));
}

/* The first of its records, or NULL. */
static const JobRow *find_job(Scontrol *scontrol, JobRef *ref, GError **error)
{
    JobFilter filter = JOB_FILTER__INIT;
    filter.jobs = &ref;
    filter.n_jobs = 1;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    crane_client_release_results(scontrol_client(scontrol));
    crane_list_jobs(scontrol_client(scontrol), &filter, ROW_ID | ROW_STATE, rows, error);
    return rows->len ? rows->pdata[0] : NULL;
}

bool command_wait_job(Scontrol *scontrol, char **words)
{
    JobRef *ref = slurm_job_ref_parse(scontrol->arena, *words);
    if (!ref)
        return complain(scontrol, "Invalid job_id %s", *words);
    g_autoptr(GError) error = NULL;
    const JobRow *row;
    for (gulong pause = FIRST_PAUSE_US; (row = find_job(scontrol, ref, &error)) &&
                                        (row->state == JOB_STATE__PENDING || row->configuring ||
                                         row->reason == REASON__PROLOG_RUNS);
         pause = MIN(2 * pause, LONGEST_PAUSE_US))
        g_usleep(pause);
    if (!row) {
        complain(scontrol, "scontrol: Problem running job %s", *words);
        if (error)
            cli_print_cause(error);
        return false;
    }
    if (job_state_is_final(row->state))
        return complain(scontrol, "scontrol: Job %s no longer running", *words);
    complain(scontrol, "scontrol: Nodes are ready for job %s", *words);
    return true;
}
