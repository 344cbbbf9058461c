#include "ctld/policy/dynamic.h"

#include "ctld/policy/configure.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/place/holdings.h"
#include "proto/status.h"
#include "util/hostlist.h"

enum {
    MAX_NAME_BYTES = 255
};

/* A cluster whose lists are being made. */
struct draft {
    Arena *arena;
    Cluster *cluster;
    GHashTable *names;   /* set, of its nodes */
    GPtrArray *entrants; /* the configurations of nodes that partitions may take in */
};

static struct draft draft_begin(Arena *arena, const Cluster *settings)
{
    Cluster *cluster = arena_memdup(arena, settings, sizeof *settings);
    cluster->n_nodes = cluster->n_partitions = 0;
    cluster->nodes = NULL;
    cluster->partitions = NULL;
    return (struct draft){arena, cluster, g_hash_table_new(g_str_hash, g_str_equal),
                          g_ptr_array_new()};
}

static bool add_node(struct draft *draft, NodeConfig *node, bool enters)
{
    if (!g_hash_table_add(draft->names, node->name))
        return false;
    arena_append(draft->arena, draft->cluster, nodes, node);
    if (enters)
        g_ptr_array_add(draft->entrants, node);
    return true;
}

static bool has_feature(const NodeConfig *node, const char *feature)
{
    for (size_t i = 0; i < node->n_features; i++) {
        if (g_str_equal(node->features[i], feature))
            return true;
    }
    return false;
}

static bool takes(const PartitionConfig *partition, const NodeConfig *node)
{
    for (size_t i = 0; i < partition->n_new_node_features; i++) {
        if (has_feature(node, partition->new_node_features[i]))
            return true;
    }
    return partition->takes_new_nodes;
}

static int compare_names(const void *a, const void *b)
{
    return hostlist_compare_names(*(char *const *)a, *(char *const *)b);
}

static int compare_nodes(const void *a, const void *b)
{
    return hostlist_compare_names((*(NodeConfig *const *)a)->name, (*(NodeConfig *const *)b)->name);
}

static char *fold_members(const struct draft *draft, const PartitionConfig *partition)
{
    g_autoptr(GPtrArray) listed = hostlist_expand(partition->nodes, NULL);
    g_autoptr(GHashTable) members = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t i = 0; listed && i < listed->len; i++) {
        if (g_hash_table_contains(draft->names, listed->pdata[i]))
            g_hash_table_add(members, listed->pdata[i]);
    }
    for (size_t i = 0; i < draft->entrants->len; i++) {
        NodeConfig *node = draft->entrants->pdata[i];
        if (takes(partition, node))
            g_hash_table_add(members, node->name);
    }
    guint count;
    g_autofree const char **names = (const char **)g_hash_table_get_keys_as_array(members, &count);
    qsort(names, count, sizeof *names, compare_names);
    g_autoptr(GString) text = g_string_new(NULL);
    hostlist_fold(names, count, text);
    return arena_strdup(draft->arena, text->str);
}

/* After every node. */
static PartitionConfig *add_partition(struct draft *draft, const PartitionConfig *given)
{
    PartitionConfig *partition = arena_memdup(draft->arena, given, sizeof *given);
    partition->nodes = fold_members(draft, given);
    arena_append(draft->arena, draft->cluster, partitions, partition);
    return partition;
}

static const Cluster *draft_finish(struct draft *draft)
{
    if (draft->entrants->len && draft->cluster->nodes)
        qsort(draft->cluster->nodes, draft->cluster->n_nodes, sizeof(NodeConfig *), compare_nodes);
    g_hash_table_unref(draft->names);
    g_ptr_array_unref(draft->entrants);
    return draft->cluster;
}

static bool lists_partition(const Cluster *cluster, const char *name)
{
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        if (g_str_equal(cluster->partitions[i]->name, name))
            return true;
    }
    return false;
}

static void merge_partitions(struct draft *draft, const struct state *state, const Cluster *given,
                             bool is_start)
{
    const Policy *site = given->policy;
    for (size_t i = 0; i < given->n_partitions; i++) {
        const struct partition *old = state_partition(state, given->partitions[i]->name);
        bool is_altered = old && old->config->is_altered;
        if (is_altered && site->keeps_partitions) {
            add_partition(draft, old->config);
        } else if (is_altered && site->keeps_partition_states) {
            PartitionConfig *partition = add_partition(draft, given->partitions[i]);
            partition->state = old->config->state;
            partition->is_altered = true;
        } else if (draft->entrants->len) {
            add_partition(draft, given->partitions[i]);
        } else {
            arena_append(draft->arena, draft->cluster, partitions, given->partitions[i]);
        }
    }
    bool keeps = is_start || site->keeps_partitions || site->keeps_partition_states;
    for (size_t i = 0; keeps && i < state->partitions->len; i++) {
        const PartitionConfig *old = ((struct partition *)state->partitions->pdata[i])->config;
        if (old->is_dynamic && !lists_partition(given, old->name))
            add_partition(draft, old);
    }
}

static void set_exclusions(Arena *arena, Cluster *cluster, PowerExclusions *exclusions)
{
    Policy *site = cluster->policy = arena_memdup(arena, cluster->policy, sizeof *site);
    site->power = site->power ? arena_memdup(arena, site->power, sizeof *site->power)
                              : arena_message(arena, &power_policy__descriptor);
    site->power->exclusions = exclusions;
}

const Cluster *dynamic_merge(struct policy *policy, const Cluster *given)
{
    const struct state *state = policy->state;
    if (!state->cluster)
        return given;
    struct draft draft = draft_begin(policy->scratch, given);
    for (size_t i = 0; i < given->n_nodes; i++)
        add_node(&draft, given->nodes[i], false);
    for (size_t i = 0; i < state->nodes->len; i++) {
        NodeConfig *old = ((struct node *)state->nodes->pdata[i])->config;
        if (old->is_dynamic)
            add_node(&draft, old, true);
    }
    merge_partitions(&draft, state, given, !policy->seats);
    if (given->policy->keeps_power_exclusions && policy->seats && site_policy(policy)->power)
        set_exclusions(draft.arena, draft.cluster, site_policy(policy)->power->exclusions);
    return draft_finish(&draft);
}

/* The state's nodes, but for those in a set, which may be NULL. */
static struct draft draft_of_state(const struct policy *policy, GHashTable *left_out)
{
    const struct state *state = policy->state;
    struct draft draft = draft_begin(policy->scratch, state->cluster);
    for (size_t i = 0; i < state->nodes->len; i++) {
        struct node *node = state->nodes->pdata[i];
        if (!left_out || !g_hash_table_contains(left_out, node))
            add_node(&draft, node->config, false);
    }
    return draft;
}

static bool enact(struct policy *policy, struct draft *draft, GError **error)
{
    const GPtrArray *partitions = policy->state->partitions;
    for (size_t i = 0; i < partitions->len; i++)
        add_partition(draft, ((struct partition *)partitions->pdata[i])->config);
    return configure_as(policy, draft_finish(draft), error);
}

static bool check_newcomer(const struct policy *policy, const struct draft *draft,
                           const NodeConfig *node, GError **error)
{
    const char *name = node->name;
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.");
    if (!length || name[length] || *name == '.' || length > MAX_NAME_BYTES)
        return refuse(error, STATUS__NO_SUCH_NODE,
                      "a node's name is at most %d letters, digits, dots, - and _", MAX_NAME_BYTES);
    if (g_hash_table_contains(draft->names, name))
        return refuse(error, STATUS__NODE_EXISTS, "%s", name);
    return draft->cluster->n_nodes < site_policy(policy)->max_nodes ||
           refuse(error, STATUS__TOO_MANY_NODES, "%s", name);
}

static bool create(struct policy *policy, const ChangeNodes *change, GError **error)
{
    struct draft draft = draft_of_state(policy, NULL);
    for (size_t i = 0; i < change->n_nodes; i++) {
        if (!check_newcomer(policy, &draft, change->nodes[i], error)) {
            draft_finish(&draft);
            return false;
        }
        change->nodes[i]->is_dynamic = true;
        add_node(&draft, change->nodes[i], true);
    }
    return enact(policy, &draft, error);
}

static bool check_removable(const struct policy *policy, const struct node *node, GError **error)
{
    const char *name = node->config->name;
    if (!node->config->is_dynamic)
        return refuse(error, STATUS__BAD_NODE_STATE, "node %s is in the configuration's file",
                      name);
    FOR_EACH_HOLDING (holding, policy->seats->holdings) {
        if (ranges_contain(RANGES_OF(holding->nodes), seat_of(policy->seats, node)->position))
            return refuse(error, STATUS__NODES_BUSY, "node %s is in the reservation %s", name,
                          holding->reservation->name);
    }
    return !(node->tenants->len || node->pledges) ||
           refuse(error, STATUS__NODES_BUSY, "node %s has jobs", name);
}

static bool remove_nodes(struct policy *policy, const char *names, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) doomed = g_hash_table_new(NULL, NULL);
    if (!state_collect_nodes(policy->state, names, nodes) || !nodes->len)
        return refuse(error, STATUS__NO_SUCH_NODE, "not all of \"%s\" are nodes", names);
    for (size_t i = 0; i < nodes->len; i++) {
        if (!check_removable(policy, nodes->pdata[i], error))
            return false;
        g_hash_table_add(doomed, nodes->pdata[i]);
    }
    struct draft draft = draft_of_state(policy, doomed);
    return enact(policy, &draft, error);
}

static bool suits(const struct policy *policy, const struct node *node, const ChangeNodes *claim)
{
    const NodeConfig *config = node->config, *machine = claim->nodes[0];
    bool is_alike = config->sockets == machine->sockets &&
                    config->cores_per_socket == machine->cores_per_socket &&
                    config->threads_per_core == machine->threads_per_core;
    return node->status->future && (is_alike || site_policy(policy)->trust_configured_hardware) &&
           (!*claim->feature || has_feature(config, claim->feature));
}

static const struct node *claim_node(struct policy *policy, const ChangeNodes *claim)
{
    const struct node *chosen = NULL;
    for (size_t i = 0; i < policy->state->nodes->len; i++) {
        const struct node *node = policy->state->nodes->pdata[i];
        if (node->status->is_mapped && g_str_equal(node->status->host, claim->nodes[0]->host))
            return node;
        if (!chosen && suits(policy, node, claim))
            chosen = node;
    }
    if (!chosen)
        return NULL;
    NodeStatus status = *chosen->status;
    nodes_clear_faults(&status);
    status.is_mapped = true;
    status.registered = false;
    status.host = status.address = claim->nodes[0]->host;
    nodes_set_status(policy, chosen, &status);
    return chosen;
}

bool policy_change_nodes(struct policy *policy, const ChangeNodes *change, const struct node **own,
                         GError **error)
{
    if (change->action == CHANGE_NODES__ACTION__DELETE)
        return remove_nodes(policy, change->names, error);
    if (change->action == CHANGE_NODES__ACTION__CREATE)
        return create(policy, change, error);
    if (change->n_nodes != 1)
        return refuse(error, STATUS__MALFORMED, "a machine is one node");
    if (change->action == CHANGE_NODES__ACTION__CLAIM)
        return (*own = claim_node(policy, change)) ||
               refuse(error, STATUS__NO_SUCH_NODE,
                      "no FUTURE node has this machine's sockets, cores and threads%s%s",
                      *change->feature ? ", and the feature " : "", change->feature);
    const char *name = change->nodes[0]->name;
    return (state_node(policy->state, name) || create(policy, change, error)) &&
           (*own = state_node(policy->state, name));
}

bool policy_exclude_from_power_saving(struct policy *policy, PowerExclusions *exclusions,
                                      GError **error)
{
    for (size_t i = 0; i < exclusions->n_nodes; i++) {
        if (!state_names_only_nodes(policy->state, exclusions->nodes[i]->list))
            return refuse(error, STATUS__NO_SUCH_NODE, "not all of %s are nodes",
                          exclusions->nodes[i]->list);
    }
    struct draft draft = draft_of_state(policy, NULL);
    set_exclusions(draft.arena, draft.cluster, exclusions);
    return enact(policy, &draft, error);
}
