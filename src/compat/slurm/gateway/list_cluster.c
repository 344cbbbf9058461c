/* Listings of nodes, partitions and licences. */
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/gateway/records.h"
#include "compat/slurm/gateway/routes.h"
#include "compat/slurm/view/node_view.h"

static bool is_shown(const Describer *describer, const PartitionRow *partition)
{
    return (describer->show_flags & WIRE_SHOW_ALL) ||
           describer->call->viewer->cluster->caller_is_operator ||
           (!partition->config->hidden && partition->open_to_caller);
}

static bool node_is_shown(const Describer *describer, const NodeRow *node)
{
    const ClusterView *cluster = describer->call->viewer->cluster;
    if (node->state == NODE_ROW__STATE__FUTURE && !(describer->show_flags & WIRE_SHOW_FUTURE))
        return false;
    for (size_t i = 0; i < node->n_partitions; i++)
        if (node->partitions[i] < cluster->n_partitions &&
            is_shown(describer, cluster->partitions[node->partitions[i]]))
            return true;
    return !node->n_partitions;
}

/* The client derives MIXED. */
static uint32_t state_of(const NodeRow *node)
{
    static const uint32_t bases[] = {
        [NODE_UNKNOWN] = WIRE_NODE_STATE_UNKNOWN, [NODE_DOWN] = WIRE_NODE_STATE_DOWN,
        [NODE_IDLE] = WIRE_NODE_STATE_IDLE,       [NODE_ALLOCATED] = WIRE_NODE_STATE_ALLOCATED,
        [NODE_MIXED] = WIRE_NODE_STATE_ALLOCATED, [NODE_FUTURE] = WIRE_NODE_STATE_FUTURE,
    };
    static const uint32_t flags[][2] = {
        {NODE_CLOUD, WIRE_NODE_STATE_CLOUD},
        {NODE_DRAIN, WIRE_NODE_STATE_DRAIN},
        {NODE_COMPLETING, WIRE_NODE_STATE_COMPLETING},
        {NODE_NOT_RESPONDING, WIRE_NODE_STATE_NO_RESPOND},
        {NODE_FAIL, WIRE_NODE_STATE_FAIL},
        {NODE_PLANNED, WIRE_NODE_STATE_PLANNED},
        {NODE_INVALID, WIRE_NODE_STATE_INVALID_REG},
        {NODE_BLOCKED, WIRE_NODE_STATE_BLOCKED},
        {NODE_POWERED_DOWN, WIRE_NODE_STATE_POWERED_DOWN},
        {NODE_POWERING_UP, WIRE_NODE_STATE_POWERING_UP},
        {NODE_POWERING_DOWN, WIRE_NODE_STATE_POWERING_DOWN},
        {NODE_POWER_DOWN, WIRE_NODE_STATE_POWER_DOWN},
        {NODE_POWER_UP, WIRE_NODE_STATE_POWER_UP},
        {NODE_REBOOT_REQUESTED, WIRE_NODE_STATE_REBOOT_REQUESTED},
        {NODE_REBOOT_ISSUED, WIRE_NODE_STATE_REBOOT_ISSUED},
        {NODE_DYNAMIC_FUTURE, WIRE_NODE_STATE_DYNAMIC_FUTURE},
        {NODE_DYNAMIC, WIRE_NODE_STATE_DYNAMIC_NORM},
    };
    unsigned own = node_state_of(node);
    uint32_t state = bases[own & NODE_BASE_MASK];
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        state |= own & flags[i][0] ? flags[i][1] : 0;
    return state | (*node->reservation ? WIRE_NODE_STATE_RES : 0) |
           (node->in_maintenance ? WIRE_NODE_STATE_MAINT : 0);
}

static uint32_t next_state_of(const NodeView *view)
{
    const char *name = node_view_next_state(view);
    return g_str_equal(name, "DOWN")      ? WIRE_NODE_STATE_DOWN
           : g_str_equal(name, "RESUME")  ? WIRE_NODE_STATE_RESUME
           : g_str_equal(name, "UNDRAIN") ? WIRE_NODE_STATE_UNDRAIN
                                          : WIRE_NO_VAL;
}

/* The client would call a node MIXED that is down, if a job that survives that held any of it. */
static struct wire_node_usage describe_usage(const Describer *describer, const NodeView *view)
{
    const NodeRow *row = view->row;
    if ((node_state_of(row) & NODE_BASE_MASK) == NODE_DOWN)
        return (struct wire_node_usage){.plugin = WIRE_SELECT_PLUGIN_CONS_TRES};
    return (struct wire_node_usage){
        WIRE_SELECT_PLUGIN_CONS_TRES, row->used_cpus, row->used_memory_mib,
        DESCRIBE(describer, node_append_used_tres, view->viewer, row), row->used_cpus};
}

static struct wire_node describe_node(const Describer *describer, const NodeView *view)
{
    const NodeRow *row = view->row;
    const NodeConfig *config = view->config;
    const Machine *machine = view->machine;
    return (struct wire_node){
        .name = config->name,
        .node_hostname = config->host,
        .node_addr = config->address,
        .port = config->port,
        .next_state = next_state_of(view),
        .node_state = state_of(row),
        .version = wire_text(node_view_version(view)),
        .cpus = config->cpus,
        .boards = config->boards,
        .sockets = config->sockets,
        .cores = config->cores_per_socket,
        .threads = config->threads_per_core,
        .real_memory = config->memory_mib,
        .tmp_disk = config->tmp_disk_mib,
        .owner = row->owned ? row->owner_uid : WIRE_NO_VAL,
        .core_spec_cnt =
            (config->cpus - node_effective_cpus(config)) / MAX(config->threads_per_core, 1),
        .mem_spec_limit = config->reserved_memory_mib,
        .cpu_spec_list = DESCRIBE(describer, node_view_append_reserved_cpus, view),
        .cpus_efctv = node_effective_cpus(config),
        .cpu_load = machine->load_hundredths,
        .free_mem = row->machine ? machine->free_memory_mib : WIRE_NO_VAL64,
        .weight = config->weight,
        .reason_uid = *row->reason ? row->reason_uid : WIRE_NO_VAL,
        .boot_time = machine->boot_time,
        .last_busy = row->last_busy,
        .reason_time = row->reason_time,
        .resume_after = row->resume_time,
        .slurmd_start_time = machine->agent_start_time,
        .select_nodeinfo = describe_usage(describer, view),
        .arch = wire_text(machine->architecture),
        .features = DESCRIBE(describer, node_view_append_features, view),
        .features_act = DESCRIBE(describer, node_view_append_active_features, view),
        .gres = DESCRIBE(describer, node_view_append_gres, view),
        .gres_drain = describer->show_flags & WIRE_SHOW_DETAIL ? "N/A" : NULL,
        .gres_used = describer->show_flags & WIRE_SHOW_DETAIL
                         ? DESCRIBE(describer, node_view_append_used_gres, view)
                         : NULL,
        .os = wire_text(machine->operating_system),
        .comment = wire_text(config->comment),
        .extra = wire_text(config->extra),
        .reason = wire_text(row->reason),
        .energy = {.ave_watts = node_view_average_watts(view),
                   .current_watts = node_view_watts(view)},
        .ext_sensors = {WIRE_NO_VAL64, WIRE_NO_VAL, 0, 0},
        .cap_watts = WIRE_NO_VAL,
        .tres_fmt_str = DESCRIBE(describer, node_append_tres, view->viewer, row),
        .resv_name = wire_text(row->reservation),
    };
}

/* A hidden node keeps its place, as a record with no name. */
static bool reply_with_nodes(Call *call, const char *name, uint16_t show_flags, GError **error)
{
    g_auto(Describer) describer = {0};
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!describer_open(&describer, call, show_flags, error) ||
        !crane_list_nodes(call->client, name, rows, error))
        return false;
    g_autoptr(GString) items = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        NodeView view;
        node_view_init(&view, call->viewer, rows->pdata[i], NULL);
        struct wire_node record = {.select_nodeinfo = {.plugin = WIRE_SELECT_PLUGIN_CONS_TRES}};
        if (node_is_shown(&describer, view.row))
            record = describe_node(&describer, &view);
        wire_encode_record(items, call->release, WIRE_RECORD_NODE, &record);
    }
    struct wire_response_node_info reply = {
        rows->len, call->viewer->now, wire_bitmap_of(call->arena, (struct ranges){0}, rows->len),
        rows->len, (void *)items};
    return call_reply_with(call, WIRE_RESPONSE_NODE_INFO, &reply, items);
}

static bool list_nodes(Call *call, GError **error)
{
    const struct wire_request_node_info *request = call->request;
    return reply_with_nodes(call, NULL, request->show_flags, error);
}

static bool list_one_node(Call *call, GError **error)
{
    const struct wire_request_node_info_single *request = call->request;
    return reply_with_nodes(call, request->node_name, request->show_flags, error);
}

static uint32_t stored_number(const NodeView *view, const char *key)
{
    const char *text = node_view_stored(view, key);
    if (!*text)
        return WIRE_NO_VAL;
    return g_ascii_isdigit(*text) ? (uint32_t)strtoul(text, NULL, 10) : WIRE_INFINITE;
}

uint32_t record_partition_flags(const NodeView *view)
{
    const PartitionConfig *rules = view->rules;
    return (rules->is_default ? WIRE_PARTITION_FLAG_DEFAULT : 0) |
           (rules->hidden ? WIRE_PARTITION_FLAG_HIDDEN : 0) |
           (rules->refuse_root ? WIRE_PARTITION_FLAG_NO_ROOT : 0) |
           (rules->root_only ? WIRE_PARTITION_FLAG_ROOT_ONLY : 0) |
           (rules->needs_reservation ? WIRE_PARTITION_FLAG_REQ_RESV : 0) |
           (rules->least_loaded_first ? WIRE_PARTITION_FLAG_LLN : 0) |
           (rules->exclusive_user ? WIRE_PARTITION_FLAG_EXCLUSIVE_USER : 0) |
           (*node_view_stored(view, "PowerDownOnIdle") == 'Y' ? WIRE_PARTITION_FLAG_PDOI : 0) |
           (rules->whole_switches ? WIRE_PARTITION_FLAG_EXCLUSIVE_TOPO : 0);
}

uint16_t record_partition_state(const PartitionConfig *rules)
{
    static const uint16_t states[] = {
        [PARTITION_CONFIG__STATE__UP] = WIRE_PARTITION_STATE_UP,
        [PARTITION_CONFIG__STATE__DOWN] = WIRE_PARTITION_STATE_DOWN,
        [PARTITION_CONFIG__STATE__DRAIN] = WIRE_PARTITION_STATE_DRAIN,
    };
    return rules->state < G_N_ELEMENTS(states) ? states[rules->state]
                                               : WIRE_PARTITION_STATE_INACTIVE;
}

#define NAMES(field) (append_names(describer->text, rules, field), describer_take(describer))

static struct wire_partition describe_partition(const Describer *describer, const NodeView *view)
{
    const PartitionConfig *rules = view->rules;
    const char *preemption = node_view_stored(view, "PreemptMode");
    return (struct wire_partition){
        .name = rules->name,
        .cpu_bind = wire_words_read(wire_cpu_bindings, node_view_stored(view, "CpuBind")),
        .grace_time = stored_number(view, "GraceTime"),
        .max_time = rules->max_time ? wire_to_minutes(rules->max_time) : WIRE_INFINITE,
        .default_time = rules->default_time ? wire_to_minutes(rules->default_time) : WIRE_NO_VAL,
        .max_nodes = rules->max_nodes ? rules->max_nodes : WIRE_INFINITE,
        .min_nodes = rules->min_nodes,
        .total_nodes = view->partition->node_count,
        .total_cpus = view->partition->cpus,
        .def_mem_per_cpu = wire_memory(rules->default_memory),
        .max_cpus_per_node = rules->max_cpus_per_node ? rules->max_cpus_per_node : WIRE_INFINITE,
        .max_cpus_per_socket = stored_number(view, "MaxCPUsPerSocket"),
        .max_mem_per_cpu = wire_memory(rules->max_memory),
        .flags = record_partition_flags(view),
        .max_share = node_view_shares(view),
        .over_time_limit = rules->has_overtime ? wire_to_minutes(rules->overtime) : WIRE_NO_VAL16,
        .preempt_mode =
            *preemption ? wire_words_read(wire_preempt_modes, preemption) : WIRE_NO_VAL16,
        .priority_job_factor = rules->priority_factor,
        .priority_tier = rules->tier,
        .state_up = record_partition_state(rules),
        .cr_type = wire_words_read(wire_selections, node_view_stored(view, "SelectTypeParameters")),
        .resume_timeout = stored_number(view, "ResumeTimeout"),
        .suspend_timeout = stored_number(view, "SuspendTimeout"),
        .suspend_time = stored_number(view, "SuspendTime"),
        .allow_accounts = NAMES(allow_accounts),
        .allow_groups = NAMES(allow_groups),
        .allow_alloc_nodes = wire_text(rules->submit_hosts),
        .allow_qos = NAMES(allow_qos),
        .qos_char = wire_text(rules->qos),
        .alternate = wire_text(rules->alternate),
        .deny_accounts = NAMES(deny_accounts),
        .deny_qos = NAMES(deny_qos),
        .nodes = wire_text(rules->nodes),
        .node_inx = describer_bitmap(describer, rules->nodes),
        .billing_weights_str = wire_text(node_view_stored(view, "TRESBillingWeights")),
        .tres_fmt_str = DESCRIBE(describer, partition_append_tres, view->viewer, view->partition),
    };
}

static void add_job_defaults(Arena *arena, const PartitionConfig *rules,
                             struct wire_partition *record)
{
    const struct wire_job_default all[] = {
        {WIRE_JOB_DEFAULT_CPU_PER_GPU, rules->default_cpus_per_gpu},
        {WIRE_JOB_DEFAULT_MEM_PER_GPU, rules->default_memory_per_gpu},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++)
        if (all[i].value)
            arena_append(arena, record, job_defaults_list, all[i]);
}

static bool list_partitions(Call *call, GError **error)
{
    const struct wire_request_partition_info *request = call->request;
    g_auto(Describer) describer = {0};
    if (!viewer_load_partitions(call->viewer, error) ||
        !describer_open(&describer, call, request->show_flags, error))
        return false;
    const ClusterView *cluster = call->viewer->cluster;
    g_autoptr(GString) items = g_string_new(NULL);
    struct wire_response_partition_info reply = {.last_update = call->viewer->now,
                                                 .partition = (void *)items};
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        if (!is_shown(&describer, cluster->partitions[i]))
            continue;
        NodeView view;
        node_view_init(&view, call->viewer, NULL, cluster->partitions[i]);
        struct wire_partition record = describe_partition(&describer, &view);
        add_job_defaults(call->arena, view.rules, &record);
        wire_encode_record(items, call->release, WIRE_RECORD_PARTITION, &record);
        reply.n_partition++;
    }
    return call_reply_with(call, WIRE_RESPONSE_PARTITION_INFO, &reply, items);
}

static bool list_licences(Call *call, GError **error)
{
    if (!viewer_load_cluster(call->viewer, error))
        return false;
    const ClusterView *cluster = call->viewer->cluster;
    struct wire_response_license_info reply = {.last_update = call->viewer->now};
    for (size_t i = 0; i < cluster->n_licences; i++) {
        const LicenceRow *row = cluster->licences[i];
        struct wire_response_license_info_licence licence = {
            .name = row->name, .total = row->total, .in_use = row->used, .reserved = row->reserved};
        arena_append(call->arena, &reply, licence, licence);
    }
    return call_reply(call, WIRE_RESPONSE_LICENSE_INFO, &reply);
}

const struct route cluster_listing_routes[] = {
    {WIRE_REQUEST_NODE_INFO, list_nodes},
    {WIRE_REQUEST_NODE_INFO_SINGLE, list_one_node},
    {WIRE_REQUEST_PARTITION_INFO, list_partitions},
    {WIRE_REQUEST_LICENSE_INFO, list_licences},
    {0},
};
