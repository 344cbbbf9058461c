/* The parts of a job's priority, and what they are measured against. */
#pragma once

#include "ctld/policy/rank/fair_share.h"
#include "ctld/policy/types.h"
#include "proto/standing.pb-c.h"

struct ranking {
    struct timer timer;    /* first, as in a ticket */
    int64_t time;          /* of the last calculation, which ages are counted to */
    int64_t overdue_since; /* as of then: see predict/order.h */
    bool due;
    bool weighted;         /* some factor has a weight */
    struct shares *shares; /* NULL until they are needed */
    GHashTable *peaks;     /* see factors_note_peaks */
    GPtrArray *capacities; /* a TresList for each partition, if a TRES has a weight */
    double cpus;           /* this and the next: of the cluster */
    double nodes;
    double top_partition; /* this and the next two: the highest priority of each kind */
    double top_association;
    double top_qos;
};

/* A job in one partition. */
struct bid_terms {
    const struct job *job;
    const struct partition *partition; /* this and the next may be NULL */
    const TresList *tres;
    uint32_t time_limit;
};

/* They take the measures: of nodes and partitions, and of associations and QOS. */
void factors_measure_cluster(struct policy *policy);
void factors_measure_accounts(struct policy *policy);

/* Under never_lower, remembers each user's factor in the present shares. */
void factors_note_peaks(struct policy *policy);

bool factors_need_tres(const PriorityRules *rules);

/* The weighted sum. `factors` may be NULL; its `tres` must have room for each weight. */
double factors_sum(const struct policy *policy, const struct bid_terms *bid,
                   PriorityFactors *factors);
