#include "ctld/policy/power/grid.h"

#include "ctld/policy/timers.h"

enum {
    MINUTE = 60
};

const PowerPolicy *grid_rules(const struct policy *policy)
{
    static const PowerPolicy none = POWER_POLICY__INIT;
    return site_policy(policy)->power ? site_policy(policy)->power : &none;
}

void plug_enqueue(struct plug *plug, GQueue *queue)
{
    if (plug->queue == queue)
        return;
    if (plug->queue)
        g_queue_unlink(plug->queue, &plug->place);
    plug->queue = queue;
    if (queue)
        g_queue_push_tail_link(queue, &plug->place);
}

void plug_recount(struct plug *plug)
{
    Power power = plug->node->status->power;
    bool counts = (power == POWER__POWERED_UP || power == POWER__POWERING_UP) &&
                  node_is_in_service(plug->node);
    for (const GSList *at = plug->floors; at; at = at->next)
        ((struct floor *)at->data)->up += counts - plug->is_counted;
    plug->is_counted = counts;
}

void grid_clear(struct policy *policy)
{
    struct grid *grid = policy->grid;
    for (struct plug *plug = grid->plugs; grid->count; plug++, grid->count--) {
        timer_set(policy, &plug->timer, TIME_NEVER);
        plug_enqueue(plug, NULL);
        g_slist_free(plug->floors);
    }
    g_clear_pointer(&grid->plugs, g_free);
    g_clear_pointer(&grid->floors, g_ptr_array_unref);
}

static void take_partition(struct grid *grid, const struct partition *partition, bool is_excluded)
{
    const PartitionConfig *config = partition->config;
    for (size_t i = 0; i < partition->nodes->len; i++) {
        struct plug *plug = &grid->plugs[((struct node *)partition->nodes->pdata[i])->index];
        plug->idle_time = MAX(plug->idle_time, config->idle_power_time);
        plug->down_time = MAX(plug->down_time, config->power_down_time);
        plug->up_time = MAX(plug->up_time, config->power_up_time);
        plug->is_excluded |= is_excluded;
    }
}

static bool excludes(const PowerExclusions *exclusions, const char *partition)
{
    for (size_t i = 0; exclusions && i < exclusions->n_partitions; i++) {
        if (g_str_equal(exclusions->partitions[i], partition))
            return true;
    }
    return false;
}

static void exclude_nodes(struct policy *policy, const PowerExclusions__Nodes *set)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    state_collect_nodes(policy->state, set->list, nodes);
    nodes_sort_unique(nodes);
    struct floor *floor = g_new(struct floor, 1);
    *floor = (struct floor){.least = set->count};
    g_ptr_array_add(policy->grid->floors, floor);
    for (size_t i = 0; i < nodes->len; i++) {
        struct plug *plug = &policy->grid->plugs[((struct node *)nodes->pdata[i])->index];
        plug->is_excluded |= !set->count;
        plug->floors = g_slist_prepend(plug->floors, floor);
    }
}

static uint32_t settle_time(uint32_t own, uint32_t clusters)
{
    uint32_t time = own ? own : clusters;
    return time && time != TIME_UNLIMITED ? time - 1 : TIME_UNLIMITED;
}

void grid_build(struct policy *policy, void (*fire)(struct policy *, struct timer *))
{
    const struct state *state = policy->state;
    const PowerPolicy *rules = grid_rules(policy);
    const PowerTimes *times = rules->times ? rules->times : &(PowerTimes)POWER_TIMES__INIT;
    struct grid *grid = policy->grid;
    grid->saves = rules->saves && policy->agency.switch_node;
    grid->count = state->nodes->len;
    grid->plugs = g_new0(struct plug, grid->count);
    grid->floors = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < state->partitions->len; i++) {
        const struct partition *partition = state->partitions->pdata[i];
        take_partition(grid, partition, excludes(rules->exclusions, partition->config->name));
    }
    for (size_t i = 0; rules->exclusions && i < rules->exclusions->n_nodes; i++)
        exclude_nodes(policy, rules->exclusions->nodes[i]);
    for (uint32_t i = 0; i < grid->count; i++) {
        struct plug *plug = &grid->plugs[i];
        plug->timer.fire = fire;
        plug->node = state->nodes->pdata[i];
        plug->place.data = plug;
        plug->idle_time = settle_time(plug->idle_time, times->idle);
        plug->down_time = settle_time(plug->down_time, times->down);
        plug->up_time = settle_time(plug->up_time, times->up);
        plug_recount(plug);
    }
}

bool lane_admits(struct lane *lane, uint32_t rate, int64_t now, int64_t *when)
{
    lane->spent = rate ? MAX(lane->spent - MAX(now - lane->spent_at, 0) * rate, 0) : 0;
    lane->spent_at = now;
    int64_t lacking = lane->spent + MINUTE - (int64_t)rate * MINUTE;
    if (!rate || lacking <= 0)
        return true;
    *when = MIN(*when, now + (lacking + rate - 1) / rate);
    return false;
}

void lane_charge(struct lane *lane)
{
    lane->spent += MINUTE;
}
