/* Changes to the configuration, to partitions and to nodes, as administrators ask for them. */
#include <string.h>

#include "ctld/policy/accounts/change.h"
#include "ctld/policy/configure.h"
#include "ctld/policy/dynamic.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/power/changes.h"
#include "ctld/policy/rank/resets.h"
#include "ctld/policy/runs.h"
#include "ctld/state/accounts.h"
#include "model/devices.h"
#include "model/hardware.h"
#include "proto/status.h"
#include "util/message.h"

static bool check_node(const NodeConfig *node, GError **error)
{
    if (!node->slots || node->cpus < node->slots)
        return refuse(error, STATUS__BAD_CONFIGURATION, "node %s has no CPUs to give", node->name);
    return node->n_gres <= MAX_NODE_GRES ||
           refuse(error, STATUS__BAD_CONFIGURATION,
                  "node %s has %zu kinds of generic resource, and the limit is %d", node->name,
                  node->n_gres, MAX_NODE_GRES);
}

static void evict_from_removed_nodes(struct policy *policy, const Cluster *cluster)
{
    g_autoptr(GHashTable) kept = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; i < cluster->n_nodes; i++)
        g_hash_table_add(kept, cluster->nodes[i]->name);
    for (size_t i = 0; i < policy->state->nodes->len; i++) {
        const struct node *node = policy->state->nodes->pdata[i];
        if (g_hash_table_contains(kept, node->config->name))
            continue;
        g_hash_table_remove(policy->presences, node->config->name);
        runs_evict(policy, node,
                   arena_printf(policy->scratch, "node %s was removed from the configuration",
                                node->config->name));
    }
}

/* What agents detected holds until they report again: running jobs have those devices. */
static Cluster *with_reports(struct policy *policy, const Cluster *given)
{
    Arena *arena = policy->scratch;
    Cluster *cluster = arena_memdup(arena, given, sizeof *given);
    cluster->nodes = arena_memdup(arena, given->nodes, given->n_nodes * sizeof(NodeConfig *));
    for (size_t i = 0; i < given->n_nodes; i++) {
        const struct node *old = state_node(policy->state, given->nodes[i]->name);
        if (old && (given->nodes[i]->detects_gpus || hardware_is_found(given->nodes[i])))
            cluster->nodes[i] = nodes_as_reported(arena, given->nodes[i], old->config);
    }
    return cluster;
}

static void settle_configuration(struct policy *policy)
{
    resets_configure(policy);
    nodes_match_presences(policy);
    for (size_t i = 0; i < policy->state->nodes->len; i++)
        nodes_check_hardware(policy, policy->state->nodes->pdata[i]);
    emit_end_rearranging(policy);
}

void policy_keep_configuration(struct policy *policy)
{
    emit_begin_rearranging(policy);
    settle_configuration(policy);
}

bool configure_as(struct policy *policy, const Cluster *cluster, GError **error)
{
    for (size_t i = 0; i < cluster->n_nodes; i++) {
        if (!check_node(cluster->nodes[i], error))
            return false;
    }
    emit_begin_rearranging(policy);
    evict_from_removed_nodes(policy, cluster);
    g_autofree Cluster *copy = message_clone(with_reports(policy, cluster));
    copy->n_files = 0;
    emit(policy, &RECORD(CONFIGURED, configured, copy));
    settle_configuration(policy);
    if (*copy->policy->default_qos)
        accounts_found(policy);
    return true;
}

bool policy_configure(struct policy *policy, const Cluster *cluster, GError **error)
{
    return configure_as(policy, dynamic_merge(policy, cluster), error);
}

static bool uses_partition(const struct job *job, const char *name)
{
    if (job_holds_nodes(job))
        return strcmp(job->placement->partition, name) == 0;
    for (size_t i = 0; job_is_waiting(job) && i < job_spec(job)->n_partitions; i++) {
        if (strcmp(job_spec(job)->partitions[i], name) == 0)
            return true;
    }
    return false;
}

static bool check_unused(const struct state *state, const char *name, GError **error)
{
    FOR_EACH_JOB (job, state->jobs) {
        if (uses_partition(job, name))
            return refuse(error, STATUS__PARTITION_IN_USE, "job %u is in partition %s", job->id,
                          name);
    }
    return true;
}

static bool copy_fields(void *to, const void *from, const uint32_t *fields, size_t count,
                        GError **error)
{
    for (size_t i = 0; i < count; i++) {
        if (!from || !message_copy_field(to, from, fields[i]))
            return refuse(error, STATUS__MALFORMED, "there is no field %u to change", fields[i]);
    }
    return true;
}

static void emit_rearranged(struct policy *policy, Record *record)
{
    emit_begin_rearranging(policy);
    emit(policy, record);
    emit_end_rearranging(policy);
}

bool policy_change_partition(struct policy *policy, const ChangePartition *change, GError **error)
{
    if (!change->config || !*change->config->name)
        return refuse(error, STATUS__NO_SUCH_PARTITION, "the partition needs a name");
    char *name = change->config->name;
    const struct partition *old = state_partition(policy->state, name);
    bool creates = change->action == CHANGE_PARTITION__ACTION__CREATE;
    if (creates && old)
        return refuse(error, STATUS__PARTITION_EXISTS, "there already is a partition %s", name);
    if (!creates && !old)
        return refuse(error, STATUS__NO_SUCH_PARTITION, "there is no partition %s", name);
    if (change->action == CHANGE_PARTITION__ACTION__DELETE) {
        if (!check_unused(policy->state, name, error))
            return false;
        emit_rearranged(policy, &RECORD(PARTITION_DELETED, partition_deleted, name));
        return true;
    }
    PartitionConfig config = creates ? *change->config : *old->config;
    if (!copy_fields(&config, change->config, change->fields, change->n_fields, error))
        return false;
    config.name = name;
    config.is_dynamic = creates || old->config->is_dynamic;
    config.is_altered = true;
    if (!creates && config.nodes != old->config->nodes)
        config.takes_new_nodes = config.n_new_node_features = 0;
    if (!state_names_only_nodes(policy->state, config.nodes))
        return refuse(error, STATUS__NO_SUCH_NODE, "not all of %s are nodes", config.nodes);
    if (*config.qos && (creates || config.qos != old->config->qos) &&
        !state_qos_named(policy->state, config.qos))
        return refuse(error, STATUS__BAD_QOS, "there is no QOS %s", config.qos);
    emit_rearranged(policy, &RECORD(PARTITION, partition, &config));
    return true;
}

static bool change_state(NodeStatus *status, UpdateNodes__Change change)
{
    bool was_out = status->down || status->drain || status->failing || status->future;
    switch (change) {
    case UPDATE_NODES__CHANGE__RESUME:
    case UPDATE_NODES__CHANGE__IDLE:
        was_out |= changes_resume(status);
        nodes_clear_faults(status);
        return !status->invalid && (was_out || change == UPDATE_NODES__CHANGE__IDLE);
    case UPDATE_NODES__CHANGE__UNDRAIN:
        status->drain = false;
        if (!status->down && !status->failing && !status->future)
            nodes_clear_faults(status);
        return !status->invalid;
    case UPDATE_NODES__CHANGE__DRAIN:
    case UPDATE_NODES__CHANGE__FAIL:
        status->drain = change == UPDATE_NODES__CHANGE__DRAIN;
        status->drained_for_power = false;
        if (status->after_reboot == AFTER_REBOOT__UNDRAINED)
            status->after_reboot = AFTER_REBOOT__AS_BEFORE;
        status->failing = !status->drain;
        return true;
    case UPDATE_NODES__CHANGE__DOWN:
    case UPDATE_NODES__CHANGE__FUTURE:
        status->down = change == UPDATE_NODES__CHANGE__DOWN;
        status->future = !status->down;
        status->is_mapped &= !status->future;
        return true;
    default:
        return change == UPDATE_NODES__CHANGE__KEEP;
    }
}

static bool update_power(struct policy *policy, const struct caller *caller,
                         const UpdateNodes *update, const struct node *node)
{
    NodeStatus status = *node->status;
    if (!changes_request(policy, &status, update, caller->uid))
        return false;
    nodes_set_status(policy, node, &status);
    if (update->change == UPDATE_NODES__CHANGE__POWER_DOWN_NOW)
        runs_evict(policy, node,
                   arena_printf(policy->scratch, "node %s was powered down", node->config->name));
    return true;
}

static bool update_status(struct policy *policy, const struct caller *caller,
                          const UpdateNodes *update, const struct node *node)
{
    NodeStatus status = *node->status;
    if (!change_state(&status, update->change))
        return false;
    bool out = status.down || status.drain || status.failing || status.future;
    if (*update->reason && out) {
        status.reason = update->reason;
        status.reason_uid = caller->uid;
        status.reason_time = policy->now;
        status.automatic = false;
    }
    if (update->resume_after)
        status.resume_time =
            update->resume_after > 0 && out ? policy->now + update->resume_after : 0;
    nodes_set_status(policy, node, &status);
    return true;
}

static bool has_feature(const NodeConfig *node, const char *feature)
{
    for (size_t i = 0; i < node->n_features; i++) {
        if (strcmp(node->features[i], feature) == 0)
            return true;
    }
    return false;
}

/* What stands for devices keeps its count and its files, unless it is taken away. */
static bool keep_devices(const NodeConfig *old, GresConfig *gres, GError **error)
{
    bool has_devices = false;
    for (size_t i = 0; i < old->n_gres; i++) {
        const GresConfig *was = old->gres[i];
        if (!was->n_devices || strcmp(was->name, gres->name) != 0)
            continue;
        has_devices = true;
        if (was->count == gres->count && strcmp(was->type, gres->type) == 0) {
            *gres = *was;
            return true;
        }
    }
    return !has_devices || !gres->count ||
           refuse(error, STATUS__BAD_GRES, "only gres.conf can change the %s devices of node %s",
                  gres->name, old->name);
}

static bool settle_gres(Arena *arena, const NodeConfig *old, NodeConfig *config, GError **error)
{
    if (config->gres == old->gres)
        return true;
    GresConfig **given = config->gres;
    config->gres = arena_new(arena, GresConfig *, config->n_gres);
    for (size_t i = 0; i < config->n_gres; i++) {
        config->gres[i] = arena_memdup(arena, given[i], sizeof *given[i]);
        if (!keep_devices(old, config->gres[i], error))
            return false;
    }
    devices_resolve(arena, config);
    return true;
}

/* Active features follow new available ones, unless they are given too. */
static bool updated_config(const UpdateNodes *update, const struct node *node, NodeConfig *config,
                           GError **error)
{
    *config = *node->config;
    if (!copy_fields(config, update->config, update->fields, update->n_fields, error))
        return false;
    config->name = node->config->name;
    config->private_dirs = node->config->private_dirs;
    config->is_dynamic = node->config->is_dynamic;
    if (config->features != node->config->features &&
        config->active_features == node->config->active_features) {
        config->active_features = config->features;
        config->n_active_features = config->n_features;
    }
    for (size_t i = 0; i < config->n_active_features; i++) {
        if (!has_feature(config, config->active_features[i]))
            return refuse(error, STATUS__BAD_FEATURE, "node %s does not have the feature %s",
                          config->name, config->active_features[i]);
    }
    return check_node(config, error);
}

static bool update_configs(struct policy *policy, const UpdateNodes *update, const GPtrArray *nodes,
                           GError **error)
{
    g_autofree NodeConfig *configs = g_new(NodeConfig, nodes->len);
    for (size_t i = 0; i < nodes->len; i++) {
        const struct node *node = nodes->pdata[i];
        if (!updated_config(update, node, &configs[i], error) ||
            !settle_gres(policy->scratch, node->config, &configs[i], error))
            return false;
    }
    emit_begin_rearranging(policy);
    for (size_t i = 0; i < nodes->len; i++)
        emit(policy, &RECORD(NODE_CONFIG, node_config, &configs[i]));
    emit_end_rearranging(policy);
    return true;
}

bool policy_update_nodes(struct policy *policy, const struct caller *caller,
                         const UpdateNodes *update, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    if (!state_collect_nodes(policy->state, update->nodes, nodes) || !nodes->len)
        return refuse(error, STATUS__NO_SUCH_NODE, "not all of \"%s\" are nodes", update->nodes);
    nodes_sort_unique(nodes);
    if ((update->change == UPDATE_NODES__CHANGE__REBOOT ||
         update->change == UPDATE_NODES__CHANGE__REBOOT_SOON) &&
        !*policy->state->cluster->launch->reboot_program)
        return refuse(error, STATUS__UNSUPPORTED, "the site has no program that reboots nodes");
    if (update->n_fields && !update_configs(policy, update, nodes, error))
        return false;
    const struct node *refused = NULL;
    for (size_t i = 0; i < nodes->len; i++) {
        if (!(changes_is_of_power(update->change) ? update_power : update_status)(
                policy, caller, update, nodes->pdata[i]))
            refused = nodes->pdata[i];
    }
    return !refused || refuse(error, STATUS__BAD_NODE_STATE,
                              "node %s is not in a state that allows this", refused->config->name);
}
