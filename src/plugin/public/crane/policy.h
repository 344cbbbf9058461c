/* A policy plug-in for Crane, which orders jobs, chooses their nodes, or both: crane-plugins(7).
 *
 *     static double rank(const struct crane_job *job) { return -(double)job->time_limit; }
 *     const struct crane_policy crane_policy = {CRANE_POLICY_VERSION, .rank = rank};
 *
 *     cc -shared -fPIC -o shortest.so shortest.c
 *
 * It needs no library. Calls come from one thread, and their arguments last until they return.
 * Times are seconds, and no text is NULL. Any change to a structure makes a new version. */
#ifndef CRANE_POLICY_H
#define CRANE_POLICY_H

#include <stddef.h>
#include <stdint.h>

#define CRANE_POLICY_VERSION 1

struct crane_job {
    int64_t id;
    int64_t uid;
    int64_t now; /* when the queue was last ranked; for `choose`, the present */
    int64_t submit_time;
    int64_t waited;         /* by `now`, since it became eligible */
    int64_t time_limit;     /* UINT32_MAX if it has none */
    int64_t predicted_time; /* its time limit, where nothing is predicted */
    int64_t nodes;          /* the least that it needs; for `choose`, as many as Crane chose */
    int64_t cpus;           /* this and the next two: the least that it needs in all */
    int64_t memory_mib;
    int64_t gpus;
    int64_t priority;  /* what Crane would order it by, with its nice value; it may be negative */
    double fair_share; /* from 0 to 1; 0 unless fair share has a weight */
    const char *user;  /* empty unless the accounts have its owner */
    const char *account;
    const char *qos;
    const char *partition;
    const char *comment;
};

struct crane_node {
    int64_t weight;
    int64_t cpus;
    int64_t free_cpus;
    int64_t memory_mib;
    int64_t free_memory_mib;
    int64_t gpus;
    int64_t free_gpus;
    int64_t jobs;       /* that are on it */
    int64_t busy_until; /* when the last of those reaches its time limit; 0 with none */
    const char *name;
    const char *features;    /* the active ones, with commas */
    const char *leaf_switch; /* or its block; empty with no topology */
};

/* Either function may be NULL. */
struct crane_policy {
    uint32_t version;

    /* A job's score: the highest goes first. Jobs that get NAN follow, by priority. */
    double (*rank)(const struct crane_job *job);

    /* The job is about to start, and each of the nodes has room for it or a part of it. The first
     * job->nodes are Crane's own choice. This writes indices into `nodes` to `chosen`, best first,
     * and returns how many: at most `count`, or 0 for Crane's choice. The job takes as many as it
     * needs from the front. */
    size_t (*choose)(const struct crane_job *job, const struct crane_node *nodes, size_t count,
                     uint32_t *chosen);
};

#ifdef __cplusplus
extern "C" {
#endif
__attribute__((visibility("default"))) extern const struct crane_policy crane_policy;
#ifdef __cplusplus
}
#endif

#endif
