/* Who is signed in, and the cluster at a glance. */
#include "proto/show.h"
#include "util/hostlist.h"
#include "web/call.h"
#include "web/shell.pb-c.h"

static void list_partitions(const ClusterView *cluster, json_object *list)
{
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        const PartitionRow *row = cluster->partitions[i];
        if (cluster->caller_is_operator || (!row->config->hidden && row->open_to_caller))
            json_object_array_add(list, json_text(row->config->name));
    }
}

static bool is_coordinator(const WebCall *call)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    AccountFilter filter = ACCOUNT_FILTER__INIT;
    arena_append(call->arena, &filter, users,
                 (char *)viewer_user_name(call->viewer, call->session->user.uid));
    return crane_list_accounts(call->client, LIST_ACCOUNTS__KIND__USERS, &filter, rows, NULL) &&
           rows->len && ((const UserRow *)rows->pdata[0])->n_coordinates;
}

bool web_describe_session(WebCall *call, G_GNUC_UNUSED GError **error)
{
    const ClusterView *cluster = call->viewer->cluster;
    size_t length;
    const void *packed = g_bytes_get_data(call->session->shell, &length);
    const WebShell *shell = arena_unpack(call->arena, &web_shell__descriptor, packed, length);
    put_text(call->answer, "user", viewer_user_name(call->viewer, call->session->user.uid));
    put_text(call->answer, "cluster", cluster->name);
    put_text(call->answer, "directory", shell ? shell->directory : "");
    put_flag(call->answer, "is_admin", cluster->caller_is_admin);
    put_flag(call->answer, "manages_jobs", cluster->caller_is_operator || is_coordinator(call));
    list_partitions(cluster, put_list(call->answer, "partitions"));
    return true;
}

bool web_summarize(WebCall *call, GError **error)
{
    GetSummary get = GET_SUMMARY__INIT;
    uint64_t seconds;
    if (!call_number(call, "seconds", UINT32_MAX, &seconds, error))
        return false;
    get.history_seconds = (uint32_t)seconds;
    const Summary *summary = crane_get_summary(call->client, &get, error);
    if (!summary)
        return false;
    json_object_put(call->answer);
    call->answer = show_message(&summary->base);
    put_text(call->answer, "problem", call->viewer->cluster->journal_problem);
    return true;
}

static void put_bytes(json_object *object, const char *key, ProtobufCBinaryData bytes)
{
    g_autofree char *text = g_base64_encode(bytes.data, bytes.len);
    json_object_object_add(object, key, json_object_new_string(text));
}

/* One text for all, which is much quicker to make and to parse than a list. */
static bool add_name(const char *name, void *arg)
{
    GString *names = arg;
    g_string_append(g_string_append(names, names->len ? "," : ""), name);
    return true;
}

static void list_places(const Summary *summary, json_object *partitions)
{
    for (size_t i = 0; i < summary->n_partitions; i++) {
        const Census *census = summary->partitions[i];
        json_object *entry = add_entry(partitions), *places = put_list(entry, "places");
        put_text(entry, "name", census->partition);
        for (size_t at = 0; at < census->n_nodes; at++)
            json_object_array_add(places, json_object_new_int64(census->nodes[at]));
    }
}

bool web_map_nodes(WebCall *call, GError **error)
{
    GetSummary get = GET_SUMMARY__INIT;
    get.with_map = true;
    const Summary *summary = crane_get_summary(call->client, &get, error);
    if (!summary)
        return false;
    const NodeMap *map = summary->map;
    if (!map)
        return refuse(error, STATUS__NOT_ADMIN,
                      "this cluster shows its nodes only to administrators");
    g_autoptr(GString) names = g_string_new(NULL);
    hostlist_foreach(map->names, add_name, names, NULL);
    put_text(call->answer, "names", names->str);
    put_bytes(call->answer, "states", map->states);
    put_bytes(call->answer, "cpu", map->cpu_percents);
    put_bytes(call->answer, "memory", map->memory_percents);
    put_bytes(call->answer, "gpu", map->gpu_percents);
    put_bytes(call->answer, "load", map->load_percents);
    list_places(summary, put_list(call->answer, "partitions"));
    return true;
}
