#include <inttypes.h>
#include <unistd.h>

#include "compat/slurm/history/measures.h"
#include "compat/slurm/history/sacct/sacct.h"
#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/syntax/number.h"
#include "compat/slurm/view/digits.h"
#include "compat/slurm/view/source.h"
#include "model/job.h"
#include "model/tres.h"

enum level {
    BOTH,
    JOBS, /* it is empty for a step */
    STEPS,
};

enum form {
    PLAIN,
    TIME,
    DURATION,
    CPU_TIME,
    /* The rest are of a step's usage, and have no source. */
    VALUE,
    ITS_NODE,
    ITS_TASK,
};

/* In place of a measure. */
enum {
    ALL_IN = -1,
    ALL_OUT = -2,
};

struct sacct_field {
    const char *name;
    int width;
    enum level level;
    enum form form;
    Source source;
    int measure;
    enum statistic statistic;
};

static struct size_style sizes_of(const JobView *view)
{
    return past_of(view)->display->sizes;
}

static const char *cluster(const JobView *view)
{
    return past_of(view)->display->cluster;
}

static const char *name(const JobView *view)
{
    return view->step ? view->step_spec->name : view->row->name;
}

static void append_allocated(const JobView *view, GString *out)
{
    past_append_tres(sizes_of(view), past_of(view)->allocated, out);
}

static void append_requested(const JobView *view, GString *out)
{
    past_append_tres(sizes_of(view), past_of(view)->job->requested, out);
}

static void append_requested_memory(const JobView *view, GString *out)
{
    past_append_mib(sizes_of(view), tres_count(past_of(view)->job->requested, TRES_MEMORY), out);
}

static int64_t requested_cpus(const JobView *view)
{
    const Past *past = past_of(view);
    return past->step ? past->cpus : (int64_t)tres_count(past->job->requested, TRES_CPU);
}

static int64_t requested_nodes(const JobView *view)
{
    const Past *past = past_of(view);
    return past->step ? past->nodes : (int64_t)tres_count(past->job->requested, TRES_NODE);
}

static uint32_t node_count(const JobView *view)
{
    return view->step ? past_of(view)->nodes : view->row->node_count;
}

static int64_t cpu_seconds(const JobView *view)
{
    return (int64_t)past_of(view)->elapsed * past_of(view)->cpus;
}

static int64_t planned_cpu_seconds(const JobView *view)
{
    return past_planned(view) * requested_cpus(view);
}

/* As in Slurm, what a shell adds for a signal is taken off. */
static void append_exit_code(const JobView *view, GString *out)
{
    digits_append(out, past_of(view)->exit_code % 128);
    digits_append(g_string_append_c(out, ':'), past_of(view)->signal);
}

static void append_derived_exit_code(const JobView *view, GString *out)
{
    const Outcome *worst = past_of(view)->job->step_total;
    g_string_append_printf(out, "%u:%u", worst ? worst->exit_code : 0, worst ? worst->signal : 0);
}

static void append_energy(const JobView *view, GString *out)
{
    slurm_joules_format(past_of(view)->used->energy_joules, sizes_of(view).exact, out);
}

static void append_start(const JobView *view, GString *out)
{
    const Past *past = past_of(view);
    if (!past->start && past->end)
        g_string_append(out, "None");
    else
        slurm_timestamp_format(&view->viewer->time_style, past->start, out);
}

static void append_time_limit(const JobView *view, GString *out)
{
    if (view->row->time_limit)
        slurm_duration_format(view->row->time_limit, out);
    else
        g_string_append(out, "Partition_Limit");
}

static void append_raw_time_limit(const JobView *view, GString *out)
{
    uint32_t limit = view->row->time_limit;
    if (limit && limit != TIME_UNLIMITED)
        digits_append(out, (limit + 59L) / 60);
    else
        append_time_limit(view, out);
}

static const char *frequency(const JobView *view, const char *asked)
{
    if (view->step && view->step->id >= BATCH_STEP)
        return "0";
    return view->step && *asked ? asked : "Unknown";
}

static const char *least_frequency(const JobView *view)
{
    return frequency(view, view->annex->cpu_freq_min);
}

static const char *most_frequency(const JobView *view)
{
    return frequency(view, view->annex->cpu_freq_max);
}

static const char *governor(const JobView *view)
{
    return frequency(view, view->annex->cpu_freq_governor);
}

/* Slurm's letters for the bits of a job's index in its database. */
static void append_unique_id(const JobView *view, GString *out)
{
    g_string_append_c(out, 's');
    for (int shift = 60; shift >= 0; shift -= 5)
        g_string_append_c(
            out, "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[past_of(view)->job->position >> shift & 31]);
}

static void append_reservation_id(const JobView *view, GString *out)
{
    if (past_of(view)->job->reservation_id)
        digits_append(out, past_of(view)->job->reservation_id);
}

static void append_input(const JobView *view, GString *out)
{
    past_append_path(view, STDIN_FILENO, past_of(view)->display->expand_patterns, out);
}

static void append_output(const JobView *view, GString *out)
{
    past_append_path(view, STDOUT_FILENO, past_of(view)->display->expand_patterns, out);
}

static void append_errors(const JobView *view, GString *out)
{
    past_append_path(view, STDERR_FILENO, past_of(view)->display->expand_patterns, out);
}

// clang-format off
#define FIELD(title, columns, where, how, ...) {title, columns, where, how, .source = __VA_ARGS__}
#define OWN(member) MEMBER(Past, member)
#define USAGE(title, columns, what, which, how) \
    {title, columns, STEPS, how, .measure = (what), .statistic = STATISTIC_##which}
#define EXTREME(title, columns, node_columns, task_columns, what, which) \
    USAGE(title, columns, what, which, VALUE), \
    USAGE(title "Node", node_columns, what, which, ITS_NODE), \
    USAGE(title "Task", task_columns, what, which, ITS_TASK)

static const struct sacct_field fields[] = {
    FIELD("Account", 10, BOTH, PLAIN, JOB(spec, account)),
    FIELD("AdminComment", 15, JOBS, PLAIN, JOB(spec, admin_comment)),
    FIELD("AllocCPUS", 10, BOTH, PLAIN, OWN(cpus)),
    FIELD("AllocNodes", 10, BOTH, PLAIN, OWN(nodes)),
    FIELD("AllocTRES", 10, BOTH, PLAIN, CALL(append_allocated)),
    FIELD("AssocID", 7, BOTH, PLAIN, JOB(spec, association_id)),
    USAGE("AveCPU", 10, MEASURE_CPU, AVERAGE, VALUE),
    FIELD("AveCPUFreq", 10, STEPS, PLAIN, ZERO),
    USAGE("AveDiskRead", 14, MEASURE_READ, AVERAGE, VALUE),
    USAGE("AveDiskWrite", 14, MEASURE_WRITTEN, AVERAGE, VALUE),
    USAGE("AvePages", 10, MEASURE_PAGES, AVERAGE, VALUE),
    USAGE("AveRSS", 10, MEASURE_RSS, AVERAGE, VALUE),
    USAGE("AveVMSize", 10, MEASURE_VIRTUAL, AVERAGE, VALUE),
    FIELD("BlockID", 16, JOBS, PLAIN, NO_TEXT),
    FIELD("Cluster", 10, BOTH, PLAIN, CALL(cluster)),
    FIELD("Comment", 14, JOBS, PLAIN, JOB(spec, comment)),
    FIELD("Constraints", 19, JOBS, PLAIN, CALL(job_features)),
    FIELD("ConsumedEnergy", 14, BOTH, PLAIN, CALL(append_energy)),
    FIELD("ConsumedEnergyRaw", 17, BOTH, PLAIN, PART(Past, used, energy_joules)),
    FIELD("Container", 19, BOTH, PLAIN, JOB(annex, container)),
    FIELD("CPUTime", 10, BOTH, DURATION, CALL(cpu_seconds)),
    FIELD("CPUTimeRAW", 10, BOTH, PLAIN, CALL(cpu_seconds)),
    FIELD("DBIndex", -21, BOTH, PLAIN, PART(Past, job, position)),
    FIELD("DerivedExitCode", 15, JOBS, PLAIN, CALL(append_derived_exit_code)),
    FIELD("Elapsed", 10, BOTH, DURATION, OWN(elapsed)),
    FIELD("ElapsedRaw", 10, BOTH, PLAIN, OWN(elapsed)),
    FIELD("Eligible", 19, BOTH, TIME, OWN(eligible)),
    FIELD("End", 19, BOTH, TIME, OWN(end)),
    FIELD("ExitCode", 8, BOTH, PLAIN, CALL(append_exit_code)),
    FIELD("Extra", 14, JOBS, PLAIN, CALL(past_extra)),
    FIELD("FailedNode", 8, JOBS, PLAIN, PART(Past, job, failed_node)),
    FIELD("Flags", 19, JOBS, PLAIN, CALL(past_flags)),
    FIELD("GID", 6, JOBS, PLAIN, JOB(row, gid)),
    FIELD("Group", 9, JOBS, PLAIN, CALL(job_group_name)),
    FIELD("JobID", -12, BOTH, PLAIN, CALL(past_append_id)),
    FIELD("JobIDRaw", -12, BOTH, PLAIN, CALL(past_append_raw_id)),
    FIELD("JobName", 10, BOTH, PLAIN, CALL(name)),
    FIELD("Layout", 9, STEPS, PLAIN, CALL(past_layout)),
    FIELD("Licenses", 10, JOBS, PLAIN, CALL(past_append_licences)),
    EXTREME("MaxDiskRead", 12, 15, 15, MEASURE_READ, MOST),
    EXTREME("MaxDiskWrite", 12, 16, 16, MEASURE_WRITTEN, MOST),
    EXTREME("MaxPages", 8, 12, 14, MEASURE_PAGES, MOST),
    EXTREME("MaxRSS", 10, 10, 10, MEASURE_RSS, MOST),
    EXTREME("MaxVMSize", 10, 14, 14, MEASURE_VIRTUAL, MOST),
    FIELD("McsLabel", 12, JOBS, PLAIN, JOB(annex, mcs_label)),
    EXTREME("MinCPU", 10, 10, 10, MEASURE_CPU, LEAST),
    FIELD("NCPUS", 10, BOTH, PLAIN, OWN(cpus)),
    FIELD("NNodes", 8, BOTH, PLAIN, CALL(node_count)),
    FIELD("NodeList", 15, BOTH, PLAIN, CALL(past_nodes)),
    FIELD("NTasks", 8, STEPS, PLAIN, OWN(tasks)),
    FIELD("Partition", 10, JOBS, PLAIN, JOB(row, partition)),
    FIELD("Planned", 10, JOBS, DURATION, CALL(past_planned)),
    FIELD("PlannedCPU", 10, JOBS, DURATION, CALL(planned_cpu_seconds)),
    FIELD("PlannedCPURAW", 13, JOBS, PLAIN, CALL(planned_cpu_seconds)),
    FIELD("Priority", 10, JOBS, PLAIN, JOB(row, priority)),
    FIELD("QOS", 10, JOBS, PLAIN, JOB(spec, qos)),
    FIELD("QOSRAW", 6, JOBS, PLAIN, JOB(spec, qos_id)),
    FIELD("QOSREQ", 10, JOBS, PLAIN, NO_TEXT),
    FIELD("Reason", 22, JOBS, PLAIN, CALL(past_reason)),
    FIELD("ReqCPUFreq", 10, BOTH, PLAIN, CALL(most_frequency)),
    FIELD("ReqCPUFreqGov", 13, BOTH, PLAIN, CALL(governor)),
    FIELD("ReqCPUFreqMax", 13, BOTH, PLAIN, CALL(most_frequency)),
    FIELD("ReqCPUFreqMin", 13, BOTH, PLAIN, CALL(least_frequency)),
    FIELD("ReqCPUS", 8, BOTH, PLAIN, CALL(requested_cpus)),
    FIELD("ReqMem", 10, JOBS, PLAIN, CALL(append_requested_memory)),
    FIELD("ReqNodes", 8, BOTH, PLAIN, CALL(requested_nodes)),
    FIELD("ReqTRES", 10, JOBS, PLAIN, CALL(append_requested)),
    FIELD("Reservation", 20, JOBS, PLAIN, PART(Past, job, reservation)),
    FIELD("ReservationId", 8, JOBS, PLAIN, CALL(append_reservation_id)),
    FIELD("Restarts", 8, JOBS, PLAIN, JOB(row, restarts)),
    FIELD("SLUID", 14, BOTH, PLAIN, CALL(append_unique_id)),
    FIELD("Start", 19, BOTH, PLAIN, CALL(append_start)),
    FIELD("State", 10, BOTH, PLAIN, CALL(past_append_state)),
    FIELD("StdErr", 20, JOBS, PLAIN, CALL(append_errors)),
    FIELD("StdIn", 20, JOBS, PLAIN, CALL(append_input)),
    FIELD("StdOut", 20, JOBS, PLAIN, CALL(append_output)),
    FIELD("Submit", 19, BOTH, TIME, OWN(submit)),
    FIELD("SubmitLine", 20, BOTH, PLAIN, JOB(annex, submit_line)),
    FIELD("Suspended", 10, BOTH, DURATION, OWN(suspended)),
    FIELD("SystemComment", 15, JOBS, PLAIN, CALL(past_system_comment)),
    FIELD("SystemCPU", 10, BOTH, CPU_TIME, PART(Past, used, system_cpu_us)),
    FIELD("Timelimit", 10, JOBS, PLAIN, CALL(append_time_limit)),
    FIELD("TimelimitRaw", 10, JOBS, PLAIN, CALL(append_raw_time_limit)),
    FIELD("TotalCPU", 10, BOTH, CPU_TIME, CALL(past_total_cpu_us)),
    USAGE("TRESUsageInAve", 14, ALL_IN, AVERAGE, VALUE),
    EXTREME("TRESUsageInMax", 14, 18, 18, ALL_IN, MOST),
    EXTREME("TRESUsageInMin", 14, 18, 18, ALL_IN, LEAST),
    USAGE("TRESUsageInTot", 14, ALL_IN, TOTAL, VALUE),
    USAGE("TRESUsageOutAve", 15, ALL_OUT, AVERAGE, VALUE),
    EXTREME("TRESUsageOutMax", 15, 19, 19, ALL_OUT, MOST),
    EXTREME("TRESUsageOutMin", 15, 19, 19, ALL_OUT, LEAST),
    USAGE("TRESUsageOutTot", 15, ALL_OUT, TOTAL, VALUE),
    FIELD("UID", 6, JOBS, PLAIN, JOB(row, uid)),
    FIELD("User", 9, JOBS, PLAIN, CALL(job_user_name)),
    FIELD("UserCPU", 10, BOTH, CPU_TIME, PART(Past, used, user_cpu_us)),
    FIELD("WCKey", 10, JOBS, PLAIN, JOB(spec, wckey)),
    FIELD("WCKeyID", 10, JOBS, PLAIN, ZERO),
    FIELD("WorkDir", 20, JOBS, PLAIN, JOB(spec, work_dir)),
};
// clang-format on

const struct sacct_field *sacct_field_at(size_t index)
{
    return index < G_N_ELEMENTS(fields) ? &fields[index] : NULL;
}

const struct sacct_field *sacct_field_find(const char *start)
{
    for (size_t i = 0; *start && i < G_N_ELEMENTS(fields); i++) {
        if (!g_ascii_strncasecmp(fields[i].name, start, strlen(start)))
            return &fields[i];
    }
    return NULL;
}

const char *sacct_field_name(const struct sacct_field *field)
{
    return field->name;
}

int sacct_field_width(const struct sacct_field *field)
{
    return field->width;
}

static void append_duration(int64_t seconds, GString *out)
{
    if (seconds >= 86400)
        g_string_append_printf(out, "%" PRId64 "-", seconds / 86400);
    slurm_duration_format(seconds % 86400, out);
}

static void append_value(const struct sacct_field *field, const Past *past, enum measure measure,
                         uint64_t value, GString *out)
{
    struct size_style sizes = past->display->sizes;
    if ((measure == MEASURE_READ || measure == MEASURE_WRITTEN) && field->measure >= 0 &&
        !sizes.unit && !sizes.exact)
        sizes.unit = 'M';
    if (measure == MEASURE_CPU)
        append_duration((int64_t)(value / G_USEC_PER_SEC), out);
    else if (measure == MEASURE_PAGES || measure == MEASURE_GPU_BUSY)
        digits_append(out, (int64_t)value);
    else
        past_append_bytes(sizes, value, out);
}

static void append_usage(const struct sacct_field *field, const Past *past, GString *out)
{
    bool is_list = field->measure < 0;
    enum measure first = field->measure == ALL_IN    ? MEASURE_CPU
                         : field->measure == ALL_OUT ? MEASURE_WRITTEN
                                                     : (enum measure)field->measure;
    enum measure last = field->measure == ALL_IN ? MEASURE_PAGES : first;
    for (enum measure measure = first; measure <= last; measure++) {
        struct reading reading;
        if (!measure_read(past, measure, field->statistic, &reading) ||
            (field->form != VALUE && !reading.node))
            continue;
        if (is_list)
            g_string_append_printf(out, "%s%s=", out->len ? "," : "", measure_name(measure));
        if (field->form == ITS_NODE)
            g_string_append(out, reading.node);
        else if (field->form == ITS_TASK)
            digits_append(out, reading.rank);
        else
            append_value(field, past, measure, reading.value, out);
    }
}

static void append_number(enum form form, const Past *past, int64_t number, GString *out)
{
    if (form == TIME)
        slurm_timestamp_format(&past->display->viewer->time_style, number, out);
    else if (form == DURATION)
        append_duration(number, out);
    else if (form == CPU_TIME)
        past_append_cpu_time(number, out);
    else
        digits_append(out, number);
}

const char *sacct_field_text(const struct sacct_field *field, const Past *past, GString *scratch)
{
    if (field->level == (past->step ? JOBS : STEPS))
        return "";
    g_string_truncate(scratch, 0);
    if (field->form >= VALUE)
        append_usage(field, past, scratch);
    else if (source_is_text(&field->source))
        return source_text(&field->source, past, scratch);
    else
        append_number(field->form, past, source_number(&field->source, past), scratch);
    return scratch->str;
}
