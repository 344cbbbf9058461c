#include "ctld/policy/depths.h"

#include "ctld/policy/queue.h"
#include "ctld/policy/shapes.h"

enum {
    LEAST_SHAPES_AHEAD = 2000,
    SLICE_SHAPES = 2000,
};

/* Under any other order, or with preemption, a shape's turn depends on all that are ahead of it. */
uint64_t depths_start(const struct policy *policy)
{
    const Policy *site = site_policy(policy);
    if (site->strict_order || policy->preemption ||
        (site->backfill && site->backfill->shortest_first))
        return UINT64_MAX;
    return MAX(LEAST_SHAPES_AHEAD, site->backfill ? 2 * (uint64_t)site->backfill->depth : 0);
}

static void let_go(struct policy *policy, struct shape **place)
{
    if (*place)
        shape_release(policy, g_steal_pointer(place));
}

void depths_note_cohort(struct policy *policy, struct shape *shape)
{
    struct depths *depths = &policy->depths;
    if (policy->queued_shapes < LEAST_SHAPES_AHEAD)
        return;
    struct shape **place = &depths->newest[depths->noted++ % G_N_ELEMENTS(depths->newest)];
    shape->users++;
    let_go(policy, place);
    *place = shape;
}

void depths_note_move(struct policy *policy, const struct shape *shape)
{
    if (policy->depths.done == &shape->place)
        policy->depths.done = treap_previous(&shape->place);
}

static bool is_behind(const struct shape *shape, const struct shape *last)
{
    return shape && treap_is_linked(&shape->place) &&
           compare_standings(&shape->best, &last->best) > 0;
}

static bool try_newest(struct policy *policy, const struct shape *last,
                       enum attempt (*attempt)(struct shape *shape, void *arg), void *arg)
{
    struct depths *depths = &policy->depths;
    for (size_t i = 0; i < G_N_ELEMENTS(depths->newest); i++) {
        struct shape **place = &depths->newest[(depths->noted + i) % G_N_ELEMENTS(depths->newest)];
        enum attempt result = ATTEMPT_CHANGED;
        while (result == ATTEMPT_CHANGED && is_behind(*place, last))
            result = attempt(*place, arg);
        if (result == ATTEMPT_STOPS)
            return false;
        let_go(policy, place);
    }
    return true;
}

bool depths_walk(struct policy *policy, const struct shape *last,
                 enum attempt (*attempt)(struct shape *shape, void *arg), void *arg)
{
    struct depths *depths = &policy->depths;
    depths->is_under_way = true;
    if (!try_newest(policy, last, attempt, arg))
        return false;
    if (!is_behind(shape_at(depths->done), last)) {
        depths->done = &last->place;
        depths->began_at = policy->changes;
    }
    const struct treap_node *next = treap_next(depths->done);
    for (size_t left = SLICE_SHAPES; left && next; next = treap_next(depths->done)) {
        enum attempt result = attempt(shape_at(next), arg);
        if (result == ATTEMPT_STOPS)
            return false;
        depths->done = result == ATTEMPT_WAITS ? next : depths->done;
        left -= result == ATTEMPT_WAITS;
    }
    depths->is_under_way = next || depths->began_at != policy->changes;
    depths->done = next ? depths->done : NULL;
    return true;
}

void depths_forget(struct policy *policy)
{
    for (size_t i = 0; i < G_N_ELEMENTS(policy->depths.newest); i++)
        let_go(policy, &policy->depths.newest[i]);
    policy->depths = (struct depths){0};
}
