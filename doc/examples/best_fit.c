/* A policy plug-in for Crane: see crane-plugins(7). A job on one node gets the fullest that has
 * room for it, which keeps empty nodes for large jobs.
 *
 *     cc -shared -fPIC -O2 -o best_fit.so best_fit.c
 *     crane sim --conf slurm.conf --policy configured,best_fit.so
 */
#include <crane/policy.h>

/* A job whose tasks may spread is also offered nodes with room for only some of them. */
static int has_room(const struct crane_node *node, const struct crane_job *job)
{
    return node->free_cpus >= job->cpus && node->free_memory_mib >= job->memory_mib &&
           node->free_gpus >= job->gpus;
}

static size_t choose(const struct crane_job *job, const struct crane_node *nodes, size_t count,
                     uint32_t *chosen)
{
    if (job->nodes > 1)
        return 0;
    uint32_t fullest = 0;
    for (uint32_t i = 1; i < count; i++) {
        if (has_room(&nodes[i], job) && nodes[i].free_cpus < nodes[fullest].free_cpus)
            fullest = i;
    }
    chosen[0] = fullest;
    return 1;
}

const struct crane_policy crane_policy = {CRANE_POLICY_VERSION, .choose = choose};
