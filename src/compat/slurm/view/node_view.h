/* The values of nodes and partitions as Slurm shows them, for sinfo, scontrol and JSON alike.
 * An _append_ function appends nothing where Slurm has no value. */
#pragma once

#include "compat/slurm/view/viewer.h"

/* A node, a partition, or a line of sinfo, for the tables of fields. As in a JobView, what is
 * missing is a message of defaults. */
typedef struct node_view {
    Viewer *viewer;
    const NodeRow *row;
    const NodeConfig *config;
    const Machine *machine;
    const PartitionRow *partition;
    const PartitionConfig *rules;
    const struct node_group *group; /* sinfo's, or NULL */
} NodeView;

/* Either row may be NULL. The view lasts until the next one is made with the same viewer. */
void node_view_init(NodeView *view, Viewer *viewer, const NodeRow *node,
                    const PartitionRow *partition);

void node_view_append_features(const NodeView *view, GString *out);
void node_view_append_active_features(const NodeView *view, GString *out);
void node_view_append_gres(const NodeView *view, GString *out);
void node_view_append_gres_setting(const NodeView *view, GString *out); /* as in slurm.conf */
void node_view_append_used_gres(const NodeView *view, GString *out);
void node_view_append_groups(const NodeView *view, GString *out);
/* "2-3": the CPUs that are kept for the system. */
void node_view_append_reserved_cpus(const NodeView *view, GString *out);
/* Who gave the node's reason, or "". */
const char *node_view_reason_user(const NodeView *view);
/* The state that it is to have after a reboot, or "". */
const char *node_view_next_state(const NodeView *view);

/* The Slurm version that its agent stands for, or "". */
const char *node_view_version(const NodeView *view);
/* A partition's key that is only stored and shown, or "". */
const char *node_view_stored(const NodeView *view, const char *key);
/* OverSubscribe as Slurm numbers it: how many jobs may share a CPU, and FORCED_SHARES if they must.
 */
#define FORCED_SHARES 0x8000
int64_t node_view_shares(const NodeView *view);

/* A node's state in Slurm's terms: one base state, and flags above it. They sort as Slurm's do. */
enum node_state {
    NODE_UNKNOWN,
    NODE_DOWN,
    NODE_IDLE,
    NODE_ALLOCATED,
    NODE_MIXED,
    NODE_FUTURE,
    NODE_BASE_MASK = 0xf,
    NODE_RESERVED = 1 << 4,
    NODE_CLOUD = 1 << 5,
    NODE_DRAIN = 1 << 6,
    NODE_COMPLETING = 1 << 7,
    NODE_NOT_RESPONDING = 1 << 8,
    NODE_FAIL = 1 << 9,
    NODE_MAINTENANCE = 1 << 10,
    NODE_PLANNED = 1 << 11,
    NODE_INVALID = 1 << 12,
    NODE_BLOCKED = 1 << 14,
    NODE_POWERED_DOWN = 1 << 15,
    NODE_POWERING_UP = 1 << 16,
    NODE_REBOOT_REQUESTED = 1 << 17,
    NODE_POWERING_DOWN = 1 << 18,
    NODE_DYNAMIC_FUTURE = 1 << 19,
    NODE_REBOOT_ISSUED = 1 << 20,
    NODE_POWER_DOWN = 1 << 21,
    NODE_POWER_UP = 1 << 22,
    NODE_DYNAMIC = 1 << 23,
};

unsigned node_state_of(const NodeRow *node);
/* Whether it runs jobs, or is ending some. */
bool node_state_is_busy(unsigned state);

/* "IDLE+DRAIN", as scontrol shows it. */
void node_state_append_complete(unsigned state, GString *out);
/* "drained*" and "drain*", as sinfo does. */
void node_state_append_long(unsigned state, GString *out);
void node_state_append_short(unsigned state, GString *out);

/* Less those that are kept for the system. */
uint32_t node_effective_cpus(const NodeConfig *config);

/* Appends a repeated field of strings, with commas. */
#define append_names(out, message, field) names_append(out, (message)->field, (message)->n_##field)
void names_append(GString *out, char *const *names, size_t count);

/* "gpu:a100:2" and "gpu:a100:1(IDX:0)". */
void node_append_gres(const NodeRow *node, GString *out);
void node_append_used_gres(const NodeRow *node, GString *out);

/* CfgTRES, AllocTRES and a partition's TRES. These need viewer_load_cluster. */
void node_append_tres(const Viewer *viewer, const NodeRow *node, GString *out);
void node_append_used_tres(const Viewer *viewer, const NodeRow *node, GString *out);
void partition_append_tres(const Viewer *viewer, const PartitionRow *partition, GString *out);

/* "UP", "DOWN", "DRAIN" or "INACTIVE". */
const char *partition_state_name(const PartitionConfig *config);

int64_t node_view_watts(const NodeView *view);
int64_t node_view_average_watts(const NodeView *view);
