#include "contribs/scow/routes.h"

#include "util/log.h"

/* The portal switches its features on by this. */
static bool get_version(Call *call)
{
    ScowGetVersionResponse *reply = call->reply;
    reply->major = 1;
    reply->minor = 6;
    return true;
}

/* A job has its node's network, so the address that it wrote down is right. */
static bool get_app_connection(Call *call)
{
    ScowGetAppConnectionInfoResponse *reply = call->reply;
    reply->use_job_script_generated = arena_message(call->arena, SCOW_TYPE(nothing));
    return true;
}

static const struct route {
    const ProtobufCServiceDescriptor *service;
    const char *method;
    bool (*handle)(Call *call);
    enum scow_lane lane;
} routes[] = {
    {SCOW_TYPE(version_service), "GetVersion", get_version, LANE_QUICK},
    {SCOW_TYPE(app_service), "GetAppConnectionInfo", get_app_connection, LANE_QUICK},
    {SCOW_TYPE(config_service), "GetClusterConfig", scow_get_cluster_config, LANE_QUICK},
    {SCOW_TYPE(config_service), "GetAvailablePartitions", scow_get_available_partitions,
     LANE_QUICK},
    {SCOW_TYPE(config_service), "GetClusterNodesInfo", scow_get_nodes, LANE_QUICK},
    {SCOW_TYPE(config_service), "GetClusterInfo", scow_get_cluster_info, LANE_LISTING},
    {SCOW_TYPE(job_service), "GetJobs", scow_get_jobs, LANE_LISTING},
    {SCOW_TYPE(job_service), "GetJobById", scow_get_job, LANE_LISTING},
    {SCOW_TYPE(job_service), "SubmitJob", scow_submit_job, LANE_SUBMISSION},
    {SCOW_TYPE(job_service), "SubmitScriptAsJob", scow_submit_script, LANE_SUBMISSION},
    {SCOW_TYPE(job_service), "CancelJob", scow_cancel_job, LANE_QUICK},
    {SCOW_TYPE(job_service), "QueryJobTimeLimit", scow_query_time_limit, LANE_QUICK},
    {SCOW_TYPE(job_service), "ChangeJobTimeLimit", scow_change_time_limit, LANE_QUICK},
    {SCOW_TYPE(account_service), "ListAccounts", scow_list_accounts, LANE_QUICK},
    {SCOW_TYPE(account_service), "GetAllAccountsWithUsers", scow_get_all_accounts, LANE_LISTING},
    {SCOW_TYPE(account_service), "QueryAccountBlockStatus", scow_query_account_block, LANE_QUICK},
    {SCOW_TYPE(account_service), "CreateAccount", scow_create_account, LANE_ACCOUNTS},
    {SCOW_TYPE(account_service), "BlockAccount", scow_block_account, LANE_ACCOUNTS},
    {SCOW_TYPE(account_service), "UnblockAccount", scow_unblock_account, LANE_ACCOUNTS},
    {SCOW_TYPE(user_service), "QueryUserInAccountBlockStatus", scow_query_user_block, LANE_QUICK},
    {SCOW_TYPE(user_service), "AddUserToAccount", scow_add_user, LANE_ACCOUNTS},
    {SCOW_TYPE(user_service), "RemoveUserFromAccount", scow_remove_user, LANE_ACCOUNTS},
    {SCOW_TYPE(user_service), "BlockUserInAccount", scow_block_user, LANE_ACCOUNTS},
    {SCOW_TYPE(user_service), "UnblockUserInAccount", scow_unblock_user, LANE_ACCOUNTS},
};

static const struct route *find_route(const char *path)
{
    for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        g_autofree char *own = g_strconcat("/", route->service->name, "/", route->method, NULL);
        if (g_str_equal(path, own))
            return route;
    }
    return NULL;
}

unsigned scow_choose_lane(const char *path)
{
    const struct route *route = find_route(path);
    return route ? route->lane : LANE_QUICK;
}

static bool handle(const struct route *route, Call *call)
{
    g_autoptr(GMutexLocker) locker =
        route->lane == LANE_ACCOUNTS ? g_mutex_locker_new(&call->adapter->accounts_lock) : NULL;
    return route->handle(call);
}

static void follow(const struct route *route, Call *call, GrpcExchange *exchange)
{
    const ProtobufCMethodDescriptor *method =
        protobuf_c_service_descriptor_get_method_by_name(route->service, route->method);
    call->request = grpc_exchange_decode(exchange, method->input, call->arena);
    call->reply = arena_message(call->arena, method->output);
    if (call->request && handle(route, call))
        grpc_exchange_answer(exchange, call->reply);
    else if (!call->status->code)
        call_report_error(call);
}

void scow_serve(Adapter *adapter, GrpcExchange *exchange)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(CraneClient) client = crane_client_create(adapter->site);
    g_autoptr(GPtrArray) blocks = g_ptr_array_new_with_free_func(g_free);
    Call call = {adapter, arena, blocks, client, .status = &exchange->status};
    const struct route *route = find_route(exchange->path);
    if (route)
        follow(route, &call, exchange);
    else
        (void)call_refuse(&call, UNIMPLEMENTED, "NO_SUCH_CALL",
                          "version 1.6.0 of the interface has no call %s", exchange->path);
    if (call.status->code)
        log_sparingly(LOG_LEVEL_INFO, "%s: %s: %s", route ? route->method : "a call",
                      call.status->reason, call.status->message);
    else
        log_debug("%s", exchange->path);
    g_clear_error(&call.error);
}
