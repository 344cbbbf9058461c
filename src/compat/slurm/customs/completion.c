/* JobCompType: a line in a file, a program's run or a call of jobcomp.lua for each job that ends.
 */
#include <fcntl.h>
#include <unistd.h>

#include "compat/slurm/customs/desk.h"
#include "compat/slurm/customs/lua/script.h"
#include "compat/slurm/requests/codes.h"
#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/view/states.h"
#include "model/job.h"
#include "util/log.h"
#include "util/text.h"

enum {
    DEADLINE_SECONDS = 300,
};

static void add(GString *line, const char *key, const char *value)
{
    g_string_append_printf(line, "%s=", key);
    text_append_escaped(line, value);
    g_string_append_c(line, ' ');
}

static void add_time(GString *line, const char *key, time_t moment)
{
    char stamp[32] = "unknown";
    struct tm local;
    if (moment)
        strftime(stamp, sizeof stamp, "%FT%T", localtime_r(&moment, &local));
    add(line, key, stamp);
}

/* Slurm counts a job that it has stopped as having exited with 0. */
static void append_exit_code(const JobView *job, GString *out)
{
    JobState state = job->row->state;
    if (state == JOB_STATE__CANCELLED || state == JOB_STATE__TIMED_OUT)
        g_string_append(out, "0:0");
    else
        job_append_exit_code(job, out);
}

static void word_run(Desk *desk, const JobView *job, GString *line)
{
    const JobRow *row = job->row;
    g_string_printf(line, "JobId=%u UserId=%s(%u) GroupId=%s(%u) ", row->id, job_user_name(job),
                    row->uid, job_group_name(job), row->gid);
    add(line, "Name", row->name);
    add(line, "JobState", slurm_base_state_name(row->state));
    add(line, "Partition", row->partition);
    add(line, "TimeLimit",
        row->time_limit == TIME_UNLIMITED
            ? "UNLIMITED"
            : arena_printf(desk->arena, "%u", wire_to_minutes(row->time_limit)));
    add_time(line, "StartTime", row->start_time);
    add_time(line, "EndTime", row->end_time);
    add(line, "NodeList", *row->nodes ? row->nodes : "(null)");
    g_string_append_printf(line, "NodeCnt=%u ProcCnt=%u ", row->node_count, row->cpus);
    add(line, "WorkDir", job->spec->work_dir);
    add(line, "ReservationName", job->spec->reservation);
}

static void word_line(Desk *desk, const JobView *job, GString *line)
{
    const JobRow *row = job->row;
    g_autoptr(GString) text = g_string_new(NULL);
    JobRow sized = *row;
    JobView asked = *job;
    sized.node_count = MAX(MAX(row->node_count, job->resources->min_nodes), 1);
    asked.row = &sized;
    word_run(desk, job, line);
    add(line, "Tres", DESK_TEXT(desk, text, job_append_requested_tres, &asked));
    add(line, "Account", job->spec->account);
    add(line, "QOS", job->spec->qos);
    add(line, "WcKey", job->spec->wckey);
    add(line, "Cluster", job->spec->association_id ? job_cluster_name(job) : "unknown");
    add_time(line, "SubmitTime", row->submit_time);
    add_time(line, "EligibleTime", row->eligible_time);
    if (row->array_id && !row->n_pending_tasks)
        g_string_append_printf(line, "ArrayJobId=%u ArrayTaskId=%u ", row->array_id, row->task);
    if (row->components)
        g_string_append_printf(line, "HetJobId=%u HetJobOffset=%u ", job_leader_id(job),
                               row->component);
    add(line, "DerivedExitCode", DESK_TEXT(desk, text, job_append_derived_exit_code, job));
    add(line, "ExitCode", DESK_TEXT(desk, text, append_exit_code, job));
    g_string_append_c(line, '\n');
}

static void write_line(Desk *desk, const JobView *job)
{
    const char *path = desk->customs->completion_place;
    g_autoptr(GString) line = g_string_new(NULL);
    word_line(desk, job, line);
    if (desk->completions < 0 || desk->completions_opened_at != desk->briefings) {
        close(desk->completions);
        /* With private jobs, the file must not show what squeue hides. */
        mode_t mode = desk->briefing->cluster->policy->private_jobs ? 0600 : 0644;
        desk->completions = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, mode);
        desk->completions_opened_at = desk->briefings;
    }
    if (desk->completions < 0 || write(desk->completions, line->str, line->len) < 0)
        log_sparingly(LOG_LEVEL_ERROR, "JobCompLoc: job %u is not written to %s: %s", job->row->id,
                      path, g_strerror(errno));
}

static void set_numbers(const JobView *job, GPtrArray *environment)
{
    const JobRow *row = job->row;
    const struct {
        const char *name;
        int64_t value;
        bool is_set;
    } numbers[] = {
        {"JOBID", row->id, true},
        {"ARRAYJOBID", row->array_id, true},
        {"ARRAYTASKID", row->array_id && !row->n_pending_tasks ? row->task : WIRE_NO_VAL, true},
        {"HETJOBID", job_leader_id(job), row->components},
        {"HETJOBOFFSET", row->component, row->components},
        {"PACKJOBID", job_leader_id(job), row->components},
        {"PACKJOBOFFSET", row->component, row->components},
        {"UID", row->uid, true},
        {"GID", row->gid, true},
        {"SUBMIT", row->submit_time, true},
        {"ELIGIBLE", row->eligible_time, true},
        {"START", row->start_time, true},
        {"END", row->end_time, true},
        {"PROCS", row->cpus, true},
        {"NODECNT", row->node_count, true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
        if (numbers[i].is_set)
            desk_set_number(environment, numbers[i].name, numbers[i].value);
    }
}

static void set_texts(Desk *desk, const JobView *job, GPtrArray *environment)
{
    const JobRow *row = job->row;
    const JobSpec *spec = job->spec;
    bool is_batch = spec->kind == JOB_SPEC__KIND__SCRIPT, has_run = job_has_allocation(job);
    g_autoptr(GString) text = g_string_new(NULL);
    const char *const texts[][2] = {
        {"ACCOUNT", spec->account},
        {"BATCH", is_batch ? "yes" : "no"},
        {"CLUSTER", spec->association_id ? job_cluster_name(job) : ""},
        {"CONSTRAINTS", job_features(job)},
        {"DB_FLAGS", !has_run          ? "StartReceived"
                     : row->backfilled ? "SchedBackfill,StartReceived"
                                       : "SchedMain,StartReceived"},
        {"DEPENDENCY", DESK_TEXT(desk, text, job_append_dependency, job)},
        {"DERIVED_EC", DESK_TEXT(desk, text, job_append_derived_exit_code, job)},
        {"EXITCODE", DESK_TEXT(desk, text, append_exit_code, job)},
        {"GROUPNAME", job_group_name(job)},
        {"JOBNAME", row->name},
        {"JOBSTATE", slurm_base_state_name(row->state)},
        {"LIMIT", DESK_TEXT(desk, text, slurm_duration_format, row->time_limit)},
        {"NODES", row->nodes},
        {"PARTITION", row->partition},
        {"PATH", "/usr/bin:/bin:/usr/sbin:/sbin"},
        {"QOS", spec->qos},
        {"RESERVATION", spec->reservation},
        {"STATEREASONPREV", slurm_reason_name(has_run ? REASON__NONE : row->reason)},
        {"STDERR", wire_text(spec->error)},
        {"STDIN", is_batch ? job_input_pattern(job) : NULL},
        {"STDOUT", wire_text(spec->output)},
        {"USERNAME", job_user_name(job)},
        {"WORK_DIR", spec->work_dir},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        desk_set_variable(environment, texts[i][0], texts[i][1]);
}

static void run_program(Desk *desk, const JobView *job)
{
    g_autoptr(GPtrArray) environment = desk_environment(desk);
    set_numbers(job, environment);
    set_texts(desk, job, environment);
    desk_run(desk, "JobCompLoc", 1,
             &(struct script){(char *[]){desk->customs->completion_place, NULL},
                              (char **)environment->pdata, NULL, "/tmp", DEADLINE_SECONDS});
}

void desk_complete(Desk *desk, const JobNotice *notice)
{
    const char *kind = desk->customs->completion_kind;
    JobView job;
    job_view_init(&job, desk->viewer, notice->job);
    if (g_str_equal(kind, "filetxt"))
        write_line(desk, &job);
    else if (g_str_equal(kind, "script"))
        run_program(desk, &job);
    else if (g_str_equal(kind, "lua"))
        site_script_complete(desk, notice->job);
}
