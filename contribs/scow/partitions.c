/* Partitions, and the QOS that each takes. */
#include "contribs/scow/ledger.h"
#include "contribs/scow/nodes.h"
#include "contribs/scow/routes.h"
#include "model/accounts.h"

struct catalogue {
    struct survey survey;
    ScowPartition **partitions; /* as the cluster has them, with no QOS yet */
    Qos **qos;
    size_t n_qos;
};

static void sum_nodes(const struct catalogue *catalogue)
{
    for (size_t i = 0; i < catalogue->survey.n_nodes; i++) {
        const NodeRow *row = catalogue->survey.nodes[i];
        ScowNodeInfo node = node_measure(row);
        for (size_t p = 0; p < row->n_partitions; p++) {
            ScowPartition *partition = catalogue->partitions[row->partitions[p]];
            partition->nodes++;
            partition->cores += node.cpu_core_count;
            partition->gpus += node.gpu_count;
            partition->mem_mb += node.total_mem_mb;
        }
    }
}

static bool load_catalogue(Call *call, struct catalogue *catalogue)
{
    g_autoptr(GPtrArray) qos = g_ptr_array_new();
    *catalogue = (struct catalogue){0};
    if (!survey_take(call, &catalogue->survey) ||
        !crane_list_accounts(call->client, LIST_ACCOUNTS__KIND__QOS,
                             &(AccountFilter)ACCOUNT_FILTER__INIT, qos, &call->error))
        return false;
    for (guint i = 0; i < qos->len; i++)
        arena_append(call->arena, catalogue, qos, qos->pdata[i]);
    const ClusterView *cluster = catalogue->survey.cluster;
    catalogue->partitions = arena_new(call->arena, ScowPartition *, cluster->n_partitions);
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        catalogue->partitions[i] = arena_message(call->arena, SCOW_TYPE(partition));
        catalogue->partitions[i]->name = call_text(call, cluster->partitions[i]->config->name);
    }
    sum_nodes(catalogue);
    return true;
}

static bool admits_qos(const PartitionConfig *config, const char *name)
{
    return config->n_allow_qos ? account_names_contain(config->allow_qos, config->n_allow_qos, name)
                               : !account_names_contain(config->deny_qos, config->n_deny_qos, name);
}

/* With an association, only those that it may use, and its default first. */
static void add_qos(const Call *call, const struct catalogue *catalogue, size_t place,
                    const Association *association)
{
    const PartitionConfig *config = catalogue->survey.cluster->partitions[place]->config;
    ScowPartition *partition = catalogue->partitions[place];
    for (size_t i = 0; i < catalogue->n_qos; i++) {
        const Qos *qos = catalogue->qos[i];
        if (!admits_qos(config, qos->name) ||
            (association && !ids_contain(association->qos, association->n_qos, qos->id)))
            continue;
        char *name = call_text(call, qos->name);
        arena_append(call->arena, partition, qos, name);
        if (association && association->default_qos == qos->id) {
            partition->qos[partition->n_qos - 1] = partition->qos[0];
            partition->qos[0] = name;
        }
    }
}

/* Hidden ones too: the portal needs a price for each. */
bool scow_get_cluster_config(Call *call)
{
    ScowGetClusterConfigResponse *reply = call->reply;
    struct catalogue catalogue;
    if (!load_catalogue(call, &catalogue))
        return false;
    reply->scheduler_name = "crane";
    reply->partitions = catalogue.partitions;
    reply->n_partitions = catalogue.survey.cluster->n_partitions;
    for (size_t i = 0; i < reply->n_partitions; i++)
        add_qos(call, &catalogue, i, NULL);
    return true;
}

/* The member's own for this partition, or else the one for all. */
static const AssociationRow *choose_association(struct associations member, const char *partition)
{
    const AssociationRow *general = NULL;
    for (size_t i = 0; i < member.n_rows; i++) {
        if (account_names_equal(member.rows[i]->own->partition, partition))
            return member.rows[i];
        if (!*member.rows[i]->own->partition)
            general = member.rows[i];
    }
    return general;
}

static bool is_below_any(const AssociationRow *row, char *const *accounts, size_t count)
{
    for (size_t i = 0; i < row->n_path; i++) {
        if (account_names_contain(accounts, count, row->path[i]))
            return true;
    }
    return false;
}

static bool admits(const PartitionConfig *config, const AssociationRow *row)
{
    if (!row || config->hidden || config->root_only ||
        config->state == PARTITION_CONFIG__STATE__DRAIN ||
        config->state == PARTITION_CONFIG__STATE__INACTIVE)
        return false;
    return config->n_allow_accounts
               ? is_below_any(row, config->allow_accounts, config->n_allow_accounts)
               : !is_below_any(row, config->deny_accounts, config->n_deny_accounts);
}

/* Where partitions are private the user's view has none, and only a submission will tell. */
static bool admits_groups(const ClusterView *users_view, const char *partition)
{
    for (size_t i = 0; i < users_view->n_partitions; i++) {
        if (g_str_equal(users_view->partitions[i]->config->name, partition))
            return users_view->partitions[i]->open_to_caller;
    }
    return true;
}

static const ClusterView *view_as(Call *call, const char *user)
{
    struct person person;
    if (!call_find_person(call, user, &person))
        return NULL;
    crane_client_act_for(call->client, person.uid, person.gid);
    return crane_get_cluster(call->client, false, &call->error);
}

bool scow_get_available_partitions(Call *call)
{
    const ScowGetAvailablePartitionsRequest *request = call->request;
    ScowGetAvailablePartitionsResponse *reply = call->reply;
    struct associations member;
    struct catalogue catalogue;
    if (!ledger_find_member(call, request->account_name, request->user_id, &member) ||
        !load_catalogue(call, &catalogue))
        return false;
    const ClusterView *users_view = view_as(call, request->user_id);
    for (size_t i = 0; users_view && i < catalogue.survey.cluster->n_partitions; i++) {
        const PartitionConfig *config = catalogue.survey.cluster->partitions[i]->config;
        const AssociationRow *row = choose_association(member, config->name);
        if (!admits(config, row) || !admits_groups(users_view, config->name))
            continue;
        add_qos(call, &catalogue, i, row->effective);
        if (catalogue.partitions[i]->n_qos)
            arena_append(call->arena, reply, partitions, catalogue.partitions[i]);
    }
    return users_view;
}
