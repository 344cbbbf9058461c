/* squeue's fields of jobs. Fields of what Crane lacks (federations)
 * show what Slurm shows for a job that does not use it. */
#include "compat/slurm/cli/print.h"
#include "compat/slurm/view/digits.h"
#include "compat/slurm/view/squeue/squeue.h"
#include "model/job.h"

#define ROW_REQUEST (ROW_SPEC | ROW_NODE_COUNT)
#define ROW_PATH (ROW_SPEC | ROW_NAME | ROW_UID | ROW_ALLOCATION)
#define HOST_LIST (FIELD_OVERFLOWS | FIELD_HEADING_OVERFLOWS)

/* Unless SLURM_BITSTR_LEN says otherwise, Slurm cuts an id here. */
#define USUAL_ID_BYTES 31
#define TASK_BITS 24

static void append_id(const JobView *job, GString *out)
{
    job_append_id(job, out);
    if (out->len > USUAL_ID_BYTES && !job->viewer->has_task_text_limit)
        g_string_truncate(out, USUAL_ID_BYTES);
}

static uint32_t base_id(const JobView *job)
{
    return job->row->array_id ? job->row->array_id : job->row->id;
}

static int64_t id_rank(const JobView *job)
{
    return (int64_t)base_id(job) << TASK_BITS | MIN(job_task_index(job), (1U << TASK_BITS) - 1);
}

static const char *state_code(const JobView *job)
{
    return slurm_job_state_code(job->row);
}

static void append_reason(const JobView *job, GString *out)
{
    slurm_append_reason(out, job->row);
}

static bool shows_reason(const JobRow *row)
{
    const unsigned states = 1U << JOB_STATE__PENDING | 1U << JOB_STATE__FAILED |
                            1U << JOB_STATE__TIMED_OUT | 1U << JOB_STATE__MISSED_DEADLINE |
                            1U << JOB_STATE__OUT_OF_MEMORY;
    return !row->completing && row->state <= JOB_STATE__OUT_OF_MEMORY && states & 1U << row->state;
}

static void append_reason_or_nodes(const JobView *job, GString *out)
{
    if (!shows_reason(job->row)) {
        g_string_append(out, job->row->nodes);
        return;
    }
    g_string_append_c(out, '(');
    slurm_append_reason(out, job->row);
    g_string_append_c(out, ')');
}

static void append_end_time(const JobView *job, GString *out)
{
    const JobRow *row = job->row;
    if (row->time_limit == TIME_UNLIMITED && row->start_time && !job_state_is_final(row->state))
        g_string_append(out, "NONE");
    else if (row->end_time)
        slurm_timestamp_format(&job->viewer->time_style, row->end_time, out);
}

static int64_t time_left(const JobView *job)
{
    const JobRow *row = job->row;
    if (row->time_limit == TIME_UNLIMITED)
        return TIME_UNLIMITED;
    return (int64_t)row->time_limit - row->run_time;
}

static int64_t pending_time(const JobView *job)
{
    const JobRow *row = job->row;
    return (row->state == JOB_STATE__PENDING ? job->viewer->now : row->start_time) -
           row->submit_time;
}

static void append_priority(const JobView *job, GString *out)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    double fraction = (double)job->row->priority / UINT32_MAX;
    g_string_append(out, g_ascii_formatd(text, sizeof text, "%16.14f", fraction));
}

static int64_t priority_rank(const JobView *job)
{
    int64_t tier = job->viewer->rank_by_tier ? (uint16_t)job->row->tier : 0;
    return tier << 32 | job->row->priority;
}

static int64_t min_memory(const JobView *job)
{
    return (int64_t)job_min_memory(job).mib;
}

static uint32_t max_nodes(const JobView *job)
{
    bool as_asked = job->row->state == JOB_STATE__PENDING && job->resources->max_nodes;
    return as_asked ? job->resources->max_nodes : job->row->node_count;
}

static void append_count_or_star(uint32_t count, const char *end, GString *out)
{
    if (count)
        digits_append(out, count);
    else
        g_string_append_c(out, '*');
    g_string_append(out, end);
}

static void append_layout(const JobView *job, GString *out)
{
    append_count_or_star(job->resources->sockets_per_node, ":", out);
    append_count_or_star(job->resources->cores_per_socket, ":", out);
    append_count_or_star(job->resources->threads_per_core, "", out);
}

static void append_specialised(const JobView *job, GString *out)
{
    if (job->annex->thread_spec)
        g_string_append_printf(out, "%u Threads", job->annex->thread_spec);
    else if (job->resources->specialised_cores)
        digits_append(out, job->resources->specialised_cores);
}

static void append_tres(const JobView *job, GString *out)
{
    if (job_has_allocation(job))
        job_append_allocated_tres(job, out);
    else
        job_append_requested_tres(job, out);
}

static void append_path(const JobView *job, const char *pattern, GString *out)
{
    const char *host = job->allocation->batch_node;
    if (*pattern && job->viewer->expand_patterns)
        job_append_path(job, pattern, *host ? host : NULL, out);
    else if (*pattern && *pattern != '/')
        g_string_append_printf(out, "%s/%s", job->spec->work_dir, pattern);
    else
        g_string_append(out, pattern);
}

static void append_stdin(const JobView *job, GString *out)
{
    append_path(job, job_input_pattern(job), out);
}

static void append_stdout(const JobView *job, GString *out)
{
    append_path(job, job_output_pattern(job), out);
}

static void append_stderr(const JobView *job, GString *out)
{
    append_path(job, job->spec->error, out);
}

#define STAR_IF_NONE .absent = "*", .order = ORDER_ZERO_HIGHEST
#define TIME_STAMP .absent = "N/A", .style = STYLE_TIME
#define DURATION .style = STYLE_DURATION

static const Field fields[] = {
    FIELD("Account", 'a', "ACCOUNT", JOB(spec, account), ROW_SPEC, NULL_IF_NONE),
    FIELD("AccrueTime", 0, "ACCRUE_TIME", JOB(row, accrue_time), ROW_TIMES, TIME_STAMP),
    FIELD("admin_comment", 0, "ADMIN_COMMENT", JOB(spec, admin_comment), ROW_SPEC, NULL_IF_NONE),
    FIELD("AllocNodes", 0, "ALLOC_NODES", JOB(spec, submit_host), ROW_SPEC, NULL_IF_NONE),
    FIELD("AllocSID", 0, "ALLOC_SID", JOB(annex, submit_session), ROW_SPEC),
    FIELD("ArrayJobID", 'F', "ARRAY_JOB_ID", CALL(base_id)),
    FIELD("ArrayTaskID", 'K', "ARRAY_TASK_ID", CALL(job_append_tasks), NA_IF_NONE,
          .sort_by = CALL(job_task_index)),
    FIELD("AssocID", 0, "ASSOC_ID", ZERO),
    FIELD("BatchFlag", 0, "BATCH_FLAG", CONSTANT(1)),
    FIELD("BatchHost", 'B', "EXEC_HOST", JOB(allocation, batch_node), ROW_ALLOCATION,
          .absent = "n/a"),
    FIELD("BoardsPerNode", 0, "BOARDS_PER_NODE", ZERO),
    FIELD("BurstBuffer", 0, "BURST_BUFFER", JOB(annex, burst_buffer), ROW_SPEC, NULL_IF_NONE),
    FIELD("BurstBufferState", 0, "BURST_BUFFER_STATE", NO_TEXT, NULL_IF_NONE),
    FIELD("Cluster", 0, "CLUSTER", CALL(job_cluster_name), .flags = FIELD_NEEDS_CLUSTER),
    FIELD("ClusterFeature", 0, "CLUSTER_FEATURES", JOB(annex, cluster_constraint), ROW_SPEC,
          NULL_IF_NONE),
    FIELD("Command", 'o', "COMMAND", JOB(spec, command), ROW_SPEC, NULL_IF_NONE),
    FIELD("Comment", 'k', "COMMENT", JOB(spec, comment), ROW_SPEC, NULL_IF_NONE),
    FIELD("Container", 0, "CONTAINER", JOB(annex, container), ROW_SPEC, NULL_IF_NONE),
    FIELD("ContainerID", 0, "CONTAINERID", JOB(annex, container_id), ROW_SPEC, NULL_IF_NONE),
    FIELD("Contiguous", 'O', "CONTIGUOUS", JOB(resources, contiguous), ROW_SPEC),
    FIELD("Cores", 'I', "CORES_PER_SOCKET", JOB(resources, cores_per_socket), ROW_SPEC,
          STAR_IF_NONE),
    FIELD("CoreSpec", 'X', "CORE_SPEC", CALL(append_specialised), ROW_SPEC, NA_IF_NONE),
    FIELD("cpus-per-task cpuspertask", 0, "CPUS_PER_TASK", CALL(job_cpus_per_task), ROW_SPEC),
    FIELD("cpus-per-tres", 0, "CPUS_PER_TRES", CALL(job_append_cpus_per_tres), ROW_SPEC,
          NA_IF_NONE),
    FIELD("Deadline", 0, "DEADLINE", JOB(spec, deadline), ROW_SPEC, TIME_STAMP),
    FIELD("DelayBoot", 0, "DELAY_BOOT", JOB(annex, delay_boot), ROW_SPEC, DURATION),
    FIELD("Dependency", 'E', "DEPENDENCY", CALL(job_append_dependency), ROW_SPEC | ROW_DETAILS,
          NULL_IF_NONE),
    FIELD("DerivedEC", 0, "DERIVED_EC", CALL(job_append_derived_exit_code), ROW_DETAILS),
    FIELD("EligibleTime", 0, "ELIGIBLE_TIME", JOB(row, eligible_time), ROW_TIMES, TIME_STAMP),
    FIELD("EndTime", 'e', "END_TIME", CALL(append_end_time), ROW_FORECAST | ROW_TIME_LIMIT,
          NA_IF_NONE, .sort_by = JOB(row, end_time)),
    FIELD("ExcNodes", 'x', "EXC_NODES", JOB(resources, excluded_nodes), ROW_SPEC,
          .flags = FIELD_OVERFLOWS),
    FIELD("exit_code", 0, "EXIT_CODE", CALL(job_append_exit_code), ROW_OUTCOME | ROW_STATE),
    FIELD("Feature", 'f', "FEATURES", CALL(job_features), ROW_SPEC, NULL_IF_NONE),
    FIELD("GroupID", 'G', "GROUP", JOB(row, gid), ROW_GID),
    FIELD("GroupName", 'g', "GROUP", CALL(job_group_name), ROW_GID),
    FIELD("HetJobID PackJobID", 0, "HET_JOB_ID", CALL(job_append_leader), NA_IF_NONE),
    FIELD("HetJobIDSet PackJobIDSet", 0, "HET_JOB_ID_SET", CALL(job_append_component_ids),
          NA_IF_NONE),
    FIELD("HetJobOffset PackJobOffset", 0, "HET_JOB_OFFSET", CALL(job_append_component),
          NA_IF_NONE),
    FIELD("JobArrayID", 'i', "JOBID", CALL(append_id), .sort_by = CALL(id_rank)),
    FIELD("JobID", 'A', "JOBID", JOB(row, id)),
    FIELD("LastSchedEval", 0, "LAST_SCHED_EVAL", CALL(job_last_considered),
          ROW_TIMES | ROW_NODES | ROW_DETAILS, TIME_STAMP),
    FIELD("Licenses", 'W', "LICENSES", CALL(job_append_licences), ROW_SPEC, NULL_IF_NONE),
    FIELD("MaxCPUs", 0, "MAX_CPUS", JOB(row, cpus), ROW_CPUS),
    FIELD("MaxNodes", 0, "MAX_NODES", CALL(max_nodes), ROW_REQUEST),
    FIELD("MCSLabel", 0, "MCSLABEL", JOB(annex, mcs_label), ROW_SPEC, NULL_IF_NONE),
    FIELD("mem-per-tres", 0, "MEM_PER_TRES", CALL(job_append_memory_per_tres), ROW_SPEC,
          NA_IF_NONE),
    FIELD("MinCpus", 'c', "MIN_CPUS", CALL(job_min_cpus_per_node), ROW_SPEC, .style = STYLE_COUNT),
    FIELD("MinMemory", 'm', "MIN_MEMORY", CALL(min_memory), ROW_SPEC, .style = STYLE_MEMORY),
    FIELD("MinTime", 0, "TIME_MIN", JOB(spec, time_min), ROW_SPEC, DURATION),
    FIELD("MinTmpDisk", 'd', "MIN_TMP_DISK", JOB(resources, tmp_disk_mib), ROW_SPEC,
          .style = STYLE_MEMORY),
    FIELD("Name", 'j', "NAME", JOB(row, name), ROW_NAME),
    FIELD("Network", 0, "NETWORK", JOB(annex, network), ROW_SPEC, NULL_IF_NONE),
    FIELD("Nice", 'y', "NICE", JOB(spec, nice), ROW_SPEC),
    FIELD("NodeList", 'N', "NODELIST", JOB(row, nodes), ROW_NODES, .flags = HOST_LIST,
          .order = ORDER_HOSTS),
    FIELD("NTPerBoard", 0, "NTASKS_PER_BOARD", ZERO),
    FIELD("NTPerCore", 0, "NTASKS_PER_CORE", JOB(resources, tasks_per_core), ROW_SPEC, NA_IF_NONE),
    FIELD("NTPerNode", 0, "NTASKS_PER_NODE", JOB(resources, tasks_per_node), ROW_SPEC),
    FIELD("NTPerSocket", 0, "NTASKS_PER_SOCKET", JOB(resources, tasks_per_socket), ROW_SPEC,
          NA_IF_NONE),
    FIELD("NumCPUs", 'C', "CPUS", JOB(row, cpus), ROW_CPUS),
    FIELD("NumNodes", 'D', "NODES", JOB(row, node_count), ROW_NODE_COUNT),
    FIELD("NumTasks", 0, "TASKS", CALL(job_task_count), ROW_REQUEST),
    FIELD("Origin", 0, "ORIGIN", LITERAL("NA")),
    FIELD("OriginRaw", 0, "ORIGIN_RAW", LITERAL("NA")),
    FIELD("OverSubscribe", 'h', "OVER_SUBSCRIBE", CALL(job_oversubscribe), ROW_SPEC | ROW_DETAILS),
    FIELD("Partition", 'P', "PARTITION", JOB(row, partition), ROW_PARTITION, NULL_IF_NONE),
    FIELD("PendingTime", 0, "PENDING_TIME", CALL(pending_time), ROW_TIMES),
    FIELD("PreemptTime", 0, "PREEMPT_TIME", CALL(job_preempt_time), ROW_PREEMPTION | ROW_STATE,
          TIME_STAMP),
    FIELD("Prefer", 0, "PREFER", CALL(job_preferred_features), ROW_SPEC, NULL_IF_NONE),
    FIELD("Priority", 'p', "PRIORITY", CALL(append_priority), ROW_PRIORITY,
          .sort_by = CALL(priority_rank)),
    FIELD("PriorityLong", 'Q', "PRIORITY", JOB(row, priority), ROW_PRIORITY,
          .sort_by = CALL(priority_rank)),
    FIELD("Profile", 0, "PROFILE", JOB(annex, profile), ROW_SPEC, .absent = "NotSet"),
    FIELD("QOS", 'q', "QOS", JOB(spec, qos), ROW_SPEC, NULL_IF_NONE),
    FIELD("Reason", 'r', "REASON", CALL(append_reason), ROW_OUTCOME),
    FIELD("ReasonList", 'R', "NODELIST(REASON)", CALL(append_reason_or_nodes),
          ROW_NODES | ROW_OUTCOME, .flags = HOST_LIST | FIELD_REASON_IS_CUT),
    FIELD("Reboot", 0, "REBOOT", JOB(annex, reboot), ROW_SPEC),
    FIELD("ReqNodes", 'n', "REQ_NODES", CALL(job_named_nodes), ROW_SPEC, .flags = FIELD_OVERFLOWS),
    FIELD("ReqSwitch", 0, "REQ_SWITCH", JOB(resources, switches), ROW_SPEC),
    FIELD("Requeue", 0, "REQUEUE", CALL(job_may_requeue), ROW_SPEC),
    FIELD("Reservation", 'v', "RESERVATION", JOB(spec, reservation), ROW_SPEC, NULL_IF_NONE),
    FIELD("ResizeTime", 0, "RESIZE_TIME", ZERO, NA_IF_NONE, .flags = FIELD_OVERFLOWS),
    FIELD("RestartCnt", 0, "RESTART_COUNT", JOB(row, restarts), ROW_DETAILS),
    FIELD("SchedNodes", 'Y', "SCHEDNODES", JOB(row, expected_nodes), ROW_FORECAST, NULL_IF_NONE,
          .flags = HOST_LIST),
    FIELD("SCT", 'z', "S:C:T", CALL(append_layout), ROW_SPEC, .order = ORDER_ZERO_HIGHEST,
          .sort_by = JOB(resources, sockets_per_node)),
    FIELD("SiblingsActive", 0, "ACTIVE_SIBLINGS", LITERAL("NA")),
    FIELD("SiblingsActiveRaw", 0, "ACTIVE_SIBLINGS_RAW", LITERAL("NA")),
    FIELD("SiblingsViable", 0, "VIABLE_SIBLINGS", LITERAL("NA")),
    FIELD("SiblingsViableRaw", 0, "VIALBLE_SIBLINGS_RAW", LITERAL("NA")), /* Slurm's spelling */
    FIELD("Sockets", 'H', "SOCKETS_PER_NODE", JOB(resources, sockets_per_node), ROW_SPEC,
          STAR_IF_NONE),
    FIELD("SPerBoard", 0, "SOCKETS_PER_BOARD", ZERO),
    FIELD("StartTime", 'S', "START_TIME", JOB(row, start_time), ROW_FORECAST, TIME_STAMP,
          .order = ORDER_START_TIME),
    FIELD("State", 'T', "STATE", CALL(job_state_name)),
    FIELD("StateCompact", 't', "ST", CALL(state_code)),
    FIELD("StdErr", 0, "STDERR", CALL(append_stderr), ROW_PATH, NULL_IF_NONE),
    FIELD("StdIn", 0, "STDIN", CALL(append_stdin), ROW_PATH),
    FIELD("StdOut", 0, "STDOUT", CALL(append_stdout), ROW_PATH),
    FIELD("SubmitTime", 'V', "SUBMIT_TIME", JOB(row, submit_time), ROW_TIMES, TIME_STAMP),
    FIELD("system_comment", 0, "SYSTEM_COMMENT", NO_TEXT, NULL_IF_NONE),
    FIELD("Threads", 'J', "THREADS_PER_CORE", JOB(resources, threads_per_core), ROW_SPEC,
          STAR_IF_NONE),
    FIELD("TimeLeft", 'L', "TIME_LEFT", CALL(time_left), ROW_TIME_LIMIT | ROW_RUN_TIME, DURATION,
          .flags = FIELD_OVERFLOWS),
    FIELD("TimeLimit", 'l', "TIME_LIMIT", JOB(row, time_limit), ROW_TIME_LIMIT, DURATION,
          .flags = FIELD_OVERFLOWS),
    FIELD("TimePredicted", 0, "PREDICTED", JOB(row, predicted_time), ROW_PREDICTION, DURATION,
          .flags = FIELD_OVERFLOWS),
    FIELD("TimeUsed", 'M', "TIME", JOB(row, run_time), ROW_RUN_TIME, DURATION,
          .flags = FIELD_OVERFLOWS),
    FIELD("tres-alloc tres", 0, "TRES_ALLOC", CALL(append_tres),
          ROW_REQUEST | ROW_ALLOCATION | ROW_PARTITION, NA_IF_NONE, .flags = FIELD_NEEDS_CLUSTER),
    FIELD("tres-bind", 0, "TRES_BIND", JOB(annex, tres_bind), ROW_SPEC, NA_IF_NONE),
    FIELD("tres-freq", 0, "TRES_FREQ", JOB(annex, tres_freq), ROW_SPEC, NA_IF_NONE),
    FIELD("tres-per-job", 0, "TRES_PER_JOB", CALL(job_append_tres_per_job), ROW_SPEC, NA_IF_NONE),
    FIELD("tres-per-node gres", 'b', "TRES_PER_NODE", CALL(job_append_tres_per_node), ROW_SPEC,
          NA_IF_NONE),
    FIELD("tres-per-socket", 0, "TRES_PER_SOCKET", CALL(job_append_tres_per_socket), ROW_SPEC,
          NA_IF_NONE),
    FIELD("tres-per-task", 0, "TRES_PER_TASK", CALL(job_append_tres_per_task), ROW_SPEC,
          NA_IF_NONE),
    FIELD("UserID", 'U', "UID", JOB(row, uid), ROW_UID),
    FIELD("UserName", 'u', "USER", CALL(job_user_name), ROW_UID),
    FIELD("Wait4Switch", 0, "WAIT4SWITCH", CALL(job_switch_wait), ROW_SPEC, DURATION,
          .flags = FIELD_NEEDS_CLUSTER),
    FIELD("WCKey", 'w', "WCKEY", JOB(spec, wckey), ROW_SPEC, NULL_IF_NONE),
    FIELD("WorkDir", 'Z', "WORK_DIR", JOB(spec, work_dir), ROW_SPEC, NULL_IF_NONE),
    {0},
};

static void complain_of_letter(char letter)
{
    cli_error("Invalid job format specification: %.1s", &letter);
}

const struct field_set job_fields = {
    .fields = fields,
    .complain_of_letter = complain_of_letter,
    .noun = "job",
    .all_ends = {"|", "|", ""},
};
