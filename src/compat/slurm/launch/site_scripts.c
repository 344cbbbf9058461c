#include "compat/slurm/launch/site_scripts.h"

#include <json-c/json.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compat/slurm/launch/devices.h"
#include "compat/slurm/launch/environment.h"
#include "compat/slurm/syntax/step_id.h"
#include "util/hostlist.h"

#define MAX_USERS_TEXT (16u << 10)

static const char *const contexts[] = {
    [SCRIPT_NODE_PROLOG] = "prolog_slurmd",
    [SCRIPT_NODE_EPILOG] = "epilog_slurmd",
    [SCRIPT_CONTROLLER_PROLOG] = "prolog_slurmctld",
    [SCRIPT_CONTROLLER_EPILOG] = "epilog_slurmctld",
};

/* Those of the job's own that the scripts get too. */
static const char *const shared_names[] = {
    "SLURM_ARRAY_JOB_ID",
    "SLURM_ARRAY_TASK_COUNT",
    "SLURM_ARRAY_TASK_ID",
    "SLURM_ARRAY_TASK_MAX",
    "SLURM_ARRAY_TASK_MIN",
    "SLURM_ARRAY_TASK_STEP",
    "SLURM_CLUSTER_NAME",
    "SLURM_JOBID",
    "SLURM_JOB_ACCOUNT",
    "SLURM_JOB_END_TIME",
    "SLURM_JOB_CPUS_PER_NODE",
    "SLURM_JOB_GID",
    "SLURM_JOB_ID",
    "SLURM_JOB_NODELIST",
    "SLURM_JOB_NUM_NODES",
    "SLURM_JOB_PARTITION",
    "SLURM_JOB_RESERVATION",
    "SLURM_JOB_START_TIME",
    "SLURM_JOB_UID",
    "SLURM_JOB_USER",
    "SLURM_NODELIST",
};

static void set_if_given(Variables *variables, const char *name, const char *value)
{
    if (value && *value)
        variables_set(variables, name, value);
}

/* A longer one could keep the script from starting, and so let any user drain a node. */
static void set_users_text(Variables *variables, const char *name, const char *value)
{
    g_autofree char *start = g_strndup(value, MIN(strlen(value), MAX_USERS_TEXT));
    set_if_given(variables, name, start);
}

static const SlurmAnnex *read_annex(Arena *arena, const JobSpec *spec)
{
    const SlurmAnnex *annex =
        g_str_equal(spec->dialect, "slurm")
            ? arena_unpack(arena, &slurm_annex__descriptor, spec->annex.data, spec->annex.len)
            : NULL;
    return annex ? annex : arena_message(arena, &slurm_annex__descriptor);
}

static const char *constraint_of(const JobSpec *spec)
{
    return spec->resources->constraint ? spec->resources->constraint->text : "";
}

static const char *sharing_of(const JobSpec *spec)
{
    static const char *const words[] = {
        [RESOURCES__SHARING__EXCLUSIVE] = "NO", [RESOURCES__SHARING__EXCLUSIVE_USER] = "USER"};
    size_t sharing = spec->resources->sharing;
    return sharing < G_N_ELEMENTS(words) && words[sharing] ? words[sharing] : "OK";
}

static void set_shared(Arena *arena, const struct script_facts *facts, Variables *variables)
{
    g_autoptr(Variables) own = variables_create(arena, "", 0);
    struct job_start start = {arena, facts->stay->job, &(Invocation)INVOCATION__INIT,
                              .site = facts->site, .user = facts->user};
    slurm_environment_set_for_step(&start, own);
    for (size_t i = 0; i < G_N_ELEMENTS(shared_names); i++)
        set_if_given(variables, shared_names[i], variables_get(own, shared_names[i]));
}

static void set_request(Arena *arena, const Launch *job, Variables *variables)
{
    const JobSpec *spec = job->spec;
    const SlurmAnnex *annex = read_annex(arena, spec);
    variables_set_number(variables, "SLURM_UID", job->uid);
    variables_set_number(variables, "SLURM_JOB_RESTART_COUNT", job->restarts);
    variables_set_number(variables, "SLURM_JOB_CORE_SPEC_COUNT", annex->thread_spec);
    variables_set(variables, "SLURM_JOB_CORE_SPEC_TYPE", annex->thread_spec ? "threads" : "cores");
    variables_set(variables, "SLURM_JOB_OVERSUBSCRIBE", sharing_of(spec));
    variables_set(variables, "SLURM_JOB_WORK_DIR", spec->work_dir);
    set_users_text(variables, "SLURM_JOB_COMMENT", spec->comment);
    set_users_text(variables, "SLURM_JOB_CONSTRAINTS", constraint_of(spec));
    set_users_text(variables, "SLURM_JOB_EXTRA", annex->extra);
    set_users_text(variables, "SLURM_JOB_LICENSES", annex->licences);
    if (spec->kind == JOB_SPEC__KIND__SCRIPT)
        variables_set(variables, "SLURM_JOB_STDIN", *spec->input ? spec->input : "/dev/null");
    set_users_text(variables, "SLURM_JOB_STDOUT", spec->output);
    set_users_text(variables, "SLURM_JOB_STDERR", spec->error);
}

static void set_exit(Arena *arena, const Stay *stay, Variables *variables)
{
    uint32_t code = stay->outcome ? stay->outcome->exit_code : 0;
    uint32_t signal = stay->outcome ? stay->outcome->signal : 0;
    variables_set_number(variables, "SLURM_JOB_DERIVED_EC", stay->worst_step_status);
    variables_set_number(variables, "SLURM_JOB_EXIT_CODE", W_EXITCODE(code, signal));
    variables_set(variables, "SLURM_JOB_EXIT_CODE2", arena_printf(arena, "%u:%u", code, signal));
}

static void set_devices(const struct script_facts *facts, Variables *variables)
{
    const Allocation *allocation = facts->stay->job->allocation;
    for (size_t i = 0; i < allocation->n_shares; i++) {
        if (hostlist_contains(allocation->shares[i]->nodes, facts->node->name))
            slurm_devices_set(&(struct device_holder){facts->node, .share = allocation->shares[i]},
                              variables, NULL);
    }
    variables_unset(variables, "SLURM_GPUS_ON_NODE");
}

static void set_job(Arena *arena, const struct script_facts *facts, Variables *variables)
{
    set_shared(arena, facts, variables);
    set_request(arena, facts->stay->job, variables);
    if (facts->kind != SCRIPT_NAMESPACE)
        variables_set(variables, "SLURM_SCRIPT_CONTEXT", contexts[facts->kind]);
    if (facts->kind == SCRIPT_NODE_EPILOG || facts->kind == SCRIPT_CONTROLLER_EPILOG)
        set_exit(arena, facts->stay, variables);
    if (facts->stay->job->spec->association_id)
        set_if_given(variables, "SLURM_JOB_QOS", facts->stay->job->spec->qos);
    if (facts->node) {
        set_devices(facts, variables);
        return;
    }
    variables_set(variables, "SLURM_JOB_NAME", facts->stay->job->spec->name);
    set_if_given(variables, "SLURM_JOB_GROUP", facts->group);
}

static Variables *inherit(Arena *arena)
{
    g_autoptr(GString) block = g_string_new(NULL);
    for (char **entry = environ; *entry; entry++)
        g_string_append_len(block, *entry, (gssize)strlen(*entry) + 1);
    return variables_create(arena, block->str, block->len);
}

/* As in Slurm, a job's scripts get no PATH. */
static char **list_variables(Arena *arena, const struct script_facts *facts)
{
    g_autoptr(Variables) variables = facts->stay ? variables_create(arena, "", 0) : inherit(arena);
    set_if_given(variables, "SLURM_CONF", facts->site->conf_path);
    if (facts->node)
        variables_set(variables, "SLURMD_NODENAME", facts->node->name);
    if (facts->stay)
        set_job(arena, facts, variables);
    if (facts->run) {
        variables_set_number(variables, "SLURM_JOB_ID", facts->run->job);
        variables_set_number(variables, "SLURM_JOBID", facts->run->job);
        uint32_t step = facts->run->step ? step_id_number(facts->run->step - 1) : BATCH_STEP;
        variables_set_number(variables, "SLURM_STEP_ID", step);
        variables_set_number(variables, "SLURM_STEPID", step);
    }
    size_t count;
    char **list = variables_list(variables, &count);
    return memcpy(arena_new(arena, char *, count + 1), list, count * sizeof *list);
}

static void put_text(json_object *object, const char *key, const char *text)
{
    json_object_object_add(object, key, *text ? json_object_new_string(text) : NULL);
}

static json_object *describe_job(Arena *arena, const struct waking_job *waking)
{
    const Launch *job = waking->job;
    json_object *object = json_object_new_object();
    put_text(object, "extra", read_annex(arena, job->spec)->extra);
    put_text(object, "features", constraint_of(job->spec));
    json_object_object_add(object, "job_id", json_object_new_int64(job->run->job));
    put_text(object, "nodes_alloc", job->allocation->nodes);
    put_text(object, "nodes_resume", waking->nodes);
    put_text(object, "oversubscribe", sharing_of(job->spec));
    put_text(object, "partition", job->partition);
    put_text(object, "reservation", job->reservation);
    return object;
}

static char *describe_waking(Arena *arena, const char *nodes, const struct waking_job *jobs,
                             size_t count)
{
    json_object *file = json_object_new_object(), *list = json_object_new_array();
    put_text(file, "all_nodes_resume", nodes);
    json_object_object_add(file, "jobs", list);
    for (size_t i = 0; i < count; i++)
        json_object_array_add(list, describe_job(arena, &jobs[i]));
    char *text = arena_strdup(arena, json_object_to_json_string(file));
    json_object_put(file);
    return text;
}

const struct script_dialect slurm_script_dialect = {list_variables, describe_waking,
                                                    "SLURM_RESUME_FILE", "SLURM_NS"};
