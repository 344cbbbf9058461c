#include "moves.h"

#include <string.h>

#include "calls.h"
#include "nodes.h"
#include "util/log.h"

/* Another scheduler may have chosen the node just before it saw the taint. */
#define SETTLING SECONDS(2)
#define MIB (INT64_C(1) << 20)

Loan *moves_adopt(Loan__Side configured, Arena *arena)
{
    Loan *loan = arena_message(arena, &loan__descriptor);
    loan->borrower = BORROWER;
    loan->side = configured == LOAN__SIDE__THEIRS ? LOAN__SIDE__OURS : LOAN__SIDE__THEIRS;
    loan->wanted = loan->configured = configured;
    return loan;
}

bool moves_is_busy(const struct kube_node *node)
{
    FOR_EACH_VALUE (struct pod, pod, node->pods) {
        if (!pod->is_fixture)
            return true;
    }
    return false;
}

/* A node of Crane's own is not charged for its fixtures, or no job could have all of it. A guest is
 * charged only if it has been resized past its job. */
static struct amounts count_lodgers(const struct kube_node *node, Loan *loan)
{
    struct amounts sum = {0};
    FOR_EACH_VALUE (struct pod, pod, node->pods) {
        const struct booking *booking = pod->booking;
        if (booking) {
            sum.of[MILLICPUS] += MAX(pod->need.of[MILLICPUS] - booking->millicpus, 0);
            sum.of[MEMORY_BYTES] += MAX(pod->need.of[MEMORY_BYTES] - booking->memory_bytes, 0);
        } else if (!pod->is_fixture || loan->side != LOAN__SIDE__OURS) {
            amounts_add(&sum, &pod->need, 1);
            loan->lodgers += !pod->is_fixture;
        }
    }
    return sum;
}

/* What the kubelet keeps for the system is no room for a guest either. */
static void add_reserve(const struct shared_node *node, struct amounts *sum)
{
    const NodeConfig *config = node->row->config;
    const struct amounts *allocatable = &node->kube->allocatable;
    int64_t cpus = config->cpus / config->slots * (int64_t)(config->slots - config->reserved_slots);
    int64_t mib = (int64_t)MIN(config->memory_mib - config->reserved_memory_mib, MAX_AMOUNT / MIB);
    sum->of[MILLICPUS] += MAX(cpus * 1000 - allocatable->of[MILLICPUS], 0);
    sum->of[MEMORY_BYTES] += MAX(mib * MIB - allocatable->of[MEMORY_BYTES], 0);
}

static void count_use(const struct bridge *bridge, const struct shared_node *node, Loan *loan,
                      Arena *arena)
{
    const struct resource_names *names = &bridge->settings->resources;
    struct amounts sum = count_lodgers(node->kube, loan);
    if (loan->side == LOAN__SIDE__BOTH)
        add_reserve(node, &sum);
    loan->cpus = (uint32_t)MIN((sum.of[MILLICPUS] + 999) / 1000, UINT32_MAX);
    loan->memory_mib = (uint64_t)((sum.of[MEMORY_BYTES] + MIB - 1) / MIB);
    for (size_t i = FIRST_DEVICE; i < names->count; i++) {
        if (names->gres[i] && sum.of[i])
            arena_append(arena, loan, gres, (char *)names->gres[i]);
    }
}

/* Returns the pod to name as the one that the move waits for, or NULL once there is none. */
static const struct pod *drain(struct bridge *bridge, const struct kube_node *node,
                               Loan__Manner manner)
{
    const struct pod *named = NULL;
    FOR_EACH_VALUE (struct pod, pod, node->pods) {
        if (pod->is_fixture)
            continue;
        if (manner == LOAN__MANNER__FORCE || (manner == LOAN__MANNER__DRAIN && pod->is_replaceable))
            calls_evict(bridge, pod);
        named = !named || strcmp(pod->uid, named->uid) < 0 ? pod : named;
    }
    return named;
}

static char *describe_wait(const struct pod *pod, Arena *arena)
{
    if (pod->eviction_problem && !pod_is_leaving(pod))
        return arena_printf(arena, "pod %s/%s cannot be evicted: %s", pod->namespace, pod->name,
                            pod->eviction_problem);
    return arena_printf(arena, "waiting for pod %s/%s to end", pod->namespace, pod->name);
}

static void move_away(struct bridge *bridge, const struct shared_node *node, Loan *loan,
                      Arena *arena)
{
    struct kube_node *kube = node->kube;
    nodes_set_taint(bridge, kube, loan->wanted == LOAN__SIDE__OURS ? "crane" : "hybrid");
    if (!kube->tainted_since || kube->awaits_patch)
        return;
    const struct pod *pod = loan->wanted == LOAN__SIDE__OURS && loan->side != loan->wanted
                                ? drain(bridge, kube, loan->manner)
                                : NULL;
    gint64 since =
        MAX(kube->tainted_since, MAX(bridge->pod_watch.open_since, bridge->node_watch.open_since));
    if (pod)
        loan->problem = describe_wait(pod, arena);
    else if (bridge->now - since >= SETTLING)
        loan->side = loan->wanted;
    loan->is_settled = loan->side == loan->wanted;
}

static void move_in(struct bridge *bridge, const struct shared_node *node, Loan *loan)
{
    const char *taint = node_taint(node->kube);
    if (node->row->jobs || node->row->completing)
        nodes_set_taint(bridge, node->kube, taint ? taint : "crane");
    else if (loan->side == LOAN__SIDE__THEIRS)
        nodes_set_taint(bridge, node->kube, NULL);
    else
        loan->side = LOAN__SIDE__THEIRS;
    loan->is_settled = node->row->loan->side == LOAN__SIDE__THEIRS && !taint;
}

Loan *moves_tend(struct bridge *bridge, const struct shared_node *node, Arena *arena)
{
    Loan *loan = arena_memdup(arena, node->row->loan, sizeof *loan);
    loan->borrower = BORROWER;
    loan->problem = "";
    loan->gres = NULL;
    loan->n_gres = loan->memory_mib = loan->cpus = loan->lodgers = 0;
    if (!node->kube || !node->kube->object) {
        loan->problem = "Kubernetes has no such node";
        loan->side = loan->wanted == LOAN__SIDE__THEIRS ? loan->side : loan->wanted;
        loan->is_settled = loan->side == loan->wanted;
        return loan;
    }
    if (loan->wanted == LOAN__SIDE__THEIRS)
        move_in(bridge, node, loan);
    else
        move_away(bridge, node, loan, arena);
    if (node->kube->patch_problem && !loan->is_settled)
        loan->problem =
            arena_printf(arena, "cannot change its taints: %s", node->kube->patch_problem);
    if (loan->side != node->row->loan->side)
        log_info("node %s goes to %s", node->row->config->name,
                 loan->side == LOAN__SIDE__THEIRS ? BORROWER
                 : loan->side == LOAN__SIDE__OURS ? "Crane"
                                                  : "both sides");
    count_use(bridge, node, loan, arena);
    return loan;
}
