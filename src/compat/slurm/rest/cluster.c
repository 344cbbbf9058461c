/* The controller itself, and what is the whole cluster's. */
#include <string.h>

#include "compat/slurm/rest/routes.h"
#include "compat/slurm/share/diagnosis.h"
#include "compat/slurm/share/shares_json.h"

bool rest_ping(RestCall *call, GError **error)
{
    crane_client_never_retry(call->client);
    int64_t start = g_get_monotonic_time();
    bool is_up = crane_administer(call->client, &(Administer)ADMINISTER__INIT, NULL);
    g_autoptr(GPtrArray) pings =
        pings_create(call->viewer->site, call->arena, is_up, g_get_monotonic_time() - start);
    return call->is_written = dump_pings(call->viewer, &call->dump, pings, error);
}

bool rest_diagnose(RestCall *call, GError **error)
{
    g_auto(Diagnosis) diagnosis = {0};
    return call->is_written = diagnosis_load(&diagnosis, call->viewer, false, 0, error) &&
                              diagnosis_dump(call->viewer, &call->dump, &diagnosis, error);
}

bool rest_reconfigure(RestCall *call, GError **error)
{
    Administer order = ADMINISTER__INIT;
    order.action = ADMINISTER__ACTION__RECONFIGURE;
    return crane_administer(call->client, &order, error);
}

bool rest_list_licences(RestCall *call, GError **error)
{
    if (!viewer_load_cluster(call->viewer, error))
        return false;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < call->viewer->cluster->n_licences; i++)
        g_ptr_array_add(rows, call->viewer->cluster->licences[i]);
    return call->is_written = dump_licences(call->viewer, &call->dump, rows, error);
}

bool rest_list_shares(RestCall *call, GError **error)
{
    ListShares which = LIST_SHARES__INIT;
    which.with_tres = true;
    REST_QUERY_INTO(call, "accounts", &which, accounts);
    REST_QUERY_INTO(call, "users", &which, users);
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    return call->is_written = viewer_load_cluster(call->viewer, error) &&
                              crane_list_shares(call->client, &which, rows, error) &&
                              shares_dump(call->viewer, &call->dump, rows, error);
}

static bool is_wanted(const RestCall *call, const char *name)
{
    return !call->subject || !strcmp(call->subject, name);
}

static bool check_found(const RestCall *call, const GPtrArray *rows, GError **error)
{
    return rows->len || !call->subject ||
           rest_refuse(error, "Unable to find %s %s", call->route->operation, call->subject);
}

bool rest_list_partitions(RestCall *call, GError **error)
{
    if (!viewer_load_partitions(call->viewer, error))
        return false;
    const ClusterView *cluster = call->viewer->cluster;
    bool all = rest_shows_hidden(call) || cluster->caller_is_operator;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < cluster->n_partitions; i++) {
        PartitionRow *row = cluster->partitions[i];
        if (is_wanted(call, row->config->name) &&
            (all || (!row->config->hidden && row->open_to_caller)))
            g_ptr_array_add(rows, row);
    }
    return call->is_written = check_found(call, rows, error) &&
                              dump_partitions(call->viewer, &call->dump, rows, error);
}

bool rest_list_reservations(RestCall *call, GError **error)
{
    const ReservationList *list = crane_list_reservations(call->client, error);
    if (!list)
        return false;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (size_t i = 0; i < list->n_reservations; i++) {
        if (is_wanted(call, list->reservations[i]->name))
            g_ptr_array_add(rows, list->reservations[i]);
    }
    return call->is_written = check_found(call, rows, error) &&
                              dump_reservations(call->viewer, &call->dump, rows, error);
}
