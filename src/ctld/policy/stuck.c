#include "ctld/policy/stuck.h"

#include "ctld/policy/nodes.h"

/* Programs match it. */
static const char stuck_reason[] = "Kill task failed";

static uint64_t code_of(const RunKey *run)
{
    return (uint64_t)run->job << 32 | run->step;
}

static bool is_stuck(const NodeStatus *status, const RunKey *run)
{
    for (size_t i = 0; i < status->n_stuck_runs; i++) {
        if (status->stuck_runs[i] == code_of(run))
            return true;
    }
    return false;
}

/* Starts a list that arena_append can grow, with all but one of the runs. */
static void copy_except(Arena *arena, NodeStatus *status, uint64_t code)
{
    NodeStatus old = *status;
    status->n_stuck_runs = 0;
    status->stuck_runs = NULL;
    for (size_t i = 0; i < old.n_stuck_runs; i++) {
        if (old.stuck_runs[i] != code)
            arena_append(arena, status, stuck_runs, old.stuck_runs[i]);
    }
}

void stuck_note(struct policy *policy, const struct node *node, const RunKey *run)
{
    NodeStatus status = *node->status;
    if (is_stuck(&status, run))
        return;
    copy_except(policy->scratch, &status, code_of(run));
    arena_append(policy->scratch, &status, stuck_runs, code_of(run));
    if (!status.drain)
        nodes_set_reason(policy, &status, stuck_reason);
    status.drain = true;
    nodes_set_status(policy, node, &status);
}

static void return_if_clean(NodeStatus *status)
{
    if (status->n_stuck_runs || !status->automatic || status->down || status->invalid ||
        status->wants_down || !g_str_equal(status->reason, stuck_reason))
        return;
    status->drain = false;
    nodes_clear_reason(status);
}

void stuck_note_end(struct policy *policy, const struct node *node, const RunKey *run)
{
    if (!is_stuck(node->status, run))
        return;
    NodeStatus status = *node->status;
    copy_except(policy->scratch, &status, code_of(run));
    return_if_clean(&status);
    nodes_set_status(policy, node, &status);
}

void stuck_keep_listed(const struct policy *policy, NodeStatus *status, const Hello *hello)
{
    NodeStatus old = *status;
    status->n_stuck_runs = 0;
    status->stuck_runs = NULL;
    for (size_t i = 0; old.n_stuck_runs && i < hello->n_runs; i++) {
        if (is_stuck(&old, hello->runs[i]))
            arena_append(policy->scratch, status, stuck_runs, code_of(hello->runs[i]));
    }
    return_if_clean(status);
}

char *stuck_nodes(const struct state *state, const struct job *job, Arena *arena)
{
    g_autoptr(GPtrArray) all = g_ptr_array_new();
    g_autoptr(GPtrArray) stuck = g_ptr_array_new();
    state_collect_nodes(state, job->placement->allocation->nodes, all);
    for (size_t i = 0; i < all->len; i++) {
        const NodeStatus *status = ((const struct node *)all->pdata[i])->status;
        for (size_t k = 0; k < status->n_stuck_runs; k++) {
            if (status->stuck_runs[k] >> 32 == job->id)
                g_ptr_array_add(stuck, all->pdata[i]);
        }
    }
    nodes_sort_unique(stuck);
    g_autoptr(GString) text = g_string_new(NULL);
    nodes_format(stuck, text);
    return arena_strdup(arena, text->str);
}
