#include "contribs/scow/nodes.h"

#include "contribs/scow/routes.h"
#include "util/ranges.h"

#define NODE_STATE(name) SCOW_VALUE(NODE_INFO__NODE_STATE__##name)

static void keep_known_partitions(NodeRow *node, const ClusterView *cluster)
{
    size_t kept = 0;
    for (size_t i = 0; i < node->n_partitions; i++) {
        if (node->partitions[i] < cluster->n_partitions)
            node->partitions[kept++] = node->partitions[i];
    }
    node->n_partitions = kept;
}

bool survey_take(Call *call, struct survey *survey)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    *survey = (struct survey){.cluster = crane_get_cluster(call->client, false, &call->error)};
    if (!survey->cluster || !crane_list_nodes(call->client, NULL, rows, &call->error))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        NodeRow *node = rows->pdata[i];
        keep_known_partitions(node, survey->cluster);
        if (node->state != NODE_ROW__STATE__FUTURE)
            arena_append(call->arena, survey, nodes, node);
    }
    return true;
}

/* One that is switched off to save power comes back for a job. */
static bool takes_jobs(const NodeRow *node)
{
    bool is_up = node->power == POWER__POWERED_UP
                     ? node->state == NODE_ROW__STATE__UP && node->responding
                     : node->state != NODE_ROW__STATE__DOWN;
    return is_up && !node->drain && !node->failing && !node->invalid && !node->in_maintenance &&
           node->reboot != REBOOT__REBOOTING;
}

static uint32_t narrow(uint64_t amount)
{
    return (uint32_t)MIN(amount, UINT32_MAX);
}

static uint32_t rest(const NodeRow *node, uint32_t all, uint32_t used)
{
    return takes_jobs(node) ? all - used : 0;
}

static void count_gpus(const NodeRow *node, ScowNodeInfo *info)
{
    for (size_t i = 0; i < node->config->n_gres; i++) {
        if (!g_str_equal(node->config->gres[i]->name, "gpu"))
            continue;
        info->gpu_count += narrow(node->config->gres[i]->count);
        info->alloc_gpu_count += i < node->n_used_gres ? narrow(node->used_gres[i]->count) : 0;
    }
    info->alloc_gpu_count = MIN(info->alloc_gpu_count, info->gpu_count);
    info->idle_gpu_count = rest(node, info->gpu_count, info->alloc_gpu_count);
}

ScowNodeInfo node_measure(const NodeRow *node)
{
    const NodeConfig *config = node->config;
    ScowNodeInfo info = SCOW_VALUE(NODE_INFO__INIT);
    info.state = node->jobs         ? NODE_STATE(RUNNING)
                 : takes_jobs(node) ? NODE_STATE(IDLE)
                                    : NODE_STATE(NOT_AVAILABLE);
    info.cpu_core_count =
        config->cpus - config->reserved_slots * (config->cpus / MAX(config->slots, 1));
    info.alloc_cpu_core_count = MIN(node->used_cpus, info.cpu_core_count);
    info.idle_cpu_core_count = rest(node, info.cpu_core_count, info.alloc_cpu_core_count);
    info.total_mem_mb =
        narrow(config->memory_mib - MIN(config->reserved_memory_mib, config->memory_mib));
    info.alloc_mem_mb = narrow(MIN(node->used_memory_mib, info.total_mem_mb));
    info.idle_mem_mb = rest(node, info.total_mem_mb, info.alloc_mem_mb);
    count_gpus(node, &info);
    return info;
}

static ScowNodeInfo *describe_node(const Call *call, const ClusterView *cluster,
                                   const NodeRow *node)
{
    ScowNodeInfo *info = arena_new(call->arena, ScowNodeInfo, 1);
    *info = node_measure(node);
    info->node_name = call_text(call, node->config->name);
    for (size_t i = 0; i < node->n_partitions; i++)
        arena_append(call->arena, info, partitions,
                     call_text(call, cluster->partitions[node->partitions[i]]->config->name));
    return info;
}

bool scow_get_nodes(Call *call)
{
    const ScowGetClusterNodesInfoRequest *request = call->request;
    ScowGetClusterNodesInfoResponse *reply = call->reply;
    g_autoptr(GHashTable) wanted = g_hash_table_new(g_str_hash, g_str_equal);
    struct survey survey;
    if (!survey_take(call, &survey))
        return false;
    for (size_t i = 0; i < request->n_node_names; i++)
        g_hash_table_add(wanted, request->node_names[i]);
    for (size_t i = 0; i < survey.n_nodes; i++) {
        const NodeRow *node = survey.nodes[i];
        if (!request->n_node_names || g_hash_table_contains(wanted, node->config->name))
            arena_append(call->arena, reply, nodes, describe_node(call, survey.cluster, node));
    }
    return true;
}

static void count_node(ScowPartitionInfo *sum, const ScowNodeInfo *node)
{
    sum->node_count++;
    sum->running_node_count += node->state == NODE_STATE(RUNNING);
    sum->idle_node_count += node->state == NODE_STATE(IDLE);
    sum->not_available_node_count += node->state == NODE_STATE(NOT_AVAILABLE);
    sum->usage_rate_percentage = sum->running_node_count * 100 / sum->node_count;
    sum->cpu_core_count += node->cpu_core_count;
    sum->running_cpu_count += node->alloc_cpu_core_count;
    sum->idle_cpu_count += node->idle_cpu_core_count;
    sum->not_available_cpu_count =
        sum->cpu_core_count - sum->running_cpu_count - sum->idle_cpu_count;
    sum->gpu_core_count += node->gpu_count;
    sum->running_gpu_count += node->alloc_gpu_count;
    sum->idle_gpu_count += node->idle_gpu_count;
    sum->not_available_gpu_count =
        sum->gpu_core_count - sum->running_gpu_count - sum->idle_gpu_count;
}

/* Each task of an array counts, in each partition for which it waits. */
static void count_job(GHashTable *partitions, const JobRow *job)
{
    uint32_t tasks = job->n_pending_tasks ? narrow(ranges_size(RANGES(job, pending_tasks))) : 1;
    g_auto(GStrv) names = g_strsplit(job->partition, ",", -1);
    for (char **name = names; *name; name++) {
        ScowPartitionInfo *sum = g_hash_table_lookup(partitions, *name);
        if (!sum)
            continue;
        sum->job_count += tasks;
        *(job->state == JOB_STATE__PENDING ? &sum->pending_job_count : &sum->running_job_count) +=
            tasks;
    }
}

static void count_jobs(const GPtrArray *rows, void *partitions)
{
    for (guint i = 0; i < rows->len; i++)
        count_job(partitions, rows->pdata[i]);
}

static ScowPartitionInfo *begin_sum(const Call *call, const PartitionConfig *config)
{
    ScowPartitionInfo *sum = arena_message(call->arena, SCOW_TYPE(partition_info));
    sum->partition_name = call_text(call, config->name);
    if (config->state == PARTITION_CONFIG__STATE__UP)
        sum->partition_status = SCOW_VALUE(PARTITION_INFO__PARTITION_STATUS__AVAILABLE);
    return sum;
}

bool scow_get_cluster_info(Call *call)
{
    ScowGetClusterInfoResponse *reply = call->reply;
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    struct survey survey;
    if (!survey_take(call, &survey))
        return false;
    reply->cluster_name = call_text(call, survey.cluster->name);
    for (size_t i = 0; i < survey.cluster->n_partitions; i++) {
        const PartitionConfig *config = survey.cluster->partitions[i]->config;
        arena_append(call->arena, reply, partitions, begin_sum(call, config));
        g_hash_table_insert(by_name, config->name, reply->partitions[i]);
    }
    for (size_t i = 0; i < survey.n_nodes; i++) {
        ScowNodeInfo node = node_measure(survey.nodes[i]);
        for (size_t p = 0; p < survey.nodes[i]->n_partitions; p++)
            count_node(reply->partitions[survey.nodes[i]->partitions[p]], &node);
    }
    JobFilter filter = JOB_FILTER__INIT;
    filter.states = 1u << JOB_STATE__PENDING | 1u << JOB_STATE__RUNNING;
    return crane_visit_jobs(call->client, &filter, ROW_ID | ROW_PARTITION | ROW_STATE,
                            &(struct page_visitor){count_jobs, by_name}, &call->error);
}
