/* A policy and its state on a virtual clock, with agents that are always connected. */
#pragma once

#include "ctld/policy/types.h"

enum {
    RIG_START_TIME = 1700000000
};

#define RIG_NO_BUDGET (INT64_C(1) << 48)

struct rig {
    struct state *state;
    struct policy *policy;
    Arena *arena;
    Cluster *cluster;
    GPtrArray *records; /* a copy of each */
    int64_t now;
    struct budget budget; /* of planning; at first there is none */
    void (*before_record)(struct rig *rig, const Record *record);
    struct policy_agency agency; /* whose `arg` is the rig */
    struct adviser *adviser;     /* may be NULL */
};

/* An empty configuration, to be filled in before rig_start. */
void rig_init(struct rig *rig);
void rig_clear(struct rig *rig);
NodeConfig *rig_add_node(struct rig *rig, uint32_t cpus, uint64_t memory_mib);
void rig_add_gres(struct rig *rig, NodeConfig *node, const char *type, uint64_t gpus);
void rig_resolve_devices(struct rig *rig, NodeConfig *node); /* after a change to its resources */
PartitionConfig *rig_add_partition(struct rig *rig, const char *name, const char *nodes);

/* Starts a policy or, as after a crash, a new one on a state that is replayed from the records. */
void rig_start(struct rig *rig);
void rig_start_alone(struct rig *rig); /* no agent connects */
void rig_connect(struct rig *rig, const struct node *node, const char *boot_id);

/* Moves the clock, and runs the policy until it has nothing to do. */
void rig_settle(struct rig *rig, int64_t seconds);

Submit *rig_submission(struct rig *rig);
/* Returns the job's id, or 0 with the refusal in `status`. */
uint32_t rig_submit(struct rig *rig, uint32_t uid, Submit *submit, Status *status);
void rig_end(struct rig *rig, const struct job *job, uint32_t exit_code);
Status rig_act(struct rig *rig, uint32_t uid, ActOnJobs__Action action, const struct job *job);

FeatureExpr *rig_feature(struct rig *rig, const char *feature);
void rig_ask_gpus(struct rig *rig, Resources *resources, uint64_t count, GresRequest__Scope scope);
void rig_depend(struct rig *rig, JobSpec *spec, Dependency__Term__Kind kind, uint32_t job);

/* The bytes of a state's snapshot. */
GByteArray *rig_describe(const struct state *state);
