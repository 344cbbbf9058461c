/* Accounting keeps no rows for the steps "batch" and "extern": the job's own row implies them. */
#include "compat/slurm/migrate/past_job.h"

#include <string.h>

#include "compat/slurm/annex.pb-c.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/constraint.h"
#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/syntax/licences.h"
#include "compat/slurm/syntax/step_id.h"
#include "compat/slurm/view/states.h"
#include "model/job.h"
#include "model/tres.h"

enum {
    MAX_TEXT_BYTES = 1024,
    MAX_LINE_BYTES = 64 << 10,
    MAX_LIFE_SECONDS = 10 * 365 * 86400,
};

// clang-format off
const char *const past_job_columns[] = {
    "JobIDRaw", "JobID", "JobName", "UID", "GID", "User", "Account", "Partition", "QOS", "WCKey",
    "State", "ExitCode", "DerivedExitCode", "Submit", "Eligible", "Start", "End", "Suspended",
    "TimelimitRaw", "NodeList", "NNodes", "AllocCPUS", "NTasks", "ReqTRES", "AllocTRES", "Priority",
    "Reason", "Flags", "Reservation", "Comment", "AdminComment", "SystemComment", "Constraints",
    "Licenses", "WorkDir", "SubmitLine", "StdIn", "StdOut", "StdErr", "Restarts", "FailedNode",
    "Extra", "Container", "McsLabel", "Layout", "UserCPU", "SystemCPU", "TotalCPU",
    "ConsumedEnergyRaw", "TRESUsageInTot", "TRESUsageInMax", "TRESUsageInMaxNode",
    "TRESUsageInMaxTask", "TRESUsageInMin", "TRESUsageInMinNode", "TRESUsageInMinTask",
    "TRESUsageOutTot", "TRESUsageOutMax", "TRESUsageOutMaxNode", "TRESUsageOutMaxTask",
    "TRESUsageOutMin", "TRESUsageOutMinNode", "TRESUsageOutMinTask", NULL,
};
// clang-format on

JobState past_read_state(const char *text)
{
    if (g_str_has_prefix(text, "REQUEUED") || g_str_has_prefix(text, "RESIZING"))
        return JOB_STATE__CANCELLED;
    if (g_str_has_prefix(text, "BOOT_FAIL"))
        return JOB_STATE__NODE_FAILED;
    for (JobState state = JOB_STATE__RUNNING; state <= JOB_STATE__PREEMPTED; state++) {
        if (g_str_has_prefix(text, slurm_base_state_name(state)))
            return state;
    }
    return JOB_STATE__PENDING;
}

static bool read_canceller(const struct table_row *line, uint32_t *uid)
{
    const char *by = strstr(cell(line, "State"), " by ");
    *uid = by ? (uint32_t)g_ascii_strtoull(by + strlen(" by "), NULL, 10) : 0;
    return by;
}

static uint32_t read_duration(const struct table_row *line, const char *column)
{
    uint32_t seconds;
    return slurm_duration_parse(cell(line, column), &seconds) ? seconds : 0;
}

static Reason read_reason(const char *name)
{
    for (size_t i = 0; i < reason__descriptor.n_values; i++) {
        if (!g_strcmp0(slurm_reason_name(reason__descriptor.values[i].value), name))
            return reason__descriptor.values[i].value;
    }
    return REASON__NONE;
}

static char *cut_text(const struct table_row *line, const char *column, size_t most)
{
    char *text = cell(line, column);
    if (strlen(text) > most)
        text[most] = '\0';
    return text;
}

void past_read_ids(Arena *arena, const struct table_row *line, JobRow *row)
{
    char *rest;
    uint32_t family = (uint32_t)g_ascii_strtoull(cell(line, "JobID"), &rest, 10);
    struct ranges tasks = {0};
    row->id = (uint32_t)cell_number(line, "JobIDRaw");
    row->array_id = *rest == '_' ? family : 0;
    if (*rest == '+') {
        row->component = row->id - family;
        row->components = MAX(row->component + 1, 2);
    } else if (g_str_has_prefix(rest, "_[")) {
        slurm_array_parse(arena, arena_strndup(arena, rest + 2, strcspn(rest + 2, "]")), &tasks,
                          &row->throttle);
        ranges_lend(row, pending_tasks, tasks);
    } else if (*rest == '_') {
        row->task = (uint32_t)g_ascii_strtoull(rest + 1, NULL, 10);
    }
}

static ProtobufCBinaryData read_annex(Arena *arena, const struct table_row *line, size_t most)
{
    SlurmAnnex annex = SLURM_ANNEX__INIT;
    annex.submit_line = cut_text(line, "SubmitLine", most);
    annex.extra = cut_text(line, "Extra", MAX_TEXT_BYTES);
    annex.container = cut_text(line, "Container", MAX_TEXT_BYTES);
    annex.mcs_label = cell(line, "McsLabel");
    annex.distribution = cell(line, "Layout");
    return arena_pack(arena, &annex.base);
}

static JobSpec *read_spec(const struct move *move, Arena *arena, const struct table_row *line)
{
    JobSpec *spec = arena_message(arena, &job_spec__descriptor);
    spec->name = cut_text(line, "JobName", MAX_TEXT_BYTES);
    spec->account = cell(line, "Account");
    spec->qos = cell(line, "QOS");
    spec->wckey = cell(line, "WCKey");
    spec->comment = cut_text(line, "Comment", MAX_LINE_BYTES);
    spec->admin_comment = cut_text(line, "AdminComment", MAX_LINE_BYTES);
    spec->work_dir = cut_text(line, "WorkDir", PATH_MAX);
    spec->input = cut_text(line, "StdIn", PATH_MAX);
    spec->output = cut_text(line, "StdOut", PATH_MAX);
    spec->error = cut_text(line, "StdErr", PATH_MAX);
    for (char *rest = arena_strdup(arena, cell(line, "Partition")); rest;)
        arena_append(arena, spec, partitions, strsep(&rest, ","));
    spec->association_id =
        move_association_id(move, spec->account, cell(line, "User"), spec->partitions[0]);
    spec->qos_id = move_qos_id(move, spec->qos);
    spec->resources = arena_message(arena, &resources__descriptor);
    if (*cut_text(line, "Constraints", MAX_TEXT_BYTES))
        spec->resources->constraint = slurm_constraint_parse(arena, cell(line, "Constraints"));
    if (*cut_text(line, "Licenses", MAX_TEXT_BYTES))
        slurm_licences_parse(arena, cell(line, "Licenses"), spec->resources);
    spec->dialect = "slurm";
    spec->annex = read_annex(arena, line, MAX_LINE_BYTES);
    return spec;
}

/* A job whose end was lost, and was set by hand, may seem to have lived for decades. */
static void read_times(const struct table_row *line, JobRow *row)
{
    int64_t start = cell_number(line, "Start"), eligible = cell_number(line, "Eligible");
    row->end_time = cell_number(line, "End");
    int64_t earliest = MAX(row->end_time - MAX_LIFE_SECONDS, 1);
    row->submit_time = MAX(cell_number(line, "Submit"), 1);
    row->start_time = start ? CLAMP(start, earliest, row->end_time) : 0;
    row->eligible_time = eligible ? MAX(eligible, earliest) : 0;
    row->time_limit = g_str_equal(cell(line, "TimelimitRaw"), "UNLIMITED")
                          ? TIME_UNLIMITED
                          : (uint32_t)cell_number(line, "TimelimitRaw") * 60;
}

static JobRow *read_row(const struct move *move, Arena *arena, const struct table_row *line)
{
    JobRow *row = arena_message(arena, &job_row__descriptor);
    past_read_ids(arena, line, row);
    read_times(line, row);
    row->spec = read_spec(move, arena, line);
    row->name = row->spec->name;
    row->uid = (uint32_t)cell_number(line, "UID");
    row->gid = (uint32_t)cell_number(line, "GID");
    row->partition = cell(line, "Partition");
    row->state = past_read_state(cell(line, "State"));
    row->reason = read_reason(cell(line, "Reason"));
    row->priority = (uint32_t)cell_number(line, "Priority");
    row->restarts = (uint32_t)cell_number(line, "Restarts");
    row->node_count = (uint32_t)cell_number(line, "NNodes");
    row->cpus = (uint32_t)cell_number(line, "AllocCPUS");
    row->allocation = row->start_time ? past_read_allocation(arena, line) : NULL;
    row->nodes = row->allocation ? row->allocation->nodes : "";
    return row;
}

static JobHistory *read_job(const struct move *move, Arena *arena, const struct table_row *line)
{
    JobHistory *job = arena_message(arena, &job_history__descriptor);
    JobRow *row = job->row = read_row(move, arena, line);
    job->requested = past_read_tres(arena, cell(line, "ReqTRES"));
    job->allocated = row->start_time ? past_read_tres(arena, cell(line, "AllocTRES")) : NULL;
    row->cpus = row->start_time ? row->cpus : (uint32_t)tres_count(job->requested, TRES_CPU);
    job->requeued = g_str_has_prefix(cell(line, "State"), "RE");
    /* It is the one cancellation that is shown as nobody's. */
    if (!read_canceller(line, &row->ended_by) && row->state == JOB_STATE__CANCELLED)
        job->end_reason = REASON__DEPENDENCY_BROKEN;
    job->failed_node = cell(line, "FailedNode");
    job->suspended_seconds = read_duration(line, "Suspended");
    job->first_submit_time = row->submit_time;
    job->backfilled = strstr(cell(line, "Flags"), "SchedBackfill") != NULL;
    job->reservation = cell(line, "Reservation");
    job->system_comment = cut_text(line, "SystemComment", MAX_TEXT_BYTES);
    job->step_total = past_read_outcome(arena, line, "DerivedExitCode");
    row->outcome = row->start_time ? past_read_outcome(arena, line, "ExitCode") : NULL;
    bool is_script = strstr(cell(line, "SubmitLine"), "sbatch") && !row->component;
    row->spec->kind = is_script ? JOB_SPEC__KIND__SCRIPT : JOB_SPEC__KIND__ALLOCATION;
    job->hides_steps = true;
    return job;
}

/* A job that was stopped shows no status, whatever its script's was. */
static void read_script(Arena *arena, const struct table_row *line, JobHistory *job)
{
    JobRow *row = job->row;
    Outcome *own = row->outcome, *total = job->step_total;
    Outcome *script = row->outcome = past_read_outcome(arena, line, "ExitCode");
    const Allocation *place = past_read_allocation(arena, line);
    job->stopped = !own->exit_code && !own->signal && (script->exit_code || script->signal) &&
                   !script->out_of_memory;
    job->script_end_time = script->end_time ? script->end_time : row->end_time;
    row->spec->kind = JOB_SPEC__KIND__SCRIPT;
    row->allocation->batch_node = place->batch_node;
    row->allocation->shares[0] = place->shares[0];
    total->user_cpu_us -= MIN(total->user_cpu_us, script->user_cpu_us);
    total->system_cpu_us -= MIN(total->system_cpu_us, script->system_cpu_us);
}

static StepHistory *read_step(Arena *arena, const struct table_row *line, uint32_t job, uint32_t id)
{
    StepHistory *history = arena_message(arena, &step_history__descriptor);
    Step *step = history->step = arena_message(arena, &step__descriptor);
    step->job = job;
    step->id = id;
    step->start_time = cell_number(line, "Start");
    step->allocation = past_read_allocation(arena, line);
    step->spec = arena_message(arena, &step_spec__descriptor);
    step->spec->name = cut_text(line, "JobName", MAX_TEXT_BYTES / 4);
    step->spec->annex = read_annex(arena, line, MAX_TEXT_BYTES);
    history->state = past_read_state(cell(line, "State"));
    history->end_time = MAX(cell_number(line, "End"), step->start_time);
    history->outcome = past_read_outcome(arena, line, "ExitCode");
    history->suspended_seconds = read_duration(line, "Suspended");
    history->cancelled_alone = read_canceller(line, &history->cancelled_by);
    return history;
}

/* Returns whether it is the script's. */
static bool add_step(Arena *arena, const struct table_row *line, PastJob *past)
{
    const char *name = strchr(cell(line, "JobIDRaw"), '.') + 1;
    JobHistory *job = past->job;
    uint32_t id;
    job->hides_steps = false;
    if (g_str_equal(name, "batch"))
        read_script(arena, line, job);
    else if (g_str_equal(name, "extern"))
        job->extern_step = true;
    else if (step_id_scan(&name, &id))
        arena_append(arena, past, steps, read_step(arena, line, job->row->id, id));
    return g_str_equal(name, "batch");
}

PastJob *past_job_read(const struct move *move, Arena *arena, const struct table *table, size_t *at)
{
    PastJob *past = arena_message(arena, &past_job__descriptor);
    JobHistory *job = past->job = read_job(move, arena, &table->rows[(*at)++]);
    JobRow *row = job->row;
    bool has_script = false;
    for (; *at < table->n_rows && strchr(cell(&table->rows[*at], "JobIDRaw"), '.'); ++*at)
        has_script |= row->start_time && add_step(arena, &table->rows[*at], past);
    if (!has_script && row->outcome)
        row->outcome->user_cpu_us = row->outcome->system_cpu_us = 0;
    if (!has_script && !job->hides_steps)
        row->spec->kind = JOB_SPEC__KIND__ALLOCATION;
    job->step_count = (uint32_t)past->n_steps;
    return row->id && row->end_time > 0 && job_state_is_final(row->state) ? past : NULL;
}
