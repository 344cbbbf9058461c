/* Requests about the controller itself. */
#include <errno.h>

#include "client/controllers.h"
#include "compat/slurm/gateway/routes.h"
#include "model/site.h"
#include "util/log.h"

static bool administer(Call *call, Administer__Action action, GError **error)
{
    Administer order = ADMINISTER__INIT;
    order.action = action;
    return crane_administer(call->client, &order, error) || call_deny_as_user(error);
}

static bool reconfigure(Call *call, GError **error)
{
    return administer(call, ADMINISTER__ACTION__RECONFIGURE, error);
}

static bool shut_down(Call *call, GError **error)
{
    const struct wire_request_shutdown *request = call->request;
    return administer(
        call, request->options ? ADMINISTER__ACTION__STOP_CONTROLLER : ADMINISTER__ACTION__STOP_ALL,
        error);
}

static bool set_log_level(Call *call, GError **error)
{
    static const enum log_level levels[] = {LOG_LEVEL_QUIET, LOG_LEVEL_ERROR, LOG_LEVEL_ERROR,
                                            LOG_LEVEL_INFO, LOG_LEVEL_INFO};
    uint32_t level = ((const struct wire_request_set_debug_level *)call->request)->level;
    Administer order = ADMINISTER__INIT;
    order.action = ADMINISTER__ACTION__SET_LOG_LEVEL;
    order.log_level = level < G_N_ELEMENTS(levels) ? levels[level] : LOG_LEVEL_DEBUG;
    return crane_administer(call->client, &order, error) ||
           (g_error_matches(*error, STATUS_ERROR, STATUS__NOT_ADMIN) &&
            wire_recode(error, EACCES, NULL));
}

/* Slurm's client asks each controller's machine in turn. */
static bool ping(Call *call, GError **error)
{
    const Site *site = call->viewer->site;
    if (site->failover && site_rank_here(site) != NO_RANK)
        return crane_check_controller(site, site_rank_here(site), error);
    return administer(call, ADMINISTER__ACTION__PING, error);
}

/* It comes to the machine that is to lead. */
static bool take_over(Call *call, GError **error)
{
    const Site *site = call->viewer->site;
    if (!site->failover || site_rank_here(site) == NO_RANK)
        return administer(call, ADMINISTER__ACTION__HAND_OVER, error);
    return crane_take_over(call->client, site, site_rank_here(site), error) ||
           call_deny_as_user(error);
}

static bool describe_federation(Call *call, GError **error G_GNUC_UNUSED)
{
    return call_reply(call, WIRE_RESPONSE_FED_INFO, &(struct wire_response_fed_info){0});
}

static bool issue_token(Call *call, GError **error)
{
    const struct wire_request_auth_token *request = call->request;
    IssueToken order = ISSUE_TOKEN__INIT;
    order.lifespan = request->lifespan;
    order.user = (char *)(request->username ? request->username : "");
    const char *token = crane_issue_token(call->client, &order, error);
    return token &&
           call_reply(call, WIRE_RESPONSE_AUTH_TOKEN, &(struct wire_response_auth_token){token});
}

const struct route daemon_routes[] = {
    {WIRE_REQUEST_AUTH_TOKEN, issue_token},       {WIRE_REQUEST_PING, ping},
    {WIRE_REQUEST_TAKEOVER, take_over},           {WIRE_REQUEST_RECONFIGURE, reconfigure},
    {WIRE_REQUEST_SHUTDOWN, shut_down},           {WIRE_REQUEST_SET_DEBUG_LEVEL, set_log_level},
    {WIRE_REQUEST_FED_INFO, describe_federation}, {0},
};
