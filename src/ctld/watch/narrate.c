#include "ctld/watch/narrate.h"

#include "ctld/state/loans.h"
#include "ctld/state/query.h"

static void begin(struct story *story, ClusterEvent__Kind kind)
{
    story->event = (ClusterEvent)CLUSTER_EVENT__INIT;
    story->event.kind = kind;
    story->association = 0;
}

static void take_spec(struct story *story, const JobSpec *spec)
{
    story->job.name = spec->name;
    story->job.account = spec->account;
    story->job.partitions = spec->partitions;
    story->job.n_partitions = spec->n_partitions;
    story->association = spec->association_id;
}

static void take_placement(struct story *story, Placement *placement)
{
    story->job.partitions = &placement->partition;
    story->job.n_partitions = 1;
    story->job.nodes = placement->allocation->nodes;
}

static void take_tasks(struct story *story, const struct array *array, bool is_task, uint32_t task)
{
    struct ranges own = {story->own_task, G_N_ELEMENTS(story->own_task)};
    story->own_task[0] = story->own_task[1] = task;
    story->job.array_id = array->info.id;
    ranges_lend(&story->job, tasks, is_task ? own : RANGES_OF(array->pending));
}

static void begin_job(struct story *story, ClusterEvent__Kind kind, const Progress *progress)
{
    begin(story, kind);
    story->event.job = &story->job;
    story->job = (ClusterEvent__Job)CLUSTER_EVENT__JOB__INIT;
    story->job.state = progress->state;
    story->job.restarts = progress->attempt;
    story->job.held = progress->hold != HOLD__NOT_HELD;
}

/* The job as it is now, for the caller to add what the record changes. */
static void tell_job(struct story *story, ClusterEvent__Kind kind, const struct job *job)
{
    begin_job(story, kind, &job->progress);
    story->job.id = job->id;
    story->job.uid = job->uid;
    take_spec(story, job_spec(job));
    story->job.name = job_name(job);
    if (job->placement)
        take_placement(story, job->placement);
    if (job->array)
        take_tasks(story, job->array, !job_is_array_rest(job), job->task);
}

static void tell_submission(struct story *story, const struct state *state, const JobImage *image)
{
    begin_job(story, CLUSTER_EVENT__KIND__JOB_SUBMITTED, image->progress);
    story->job.id = image->id;
    story->job.uid = image->uid;
    take_spec(story, image->spec);
    if (image->array_id)
        take_tasks(story, state_array(state, image->array_id), image->is_task, image->task);
}

static void tell_start(struct story *story, const struct state *state, const JobStarted *started)
{
    tell_job(story, CLUSTER_EVENT__KIND__JOB_STARTED, state_job(state, started->job));
    story->job.state = JOB_STATE__RUNNING;
    take_placement(story, started->placement);
}

static void tell_stop(struct story *story, const struct state *state, const JobStopping *stopping)
{
    tell_job(story, CLUSTER_EVENT__KIND__JOB_STOPPING, state_job(state, stopping->job));
    story->job.state = stopping->state;
    story->job.reason = stopping->reason;
}

static void tell_end(struct story *story, const struct state *state, const JobEnded *ended)
{
    const struct job *job = state_job(state, ended->job);
    const Outcome *outcome = ended->outcome ? ended->outcome : job->outcome;
    bool requeues = ended->state == JOB_STATE__PENDING;
    tell_job(story, requeues ? CLUSTER_EVENT__KIND__JOB_REQUEUED : CLUSTER_EVENT__KIND__JOB_ENDED,
             job);
    story->job.state = ended->state;
    story->job.reason = ended->reason;
    story->job.restarts += requeues;
    story->job.held = requeues && ended->hold != HOLD__NOT_HELD;
    if (!job->placement || !outcome)
        return;
    story->job.has_exited = true;
    story->job.exit_code = outcome->exit_code;
    story->job.signal = outcome->signal;
}

static void tell_drop(struct story *story, const struct state *state, const TasksDropped *dropped)
{
    tell_job(story, CLUSTER_EVENT__KIND__JOB_ENDED, state_array(state, dropped->array)->rest);
    story->job.state = JOB_STATE__CANCELLED;
    story->job.held = false;
    ranges_lend(&story->job, tasks, RANGES(dropped, tasks));
}

static void tell_pause(struct story *story, const struct state *state, const JobPaused *paused)
{
    tell_job(story,
             paused->paused ? CLUSTER_EVENT__KIND__JOB_SUSPENDED : CLUSTER_EVENT__KIND__JOB_RESUMED,
             state_job(state, paused->job));
    story->job.state = paused->paused ? JOB_STATE__SUSPENDED : JOB_STATE__RUNNING;
}

static void tell_hold(struct story *story, const struct state *state, const JobHeld *held)
{
    bool holds = held->hold != HOLD__NOT_HELD;
    tell_job(story, holds ? CLUSTER_EVENT__KIND__JOB_HELD : CLUSTER_EVENT__KIND__JOB_RELEASED,
             state_job(state, held->job));
    story->job.held = holds;
}

static void tell_change(struct story *story, const struct state *state, const JobChanged *changed)
{
    const struct job *job = state_job(state, changed->job);
    tell_job(story, CLUSTER_EVENT__KIND__JOB_CHANGED, job);
    take_spec(story, changed->spec);
    if (job->placement && !changed->moves)
        take_placement(story, job->placement);
}

static ClusterEvent__Node__State state_of(const NodeStatus *status)
{
    static const ClusterEvent__Node__State by_power[] = {
        [POWER__POWERING_DOWN] = CLUSTER_EVENT__NODE__STATE__POWERING_DOWN,
        [POWER__POWERED_DOWN] = CLUSTER_EVENT__NODE__STATE__POWERED_DOWN,
        [POWER__POWERING_UP] = CLUSTER_EVENT__NODE__STATE__POWERING_UP,
    };
    if (status->future)
        return CLUSTER_EVENT__NODE__STATE__FUTURE;
    if (status->reboot == REBOOT__REBOOTING)
        return CLUSTER_EVENT__NODE__STATE__REBOOTING;
    if (status->down)
        return CLUSTER_EVENT__NODE__STATE__DOWN;
    if (status->drain || status->failing || status->invalid || loan_closes_node(status->loan))
        return CLUSTER_EVENT__NODE__STATE__DRAIN;
    if (status->power != POWER__POWERED_UP)
        return by_power[status->power];
    return status->registered ? CLUSTER_EVENT__NODE__STATE__UP
                              : CLUSTER_EVENT__NODE__STATE__UNKNOWN;
}

static void tell_node(struct story *story, const NodeStatus *status)
{
    begin(story, CLUSTER_EVENT__KIND__NODE_CHANGED);
    story->event.node = &story->node;
    story->node = (ClusterEvent__Node)CLUSTER_EVENT__NODE__INIT;
    story->node.name = status->name;
    story->node.state = state_of(status);
    story->node.reason = status->reason;
}

static bool shows(const struct state *state, const NodeStatus *status)
{
    const NodeStatus *old = state_node(state, status->name)->status;
    return state_of(old) != state_of(status) || !g_str_equal(old->reason, status->reason);
}

bool narrate(const struct state *state, const Record *record, struct story *story)
{
    switch (record->what_case) {
    case RECORD__WHAT_JOB:
        tell_submission(story, state, record->job);
        return true;
    case RECORD__WHAT_STARTED:
        tell_start(story, state, record->started);
        return true;
    case RECORD__WHAT_STOPPING:
        tell_stop(story, state, record->stopping);
        return true;
    case RECORD__WHAT_ENDED:
        tell_end(story, state, record->ended);
        return true;
    case RECORD__WHAT_DROPPED:
        tell_drop(story, state, record->dropped);
        return true;
    case RECORD__WHAT_PAUSED:
        tell_pause(story, state, record->paused);
        return true;
    case RECORD__WHAT_HELD:
        tell_hold(story, state, record->held);
        return true;
    case RECORD__WHAT_CHANGED:
        tell_change(story, state, record->changed);
        return true;
    case RECORD__WHAT_NODE_STATUS:
        tell_node(story, record->node_status);
        return shows(state, record->node_status);
    case RECORD__WHAT_NODE_CONFIG:
        tell_node(story, state_node(state, record->node_config->name)->status);
        return true;
    case RECORD__WHAT_CONFIGURED:
    case RECORD__WHAT_PARTITION:
    case RECORD__WHAT_PARTITION_DELETED:
        begin(story, CLUSTER_EVENT__KIND__CLUSTER_CHANGED);
        return true;
    default:
        return false;
    }
}
