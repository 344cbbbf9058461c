/* A node in JSON. Keys of what Crane does not measure (joules) hold what Slurm gives without the
 * plug-in that measures it. */
#include "compat/slurm/view/json/keys.h"
#include "compat/slurm/view/json/records.h"

static int64_t effective_cpus(const NodeView *view)
{
    return node_effective_cpus(view->config);
}

static int64_t idle_cpus(const NodeView *view)
{
    return MAX(effective_cpus(view) - view->row->used_cpus, 0);
}

static int64_t reserved_cores(const NodeView *view)
{
    return (view->config->cpus - effective_cpus(view)) / MAX(view->config->threads_per_core, 1);
}

static int64_t free_memory(const NodeView *view)
{
    return view->row->machine ? (int64_t)view->machine->free_memory_mib : NUMBER_UNSET;
}

static const char *owner(const NodeView *view)
{
    return view->row->owned ? viewer_user_name(view->viewer, view->row->owner_uid) : "";
}

void node_append_state_words(const NodeView *view, GString *out)
{
    node_state_append_complete(view->row->config ? node_state_of(view->row) : NODE_UNKNOWN, out);
    g_strdelimit(out->str, "+", ',');
}

static const char *next_state(const NodeView *view)
{
    return *node_view_next_state(view) ? node_view_next_state(view) : "INVALID";
}

static void append_tres(const NodeView *view, GString *out)
{
    node_append_tres(view->viewer, view->row, out);
}

static void append_used_tres(const NodeView *view, GString *out)
{
    node_append_used_tres(view->viewer, view->row, out);
}

static json_object *build_partitions(const void *subject)
{
    const NodeView *view = subject;
    const ClusterView *cluster = view->viewer->cluster;
    json_object *names = json_object_new_array();
    for (size_t i = 0; i < view->row->n_partitions; i++) {
        uint32_t index = view->row->partitions[i];
        if (index < cluster->n_partitions)
            json_object_array_add(names, json_text(cluster->partitions[index]->config->name));
    }
    return names;
}

static const struct json_key node_keys[] = {
    KEY("architecture", AS_IS, NODE(machine, architecture)),
    KEY("burstbuffer_network_address", AS_IS, NO_TEXT),
    KEY("boards", AS_IS, NODE(config, boards)),
    KEY("boot_time", AS_SETTABLE, NODE(machine, boot_time)),
    KEY("cluster_name", AS_IS, NO_TEXT),
    KEY("cores", AS_IS, NODE(config, cores_per_socket)),
    KEY("specialized_cores", AS_IS, CALL(reserved_cores)),
    KEY("cpu_binding", AS_IS, ZERO),
    KEY("cpu_load", AS_IS, NODE(machine, load_hundredths)),
    KEY("free_mem", AS_SETTABLE, CALL(free_memory)),
    KEY("cpus", AS_IS, NODE(config, cpus)),
    KEY("effective_cpus", AS_IS, CALL(effective_cpus)),
    KEY("specialized_cpus", AS_IS, CALL(node_view_append_reserved_cpus)),
    KEY("energy/average_watts", AS_IS, CALL(node_view_average_watts)),
    KEY("energy/base_consumed_energy", AS_IS, ZERO),
    KEY("energy/consumed_energy", AS_IS, ZERO),
    KEY("energy/current_watts", AS_SETTABLE, CALL(node_view_watts)),
    KEY("energy/previous_consumed_energy", AS_IS, ZERO),
    KEY("energy/last_collected", AS_IS, ZERO),
    KEY("external_sensors", AS_EMPTY_OBJECT, ZERO),
    KEY("extra", AS_IS, NODE(config, extra)),
    KEY("power", AS_EMPTY_OBJECT, ZERO),
    KEY("features", AS_WORDS, CALL(node_view_append_features)),
    KEY("active_features", AS_WORDS, CALL(node_view_append_active_features)),
    KEY("gpu_spec", AS_IS, NO_TEXT),
    KEY("gres", AS_IS, CALL(node_view_append_gres)),
    KEY("gres_drained", AS_IS, LITERAL("N/A")),
    KEY("gres_used", AS_IS, CALL(node_view_append_used_gres)),
    KEY("instance_id", AS_IS, NO_TEXT),
    KEY("instance_type", AS_IS, NO_TEXT),
    KEY("last_busy", AS_SETTABLE, NODE(row, last_busy)),
    KEY("mcs_label", AS_IS, NO_TEXT),
    KEY("specialized_memory", AS_IS, NODE(config, reserved_memory_mib)),
    KEY("name", AS_IS, NODE(config, name)),
    KEY("next_state_after_reboot", AS_WORDS, CALL(next_state)),
    KEY("address", AS_IS, NODE(config, address)),
    KEY("hostname", AS_IS, NODE(config, host)),
    KEY("state", AS_WORDS, CALL(node_append_state_words)),
    KEY("operating_system", AS_IS, NODE(machine, operating_system)),
    KEY("owner", AS_IS, CALL(owner)),
    BUILT_KEY("partitions", build_partitions),
    KEY("port", AS_IS, NODE(config, port)),
    KEY("real_memory", AS_IS, NODE(config, memory_mib)),
    KEY("res_cores_per_gpu", AS_IS, ZERO),
    KEY("comment", AS_IS, NODE(config, comment)),
    KEY("reason", AS_IS, NODE(row, reason)),
    KEY("reason_changed_at", AS_SETTABLE, NODE(row, reason_time)),
    KEY("reason_set_by_user", AS_IS, CALL(node_view_reason_user)),
    KEY("resume_after", AS_SETTABLE, NODE(row, resume_time)),
    KEY("reservation", AS_IS, NODE(row, reservation)),
    KEY("alloc_memory", AS_IS, NODE(row, used_memory_mib)),
    KEY("alloc_cpus", AS_IS, NODE(row, used_cpus)),
    KEY("alloc_idle_cpus", AS_IS, CALL(idle_cpus)),
    KEY("tres_used", AS_IS, CALL(append_used_tres)),
    KEY("tres_weighted", AS_REAL, NODE(row, used_cpus)),
    KEY("slurmd_start_time", AS_SETTABLE, NODE(machine, agent_start_time)),
    KEY("sockets", AS_IS, NODE(config, sockets)),
    KEY("threads", AS_IS, NODE(config, threads_per_core)),
    KEY("temporary_disk", AS_IS, NODE(config, tmp_disk_mib)),
    KEY("weight", AS_IS, NODE(config, weight)),
    KEY("tres", AS_IS, CALL(append_tres)),
    KEY("version", AS_IS, CALL(node_view_version)),
    {0},
};

json_object *node_to_json(const NodeView *view)
{
    return json_from_keys(node_keys, view);
}
