#include "compat/slurm/requests/node_update.h"

#include <errno.h>

#include "compat/slurm/conf/update.h"
#include "compat/slurm/control/lists.h"
#include "compat/slurm/control/node_lists.h"

static bool choose_change(uint32_t state, UpdateNodes *update, GError **error)
{
    static const struct {
        uint32_t state;
        UpdateNodes__Change change;
    } changes[] = {
        {WIRE_NO_VAL, UPDATE_NODES__CHANGE__KEEP},
        {WIRE_NODE_STATE_DOWN, UPDATE_NODES__CHANGE__DOWN},
        {WIRE_NODE_STATE_DRAIN, UPDATE_NODES__CHANGE__DRAIN},
        {WIRE_NODE_STATE_FAIL, UPDATE_NODES__CHANGE__FAIL},
        {WIRE_NODE_STATE_FUTURE, UPDATE_NODES__CHANGE__FUTURE},
        {WIRE_NODE_STATE_IDLE, UPDATE_NODES__CHANGE__IDLE},
        {WIRE_NODE_STATE_RESUME, UPDATE_NODES__CHANGE__RESUME},
        {WIRE_NODE_STATE_UNDRAIN, UPDATE_NODES__CHANGE__UNDRAIN},
        {WIRE_NODE_STATE_REBOOT_CANCEL, UPDATE_NODES__CHANGE__CANCEL_REBOOT},
        {WIRE_NODE_STATE_POWER_UP, UPDATE_NODES__CHANGE__POWER_UP},
        {WIRE_NODE_STATE_POWER_DOWN, UPDATE_NODES__CHANGE__POWER_DOWN},
        {WIRE_NODE_STATE_POWER_DOWN | WIRE_NODE_STATE_POWER_DRAIN,
         UPDATE_NODES__CHANGE__POWER_DOWN_SOON},
        {WIRE_NODE_STATE_POWER_DOWN | WIRE_NODE_STATE_POWERED_DOWN,
         UPDATE_NODES__CHANGE__POWER_DOWN_NOW},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(changes); i++) {
        update->change = changes[i].change;
        if (state == changes[i].state)
            return true;
    }
    return wire_refuse(error, WIRE_ERROR_INVALID_NODE_STATE,
                       "Crane cannot put a node in that state");
}

static bool set_keys(Arena *arena, const struct wire_request_update_node *request,
                     UpdateNodes *update, GError **error)
{
    uint32_t weight = request->weight;
    const char *const words[][2] = {
        {"AvailableFeatures", request->features},
        {"ActiveFeatures", request->features_act},
        {"Comment", request->comment},
        {"Extra", request->extra},
        {"Gres", request->gres},
        {"NodeAddr", request->node_addr},
        {"NodeHostname", request->node_hostname},
        {"Weight", weight == WIRE_NO_VAL ? NULL : arena_printf(arena, "%u", weight)},
    };
    uint64_t fields = 0;
    update->config = arena_message(arena, &node_config__descriptor);
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (words[i][1] && slurm_node_update(arena, update->config, words[i][0], words[i][1],
                                             &fields, NULL) != SLURM_UPDATE_DONE)
            return words[i][1] == request->gres
                       ? wire_refuse_bare(error, WIRE_ERROR_INVALID_GRES)
                       : wire_refuse(error, EINVAL, "%s is not valid", words[i][0]);
    update->n_fields = list_fields(arena, &node_config__descriptor, fields, &update->fields);
    return !(request->cpu_bind || request->instance_id || request->instance_type) ||
           wire_refuse(error, WIRE_ERROR_NOT_SUPPORTED,
                       "Crane does not support CpuBind, InstanceId or InstanceType");
}

bool node_update_send(Arena *arena, Viewer *viewer, const struct wire_request_update_node *request,
                      GError **error)
{
    UpdateNodes update = UPDATE_NODES__INIT;
    update.reason = request->reason ? (char *)request->reason : "";
    if (request->resume_after != WIRE_NO_VAL)
        update.resume_after =
            WIRE_GIVEN(request->resume_after) ? (int32_t)MIN(request->resume_after, INT32_MAX) : -1;
    if (!choose_change(request->node_state, &update, error) ||
        !set_keys(arena, request, &update, error))
        return false;
    update.nodes =
        node_list_resolve(arena, viewer, request->node_names ? request->node_names : "", error);
    if (update.nodes && node_list_update(viewer->client, &update, error))
        return true;
    return g_error_matches(*error, STATUS_ERROR, STATUS__BAD_FEATURE) &&
           wire_recode(error, WIRE_ERROR_ACTIVE_FEATURE_NOT_SUBSET, NULL);
}
