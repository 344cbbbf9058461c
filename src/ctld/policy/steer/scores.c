/* From the top, the ranks are: priorities that an administrator has fixed, the plug-in's scores,
 * and Crane's own ranks for the jobs that it gave none. */
#include <math.h>
#include <string.h>

#include "ctld/policy/predict/order.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/rank/factors.h"
#include "ctld/policy/rank/priority.h"
#include "ctld/policy/steer/facts.h"
#include "ctld/policy/steer/steer.h"
#include "ctld/state/ledger.h"
#include "model/likeness.h"

#define SCORED (INT64_C(1) << 58)
#define FIXED (SCORED + (INT64_C(1) << 62))
#define SIGN (UINT64_C(1) << 63)

enum {
    FOLLOWERS_ASKED = 16,
    DEFAULT_PERIOD_SECONDS = 300,
};

/* The bits of a double are in its order once the sign's is flipped, or all if it is negative. */
static int64_t rank_of_score(double score)
{
    uint64_t bits = 0;
    if (score != 0)
        memcpy(&bits, &score, sizeof bits);
    return SCORED + (int64_t)((bits & SIGN ? -bits : bits | SIGN) >> 2);
}

static double score_of_rank(int64_t rank)
{
    uint64_t key = (uint64_t)(rank - SCORED) << 2, bits = key & SIGN ? key & ~SIGN : -key;
    double score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

static int64_t own_rank(const struct policy *policy, const struct entry *entry)
{
    return (order_is_predictive(policy) ? order_rank : entry_rank)(policy, entry);
}

static bool recall(const struct policy *policy, const struct entry *entry, int64_t *rank)
{
    void *value;
    if (!g_hash_table_lookup_extended(policy->steering->ranks, entry, NULL, &value))
        return false;
    *rank = (int64_t)GPOINTER_TO_SIZE(value);
    return true;
}

static bool is_known(const struct policy *policy, const struct entry *entry)
{
    return g_hash_table_contains(policy->steering->ranks, entry);
}

static bool is_fixed(const struct entry *entry)
{
    return job_spec(entry->job)->priority > 1;
}

static const struct entry *entry_before(const struct entry *entry)
{
    return entry_at(treap_previous(&entry->place));
}

static void ask(const struct policy *policy, const struct entry *const *entries, size_t count)
{
    struct steering *steering = policy->steering;
    struct crane_job *jobs = arena_new(steering->arena, struct crane_job, count);
    double *scores = arena_new(steering->arena, double, count);
    for (size_t i = 0; i < count; i++)
        jobs[i] = facts_of_job(policy, entries[i], policy->ranking->time);
    steering->adviser->rank(steering->adviser, jobs, count, scores);
    for (size_t i = 0; i < count; i++) {
        int64_t rank = isnan(scores[i]) ? own_rank(policy, entries[i]) : rank_of_score(scores[i]);
        int64_t most = INT64_MAX;
        recall(policy, entry_before(entries[i]), &most);
        g_hash_table_insert(steering->ranks, (void *)entries[i], GSIZE_TO_POINTER(MIN(rank, most)));
    }
    arena_clear(steering->arena);
}

static void ask_from(const struct policy *policy, const struct entry *entry)
{
    const struct entry *entries[FOLLOWERS_ASKED];
    size_t count = 0;
    for (; entry && count < FOLLOWERS_ASKED && !is_known(policy, entry);
         entry = entry_at(treap_next(&entry->place)))
        entries[count++] = entry;
    ask(policy, entries, count);
}

static void inherit(const struct policy *policy, const struct entry *entry)
{
    GHashTable *ranks = policy->steering->ranks;
    g_hash_table_insert(ranks, (void *)entry, g_hash_table_lookup(ranks, entry_before(entry)));
}

bool steer_look_ahead(const struct policy *policy)
{
    const struct entry *entries[ADVISER_MAX_JOBS];
    size_t count = 0, left = ADVISER_MAX_JOBS;
    if (steer_is_tired(policy))
        return false;
    for (const GList *at = policy->ranked.head; at && left; at = at->next, left--) {
        const struct cohort *cohort = at->data;
        const struct entry *oldest = entry_at(cohort->entries.first);
        if (cohort->ranked_in == policy->ranking_round)
            break;
        if (!is_fixed(oldest) && !is_known(policy, oldest))
            entries[count++] = oldest;
    }
    if (count)
        ask(policy, entries, count);
    return true;
}

int64_t steer_rank(const struct policy *policy, const struct entry *entry)
{
    const struct cohort *cohort = entry->cohort;
    int64_t rank = 0;
    if (is_fixed(entry))
        return FIXED + job_spec(entry->job)->priority;
    if (recall(policy, entry, &rank))
        return rank;
    /* With no plan, the queue is being taken apart. */
    if (!cohort || cohort->ranked_in != policy->ranking_round || !policy->plan)
        return own_rank(policy, entry);
    /* Only a listing looks further into a cohort than the plan has come. */
    if (entry_before(entry) && !is_known(policy, entry_before(entry)))
        entry = entry_at(cohort->entries.first);
    else if (entry_before(entry) && steer_is_tired(policy))
        inherit(policy, entry);
    if (!is_known(policy, entry))
        ask_from(policy, entry);
    recall(policy, entry, &rank);
    return rank;
}

uint32_t steer_begin_round(struct policy *policy)
{
    uint32_t period = state_priority_rules(policy->state)->period;
    g_hash_table_remove_all(policy->steering->ranks);
    return period ? period : DEFAULT_PERIOD_SECONDS;
}

uint32_t steer_class(const struct entry *entry)
{
    const JobSpec *spec = job_spec(entry->job);
    const char *const texts[] = {spec->account, spec->qos, spec->comment};
    uint32_t digest = spec->predicted_time ? likeness_length_class(spec->predicted_time) : 0;
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        digest = digest * 1000003 + g_str_hash(texts[i]);
    return digest;
}

void steer_forget(struct policy *policy, const struct entry *entry)
{
    g_hash_table_remove(policy->steering->ranks, entry);
}

double steer_known_score(const struct policy *policy, const struct entry *entry)
{
    int64_t rank = 0;
    if (entry->cohort && !recall(policy, entry, &rank))
        recall(policy, entry_at(entry->cohort->entries.first), &rank);
    return rank >= SCORED ? score_of_rank(rank) : NAN;
}
