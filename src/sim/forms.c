#include "sim/forms.h"

#include <math.h>
#include <xxhash.h>

#include "ctld/policy/place/halves.h"
#include "ctld/state/query.h"
#include "model/classes.h"

enum {
    DOUBLINGS = 2 /* a moldable job's sizes go so far each way */
};
#define LEAST_SERIAL 0.05
#define MOST_SERIAL 0.35

enum question {
    IS_MOLDABLE,
    IS_COSCHEDULED,
    ITS_SERIAL_PART,
    ITS_CLASS,
};

/* From 0 up to 1. */
static double draw(size_t index, enum question question)
{
    uint64_t key = GUINT64_TO_LE(index);
    return (double)(XXH3_64bits_withSeed(&key, sizeof key, question) >> 11) * 0x1p-53;
}

/* Amdahl's law, with a part of the time in the trace that no size changes. */
static double pace_at(const struct trace_job *job, size_t index, uint32_t cpus)
{
    double serial = LEAST_SERIAL + (MOST_SERIAL - LEAST_SERIAL) * draw(index, ITS_SERIAL_PART);
    return cpus == job->cpus ? 1 : serial + (1 - serial) * job->cpus / cpus;
}

static uint32_t longest_allowed(const Cluster *cluster, const JobSpec *spec)
{
    uint32_t longest = TIME_UNLIMITED - 1;
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        const PartitionConfig *partition = cluster->partitions[i];
        bool is_its = !spec->n_partitions && partition->is_default;
        for (size_t k = 0; k < spec->n_partitions; k++)
            is_its |= g_str_equal(spec->partitions[k], partition->name);
        if (is_its && partition->max_time)
            longest = MIN(longest, partition->max_time);
    }
    return longest;
}

/* Its owner knows how it scales, and no more about its run time than its limit shows. */
static void ask_for_sizes(const Cluster *cluster, const struct trace_job *job, size_t index,
                          JobSpec *spec, Arena *arena)
{
    Resources *resources = spec->resources;
    for (int doublings = -DOUBLINGS; doublings <= DOUBLINGS; doublings++) {
        uint32_t cpus = doublings < 0 ? job->cpus >> -doublings : job->cpus << doublings;
        double limit = cpus ? ceil(job->time_limit * pace_at(job, index, cpus)) : INFINITY;
        if (doublings < 0 && limit > longest_allowed(cluster, spec))
            continue;
        SizeTime *time = arena_message(arena, &size_time__descriptor);
        time->size = resources->max_tasks = cpus;
        time->seconds = (uint32_t)limit;
        arena_append(arena, resources, size_times, time);
    }
    resources->tasks = resources->size_times[0]->size;
    resources->cpus_per_task = resources->min_nodes = resources->max_nodes = 0;
    spec->time_limit = resources->size_times[0]->seconds;
}

/* A job that is named after a class is of it. */
static char *class_for(const CoschedulingPolicy *matrix, const struct trace_job *job, size_t index)
{
    int named = classes_find(matrix, job->name);
    size_t drawn = (size_t)(draw(index, ITS_CLASS) * (double)matrix->n_classes);
    return matrix->classes[named == NO_CLASS ? drawn : (size_t)named]->name;
}

/* It spreads over more nodes than it had, so what it asked of each would mean something else. */
static bool may_reshape(const struct trace_job *job, Resources *resources)
{
    if (job->gpus)
        return false;
    if (resources->memory) {
        resources->memory->scope = MEMORY__SCOPE__PER_CPU;
        resources->memory->mib = (job->memory_mib + job->cpus - 1) / job->cpus;
    }
    return true;
}

void forms_request(struct form_mix mix, const Cluster *cluster, const struct trace_job *job,
                   size_t index, JobSpec *spec, Arena *arena)
{
    bool has_limit = job->time_limit && job->time_limit != TIME_UNLIMITED;
    if (mix.moldable_percent && 100 * draw(index, IS_MOLDABLE) < mix.moldable_percent &&
        has_limit && job->cpus > 1 && may_reshape(job, spec->resources))
        ask_for_sizes(cluster, job, index, spec, arena);
    if (mix.coscheduled_percent && 100 * draw(index, IS_COSCHEDULED) < mix.coscheduled_percent &&
        may_reshape(job, spec->resources)) {
        spec->resources->job_class = class_for(cluster->policy->coscheduling, job, index);
        spec->resources->min_nodes = spec->resources->max_nodes = 0;
    }
}

double forms_pace(const struct state *state, const struct job *job, const struct trace_job *traced,
                  size_t index)
{
    const Placement *placement = job->placement;
    const Resources *asked = job_spec(job)->resources;
    double pace = 1;
    if (asked->max_tasks)
        pace =
            pace_at(traced, index, placement->molded_size ? placement->molded_size : asked->tasks);
    if (placement->most_slowdown)
        pace *= (double)halves_slowdown(state, job, NULL) / NO_SLOWDOWN;
    return pace;
}
