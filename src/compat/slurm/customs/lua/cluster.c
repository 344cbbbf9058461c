/* part_list and slurm.reservations. */
#include "compat/slurm/customs/lua/api.h"
#include "compat/slurm/gateway/records.h"
#include "compat/slurm/view/node_view.h"
#include "compat/slurm/view/reservation_view.h"

/* In the registry: every partition's table, made once for each briefing. */
#define PARTITIONS "crane partitions"
#define PARTITIONS_OF "crane briefing"

static void set_number(lua_State *lua, const char *name, uint64_t value)
{
    api_push_number(lua, value);
    lua_setfield(lua, -2, name);
}

static void set_text(lua_State *lua, const char *name, const char *value)
{
    api_push_text(lua, value);
    lua_setfield(lua, -2, name);
}

static void set_flag(lua_State *lua, const char *name, bool value)
{
    lua_pushboolean(lua, value);
    lua_setfield(lua, -2, name);
}

static void set_list(lua_State *lua, const char *name, char **items, size_t count)
{
    GString *text = g_string_truncate(api_call(lua)->text, 0);
    for (size_t i = 0; i < count; i++)
        g_string_append_printf(text, "%s%s", i ? "," : "", items[i]);
    set_text(lua, name, text->str);
}
#define SET_LIST(lua, rules, field) set_list(lua, #field, (rules)->field, (rules)->n_##field)

static void set_memory(lua_State *lua, const char *per_cpu, const char *per_node,
                       const Memory *memory)
{
    set_number(lua, memory && memory->scope == MEMORY__SCOPE__PER_CPU ? per_cpu : per_node,
               memory ? memory->mib : 0);
}

static uint32_t or_infinite(uint32_t limit)
{
    return limit ? limit : WIRE_INFINITE;
}

static void set_limits(lua_State *lua, const NodeView *view)
{
    const PartitionConfig *rules = view->rules;
    const char *per_socket = node_view_stored(view, "MaxCPUsPerSocket");
    set_number(lua, "default_time",
               rules->default_time ? wire_to_minutes(rules->default_time) : WIRE_NO_VAL);
    set_number(lua, "max_time", or_infinite(wire_to_minutes(rules->max_time)));
    set_memory(lua, "def_mem_per_cpu", "def_mem_per_node", rules->default_memory);
    set_memory(lua, "max_mem_per_cpu", "max_mem_per_node", rules->max_memory);
    set_number(lua, "max_cpus_per_node", or_infinite(rules->max_cpus_per_node));
    set_number(lua, "max_cpus_per_socket", or_infinite(g_ascii_strtoull(per_socket, NULL, 10)));
    set_number(lua, "max_nodes", or_infinite(rules->max_nodes));
    set_number(lua, "max_nodes_orig", or_infinite(rules->max_nodes));
    set_number(lua, "min_nodes", rules->min_nodes);
    set_number(lua, "min_nodes_orig", rules->min_nodes);
    set_number(lua, "max_share", node_view_shares(view));
    set_number(lua, "max_oversubscribe", node_view_shares(view));
}

static void push_partition(lua_State *lua, const NodeView *view)
{
    const PartitionConfig *rules = view->rules;
    lua_newtable(lua);
    set_limits(lua, view);
    SET_LIST(lua, rules, allow_accounts);
    SET_LIST(lua, rules, allow_groups);
    SET_LIST(lua, rules, allow_qos);
    SET_LIST(lua, rules, deny_accounts);
    SET_LIST(lua, rules, deny_qos);
    set_text(lua, "allow_alloc_nodes", rules->submit_hosts);
    set_text(lua, "alternate", rules->alternate);
    set_text(lua, "billing_weights_str", node_view_stored(view, "TRESBillingWeights"));
    set_text(lua, "name", rules->name);
    set_text(lua, "nodes", rules->nodes);
    set_text(lua, "qos", rules->qos);
    set_number(lua, "flag_default", rules->is_default);
    set_number(lua, "flags", record_partition_flags(view));
    set_number(lua, "priority_job_factor", rules->priority_factor);
    set_number(lua, "priority_tier", rules->tier);
    set_number(lua, "state_up", record_partition_state(rules));
    set_number(lua, "total_cpus", view->partition->cpus);
    set_number(lua, "total_nodes", view->partition->node_count);
}

static void push_all_partitions(lua_State *lua, Desk *desk)
{
    const ClusterView *cluster = desk->briefing->cluster;
    lua_getfield(lua, LUA_REGISTRYINDEX, PARTITIONS_OF);
    bool is_current = lua_tointeger(lua, -1) == desk->briefings;
    lua_pop(lua, 1);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, PARTITIONS);
    for (size_t i = 0; !is_current && i < cluster->n_partitions; i++) {
        NodeView view;
        node_view_init(&view, desk->viewer, NULL, cluster->partitions[i]);
        push_partition(lua, &view);
        lua_seti(lua, -2, (lua_Integer)i + 1);
    }
    lua_pushinteger(lua, desk->briefings);
    lua_setfield(lua, LUA_REGISTRYINDEX, PARTITIONS_OF);
}

void api_push_partitions(lua_State *lua, const JobDesc *desc)
{
    const ClusterView *cluster = desc->desk->briefing->cluster;
    lua_createtable(lua, 0, (int)cluster->n_partitions);
    push_all_partitions(lua, desc->desk);
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        if (!job_desc_may_use(desc, cluster->partitions[i]->config))
            continue;
        lua_geti(lua, -1, (lua_Integer)i + 1);
        lua_setfield(lua, -3, cluster->partitions[i]->config->name);
    }
    lua_pop(lua, 1);
}

static void push_reservation(lua_State *lua, const ReservationView *view)
{
    const Reservation *row = view->row;
    lua_newtable(lua);
    set_text(lua, "accounts", view->accounts);
    set_text(lua, "comment", row->comment);
    set_text(lua, "features", view->features);
    set_text(lua, "groups", view->groups);
    set_text(lua, "licenses", view->licences);
    set_text(lua, "node_list", row->nodes);
    set_text(lua, "partition", row->partition);
    set_text(lua, "users", view->users);
    set_number(lua, "duration", wire_to_minutes(view->duration));
    set_number(lua, "end_time", row->end_time);
    set_number(lua, "flags", record_reservation_flags(row));
    set_number(lua, "node_cnt", row->node_count);
    set_number(lua, "start_time", row->start_time);
    set_flag(lua, "full_nodes", !row->n_parts);
    set_flag(lua, "flags_set_node", false);
}

static void push_listing(lua_State *lua)
{
    Desk *desk = api_call(lua)->desk;
    const ReservationList *list = desk ? crane_list_reservations(desk->client, NULL) : NULL;
    lua_newtable(lua);
    for (size_t i = 0; list && i < list->n_reservations; i++) {
        ReservationView view;
        reservation_view_init(&view, desk->viewer, list->reservations[i]);
        push_reservation(lua, &view);
        lua_setfield(lua, -2, view.row->name);
    }
}

static int find_reservation(lua_State *lua)
{
    push_listing(lua);
    lua_pushvalue(lua, 2);
    lua_gettable(lua, -2);
    return 1;
}

static int list_reservations(lua_State *lua)
{
    push_listing(lua);
    return api_iterate(lua);
}

void api_push_reservations(lua_State *lua)
{
    api_push_proxy(lua, (const luaL_Reg[]){
                            {"__index", find_reservation}, {"__pairs", list_reservations}, {0}});
}
