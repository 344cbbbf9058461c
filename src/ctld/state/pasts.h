/* Each user's last jobs, which are kept while the site predicts run times. */
#pragma once

#include "ctld/state/types.h"

enum {
    PAST_RUNS = 32,
    PAST_NAME_BYTES = 32,
};

/* As PastRun. */
struct past_run {
    uint64_t script_sketch;
    uint32_t job;
    uint32_t run_time;
    uint32_t time_limit;
    uint32_t size;
    uint32_t name_stem;
    uint32_t max_rss_mib;
};

struct past {
    uint32_t uid;
    uint32_t count;
    uint32_t newest;
    struct past_run runs[PAST_RUNS];
    char names[PAST_RUNS][PAST_NAME_BYTES];
};

struct pasts {
    GHashTable *by_uid;
    uint32_t longest_wait;
};

/* NULL if none of the user's jobs has ended. */
const struct past *state_past(const struct state *state, uint32_t uid);

/* The index of the run that ended so many runs before the last. */
static inline size_t past_index(const struct past *past, size_t age)
{
    return (past->newest + PAST_RUNS - age) % PAST_RUNS;
}

/* Call it once a job has ended for good. */
void pasts_learn(struct state *state, const struct job *job);

void pasts_restore(struct state *state, const UserPast *image);
void pasts_describe(const struct state *state, void (*emit)(Record *record, void *arg), void *arg);
void pasts_clear(struct state *state);
