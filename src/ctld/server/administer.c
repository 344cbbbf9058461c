/* Requests that only administrators may make. */
#include "ctld/server/agents.h"
#include "ctld/server/handlers.h"
#include "ctld/server/leadership.h"
#include "ctld/server/orders.h"
#include "ctld/server/reload.h"
#include "ctld/server/site_work.h"
#include "proto/status.h"
#include "util/log.h"
#include "util/message.h"

static bool check_admin(const struct call *call, GError **error)
{
    return call->caller.is_admin ||
           refuse(error, STATUS__NOT_ADMIN, "only an administrator may do this");
}

bool handle_update_nodes(struct server *server, struct call *call, GError **error)
{
    const UpdateNodes *update = call->request->update_nodes;
    if (!check_admin(call, error) ||
        !policy_update_nodes(server->policy, &call->caller, update, error))
        return false;
    log_info("uid %u changed the nodes %s", call->caller.uid, update->nodes);
    return true;
}

bool handle_change_partition(struct server *server, struct call *call, GError **error)
{
    const ChangePartition *change = call->request->change_partition;
    if (!check_admin(call, error) || !policy_change_partition(server->policy, change, error))
        return false;
    log_info("uid %u changed the partition %s", call->caller.uid, change->config->name);
    return true;
}

static bool check_daemon(const struct server *server, const struct call *call, GError **error)
{
    return call->caller.uid == 0 || call->caller.uid == server->own_uid ||
           (!call->is_relayed && link_peer_is_trusted(call->peer->link)) ||
           refuse(error, STATUS__NOT_ADMIN, "only root and the daemons' users may do this");
}

static bool is_in_use(const struct state *state, const PrivateDirs *dirs)
{
    for (size_t i = 0; i < state->nodes->len; i++) {
        const NodeConfig *node = ((const struct node *)state->nodes->pdata[i])->config;
        if (node->private_dirs && message_equal(node->private_dirs, dirs))
            return true;
    }
    return false;
}

/* Private directories are mounted by root, and name scripts that it runs. */
static bool check_right_to_nodes(const struct server *server, const struct call *call,
                                 GError **error)
{
    const ChangeNodes *change = call->request->change_nodes;
    bool needs_root = change->action != CHANGE_NODES__ACTION__CREATE &&
                      change->action != CHANGE_NODES__ACTION__DELETE;
    for (size_t i = 0; call->caller.is_admin && !needs_root && i < change->n_nodes; i++) {
        const PrivateDirs *dirs = change->nodes[i]->private_dirs;
        needs_root = dirs && !is_in_use(server->state, dirs);
    }
    return needs_root ? check_daemon(server, call, error) : check_admin(call, error);
}

bool handle_change_nodes(struct server *server, struct call *call, GError **error)
{
    const ChangeNodes *change = call->request->change_nodes;
    const struct node *own = NULL;
    if (!check_right_to_nodes(server, call, error) ||
        !policy_change_nodes(server->policy, change, &own, error))
        return false;
    log_info("uid %u added or removed nodes", call->caller.uid);
    if (change->action == CHANGE_NODES__ACTION__DELETE)
        agents_welcome_all(server);
    call->reply.result_case = own ? REPLY__RESULT_NODE : REPLY__RESULT__NOT_SET;
    call->reply.node = own ? own->config : NULL;
    return true;
}

bool handle_exclude_from_power_saving(struct server *server, struct call *call, GError **error)
{
    return check_admin(call, error) &&
           policy_exclude_from_power_saving(server->policy,
                                            call->request->exclude_from_power_saving, error);
}

bool handle_get_config_files(struct server *server, struct call *call, GError **error)
{
    if (!check_daemon(server, call, error))
        return false;
    call->reply.result_case = REPLY__RESULT_CONFIG_FILES;
    call->reply.config_files = site_work_files(server);
    return call->reply.config_files->n_files ||
           refuse(error, STATUS__UNSUPPORTED, "this cluster does not hand out its configuration");
}

static bool set_log_level(struct server *server, const Administer *order, GError **error)
{
    if (order->log_level > LOG_LEVEL_DEBUG)
        return refuse(error, STATUS__MALFORMED, "there is no log level %u", order->log_level);
    if (!state_names_only_nodes(server->state, order->nodes))
        return refuse(error, STATUS__NO_SUCH_NODE, "not all of %s are nodes", order->nodes);
    if (*order->nodes)
        agents_broadcast(server, order->nodes, &ORDER(LOG_LEVEL, log_level, order->log_level));
    else
        log_set_level(order->log_level);
    server_reopen_logs(server);
    return true;
}

bool handle_administer(struct server *server, struct call *call, GError **error)
{
    const Administer *order = call->request->administer;
    if (order->action == ADMINISTER__ACTION__PING)
        return true;
    if (!check_admin(call, error))
        return false;
    switch (order->action) {
    case ADMINISTER__ACTION__RECONFIGURE:
        reload_request(server, call);
        return true;
    case ADMINISTER__ACTION__WRITE_SNAPSHOT:
        journal_ask_for_snapshot(server->journal);
        return true;
    case ADMINISTER__ACTION__SET_LOG_LEVEL:
        return set_log_level(server, order, error);
    case ADMINISTER__ACTION__STOP_ALL:
    case ADMINISTER__ACTION__STOP_CONTROLLER:
        log_info("uid %u asked the controller to stop", call->caller.uid);
        if (order->action == ADMINISTER__ACTION__STOP_ALL)
            agents_broadcast(server, "", &ORDER(EXIT, exit, true));
        leadership_note_stop(server, order->action == ADMINISTER__ACTION__STOP_ALL);
        uv_stop(server->loop);
        return true;
    case ADMINISTER__ACTION__HAND_OVER:
        return leadership_hand_over(server, order->successor, error);
    default:
        return refuse(error, STATUS__UNSUPPORTED, "this controller does not know that action");
    }
}
