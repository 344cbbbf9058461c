#include "compat/slurm/requests/job_kill.h"

#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/results.h"
#include "compat/slurm/syntax/job_ref.h"
#include "compat/slurm/syntax/user.h"

enum {
    ANY_STATE = 12,
};

bool job_kill_send(CraneClient *client, JobFilter filter, uint16_t signal, uint16_t flags,
                   GPtrArray *results, GError **error)
{
    SignalTarget target = flags & WIRE_KILL_FLAG_FULL_JOB    ? SIGNAL_TARGET__EVERYTHING
                          : flags & WIRE_KILL_FLAG_JOB_BATCH ? SIGNAL_TARGET__SCRIPT
                                                             : SIGNAL_TARGET__STEPS;
    return jobs_signal(client, filter, signal, target, flags & WIRE_KILL_FLAG_CRON, results, error);
}

uint32_t job_kill_code(Status status)
{
    return status == STATUS__JOB_PENDING ? WIRE_ERROR_TRANSITION_STATE_NO_UPDATE
                                         : (uint32_t)slurm_status_number(status);
}

uint32_t job_kill_outcome(const GPtrArray *results)
{
    Status outcome = STATUS__NO_SUCH_JOB;
    for (guint i = 0; i < results->len; i++)
        outcome = signal_status_merge(outcome, ((JobResults__Result *)results->pdata[i])->status);
    return job_kill_code(outcome);
}

static bool add_owner(Arena *arena, const struct wire_request_kill_jobs *request, JobFilter *filter,
                      GError **error)
{
    const struct passwd *user = request->user_name ? slurm_user_find(request->user_name) : NULL;
    if (user)
        arena_append(arena, filter, uids, user->pw_uid);
    return user || !request->user_name || wire_refuse_bare(error, WIRE_ERROR_USER_ID_UNKNOWN);
}

static bool add_jobs(Arena *arena, const struct wire_request_kill_jobs *request, JobFilter *filter,
                     GError **error)
{
    for (size_t i = 0; i < request->n_jobs_array; i++) {
        const char *text = request->jobs_array[i];
        JobRef *ref = text ? slurm_job_ref_parse(arena, text) : NULL;
        if (!ref)
            return wire_refuse_bare(error, WIRE_ERROR_INVALID_JOB_ID);
        arena_append(arena, filter, jobs, ref);
    }
    return true;
}

#define ADD_NAME(field, text)                                   \
    do {                                                        \
        if (text)                                               \
            arena_append(arena, filter, field, (char *)(text)); \
    } while (0)

bool job_kill_filter(Arena *arena, const struct wire_request_kill_jobs *request, JobFilter *filter,
                     GError **error)
{
    job_filter__init(filter);
    ADD_NAME(accounts, request->account);
    ADD_NAME(names, request->job_name);
    ADD_NAME(partitions, request->partition);
    ADD_NAME(qos, request->qos);
    ADD_NAME(reservations, request->reservation);
    ADD_NAME(wckeys, request->wckey);
    filter->nodes = request->nodelist ? (char *)request->nodelist : "";
    for (JobState state = 0; request->state < ANY_STATE && state <= JOB_STATE__PREEMPTED; state++)
        if (wire_job_state(state) == request->state)
            filter->states = 1U << state;
    if (!add_owner(arena, request, filter, error) || !add_jobs(arena, request, filter, error))
        return false;
    bool is_state_known = request->state >= ANY_STATE || filter->states;
    return (is_state_known && job_filter__get_packed_size(filter)) ||
           wire_refuse_bare(error, WIRE_ERROR_SIGNAL_JOBS_INVALID);
}
