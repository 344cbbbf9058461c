/* A site's plug-in steers the scheduler: it scores the jobs of the queue, and picks among the nodes
 * that have room for one that starts. What may start, and what has room, are not its to say.
 *
 * Scores are kept for a round of ranking (rank/priority.h), and are asked for in batches: of the
 * oldest job of each cohort, and of those behind it only once the pass or the plan gets to them. A
 * new cohort counts as not yet ranked. No job scores above an older one of its cohort. */
#pragma once

#include "ctld/policy/backfill/spot.h"
#include "plugin/adviser.h"

struct steering {
    struct adviser *adviser;
    GHashTable *ranks; /* by entry */
    Arena *arena;      /* for one question */
    bool answers;      /* as the turn began */
};

/* The adviser must last until the next call, and may be NULL. */
void steer_attach(struct policy *policy, struct adviser *adviser);

static inline bool steer_orders(const struct policy *policy)
{
    return policy->steering && policy->steering->adviser->ranks;
}

/* From here on, the policy must have its steering. */
void steer_begin_turn(struct policy *policy);

/* Ranks some of the cohorts that are new. Returns whether the queue is in order. */
bool steer_catch_up(struct policy *policy);

bool steer_is_tired(const struct policy *policy);

/* Replaces the spot's choices with the plug-in's, if those are as sound. */
void steer_choose_nodes(struct policy *policy, const struct entry *entry, struct spot *spot);

/* The rest are for when it orders. The first returns the seconds until the next round. */
uint32_t steer_begin_round(struct policy *policy);

/* Asks about the next ADVISER_MAX_JOBS cohorts that are to be ranked. False if it is tired. */
bool steer_look_ahead(const struct policy *policy);

/* What takes the place of the entry's rank. */
int64_t steer_rank(const struct policy *policy, const struct entry *entry);

/* A digest of what the plug-in is shown of a job, and a cohort's jobs could otherwise differ in. */
uint32_t steer_class(const struct entry *entry);

void steer_forget(struct policy *policy, const struct entry *entry);

/* Its last score, or else that of its cohort's oldest job; NAN if there is none. */
double steer_known_score(const struct policy *policy, const struct entry *entry);
