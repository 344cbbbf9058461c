#include "compat/slurm/control/scontrol/job_record.h"

#include <string.h>

#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/syntax/mail.h"
#include "compat/slurm/syntax/memory.h"
#include "compat/slurm/view/digits.h"
#include "compat/slurm/view/states.h"
#include "compat/slurm/view/step_view.h"
#include "model/container.h"
#include "util/ranges.h"

static void append_user(const JobView *job, GString *out)
{
    g_string_append_printf(out, "%s(%u)", job_user_name(job), job->row->uid);
}

static void append_group(const JobView *job, GString *out)
{
    g_string_append_printf(out, "%s(%u)", job_group_name(job), job->row->gid);
}

static uint32_t throttle(const JobView *job)
{
    return job->row->array ? job->row->array->throttle : job->row->throttle;
}

static const char *tracked_wckey(const JobView *job)
{
    bool is_tracked = !g_ascii_strcasecmp(viewer_setting(job->viewer, "TrackWCKey"), "yes");
    return is_tracked ? job->spec->wckey : "";
}

static const char *scheduler_name(const JobView *job)
{
    return job->row->backfilled ? "Backfill" : "Main";
}

static void append_reason(const JobView *job, GString *out)
{
    size_t start = out->len;
    slurm_append_reason(out, job->row);
    g_strdelimit(out->str + start, " ", '_');
}

static void append_submitter(const JobView *job, GString *out)
{
    g_string_append_printf(out, "%s:%u", job->spec->submit_host, job->annex->submit_session);
}

static void append_container(const JobView *job, GString *out)
{
    const char *bundle = job->annex->container, *id = job->annex->container_id;
    if (*bundle || *id)
        g_string_append_printf(out, "%s ContainerID=%s", *bundle ? bundle : "(null)",
                               *id ? id : "(null)");
}

static void append_image(const JobView *job, GString *out)
{
    if (container_of_job(job->spec))
        g_string_append(out, container_of_job(job->spec)->image);
}

static void append_node_count(const JobView *job, GString *out)
{
    const Resources *asked = job->resources;
    if (!job_has_allocation(job) && asked->n_node_counts) {
        for (size_t i = 0; i < asked->n_node_counts; i++)
            digits_append(g_string_append(out, i ? "," : ""), asked->node_counts[i]);
        return;
    }
    digits_append(out, job->row->node_count);
    if (job_shown_max_nodes(job))
        g_string_append_printf(out, "-%u", job_shown_max_nodes(job));
}

static void append_pair(GString *out, uint32_t first, uint32_t second)
{
    const uint32_t counts[] = {first, second};
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++) {
        g_string_append(out, counts[i] ? ":" : ":*");
        if (counts[i])
            digits_append(out, counts[i]);
    }
}

static void append_hardware(const JobView *job, GString *out)
{
    g_string_append(out, "0:0");
    append_pair(out, job->resources->cores_per_socket, job->resources->threads_per_core);
}

static void append_tasks_per(const JobView *job, GString *out)
{
    g_string_append_printf(out, "%u:0", job->resources->tasks_per_node);
    append_pair(out, job->resources->tasks_per_socket, job->resources->tasks_per_core);
}

static void append_specialisation(const JobView *job, GString *out)
{
    if (job->annex->thread_spec)
        g_string_append_printf(out, "ThreadSpec=%u", job->annex->thread_spec);
    else if (job->resources->specialised_cores)
        g_string_append_printf(out, "CoreSpec=%u", job->resources->specialised_cores);
    else
        g_string_append(out, "CoreSpec=*");
}

static void append_memory(const JobView *job, GString *out)
{
    struct job_memory least = job_min_memory(job);
    const Memory *asked = job->resources->memory;
    if (asked && asked->scope == MEMORY__SCOPE__PER_GPU)
        g_string_append(out, "MinMemoryTRES=");
    else
        g_string_append(out, least.per_cpu ? "MinMemoryCPU=" : "MinMemoryNode=");
    slurm_memory_format(least.mib, true, out);
}

static void append_tmp_disk(const JobView *job, GString *out)
{
    slurm_memory_format(job->resources->tmp_disk_mib, true, out);
}

static void append_switches(const JobView *job, GString *out)
{
    if (!job->resources->switches)
        return;
    g_string_append_printf(out, "%u@", job->resources->switches);
    slurm_duration_format(job_switch_wait(job), out);
}

static void append_preemption(const JobView *job, GString *out)
{
    if (!job_preemptable_time(job))
        return;
    slurm_timestamp_format(&job->viewer->time_style, job_preemptable_time(job), out);
    g_string_append(out, job_preempt_time(job) ? " PreemptTime=" : " PreemptTime=None");
    if (job_preempt_time(job))
        slurm_timestamp_format(&job->viewer->time_style, job_preempt_time(job), out);
}

static void append_recurrence(const JobView *job, GString *out)
{
    if (job->spec->recurrence)
        g_string_append_printf(out, "Yes CrontabSpec=\"%s\"", job->spec->recurrence->text);
}

static void append_tasks_per_gpu(const JobView *job, GString *out)
{
    if (job->resources->tasks_per_gpu)
        digits_append(out, job->resources->tasks_per_gpu);
}

static void append_flag(GString *out, bool is_set, const char *text)
{
    if (is_set)
        g_string_append_printf(out, "%s%s", out->len ? "," : "", text);
}

static bool has_gres_flag(const JobView *job, const char *flag)
{
    for (size_t i = 0; i < job->annex->n_gres_flags; i++) {
        if (!g_ascii_strcasecmp(job->annex->gres_flags[i], flag))
            return true;
    }
    return false;
}

static void append_flags(const JobView *job, GString *out)
{
    Choice cancel = job->spec->cancel_on_broken_dependency;
    append_flag(out, has_gres_flag(job, "disable-binding"), "GresEnforceBind=No");
    append_flag(out, has_gres_flag(job, "enforce-binding"), "GresEnforceBind=Yes");
    append_flag(out, has_gres_flag(job, "multiple-tasks-per-sharing"), "GresOneTaskPerSharing=No");
    append_flag(out, has_gres_flag(job, "one-task-per-sharing"), "GresOneTaskPerSharing=Yes");
    append_flag(out, cancel == CHOICE__YES, "KillOInInvalidDependent=Yes");
    append_flag(out, cancel == CHOICE__NO, "KillOInInvalidDependent=No");
    append_flag(out, job->resources->spread, "SpreadJob=Yes");
}

static const char *oom_kill_step(const JobView *job)
{
    if (!job->annex->has_oom_kill_step)
        return "";
    return job->annex->oom_kill_step ? "1" : "0";
}

static void append_mail(const JobView *job, GString *out)
{
    const JobSpec *spec = job->spec;
    if (!spec->mail_events)
        return;
    g_string_append_printf(out,
                           "%s MailType=", *spec->mail_user ? spec->mail_user : job_user_name(job));
    slurm_mail_format(spec->mail_events, out);
}

static const Item identity[] = {
    ITEM("JobId", JOB(row, id)),
    ITEM("ArrayJobId", JOB(row, array_id), IF_SET),
    ITEM("ArrayTaskId", CALL(job_append_tasks), IF_SET),
    ITEM("ArrayTaskThrottle", CALL(throttle), IF_SET),
    ITEM("HetJobId", CALL(job_append_leader), IF_SET),
    ITEM("HetJobOffset", CALL(job_append_component), IF_SET),
    ITEM("JobName", JOB(row, name)),
    ITEM("HetJobIdSet", CALL(job_append_component_ids), IF_SET | NEW_LINE),
    ITEM("UserId", CALL(append_user), NEW_LINE),
    ITEM("GroupId", CALL(append_group)),
    ITEM("MCS_label", JOB(annex, mcs_label), OR("N/A")),
    ITEM("Priority", JOB(row, priority), NEW_LINE),
    ITEM("Nice", JOB(spec, nice)),
    ITEM("Account", JOB(spec, account), OR_NULL),
    ITEM("QOS", JOB(spec, qos), OR_NULL),
    ITEM("WCKey", CALL(tracked_wckey), IF_SET),
    ITEM("JobState", CALL(job_state_name), NEW_LINE),
    ITEM("Reason", CALL(append_reason)),
    ITEM("Dependency", CALL(job_append_dependency), OR_NULL),
    ITEM("Requeue", CALL(job_may_requeue), NEW_LINE),
    ITEM("Restarts", JOB(row, restarts)),
    ITEM("BatchFlag", CONSTANT(1)),
    ITEM("Reboot", JOB(annex, reboot)),
    ITEM("ExitCode", CALL(job_append_exit_code)),
    ITEM("DerivedExitCode", CALL(job_append_derived_exit_code), NEW_LINE | IF_DETAILED),
    {0},
};

static const Item times[] = {
    ITEM("RunTime", JOB(row, run_time), NEW_LINE | AS_DURATION),
    ITEM("TimeLimit", JOB(row, time_limit), AS_DURATION),
    ITEM("TimeMin", JOB(spec, time_min), AS_DURATION, OR("N/A")),
    ITEM("SubmitTime", JOB(row, submit_time), NEW_LINE | AS_TIME),
    ITEM("EligibleTime", JOB(row, eligible_time), AS_TIME),
    ITEM("AccrueTime", JOB(row, accrue_time), NEW_LINE | AS_TIME),
    ITEM("StartTime", JOB(row, start_time), NEW_LINE | AS_TIME),
    ITEM("EndTime", JOB(row, end_time), AS_TIME),
    ITEM("Deadline", JOB(spec, deadline), AS_TIME, OR("N/A")),
    ITEM("CronJob", CALL(append_recurrence), NEW_LINE | IF_SET),
    ITEM("PreemptEligibleTime", CALL(append_preemption), NEW_LINE | IF_SET),
    ITEM("SuspendTime", JOB(row, suspend_time), NEW_LINE | AS_TIME, OR("None")),
    ITEM("SecsPreSuspend", JOB(row, run_time_before_suspend)),
    ITEM("LastSchedEval", CALL(job_last_considered), AS_TIME),
    ITEM("Scheduler", CALL(scheduler_name)),
    {0},
};

static const Item placement[] = {
    ITEM("Partition", JOB(row, partition), NEW_LINE),
    ITEM("AllocNode:Sid", CALL(append_submitter)),
    ITEM("ReqNodeList", CALL(job_named_nodes), NEW_LINE, OR_NULL),
    ITEM("ExcNodeList", JOB(resources, excluded_nodes), OR_NULL),
    ITEM("NodeList", JOB(row, nodes), NEW_LINE),
    ITEM("SchedNodeList", JOB(row, expected_nodes), IF_SET),
    ITEM("BatchFeatures", CALL(job_batch_features), NEW_LINE | IF_SET),
    ITEM("BatchHost", JOB(allocation, batch_node), IF_SET),
    ITEM("NumNodes", CALL(append_node_count), NEW_LINE),
    ITEM("NumCPUs", JOB(row, cpus)),
    ITEM("NumTasks", CALL(job_task_count)),
    ITEM("CPUs/Task", CALL(job_cpus_per_task)),
    ITEM("ReqB:S:C:T", CALL(append_hardware)),
    ITEM("ReqTRES", CALL(job_append_requested_tres), NEW_LINE),
    ITEM("AllocTRES", CALL(job_append_allocated_tres), NEW_LINE, OR_NULL),
    ITEM("Socks/Node", JOB(resources, sockets_per_node), NEW_LINE, OR("*")),
    ITEM("NtasksPerN:B:S:C", CALL(append_tasks_per)),
    ITEM("", CALL(append_specialisation)),
    {0},
};

static const Item request[] = {
    ITEM("MinCPUsNode", CALL(job_min_cpus_per_node), NEW_LINE),
    ITEM("", CALL(append_memory)),
    ITEM("MinTmpDiskNode", CALL(append_tmp_disk)),
    ITEM("Features", CALL(job_features), NEW_LINE, OR_NULL),
    ITEM("DelayBoot", JOB(annex, delay_boot), AS_DURATION),
    ITEM("ClusterFeatures", JOB(annex, cluster_constraint), NEW_LINE | IF_SET),
    ITEM("Prefer", CALL(job_preferred_features), NEW_LINE | IF_SET),
    ITEM("Reservation", JOB(spec, reservation), NEW_LINE | IF_SET),
    ITEM("OverSubscribe", CALL(job_oversubscribe), NEW_LINE),
    ITEM("Contiguous", JOB(resources, contiguous)),
    ITEM("Licenses", CALL(job_append_licences), OR_NULL),
    ITEM("Network", JOB(annex, network), OR_NULL),
    ITEM("Command", JOB(spec, command), NEW_LINE, OR_NULL),
    ITEM("WorkDir", JOB(spec, work_dir), NEW_LINE),
    ITEM("AdminComment", JOB(spec, admin_comment), NEW_LINE | IF_SET | SPACE_AFTER),
    ITEM("Comment", JOB(spec, comment), NEW_LINE | IF_SET | SPACE_AFTER),
    ITEM("Extra", JOB(annex, extra), NEW_LINE | IF_SET | SPACE_AFTER),
    ITEM("StdErr", CALL(job_append_stderr), NEW_LINE),
    ITEM("StdIn", CALL(job_append_stdin), NEW_LINE),
    ITEM("StdOut", CALL(job_append_stdout), NEW_LINE),
    ITEM("Switches", CALL(append_switches), NEW_LINE | IF_SET),
    ITEM("BurstBuffer", JOB(annex, burst_buffer), NEW_LINE | IF_SET),
    ITEM("CPU_min_freq", JOB(annex, cpu_freq_min), NEW_LINE | IF_SET),
    ITEM("CPU_max_freq", JOB(annex, cpu_freq_max), IF_SET),
    ITEM("Governor", JOB(annex, cpu_freq_governor), IF_SET),
    ITEM("", CALL(append_flags), NEW_LINE | IF_SET),
    ITEM("OOMKillStep", CALL(oom_kill_step), NEW_LINE | IF_SET),
    ITEM("CpusPerTres", CALL(job_append_cpus_per_tres), NEW_LINE | IF_SET),
    ITEM("MemPerTres", CALL(job_append_memory_per_tres), NEW_LINE | IF_SET),
    ITEM("TresBind", JOB(annex, tres_bind), NEW_LINE | IF_SET),
    ITEM("TresFreq", JOB(annex, tres_freq), NEW_LINE | IF_SET),
    ITEM("TresPerJob", CALL(job_append_tres_per_job), NEW_LINE | IF_SET),
    ITEM("TresPerNode", CALL(job_append_tres_per_node), NEW_LINE | IF_SET),
    ITEM("TresPerSocket", CALL(job_append_tres_per_socket), NEW_LINE | IF_SET),
    ITEM("TresPerTask", CALL(job_append_tres_per_task), NEW_LINE | IF_SET),
    ITEM("MailUser", CALL(append_mail), NEW_LINE | IF_SET),
    ITEM("NtasksPerTRES", CALL(append_tasks_per_gpu), NEW_LINE | IF_SET),
    ITEM("Container", CALL(append_container), NEW_LINE | IF_SET),
    ITEM("ContainerImage", CALL(append_image), NEW_LINE | IF_SET),
    ITEM("SELinuxContext", JOB(annex, security_context), NEW_LINE | IF_SET),
    ITEM("", NO_TEXT, NEW_LINE),
    {0},
};

static void append_cpu_ids(const Share *share, GString *out)
{
    uint32_t width = MAX(share->cpus / (uint32_t)MAX(ranges_size(RANGES(share, slots)), 1), 1);
    g_autoptr(GArray) ids = ranges_create();
    for (size_t i = 0; i < share->n_slots; i += 2)
        ranges_add(ids, share->slots[i] * width, (share->slots[i + 1] + 1) * width - 1);
    ranges_format(RANGES_OF(ids), out);
}

static void add_shares(Record *record, const JobView *job)
{
    const Allocation *allocation = job->allocation;
    GString *total = g_string_append(record_line(record), "JOB_GRES=");
    size_t start = total->len;
    job_append_total_gres(job, total);
    g_string_append(total, total->len > start ? "" : "(null)");
    for (size_t i = 0; i < allocation->n_shares; i++) {
        const Share *share = allocation->shares[i];
        GString *out = record_line(record);
        g_string_append_printf(out, "  Nodes=%s CPU_IDs=", share->nodes);
        append_cpu_ids(share, out);
        g_string_append_printf(out, " Mem=%" G_GUINT64_FORMAT " GRES=", share->memory_mib);
        share_append_gres(share, out);
    }
}

void record_job(Record *record, const JobView *job)
{
    record_add(record, identity, job);
    record_add(record, times, job);
    record_add(record, placement, job);
    if (record->details && job_has_allocation(job))
        add_shares(record, job);
    record_add(record, request, job);
}

static void append_launcher(const JobView *step, GString *out)
{
    const StepSpec *spec = step->step_spec;
    g_string_append_printf(out, "%s:%u", *spec->submit_host ? spec->submit_host : "(null)",
                           spec->submit_pid);
}

static const Item step_items[] = {
    ITEM("StepId", CALL(step_append_id)),
    ITEM("UserId", JOB(row, uid)),
    ITEM("StartTime", JOB(step, start_time), AS_TIME),
    ITEM("TimeLimit", CALL(step_time_limit), AS_DURATION),
    ITEM("State", CALL(step_state_name), NEW_LINE),
    ITEM("Partition", JOB(row, partition)),
    ITEM("NodeList", JOB(allocation, nodes)),
    ITEM("Nodes", JOB(allocation, node_count), NEW_LINE),
    ITEM("CPUs", JOB(allocation, cpus)),
    ITEM("Tasks", CALL(step_task_count)),
    ITEM("Name", JOB(step_spec, name)),
    ITEM("Network", JOB(annex, network), OR_NULL),
    ITEM("TRES", CALL(step_append_tres), NEW_LINE, OR_NULL),
    ITEM("ResvPorts", LITERAL("(null)"), NEW_LINE),
    ITEM("CPUFreqReq", LITERAL("Default"), NEW_LINE),
    ITEM("Dist", CALL(step_distribution), IF_SET),
    ITEM("SrunHost:Pid", CALL(append_launcher), NEW_LINE),
    ITEM("CpusPerTres", CALL(job_append_cpus_per_tres), NEW_LINE | IF_SET),
    ITEM("MemPerTres", CALL(job_append_memory_per_tres), NEW_LINE | IF_SET),
    ITEM("TresBind", JOB(annex, tres_bind), NEW_LINE | IF_SET),
    ITEM("TresFreq", JOB(annex, tres_freq), NEW_LINE | IF_SET),
    ITEM("TresPerStep", CALL(step_append_tres_per_step), NEW_LINE | IF_SET),
    ITEM("TresPerNode", CALL(job_append_tres_per_node), NEW_LINE | IF_SET),
    ITEM("TresPerSocket", CALL(job_append_tres_per_socket), NEW_LINE | IF_SET),
    ITEM("TresPerTask", CALL(job_append_tres_per_task), NEW_LINE | IF_SET),
    {0},
};

void record_step(Record *record, const JobView *step)
{
    record_add(record, step_items, step);
}
