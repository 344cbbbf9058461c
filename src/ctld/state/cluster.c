#include "ctld/state/cluster.h"

#include "ctld/state/accounts.h"
#include "ctld/state/preemption.h"
#include "ctld/state/query.h"
#include "ctld/state/usage.h"
#include "util/message.h"

static void node_destroy(void *data)
{
    struct node *node = data;
    usage_clear(node);
    g_array_unref(node->tenants);
    g_clear_pointer(&node->pledges, g_array_unref);
    g_free(node->config);
    g_free(node->status);
    g_free(node);
}

static void partition_destroy(void *data)
{
    struct partition *partition = data;
    g_ptr_array_unref(partition->nodes);
    g_free(partition->config);
    g_free(partition);
}

void cluster_init(struct state *state)
{
    state->cluster = NULL;
    state->nodes = g_ptr_array_new_with_free_func(node_destroy);
    state->nodes_by_name = g_hash_table_new(g_str_hash, g_str_equal);
    state->partitions = g_ptr_array_new_with_free_func(partition_destroy);
    state->licences = g_array_new(false, false, sizeof(struct licence));
}

void cluster_clear(struct state *state)
{
    g_array_unref(state->licences);
    g_ptr_array_unref(state->partitions);
    g_hash_table_unref(state->nodes_by_name);
    g_ptr_array_unref(state->nodes);
    g_free(state->cluster);
}

/* What is known of the node's agent is kept: a new boot id is how a lost spool is noticed. */
static NodeStatus *first_status(const NodeConfig *config, const struct node *old, int64_t now)
{
    NodeStatus status = NODE_STATUS__INIT;
    if (old) {
        status.loan = old->status->loan;
        status.registered = old->status->registered;
        status.boot_id = old->status->boot_id;
        status.boot_time = old->status->boot_time;
    }
    status.name = config->name;
    status.down = config->initial_state == NODE_CONFIG__INITIAL_STATE__DOWN;
    status.drain = config->initial_state == NODE_CONFIG__INITIAL_STATE__DRAIN;
    status.failing = config->initial_state == NODE_CONFIG__INITIAL_STATE__FAILING;
    status.future = config->initial_state == NODE_CONFIG__INITIAL_STATE__FUTURE;
    if (config->initial_state == NODE_CONFIG__INITIAL_STATE__CLOUD)
        status.power = POWER__POWERED_DOWN;
    status.reason = config->initial_reason;
    status.reason_time = *config->initial_reason ? now : 0;
    return message_clone(&status);
}

/* With very many nodes, a second copy of each would be the controller's peak of memory. */
static NodeConfig *take_config(const NodeConfig *config, struct node *old)
{
    if (!old || !old->config || !message_equal(config, old->config))
        return message_clone(config);
    usage_clear(old);
    return g_steal_pointer(&old->config);
}

static void add_node(struct state *state, const NodeConfig *config, struct node *old, int64_t now)
{
    struct node *node = g_new0(struct node, 1);
    node->index = state->nodes->len;
    bool keeps_status = old && old->config && old->config->initial_state == config->initial_state;
    node->config = take_config(config, old);
    node->tenants = g_array_new(false, false, sizeof(struct tenant));
    node->last_busy = old ? old->last_busy : now;
    if (keeps_status)
        node->status = g_steal_pointer(&old->status);
    else
        node->status = first_status(node->config, old, now);
    usage_recount(node);
    g_ptr_array_add(state->nodes, node);
    g_hash_table_insert(state->nodes_by_name, node->config->name, node);
}

static void keep_settings(struct state *state, const Cluster *cluster)
{
    Cluster settings = *cluster;
    settings.n_nodes = settings.n_partitions = 0;
    state->cluster = message_clone(&settings);
    for (size_t i = 0; i < cluster->n_licences; i++) {
        const Licence *given = state->cluster->licences[i];
        struct licence licence = {.name = given->name, .total = given->count};
        g_array_append_val(state->licences, licence);
    }
}

void cluster_configure(struct state *state, const Cluster *cluster, int64_t now)
{
    struct state old = *state;
    cluster_init(state);
    state->configured_time = now;
    keep_settings(state, cluster);
    accounts_offer_licences(state);
    for (size_t i = 0; i < cluster->n_nodes; i++)
        add_node(state, cluster->nodes[i], state_node(&old, cluster->nodes[i]->name), now);
    for (size_t i = 0; i < cluster->n_partitions; i++)
        cluster_set_partition(state, cluster->partitions[i]);
    cluster_clear(&old);

    GHashTableIter active;
    void *job;
    g_hash_table_iter_init(&active, state->active_jobs);
    while (g_hash_table_iter_next(&active, &job, NULL))
        usage_add_job(state, job);
    preemption_recount(state);
}

void cluster_set_node_status(struct state *state, const NodeStatus *status)
{
    struct node *node = state_node(state, status->name);
    g_autofree NodeStatus *old = node->status;
    node->status = message_clone(status);
    if (old->loan || node->status->loan)
        usage_recount(node);
}

void cluster_set_node_config(struct state *state, const NodeConfig *config)
{
    struct node *node = state_node(state, config->name);
    usage_clear(node);
    g_autofree NodeConfig *old = node->config;
    node->config = message_clone(config);
    g_hash_table_replace(state->nodes_by_name, node->config->name, node);
    usage_recount(node);
}

void cluster_set_partition(struct state *state, const PartitionConfig *config)
{
    struct partition *partition = state_partition(state, config->name);
    struct partition *old_default = state_default_partition(state);
    if (!partition) {
        partition = g_new0(struct partition, 1);
        partition->index = state->partitions->len;
        partition->nodes = g_ptr_array_new();
        g_ptr_array_add(state->partitions, partition);
    }
    if (config->is_default && old_default && old_default != partition)
        old_default->config->is_default = false;
    g_autofree PartitionConfig *old = partition->config;
    partition->config = message_clone(config);
    g_ptr_array_set_size(partition->nodes, 0);
    state_collect_nodes(state, partition->config->nodes, partition->nodes);
    nodes_sort_unique(partition->nodes);
}

void cluster_delete_partition(struct state *state, const char *name)
{
    g_ptr_array_remove(state->partitions, state_partition(state, name));
    for (size_t i = 0; i < state->partitions->len; i++)
        ((struct partition *)state->partitions->pdata[i])->index = i;
}
