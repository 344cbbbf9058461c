/* Some nodes by name, and draining or resuming them. */
#include "compat/slurm/view/node_view.h"
#include "util/hostlist.h"
#include "web/call.h"

enum {
    MAX_LISTED = 100
};

static void describe_node(const WebCall *call, const NodeRow *row, json_object *entry)
{
    const ClusterView *cluster = call->viewer->cluster;
    NodeView view;
    node_view_init(&view, call->viewer, row, NULL);
    put_text(entry, "name", view.config->name);
    put_appended(entry, "state", node_state_append_long, node_state_of(row));
    put_flag(entry, "is_out", row->drain || row->failing || row->state == NODE_ROW__STATE__DOWN);
    put_text(entry, "reason", row->reason);
    put_text(entry, "reason_by", node_view_reason_user(&view));
    put_number(entry, "reason_time", row->reason_time);
    put_number(entry, "jobs", row->jobs);
    put_number(entry, "cpus", view.config->cpus);
    put_number(entry, "used_cpus", row->used_cpus);
    put_number(entry, "memory_mib", (int64_t)view.config->memory_mib);
    put_number(entry, "used_memory_mib", (int64_t)row->used_memory_mib);
    put_real(entry, "load", view.machine->load_hundredths / 100.0);
    put_number(entry, "boot_time", view.machine->boot_time);
    put_text(entry, "system", view.machine->operating_system);
    put_appended(entry, "gres", node_append_gres, row);
    put_appended(entry, "used_gres", node_append_used_gres, row);
    put_appended(entry, "features", node_view_append_features, &view);
    json_object *partitions = put_list(entry, "partitions");
    for (size_t i = 0; i < row->n_partitions; i++) {
        if (row->partitions[i] < cluster->n_partitions)
            json_object_array_add(partitions,
                                  json_text(cluster->partitions[row->partitions[i]]->config->name));
    }
}

bool web_list_nodes(WebCall *call, GError **error)
{
    const char *names = call_text(call, "names");
    gssize count = hostlist_count(names, NULL);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if (count < 1 || count > MAX_LISTED)
        return refuse(error, STATUS__MALFORMED, "name from 1 to %d nodes", MAX_LISTED);
    if (!crane_list_nodes(call->client, names, rows, error))
        return false;
    json_object *list = put_list(call->answer, "nodes");
    for (guint i = 0; i < rows->len; i++)
        describe_node(call, rows->pdata[i], add_entry(list));
    return true;
}

bool web_change_nodes(WebCall *call, GError **error)
{
    const char *action = call_text(call, "action");
    bool drains = g_str_equal(action, "drain");
    UpdateNodes update = UPDATE_NODES__INIT;
    update.nodes = call_text(call, "names");
    update.change = drains ? UPDATE_NODES__CHANGE__DRAIN : UPDATE_NODES__CHANGE__RESUME;
    update.reason = drains ? g_strstrip(arena_strdup(call->arena, call_text(call, "reason"))) : "";
    if (!drains && !g_str_equal(action, "resume"))
        return refuse(error, STATUS__MALFORMED, "the action is drain or resume");
    if (!*update.nodes || (drains && !*update.reason))
        return refuse(error, STATUS__MALFORMED, "name the nodes, and give a reason to drain them");
    return crane_update_nodes(call->client, &update, error);
}
