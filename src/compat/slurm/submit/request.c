#include "compat/slurm/submit/request.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/submit/container.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/constraint.h"
#include "compat/slurm/syntax/dependency.h"
#include "compat/slurm/syntax/licences.h"
#include "compat/slurm/syntax/timestamp.h"
#include "compat/slurm/view/limit_names.h"

#define BAD_PREFERENCE "Invalid preferred feature specification"

enum {
    SHORTEST_TIME_LIMIT = 60,
    MAX_NAME_BYTES = 1024,
};

static void require(const JobOptions *options, bool valid, Status refusal)
{
    if (!valid)
        job_options_refuse(options, slurm_status_text(refusal));
}

static void set_memory(JobOptions *options)
{
    Memory memory = MEMORY__INIT;
    if (job_options_find(options, "mem"))
        memory.scope = MEMORY__SCOPE__PER_NODE, memory.mib = options->memory_per_node;
    else if (job_options_find(options, "mem-per-cpu"))
        memory.scope = MEMORY__SCOPE__PER_CPU, memory.mib = options->memory_per_cpu;
    else if (job_options_find(options, "mem-per-gpu"))
        memory.scope = MEMORY__SCOPE__PER_GPU, memory.mib = options->memory_per_gpu;
    else
        return;
    if (memory.mib == 0)
        memory.scope = MEMORY__SCOPE__WHOLE_NODE;
    options->resources.memory = arena_memdup(options->arena, &memory, sizeof memory);
}

static void set_partitions(JobOptions *options)
{
    if (!options->partitions)
        return;
    for (char *rest = arena_strdup(options->arena, options->partitions); rest;) {
        char *name = strsep(&rest, ",");
        if (*name)
            arena_append(options->arena, &options->spec, partitions, name);
    }
    if (options->spec.n_partitions)
        return;
    cli_error("invalid partition specified: (null)");
    require(options, false, STATUS__NO_SUCH_PARTITION);
}

static Constraint *read_constraint(const JobOptions *options, const char *text, const char *refusal)
{
    if (!text || !*text)
        return NULL;
    Constraint *constraint = slurm_constraint_parse(options->arena, text);
    if (!constraint)
        job_options_refuse(options, refusal);
    return constraint;
}

static void set_constraints(JobOptions *options)
{
    static const char bad_batch[] = "Job --batch option is invalid or not a subset of --constraint";
    Resources *resources = &options->resources;
    resources->constraint =
        read_constraint(options, options->constraint, slurm_status_text(STATUS__BAD_FEATURE));
    resources->preference = read_constraint(options, options->preference, BAD_PREFERENCE);
    resources->batch_constraint = read_constraint(options, options->batch_constraint, bad_batch);
    if (!slurm_batch_constraint_fits(resources))
        job_options_refuse(options, bad_batch);
}

static void set_times(JobOptions *options)
{
    JobSpec *spec = &options->spec;
    if (spec->deadline && spec->begin_time > spec->deadline)
        cli_die(options->failure_status, "Incompatible begin and deadline time specification");
    if (spec->time_limit ? spec->time_min > spec->time_limit : spec->time_min == UINT32_MAX)
        job_options_refuse(options,
                           "Invalid time-min specification (exceeds job's time or other limits)");
    if (spec->deadline && !spec->time_limit && !spec->time_min)
        spec->time_min = SHORTEST_TIME_LIMIT;
}

static void set_licences(JobOptions *options)
{
    if (!options->licences)
        return;
    options->annex.licences = (char *)options->licences;
    require(options, slurm_licences_parse(options->arena, options->licences, &options->resources),
            STATUS__BAD_LICENCE);
}

static void set_dependency(JobOptions *options)
{
    if (!options->dependency)
        return;
    options->spec.dependency = slurm_dependency_parse(options->arena, options->dependency);
    require(options, options->spec.dependency, STATUS__BAD_DEPENDENCY);
}

static void set_array(const JobOptions *options, Submit *submit)
{
    struct ranges tasks = {0};
    if (!options->array || !*options->array)
        return;
    require(options,
            slurm_array_parse(options->arena, options->array, &tasks, &submit->array_throttle),
            STATUS__BAD_ARRAY);
    ranges_lend(submit, array_tasks, tasks);
}

static void set_frequencies(JobOptions *options)
{
    const struct cpu_frequency *cpu = &options->cpu_frequency;
    SlurmAnnex *annex = &options->annex;
    if (cpu->governor) {
        annex->cpu_freq_min = (char *)cpu->min;
        annex->cpu_freq_max = (char *)cpu->max;
        annex->cpu_freq_governor = (char *)cpu->governor;
    }
    if (options->gpu_frequency)
        annex->tres_freq = arena_printf(options->arena, "gpu:%s", options->gpu_frequency);
}

static void set_memory_binding(JobOptions *options)
{
    const struct memory_binding *binding = &options->memory_binding;
    if (!binding->method && !binding->verbose && !binding->prefer && !binding->sort)
        return;
    g_autoptr(GString) text = g_string_new(NULL);
    slurm_memory_binding_format(binding, text);
    options->annex.mem_bind = arena_strdup(options->arena, text->str);
    job_options_export(options, "SLURM_MEM_BIND_VERBOSE", binding->verbose ? "verbose" : "quiet");
    job_options_export(options, "SLURM_MEM_BIND_SORT", binding->sort ? "sort" : NULL);
}

/* The variables that pass options on to the job's steps. */
static void export_options(JobOptions *options)
{
    const SlurmAnnex *annex = &options->annex;
    static const char *const modes[] = {[CHOICE__YES] = "a", [CHOICE__NO] = "t"};
    const struct {
        const char *name, *value;
    } variables[] = {
        {"SLURM_ACCTG_FREQ", annex->acctg_freq},
        {"SLURM_CONTAINER", annex->container},
        {"SLURM_CONTAINER_ID", annex->container_id},
        {"SLURM_CPU_FREQ_REQ", options->cpu_frequency.request},
        {"SLURM_DISTRIBUTION", annex->distribution},
        {"SLURM_DIST_PLANESIZE",
         annex->plane_size ? arena_printf(options->arena, "%u", annex->plane_size) : NULL},
        {"SLURM_GPUS", options->gpus},
        {"SLURM_GPUS_PER_NODE", options->gpus_per_node},
        {"SLURM_GPUS_PER_SOCKET", options->gpus_per_socket},
        {"SLURM_GPU_FREQ", options->gpu_frequency},
        {"SLURM_JOB_DEPENDENCY", options->dependency},
        {"SLURM_MEM_BIND", annex->mem_bind},
        {"SLURM_OOM_KILL_STEP", annex->oom_kill_step ? "1" : NULL},
        {"SLURM_OPEN_MODE", modes[options->spec.append]},
        {"SLURM_PROFILE", annex->profile},
        {"SLURM_TRES_BIND", annex->tres_bind},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        if (variables[i].value && *variables[i].value)
            job_options_export(options, variables[i].name, variables[i].value);
    }
}

Submit *job_request_build(JobOptions *options)
{
    Submit *submit = arena_message(options->arena, &submit__descriptor);
    job_settle_conflicts(options);
    options->resources.sharing =
        options->oversubscribe ? RESOURCES__SHARING__OVERSUBSCRIBE : options->exclusive;
    job_check_against_site(options);
    set_memory(options);
    job_settle_geometry(options);
    job_settle_tres(options, false);
    require(options, strlen(options->spec.name) <= MAX_NAME_BYTES, STATUS__TOO_LARGE);
    set_array(options, submit);
    set_partitions(options);
    set_constraints(options);
    set_times(options);
    set_licences(options);
    set_dependency(options);
    set_frequencies(options);
    set_memory_binding(options);
    export_options(options);
    job_settle_container(options);
    options->spec.resources = &options->resources;
    options->spec.dialect = "slurm";
    options->spec.annex = arena_pack(options->arena, &options->annex.base);
    submit->spec = &options->spec;
    submit->hold = options->hold;
    submit->trial = options->trial;
    return submit;
}

void job_request_settle_step(JobOptions *options)
{
    job_settle_conflicts(options);
    set_memory(options);
    job_settle_geometry(options);
    job_settle_tres(options, true);
    set_constraints(options);
    set_frequencies(options);
    set_memory_binding(options);
    export_options(options);
    job_settle_container(options);
}

void job_request_report_trial(const Submitted *submitted)
{
    static const Allocation nothing = ALLOCATION__INIT;
    const Allocation *allocation = submitted->allocation ? submitted->allocation : &nothing;
    g_autoptr(GString) start = g_string_new(NULL);
    SlurmTimeStyle style;
    slurm_time_style_init(&style, time(NULL));
    slurm_timestamp_format(&style, submitted->expected_start, start);
    cli_info("Job %u to start at %s using %u processors on nodes %s in partition %s",
             submitted->job, start->str, allocation->cpus, allocation->nodes, submitted->partition);
}

void job_request_report_refusal(const JobOptions *options, const GError *error)
{
    Status status = cli_status_of(error);
    const char *subject = crane_client_refused_subject(options->cluster->client);
    if (status == STATUS__BAD_GRES)
        cli_die(options->failure_status, "%s", slurm_status_text(status));
    if (status == STATUS__BAD_FEATURE && slurm_only_prefers(&options->resources, subject))
        job_options_refuse(options, BAD_PREFERENCE);
    if (status == STATUS__NO_SUCH_PARTITION)
        cli_error("invalid partition specified: %s", subject);
    if (status == STATUS__LIMIT_REACHED) {
        g_autoptr(GString) name = g_string_new(NULL);
        slurm_append_limit_name(name, subject);
        cli_error("%s", name->str);
    }
    if (options->trial) {
        cli_print_refusal("allocation failure", error);
        exit(EXIT_FAILURE);
    }
    if (slurm_status_preface(status))
        cli_error("%s", slurm_status_preface(status));
    cli_error_refusal(options->refusal, error);
    exit(options->failure_status);
}
