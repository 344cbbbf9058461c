#include "ctld/policy/move.h"

#include "ctld/policy/actions.h"
#include "ctld/policy/admit.h"
#include "ctld/policy/billing.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/rights.h"
#include "ctld/policy/validate.h"
#include "proto/status.h"

static bool has_nodes(const struct state *state, const struct partition *partition,
                      const struct job *job)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    state_collect_nodes(state, job->placement->allocation->nodes, nodes);
    for (size_t i = 0; i < nodes->len; i++) {
        if (!g_ptr_array_find(partition->nodes, nodes->pdata[i], NULL))
            return false;
    }
    return true;
}

static bool move_started(struct policy *policy, const struct job *job, char *name, GError **error)
{
    if (!has_nodes(policy->state, state_partition(policy->state, name), job))
        return refuse(error, STATUS__NODES_OUTSIDE_PARTITION, "partition %s lacks a node of job %u",
                      name, job->id);
    if (job->placement->shares_cpus || job_is_set_aside(job))
        return refuse(error, STATUS__UNSUPPORTED, "job %u shares its CPUs with others", job->id);
    JobSpec spec = job_whole_spec(job);
    spec.partitions = &name;
    spec.n_partitions = 1;
    JobChanged changed = JOB_CHANGED__INIT;
    changed.job = job->id;
    changed.spec = &spec;
    changed.requested = billing_of_spec(policy, &spec);
    changed.moves = true;
    emit(policy, &RECORD(CHANGED, changed, &changed));
    return true;
}

bool move_job(struct policy *policy, const struct caller *caller, const struct job *job,
              char *partition, GError **error)
{
    bool started = job_holds_nodes(job);
    if (job->progress.completing)
        return refuse(error, STATUS__JOB_IN_TRANSITION, "job %u is still being requeued", job->id);
    if (started && !actions_check_unrestricted(policy, caller, "move a running job", error))
        return false;
    JobSpec spec = job_whole_spec(job);
    Resources resources = *spec.resources;
    spec.resources = &resources;
    spec.partitions = (char *[]){partition};
    spec.n_partitions = 1;
    if (started)
        spec.time_limit = job_time_limit(job);
    struct admission admission = {caller,
                                  .refuse_over_limits = true,
                                  .lenient = true,
                                  .check_access = !caller_is_operator(caller),
                                  .check_standing = true,
                                  .changed_job = job};
    if (!validate_spec(&spec, error) || !admit_spec(policy, &spec, &admission, error))
        return false;
    if (started)
        return move_started(policy, job, spec.partitions[0], error);
    emit_changed(policy, job, &spec, false);
    return true;
}
