#include "balance.h"

#include "model/expression.h"
#include "moves.h"
#include "nodes.h"
#include "rules.h"
#include "util/hostlist.h"
#include "util/ranges.h"

struct seat {
    const struct shared_node *node;
    Loan__Side side; /* where it is, or is going */
    bool may_move;
    bool is_needed;
    uint32_t free_cpus;  /* for jobs */
    struct amounts used; /* by pods */
};

struct plan {
    const struct bridge *bridge;
    const struct balance_rules *rules;
    const struct backlog *backlog;
    GArray *seats;
    uint32_t count[2];
    GPtrArray **moves;
};

/* Being lent is a reason too, and gives way to any other. */
static bool is_sound(const struct shared_node *node)
{
    const NodeRow *row = node->row;
    return row->state == NODE_ROW__STATE__UP && row->responding && !row->power && !row->reboot &&
           !row->failing && (!row->drain || g_str_has_suffix(row->reason, BORROWER)) &&
           node->kube && rules_node_is_ready(node->kube->object);
}

static bool may_move(const struct plan *plan, const struct shared_node *node)
{
    const NodeRow *row = node->row;
    const Loan *loan = row->loan;
    int64_t time = plan->backlog->time;
    if (!loan->is_settled || loan->is_pinned || !is_sound(node) || moves_is_busy(node->kube) ||
        row->jobs || row->completing || time - loan->since <= plan->rules->stay_seconds)
        return false;
    if (loan->side == LOAN__SIDE__THEIRS)
        return plan->bridge->now - node->kube->last_busy >= SECONDS(plan->rules->idle_seconds);
    return !*row->reservation && !row->planned && time - row->last_busy > plan->rules->idle_seconds;
}

static void add_seat(struct plan *plan, const struct shared_node *node)
{
    const NodeRow *row = node->row;
    if (!row->loan || row->loan->wanted > LOAN__SIDE__THEIRS)
        return;
    struct seat seat = {node, row->loan->wanted, .may_move = may_move(plan, node)};
    plan->count[seat.side]++;
    if (!is_sound(node))
        return;
    seat.free_cpus = row->jobs ? 0 : row->config->cpus;
    seat.used = node->kube->used;
    g_array_append_val(plan->seats, seat);
}

/* Whether the seat is on that side now. */
static bool win(struct plan *plan, struct seat *seat, Loan__Side side, bool may_take)
{
    Loan__Side other = side == LOAN__SIDE__OURS ? LOAN__SIDE__THEIRS : LOAN__SIDE__OURS;
    if (seat->side == other && may_take && seat->may_move && !seat->is_needed &&
        plan->count[other] > plan->rules->least[other]) {
        seat->side = side;
        plan->count[other]--;
        plan->count[side]++;
        g_ptr_array_add(plan->moves[side], (void *)seat->node);
    }
    seat->is_needed = seat->is_needed || seat->side == side;
    return seat->side == side;
}

/* Returns whether it has found room. */
static bool seat_pod(struct plan *plan, const struct pod *pod, bool may_take)
{
    for (size_t i = 0; i < plan->seats->len; i++) {
        struct seat *seat = &g_array_index(plan->seats, struct seat, i);
        const struct kube_node *node = seat->node->kube;
        if (node_find_lack(plan->bridge->settings, node, &seat->used, pod) ||
            rules_find_obstacle(doc_at(pod->object, "spec"), node->object) ||
            !win(plan, seat, LOAN__SIDE__THEIRS, may_take))
            continue;
        amounts_add(&seat->used, &pod->need, 1);
        return true;
    }
    return false;
}

static const PartitionRow *partition_for(const struct plan *plan, const JobSpec *spec,
                                         const NodeRow *node)
{
    const ClusterView *cluster = plan->backlog->cluster;
    for (size_t i = 0; i < node->n_partitions && node->partitions[i] < cluster->n_partitions; i++) {
        const PartitionRow *partition = cluster->partitions[node->partitions[i]];
        for (size_t k = 0; k < spec->n_partitions; k++) {
            if (g_str_equal(spec->partitions[k], partition->config->name))
                return partition;
        }
    }
    return NULL;
}

static bool has_gres(const NodeConfig *config, const GresRequest *request)
{
    uint64_t count = 0;
    for (size_t i = 0; i < config->n_gres; i++) {
        if (g_str_equal(config->gres[i]->name, request->name) &&
            (!*request->type || g_str_equal(config->gres[i]->type, request->type)))
            count += config->gres[i]->count;
    }
    return count >= (request->scope == GRES_REQUEST__SCOPE__PER_JOB ? 1 : request->count);
}

static bool suits_job(const JobRow *job, const NodeConfig *config)
{
    const Resources *asked = job->spec->resources;
    const Memory *memory = asked->memory;
    bool names_all = *asked->required_nodes &&
                     hostlist_count(asked->required_nodes, NULL) >= (gssize)job->node_count;
    for (size_t i = 0; i < asked->n_gres; i++) {
        if (!has_gres(config, asked->gres[i]))
            return false;
    }
    return config->cpus >= MAX(asked->cpus_per_task, asked->min_cpus_per_node) &&
           (!memory || memory->mib <= config->memory_mib) &&
           (!names_all || hostlist_contains(asked->required_nodes, config->name)) &&
           (!*asked->allowed_nodes || hostlist_contains(asked->allowed_nodes, config->name)) &&
           !hostlist_contains(asked->excluded_nodes, config->name) &&
           (!asked->constraint || feature_expr_is_met(asked->constraint->every_node,
                                                      config->features, config->n_features));
}

/* What a job still lacks. */
struct want {
    const JobRow *job;
    uint64_t cpus;
    uint32_t nodes;
};

/* A job that the bounds leave too few nodes would hold those that it got for ever. */
static bool is_within_bounds(const struct plan *plan, const JobRow *job, const NodeRow *node)
{
    const PartitionRow *partition = partition_for(plan, job->spec, node);
    uint32_t most = partition ? partition->node_count : 0;
    uint32_t shared = plan->count[LOAN__SIDE__OURS] + plan->count[LOAN__SIDE__THEIRS];
    uint32_t kept = most >= shared ? plan->rules->least[LOAN__SIDE__THEIRS] : 0;
    return partition && (uint64_t)job->node_count + kept <= most;
}

static void seat_job(struct plan *plan, struct want *want, bool may_take)
{
    bool is_whole = want->job->whole_nodes;
    for (size_t i = 0; (want->cpus || want->nodes) && i < plan->seats->len; i++) {
        struct seat *seat = &g_array_index(plan->seats, struct seat, i);
        const NodeRow *row = seat->node->row;
        if (seat->free_cpus < MAX(want->job->spec->resources->cpus_per_task, 1) ||
            (may_take && row->loan->wanted == LOAN__SIDE__OURS) ||
            !is_within_bounds(plan, want->job, row) || !suits_job(want->job, row->config) ||
            !win(plan, seat, LOAN__SIDE__OURS, may_take))
            continue;
        uint32_t part = is_whole ? seat->free_cpus : (uint32_t)MIN(seat->free_cpus, want->cpus);
        seat->free_cpus -= part;
        want->cpus -= MIN(want->cpus, part);
        want->nodes -= want->nodes > 0;
    }
}

static bool waits_for_nodes(const JobRow *job)
{
    return job->spec->kind != JOB_SPEC__KIND__GUEST &&
           (job->reason == REASON__RESOURCES || job->reason == REASON__PRIORITY ||
            job->reason == REASON__NODES_UNAVAILABLE ||
            job->reason == REASON__REQUIRED_NODES_UNAVAILABLE);
}

static GArray *seat_jobs_at_home(struct plan *plan)
{
    GArray *left = g_array_new(false, false, sizeof(struct want));
    for (size_t i = 0; i < plan->backlog->jobs->len; i++) {
        const JobRow *job = plan->backlog->jobs->pdata[i];
        if (!waits_for_nodes(job))
            continue;
        uint64_t tasks = MAX(ranges_size(RANGES(job, pending_tasks)), 1);
        struct want want = {job, job->cpus * MIN(tasks, job->throttle ? job->throttle : tasks),
                            job->node_count};
        seat_job(plan, &want, false);
        if (plan->backlog->time - job->eligible_time > plan->rules->wait_seconds)
            g_array_append_val(left, want);
    }
    return left;
}

static int compare_waits(const void *left, const void *right)
{
    const struct pod *a = *(struct pod *const *)left, *b = *(struct pod *const *)right;
    return (a->unplaced_since > b->unplaced_since) - (a->unplaced_since < b->unplaced_since);
}

static GPtrArray *seat_pods_at_home(struct plan *plan)
{
    g_autoptr(GPtrArray) waiting = g_ptr_array_new();
    GPtrArray *left = g_ptr_array_new();
    FOR_EACH_VALUE (struct pod, pod, plan->bridge->unbound) {
        if (!pod->is_ours && pod->unplaced_since && !pod_is_leaving(pod))
            g_ptr_array_add(waiting, pod);
    }
    g_ptr_array_sort(waiting, compare_waits);
    for (size_t i = 0; i < waiting->len; i++) {
        struct pod *pod = waiting->pdata[i];
        if (!seat_pod(plan, pod, false) &&
            plan->bridge->now - pod->unplaced_since >= SECONDS(plan->rules->wait_seconds))
            g_ptr_array_add(left, pod);
    }
    return left;
}

void balance_plan(const struct bridge *bridge, const struct backlog *backlog, GPtrArray *moves[2])
{
    g_autoptr(GArray) seats = g_array_new(false, false, sizeof(struct seat));
    struct plan plan = {bridge, &bridge->settings->balance, backlog, seats, .moves = moves};
    for (size_t i = 0; i < bridge->shared->len; i++)
        add_seat(&plan, bridge->shared->pdata[i]);
    g_autoptr(GArray) jobs = seat_jobs_at_home(&plan);
    g_autoptr(GPtrArray) pods = seat_pods_at_home(&plan);
    for (size_t i = 0; i < jobs->len; i++)
        seat_job(&plan, &g_array_index(jobs, struct want, i), true);
    for (size_t i = 0; i < pods->len; i++)
        seat_pod(&plan, pods->pdata[i], true);
}
