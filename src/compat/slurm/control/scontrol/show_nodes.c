/* show node, show aliases and getaddrs. */
#include <stdio.h>
#include <string.h>

#include "compat/slurm/cli/refusal.h"
#include "compat/slurm/control/scontrol/record.h"
#include "compat/slurm/control/scontrol/scontrol.h"
#include "compat/slurm/view/digits.h"
#include "model/site.h"
#include "util/hostlist.h"

#define LOAD_NODES "slurm_load_node error"

static int64_t effective_cpus(const NodeView *node)
{
    return node_effective_cpus(node->config);
}

static void append_load(const NodeView *node, GString *out)
{
    uint32_t load = node->machine->load_hundredths;
    g_string_append_printf(out, "%u.%02u", load / 100, load % 100);
}

static int64_t unusual_port(const NodeView *node)
{
    uint64_t usual = g_ascii_strtoull(viewer_setting(node->viewer, "SlurmdPort"), NULL, 10);
    return node->config->port == usual ? 0 : node->config->port;
}

static void append_version(const NodeView *node, GString *out)
{
    if (*node_view_version(node))
        g_string_append_printf(out, "Version=%s", node_view_version(node));
}

static void append_free_memory(const NodeView *node, GString *out)
{
    if (node->row->machine)
        digits_append(out, (int64_t)node->machine->free_memory_mib);
}

static int64_t reserved_cores(const NodeView *node)
{
    const NodeConfig *config = node->config;
    uint64_t cores = (uint64_t)config->sockets * config->cores_per_socket;
    return config->slots ? (int64_t)(config->reserved_slots * cores / config->slots) : 0;
}

static void append_state(const NodeView *node, GString *out)
{
    node_state_append_complete(node_state_of(node->row), out);
}

static void append_owner(const NodeView *node, GString *out)
{
    uint32_t uid = node->row->owner_uid;
    if (node->row->owned)
        g_string_append_printf(out, "%s(%u)", viewer_user_name(node->viewer, uid), uid);
}

static void append_partitions(const NodeView *node, GString *out)
{
    const ClusterView *cluster = node->viewer->cluster;
    for (size_t i = 0; i < node->row->n_partitions; i++) {
        uint32_t index = node->row->partitions[i];
        if (index < cluster->n_partitions)
            g_string_append_printf(out, "%s%s", out->len ? "," : "",
                                   cluster->partitions[index]->config->name);
    }
}

static void append_tres(const NodeView *node, GString *out)
{
    node_append_tres(node->viewer, node->row, out);
}

static void append_used_tres(const NodeView *node, GString *out)
{
    node_append_used_tres(node->viewer, node->row, out);
}

static void append_reason(const NodeView *node, GString *out)
{
    if (!*node->row->reason)
        return;
    g_string_append_printf(out, "%s [%s@", node->row->reason, node_view_reason_user(node));
    slurm_timestamp_format(&node->viewer->time_style, node->row->reason_time, out);
    g_string_append_c(out, ']');
}

static const Item items[] = {
    ITEM("NodeName", NODE(config, name)),
    ITEM("Arch", NODE(machine, architecture), IF_SET),
    ITEM("CoresPerSocket", NODE(config, cores_per_socket), SPACE_AFTER),
    ITEM("CPUAlloc", NODE(row, used_cpus), NEW_LINE),
    ITEM("CPUEfctv", CALL(effective_cpus)),
    ITEM("CPUTot", NODE(config, cpus)),
    ITEM("CPULoad", CALL(append_load)),
    ITEM("AvailableFeatures", CALL(node_view_append_features), NEW_LINE, OR_NULL),
    ITEM("ActiveFeatures", CALL(node_view_append_active_features), NEW_LINE, OR_NULL),
    ITEM("Gres", CALL(node_view_append_gres), NEW_LINE, OR_NULL),
    ITEM("GresDrain", LITERAL("N/A"), NEW_LINE | IF_DETAILED),
    ITEM("GresUsed", CALL(node_view_append_used_gres), NEW_LINE | IF_DETAILED | IF_SET),
    ITEM("NodeAddr", NODE(config, address), NEW_LINE),
    ITEM("NodeHostName", NODE(config, host)),
    ITEM("Port", CALL(unusual_port), IF_SET),
    ITEM("", CALL(append_version)),
    ITEM("OS", NODE(machine, operating_system), NEW_LINE | IF_SET | SPACE_AFTER),
    ITEM("RealMemory", NODE(config, memory_mib), NEW_LINE),
    ITEM("AllocMem", NODE(row, used_memory_mib)),
    ITEM("FreeMem", CALL(append_free_memory), OR("N/A")),
    ITEM("Sockets", NODE(config, sockets)),
    ITEM("Boards", NODE(config, boards)),
    ITEM("CoreSpecCount", CALL(reserved_cores), NEW_LINE | IF_SET),
    ITEM("CPUSpecList", CALL(node_view_append_reserved_cpus), IF_SET),
    ITEM("MemSpecLimit", NODE(config, reserved_memory_mib), IF_SET),
    ITEM("State", CALL(append_state), NEW_LINE),
    ITEM("ThreadsPerCore", NODE(config, threads_per_core)),
    ITEM("TmpDisk", NODE(config, tmp_disk_mib)),
    ITEM("Weight", NODE(config, weight)),
    ITEM("Owner", CALL(append_owner), OR("N/A")),
    ITEM("MCS_label", LITERAL("N/A")),
    ITEM("NextState", CALL(node_view_next_state), NEW_LINE | IF_SET),
    ITEM("Partitions", CALL(append_partitions), NEW_LINE | IF_SET | SPACE_AFTER),
    ITEM("BootTime", NODE(machine, boot_time), NEW_LINE | AS_TIME, OR("None")),
    ITEM("SlurmdStartTime", NODE(machine, agent_start_time), AS_TIME, OR("None")),
    ITEM("LastBusyTime", NODE(row, last_busy), NEW_LINE | AS_TIME),
    ITEM("ResumeAfterTime", NODE(row, resume_time), AS_TIME, OR("None")),
    ITEM("CfgTRES", CALL(append_tres), NEW_LINE),
    ITEM("AllocTRES", CALL(append_used_tres), NEW_LINE),
    ITEM("CurrentWatts", CALL(node_view_watts), NEW_LINE),
    ITEM("AveWatts", CALL(node_view_average_watts)),
    ITEM("", NO_TEXT, NEW_LINE),
    ITEM("Reason", CALL(append_reason), NEW_LINE | IF_SET),
    ITEM("Comment", NODE(config, comment), NEW_LINE | IF_SET),
    ITEM("Extra", NODE(config, extra), NEW_LINE | IF_SET),
    ITEM("ReservationName", NODE(row, reservation), NEW_LINE | IF_SET),
    {0},
};

bool list_nodes(Scontrol *scontrol, const char *list, GPtrArray *rows)
{
    g_autoptr(GError) error = NULL;
    if (list && hostlist_count(list, NULL) < 0)
        return complain(scontrol, "unable to parse node list %s", list);
    return crane_list_nodes(scontrol_client(scontrol), list, rows, &error) ||
           (cli_status_of(error) == STATUS__NOT_ADMIN
                ? complain(scontrol, LOAD_NODES ": %s", slurm_status_text(STATUS__NOT_ADMIN))
                : complain_of_refusal(scontrol, LOAD_NODES, error));
}

char *fold_node_names(Arena *arena, const GPtrArray *rows)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (guint i = 0; i < rows->len; i++)
        g_ptr_array_add(names, ((NodeRow *)rows->pdata[i])->config->name);
    return fold_names(arena, names);
}

static void drop_future_nodes(GPtrArray *rows)
{
    int kept = 0;
    for (guint i = 0; i < rows->len; i++) {
        if (((NodeRow *)rows->pdata[i])->state != NODE_ROW__STATE__FUTURE)
            rows->pdata[kept++] = rows->pdata[i];
    }
    g_ptr_array_set_size(rows, kept);
}

static void print_node(Record *record, const NodeRow *row)
{
    NodeView view;
    node_view_init(&view, record->viewer, row, NULL);
    record_add(record, items, &view);
    record_print(record);
}

static bool print_named(const Scontrol *scontrol, Record *record, const char *list,
                        const GPtrArray *rows)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rows->len; i++)
        g_hash_table_insert(by_name, ((NodeRow *)rows->pdata[i])->config->name, rows->pdata[i]);
    g_autoptr(GPtrArray) names = hostlist_expand(list, NULL);
    bool all_found = true;
    for (guint i = 0; i < names->len; i++) {
        const NodeRow *row = g_hash_table_lookup(by_name, names->pdata[i]);
        if (row)
            print_node(record, row);
        else
            all_found = remark(scontrol, "Node %s not found", (char *)names->pdata[i]);
    }
    return all_found;
}

bool show_nodes(Scontrol *scontrol, const char *id)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!list_nodes(scontrol, id, rows) || !scontrol_load_cluster(scontrol, LOAD_NODES))
        return false;
    if (!scontrol->future)
        drop_future_nodes(rows);
    if (scontrol->dump.format)
        return dump_rows(scontrol, dump_nodes, rows);
    g_autoptr(Record) record =
        record_create(scontrol->viewer, scontrol->one_line, scontrol->details);
    if (id && *id)
        return print_named(scontrol, record, id, rows);
    if (!rows->len)
        remark(scontrol, "No nodes in the system");
    for (guint i = 0; i < rows->len; i++)
        print_node(record, rows->pdata[i]);
    return true;
}

bool show_aliases(Scontrol *scontrol, const char *id)
{
    const char *host = id ? id : site_this_host(scontrol->arena);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!list_nodes(scontrol, NULL, rows))
        return false;
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; i < rows->len; i++) {
        const NodeConfig *node = ((NodeRow *)rows->pdata[i])->config;
        if (!strcmp(node->host, host))
            g_string_append_printf(names, "%s%s", names->len ? " " : "", node->name);
    }
    if (names->len)
        puts(names->str);
    return true;
}

bool command_get_addresses(Scontrol *scontrol, char **words)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (!list_nodes(scontrol, *words, rows))
        return false;
    for (guint i = 0; i < rows->len; i++) {
        const NodeConfig *node = ((NodeRow *)rows->pdata[i])->config;
        remark(scontrol, "%s: %s:%u", node->name, node->address, node->port);
    }
    return true;
}
