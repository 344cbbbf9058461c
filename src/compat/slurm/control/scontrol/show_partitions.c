/* show partition. */
#include <string.h>

#include "compat/slurm/control/scontrol/record.h"
#include "compat/slurm/control/scontrol/scontrol.h"
#include "model/job.h"

static void append_access(GString *out, const char *what, char **allowed, size_t allowed_count,
                          char **denied, size_t denied_count)
{
    bool denies = denied_count && !allowed_count;
    g_string_append_printf(out, "%s%s=%s", denies ? "Deny" : "Allow", what,
                           denies || allowed_count ? "" : "ALL");
    names_append(out, denies ? denied : allowed, denies ? denied_count : allowed_count);
}

static void append_accounts(const NodeView *view, GString *out)
{
    const PartitionConfig *rules = view->rules;
    append_access(out, "Accounts", rules->allow_accounts, rules->n_allow_accounts,
                  rules->deny_accounts, rules->n_deny_accounts);
}

static void append_qos(const NodeView *view, GString *out)
{
    const PartitionConfig *rules = view->rules;
    append_access(out, "Qos", rules->allow_qos, rules->n_allow_qos, rules->deny_qos,
                  rules->n_deny_qos);
}

static void append_overtime(const NodeView *view, GString *out)
{
    if (!view->rules->has_overtime)
        return;
    if (view->rules->overtime == TIME_UNLIMITED)
        g_string_append(out, "UNLIMITED");
    else
        g_string_append_printf(out, "%u", view->rules->overtime / 60);
}

static const char *preempt_mode(const NodeView *view)
{
    const char *own = node_view_stored(view, "PreemptMode");
    return *own ? own : viewer_setting(view->viewer, "PreemptMode");
}

static const char *own_selection(const NodeView *view)
{
    const char *own = node_view_stored(view, "SelectTypeParameters");
    return strcmp(own, "NONE") != 0 ? own : "";
}

static const char *state_name(const NodeView *view)
{
    return partition_state_name(view->rules);
}

static void append_job_defaults(const NodeView *view, GString *out)
{
    const PartitionConfig *rules = view->rules;
    if (rules->default_cpus_per_gpu)
        g_string_append_printf(out, "DefCpuPerGPU=%u", rules->default_cpus_per_gpu);
    if (rules->default_memory_per_gpu)
        g_string_append_printf(out, "%sDefMemPerGPU=%" G_GUINT64_FORMAT,
                               rules->default_cpus_per_gpu ? "," : "",
                               rules->default_memory_per_gpu);
}

static void append_memory(GString *out, const char *kind, const Memory *memory)
{
    if (memory && memory->mib)
        g_string_append_printf(out, "%sMemPer%s=%" G_GUINT64_FORMAT, kind,
                               memory->scope == MEMORY__SCOPE__PER_CPU ? "CPU" : "Node",
                               memory->mib);
}

static void append_default_memory(const NodeView *view, GString *out)
{
    append_memory(out, "Def", view->rules->default_memory);
}

static void append_max_memory(const NodeView *view, GString *out)
{
    append_memory(out, "Max", view->rules->max_memory);
}

static void append_tres(const NodeView *view, GString *out)
{
    partition_append_tres(view->viewer, view->partition, out);
}

const Item partition_items[] = {
    ITEM("PartitionName", NODE(rules, name)),
    ITEM("AllowGroups", CALL(node_view_append_groups), NEW_LINE, OR("ALL")),
    ITEM("", CALL(append_accounts)),
    ITEM("", CALL(append_qos)),
    ITEM("AllocNodes", NODE(rules, submit_hosts), NEW_LINE, OR("ALL")),
    ITEM("Alternate", NODE(rules, alternate), IF_SET),
    ITEM("Default", NODE(rules, is_default), AS_YES_NO),
    STORED("CpuBind", IF_SET | SPACE_AFTER),
    ITEM("QoS", NODE(rules, qos), 0, OR("N/A")),
    ITEM("DefaultTime", NODE(rules, default_time), NEW_LINE | AS_DURATION, OR("NONE")),
    ITEM("DisableRootJobs", NODE(rules, refuse_root), AS_YES_NO),
    ITEM("ExclusiveUser", NODE(rules, exclusive_user), AS_YES_NO),
    STORED("ExclusiveTopo", 0),
    STORED("GraceTime", 0),
    ITEM("Hidden", NODE(rules, hidden), AS_YES_NO),
    ITEM("MaxNodes", NODE(rules, max_nodes), NEW_LINE, OR("UNLIMITED")),
    ITEM("MaxTime", NODE(rules, max_time), AS_DURATION, OR("UNLIMITED")),
    ITEM("MinNodes", NODE(rules, min_nodes)),
    ITEM("LLN", NODE(rules, least_loaded_first), AS_YES_NO),
    ITEM("MaxCPUsPerNode", NODE(rules, max_cpus_per_node), OR("UNLIMITED")),
    STORED("MaxCPUsPerSocket", 0),
    ITEM("Nodes", NODE(rules, nodes), NEW_LINE, OR_NULL),
    ITEM("PriorityJobFactor", NODE(rules, priority_factor), NEW_LINE),
    ITEM("PriorityTier", NODE(rules, tier)),
    ITEM("RootOnly", NODE(rules, root_only), AS_YES_NO),
    ITEM("ReqResv", NODE(rules, needs_reservation), AS_YES_NO),
    STORED("OverSubscribe", 0),
    ITEM("OverTimeLimit", CALL(append_overtime), NEW_LINE, OR("NONE")),
    ITEM("PreemptMode", CALL(preempt_mode), OR("OFF")),
    ITEM("State", CALL(state_name), NEW_LINE),
    ITEM("TotalCPUs", NODE(partition, cpus), SHOWN_ONLY),
    ITEM("TotalNodes", NODE(partition, node_count), SHOWN_ONLY),
    ITEM("SelectTypeParameters", CALL(own_selection), OR("NONE")),
    ITEM("JobDefaults", CALL(append_job_defaults), NEW_LINE | SHOWN_ONLY, OR_NULL),
    ITEM("DefCpuPerGPU", NODE(rules, default_cpus_per_gpu), CONFIGURED_ONLY | IF_SET),
    ITEM("DefMemPerGPU", NODE(rules, default_memory_per_gpu), CONFIGURED_ONLY | IF_SET),
    ITEM("", CALL(append_default_memory), NEW_LINE, OR("DefMemPerNode=UNLIMITED")),
    ITEM("", CALL(append_max_memory), OR("MaxMemPerNode=UNLIMITED")),
    ITEM("TRES", CALL(append_tres), NEW_LINE | SHOWN_ONLY, OR_NULL),
    STORED("TRESBillingWeights", NEW_LINE | IF_SET),
    STORED("PowerDownOnIdle", CONFIGURED_ONLY),
    STORED("ResumeTimeout", CONFIGURED_ONLY | IF_SET),
    STORED("SuspendTime", CONFIGURED_ONLY | IF_SET),
    STORED("SuspendTimeout", CONFIGURED_ONLY | IF_SET),
    {0},
};

static bool is_shown(const Scontrol *scontrol, const PartitionRow *partition)
{
    return scontrol->all || scontrol->viewer->cluster->caller_is_operator ||
           (!partition->config->hidden && partition->open_to_caller);
}

static void print_partitions(Scontrol *scontrol, const GPtrArray *rows)
{
    g_autoptr(Record) record =
        record_create(scontrol->viewer, scontrol->one_line, scontrol->details);
    for (guint i = 0; i < rows->len; i++) {
        NodeView view;
        node_view_init(&view, scontrol->viewer, NULL, rows->pdata[i]);
        record_add(record, partition_items, &view);
        record_print(record);
    }
}

bool show_partitions(Scontrol *scontrol, const char *id)
{
    g_autoptr(GError) error = NULL;
    Viewer *viewer = scontrol_viewer(scontrol);
    if (!viewer_load_partitions(viewer, &error))
        return complain_of_refusal(scontrol, "slurm_load_partitions error", error);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < viewer->cluster->n_partitions; i++) {
        PartitionRow *partition = viewer->cluster->partitions[i];
        if (is_shown(scontrol, partition) && (!id || !strcmp(id, partition->config->name)))
            g_ptr_array_add(rows, partition);
    }
    if (scontrol->dump.format)
        return dump_rows(scontrol, dump_partitions, rows);
    if (!rows->len && id)
        return remark(scontrol, "Partition %s not found", id);
    if (!rows->len)
        remark(scontrol, "No partitions in the system");
    print_partitions(scontrol, rows);
    return true;
}
