/* Requests about job groups, readings and dependencies. */
#include <string.h>

#include "ctld/policy/depend.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/job_groups.h"
#include "ctld/policy/place/readings.h"
#include "ctld/policy/rights.h"
#include "ctld/server/handlers.h"
#include "ctld/server/room.h"
#include "ctld/server/selection.h"
#include "ctld/state/job_groups.h"
#include "model/expression.h"
#include "proto/status.h"

enum {
    PAGE_JOB_GROUPS = 1024
};

bool handle_change_job_group(struct server *server, struct call *call, GError **error)
{
    return room_check(server, 0, error) &&
           job_groups_change(server->policy, &call->caller, call->request->change_job_group, error);
}

bool handle_list_job_groups(struct server *server, struct call *call, GError **error G_GNUC_UNUSED)
{
    bool sees_all = !site_policy(server->policy)->private_jobs || caller_is_operator(&call->caller);
    JobGroupPage *page = arena_message(call->arena, &job_group_page__descriptor);
    for (JobGroup *group = state_next_job_group(server->state, call->request->list_job_groups);
         group && page->n_groups < PAGE_JOB_GROUPS;
         group = state_next_job_group(server->state, group->path)) {
        if (sees_all || group->uid == call->caller.uid || group->uid == 0)
            arena_append(call->arena, page, groups, group);
    }
    call->reply.result_case = REPLY__RESULT_JOB_GROUPS;
    call->reply.job_groups = page;
    return true;
}

bool handle_report_readings(struct server *server, struct call *call, GError **error)
{
    const Readings *report = call->request->report_readings;
    if (!call->caller.is_admin)
        return refuse(error, STATUS__NOT_ADMIN, "only an administrator may report readings");
    if (*report->node && !state_node(server->state, report->node))
        return refuse(error, STATUS__NO_SUCH_NODE, "there is no node %s", report->node);
    for (size_t i = 0; i < report->n_values; i++) {
        if (i == MAX_READINGS || strlen(report->values[i]->name) > MAX_READING_NAME_BYTES)
            return refuse(error, STATUS__TOO_LARGE,
                          "a report may have %d values, with names of %d bytes", MAX_READINGS,
                          MAX_READING_NAME_BYTES);
    }
    if (readings_take(server->policy->readings, report))
        emit_note_release(server->policy);
    return true;
}

static bool may_see_targets(const struct server *server, struct call *call, GError **error)
{
    const Dependency *dependency = call->request->judge;
    for (size_t i = 0; i < dependency->n_terms; i++) {
        const struct job *job = state_job(server->state, dependency->terms[i]->job);
        if (job && !selection_may_see(server, &call->caller, job))
            return refuse(error, STATUS__NOT_OWNER, "job %u is another user's", job->id);
    }
    return true;
}

bool handle_judge(struct server *server, struct call *call, GError **error)
{
    const Dependency *dependency = call->request->judge;
    const char *subject = "";
    if (!dependency_is_valid(dependency))
        return refuse(error, STATUS__BAD_DEPENDENCY, "the dependency is malformed or too deep");
    if (!may_see_targets(server, call, error))
        return false;
    if (!depend_check_known(server->policy, dependency, &subject, error)) {
        call->reply.subject = (char *)subject;
        return false;
    }
    call->reply.result_case = REPLY__RESULT_VERDICT;
    call->reply.verdict = depend_judge(server->policy, dependency);
    return true;
}
