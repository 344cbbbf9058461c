/* A job in JSON. Keys of what Crane lacks (federations) hold
 * what Slurm gives for a job that does not use it. */
#include <string.h>

#include "compat/slurm/launch/filename.h"
#include "compat/slurm/syntax/frequency.h"
#include "compat/slurm/syntax/signals.h"
#include "compat/slurm/view/digits.h"
#include "compat/slurm/view/json/keys.h"
#include "compat/slurm/view/json/records.h"
#include "compat/slurm/view/states.h"
#include "model/job.h"
#include "util/hostlist.h"
#include "util/ranges.h"

#define NO_THREAD_SPEC 32766

struct word_if {
    bool applies;
    const char *word;
};

static json_object *words_that_apply(const struct word_if *words, size_t count)
{
    json_object *array = json_object_new_array();
    for (size_t i = 0; i < count; i++) {
        if (words[i].applies)
            json_object_array_add(array, json_object_new_string(words[i].word));
    }
    return array;
}

static bool has_gres_flag(const JobView *job, const char *flag)
{
    for (size_t i = 0; i < job->annex->n_gres_flags; i++) {
        if (!strcmp(job->annex->gres_flags[i], flag))
            return true;
    }
    return false;
}

static json_object *build_flags(const void *view)
{
    const JobView *job = view;
    const JobSpec *spec = job->spec;
    JobState state = job->row->state;
    const struct word_if flags[] = {
        {spec->cancel_on_broken_dependency == CHOICE__YES, "KILL_INVALID_DEPENDENCY"},
        {spec->cancel_on_broken_dependency == CHOICE__NO, "NO_KILL_INVALID_DEPENDENCY"},
        {has_gres_flag(job, "enforce-binding"), "GRES_BINDING_ENFORCED"},
        {job->resources->spread, "SPREAD_JOB"},
        {job->resources->use_min_nodes, "PREFER_MINIMUM_NODE_COUNT"},
        {job->resources->tasks, "EXACT_TASK_COUNT_REQUESTED"},
        {job->resources->cpus_per_task, "EXACT_CPU_COUNT_REQUESTED"},
        {has_gres_flag(job, "disable-binding"), "GRES_BINDING_DISABLED"},
        {state == JOB_STATE__RUNNING || state == JOB_STATE__SUSPENDED, "JOB_WAS_RUNNING"},
        {!*spec->account, "USING_DEFAULT_ACCOUNT"},
        {!*spec->wckey, "USING_DEFAULT_WCKEY"},
        {state == JOB_STATE__PENDING && !job->row->eligible_time, "DEPENDENT"},
    };
    return words_that_apply(flags, G_N_ELEMENTS(flags));
}

static json_object *build_mail_type(const void *view)
{
    uint32_t events = ((const JobView *)view)->spec->mail_events;
    const struct word_if types[] = {
        {events & MAIL_BEGIN, "BEGIN"},
        {events & MAIL_END, "END"},
        {events & MAIL_FAIL, "FAIL"},
        {events & MAIL_REQUEUE, "REQUEUE"},
        {events & MAIL_TIME_100, "TIME=100%"},
        {events & MAIL_TIME_90, "TIME=90%"},
        {events & MAIL_TIME_80, "TIME=80%"},
        {events & MAIL_TIME_50, "TIME=50%"},
        {events & MAIL_STAGE_OUT, "STAGE_OUT"},
        {events & MAIL_EACH_TASK, "ARRAY_TASKS"},
        {events & MAIL_BROKEN_DEPENDENCY, "INVALID_DEPENDENCY"},
    };
    return words_that_apply(types, G_N_ELEMENTS(types));
}

static json_object *build_shared(const void *view)
{
    const char *sharing = job_oversubscribe(view);
    const struct word_if kinds[] = {
        {!strcmp(sharing, "NO"), "none"},   {!strcmp(sharing, "YES"), "oversubscribe"},
        {!strcmp(sharing, "USER"), "user"}, {!strcmp(sharing, "MCS"), "mcs"},
        {!strcmp(sharing, "TOPO"), "topo"},
    };
    return words_that_apply(kinds, G_N_ELEMENTS(kinds));
}

json_object *exit_to_json(const Outcome *outcome)
{
    const char *status = outcome->exit_code ? "ERROR" : "SUCCESS";
    g_autofree char *number = g_strdup_printf("%u", outcome->signal);
    const char *name = slurm_signal_name(outcome->signal);
    bool signalled = outcome->signal;

    json_object *object = json_object_new_object();
    json_put(object, "status", json_words(signalled ? "SIGNALED" : status));
    json_put(object, "return_code", json_settable(signalled ? NUMBER_UNSET : outcome->exit_code));
    json_put(object, "signal/id", json_settable(signalled ? outcome->signal : NUMBER_UNSET));
    json_put(object, "signal/name", json_text(!signalled ? "" : name ? name : number));
    return object;
}

static json_object *build_exit_code(const void *view)
{
    return exit_to_json(job_shown_outcome(view));
}

static json_object *build_derived_exit_code(const void *view)
{
    Outcome outcome = job_derived_outcome(view);
    return exit_to_json(&outcome);
}

static json_object *build_billing(const void *view)
{
    bool billed = job_has_allocation(view);
    json_object *object = json_settable(billed ? 0 : NUMBER_UNSET);
    json_put(object, "number", json_object_new_double(billed ? job_allocated_billing(view) : 0));
    return object;
}

static json_object *build_gres_detail(const void *view)
{
    const JobView *job = view;
    json_object *array = json_object_new_array();
    if (!job->resources->n_gres || job_state_is_final(job->row->state))
        return array;
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < job->allocation->n_shares; i++) {
        const Share *share = job->allocation->shares[i];
        share_append_gres(share, g_string_truncate(text, 0));
        for (gssize nodes = hostlist_count(share->nodes, NULL); nodes > 0; nodes--)
            json_object_array_add(array, json_text(text->str));
    }
    return array;
}

static json_object *build_resources(const void *view)
{
    return job_has_allocation(view) ? job_resources_to_json(view) : NULL;
}

static json_object *build_priorities(const void *view)
{
    const JobView *job = view;
    json_object *array = json_object_new_array();
    if (job->spec->n_partitions < 2 || job_is_held(job))
        return array;
    for (size_t i = 0; i < job->spec->n_partitions; i++) {
        json_object *entry = json_object_new_object();
        json_put(entry, "partition", json_text(job->spec->partitions[i]));
        json_put(entry, "priority", json_object_new_int64(job_priority_in(job->row, i)));
        json_object_array_add(array, entry);
    }
    return array;
}

static void append_sizes(const JobView *job, GString *out)
{
    g_autoptr(GArray) sizes = ranges_create();
    for (size_t i = 0; i < job->resources->n_node_counts; i++)
        ranges_add(sizes, job->resources->node_counts[i], job->resources->node_counts[i]);
    ranges_format(RANGES_OF(sizes), out);
}

static void append_state(const JobView *job, GString *out)
{
    g_string_append(out, slurm_base_state_name(job->row->state));
    if (strcmp(out->str, slurm_job_state_name(job->row)) != 0)
        g_string_append_printf(out, ",%s", slurm_job_state_name(job->row));
}

static void append_reason_detail(const JobView *job, GString *out)
{
    slurm_append_reason_detail(out, job->row);
}

static void append_reason_name(const JobView *job, GString *out)
{
    slurm_append_reason_name(out, job->row);
}

static void append_pending_tasks(const JobView *job, GString *out)
{
    if (job->row->n_pending_tasks)
        job_append_tasks(job, out);
}

static void append_profile(const JobView *job, GString *out)
{
    const char *profile = job->annex->profile;
    if (!g_ascii_strcasecmp(profile, "all"))
        profile = "energy,lustre,network,task";
    g_string_append(out, *profile ? profile : "not_set");
    g_string_ascii_up(out);
}

static int64_t task_index(const JobView *job)
{
    return job_task_index(job) == SLURM_NO_TASK ? NUMBER_UNSET : job->row->task;
}

static int64_t memory_per_cpu(const JobView *job)
{
    struct job_memory memory = job_min_memory(job);
    return memory.per_cpu ? (int64_t)memory.mib : NUMBER_UNSET;
}

static int64_t memory_per_node(const JobView *job)
{
    struct job_memory memory = job_min_memory(job);
    return memory.per_cpu ? NUMBER_UNSET : (int64_t)memory.mib;
}

static uint32_t max_nodes(const JobView *job)
{
    return job_has_allocation(job) ? 0 : job->resources->max_nodes;
}

static uint32_t thread_spec(const JobView *job)
{
    return job->annex->thread_spec ? job->annex->thread_spec : NO_THREAD_SPEC;
}

static const char *mail_user(const JobView *job)
{
    return *job->spec->mail_user ? job->spec->mail_user : job_user_name(job);
}

static const char *failed_node(const JobView *job)
{
    bool alone = job->allocation->node_count == 1;
    return job->row->state == JOB_STATE__NODE_FAILED && alone ? job->allocation->batch_node : "";
}

static int64_t least_frequency(const JobView *job)
{
    return slurm_frequency_code(job->annex->cpu_freq_min);
}

static int64_t most_frequency(const JobView *job)
{
    return slurm_frequency_code(job->annex->cpu_freq_max);
}

static int64_t governor(const JobView *job)
{
    return slurm_frequency_code(job->annex->cpu_freq_governor);
}

static const struct json_key job_keys[] = {
    KEY("account", AS_IS, JOB(spec, account)),
    KEY("accrue_time", AS_SETTABLE, JOB(row, accrue_time)),
    KEY("admin_comment", AS_IS, JOB(spec, admin_comment)),
    KEY("allocating_node", AS_IS, JOB(spec, submit_host)),
    KEY("array_job_id", AS_SETTABLE, JOB(row, array_id)),
    KEY("array_task_id", AS_SETTABLE, CALL(task_index)),
    KEY("array_max_tasks", AS_SETTABLE, JOB(row, throttle)),
    KEY("array_task_string", AS_IS, CALL(append_pending_tasks)),
    KEY("association_id", AS_IS, ZERO),
    KEY("batch_features", AS_IS, CALL(job_batch_features)),
    KEY("batch_flag", AS_BOOLEAN, CONSTANT(true)),
    KEY("batch_host", AS_IS, JOB(allocation, batch_node)),
    BUILT_KEY("flags", build_flags),
    KEY("burst_buffer", AS_IS, JOB(annex, burst_buffer)),
    KEY("burst_buffer_state", AS_IS, NO_TEXT),
    KEY("cluster", AS_IS, CALL(job_cluster_name)),
    KEY("cluster_features", AS_IS, JOB(annex, cluster_constraint)),
    KEY("command", AS_IS, JOB(spec, command)),
    KEY("comment", AS_IS, JOB(spec, comment)),
    KEY("container", AS_IS, JOB(annex, container)),
    KEY("container_id", AS_IS, JOB(annex, container_id)),
    KEY("contiguous", AS_BOOLEAN, JOB(resources, contiguous)),
    KEY("core_spec", AS_IS, JOB(resources, specialised_cores)),
    KEY("thread_spec", AS_IS, CALL(thread_spec)),
    KEY("cores_per_socket", AS_UNSET_IF_0, JOB(resources, cores_per_socket)),
    BUILT_KEY("billable_tres", build_billing),
    KEY("cpus_per_task", AS_SETTABLE, CALL(job_cpus_per_task)),
    KEY("cpu_frequency_minimum", AS_UNSET_IF_0, CALL(least_frequency)),
    KEY("cpu_frequency_maximum", AS_UNSET_IF_0, CALL(most_frequency)),
    KEY("cpu_frequency_governor", AS_UNSET_IF_0, CALL(governor)),
    KEY("cpus_per_tres", AS_IS, CALL(job_append_cpus_per_tres)),
    KEY("cron", AS_IS, CALL(job_cron_times)),
    KEY("deadline", AS_SETTABLE, JOB(spec, deadline)),
    KEY("delay_boot", AS_SETTABLE, JOB(annex, delay_boot)),
    KEY("dependency", AS_IS, CALL(job_append_dependency)),
    BUILT_KEY("derived_exit_code", build_derived_exit_code),
    KEY("eligible_time", AS_SETTABLE, JOB(row, eligible_time)),
    KEY("end_time", AS_SETTABLE, JOB(row, end_time)),
    KEY("excluded_nodes", AS_IS, JOB(resources, excluded_nodes)),
    BUILT_KEY("exit_code", build_exit_code),
    KEY("extra", AS_IS, JOB(annex, extra)),
    KEY("failed_node", AS_IS, CALL(failed_node)),
    KEY("features", AS_IS, CALL(job_features)),
    KEY("federation_origin", AS_IS, NO_TEXT),
    KEY("federation_siblings_active", AS_IS, NO_TEXT),
    KEY("federation_siblings_viable", AS_IS, NO_TEXT),
    BUILT_KEY("gres_detail", build_gres_detail),
    KEY("group_id", AS_IS, JOB(row, gid)),
    KEY("group_name", AS_IS, CALL(job_group_name)),
    KEY("het_job_id", AS_SETTABLE, CALL(job_leader_id)),
    KEY("het_job_id_set", AS_IS, CALL(job_append_component_ids)),
    KEY("het_job_offset", AS_SETTABLE, JOB(row, component)),
    KEY("job_id", AS_IS, JOB(row, id)),
    BUILT_KEY("job_resources", build_resources),
    KEY("job_size_str", AS_WORDS, CALL(append_sizes)),
    KEY("job_state", AS_WORDS, CALL(append_state)),
    KEY("last_sched_evaluation", AS_SETTABLE, CALL(job_last_considered)),
    KEY("licenses", AS_IS, CALL(job_append_licences)),
    BUILT_KEY("mail_type", build_mail_type),
    KEY("mail_user", AS_IS, CALL(mail_user)),
    KEY("max_cpus", AS_SETTABLE, ZERO),
    KEY("max_nodes", AS_SETTABLE, CALL(max_nodes)),
    KEY("mcs_label", AS_IS, JOB(annex, mcs_label)),
    KEY("memory_per_tres", AS_IS, CALL(job_append_memory_per_tres)),
    KEY("name", AS_IS, JOB(row, name)),
    KEY("network", AS_IS, JOB(annex, network)),
    KEY("nodes", AS_IS, JOB(row, nodes)),
    KEY("nice", AS_IS, JOB(spec, nice)),
    KEY("tasks_per_core", AS_INFINITE_IF_0, JOB(resources, tasks_per_core)),
    KEY("tasks_per_tres", AS_SETTABLE, JOB(resources, tasks_per_gpu)),
    KEY("tasks_per_node", AS_SETTABLE, JOB(resources, tasks_per_node)),
    KEY("tasks_per_socket", AS_INFINITE_IF_0, JOB(resources, tasks_per_socket)),
    KEY("tasks_per_board", AS_SETTABLE, ZERO),
    KEY("cpus", AS_SETTABLE, JOB(row, cpus)),
    KEY("node_count", AS_SETTABLE, JOB(row, node_count)),
    KEY("tasks", AS_SETTABLE, CALL(job_task_count)),
    KEY("partition", AS_IS, JOB(row, partition)),
    KEY("prefer", AS_IS, CALL(job_preferred_features)),
    KEY("memory_per_cpu", AS_SETTABLE, CALL(memory_per_cpu)),
    KEY("memory_per_node", AS_SETTABLE, CALL(memory_per_node)),
    KEY("minimum_cpus_per_node", AS_SETTABLE, CALL(job_min_cpus_per_node)),
    KEY("minimum_tmp_disk_per_node", AS_SETTABLE, JOB(resources, tmp_disk_mib)),
    KEY("power/flags", AS_WORDS, NO_TEXT),
    KEY("preempt_time", AS_SETTABLE, CALL(job_preempt_time)),
    KEY("preemptable_time", AS_SETTABLE, CALL(job_preemptable_time)),
    KEY("pre_sus_time", AS_SETTABLE, JOB(row, run_time_before_suspend)),
    KEY("hold", AS_BOOLEAN, CALL(job_is_held)),
    KEY("priority", AS_SETTABLE, JOB(row, priority)),
    BUILT_KEY("priority_by_partition", build_priorities),
    KEY("profile", AS_WORDS, CALL(append_profile)),
    KEY("qos", AS_IS, JOB(spec, qos)),
    KEY("reboot", AS_BOOLEAN, JOB(annex, reboot)),
    KEY("required_nodes", AS_IS, CALL(job_named_nodes)),
    KEY("required_switches", AS_IS, JOB(resources, switches)),
    KEY("requeue", AS_BOOLEAN, CALL(job_may_requeue)),
    KEY("resize_time", AS_SETTABLE, ZERO),
    KEY("restart_cnt", AS_IS, JOB(row, restarts)),
    KEY("resv_name", AS_IS, JOB(spec, reservation)),
    KEY("scheduled_nodes", AS_IS, JOB(row, expected_nodes)),
    KEY("selinux_context", AS_IS, JOB(annex, security_context)),
    BUILT_KEY("shared", build_shared),
    KEY("sockets_per_board", AS_IS, ZERO),
    KEY("sockets_per_node", AS_UNSET_IF_0, JOB(resources, sockets_per_node)),
    KEY("start_time", AS_SETTABLE, JOB(row, start_time)),
    KEY("state_description", AS_IS, CALL(append_reason_detail)),
    KEY("state_reason", AS_IS, CALL(append_reason_name)),
    KEY("standard_error", AS_IS, CALL(job_append_stderr)),
    KEY("standard_input", AS_IS, CALL(job_append_stdin)),
    KEY("standard_output", AS_IS, CALL(job_append_stdout)),
    KEY("submit_time", AS_SETTABLE, JOB(row, submit_time)),
    KEY("suspend_time", AS_SETTABLE, JOB(row, suspend_time)),
    KEY("system_comment", AS_IS, NO_TEXT),
    KEY("time_limit", AS_MINUTES, JOB(row, time_limit)),
    KEY("time_minimum", AS_MINUTES, JOB(spec, time_min)),
    KEY("threads_per_core", AS_UNSET_IF_0, JOB(resources, threads_per_core)),
    KEY("tres_bind", AS_IS, JOB(annex, tres_bind)),
    KEY("tres_freq", AS_IS, JOB(annex, tres_freq)),
    KEY("tres_per_job", AS_IS, CALL(job_append_tres_per_job)),
    KEY("tres_per_node", AS_IS, CALL(job_append_tres_per_node)),
    KEY("tres_per_socket", AS_IS, CALL(job_append_tres_per_socket)),
    KEY("tres_per_task", AS_IS, CALL(job_append_tres_per_task)),
    KEY("tres_req_str", AS_IS, CALL(job_append_requested_tres)),
    KEY("tres_alloc_str", AS_IS, CALL(job_append_allocated_tres)),
    KEY("user_id", AS_IS, JOB(row, uid)),
    KEY("user_name", AS_IS, CALL(job_user_name)),
    KEY("maximum_switch_wait_time", AS_IS, CALL(job_switch_wait)),
    KEY("wckey", AS_IS, JOB(spec, wckey)),
    KEY("current_working_directory", AS_IS, JOB(spec, work_dir)),
    {0},
};

json_object *job_to_json(const JobView *job)
{
    return json_from_keys(job_keys, job);
}

/* Here alone, Slurm names a task by its own id and its index. */
static void append_own_id(const JobView *job, GString *out)
{
    digits_append(out, job->row->id);
    if (job->row->array_id)
        g_string_append_printf(out, "_%u", job->row->task);
}

json_object *job_state_to_json(const JobView *job)
{
    static const struct json_key keys[] = {
        KEY("job_id", AS_IS, CALL(append_own_id)),
        KEY("state", AS_WORDS, CALL(append_state)),
        {0},
    };
    return json_from_keys(keys, job);
}
