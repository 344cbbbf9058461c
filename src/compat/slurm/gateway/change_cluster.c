/* What scontrol does to nodes and partitions. */
#include <errno.h>

#include "compat/slurm/conf/update.h"
#include "compat/slurm/control/node_lists.h"
#include "compat/slurm/gateway/routes.h"
#include "compat/slurm/requests/node_update.h"
#include "compat/slurm/requests/partition_change.h"

enum {
    REBOOT_ASAP = 1
};

static bool update_nodes(Call *call, GError **error)
{
    return node_update_send(call->arena, call->viewer, call->request, error) ||
           call_deny_as_user(error);
}

static bool reboot_nodes(Call *call, GError **error)
{
    const struct wire_request_reboot_nodes *request = call->request;
    UpdateNodes update = UPDATE_NODES__INIT;
    update.change = request->flags & REBOOT_ASAP ? UPDATE_NODES__CHANGE__REBOOT_SOON
                                                 : UPDATE_NODES__CHANGE__REBOOT;
    update.reason = (char *)(request->reason ? request->reason : "");
    if (request->next_state == WIRE_NODE_STATE_DOWN)
        update.after_reboot = AFTER_REBOOT__STAYS_DOWN;
    else if (request->next_state == WIRE_NODE_STATE_RESUME)
        update.after_reboot = AFTER_REBOOT__RESUMED;
    update.nodes = node_list_resolve(call->arena, call->viewer,
                                     request->node_list ? request->node_list : "ALL", error);
    return (update.nodes && crane_update_nodes(call->client, &update, error)) ||
           (g_error_matches(*error, STATUS_ERROR, STATUS__NOT_ADMIN) &&
            wire_recode(error, EACCES, NULL));
}

static bool change_partition(Call *call, GError **error)
{
    ChangePartition__Action action = call->type == WIRE_REQUEST_CREATE_PARTITION
                                         ? CHANGE_PARTITION__ACTION__CREATE
                                         : CHANGE_PARTITION__ACTION__UPDATE;
    return partition_change_send(call->arena, call->viewer, call->request, action, error) ||
           call_deny_as_user(error);
}

static bool delete_partition(Call *call, GError **error)
{
    const struct wire_request_delete_partition *request = call->request;
    ChangePartition change = CHANGE_PARTITION__INIT;
    change.action = CHANGE_PARTITION__ACTION__DELETE;
    change.config = slurm_partition_create(call->arena, request->name ? request->name : "");
    return crane_change_partition(call->client, &change, error) || call_deny_as_user(error);
}

const struct route cluster_change_routes[] = {
    {WIRE_REQUEST_UPDATE_NODE, update_nodes},
    {WIRE_REQUEST_REBOOT_NODES, reboot_nodes},
    {WIRE_REQUEST_CREATE_PARTITION, change_partition},
    {WIRE_REQUEST_UPDATE_PARTITION, change_partition},
    {WIRE_REQUEST_DELETE_PARTITION, delete_partition},
    {0},
};
