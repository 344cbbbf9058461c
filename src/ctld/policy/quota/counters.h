/* What the jobs under each shared limit have between them. */
#pragma once

#include "ctld/policy/quota/bounds.h"

/* Exact, so that taking a job out undoes putting it in. */
__extension__ typedef __int128 wide_count;

struct counter {
    struct bound bound; /* of the first job that it counted: only its holder and kind matter */
    uint32_t who;       /* the user, account or association that it is for */
    wide_count amount;  /* of minutes: the rate at which they are used, in RATE_ONE */
    wide_count ends;    /* of minutes: the sum of each job's rate times its end */
    GHashTable *nodes;  /* of nodes: how many jobs are on each */
    GQueue *parked;
    bool lowered;
};

GHashTable *counters_create(void);
struct counter *counter_of(const struct policy *policy, const struct bound *bound, uint32_t uid,
                           const JobSpec *spec);

/* Of minutes: what the running jobs may still use. */
double counter_amount(const struct counter *counter, int64_t now);

/* How many of the nodes it does not count yet. */
uint32_t counter_new_nodes(const struct state *state, const struct counter *counter,
                           const char *nodes);

/* Counts a job in, with the sign 1, or out, with -1, as it stands. */
void counters_count_job(struct policy *policy, const struct job *job, int sign);

/* Likewise, a waiting job as if it ran there, to the end of its time limit from `start`. */
void counters_count_run(struct policy *policy, const struct job *job, const Placement *placement,
                        int64_t start, int sign);

/* What a job's minutes are multiplied by, under this bound. */
double counter_usage_factor(const struct policy *policy, const struct bound *bound,
                            const JobSpec *spec);

static inline int64_t planned_seconds(uint32_t time_limit)
{
    return time_limit == TIME_UNLIMITED ? UNLIMITED_PLANNED_SECONDS : time_limit;
}
