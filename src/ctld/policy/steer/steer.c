#include "ctld/policy/steer/steer.h"

#include "ctld/policy/emit.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/rank/factors.h"

static void steering_destroy(struct steering *steering)
{
    g_hash_table_unref(steering->ranks);
    arena_destroy(steering->arena);
    g_free(steering);
}

void steer_attach(struct policy *policy, struct adviser *adviser)
{
    if (!policy->steering && !adviser)
        return;
    bool has_cohorts = policy->seats && policy->queued;
    if (has_cohorts)
        emit_begin_rearranging(policy);
    g_clear_pointer(&policy->steering, steering_destroy);
    if (adviser) {
        policy->steering = g_new(struct steering, 1);
        *policy->steering =
            (struct steering){adviser, g_hash_table_new(NULL, NULL), arena_create(), false};
    }
    policy->ranking->due = true;
    if (has_cohorts)
        emit_end_rearranging(policy);
}

void steer_begin_turn(struct policy *policy)
{
    struct steering *steering = policy->steering;
    bool answers = steering->adviser->begin_turn(steering->adviser, policy->now);
    policy->ranking->due |= answers != steering->answers;
    steering->answers = answers;
}

bool steer_catch_up(struct policy *policy)
{
    if (!queue_is_ranked(policy))
        g_ptr_array_set_size(policy->partition_heads, 0);
    queue_rank_some(policy, ADVISER_MAX_JOBS);
    return queue_is_ranked(policy);
}

bool steer_is_tired(const struct policy *policy)
{
    return policy->steering->adviser->is_tired(policy->steering->adviser);
}
