#include "ctld/customs/notices.h"

#include "ctld/policy/depend.h"

/* From the state alone, since the policy is in the middle of a change. */
static JobRow describe(const struct state *state, const struct job *job, JobSpec *spec, int64_t now)
{
    const Progress *progress = &job->progress;
    const Placement *placement = job->placement;
    JobRow row = JOB_ROW__INIT;
    row.id = job->id;
    row.uid = job->uid;
    row.gid = job->gid;
    row.spec = spec;
    row.name = row.spec->name;
    row.components = job->components;
    row.component = job->component;
    row.array = job->array ? &job->array->info : NULL;
    row.array_id = job->array ? job->array->info.id : 0;
    row.task = job->task;
    if (job_is_array_rest(job))
        ranges_lend(&row, pending_tasks, RANGES_OF(job->array->pending));
    row.state = progress->state;
    row.reason = progress->reason;
    row.restarts = progress->attempt;
    row.backfilled = progress->backfilled;
    row.worst_step_status = progress->worst_step_status;
    row.term_states = (ProtobufCBinaryData){job_term_count(job), job->term_states};
    row.submit_time = progress->submit_time;
    if (placement || (!progress->hold && depend_state(job) == TERM_STATE__MET))
        row.eligible_time = MAX(progress->eligible_time, job_earliest_start(job));
    row.start_time = progress->start_time;
    row.end_time = progress->end_time;
    row.partition = placement ? placement->partition : row.spec->partitions[0];
    row.time_limit = placement ? job_time_limit(job)
                               : spec_time_limit(row.spec, state_partition(state, row.partition));
    if (!placement)
        return row;
    row.allocation = placement->allocation;
    row.nodes = row.allocation->nodes;
    row.node_count = row.allocation->node_count;
    row.cpus = row.allocation->cpus;
    row.whole_nodes = placement->whole_nodes;
    row.run_time = job_run_time(job, now);
    row.outcome = job->outcome;
    return row;
}

static void list_whole_nodes(const struct state *state, const struct job *leader, GString *out)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    for (uint32_t i = 0; i < leader->components; i++) {
        const struct job *job = job_component(state, leader, i);
        if (job && job->placement)
            state_collect_nodes(state, job->placement->allocation->nodes, nodes);
    }
    nodes_sort_unique(nodes);
    nodes_format(nodes, out);
}

/* `requeued` is the record that is about to requeue it, if any. */
static void tell(struct customs *customs, enum clerk_duty duty, const struct job *job,
                 uint32_t event, const JobEnded *requeued)
{
    const struct server *server = customs->server;
    g_autoptr(GString) whole_nodes = g_string_new(NULL);
    JobSpec spec = job_whole_spec(job);
    JobRow row = describe(server->state, job, &spec, server->policy->now);
    if (requeued) {
        row.state = JOB_STATE__PENDING;
        row.end_time = server->policy->now;
        row.outcome = requeued->outcome;
    }
    if (job->components)
        list_whole_nodes(server->state, job, whole_nodes);
    JobNotice notice = JOB_NOTICE__INIT;
    notice.job = &row;
    notice.event = event;
    notice.whole_nodes = whole_nodes->str;
    notice.time = server->policy->now;
    if (duty == CLERK_MAIL && job->array && !(job_spec(job)->mail_events & MAIL_EACH_TASK) &&
        (event & (MAIL_BEGIN | MAIL_END | MAIL_FAIL | MAIL_REQUEUE)))
        notice.array = &job->array->tally;
    clerk_defer(customs->clerks[duty], &ERRAND(NOTICE, notice, &notice));
}

static bool wants(const struct job *job, uint32_t events)
{
    return (job_spec(job)->mail_events & events) && !job->component;
}

static bool speaks_for_itself(const struct job *job)
{
    return !job->array || wants(job, MAIL_EACH_TASK);
}

static bool keeps_completions(const struct customs *customs)
{
    return *state_customs(customs->server->state)->completion_kind;
}

static void foresee_requeue(struct customs *customs, const JobEnded *ended)
{
    const struct job *job = state_job(customs->server->state, ended->job);
    if (!job_holds_nodes(job))
        return;
    if (keeps_completions(customs))
        tell(customs, CLERK_COMPLETION, job, MAIL_REQUEUE, ended);
    if (wants(job, MAIL_REQUEUE) && (speaks_for_itself(job) || !job->array->tally.any_requeued))
        tell(customs, CLERK_MAIL, job, MAIL_REQUEUE, ended);
}

void notices_foresee(struct customs *customs, const Record *record)
{
    if (record->what_case == RECORD__WHAT_ENDED && record->ended->state == JOB_STATE__PENDING)
        foresee_requeue(customs, record->ended);
    if (record->what_case != RECORD__WHAT_STOPPING ||
        record->stopping->state != JOB_STATE__TIMED_OUT)
        return;
    const struct job *job = state_job(customs->server->state, record->stopping->job);
    if (wants(job, MAIL_TIME_100) && !job->progress.completing)
        tell(customs, CLERK_MAIL, job, MAIL_TIME_100, NULL);
}

static void follow_end(struct customs *customs, const struct job *job)
{
    JobState state = job->progress.state;
    if (keeps_completions(customs))
        tell(customs, CLERK_COMPLETION, job, MAIL_END, NULL);
    if (!wants(job, MAIL_END | MAIL_FAIL) ||
        !(speaks_for_itself(job) || array_has_ended(job->array)))
        return;
    bool failed = speaks_for_itself(job)
                      ? state != JOB_STATE__COMPLETED && state != JOB_STATE__CANCELLED
                      : job->array->tally.any_failed;
    uint32_t event = failed && wants(job, MAIL_FAIL) ? MAIL_FAIL : MAIL_END;
    if (wants(job, event))
        tell(customs, CLERK_MAIL, job, event, NULL);
}

void notices_follow(struct customs *customs, const Record *record)
{
    const struct state *state = customs->server->state;
    if (record->what_case == RECORD__WHAT_STARTED) {
        const struct job *job = state_job(state, record->started->job);
        if (wants(job, MAIL_BEGIN) && (speaks_for_itself(job) || job->array->tally.starts == 1))
            tell(customs, CLERK_MAIL, job, MAIL_BEGIN, NULL);
    } else if (record->what_case == RECORD__WHAT_MILESTONE) {
        const struct job *job = state_job(state, record->milestone->job);
        if (wants(job, record->milestone->event))
            tell(customs, CLERK_MAIL, job, record->milestone->event, NULL);
    } else if (record->what_case == RECORD__WHAT_ENDED &&
               record->ended->state != JOB_STATE__PENDING) {
        follow_end(customs, state_job(state, record->ended->job));
    }
}
