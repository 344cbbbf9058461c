#include "sim/request.h"

#include <string.h>

#include "model/devices.h"

static uint64_t share_of(uint64_t total, uint64_t parts)
{
    return (total + parts - 1) / MAX(parts, 1);
}

/* Accounting keeps only totals. With CPUs, memory follows them however they are spread. */
static void ask_for_memory(const struct trace_job *job, Resources *resources, Arena *arena)
{
    Memory *memory = resources->memory = arena_message(arena, &memory__descriptor);
    bool per_node = job->nodes && (job->nodes == 1 || job->memory_mib % MAX(job->cpus, 1));
    memory->scope = per_node ? MEMORY__SCOPE__PER_NODE : MEMORY__SCOPE__PER_CPU;
    memory->mib = share_of(job->memory_mib, per_node ? job->nodes : job->cpus);
}

static void ask_for_gpus(const struct trace_job *job, Resources *resources, Arena *arena)
{
    GresRequest *request = arena_message(arena, &gres_request__descriptor);
    bool per_node = job->nodes && job->gpus % job->nodes == 0;
    request->name = GRES_GPU;
    request->type = (char *)job->gpu_type;
    request->scope = per_node ? GRES_REQUEST__SCOPE__PER_NODE : GRES_REQUEST__SCOPE__PER_JOB;
    request->count = per_node ? job->gpus / job->nodes : job->gpus;
    arena_append(arena, resources, gres, request);
}

static bool ask_for_the_rest(const struct replay_setup *setup, const struct trace_job *job,
                             JobSpec *spec, Arena *arena)
{
    Resources *resources = spec->resources;
    resources->min_nodes = resources->max_nodes = MIN(job->nodes, job->cpus);
    if (job->memory_mib)
        ask_for_memory(job, resources, arena);
    if (job->gpus)
        ask_for_gpus(job, resources, arena);
    for (char *rest = arena_strdup(arena, job->partition), *name; (name = strsep(&rest, ","));) {
        if (*name)
            arena_append(arena, spec, partitions, name);
    }
    spec->account = (char *)job->account;
    spec->qos = (char *)job->qos;
    return !*job->constraint ||
           (resources->constraint = setup->read_constraint(arena, job->constraint));
}

Submit *request_of(const struct replay_setup *setup, const struct trace_job *job, Arena *arena)
{
    Submit *submit = arena_message(arena, &submit__descriptor);
    JobSpec *spec = submit->spec = arena_message(arena, &job_spec__descriptor);
    Resources *resources = spec->resources = arena_message(arena, &resources__descriptor);
    spec->name = (char *)job->name;
    spec->time_limit = job->time_limit;
    if (!setup->only_cpus) {
        resources->tasks = job->cpus;
        return ask_for_the_rest(setup, job, spec, arena) ? submit : NULL;
    }
    resources->tasks = setup->spreads ? job->cpus : 1;
    resources->cpus_per_task = setup->spreads ? 1 : job->cpus;
    return submit;
}
