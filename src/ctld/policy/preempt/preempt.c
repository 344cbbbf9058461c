#include "ctld/policy/preempt/preempt.h"

#include <string.h>

#include "ctld/policy/backfill/licences.h"
#include "ctld/policy/place/crowd.h"
#include "ctld/policy/preempt/gang.h"
#include "ctld/policy/preempt/rules.h"
#include "ctld/policy/preempt/victims.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/quota.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/tickets.h"
#include "ctld/policy/timers.h"
#include "ctld/state/accounts.h"
#include "ctld/state/preemption.h"

enum {
    MAX_RIVALS_LISTED = 64,
    /* Priorities move with no event, so a search that they decided is repeated so often. */
    PRIORITY_RETRY_SECONDS = 60,
};

struct preemption {
    struct timer timer;    /* first, as in a ticket. A search that failed may then succeed. */
    struct roster *roster; /* NULL if no job preempts */
    struct gang *gang;
    GArray *ranks;               /* by the QOS's id */
    bool has_peers;              /* some QOS preempts within itself */
    GHashTable *prospects;       /* set */
    uint64_t prospects_in;       /* the epoch of releases for which they hold */
    uint64_t pledges_checked_in; /* the epoch of availability */
    GPtrArray *victims;
};

/* Whether a shape has a way for jobs of a QOS, but for claims and reservations. */
struct prospect {
    uint64_t shape; /* its serial */
    uint32_t qos;
    bool is_good;
};

static guint hash_prospect(const void *key)
{
    const struct prospect *prospect = key;
    return (guint)prospect->shape * 31 + prospect->qos;
}

static gboolean same_prospect(const void *left, const void *right)
{
    const struct prospect *a = left;
    const struct prospect *b = right;
    return a->shape == b->shape && a->qos == b->qos;
}

static void try_again(struct policy *policy, struct timer *timer G_GNUC_UNUSED)
{
    policy->release_epoch++;
    policy->pass_needed = true;
}

static void try_again_by(struct policy *policy, int64_t time)
{
    struct timer *timer = &policy->preemption->timer;
    if (!timer->place || time < timer->time)
        timer_set(policy, timer, time);
}

/* What an earlier configuration began is seen through. */
static bool is_needed(const struct state *state)
{
    bool needed = state->cluster->policy->preemption || g_tree_nnodes(state->pledges);
    for (size_t i = 0; !needed && i < state->partitions->len; i++)
        needed = ((const struct partition *)state->partitions->pdata[i])->config->jobs_per_cpu > 1;
    GHashTableIter active;
    g_hash_table_iter_init(&active, state->active_jobs);
    for (void *job; !needed && g_hash_table_iter_next(&active, &job, NULL);)
        needed = job_is_set_aside(job);
    return needed;
}

static void rank_qos(struct preemption *preemption, const struct state *state)
{
    if (rules_of(state)->order != PREEMPT_POLICY__ORDER__BY_QOS)
        return;
    preemption->has_peers = rules_of(state)->within;
    for (uint32_t id = 0; id < state->qos->len; id++) {
        const struct qos *qos = state_qos(state, id);
        uint32_t rank = qos ? rules_rank(state, qos) : 0;
        g_array_append_val(preemption->ranks, rank);
        preemption->has_peers = preemption->has_peers || (qos && qos->config->preempts_within);
    }
}

static void count_pledge(struct policy *policy, const Pledge *pledge, int sign)
{
    quota_pledge(policy, state_job(policy->state, pledge->job), pledge->placement, pledge->due_time,
                 sign);
}

static void enrol(struct policy *policy, const struct job *job, bool has_just_started)
{
    if (policy->preemption->roster)
        roster_join(policy->preemption->roster, policy->state, job);
    gang_join(policy->preemption->gang, job, has_just_started);
}

void preempt_init(struct policy *policy)
{
    const struct state *state = policy->state;
    if (!is_needed(state))
        return;
    policy->preemption = g_new(struct preemption, 1);
    *policy->preemption = (struct preemption){
        .timer.fire = try_again,
        .roster = rules_of(state)->order ? roster_create() : NULL,
        .gang = gang_create(),
        .ranks = g_array_new(false, false, sizeof(uint32_t)),
        .prospects = g_hash_table_new_full(hash_prospect, same_prospect, g_free, NULL),
        .victims = g_ptr_array_new(),
    };
    rank_qos(policy->preemption, state);
    GHashTableIter active;
    g_hash_table_iter_init(&active, state->active_jobs);
    for (void *job; g_hash_table_iter_next(&active, &job, NULL);)
        enrol(policy, job, false);
    FOR_EACH_PLEDGE (place, state)
        count_pledge(policy, g_tree_node_value(place), 1);
    policy->pass_needed = true;
}

void preempt_clear(struct policy *policy)
{
    g_autofree struct preemption *preemption = g_steal_pointer(&policy->preemption);
    if (!preemption)
        return;
    timer_set(policy, &preemption->timer, TIME_NEVER);
    g_clear_pointer(&preemption->roster, roster_destroy);
    gang_destroy(preemption->gang);
    g_array_unref(preemption->ranks);
    g_hash_table_unref(preemption->prospects);
    g_ptr_array_unref(preemption->victims);
}

bool preempt_is_outdated_by(const struct policy *policy, const Record *record)
{
    return policy->preemption && policy->preemption->roster &&
           record->what_case == RECORD__WHAT_ACCOUNTS && record->accounts->n_qos;
}

bool preempt_leave(struct policy *policy, const struct job *job, GPtrArray *nodes)
{
    struct preemption *preemption = policy->preemption;
    if (!preemption)
        return false;
    if (job_holds_nodes(job)) {
        if (preemption->roster)
            roster_leave(preemption->roster, job);
        gang_leave(preemption->gang, policy->state, job);
    }
    const Pledge *pledge = job_pledge(policy->state, job);
    if (pledge) {
        count_pledge(policy, pledge, -1);
        state_collect_nodes(policy->state, pledge->placement->allocation->nodes, nodes);
    }
    if (pledge && job->array)
        queue_unthrottle(policy, job->array->info.id);
    return pledge != NULL;
}

static void refresh_seat(struct node *node, void *seats)
{
    seats_refresh(seats, seat_of(seats, node));
}

void preempt_join(struct policy *policy, const struct job *job, const Record *record)
{
    if (!policy->preemption)
        return;
    if (job_holds_nodes(job))
        enrol(policy, job, record->what_case == RECORD__WHAT_STARTED);
    const Pledge *pledge = job_pledge(policy->state, job);
    if (!pledge)
        return;
    count_pledge(policy, pledge, 1);
    state_visit_nodes(policy->state, pledge->placement->allocation->nodes, refresh_seat,
                      policy->seats);
}

uint32_t preempt_rank(const struct policy *policy, const struct job *job)
{
    const GArray *ranks = policy->preemption ? policy->preemption->ranks : NULL;
    return ranks && job_spec(job)->qos_id < ranks->len
               ? g_array_index(ranks, uint32_t, job_spec(job)->qos_id)
               : 0;
}

static struct prospect prospect_key(const struct policy *policy, const struct entry *entry)
{
    return (struct prospect){entry->shape->serial, .qos = policy->preemption->ranks->len
                                                              ? job_spec(entry->job)->qos_id
                                                              : 0};
}

static const struct prospect *find_prospect(struct policy *policy, const struct entry *entry)
{
    struct preemption *preemption = policy->preemption;
    if (preemption->prospects_in != policy->release_epoch)
        g_hash_table_remove_all(preemption->prospects);
    preemption->prospects_in = policy->release_epoch;
    struct prospect key = prospect_key(policy, entry);
    return g_hash_table_lookup(preemption->prospects, &key);
}

static bool may_share(const struct policy *policy, const struct entry *entry)
{
    return entry->shape->outline.demand.shares_cpus && !shape_lacking_licence(policy, entry->shape);
}

static bool may_preempt(const struct policy *policy, const struct entry *entry)
{
    const struct roster *roster = policy->preemption->roster;
    return roster && g_tree_nnodes(policy->state->pledges) < MAX_PLEDGES &&
           (rules_of(policy->state)->for_licences ||
            !shape_lacking_licence(policy, entry->shape)) &&
           roster_has_prey(roster, policy->state, entry);
}

bool preempt_may_help(struct policy *policy, const struct entry *entry)
{
    if (!policy->preemption || entry->job->components || entry->shape->outline.demand.matrix)
        return false;
    const struct prospect *prospect = find_prospect(policy, entry);
    return (!prospect || prospect->is_good) &&
           (may_share(policy, entry) || may_preempt(policy, entry));
}

bool preempt_may_help_others(struct policy *policy, const struct entry *entry)
{
    return policy->preemption &&
           (policy->preemption->has_peers || preempt_rank(policy, entry->job) ||
            preempt_may_help(policy, entry));
}

static bool seek(struct policy *policy, const struct entry *entry, struct search *search,
                 struct way *way)
{
    struct victims victims = {.jobs = policy->preemption->victims, .next_chance = TIME_NEVER};
    g_ptr_array_set_size(victims.jobs, 0);
    if (may_share(policy, entry))
        victims.allocation =
            crowd_allocate(policy->seats, &entry->shape->outline, search, policy->scratch);
    if (!victims.allocation && may_preempt(policy, entry) &&
        !victims_choose(policy, policy->preemption->roster, entry, search, &victims))
        try_again_by(policy, victims.next_chance);
    *way = (struct way){victims.allocation, victims.jobs};
    return way->allocation != NULL;
}

static void note_failure(struct policy *policy, const struct entry *entry)
{
    struct search plain = {SEARCH_NOW, .uid = entry->job->uid};
    struct prospect prospect = prospect_key(policy, entry);
    bool follows_priority = rules_follow_priority(policy->state, entry);
    if (follows_priority)
        try_again_by(policy, policy->now + PRIORITY_RETRY_SECONDS);
    if (find_prospect(policy, entry))
        return;
    prospect.is_good =
        follows_priority || seek(policy, entry, &plain, &(struct way){0}) || plain.met_owner;

    g_hash_table_add(policy->preemption->prospects, g_memdup2(&prospect, sizeof prospect));
}

/* Licences that are free but kept for others cannot be had by preempting. */
static bool seek_in_spot(struct policy *policy, const struct entry *entry, const struct spot *spot,
                         struct way *way)
{
    struct search search = {SEARCH_NOW, entry->job->uid, .window = &spot->window};
    return (shape_lacking_licence(policy, entry->shape) ||
            licences_retry_time(policy, entry->shape->resources, &spot->window) == policy->now) &&
           seek(policy, entry, &search, way);
}

bool preempt_find_way(struct policy *policy, const struct entry *entry, uint32_t order,
                      struct spot *spot, struct way *way)
{
    struct candidate candidate = candidate_of(policy, entry, order);
    g_autoptr(GArray) footings = candidate_footings(policy, &candidate);
    for (size_t i = 0; i < footings->len; i++) {
        struct footing footing = g_array_index(footings, struct footing, i);
        uint32_t limits[] = {candidate_most_time(policy, &candidate, footing),
                             candidate_least_time(&candidate)};
        for (size_t k = limits[0] == limits[1]; k < G_N_ELEMENTS(limits); k++) {
            if (spot_open(policy, &candidate, footing, policy->now, limits[k], spot) &&
                seek_in_spot(policy, entry, spot, way))
                return true;
        }
    }
    note_failure(policy, entry);
    return false;
}

struct ending preempt_ending(const struct policy *policy, const struct job *job)
{
    const Preemption *preemption = job_preemption(policy->state, job);
    bool requeues = preemption && preemption->fate == PREEMPTION__FATE__REQUEUE;
    return (struct ending){requeues ? JOB_STATE__PENDING : JOB_STATE__PREEMPTED, REASON__PREEMPTION,
                           .hold = job->progress.hold};
}

static void emit_preempted(struct policy *policy, const struct job *victim, const struct job *by,
                           Preemption__Fate fate, uint32_t grace)
{
    Preemption preemption = PREEMPTION__INIT;
    preemption.job = victim->id;
    preemption.by = by->id;
    preemption.fate = fate;
    preemption.time = policy->now;
    preemption.stop_time = grace ? policy->now + grace : 0;
    emit(policy, &RECORD(PREEMPTED, preempted, &preemption));
}

/* A job that is suspended could make no use of grace. */
static void evict(struct policy *policy, const struct job *victim, const struct job *by,
                  Preemption__Fate fate)
{
    if (!job_holds_nodes(victim) || job_is_leaving(victim))
        return;
    bool runs = victim->progress.state == JOB_STATE__RUNNING;
    uint32_t grace = runs ? rules_grace(policy->state, victim) : 0;
    emit_preempted(policy, victim, by, fate, grace);
    if (runs && rules_owe_warning(policy->state, victim))
        emit(policy, &RECORD(WARNED, warned, victim->id));
    if (!grace)
        emit_stopping(policy, victim, preempt_ending(policy, victim), NULL);
}

/* If one component of a heterogeneous job would be requeued, all are. */
static void evict_whole(struct policy *policy, const struct job *victim, const struct job *by)
{
    const struct state *state = policy->state;
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    Preemption__Fate fate = PREEMPTION__FATE__CANCEL;
    for (uint32_t i = 0; i < MAX(victim->components, 1); i++) {
        const struct job *part = victim->components ? job_component(state, victim, i) : victim;
        if (!part || !job_holds_nodes(part))
            continue;
        g_ptr_array_add(parts, (void *)part);
        if (rules_mode(state, part) == PREEMPT_MODE__PREEMPT_REQUEUE)
            fate = PREEMPTION__FATE__REQUEUE;
    }
    for (size_t i = 0; i < parts->len; i++)
        evict(policy, parts->pdata[i], by, fate);
}

static bool would_be_suspended(const struct state *state, const struct job *job)
{
    return !job_is_leaving(job) && rules_mode(state, job) == PREEMPT_MODE__PREEMPT_SUSPEND;
}

static void suspend(struct policy *policy, const struct job *victim, const struct job *by)
{
    if (job_is_set_aside(victim) && victim->placement->suspension == SUSPENSION__FOR_PREEMPTOR)
        return;
    emit_preempted(policy, victim, by, PREEMPTION__FATE__SUSPEND, 0);
    gang_set_aside(policy, victim, SUSPENSION__FOR_PREEMPTOR);
}

/* Victims that are only to be suspended run on until the others have gone. */
bool preempt_clear_way(struct policy *policy, const struct job *job, const Placement *placement,
                       const struct way *way)
{
    Pledge pledge = PLEDGE__INIT;
    pledge.job = job->id;
    pledge.placement = (Placement *)placement;
    pledge.due_time = policy->now;
    for (size_t i = 0; i < way->victims->len; i++) {
        const struct job *victim = way->victims->pdata[i];
        if (would_be_suspended(policy->state, victim))
            continue;
        if (!job_is_leaving(victim))
            evict_whole(policy, victim, job);
        arena_append(policy->scratch, &pledge, awaited, victim->id);
        pledge.due_time = MAX(pledge.due_time, job_planned_end(victim));
        try_again_by(policy, rules_overdue_time(policy->state, victim));
    }
    if (pledge.n_awaited)
        emit(policy, &RECORD(PLEDGED, pledged, &pledge));
    for (size_t i = 0; !pledge.n_awaited && i < way->victims->len; i++)
        suspend(policy, way->victims->pdata[i], job);
    return !pledge.n_awaited;
}

static bool is_awaited(const struct policy *policy, uint32_t id)
{
    const struct job *job = state_job(policy->state, id);
    return job && job_holds_nodes(job) && job_is_leaving(job) &&
           policy->now < rules_overdue_time(policy->state, job);
}

struct survey {
    const struct policy *policy;
    bool lacks_node;
    bool awaits_agent; /* that has not yet found this controller */
};

static void survey_node(struct node *node, void *arg)
{
    struct survey *survey = arg;
    const struct presence *presence =
        g_hash_table_lookup(survey->policy->presences, node->config->name);
    bool is_expected = node_is_in_service(node) && !presence->machine;
    survey->awaits_agent = survey->awaits_agent || is_expected;
    survey->lacks_node =
        survey->lacks_node || (!is_expected && !seat_of(survey->policy->seats, node)->available);
}

static bool has_served(struct policy *policy, const Pledge *pledge)
{
    size_t gone = 0;
    while (gone < pledge->n_awaited && !is_awaited(policy, pledge->awaited[gone]))
        gone++;
    bool waits = gone < pledge->n_awaited;
    if (waits)
        try_again_by(policy, rules_overdue_time(policy->state,
                                                state_job(policy->state, pledge->awaited[gone])));
    if (waits && policy->preemption->pledges_checked_in == policy->availability_epoch)
        return false;
    struct survey survey = {.policy = policy};
    return !state_visit_nodes(policy->state, pledge->placement->allocation->nodes, survey_node,
                              &survey) ||
           survey.lacks_node || (!waits && !survey.awaits_agent);
}

static const struct entry *redeem(struct policy *policy, const Pledge *pledge)
{
    struct job *job = state_job(policy->state, pledge->job);
    const struct partition *partition =
        state_partition(policy->state, pledge->placement->partition);
    Pledge none = PLEDGE__INIT;
    none.job = job->id;
    emit(policy, &RECORD(PLEDGED, pledged, &none));
    ticket_make_entries(policy, job);
    ticket_set_queued(policy, job, true);
    FOR_EACH_ENTRY (entry, job->ticket) {
        if (entry->cohort && entry->shape->outline.partition == partition)
            return entry;
    }
    return NULL;
}

const struct entry *preempt_next_due(struct policy *policy, uint32_t *cursor)
{
    if (!policy->preemption)
        return NULL;
    for (GTreeNode *next;
         (next = g_tree_upper_bound(policy->state->pledges, GUINT_TO_POINTER(*cursor)));) {
        const Pledge *pledge = g_tree_node_value(next);
        *cursor = pledge->job;
        const struct entry *entry = has_served(policy, pledge) ? redeem(policy, pledge) : NULL;
        if (entry)
            return entry;
    }
    policy->preemption->pledges_checked_in = policy->availability_epoch;
    return NULL;
}

int64_t preempt_review(struct policy *policy, const struct job *job)
{
    if (!job_holds_nodes(job) || job->progress.completing || !job->placement->stop_time)
        return TIME_NEVER;
    if (job->placement->stop_time > policy->now)
        return job->placement->stop_time;
    emit_stopping(policy, job, preempt_ending(policy, job), NULL);
    return TIME_NEVER;
}

bool preempt_has_turns_due(const struct policy *policy)
{
    return policy->preemption && gang_is_due(policy->preemption->gang);
}

void preempt_take_turns(struct policy *policy)
{
    gang_run(policy->preemption->gang, policy);
}

static void describe_pledge(const struct policy *policy, const Pledge *pledge, PreemptionRow *row,
                            Arena *arena)
{
    row->pledged_nodes = pledge->placement->allocation->nodes;
    row->due_time = pledge->due_time;
    for (size_t i = 0; i < pledge->n_awaited && row->n_awaited < MAX_RIVALS_LISTED; i++) {
        if (is_awaited(policy, pledge->awaited[i]))
            arena_append(arena, row, awaited, pledge->awaited[i]);
    }
}

static void describe_rivals(const struct state *state, const struct job *job, PreemptionRow *row,
                            Arena *arena)
{
    g_autoptr(GPtrArray) rivals = gang_rivals(state, job);
    row->suspension = job->placement->suspension;
    for (size_t i = 0; i < rivals->len && row->n_awaited < MAX_RIVALS_LISTED; i++) {
        const struct job *rival = rivals->pdata[i];
        if (!job_is_set_aside(rival))
            arena_append(arena, row, awaited, rival->id);
    }
}

PreemptionRow *preempt_describe(const struct policy *policy, const struct job *job, Arena *arena)
{
    const struct state *state = policy->state;
    const Preemption *suffered = job_preemption(state, job);
    const Pledge *pledge = policy->preemption ? job_pledge(state, job) : NULL;
    bool is_stopped = job->placement && job_is_stopped(job);
    if (!suffered && !pledge && !(policy->preemption && job->placement) && !is_stopped)
        return NULL;
    PreemptionRow *row = arena_message(arena, &preemption_row__descriptor);
    row->suffered = (Preemption *)suffered;
    if (job->placement && state->cluster->policy->preemption)
        row->eligible_time = rules_eligible_time(state, job);
    if (pledge)
        describe_pledge(policy, pledge, row, arena);
    if (job->placement && job_is_set_aside(job))
        describe_rivals(state, job, row, arena);
    else if (is_stopped)
        row->suspension = job->placement->suspension;
    return row;
}
