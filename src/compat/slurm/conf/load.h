/* The steps that turn slurm.conf into a Cluster, and what they share. */
#pragma once

#include "compat/slurm/conf/check.h"
#include "compat/slurm/conf/conf.h"
#include "compat/slurm/conf/conf.pb-c.h"
#include "compat/slurm/conf/reader.h"
#include "compat/slurm/conf/refusal.h"
#include "model/cluster.pb-c.h"

struct conf_load {
    Arena *arena;
    const struct conf_file *file;
    struct conf_values values;     /* the file's latest */
    struct conf_values own_values; /* those of crane.conf, from conf_load_own */
    Site *site;
    Cluster *cluster;
    SlurmClusterAnnex *annex;
    GHashTable *node_index; /* a name to its index in cluster->nodes */
    GHashTable *node_sets;  /* a name to its SlurmSetting */
    bool detects_hardware;
    size_t n_warnings, n_notes;
    char **warnings, **notes;
    size_t n_stops;
    struct conf_finding *stops;
    struct conf_check *check; /* NULL unless the files are only being checked */
};

/* In this order. */
bool conf_load_gateway(struct conf_load *load, const char *dir, struct slurm_gateway_conf *gateway,
                       GError **error);
bool conf_load_spank(struct conf_load *load, GError **error);
bool conf_load_policy(struct conf_load *load, GError **error);
bool conf_load_priority(struct conf_load *load, GError **error);
bool conf_load_history(struct conf_load *load, GError **error);
bool conf_load_customs(struct conf_load *load, GError **error);
bool conf_load_confinement(struct conf_load *load, GError **error);
bool conf_load_own(struct conf_load *load, GError **error);
bool conf_load_forms(struct conf_load *load, struct conf_values own, GError **error); /* by that */
bool conf_load_containers(struct conf_load *load, struct conf_values values, GError **error);
bool conf_load_nodes(struct conf_load *load, GError **error);
bool conf_load_gres(struct conf_load *load, GError **error);
bool conf_load_partitions(struct conf_load *load, GError **error);
bool conf_load_preemption(struct conf_load *load, GError **error);
bool conf_load_topology(struct conf_load *load, GError **error);
bool conf_load_scripts(struct conf_load *load, GError **error); /* and the next three */
bool conf_load_private_dirs(struct conf_load *load, GError **error);
bool conf_load_power(struct conf_load *load, GError **error);
bool conf_load_files(struct conf_load *load, GError **error);
void conf_load_settings(struct conf_load *load);

G_GNUC_PRINTF(3, 4)
void conf_warn(struct conf_load *load, struct conf_place place, const char *format, ...);

/* Warns of every value of a file that is not honoured. */
void conf_report_support(struct conf_load *load, const struct conf_file *file);

void conf_report(struct conf_load *load, struct conf_finding finding);

/* Refuses what was reported as unsupported and protects something, unless the cluster is personal.
 */
bool conf_refuse_stops(const struct conf_load *load, GError **error);

/* Adds slurmdbd.conf to a check. */
bool conf_check_dbd(Arena *arena, struct conf_check *check, const struct conf_file *slurm_conf,
                    Site *site, GError **error);

/* The number of "KEY=...,WORD=NUMBER". */
uint32_t conf_parameter(struct conf_load *load, const char *key, const char *word,
                        uint32_t fallback);

/* A SuspendTime, SuspendTimeout or ResumeTimeout, as PowerTimes has it. */
uint32_t conf_power_time(const struct conf_value *value);

/* What the words of a PreemptMode make of a job. OFF is PREEMPT_NEVER. */
PreemptMode conf_preempt_mode(const char *text);

/* NULL if there is no such node. `index` may be NULL. */
NodeConfig *conf_find_node(const struct conf_load *load, const char *name, size_t *index);

/* Replaces a node's resources with those of "gpu:a100:2,bandwidth:no_consume:4G". */
bool conf_parse_gres(Arena *arena, const char *text, NodeConfig *node);

/* Of a DefMemPerCPU, MaxMemPerNode or their like; NULL for zero or UNLIMITED. */
Memory *conf_memory(Arena *arena, const struct conf_value *value);

/* Applies one value to a partition. Returns the bits of the fields that it set. */
uint64_t conf_partition_apply(Arena *arena, PartitionConfig *partition,
                              const struct conf_value *value);

/* Whether the value is a limit of zero, which the model cannot hold: one is used in its place. */
bool conf_is_zero_limit(const struct conf_value *value);

SlurmSetting *conf_setting(Arena *arena, const char *name, const char *value);
