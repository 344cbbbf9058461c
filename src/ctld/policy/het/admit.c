#include "ctld/policy/het/admit.h"

#include "ctld/policy/emit.h"
#include "ctld/policy/submit.h"
#include "proto/status.h"
#include "util/message.h"

static void follow_leader(JobSpec *spec, const JobSpec *leader)
{
    spec->kind =
        leader->kind == JOB_SPEC__KIND__ONE_STEP ? leader->kind : JOB_SPEC__KIND__ALLOCATION;
    spec->mail_events = 0;
    /* The leader waits for it on behalf of all. A singleton would wait for its own leader. */
    if (spec->dependency && leader->dependency &&
        message_equal(spec->dependency, leader->dependency))
        spec->dependency = NULL;
}

bool het_admit(const struct policy *policy, Submit *submit, GError **error)
{
    size_t count = submit->n_components + 1;
    if (!submit->spec)
        return refuse(error, STATUS__MALFORMED, "the submission describes no job");
    if (count > MAX_COMPONENTS)
        return refuse(error, STATUS__TOO_LARGE, "the job has %zu components, and the limit is %d",
                      count, MAX_COMPONENTS);
    if (submit->n_array_tasks)
        return refuse(error, STATUS__BAD_ARRAY, "a heterogeneous job cannot be an array");
    if (count > policy->state->nodes->len)
        return refuse(error, STATUS__NEVER_FITS,
                      "each of the %zu components needs nodes of its own, and the cluster has %u",
                      count, policy->state->nodes->len);
    for (size_t i = 0; i < submit->n_components; i++) {
        const Resources *resources = submit->components[i]->resources;
        if (resources && resources->n_licences)
            return refuse(error, STATUS__BAD_LICENCE, "only the first component may have licences");
        follow_leader(submit->components[i], submit->spec);
    }
    return submit_check_room(policy, count, error);
}

uint32_t het_first_id(const struct policy *policy, uint32_t count, GError **error)
{
    const Policy *site = site_policy(policy);
    uint32_t first = MAX(site->first_job_id, 1);
    uint32_t last = site->max_job_id ? site->max_job_id : UINT32_MAX - 1;
    uint32_t id = emit_next_job_id(policy), run = 0;
    for (uint64_t left = (uint64_t)last - first + count; left; left--) {
        run = emit_is_id_taken(policy->state, id) ? 0 : run + 1;
        if (run == count)
            return id + 1 - count;
        run = id == last ? 0 : run;
        id = id == last ? first : id + 1;
    }
    (void)refuse(error, STATUS__TOO_MANY_JOBS, "no %u consecutive job ids are free", count);
    return 0;
}
