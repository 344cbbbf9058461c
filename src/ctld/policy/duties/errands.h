/* What the parts of duties.h share: whom a job is waiting for. */
#pragma once

#include "ctld/policy/types.h"

/* The sets are of nodes' names. */
struct errands {
    enum duty begun;     /* DUTIES_AFTER once the job is closing */
    GHashTable *awaited; /* for that */
    GHashTable *opening; /* stays */
    GHashTable *open;
    GHashTable *retried; /* stays that were lost while they closed */
    int64_t vacate_time; /* when the nodes that are done are next given back, or 0 */
};

/* A walk over some of a job's nodes. */
struct round {
    struct policy *policy;
    const struct job *job;
    struct errands *errands;
    bool waits;
};

/* It gives the job errands, if it has none. */
struct round round_begin(struct policy *policy, const struct job *job);
void round_visit(struct round *round, const char *nodes, void (*act)(struct node *, void *));
void round_tend_stay(const struct round *round, const struct node *node, bool closes);

/* Never NULL. */
const JobScripts *errands_scripts(const struct policy *policy);

/* The job may be NULL. */
bool errands_have_begun(const struct job *job, enum duty duty);

/* Returns whether the node was awaited. */
bool errands_stop_awaiting(struct policy *policy, const struct job *job, const struct node *node);

/* For an Opened.failure. */
void errands_drain(struct policy *policy, const struct node *node, const char *failure);
