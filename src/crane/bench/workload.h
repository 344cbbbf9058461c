/* A made-up site and its jobs, which are the same in every run of one size. Jobs are numbered: the
 * fillers that take the cluster first, then the queue, then the probes. */
#pragma once

#include <stdbool.h>

#include "proto/rpc.pb-c.h"
#include "util/arena.h"

enum {
    WORKLOAD_USERS = 1000,
    WORKLOAD_ACCOUNTS = 100,
    WORKLOAD_FIRST_UID = 1900000000,
    WORKLOAD_TMP_DISK_MIB = 1 << 20,
};

#define WORKLOAD_CLUSTER "bench"
#define WORKLOAD_NODE_NAME "%s%06u"

struct node_type {
    const char *name; /* the prefix of their names, and their feature */
    const char *partition;
    unsigned percent;
    unsigned cpus;
    unsigned memory_mib;
    unsigned gpus;
};

enum {
    NODE_TYPES = 5
};
extern const struct node_type node_types[NODE_TYPES];

/* What has been seen of one job. */
struct fate {
    uint16_t user;
    uint8_t launches;
    uint8_t rows; /* in accounting */
};

struct workload {
    uint32_t nodes;
    uint32_t nodes_of_type[NODE_TYPES];
    bool shapes_differ;
    uint64_t fillers;
    uint64_t queued;
    GArray *fates; /* of the jobs that have been made */
    struct workload_dice *dice;
};

struct workload *workload_create(uint32_t nodes, uint64_t jobs, bool shapes_differ);
void workload_destroy(struct workload *workload);

/* The next submission, whose first job's number is the count of fates before the call. */
Submit *workload_next(struct workload *workload, Arena *arena);

/* A later job of its user may depend on it. */
void workload_note_id(struct workload *workload, uint64_t job, uint32_t id);

/* The number in a job's name, to which an array's task adds its index. */
uint64_t workload_job_number(const char *name);

uint32_t workload_exit_code(uint64_t job);
uint32_t workload_run_seconds(uint64_t job, uint32_t time_limit);

static inline bool workload_is_probe(const struct workload *workload, uint64_t job)
{
    return job >= workload->fillers + workload->queued;
}

static inline bool workload_cancels_user(unsigned user)
{
    return user % 2;
}

static inline struct fate *workload_fate(const struct workload *workload, uint64_t job)
{
    return job < workload->fates->len ? &g_array_index(workload->fates, struct fate, job) : NULL;
}
