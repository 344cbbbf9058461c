#include "ctld/policy/preempt/rules.h"

#include "ctld/policy/rank/priority.h"

enum {
    MAX_RANK = 8,
    LEAVING_SLACK_SECONDS = 60, /* after SIGKILL */
};

const PreemptPolicy *rules_of(const struct state *state)
{
    static const PreemptPolicy none = PREEMPT_POLICY__INIT;
    const PreemptPolicy *rules = state->cluster->policy->preemption;
    return rules ? rules : &none;
}

static bool is_by_qos(const struct state *state)
{
    return rules_of(state)->order == PREEMPT_POLICY__ORDER__BY_QOS;
}

/* The length of the longest chain of preemption that starts at it, found a step at a time. */
uint32_t rules_rank(const struct state *state, const struct qos *top)
{
    g_autoptr(GPtrArray) step = g_ptr_array_new();
    g_ptr_array_add(step, (void *)top);
    uint32_t rank = 0;
    for (; rank < MAX_RANK; rank++) {
        g_autoptr(GPtrArray) above = g_steal_pointer(&step);
        step = g_ptr_array_new();
        for (size_t i = 0; i < above->len; i++) {
            const Qos *qos = ((const struct qos *)above->pdata[i])->config;
            for (size_t k = 0; k < qos->n_preempts; k++) {
                struct qos *below = state_qos(state, qos->preempts[k]);
                if (below && below->config != qos && !g_ptr_array_find(step, below, NULL))
                    g_ptr_array_add(step, below);
            }
        }
        if (!step->len)
            break;
    }
    return rank;
}

static const PartitionConfig *partition_of(const struct state *state, const struct job *job)
{
    static const PartitionConfig gone = PARTITION_CONFIG__INIT;
    const struct partition *partition = state_partition(state, job->placement->partition);
    return partition ? partition->config : &gone;
}

static const Qos *qos_of(const struct state *state, const struct job *job)
{
    static const Qos none = QOS__INIT;
    const struct qos *qos = job_qos(state, job);
    return qos ? qos->config : &none;
}

uint32_t rules_class(const struct state *state, const struct job *job)
{
    if (is_by_qos(state))
        return job_spec(job)->qos_id;
    const struct partition *partition = state_partition(state, job->placement->partition);
    return partition ? partition->index : state->partitions->len;
}

static bool preempts_within(const struct state *state, const Qos *qos)
{
    return is_by_qos(state) && qos->id && (rules_of(state)->within || qos->preempts_within);
}

static PreemptMode or_cluster_mode(const struct state *state, PreemptMode mode)
{
    mode = mode ? mode : rules_of(state)->mode;
    return mode ? mode : PREEMPT_MODE__PREEMPT_NEVER;
}

bool rules_threaten_class(const struct state *state, const struct entry *preemptor, uint32_t class)
{
    if (!is_by_qos(state)) {
        const struct partition *theirs =
            class < state->partitions->len ? state->partitions->pdata[class] : NULL;
        return theirs && theirs->config->tier < preemptor->shape->outline.partition->config->tier &&
               or_cluster_mode(state, theirs->config->preempt_mode) != PREEMPT_MODE__PREEMPT_NEVER;
    }
    const Qos *qos = qos_of(state, preemptor->job);
    for (size_t i = 0; class != qos->id && i < qos->n_preempts; i++) {
        if (qos->preempts[i] == class)
            return true;
    }
    return class == qos->id && preempts_within(state, qos);
}

bool rules_threaten_any(const struct state *state, const struct entry *preemptor)
{
    const Qos *qos = qos_of(state, preemptor->job);
    for (uint32_t index = 0; !is_by_qos(state) && index < state->partitions->len; index++) {
        if (rules_threaten_class(state, preemptor, index))
            return true;
    }
    return is_by_qos(state) && (qos->n_preempts || preempts_within(state, qos));
}

static PreemptMode configured_mode(const struct state *state, const struct job *job)
{
    static const PreemptMode of_qos[] = {
        [QOS__PREEMPT_MODE__CANCEL] = PREEMPT_MODE__PREEMPT_CANCEL,
        [QOS__PREEMPT_MODE__REQUEUE] = PREEMPT_MODE__PREEMPT_REQUEUE,
        [QOS__PREEMPT_MODE__SUSPEND] = PREEMPT_MODE__PREEMPT_SUSPEND,
    };
    if (!is_by_qos(state))
        return or_cluster_mode(state, partition_of(state, job)->preempt_mode);
    size_t own = qos_of(state, job)->preempt_mode;
    return or_cluster_mode(state, of_qos[own < G_N_ELEMENTS(of_qos) ? own : 0]);
}

PreemptMode rules_mode(const struct state *state, const struct job *job)
{
    PreemptMode mode = configured_mode(state, job);
    if (mode == PREEMPT_MODE__PREEMPT_SUSPEND && job->components)
        return PREEMPT_MODE__PREEMPT_NEVER;
    if (mode == PREEMPT_MODE__PREEMPT_SUSPEND && job_is_guest(job))
        return PREEMPT_MODE__PREEMPT_CANCEL;
    bool may_requeue = choice_resolve(job_spec(job)->requeue, state->cluster->policy->requeue);
    return mode == PREEMPT_MODE__PREEMPT_REQUEUE && !may_requeue ? PREEMPT_MODE__PREEMPT_CANCEL
                                                                 : mode;
}

uint32_t rules_grace(const struct state *state, const struct job *job)
{
    return is_by_qos(state) ? qos_of(state, job)->grace_time : partition_of(state, job)->grace_time;
}

static uint32_t exempt_time(const struct state *state, const struct job *job)
{
    const Qos *own = qos_of(state, job);
    const char *name = partition_of(state, job)->qos;
    const struct qos *partitions = *name ? state_qos_named(state, name) : NULL;
    if (partitions && partitions->config->has_exempt_time &&
        !(own->over_partition_qos && own->has_exempt_time))
        return partitions->config->exempt_time;
    return own->has_exempt_time ? own->exempt_time : rules_of(state)->exempt_time;
}

int64_t rules_eligible_time(const struct state *state, const struct job *job)
{
    bool is_suspended = configured_mode(state, job) == PREEMPT_MODE__PREEMPT_SUSPEND;
    return job->progress.start_time + (is_suspended ? 0 : exempt_time(state, job));
}

/* Only a higher tier keeps a job suspended; within a partition, jobs take turns. */
static bool may_suspend(const struct state *state, const struct entry *preemptor,
                        const struct job *job)
{
    const PartitionConfig *own = preemptor->shape->outline.partition->config;
    const PartitionConfig *theirs = partition_of(state, job);
    return job_holds_cpus(job) && (own == theirs || own->tier > theirs->tier);
}

static int64_t time_for_part(const struct policy *policy, const struct entry *preemptor,
                             const struct job *job)
{
    const struct state *state = policy->state;
    uint32_t class = rules_class(state, job), exempt = rules_of(state)->exempt_priority;
    PreemptMode mode = rules_mode(state, job);
    if (!rules_threaten_class(state, preemptor, class) || mode == PREEMPT_MODE__PREEMPT_NEVER ||
        (mode == PREEMPT_MODE__PREEMPT_SUSPEND && !may_suspend(state, preemptor, job)) ||
        (exempt && job_rank(policy, job) >= exempt))
        return TIME_NEVER;
    bool is_peer = is_by_qos(state) && class == job_spec(preemptor->job)->qos_id;
    if (is_peer && job_rank(policy, job) >= entry_rank(policy, preemptor))
        return TIME_NEVER;
    return rules_eligible_time(state, job);
}

int64_t rules_preempt_time(const struct policy *policy, const struct entry *preemptor,
                           const struct job *job)
{
    int64_t time = time_for_part(policy, preemptor, job);
    for (uint32_t i = 0; time != TIME_NEVER && i < job->components; i++) {
        const struct job *part = job_component(policy->state, job, i);
        int64_t own = part && job_holds_nodes(part) ? time_for_part(policy, preemptor, part) : 0;
        time = MAX(time, own);
    }
    return time;
}

bool rules_follow_priority(const struct state *state, const struct entry *preemptor)
{
    return rules_of(state)->exempt_priority ||
           preempts_within(state, qos_of(state, preemptor->job));
}

static uint64_t cpus_of_whole(const struct state *state, const struct job *job)
{
    uint64_t cpus = job->components ? 0 : job->placement->allocation->cpus;
    for (uint32_t i = 0; i < job->components; i++) {
        const struct job *part = job_component(state, job, i);
        cpus += part && job_holds_nodes(part) ? part->placement->allocation->cpus : 0;
    }
    return cpus;
}

uint64_t rules_loss(const struct policy *policy, const struct job *job)
{
    const struct state *state = policy->state;
    bool keeps_work = rules_mode(state, job) == PREEMPT_MODE__PREEMPT_SUSPEND;
    if (job_is_leaving(job) || (keeps_work && job->progress.state == JOB_STATE__SUSPENDED))
        return 0;
    uint64_t seconds = (uint64_t)job_run_time(job, policy->now) + 1;
    if (rules_of(state)->youngest_first)
        return seconds;
    return cpus_of_whole(state, job) * (keeps_work ? 1 : seconds);
}

bool rules_owe_warning(const struct state *state, const struct job *job)
{
    const Warning *warning = job_spec(job)->warning;
    return rules_of(state)->sends_warning && warning && warning->signal && !job->progress.warned;
}

int64_t rules_overdue_time(const struct state *state, const struct job *job)
{
    const LaunchPolicy *launch = state->cluster->launch;
    return job_planned_end(job) + (launch ? launch->kill_wait : 0) + LEAVING_SLACK_SECONDS;
}
