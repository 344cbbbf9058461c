#include "ctld/policy/policy.h"

#include "ctld/policy/backfill/plan.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/job_groups.h"
#include "ctld/policy/lull.h"
#include "ctld/policy/namesakes.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/place/readings.h"
#include "ctld/policy/power/power.h"
#include "ctld/policy/preempt/preempt.h"
#include "ctld/policy/rank/accrual.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/reserve/upkeep.h"
#include "ctld/policy/review.h"
#include "ctld/policy/schedule.h"
#include "ctld/policy/steer/steer.h"
#include "ctld/policy/tickets.h"
#include "ctld/policy/timers.h"
#include "ctld/policy/watchers.h"

enum {
    MAX_TIMERS_PER_RUN = 500
};

struct policy *policy_create(struct state *state, struct policy_host host, int64_t now)
{
    struct policy *policy = g_new(struct policy, 1);
    *policy = (struct policy){
        .state = state,
        .host = host,
        .now = now,
        .scratch = arena_create(),
        .timers = timers_create(),
        .dirty = g_array_new(false, false, sizeof(uint32_t)),
        .watchers = watchers_create(),
        .stirred = g_array_new(false, false, sizeof(uint64_t)),

        .presences = nodes_create_presences(),
        .visits = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .start_time = now,
        .readings = readings_create(state),
        .release_epoch = 1,
        .availability_epoch = 1,
        .passes = 1,
        .budget = {PLAN_EFFORT, PLAN_EFFORT_PER_SECOND},
        .partition_heads = g_ptr_array_new(),
    };
    priority_init(policy);
    accrual_init(policy);
    power_init(policy);
    upkeep_init(policy);
    FOR_EACH_JOB (job, state->jobs)
        ticket_create(policy, job);
    namesakes_init(policy);
    job_groups_init(policy);
    return policy;
}

void policy_destroy(struct policy *policy)
{
    emit_begin_rearranging(policy);
    steer_attach(policy, NULL);
    FOR_EACH_JOB (job, policy->state->jobs)
        ticket_destroy(policy, job);
    accrual_clear(policy);
    power_clear(policy);
    upkeep_clear(policy);
    priority_clear(policy);
    g_queue_clear_full(&policy->stopping, g_free);
    job_groups_clear(policy);
    readings_destroy(policy->readings);
    g_hash_table_unref(policy->presences);
    g_hash_table_unref(policy->visits);
    namesakes_clear(policy);
    g_hash_table_unref(policy->watchers);
    g_ptr_array_unref(policy->partition_heads);
    g_array_unref(policy->stirred);
    g_array_unref(policy->dirty);
    g_tree_unref(policy->timers);
    arena_destroy(policy->scratch);
    g_free(policy);
}

void policy_set_agency(struct policy *policy, struct policy_agency agency)
{
    policy->agency = agency;
}

void policy_set_time(struct policy *policy, int64_t now)
{
    policy->now = now;
}

void policy_set_paused(struct policy *policy, bool paused)
{
    policy->paused = paused;
}

void policy_set_grant_key(struct policy *policy, ProtobufCBinaryData key)
{
    emit(policy, &RECORD(GRANT_KEY, grant_key, key));
}

bool policy_prepare(struct policy *policy)
{
    if (policy->steering)
        steer_begin_turn(policy);
    for (int fired = 0; fired < MAX_TIMERS_PER_RUN && timers_fire_one(policy);)
        fired++;
    upkeep_run(policy);
    bool in_order = priority_catch_up(policy);
    review_marked(policy);
    if (power_run(policy))
        review_marked(policy);
    lull_review(policy);
    if (steer_orders(policy))
        in_order = steer_catch_up(policy);
    return policy->pass_needed && !policy->paused && in_order && !lull_end(policy);
}

void policy_pass(struct policy *policy)
{
    policy->last_pass = (struct pass_report){.number = policy->last_pass.number + 1};
    schedule_pass(policy);
    upkeep_run(policy);
}

void policy_conclude(struct policy *policy)
{
    review_marked(policy);
    if (preempt_has_turns_due(policy) && !policy->paused) {
        preempt_take_turns(policy);
        review_marked(policy);
    }
    if (power_run(policy))
        review_marked(policy);
    arena_clear(policy->scratch);
}

void policy_run(struct policy *policy)
{
    if (policy_prepare(policy))
        policy_pass(policy);
    policy_conclude(policy);
}

int64_t policy_next_run(const struct policy *policy)
{
    int64_t lull = lull_end(policy),
            next = lull ? MIN(lull, timers_next(policy)) : timers_next(policy);
    bool is_due = (policy->pass_needed && !lull) || policy->upkeep.is_due ||
                  preempt_has_turns_due(policy) || power_is_behind(policy);
    bool busy = (is_due && !policy->paused) || policy->dirty->len || policy->stirred->len;
    return busy || priority_is_behind(policy) || accrual_is_behind(policy) ? policy->now : next;
}
