#include "ctld/policy/emit.h"

#include "ctld/policy/backfill/plan.h"
#include "ctld/policy/billing.h"
#include "ctld/policy/duties.h"
#include "ctld/policy/lull.h"
#include "ctld/policy/namesakes.h"
#include "ctld/policy/power/power.h"
#include "ctld/policy/preempt/preempt.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/rank/accrual.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/reserve/members.h"
#include "ctld/policy/reserve/upkeep.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/tickets.h"
#include "ctld/policy/watchers.h"
#include "ctld/state/remnants.h"
#include "ctld/state/state.h"
#include "util/message.h"

static void apply(struct policy *policy, Record *record)
{
    record->time = policy->now;
    upkeep_foresee(policy, record);
    state_apply(policy->state, record, policy->host.append(record, policy->host.arg));
    upkeep_follow(policy, record);
    policy->changes++;
    g_ptr_array_set_size(policy->partition_heads, 0);
}

/* The existing job whose record it changes, or 0. */
static uint32_t subject_of(const Record *record)
{
    switch (record->what_case) {
    case RECORD__WHAT_SPLIT:
        return record->split->array;
    case RECORD__WHAT_STARTED:
        return record->started->job;
    case RECORD__WHAT_STOPPING:
        return record->stopping->job;
    case RECORD__WHAT_ENDED:
        return record->ended->job;
    case RECORD__WHAT_DUTIES_LEFT:
        return record->duties_left->job;
    case RECORD__WHAT_PAUSED:
        return record->paused->job;
    case RECORD__WHAT_HELD:
        return record->held->job;
    case RECORD__WHAT_CHANGED:
        return record->changed->job;
    case RECORD__WHAT_SETTLED:
        return record->settled->job;
    case RECORD__WHAT_STEP_STARTED:
        return record->step_started->job;
    case RECORD__WHAT_STEP_ENDED:
        return record->step_ended->job;
    case RECORD__WHAT_ACCRUING:
        return record->accruing->job;
    case RECORD__WHAT_PREEMPTED:
        return record->preempted->job;
    case RECORD__WHAT_PLEDGED:
        return record->pledged->job;
    case RECORD__WHAT_WARNED:
        return record->warned;
    default:
        return 0;
    }
}

static void refresh_seats(struct policy *policy, const GPtrArray *nodes)
{
    for (size_t i = 0; policy->seats && i < nodes->len; i++)
        seats_refresh(policy->seats, seat_of(policy->seats, nodes->pdata[i]));
}

static void note_release(struct policy *policy)
{
    policy->release_epoch++;
    policy->pass_needed = true;
}

static void welcome(struct policy *policy, struct job *job)
{
    ticket_create(policy, job);
    namesakes_join(policy, job);
    quota_count(policy, job, 1);
    members_count(policy, job, 1);
}

/* Splitting a task off leaves the rest as it was, unless that was the last task. */
static bool leaves_job_as_it_is(const Record *record, const struct job *job)
{
    return record->what_case == RECORD__WHAT_SETTLED || record->what_case == RECORD__WHAT_WARNED ||
           record->what_case == RECORD__WHAT_STEP_STARTED ||
           record->what_case == RECORD__WHAT_STEP_ENDED ||
           (record->what_case == RECORD__WHAT_SPLIT && record->split->id != job->id);
}

static void apply_to_job(struct policy *policy, Record *record, struct job *job)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    bool held_nodes = job_holds_nodes(job);
    if (held_nodes)
        state_collect_nodes(policy->state, job->placement->allocation->nodes, nodes);
    ticket_drop_entries(policy, job);
    held_nodes = preempt_leave(policy, job, nodes) || held_nodes;
    namesakes_leave(policy, job);
    members_count(policy, job, -1);
    apply(policy, record);
    members_count(policy, job, 1);
    namesakes_join(policy, job);
    preempt_join(policy, job, record);
    if (held_nodes)
        note_release(policy);
    else if (job_holds_nodes(job))
        state_collect_nodes(policy->state, job->placement->allocation->nodes, nodes);
    refresh_seats(policy, nodes);

    Record__WhatCase what = record->what_case;
    if (what == RECORD__WHAT_STARTED || what == RECORD__WHAT_ENDED)
        watchers_stir(policy, job);
    if (what == RECORD__WHAT_STARTED || what == RECORD__WHAT_ENDED ||
        what == RECORD__WHAT_DUTIES_LEFT)
        power_note_use(policy, nodes);
    if (what == RECORD__WHAT_ENDED)
        duties_forget(job);
    if (what == RECORD__WHAT_ENDED && job->array && policy->seats)
        queue_unthrottle(policy, job->array->info.id);
    if (what == RECORD__WHAT_SPLIT ||
        (what == RECORD__WHAT_CHANGED && record->changed->new_dependency))
        job->ticket->watching = false;
}

static void note_other(struct policy *policy, const Record *record)
{
    const struct state *state = policy->state;
    if (record->what_case == RECORD__WHAT_JOB)
        welcome(policy, state_job(state, record->job->id));
    else if (record->what_case == RECORD__WHAT_SPLIT)
        welcome(policy, state_job(state, record->split->id));
    else if (record->what_case == RECORD__WHAT_DROPPED)
        watchers_stir_tasks(policy, state_array(state, record->dropped->array),
                            RANGES(record->dropped, tasks));
    else if (record->what_case == RECORD__WHAT_REMNANT)
        watchers_stir_remnant(policy, record->remnant);
    else if (record->what_case == RECORD__WHAT_USAGE_SET ||
             record->what_case == RECORD__WHAT_USAGE_ELSEWHERE)
        quota_note_usage_set(policy);
    else if (record->what_case == RECORD__WHAT_THROTTLE)
        queue_unthrottle(policy, record->throttle->array);
    else if (record->what_case == RECORD__WHAT_NODE_STATUS)
        emit_note_presence(policy, state_node(state, record->node_status->name));
}

/* Such a record is an edited copy, whose parts applying it would free. */
static bool replaces_its_source(const Record *record)
{
    return record->what_case == RECORD__WHAT_NODE_STATUS ||
           record->what_case == RECORD__WHAT_NODE_CONFIG ||
           record->what_case == RECORD__WHAT_RESERVATION ||
           record->what_case == RECORD__WHAT_PARTITION || record->what_case == RECORD__WHAT_CHANGED;
}

/* The existing job that the record makes count differently under limits, or NULL. */
static const struct job *recounted_job(const struct state *state, const Record *record,
                                       const struct job *subject)
{
    if (record->what_case == RECORD__WHAT_DROPPED)
        return state_array(state, record->dropped->array)->rest;
    bool counts = subject && (record->what_case == RECORD__WHAT_SPLIT ||
                              !leaves_job_as_it_is(record, subject));
    return counts ? subject : NULL;
}

static void apply_and_follow(struct policy *policy, Record *record)
{
    g_autofree Record *copy = replaces_its_source(record) ? message_clone(record) : NULL;
    record = copy ? copy : record;
    struct job *job = state_job(policy->state, subject_of(record));
    priority_foresee(policy, record);
    accrual_foresee(policy, record);
    if (record->what_case == RECORD__WHAT_PURGED)
        ticket_destroy(policy, state_job(policy->state, record->purged));
    const struct job *recounted = recounted_job(policy->state, record, job);
    if (recounted)
        quota_count(policy, recounted, -1);
    if (job && !leaves_job_as_it_is(record, job)) {
        apply_to_job(policy, record, job);
    } else {
        apply(policy, record);
        note_other(policy, record);
    }
    if (recounted)
        quota_count(policy, recounted, 1);
    if (job)
        ticket_mark(policy, job);
    policy->host.observe(record, policy->host.arg);
}

void emit(struct policy *policy, Record *record)
{
    bool rearranges =
        quota_is_outdated_by(policy, record) || preempt_is_outdated_by(policy, record);
    if (rearranges)
        emit_begin_rearranging(policy);
    apply_and_follow(policy, record);
    if (rearranges)
        emit_end_rearranging(policy);
}

void emit_note_release(struct policy *policy)
{
    g_ptr_array_set_size(policy->partition_heads, 0);
    note_release(policy);
}

void emit_note_presence(struct policy *policy, const struct node *node)
{
    if (!policy->seats)
        return;
    const struct presence *presence = g_hash_table_lookup(policy->presences, node->config->name);
    struct seat *seat = seat_of(policy->seats, node);
    bool available =
        presence && node_is_in_service(node) && power_offers(policy, node, presence->responding);
    bool asleep = available && node->status->power != POWER__POWERED_UP;
    power_note_node(policy, node);
    if (available == seat->available && asleep == seat->asleep)
        return;
    policy->seats->sleepers += asleep - seat->asleep;
    seat->available = available;
    seat->asleep = asleep;
    seats_refresh(policy->seats, seat);
    policy->availability_epoch++;
    policy->changes++;
    g_ptr_array_set_size(policy->partition_heads, 0);
    note_release(policy);
}

void emit_begin_rearranging(struct policy *policy)
{
    if (!policy->seats)
        return;
    plan_clear(policy);
    FOR_EACH_JOB (job, policy->state->jobs)
        ticket_drop_entries(policy, job);
    queue_clear(policy);
    quota_clear(policy);
    preempt_clear(policy);
    shapes_clear(policy);
    g_clear_pointer(&policy->seats, seats_destroy);
}

void emit_end_rearranging(struct policy *policy)
{
    policy->seats = seats_create(policy->state);
    policy->seats->readings = policy->readings;
    shapes_init(policy);
    plan_init(policy);
    policy->upkeep.is_due = policy->upkeep.nodes_changed = true;
    queue_init(policy);
    quota_init(policy);
    preempt_init(policy);
    priority_rearrange(policy);
    accrual_rearrange(policy);
    power_rearrange(policy);
    for (size_t i = 0; i < policy->state->nodes->len; i++)
        emit_note_presence(policy, policy->state->nodes->pdata[i]);
    FOR_EACH_JOB (job, policy->state->jobs)
        ticket_mark(policy, job);
}

bool emit_is_id_taken(const struct state *state, uint32_t id)
{
    return state_job(state, id) || state_array(state, id) || state_remnant(state, id);
}

static uint32_t next_free_id(const struct state *state, uint32_t id, uint32_t first, uint32_t last)
{
    do
        id = id < first || id >= last ? first : id + 1;
    while (emit_is_id_taken(state, id));
    return id;
}

uint32_t emit_next_job_id(const struct policy *policy)
{
    const Policy *site = site_policy(policy);
    uint32_t last = site->max_job_id ? site->max_job_id : UINT32_MAX - 1;
    return next_free_id(policy->state, policy->state->last_job_id, MAX(site->first_job_id, 1),
                        last);
}

static uint32_t next_task_id(const struct policy *policy, const struct array *array)
{
    if (!array->info.one_job)
        return emit_next_job_id(policy);
    return next_free_id(policy->state, policy->state->last_task_id, FIRST_TASK_ID, LAST_TASK_ID);
}

struct job *emit_split(struct policy *policy, const struct array *array, uint32_t task)
{
    TaskSplit split = TASK_SPLIT__INIT;
    bool is_last = ranges_size(RANGES_OF(array->pending)) == 1;
    split.array = array->info.id;
    split.task = task;
    split.id = is_last ? array->info.id : next_task_id(policy, array);
    bool awaits_accrual = array->rest->ticket->awaits_accrual;
    emit(policy, &RECORD(SPLIT, split, &split));
    struct job *job = state_job(policy->state, split.id);
    job->ticket->awaits_accrual = awaits_accrual;
    return job;
}

void emit_stopping(struct policy *policy, const struct job *job, struct ending ending,
                   const Outcome *outcome)
{
    JobStopping stopping = JOB_STOPPING__INIT;
    stopping.job = job->id;
    stopping.state = ending.state;
    stopping.reason = ending.reason;
    stopping.by = ending.by;
    stopping.hold = ending.hold;
    stopping.outcome = (Outcome *)outcome;
    emit(policy, &RECORD(STOPPING, stopping, &stopping));
    lull_note_stopping(policy, job);
}

void emit_ended(struct policy *policy, const struct job *job, struct ending ending,
                const Outcome *outcome)
{
    JobEnded ended = JOB_ENDED__INIT;
    ended.job = job->id;
    ended.state = ending.state;
    ended.reason = ending.reason;
    ended.by = ending.by;
    ended.hold = ending.hold;
    if (ending.state == JOB_STATE__PENDING && ending.reason != REASON__LAUNCH_FAILED &&
        !job_spec(job)->restarts_at_once)
        ended.delay = site_policy(policy)->requeue_delay;
    ended.outcome = (Outcome *)outcome;
    emit(policy, &RECORD(ENDED, ended, &ended));
}

void emit_held(struct policy *policy, const struct job *job, Hold hold)
{
    JobHeld held = JOB_HELD__INIT;
    held.job = job->id;
    held.hold = hold;
    if (hold != job->progress.hold)
        emit(policy, &RECORD(HELD, held, &held));
}

void emit_changed(struct policy *policy, const struct job *job, const JobSpec *spec,
                  bool new_dependency)
{
    JobChanged changed = JOB_CHANGED__INIT;
    changed.job = job->id;
    changed.spec = (JobSpec *)spec;
    changed.requested = billing_of_spec(policy, spec);
    changed.new_dependency = new_dependency;
    emit(policy, &RECORD(CHANGED, changed, &changed));
}
