/* Many jobs' timers fall in the same second, so only the seconds are kept in order. Each has a ring
 * of timers, oldest first, whose head is a timer that never fires. */
#include "ctld/policy/timers.h"

#include "ctld/state/query.h"

static int compare_times(const void *left, const void *right, void *arg G_GNUC_UNUSED)
{
    const struct timer *a = left;
    const struct timer *b = right;
    return (a->time > b->time) - (a->time < b->time);
}

GTree *timers_create(void)
{
    return g_tree_new_full(compare_times, NULL, g_free, NULL);
}

static struct timer *ring_for(struct policy *policy, const struct timer *timer)
{
    struct timer *head = g_tree_lookup(policy->timers, timer);
    if (!head) {
        head = g_new(struct timer, 1);
        *head = (struct timer){timer->time, .place = head, .previous = head};
        g_tree_insert(policy->timers, head, head);
    }
    return head;
}

void timer_clear(struct timer *timer)
{
    if (!timer->place)
        return;
    timer->place->previous = timer->previous;
    timer->previous->place = timer->place;
    timer->place = timer->previous = NULL;
}

void timer_set(struct policy *policy, struct timer *timer, int64_t time)
{
    if (timer->place && timer->time == time)
        return;
    struct timer *only_other = timer->place == timer->previous ? timer->place : NULL;
    timer_clear(timer);
    if (only_other)
        g_tree_remove(policy->timers, only_other);
    timer->time = time;
    if (time == TIME_NEVER)
        return;
    timer->place = ring_for(policy, timer);
    timer->previous = timer->place->previous;
    timer->previous->place = timer->place->previous = timer;
}

/* timer_clear may have left rings empty. */
static struct timer *first_timer(const struct policy *policy)
{
    for (GTreeNode *first; (first = g_tree_node_first(policy->timers));) {
        struct timer *head = g_tree_node_key(first);
        if (head->place != head)
            return head->place;
        g_tree_remove(policy->timers, head);
    }
    return NULL;
}

int64_t timers_next(const struct policy *policy)
{
    const struct timer *timer = first_timer(policy);
    return timer ? timer->time : TIME_NEVER;
}

bool timers_fire_one(struct policy *policy)
{
    struct timer *timer = first_timer(policy);
    if (!timer || timer->time > policy->now)
        return false;
    timer_set(policy, timer, TIME_NEVER);
    timer->fire(policy, timer);
    return true;
}
