#include "compat/slurm/gateway/settings.h"

#include <stdlib.h>
#include <string.h>

#include "compat/slurm/requests/words.h"
#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/syntax/frequency.h"

typedef struct wire_response_build_info Info;

/* A number's rows may share a field: their bits add up. */
struct setting {
    const char *name;
    size_t offset, size;
    enum {
        TEXT,
        NUMBER,
        DURATION,
        WORDS
    } kind;
    const struct wire_word *words;
};

// clang-format off
#define AT(field) offsetof(Info, field), sizeof(((Info *)0)->field)
#define PLAIN(name, field) \
    {name, AT(field), .kind = _Generic(((Info *)0)->field, const char *: TEXT, default: NUMBER)}
#define TIME(name, field) {name, AT(field), .kind = DURATION}
#define BITS(name, field, ...) \
    {name, AT(field), WORDS, (const struct wire_word[]){__VA_ARGS__, {0}}}
#define LEVEL(name, field) \
    BITS(name, field, {"fatal", 1}, {"error", 2}, {"info", 3}, {"verbose", 4}, {"debug", 5}, \
         {"debug2", 6}, {"debug3", 7}, {"debug4", 8}, {"debug5", 9})

static const struct setting settings[] = {
    PLAIN("AccountingStorageBackupHost", accounting_storage_backup_host),
    PLAIN("AccountingStorageExternalHost", accounting_storage_ext_host),
    PLAIN("AccountingStorageHost", accounting_storage_host),
    PLAIN("AccountingStorageParameters", accounting_storage_params),
    PLAIN("AccountingStoragePort", accounting_storage_port),
    PLAIN("AccountingStorageTRES", accounting_storage_tres),
    PLAIN("AccountingStorageType", accounting_storage_type),
    PLAIN("AccountingStorageUser", accounting_storage_user),
    PLAIN("AcctGatherEnergyType", acct_gather_energy_type),
    PLAIN("AcctGatherFilesystemType", acct_gather_filesystem_type),
    PLAIN("AcctGatherInterconnectType", acct_gather_interconnect_type),
    PLAIN("AcctGatherNodeFreq", acct_gather_node_freq),
    PLAIN("AcctGatherProfileType", acct_gather_profile_type),
    PLAIN("AuthAltParameters", authalt_params),
    PLAIN("AuthAltTypes", authalttypes),
    PLAIN("AuthInfo", authinfo),
    PLAIN("AuthType", authtype),
    PLAIN("BatchStartTimeout", batch_start_timeout),
    PLAIN("BcastExclude", bcast_exclude),
    PLAIN("BcastParameters", bcast_parameters),
    PLAIN("BurstBufferType", bb_type),
    PLAIN("CliFilterPlugins", cli_filter_plugins),
    PLAIN("ClusterName", cluster_name),
    PLAIN("CommunicationParameters", comm_params),
    PLAIN("CompleteWait", complete_wait),
    PLAIN("CredType", cred_type),
    PLAIN("DataParserParameters", data_parser_parameters),
    PLAIN("DependencyParameters", dependency_params),
    PLAIN("EioTimeout", eio_timeout),
    PLAIN("EpilogMsgTime", epilog_msg_time),
    PLAIN("FairShareDampeningFactor", fs_dampening_factor),
    PLAIN("FederationParameters", fed_params),
    PLAIN("FirstJobId", first_job_id),
    PLAIN("GetEnvTimeout", get_env_timeout),
    PLAIN("GpuFreqDef", gpu_freq_def),
    PLAIN("GresTypes", gres_plugins),
    PLAIN("GroupUpdateForce", group_force),
    PLAIN("GroupUpdateTime", group_time),
    PLAIN("HashPlugin", hash_plugin),
    PLAIN("HealthCheckInterval", health_check_interval),
    PLAIN("HealthCheckProgram", health_check_program),
    PLAIN("InactiveLimit", inactive_limit),
    PLAIN("InteractiveStepOptions", interactive_step_opts),
    PLAIN("JobAcctGatherFrequency", job_acct_gather_freq),
    PLAIN("JobAcctGatherParams", job_acct_gather_params),
    PLAIN("JobAcctGatherType", job_acct_gather_type),
    PLAIN("JobCompHost", job_comp_host),
    PLAIN("JobCompLoc", job_comp_loc),
    PLAIN("JobCompParams", job_comp_params),
    PLAIN("JobCompPort", job_comp_port),
    PLAIN("JobCompType", job_comp_type),
    PLAIN("JobCompUser", job_comp_user),
    PLAIN("JobContainerType", job_container_plugin),
    PLAIN("JobFileAppend", job_file_append),
    PLAIN("JobRequeue", job_requeue),
    PLAIN("JobSubmitPlugins", job_submit_plugins),
    PLAIN("KillOnBadExit", kill_on_bad_exit),
    PLAIN("KillWait", kill_wait),
    PLAIN("LaunchParameters", launch_params),
    PLAIN("Licenses", licenses),
    PLAIN("MailDomain", mail_domain),
    PLAIN("MailProg", mail_prog),
    PLAIN("MaxArraySize", max_array_sz),
    PLAIN("MaxBatchRequeue", max_batch_requeue),
    PLAIN("MaxDBDMsgs", max_dbd_msgs),
    PLAIN("MaxJobCount", max_job_cnt),
    PLAIN("MaxJobId", max_job_id),
    PLAIN("MaxNodeCount", max_node_cnt),
    PLAIN("MaxStepCount", max_step_cnt),
    PLAIN("MaxTasksPerNode", max_tasks_per_node),
    PLAIN("MCSParameters", mcs_plugin_params),
    PLAIN("MCSPlugin", mcs_plugin),
    PLAIN("MessageTimeout", msg_timeout),
    PLAIN("MinJobAge", min_job_age),
    PLAIN("MpiDefault", mpi_default),
    PLAIN("MpiParams", mpi_params),
    PLAIN("NodeFeaturesPlugins", node_features_plugins),
    PLAIN("OverTimeLimit", over_time_limit),
    PLAIN("PluginDir", plugindir),
    PLAIN("PlugStackConfig", plugstack),
    PLAIN("PreemptParameters", preempt_params),
    PLAIN("PreemptType", preempt_type),
    PLAIN("PrEpParameters", prep_params),
    PLAIN("PrEpPlugins", prep_plugins),
    PLAIN("PriorityParameters", priority_params),
    PLAIN("PriorityType", priority_type),
    PLAIN("PriorityWeightAge", priority_weight_age),
    PLAIN("PriorityWeightAssoc", priority_weight_assoc),
    PLAIN("PriorityWeightFairShare", priority_weight_fs),
    PLAIN("PriorityWeightJobSize", priority_weight_js),
    PLAIN("PriorityWeightPartition", priority_weight_part),
    PLAIN("PriorityWeightQOS", priority_weight_qos),
    PLAIN("PriorityWeightTRES", priority_weight_tres),
    PLAIN("ProctrackType", proctrack_type),
    PLAIN("PrologEpilogTimeout", prolog_epilog_timeout),
    PLAIN("PropagatePrioProcess", propagate_prio_process),
    PLAIN("PropagateResourceLimits", propagate_rlimits),
    PLAIN("PropagateResourceLimitsExcept", propagate_rlimits_except),
    PLAIN("RebootProgram", reboot_program),
    PLAIN("RequeueExit", requeue_exit),
    PLAIN("RequeueExitHold", requeue_exit_hold),
    PLAIN("ResumeFailProgram", resume_fail_program),
    PLAIN("ResumeProgram", resume_program),
    PLAIN("ResumeRate", resume_rate),
    PLAIN("ResumeTimeout", resume_timeout),
    PLAIN("ResvEpilog", resv_epilog),
    PLAIN("ResvOverRun", resv_over_run),
    PLAIN("ResvProlog", resv_prolog),
    PLAIN("ReturnToService", ret2service),
    PLAIN("SchedulerParameters", sched_params),
    PLAIN("SchedulerTimeSlice", sched_time_slice),
    PLAIN("SchedulerType", schedtype),
    PLAIN("ScronParameters", scron_params),
    PLAIN("SelectType", select_type),
    PLAIN("SLURM_CONF", slurm_conf),
    PLAIN("SLURM_VERSION", version),
    PLAIN("SlurmctldAddr", slurmctld_addr),
    PLAIN("SlurmctldLogFile", slurmctld_logfile),
    PLAIN("SlurmctldParameters", slurmctld_params),
    PLAIN("SlurmctldPidFile", slurmctld_pidfile),
    PLAIN("SlurmctldPort", slurmctld_port),
    PLAIN("SlurmctldPrimaryOffProg", slurmctld_primary_off_prog),
    PLAIN("SlurmctldPrimaryOnProg", slurmctld_primary_on_prog),
    PLAIN("SlurmctldTimeout", slurmctld_timeout),
    PLAIN("SlurmdLogFile", slurmd_logfile),
    PLAIN("SlurmdParameters", slurmd_params),
    PLAIN("SlurmdPidFile", slurmd_pidfile),
    PLAIN("SlurmdPort", slurmd_port),
    PLAIN("SlurmdSpoolDir", slurmd_spooldir),
    PLAIN("SlurmdTimeout", slurmd_timeout),
    PLAIN("SlurmSchedLogFile", sched_logfile),
    PLAIN("SlurmSchedLogLevel", sched_log_level),
    PLAIN("SrunEpilog", srun_epilog),
    PLAIN("SrunPortRange", srun_port_min),
    PLAIN("SrunProlog", srun_prolog),
    PLAIN("StateSaveLocation", state_save_location),
    PLAIN("SuspendExcNodes", suspend_exc_nodes),
    PLAIN("SuspendExcParts", suspend_exc_parts),
    PLAIN("SuspendExcStates", suspend_exc_states),
    PLAIN("SuspendProgram", suspend_program),
    PLAIN("SuspendRate", suspend_rate),
    PLAIN("SuspendTime", suspend_time),
    PLAIN("SuspendTimeout", suspend_timeout),
    PLAIN("SwitchParameters", switch_param),
    PLAIN("SwitchType", switch_type),
    PLAIN("TaskEpilog", task_epilog),
    PLAIN("TaskPlugin", task_plugin),
    PLAIN("TaskProlog", task_prolog),
    PLAIN("TCPTimeout", tcp_timeout),
    PLAIN("TLSType", tls_type),
    PLAIN("TmpFS", tmp_fs),
    PLAIN("TopologyParam", topology_param),
    PLAIN("TopologyPlugin", topology_plugin),
    PLAIN("TreeWidth", tree_width),
    PLAIN("UnkillableStepProgram", unkillable_program),
    PLAIN("UnkillableStepTimeout", unkillable_timeout),
    PLAIN("VSizeFactor", vsize_factor),
    PLAIN("WaitTime", wait_time),
    PLAIN("X11Parameters", x11_params),
    TIME("PreemptExemptTime", preempt_exempt_time),
    TIME("PriorityCalcPeriod", priority_calc_period),
    TIME("PriorityDecayHalfLife", priority_decay_hl),
    TIME("PriorityMaxAge", priority_max_age),
    LEVEL("SlurmctldDebug", slurmctld_debug),
    LEVEL("SlurmctldSyslogDebug", slurmctld_syslog_debug),
    LEVEL("SlurmdDebug", slurmd_debug),
    LEVEL("SlurmdSyslogDebug", slurmd_syslog_debug),
    {"PreemptMode", AT(preempt_mode), WORDS, wire_preempt_modes},
    {"SelectTypeParameters", AT(select_type_param), WORDS, wire_selections},
    {"TaskPluginParam", AT(task_plugin_param), WORDS, wire_cpu_bindings},
    BITS("AccountingStorageEnforce", accounting_storage_enforce, {"associations", 0x1},
         {"limits", 0x2}, {"wckeys", 0x4}, {"qos", 0x8}, {"safe", 0x10}, {"nojobs", 0x20},
         {"nosteps", 0x40}),
    BITS("AccountingStoreFlags", conf_flags, {"job_comment", 0x2}, {"job_extra", 0x100},
         {"job_script", 0x200}, {"job_env", 0x400}),
    BITS("AllowSpecResourcesUsage", conf_flags, {"yes", 0x8}),
    BITS("DisableRootJobs", conf_flags, {"yes", 0x4}),
    BITS("EnforcePartLimits", enforce_part_limits, {"ALL", 1}, {"ANY", 2}),
    BITS("HealthCheckNodeState", health_check_node_state, {"IDLE", 0x1}, {"ALLOC", 0x2},
         {"MIXED", 0x4}, {"NONDRAINED_IDLE", 0x8}, {"ANY", 0xf}, {"CYCLE", 0x8000}),
    BITS("LogTimeFormat", log_fmt, {"iso8601", 1}, {"rfc5424_ms", 2}, {"rfc5424", 3},
         {"clock", 4}, {"short", 5}, {"thread_id", 6}),
    BITS("PriorityFavorSmall", priority_favor_small, {"yes", 1}),
    BITS("PriorityFlags", priority_flags, {"ACCRUE_ALWAYS", 0x1}, {"MAX_TRES", 0x2},
         {"SMALL_RELATIVE_TO_TIME", 0x4}, {"DEPTH_OBLIVIOUS", 0x8}, {"CALCULATE_RUNNING", 0x10},
         {"INCR_ONLY", 0x40}, {"NO_NORMAL_ASSOC", 0x80}, {"NO_NORMAL_PART", 0x100},
         {"NO_NORMAL_QOS", 0x200}, {"NO_NORMAL_TRES", 0x400}, {"NO_NORMAL_ALL", 0x780}),
    BITS("PriorityUsageResetPeriod", priority_reset_period, {"NOW", 1}, {"DAILY", 2},
         {"WEEKLY", 3}, {"MONTHLY", 4}, {"QUARTERLY", 5}, {"YEARLY", 6}),
    BITS("PrivateData", private_data, {"jobs", 0x1}, {"nodes", 0x2}, {"partitions", 0x4},
         {"usage", 0x8}, {"users", 0x10}, {"accounts", 0x20}, {"reservations", 0x40},
         {"events", 0x100}),
    BITS("PrologFlags", prolog_flags, {"Alloc", 0x1}, {"NoHold", 0x2}, {"Contain", 0x4},
         {"Serial", 0x8}, {"X11", 0x10}, {"DeferBatch", 0x20}, {"ForceRequeueOnFail", 0x40},
         {"RunInJob", 0x80}),
    BITS("ReconfigFlags", reconfig_flags, {"KeepPartInfo", 0x1}, {"KeepPartState", 0x2},
         {"KeepPowerSaveSettings", 0x4}),
    BITS("SlurmdParameters", conf_flags, {"config_overrides", 0x1}),
    BITS("TrackWCKey", conf_flags, {"yes", 0x20}),
    BITS("UsePam", conf_flags, {"yes", 0x10}),
};
// clang-format on

/* A unit may follow a number. */
static uint32_t read_number(const struct setting *setting, const char *text)
{
    uint32_t seconds = 0;
    if (setting->kind == WORDS)
        return (uint32_t)wire_words_read(setting->words, text);
    if (setting->kind == DURATION)
        return slurm_duration_parse(text, &seconds) ? seconds : 0;
    return !*text || g_ascii_isdigit(*text) ? (uint32_t)strtoul(text, NULL, 10) : WIRE_INFINITE;
}

static void apply(const struct setting *setting, const char *text, Info *info)
{
    if (setting->kind == TEXT)
        G_STRUCT_MEMBER(const char *, info, setting->offset) = *text ? text : NULL;
    else if (setting->size == sizeof(uint16_t))
        G_STRUCT_MEMBER(uint16_t, info, setting->offset) |= (uint16_t)read_number(setting, text);
    else
        G_STRUCT_MEMBER(uint32_t, info, setting->offset) |= read_number(setting, text);
}

static uint32_t number_after(const char *text, char mark)
{
    const char *at = strchr(text, mark);
    return at ? (uint32_t)strtoul(at + 1, NULL, 10) : 0;
}

static uint64_t memory_setting(const Viewer *viewer, const char *per_node, const char *per_cpu)
{
    uint64_t mib = strtoull(viewer_setting(viewer, per_cpu), NULL, 10);
    return mib ? mib | WIRE_MEMORY_PER_CPU : strtoull(viewer_setting(viewer, per_node), NULL, 10);
}

/* Such as "slurm(64030)" and "6810-6817". */
static void add_pairs(Arena *arena, const Viewer *viewer, Info *info)
{
    const char *own = viewer_setting(viewer, "SlurmUser");
    const char *agents = viewer_setting(viewer, "SlurmdUser");
    uint32_t last_port = number_after(viewer_setting(viewer, "SlurmctldPort"), '-');
    info->slurm_user_name = arena_strndup(arena, own, strcspn(own, "("));
    info->slurm_user_id = number_after(own, '(');
    info->slurmd_user_name = arena_strndup(arena, agents, strcspn(agents, "("));
    info->slurmd_user_id = number_after(agents, '(');
    info->slurmctld_port_count = MAX(last_port, info->slurmctld_port) - info->slurmctld_port + 1;
    info->srun_port_max = number_after(viewer_setting(viewer, "SrunPortRange"), '-');
}

static void add_frequencies(Arena *arena, const Viewer *viewer, Info *info)
{
    uint32_t usual = slurm_frequency_code(viewer_setting(viewer, "CpuFreqDef"));
    info->cpu_freq_def = usual ? usual : WIRE_NO_VAL;
    for (char *rest = arena_strdup(arena, viewer_setting(viewer, "CpuFreqGovernors")); rest;)
        info->cpu_freq_govs |= slurm_frequency_code(strsep(&rest, ","));
}

/* Such as Prolog[0]. 22.05 has room for one. */
static size_t list_scripts(Arena *arena, const Viewer *viewer, const char *key,
                           const char ***scripts, const char **first)
{
    size_t count = 0;
    for (const char *path;
         *(path = viewer_setting(viewer, arena_printf(arena, "%s[%zu]", key, count))); count++) {
        *scripts = arena_grow(arena, *scripts, count, sizeof path);
        (*scripts)[count] = path;
        *first = **scripts;
    }
    return count;
}

static void add_lists(Arena *arena, const Viewer *viewer, Info *info)
{
    for (size_t i = 0; i < viewer->site->n_controllers; i++) {
        arena_append(arena, info, control_machine, viewer->site->controllers[i]->host);
        arena_append(arena, info, control_addr, viewer->site->controllers[i]->address);
    }
    info->n_prolog = list_scripts(arena, viewer, "Prolog", &info->prolog, &info->only_prolog);
    info->n_epilog = list_scripts(arena, viewer, "Epilog", &info->epilog, &info->only_epilog);
    info->n_prolog_slurmctld = list_scripts(arena, viewer, "PrologSlurmctld",
                                            &info->prolog_slurmctld, &info->only_prolog_slurmctld);
    info->n_epilog_slurmctld = list_scripts(arena, viewer, "EpilogSlurmctld",
                                            &info->epilog_slurmctld, &info->only_epilog_slurmctld);
}

static void add_job_defaults(Arena *arena, const Policy *policy, Info *info)
{
    const struct wire_job_default all[] = {
        {WIRE_JOB_DEFAULT_CPU_PER_GPU, policy->default_cpus_per_gpu},
        {WIRE_JOB_DEFAULT_MEM_PER_GPU, policy->default_memory_per_gpu},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].value)
            arena_append(arena, info, job_defaults_list, all[i]);
}

void settings_describe(Arena *arena, const Viewer *viewer, Info *info)
{
    enum {
        NO_LOG = 10,
        IPV4 = 0x40
    };
    const PriorityRules *rules = viewer->cluster->policy->priority;
    bool is_fair_tree = !rules || rules->sharing == PRIORITY_RULES__SHARING__FAIR_TREE;
    *info = (Info){
        .last_update = viewer->now,
        .boot_time = viewer->cluster->start_time,
        .conf_flags = IPV4,
        .def_mem_per_cpu = memory_setting(viewer, "DefMemPerNode", "DefMemPerCPU"),
        .hash_val = WIRE_NO_VAL,
        .max_mem_per_cpu = memory_setting(viewer, "MaxMemPerNode", "MaxMemPerCPU"),
        .next_job_id = viewer->cluster->next_job_id,
        .priority_flags = is_fair_tree ? WIRE_PRIORITY_FLAG_FAIR_TREE : 0,
        .slurmctld_syslog_debug = *viewer_setting(viewer, "SlurmctldSyslogDebug") ? 0 : NO_LOG,
        .slurmd_syslog_debug = *viewer_setting(viewer, "SlurmdSyslogDebug") ? 0 : NO_LOG,
    };
    for (size_t i = 0; i < G_N_ELEMENTS(settings); i++)
        apply(&settings[i], viewer_setting(viewer, settings[i].name), info);
    add_pairs(arena, viewer, info);
    add_frequencies(arena, viewer, info);
    add_lists(arena, viewer, info);
    add_job_defaults(arena, viewer->cluster->policy, info);
}
