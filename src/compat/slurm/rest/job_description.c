#include "compat/slurm/rest/job_description.h"

#include <string.h>

#include "compat/slurm/requests/job_submit.h"
#include "compat/slurm/rest/body.h"
#include "compat/slurm/rest/job_readers.h"

enum {
    USUAL_WARNING_LEAD = 60,
};

// clang-format off
static const struct word_bits job_flags[] = {
    {"KILL_INVALID_DEPENDENCY", WIRE_JOB_FLAG_KILL_INV_DEP},
    {"NO_KILL_INVALID_DEPENDENCY", WIRE_JOB_FLAG_NO_KILL_INV_DEP},
    {"GRES_BINDING_ENFORCED", WIRE_JOB_FLAG_GRES_ENFORCE_BIND},
    {"GRES_BINDING_DISABLED", WIRE_JOB_FLAG_GRES_DISABLE_BIND},
    {"SPREAD_JOB", WIRE_JOB_FLAG_SPREAD_JOB},
    {"PREFER_MINIMUM_NODE_COUNT", WIRE_JOB_FLAG_USE_MIN_NODES},
    {"EXACT_TASK_COUNT_REQUESTED", WIRE_JOB_FLAG_JOB_NTASKS_SET},
    {"JOB_ACCRUE_TIME_RESET", WIRE_JOB_FLAG_RESET_ACCRUE_TIME},
    {"STEPMGR_ENABLED", WIRE_JOB_FLAG_STEPMGR_ENABLED},
    {0},
}, mail_types[] = {
    {"BEGIN", WIRE_MAIL_BEGIN}, {"END", WIRE_MAIL_END}, {"FAIL", WIRE_MAIL_FAIL},
    {"REQUEUE", WIRE_MAIL_REQUEUE}, {"TIME=100%", WIRE_MAIL_TIME100},
    {"TIME=90%", WIRE_MAIL_TIME90}, {"TIME=80%", WIRE_MAIL_TIME80}, {"TIME=50%", WIRE_MAIL_TIME50},
    {"STAGE_OUT", WIRE_MAIL_STAGE_OUT}, {"ARRAY_TASKS", WIRE_MAIL_ARRAY_TASKS},
    {"INVALID_DEPENDENCY", WIRE_MAIL_INVALID_DEPEND}, {0},
}, sharings[] = {
    {"none", WIRE_SHARED_NONE}, {"oversubscribe", WIRE_SHARED_OK}, {"user", WIRE_SHARED_USER},
    {"mcs", WIRE_SHARED_MCS}, {"topo", WIRE_SHARED_TOPO}, {0},
}, open_modes[] = {
    {"APPEND", WIRE_OPEN_MODE_APPEND}, {"TRUNCATE", WIRE_OPEN_MODE_TRUNCATE}, {0},
}, warning_flags[] = {
    {"BATCH_JOB", WIRE_KILL_FLAG_JOB_BATCH}, {"RESERVATION_JOB", WIRE_KILL_FLAG_JOB_RESV}, {0},
};

#define AT(member) offsetof(WireJobRequest, member), sizeof(((WireJobRequest *)0)->member)
#define TEXT(member) job_read_text, offsetof(WireJobRequest, member)
#define NUMBER(member) job_read_number, AT(member)
#define OPEN .is_fixed = false
#define FIXED .is_fixed = true

/* Keys are read in this order. */
static const struct key keys[] = {
    {"account", TEXT(account), OPEN},
    {"account_gather_frequency", TEXT(acctg_freq), OPEN},
    {"admin_comment", TEXT(admin_comment), OPEN},
    {"allocation_node_list", TEXT(alloc_node), FIXED},
    {"argv", job_read_arguments, FIXED},
    {"array", TEXT(array_inx), OPEN},
    {"batch_features", TEXT(batch_features), OPEN},
    {"begin_time", job_read_time, AT(begin_time), OPEN},
    {"burst_buffer", TEXT(burst_buffer), OPEN},
    {"cluster_constraint", TEXT(cluster_features), OPEN},
    {"comment", TEXT(comment), OPEN},
    {"constraints", TEXT(features), OPEN},
    {"container", TEXT(container), OPEN},
    {"container_id", TEXT(container_id), OPEN},
    {"contiguous", NUMBER(contiguous), OPEN},
    {"core_specification", job_read_specialised, AT(core_spec), OPEN},
    {"cpu_frequency", job_read_frequency, FIXED},
    {"cpus_per_task", NUMBER(cpus_per_task), OPEN},
    {"cpus_per_tres", TEXT(cpus_per_tres), OPEN},
    {"current_working_directory", TEXT(work_dir), OPEN},
    {"deadline", job_read_time, AT(deadline), OPEN},
    {"delay_boot", NUMBER(delay_boot), OPEN},
    {"dependency", TEXT(dependency), OPEN},
    {"distribution", job_read_distribution, AT(task_dist), FIXED},
    {"distribution_plane_size", NUMBER(plane_size), FIXED},
    {"end_time", job_read_time, AT(end_time), OPEN},
    {"environment", job_read_environment, FIXED},
    {"excluded_nodes", TEXT(exc_nodes), OPEN},
    {"extra", TEXT(extra), OPEN},
    {"flags", job_read_words, AT(bitflags), OPEN, job_flags},
    {"group_id", job_read_owner, AT(group_id), FIXED},
    {"kill_on_node_fail", NUMBER(kill_on_node_fail), FIXED},
    {"kill_warning_delay", NUMBER(warn_time), FIXED},
    {"kill_warning_flags", job_read_words, AT(warn_flags), FIXED, warning_flags},
    {"kill_warning_signal", job_read_signal, AT(warn_signal), FIXED},
    {"licenses", TEXT(licenses), OPEN},
    {"mail_type", job_read_words, AT(mail_type), OPEN, mail_types},
    {"mail_user", TEXT(mail_user), OPEN},
    {"maximum_nodes", NUMBER(max_nodes), OPEN},
    {"mcs_label", TEXT(mcs_label), OPEN},
    {"memory_per_cpu", job_read_memory, AT(pn_min_memory), OPEN},
    {"memory_per_node", job_read_memory, AT(pn_min_memory), OPEN},
    {"memory_per_tres", TEXT(mem_per_tres), OPEN},
    {"minimum_cpus", NUMBER(min_cpus), OPEN},
    {"minimum_cpus_per_node", NUMBER(pn_min_cpus), OPEN},
    {"minimum_nodes", NUMBER(min_nodes), OPEN},
    {"name", TEXT(name), OPEN},
    {"network", TEXT(network), OPEN},
    {"nice", job_read_signed, AT(nice), OPEN},
    {"nodes", job_read_node_count, OPEN},
    {"ntasks_per_tres", NUMBER(ntasks_per_tres), OPEN},
    {"oom_kill_step", NUMBER(oom_kill_step), FIXED},
    {"open_mode", job_read_choice, AT(open_mode), FIXED, open_modes},
    {"overcommit", NUMBER(overcommit), FIXED},
    {"partition", TEXT(partition), OPEN},
    {"prefer", TEXT(prefer), OPEN},
    {"priority", NUMBER(priority), OPEN},
    {"hold", job_read_hold, OPEN},
    {"qos", TEXT(qos), OPEN},
    {"reboot", NUMBER(reboot), OPEN},
    {"requeue", NUMBER(requeue), OPEN},
    {"required_nodes", TEXT(req_nodes), OPEN},
    {"required_switches", NUMBER(req_switch), OPEN},
    {"reservation", TEXT(reservation), OPEN},
    {"reserve_ports", NUMBER(resv_port_cnt), FIXED},
    {"rlimits", job_read_limits, FIXED},
    {"script", TEXT(script), FIXED},
    {"segment_size", NUMBER(segment_size), FIXED},
    {"selinux_context", TEXT(req_context), OPEN},
    {"shared", job_read_choice, AT(shared), OPEN, sharings},
    {"site_factor", job_read_signed, AT(site_factor), OPEN},
    {"sockets_per_node", NUMBER(sockets_per_node), OPEN},
    {"standard_error", TEXT(std_err), OPEN},
    {"standard_input", TEXT(std_in), OPEN},
    {"standard_output", TEXT(std_out), OPEN},
    {"tasks", NUMBER(num_tasks), OPEN},
    {"tasks_per_core", NUMBER(ntasks_per_core), OPEN},
    {"tasks_per_node", NUMBER(ntasks_per_node), OPEN},
    {"tasks_per_socket", NUMBER(ntasks_per_socket), OPEN},
    {"temporary_disk_per_node", NUMBER(pn_min_tmp_disk), OPEN},
    {"thread_specification", job_read_specialised, AT(core_spec), OPEN},
    {"threads_per_core", NUMBER(threads_per_core), OPEN},
    {"time_limit", NUMBER(time_limit), OPEN},
    {"time_minimum", NUMBER(time_min), OPEN},
    {"tres_bind", TEXT(tres_bind), OPEN},
    {"tres_freq", TEXT(tres_freq), OPEN},
    {"tres_per_job", TEXT(tres_per_job), OPEN},
    {"tres_per_node", TEXT(tres_per_node), OPEN},
    {"tres_per_socket", TEXT(tres_per_socket), OPEN},
    {"tres_per_task", TEXT(tres_per_task), OPEN},
    {"user_id", job_read_owner, AT(user_id), FIXED},
    {"wait_all_nodes", NUMBER(wait_all_nodes), FIXED},
    {"wait_for_switch", NUMBER(wait4switch), OPEN},
    {"wckey", TEXT(wckey), OPEN},
};
// clang-format on

static void report_unread(RestCall *call, json_object *job, bool is_update)
{
    json_object_object_foreach(job, name, value)
    {
        const struct key *key = keys, *end = keys + G_N_ELEMENTS(keys);
        while (key < end && strcmp(key->name, name) != 0)
            key++;
        if (key == end && value)
            rest_warn(call, name, "Ignoring unsupported field \"%s\"", name);
        else if (key != end && key->is_fixed && is_update)
            rest_warn(call, name, "Ignoring field \"%s\", which cannot be changed", name);
    }
}

static bool is_unset(json_object *value)
{
    return !value || (body_at(value, "set") && !body_setting(value)) ||
           (json_object_is_type(value, json_type_object) && !json_object_object_length(value));
}

bool job_description_read(RestCall *call, json_object *job, bool is_update, WireJobRequest *request,
                          GError **error)
{
    *request = job_request_unset();
    request->warn_time = USUAL_WARNING_LEAD;
    report_unread(call, job, is_update);
    if (body_at(job, "crontab"))
        return refuse(error, STATUS__UNSUPPORTED, "a crontab is set with scrontab");
    for (const struct key *key = keys; key < keys + G_N_ELEMENTS(keys); key++) {
        struct reading reading = {call, request, key, body_at(job, key->name), is_update};
        if (!is_unset(reading.value) && !(is_update && key->is_fixed) && !key->read(&reading))
            return rest_refuse(error, "The job's \"%s\" cannot be %.200s", key->name,
                               json_object_to_json_string(reading.value));
    }
    if (WIRE_GIVEN(request->num_tasks) && !is_update)
        request->bitflags |= WIRE_JOB_FLAG_JOB_NTASKS_SET;
    return true;
}
