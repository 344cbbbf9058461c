#include "ctld/policy/actions.h"

#include <signal.h>
#include <string.h>

#include "ctld/policy/crontab.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/het/life.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/rank/reorder.h"
#include "ctld/policy/reason.h"
#include "ctld/policy/rights.h"
#include "ctld/policy/submit.h"
#include "proto/status.h"

struct act {
    struct policy *policy;
    const struct caller *caller;
    const ActOnJobs *request;
    const struct job *job;
};

bool actions_check_owner(const struct caller *caller, const struct job *job, GError **error)
{
    return caller->uid == job->uid || caller_manages(caller, job) ||
           refuse(error, STATUS__NOT_OWNER, "job %u is another user's", job->id);
}

static bool check_unfinished(const struct job *job, GError **error)
{
    return !job_state_is_final(job->progress.state) ||
           refuse(error, STATUS__JOB_FINISHED, "job %u has ended", job->id);
}

static bool check_started(const struct job *job, GError **error)
{
    return check_unfinished(job, error) &&
           (job->progress.state != JOB_STATE__PENDING ||
            refuse(error, STATUS__JOB_PENDING, "job %u has not started", job->id));
}

static bool check_admin(const struct caller *caller, const char *what, GError **error)
{
    return caller_is_operator(caller) ||
           refuse(error, STATUS__NOT_ADMIN, "only an administrator may %s", what);
}

bool actions_check_unrestricted(const struct policy *policy, const struct caller *caller,
                                const char *what, GError **error)
{
    return !site_policy(policy)->owners_restricted || check_admin(caller, what, error);
}

static bool cancel(const struct act *act, GError **error)
{
    const struct job *job = act->job;
    struct ending ending = {JOB_STATE__CANCELLED, .by = act->caller->uid};
    if (!check_unfinished(job, error) ||
        !crontab_check_cancel(act->policy->state, job, act->request, error) ||
        (job->components && !het_check_cancel(act->policy->state, job, error)))
        return false;
    if (job_holds_nodes(job)) {
        emit_stopping(act->policy, job, ending, NULL);
    } else {
        ending.reason = reason_of(act->policy, job);
        emit_ended(act->policy, job, ending, NULL);
    }
    return true;
}

static bool check_signal(const struct act *act, GError **error)
{
    if (act->request->signal >= NSIG)
        return refuse(error, STATUS__MALFORMED, "there is no signal %u", act->request->signal);
    if (job_is_guest(act->job))
        return refuse(error, STATUS__UNSUPPORTED, "another system runs job %u", act->job->id);
    /* A SIGCONT would set it running with its clock stopped, on CPUs that it has given up. */
    if (act->job->progress.state == JOB_STATE__SUSPENDED && act->request->signal != SIGKILL)
        return refuse(error, STATUS__JOB_SUSPENDED, "job %u is suspended", act->job->id);
    return check_started(act->job, error);
}

static bool check_notice(const struct act *act, GError **error)
{
    return check_started(act->job, error);
}

static bool hold(const struct act *act, GError **error)
{
    const struct job *job = act->job;
    bool by_admin = act->request->action != ACT_ON_JOBS__ACTION__HOLD_AS_USER &&
                    act->caller->uid != job->uid && caller_is_operator(act->caller);
    if (!check_unfinished(job, error) || !crontab_check_changeable(act->policy->state, job, error))
        return false;
    if (job->progress.hold != HOLD__ADMIN_HOLD || caller_is_operator(act->caller))
        emit_held(act->policy, job, by_admin ? HOLD__ADMIN_HOLD : HOLD__USER_HOLD);
    return true;
}

static bool release(const struct act *act, GError **error)
{
    if (!check_unfinished(act->job, error) ||
        (!act->job->progress.hold &&
         !crontab_check_changeable(act->policy->state, act->job, error)) ||
        (act->job->progress.hold == HOLD__ADMIN_HOLD &&
         !check_admin(act->caller, "release a job that an administrator holds", error)))
        return false;
    emit_held(act->policy, act->job, HOLD__NOT_HELD);
    return true;
}

static void pause_for(const struct act *act, bool is_paused, Suspension cause)
{
    JobPaused paused = JOB_PAUSED__INIT;
    paused.job = act->job->id;
    paused.paused = is_paused;
    paused.cause = cause;
    emit(act->policy, &RECORD(PAUSED, paused, &paused));
}

/* A job that the scheduler has set aside is refused: resuming it would put two on its CPUs. */
static bool stop_in_place(const struct act *act, GError **error)
{
    const struct job *job = act->job;
    if (job->progress.state == JOB_STATE__PENDING)
        return hold(act, error);
    if (!check_unfinished(job, error) ||
        !actions_check_unrestricted(act->policy, act->caller, "stop a running job", error))
        return false;
    if (job->progress.state == JOB_STATE__SUSPENDED && !job_is_stopped(job))
        return refuse(error, STATUS__JOB_SUSPENDED, "job %u is suspended already", job->id);
    bool by_admin = act->caller->uid != job->uid && caller_is_operator(act->caller);
    if (!job_is_stopped(job))
        pause_for(act, true,
                  by_admin ? SUSPENSION__STOPPED_BY_ADMIN : SUSPENSION__STOPPED_BY_OWNER);
    return true;
}

static bool resume_in_place(const struct act *act, GError **error)
{
    const struct job *job = act->job;
    if (job->progress.state == JOB_STATE__PENDING && job->progress.hold)
        return release(act, error);
    if (!check_unfinished(job, error))
        return false;
    if (job->progress.state != JOB_STATE__SUSPENDED || job_is_set_aside(job))
        return refuse(error, STATUS__JOB_NOT_SUSPENDED, "nobody has stopped job %u", job->id);
    if (job->placement->suspension != SUSPENSION__STOPPED_BY_OWNER &&
        !check_admin(act->caller, "resume a job that an administrator stopped", error))
        return false;
    pause_for(act, false, SUSPENSION__BY_ADMIN);
    return true;
}

static bool set_paused(const struct act *act, GError **error)
{
    const struct job *job = act->job;
    bool pauses = act->request->action == ACT_ON_JOBS__ACTION__SUSPEND;
    if (job_is_guest(job) && job_holds_nodes(job))
        return refuse(error, STATUS__UNSUPPORTED, "another system runs job %u, and cannot pause it",
                      job->id);
    if (act->request->in_place)
        return pauses ? stop_in_place(act, error) : resume_in_place(act, error);
    if ((!caller_manages(act->caller, job) &&
         !check_admin(act->caller, "suspend or resume a job", error)) ||
        !check_started(job, error))
        return false;
    if (pauses && !job_holds_cpus(job))
        return refuse(error, STATUS__JOB_NOT_RUNNING, "job %u is suspended already", job->id);
    if (!pauses && job->progress.state != JOB_STATE__SUSPENDED)
        return refuse(error, STATUS__JOB_NOT_SUSPENDED, "job %u is not suspended", job->id);
    pause_for(act, pauses, SUSPENSION__BY_ADMIN);
    return true;
}

static bool requeue(const struct act *act, GError **error)
{
    const struct job *job = act->job;
    struct ending ending = {JOB_STATE__PENDING, .by = act->caller->uid, .hold = job->progress.hold};
    if (act->request->action == ACT_ON_JOBS__ACTION__REQUEUE_HELD &&
        ending.hold != HOLD__ADMIN_HOLD)
        ending.hold = act->request->special_exit ? HOLD__EXIT_HOLD : HOLD__REQUEUE_HOLD;
    if (act->request->skip_ended && job_state_is_final(job->progress.state))
        return true;
    if (job_spec(job)->requeue == CHOICE__NO && !(act->request->regardless && job_has_script(job)))
        return refuse(error, STATUS__REQUEUE_DISABLED, "job %u may not be requeued", job->id);
    if (job->progress.state == JOB_STATE__PENDING)
        return refuse(error, STATUS__JOB_PENDING, "job %u is in the queue already", job->id);
    if (job->component && !job_component(act->policy->state, job, 0))
        return refuse(error, STATUS__JOB_FINISHED, "the leader of job %u is forgotten", job->id);
    /* Tasks that ended without starting have been counting as one job. */
    if (job_is_array_rest(job) &&
        !submit_check_room(act->policy, ranges_size(RANGES_OF(job->array->pending)) - 1, error))
        return false;
    if (job_holds_nodes(job))
        emit_stopping(act->policy, job, ending, NULL);
    else
        emit_ended(act->policy, job, ending, NULL);
    return true;
}

static bool competes_with(const struct job *other, const struct job *job)
{
    return other != job && other->uid == job->uid && job_is_waiting(other) &&
           !job_spec(other)->priority &&
           strcmp(job_spec(other)->partitions[0], job_spec(job)->partitions[0]) == 0 &&
           strcmp(job_spec(other)->account, job_spec(job)->account) == 0 &&
           strcmp(job_spec(other)->qos, job_spec(job)->qos) == 0;
}

/* How far the owner's best job must fall to be behind this one. */
static int64_t step_to_top(struct policy *policy, const struct job *job)
{
    int64_t rank = job_rank(policy, job), step = 0;
    FOR_EACH_JOB (other, policy->state->jobs) {
        int64_t lead = competes_with(other, job) ? job_rank(policy, other) - rank : -1;
        if (lead > 0 || (lead == 0 && job_compare_age(other, job) < 0))
            step = MAX(step, lead + 1);
    }
    return step;
}

/* The owner's other jobs step back together: they keep their order, and no other user's job loses
 * its place. */
static bool put_on_top(const struct act *act, GError **error)
{
    struct policy *policy = act->policy;
    uint32_t position = act->request->position;
    if (!site_policy(policy)->users_may_top &&
        !(position ? actions_check_unrestricted(policy, act->caller, "reorder jobs", error)
                   : check_admin(act->caller, "reorder jobs", error)))
        return false;
    if (position && !check_unfinished(act->job, error))
        return false;
    if (!job_is_waiting(act->job))
        return refuse(error, STATUS__JOB_NOT_PENDING, "job %u is not pending", act->job->id);
    if (position)
        return reorder_job(policy, act->caller, act->job, position, act->request->from_bottom,
                           error);
    int64_t step = step_to_top(policy, act->job);
    FOR_EACH_JOB (other, policy->state->jobs) {
        if (!step || !competes_with(other, act->job))
            continue;
        JobSpec spec = job_whole_spec(other);
        spec.nice = (int32_t)MIN(spec.nice + step, INT32_MAX);
        emit_changed(policy, other, &spec, false);
    }
    return true;
}

bool actions_apply(struct policy *policy, const struct caller *caller, const ActOnJobs *act,
                   const struct job *job, GError **error)
{
    static bool (*const actions[])(const struct act *, GError **) = {
        [ACT_ON_JOBS__ACTION__CANCEL] = cancel,
        [ACT_ON_JOBS__ACTION__SIGNAL] = check_signal,
        [ACT_ON_JOBS__ACTION__HOLD] = hold,
        [ACT_ON_JOBS__ACTION__HOLD_AS_USER] = hold,
        [ACT_ON_JOBS__ACTION__RELEASE] = release,
        [ACT_ON_JOBS__ACTION__SUSPEND] = set_paused,
        [ACT_ON_JOBS__ACTION__RESUME] = set_paused,
        [ACT_ON_JOBS__ACTION__REQUEUE] = requeue,
        [ACT_ON_JOBS__ACTION__REQUEUE_HELD] = requeue,
        [ACT_ON_JOBS__ACTION__TOP] = put_on_top,
        [ACT_ON_JOBS__ACTION__NOTIFY] = check_notice,
    };
    if ((size_t)act->action >= G_N_ELEMENTS(actions))
        return refuse(error, STATUS__UNSUPPORTED, "this controller does not know that action");
    return actions_check_owner(caller, job, error) &&
           actions[act->action](&(struct act){policy, caller, act, job}, error);
}

void actions_drop_tasks(struct policy *policy, const struct caller *caller,
                        const struct array *array, struct ranges tasks)
{
    TasksDropped dropped = TASKS_DROPPED__INIT;
    dropped.array = array->info.id;
    dropped.by = caller->uid;
    ranges_lend(&dropped, tasks, tasks);
    emit(policy, &RECORD(DROPPED, dropped, &dropped));
}
