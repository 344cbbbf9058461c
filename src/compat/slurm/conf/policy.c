/* slurm.conf's settings for the whole cluster: Policy, LaunchPolicy and licences. */
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/licences.h"
#include "compat/slurm/syntax/number.h"
#include "model/backfill.h"
#include "model/job.h"
#include "model/mpi.h"

enum {
    MAX_JOB_ID = 67108863,
    DEFAULT_SCRIPT_BYTES = 4 << 20,
    DEFAULT_SAMPLE_SECONDS = 30,
    DEFAULT_CREDENTIAL_SECONDS = 120,
};

static uint32_t number(const struct conf_load *load, const char *key)
{
    return (uint32_t)conf_number(load->values, key);
}

static bool has(const struct conf_load *load, const char *key, const char *words)
{
    return conf_has_word(load->values, key, words);
}

uint32_t conf_parameter(struct conf_load *load, const char *key, const char *word,
                        uint32_t fallback)
{
    const char *text = conf_word_argument(load->values, key, word);
    uint32_t value;
    if (!text)
        return fallback;
    if (slurm_number_scan32(&text, &value) && (!*text || *text == ','))
        return value;
    conf_warn(load, conf_given(load->values, key)->place, "%s=%s needs a number: using %u", key,
              word, fallback);
    return fallback;
}

Memory *conf_memory(Arena *arena, const struct conf_value *value)
{
    if (!value || !value->number || conf_value_is_unlimited(value))
        return NULL;
    Memory *memory = arena_message(arena, &memory__descriptor);
    bool per_cpu = g_str_has_suffix(value->key->name, "CPU");
    memory->scope = per_cpu ? MEMORY__SCOPE__PER_CPU : MEMORY__SCOPE__PER_NODE;
    memory->mib = value->number;
    return memory;
}

static Memory *either_memory(struct conf_load *load, const char *per_node, const char *per_cpu)
{
    const struct conf_value *node = conf_given(load->values, per_node);
    const struct conf_value *cpu = conf_given(load->values, per_cpu);
    if (node && cpu)
        conf_warn(load, cpu->place, "%s has no effect beside %s", per_cpu, per_node);
    return conf_memory(load->arena, node ? node : cpu);
}

static struct ranges exit_codes(struct conf_load *load, const char *key)
{
    struct ranges codes = {0};
    const struct conf_value *value = conf_given(load->values, key);
    if (!value || !*value->text || slurm_array_parse(load->arena, value->text, &codes, NULL))
        return codes;
    conf_warn(load, value->place, "%s is not a list of exit codes, and has no effect", key);
    return (struct ranges){0};
}

static void load_job_limits(struct conf_load *load, Policy *policy)
{
    policy->first_job_id = number(load, "FirstJobId");
    policy->max_job_id = MIN(number(load, "MaxJobId"), MAX_JOB_ID);
    policy->max_jobs = number(load, "MaxJobCount");
    policy->max_array_index = MIN(number(load, "MaxArraySize"), SLURM_MAX_ARRAY_INDEX + 1);
    policy->max_array_tasks =
        conf_parameter(load, "SchedulerParameters", "max_array_tasks", policy->max_array_index);
    policy->max_script_bytes =
        conf_parameter(load, "SchedulerParameters", "max_script_size", DEFAULT_SCRIPT_BYTES);
    policy->inactive_limit = number(load, "InactiveLimit");
    policy->max_tasks_per_node = number(load, "MaxTasksPerNode");
    policy->min_job_age = number(load, "MinJobAge") == 1 ? 2 : number(load, "MinJobAge");
    uint32_t overtime = number(load, "OverTimeLimit");
    policy->overtime = overtime == UINT16_MAX ? TIME_UNLIMITED : overtime * 60;
    if (has(load, "EnforcePartLimits", "ALL,2"))
        policy->limit_check = POLICY__LIMIT_CHECK__ALL_FIT;
    else if (has(load, "EnforcePartLimits", "ANY,YES,UP,TRUE,1"))
        policy->limit_check = POLICY__LIMIT_CHECK__ANY_FITS;
}

static void load_resources(struct conf_load *load, Policy *policy)
{
    const char *selection = "SelectTypeParameters";
    bool by_default = !conf_given(load->values, selection);
    policy->memory_consumable =
        by_default
            ? !has(load, "SelectType", "linear")
            : has(load, selection, "CR_MEMORY,CR_CPU_MEMORY,CR_CORE_MEMORY,CR_SOCKET_MEMORY");
    policy->one_task_per_core = has(load, selection, "CR_ONE_TASK_PER_CORE");
    policy->least_loaded_first = has(load, selection, "CR_LLN");
    policy->needs_near_cores = has(load, selection, "ENFORCE_BINDING_GRES");
    policy->default_memory = either_memory(load, "DefMemPerNode", "DefMemPerCPU");
    policy->max_memory = either_memory(load, "MaxMemPerNode", "MaxMemPerCPU");
    policy->default_memory_per_gpu = conf_number(load->values, "DefMemPerGPU");
    policy->default_cpus_per_gpu = number(load, "DefCpuPerGPU");
    policy->gres_names =
        conf_split(load->arena, conf_text(load->values, "GresTypes"), &policy->n_gres_names);
}

static void load_scheduling(struct conf_load *load, Policy *policy)
{
    policy->strict_order = has(load, "SchedulerType", "builtin");
    policy->complete_wait = number(load, "CompleteWait");
    policy->priority_by_id = has(load, "PriorityType", "basic");
    policy->requeue = number(load, "JobRequeue") != 0;
    uint32_t life = conf_parameter(load, "AuthInfo", "cred_expire", DEFAULT_CREDENTIAL_SECONDS);
    policy->requeue_delay = life + (life && life < UINT32_MAX);
    policy->cancel_on_broken_dependency =
        has(load, "DependencyParameters", "kill_invalid_depend") ||
        has(load, "SchedulerParameters", "kill_invalid_depend");
    struct ranges codes = exit_codes(load, "RequeueExit");
    ranges_lend(policy, requeue_exit_codes, codes);
    codes = exit_codes(load, "RequeueExitHold");
    ranges_lend(policy, requeue_hold_exit_codes, codes);
    policy->users_may_top = has(load, "SchedulerParameters", "enable_user_top");
    if (has(load, "AccountingStorageType", "slurmdbd"))
        policy->default_qos = "normal";
}

static void load_quotas(struct conf_load *load, Policy *policy)
{
    policy->tracked_tres = conf_split(load->arena, conf_text(load->values, "AccountingStorageTRES"),
                                      &policy->n_tracked_tres);
    policy->bills_largest = has(load, "PriorityFlags", "MAX_TRES");
    policy->enforce_limits = has(load, "AccountingStorageEnforce", "limits,2,safe,all");
    policy->enforce_safe = has(load, "AccountingStorageEnforce", "safe,all");
}

static uint32_t tuning(struct conf_load *load, const char *word, uint32_t fallback)
{
    return conf_parameter(load, "SchedulerParameters", word, fallback);
}

static void load_backfill(struct conf_load *load, Policy *policy)
{
    static const Backfill defaults = BACKFILL_DEFAULTS;
    Backfill *backfill = policy->backfill = arena_memdup(load->arena, &defaults, sizeof defaults);
    uint32_t depth = tuning(load, "bf_max_job_test", 0);
    uint32_t tested = tuning(load, "bf_max_job_part", 0);
    uint32_t reserved = tuning(load, "bf_job_part_count_reserve", 0);
    uint64_t minutes = tuning(load, "bf_window", 0);
    backfill->depth = depth ? depth : defaults.depth;
    backfill->window = (uint32_t)MIN(minutes * 60, UINT32_MAX);
    backfill->per_user = tuning(load, "bf_max_job_user", 0);
    backfill->per_partition = tested && reserved ? MIN(tested, reserved) : MAX(tested, reserved);
    backfill->per_user_partition = tuning(load, "bf_max_job_user_part", 0);
    backfill->per_association = tuning(load, "bf_max_job_assoc", 0);
    backfill->per_array = tuning(load, "bf_max_job_array_resv", defaults.per_array);
    backfill->min_priority = tuning(load, "bf_min_prio_reserve", 0);
    backfill->min_age = tuning(load, "bf_min_age_reserve", 0);
    uint32_t overrun = number(load, "ResvOverRun");
    policy->reservation_overrun = overrun == UINT16_MAX ? TIME_UNLIMITED : overrun * 60;
}

static void load_node_rules(struct conf_load *load, Policy *policy)
{
    policy->node_timeout = number(load, "SlurmdTimeout");
    policy->node_return = MIN(number(load, "ReturnToService"), POLICY__NODE_RETURN__ALWAYS);
    policy->trust_configured_hardware =
        has(load, "SlurmdParameters", "config_overrides") || has(load, "FastSchedule", "2");
    policy->min_memory_percent =
        conf_parameter(load, "SlurmctldParameters", "node_reg_mem_percent", 0);
}

static void load_enforcement(struct conf_load *load, Policy *policy)
{
    const char *key = "AccountingStorageEnforce";
    policy->enforce_associations = has(load, key, "1,2,all,associations,limits,qos,safe,wckeys");
    policy->enforce_qos = has(load, key, "qos,all");
    policy->enforce_wckeys = has(load, key, "wckeys,all");
    policy->tracks_wckeys = policy->enforce_wckeys || number(load, "TrackWCKey");
    policy->skip_job_records = has(load, key, "nojobs");
    policy->skip_step_records = has(load, key, "nojobs,nosteps");
}

static void load_privacy(struct conf_load *load, Policy *policy)
{
    policy->private_jobs = has(load, "PrivateData", "job*");
    policy->private_nodes = has(load, "PrivateData", "node*");
    policy->private_partitions = has(load, "PrivateData", "partition*");
    policy->private_users = has(load, "PrivateData", "user*");
    policy->private_accounts = has(load, "PrivateData", "account*");
    policy->private_usage = has(load, "PrivateData", "usage*");
    policy->private_reservations = has(load, "PrivateData", "reservation*");
    policy->private_events = has(load, "PrivateData", "event*");
}

static void load_propagated_limits(struct conf_load *load, LaunchPolicy *launch)
{
    bool except = *conf_text(load->values, "PropagateResourceLimitsExcept");
    const char *key = except ? "PropagateResourceLimitsExcept" : "PropagateResourceLimits";
    size_t count;
    char **names =
        conf_split(load->arena, conf_key_complete(&conf_cluster_keys, key)->words->known, &count);
    for (size_t i = 0; i < count; i++) {
        bool is_limit = strcmp(names[i], "ALL") != 0 && strcmp(names[i], "NONE") != 0;
        bool listed = has(load, key, "ALL") || has(load, key, names[i]);
        if (is_limit && listed != except)
            arena_append(load->arena, launch, propagated_limits, names[i]);
    }
}

/* A type that is reported as unsupported has no effect. */
static char *load_mpi(struct conf_load *load)
{
    g_autofree char *name = g_ascii_strdown(conf_text(load->values, "MpiDefault"), -1);
    const struct mpi_type *type = mpi_type_find(name);
    return arena_strdup(load->arena, type ? type->name : "");
}

/* "30", or "task=30" among other kinds. */
static uint32_t sample_interval(struct conf_load *load)
{
    const char *text = conf_text(load->values, "JobAcctGatherFrequency");
    uint32_t seconds;
    return slurm_number_scan32(&text, &seconds)
               ? seconds
               : conf_parameter(load, "JobAcctGatherFrequency", "task", DEFAULT_SAMPLE_SECONDS);
}

static void load_launch(struct conf_load *load, LaunchPolicy *launch)
{
    launch->kill_wait = number(load, "KillWait");
    launch->append_output = number(load, "JobFileAppend") != 0;
    launch->propagate_nice = number(load, "PropagatePrioProcess");
    launch->tmp_dir = conf_text(load->values, "TmpFS");
    launch->virtual_memory_percent = number(load, "VSizeFactor");
    launch->login_environment_timeout = number(load, "GetEnvTimeout");
    launch->mpi = load_mpi(load);
    launch->task_prolog = conf_text(load->values, "TaskProlog");
    launch->task_epilog = conf_text(load->values, "TaskEpilog");
    launch->forwards_displays = has(load, "PrologFlags", "X11");
    launch->authority_at_home = has(load, "X11Parameters", "home_xauthority");
    launch->gpu_sample_interval = sample_interval(load);
    launch->meters_memory =
        has(load, "JobAcctGatherParams", "OverMemoryKill") || number(load, "MemLimitEnforce");
    launch->counts_energy = has(load, "AcctGatherEnergyType", "rapl");
    launch->counts_gpu_energy = has(load, "AcctGatherEnergyType", "gpu");
    if (launch->counts_energy || launch->counts_gpu_energy)
        launch->power_interval = number(load, "AcctGatherNodeFreq");
    load_propagated_limits(load, launch);
}

static bool load_licences(struct conf_load *load, GError **error)
{
    Resources list = RESOURCES__INIT;
    const struct conf_value *value = conf_given(load->values, "Licenses");
    if (value && *value->text && !slurm_licences_parse(load->arena, value->text, &list))
        return conf_refuse(error, value->place, "fatal: Invalid configured licenses: %s",
                           value->text);
    load->cluster->licences = list.licences;
    load->cluster->n_licences = list.n_licences;
    return true;
}

bool conf_load_policy(struct conf_load *load, GError **error)
{
    Policy *policy = arena_message(load->arena, &policy__descriptor);
    load->cluster->policy = policy;
    load->cluster->launch = arena_message(load->arena, &launch_policy__descriptor);
    load_job_limits(load, policy);
    load_resources(load, policy);
    load_scheduling(load, policy);
    load_backfill(load, policy);
    load_quotas(load, policy);
    load_node_rules(load, policy);
    load_enforcement(load, policy);
    load_privacy(load, policy);
    load_launch(load, load->cluster->launch);
    return load_licences(load, error) && conf_load_priority(load, error);
}
