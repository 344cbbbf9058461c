/* The controller's state. Anything may read it; only state_apply changes it. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/job.h"
#include "proto/record.h"

struct blob {
    uint64_t id;
    uint64_t hash[2];
    struct record_place place;
    uint32_t uid;
    uint32_t users; /* payloads that name it */
};

/* What one submission sent. An array's tasks share it, until one of them is changed. */
struct submission {
    const JobSpec *spec; /* see job_spec */
    uint32_t users;
    uint32_t annex_bytes;
    uint16_t script_blobs;
    uint8_t environment_blobs;
    uint8_t invocation_blobs;
    uint64_t blobs[]; /* see submission_payload. The annex and the name follow */
};

struct job {
    uint32_t id;
    uint32_t uid;
    uint32_t gid;
    uint32_t task;
    uint64_t serial;
    uint64_t request_id; /* 0 for a task that was split off */
    struct submission *submission;
    const JobSpec *spec; /* the submission's */
    struct array *array;
    Progress progress;
    uint8_t *term_states;  /* a TermState for each term of its dependency */
    Placement *placement;  /* of its present or last run; NULL while it waits */
    Outcome *outcome;      /* of its last run */
    GPtrArray *steps;      /* those that run, by id; NULL if none does */
    uint32_t step_bytes;   /* of those, packed */
    uint16_t components;   /* of the heterogeneous job that it is part of, or 0 */
    uint16_t component;    /* its offset in that */
    uint32_t foreseen_run; /* the policy's: while it is not 0, job_planned_end goes by it */
    struct ticket *ticket; /* the policy's; the state never looks at it */
};

struct array {
    ArrayInfo info;
    GArray *tasks; /* this and the next three are range sets of indices */
    GArray *pending;
    GArray *succeeded;
    GArray *failed;
    struct job *rest; /* the record of the pending tasks, until the last is split off */
    GTree *records;   /* index to job, for tasks that were split off */
    uint32_t waiting; /* records that have not started */
    uint32_t active;  /* records that hold nodes */
    uint32_t pledged; /* records that wait, and hold room */
    JobState worst_state;
    Outcome *worst_outcome;
    ArrayTally tally;
};

/* A job's presence on a node. */
struct tenant {
    struct job *job;
    const Share *share;
    uint32_t slots;
};

/* Of one entry of NodeConfig.gres. */
struct gres_use {
    uint64_t used;
    GArray *free_devices; /* range set, if it has whole devices; a GPU in parts is not free */
    uint64_t *used_parts; /* for each of its devices, if it is a fraction that has some */
};

struct node {
    uint32_t index;
    NodeConfig *config;
    NodeStatus *status;
    GArray *tenants;
    GArray *pledges;    /* waiting jobs, as tenants, that hold room here; NULL if none does */
    GArray *free_slots; /* range set */
    /* Suspended jobs keep their memory and devices: see job_holds_cpus. */
    uint32_t used_slots;
    uint32_t used_cpus;
    uint64_t used_memory_mib;
    uint64_t pledged_memory_mib;
    struct gres_use *gres;
    bool overlapping; /* several tenants or pledges may have one slot */
    uint16_t halved;  /* tenants that have a half of it */
    uint32_t owners;  /* tenants that keep other users off */
    int64_t last_busy;
};

struct partition {
    uint32_t index;
    PartitionConfig *config;
    GPtrArray *nodes; /* in order of index */
};

struct licence {
    const char *name;
    uint32_t total;
    uint32_t used;
    const SharedLicence *shared; /* NULL if it is of the configuration */
};

struct state {
    Cluster *cluster; /* without its nodes and partitions; NULL until configured */
    int64_t configured_time;
    GPtrArray *nodes;
    GHashTable *nodes_by_name;
    GPtrArray *partitions;
    GArray *licences;
    GPtrArray *reservations;
    uint32_t last_reservation_id;
    GTree *job_groups;       /* see job_groups.h; NULL until there is one */
    GTree *remnants;         /* see remnants.h; likewise */
    GPtrArray *associations; /* this and the next: by id; see accounts.h */
    GPtrArray *qos;
    struct ledger *ledger;
    struct directory *directory;
    struct pasts *pasts; /* NULL until a job has been learnt from */

    struct job_table *jobs;
    GHashTable *arrays;      /* by id */
    GHashTable *by_request;  /* set of jobs, keyed by owner and request id */
    GHashTable *active_jobs; /* set of the jobs that hold nodes */
    uint64_t folded_tasks;   /* pending tasks beyond the one that each array's record counts as */
    uint64_t waiting_jobs;   /* records */
    GHashTable *preemptions; /* this and the next: by the job's id; see preemption.h */
    GTree *pledges;
    GHashTable *blobs; /* set, keyed by id */
    GHashTable *blobs_by_hash;
    struct specs *specs;
    GHashTable *common_amounts; /* see placements.c */
    GPtrArray *forgotten;       /* see forgotten.h */
    uint32_t last_job_id;
    uint32_t last_task_id;
    uint64_t last_serial;
    uint64_t last_blob;
    GBytes *grant_key; /* NULL until it is set */
    GTree *crontabs;   /* by uid; this and the next: see customs.h */
    GTree *triggers;
    uint32_t last_trigger_id;
};
