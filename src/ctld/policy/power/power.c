#include "ctld/policy/power/power.h"

#include "ctld/policy/nodes.h"
#include "ctld/policy/power/changes.h"
#include "ctld/policy/power/idle.h"
#include "ctld/policy/power/warm.h"
#include "ctld/policy/timers.h"

enum {
    MAX_NODES_PER_RUN = 1000
};

/* Programs match it. */
static const char late_reason[] = "ResumeTimeout reached";

static void on_turn(struct policy *policy G_GNUC_UNUSED, struct timer *timer G_GNUC_UNUSED)
{
}

static void on_time(struct policy *policy, struct timer *timer)
{
    plug_enqueue((struct plug *)timer, &policy->grid->changed);
}

void power_init(struct policy *policy)
{
    policy->grid = g_new0(struct grid, 1);
    policy->grid->timer.fire = on_turn;
    policy->grid->breeds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void power_clear(struct policy *policy)
{
    warm_clear(policy);
    grid_clear(policy);
    g_hash_table_unref(policy->grid->breeds);
    timer_set(policy, &policy->grid->timer, TIME_NEVER);
    g_free(policy->grid);
}

static void switch_node(const struct policy *policy, const struct node *node, enum node_switch how)
{
    if (policy->agency.switch_node)
        policy->agency.switch_node(node, how, policy->host.arg);
}

/* The last controller may have stopped between a record and its program. */
static void repeat_switches(struct policy *policy)
{
    for (uint32_t i = 0; policy->grid->saves && i < policy->grid->count; i++) {
        const struct node *node = policy->grid->plugs[i].node;
        if (node->status->power == POWER__POWERING_UP)
            switch_node(policy, node, SWITCH_UP);
        else if (node->status->power == POWER__POWERING_DOWN)
            switch_node(policy, node, SWITCH_DOWN);
    }
}

void power_rearrange(struct policy *policy)
{
    bool is_first = !policy->grid->floors;
    warm_clear(policy);
    grid_clear(policy);
    grid_build(policy, on_time);
    warm_build(policy);
    if (is_first)
        repeat_switches(policy);
}

static bool is_of_interest(const struct grid *grid, const struct node *node)
{
    return grid->saves || node->status->reboot || node->status->power;
}

void power_note_node(struct policy *policy, const struct node *node)
{
    struct plug *plug = &policy->grid->plugs[node->index];
    plug_recount(plug);
    if (plug->breed)
        warm_recount(policy, plug);
    if (is_of_interest(policy->grid, node))
        plug_enqueue(plug, &policy->grid->changed);
}

void power_note_use(struct policy *policy, const GPtrArray *nodes)
{
    for (size_t i = 0; policy->seats && i < nodes->len; i++) {
        if (is_of_interest(policy->grid, nodes->pdata[i]))
            power_note_node(policy, nodes->pdata[i]);
    }
    if (policy->seats && policy->grid->forecasts)
        warm_note_use(policy, nodes);
}

bool power_offers(const struct policy *policy, const struct node *node, bool responding)
{
    Power power = node->status->power;
    if (power == POWER__POWERED_UP)
        return responding && node->status->reboot != REBOOT__REBOOTING;
    /* Else a wide job drops out of the plan whenever a node is going down, and others pass it. */
    return policy->grid->forecasts || (policy->grid->saves && power != POWER__POWERING_DOWN);
}

static void begin_switch(struct policy *policy, const struct node *node, NodeStatus *status,
                         enum node_switch how)
{
    status->switch_time = policy->now;
    nodes_set_status(policy, node, status);
    switch_node(policy, node, how);
}

static void power_down(struct policy *policy, const struct node *node)
{
    NodeStatus status = *node->status;
    if (grid_rules(policy)->clears_faults) {
        status.invalid = false;
        nodes_clear_faults(&status);
    }
    status.power = POWER__POWERING_DOWN;
    status.drain &= !status.drained_for_power;
    status.wants_down = status.drained_for_power = false;
    begin_switch(policy, node, &status, SWITCH_DOWN);
}

static void power_up(struct policy *policy, const struct node *node)
{
    NodeStatus status = *node->status;
    status.power = POWER__POWERING_UP;
    status.wants_up = false;
    begin_switch(policy, node, &status, SWITCH_UP);
}

static void give_up(struct policy *policy, const struct node *node)
{
    NodeStatus status = *node->status;
    changes_cut_power(&status);
    status.down = true;
    status.wants_down = false;
    nodes_set_reason(policy, &status, late_reason);
    begin_switch(policy, node, &status, SWITCH_GIVE_UP);
}

static void reboot(struct policy *policy, const struct node *node)
{
    NodeStatus status = *node->status;
    status.reboot = REBOOT__REBOOTING;
    changes_note_stage(policy, &status, REBOOT_ISSUED);
    begin_switch(policy, node, &status, SWITCH_REBOOT);
}

static void time_out(struct policy *policy, const struct node *node)
{
    NodeStatus status = *node->status;
    if (status.power == POWER__POWERING_UP) {
        give_up(policy, node);
        return;
    }
    if (status.power == POWER__POWERING_DOWN) {
        changes_cut_power(&status);
    } else {
        status.down = true;
        status.reboot = REBOOT__NO_REBOOT;
        status.after_reboot = AFTER_REBOOT__AS_BEFORE;
        changes_note_stage(policy, &status, REBOOT_TIMED_OUT);
    }
    nodes_set_status(policy, node, &status);
}

/* Each of these returns when the node is next to be looked at. A record marks it again anyway. */

static int64_t review_switching(struct policy *policy, const struct plug *plug)
{
    const NodeStatus *status = plug->node->status;
    uint32_t allowed = status->power == POWER__POWERING_DOWN ? plug->down_time : plug->up_time;
    int64_t due = allowed == TIME_UNLIMITED ? TIME_NEVER : status->switch_time + allowed + 1;
    if (due > policy->now)
        return due;
    time_out(policy, plug->node);
    return TIME_NEVER;
}

static bool is_wanted(const struct node *node)
{
    FOR_EACH_TENANT (tenant, node) {
        if (!tenant->job->progress.completing)
            return true;
    }
    return node->status->wants_up;
}

static void review_powered_down(struct grid *grid, struct plug *plug)
{
    if (grid->saves && is_wanted(plug->node))
        plug_enqueue(plug, &grid->up.plugs);
    else if (grid->saves && plug->node->status->wants_down)
        plug_enqueue(plug, &grid->down.plugs);
}

static bool serves_fleeting_partition(const struct state *state, const struct node *node)
{
    FOR_EACH_TENANT (tenant, node) {
        const struct partition *partition =
            state_partition(state, tenant->job->placement->partition);
        if (partition && partition->config->powers_down_after_jobs)
            return true;
    }
    return false;
}

/* Those that have asked for it do not hold it up. */
static bool may_reboot(const struct policy *policy, const struct node *node)
{
    FOR_EACH_TENANT (tenant, node) {
        if (!job_spec(tenant->job)->reboots_nodes || !job_is_configuring(tenant->job))
            return false;
    }
    return node->status->reboot == REBOOT__REBOOT_WANTED &&
           (!node->status->wants_down || node->tenants->len) &&
           (nodes_presence(policy, node)->responding || grid_rules(policy)->controller_reboots);
}

static void review_busy(struct policy *policy, const struct node *node)
{
    NodeStatus status = *node->status;
    if (!policy->grid->saves || status.wants_down ||
        !serves_fleeting_partition(policy->state, node))
        return;
    status.wants_down = true;
    nodes_set_status(policy, node, &status);
}

static int64_t review_idle(struct policy *policy, struct plug *plug)
{
    const struct node *node = plug->node;
    if (!policy->grid->saves || node->status->future)
        return TIME_NEVER;
    int64_t due = node->status->wants_down ? policy->now : idle_deadline(policy, plug);
    if (due > policy->now)
        return due;
    if (!warm_keeps(plug))
        plug_enqueue(plug, &policy->grid->down.plugs);
    return TIME_NEVER;
}

static void review(struct policy *policy, struct plug *plug)
{
    const NodeStatus *status = plug->node->status;
    int64_t next = TIME_NEVER;
    plug_enqueue(plug, NULL);
    if (status->power == POWER__POWERED_DOWN)
        review_powered_down(policy->grid, plug);
    else if (status->power != POWER__POWERED_UP || status->reboot == REBOOT__REBOOTING)
        next = review_switching(policy, plug);
    else if (may_reboot(policy, plug->node))
        reboot(policy, plug->node);
    else if (plug->node->tenants->len)
        review_busy(policy, plug->node);
    else
        next = review_idle(policy, plug);
    timer_set(policy, &plug->timer, next);
}

/* Those that went before a node may have brought it to a floor, so it is looked at once more. */
static int advance(struct policy *policy, struct lane *lane, int budget, int64_t *when)
{
    bool is_up = lane == &policy->grid->up;
    uint32_t rate = is_up ? grid_rules(policy)->up_rate : grid_rules(policy)->down_rate;
    for (; lane->plugs.length && lane_admits(lane, rate, policy->now, when); budget--) {
        if (budget <= 0) {
            *when = policy->now;
            break;
        }
        struct plug *plug = lane->plugs.head->data;
        review(policy, plug);
        if (plug->queue != &lane->plugs)
            continue;
        lane_charge(lane);
        (is_up ? power_up : power_down)(policy, plug->node);
    }
    return budget;
}

bool power_run(struct policy *policy)
{
    struct grid *grid = policy->grid;
    int budget = MAX_NODES_PER_RUN;
    if (policy->paused || !(grid->changed.length + grid->up.plugs.length + grid->down.plugs.length))
        return false;
    for (; grid->changed.length && budget > MAX_NODES_PER_RUN / 2; budget--)
        review(policy, grid->changed.head->data);
    int64_t when = TIME_NEVER;
    advance(policy, &grid->down, advance(policy, &grid->up, budget, &when), &when);
    timer_set(policy, &grid->timer, when);
    return true;
}

bool power_is_behind(const struct policy *policy)
{
    return policy->grid->changed.length;
}
