/* Jobs, nodes and what they hold: the same families for the cluster and for its partitions. */
#include <stdbool.h>

#include "metrics/families.h"

#define MIB (1024.0 * 1024)

static void expose_jobs(struct exposition *page, const Census *census)
{
    const JobCounts *jobs = census->jobs;
    expose(page, jobs->pending - jobs->held, "state", "pending");
    expose(page, jobs->held, "state", "held");
    expose(page, jobs->running, "state", "running");
    expose(page, jobs->suspended, "state", "suspended");
    expose(page, jobs->completing, "state", "completing");
}

static void expose_pending_cpus(struct exposition *page, const Census *census)
{
    expose(page, census->jobs->pending_cpus, NULL);
}

static void expose_pending_gpus(struct exposition *page, const Census *census)
{
    expose(page, census->jobs->pending_gpus, NULL);
}

static void expose_nodes(struct exposition *page, const Census *census)
{
    for (size_t i = 0; i < MIN(census->n_by_state, capacity__state__descriptor.n_values); i++) {
        g_autofree char *state = g_ascii_strdown(capacity__state__descriptor.values[i].name, -1);
        expose(page, census->by_state[i]->nodes, "state", state);
    }
}

static bool takes_jobs(const Capacity *nodes)
{
    return nodes->state <= CAPACITY__STATE__ALLOCATED || nodes->state == CAPACITY__STATE__ASLEEP;
}

static void expose_use(struct exposition *page, double total, double used, double idle)
{
    expose(page, used, "state", "allocated");
    expose(page, idle, "state", "idle");
    expose(page, total - used - idle, "state", "unavailable");
}

static Capacity in_service(const Census *census)
{
    Capacity sum = CAPACITY__INIT;
    for (size_t i = 0; i < census->n_by_state; i++) {
        const Capacity *nodes = census->by_state[i];
        if (!takes_jobs(nodes))
            continue;
        sum.cpus += nodes->cpus;
        sum.used_cpus += nodes->used_cpus;
        sum.memory_mib += nodes->memory_mib;
        sum.used_memory_mib += nodes->used_memory_mib;
    }
    return sum;
}

static void expose_cpus(struct exposition *page, const Census *census)
{
    Capacity open = in_service(census);
    expose_use(page, (double)census->total->cpus, (double)census->total->used_cpus,
               (double)(open.cpus - open.used_cpus));
}

static void expose_memory(struct exposition *page, const Census *census)
{
    Capacity open = in_service(census);
    expose_use(page, (double)census->total->memory_mib * MIB,
               (double)census->total->used_memory_mib * MIB,
               (double)(open.memory_mib - open.used_memory_mib) * MIB);
}

static void expose_gpu_type(struct exposition *page, const Census__Gpus *gpus)
{
    expose(page, gpus->used, "type", gpus->type, "state", "allocated");
    expose(page, gpus->idle, "type", gpus->type, "state", "idle");
    expose(page, gpus->total - gpus->used - gpus->idle, "type", gpus->type, "state", "unavailable");
}

static void expose_gpus(struct exposition *page, const Census *census)
{
    Census__Gpus rest = CENSUS__GPUS__INIT;
    rest.type = "(other)";
    for (size_t i = 0; i < MIN(census->n_gpus, MAX_GPU_TYPES); i++)
        expose_gpu_type(page, census->gpus[i]);
    for (size_t i = MAX_GPU_TYPES; i < census->n_gpus; i++) {
        rest.total += census->gpus[i]->total;
        rest.used += census->gpus[i]->used;
        rest.idle += census->gpus[i]->idle;
    }
    if (rest.total)
        expose_gpu_type(page, &rest);
}

static void expose_load(struct exposition *page, const Census *census)
{
    expose(page, (double)census->total->load_hundredths / 100, NULL);
}

static void expose_up(struct exposition *page, const Census *census)
{
    if (*census->partition)
        expose(page, census->is_up, NULL);
}

static const struct family {
    const char *name;
    void (*write)(struct exposition *page, const Census *census);
    bool of_jobs, of_nodes;
    const char *help;
} families[] = {
    {"up", expose_up, .help = "Whether the partition takes jobs and starts them."},
    {"jobs", expose_jobs, .of_jobs = true,
     .help = "Jobs by state. An array's tasks count one each."},
    {"pending_cpus", expose_pending_cpus, .of_jobs = true,
     .help = "The least CPUs that pending jobs ask for."},
    {"pending_gpus", expose_pending_gpus, .of_jobs = true,
     .help = "The least GPUs that pending jobs ask for."},
    {"nodes", expose_nodes, .of_nodes = true, .help = "Nodes by state."},
    {"cpus", expose_cpus, .of_nodes = true, .help = "CPUs by state."},
    {"memory_bytes", expose_memory, .of_nodes = true, .help = "Memory by state."},
    {"gpus", expose_gpus, .of_nodes = true, .help = "GPUs by type and state."},
    {"load", expose_load, .of_nodes = true, .help = "The sum of the nodes' load averages."},
};

static void expose_everywhere(const struct exposition *page, const Summary *summary,
                              const struct family *family)
{
    struct exposition own = *page;
    expose_family(&own, family->name, "gauge", family->help);
    family->write(&own, summary->cluster);
    own.prefix = "crane_partition_";
    own.common[0] = "partition";
    expose_family(&own, family->name, "gauge", family->help);
    for (size_t i = 0; i < MIN(summary->n_partitions, MAX_PARTITIONS); i++) {
        own.common[1] = summary->partitions[i]->partition;
        family->write(&own, summary->partitions[i]);
    }
}

void expose_censuses(struct exposition *page, const Summary *summary)
{
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        if (!(families[i].of_jobs && summary->only_own_jobs) &&
            !(families[i].of_nodes && summary->hides_nodes))
            expose_everywhere(page, summary, &families[i]);
    }
}
