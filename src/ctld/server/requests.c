#include "ctld/server/requests.h"

#include "ctld/customs/screening.h"
#include "ctld/policy/rights.h"
#include "ctld/server/auditing.h"
#include "ctld/server/follower.h"
#include "ctld/server/groups.h"
#include "ctld/server/guests.h"
#include "ctld/server/handlers.h"
#include "ctld/server/leadership.h"
#include "ctld/server/outbox.h"
#include "ctld/server/statistics.h"
#include "ctld/watch/watch.h"
#include "proto/status.h"
#include "util/message.h"

/* A request of many tiny fields would take thirty times its size. */
enum {
    MAX_DECODED_BYTES = 192 << 20
};

static const struct route {
    handler *handle;
    bool only_reads; /* its reply promises nothing, so it does not wait for the journal */
    bool needs_groups;
} routes[] = {
    [REQUEST__CALL_SUBMIT] = {handle_submit, .needs_groups = true},
    [REQUEST__CALL_LIST_JOBS] = {handle_list_jobs, .only_reads = true, .needs_groups = true},
    [REQUEST__CALL_ACT_ON_JOBS] = {handle_act_on_jobs},
    [REQUEST__CALL_UPDATE_JOBS] = {handle_update_jobs, .needs_groups = true},
    [REQUEST__CALL_WAIT_JOB] = {handle_wait_job},
    [REQUEST__CALL_GET_SCRIPT] = {handle_get_script, .only_reads = true},
    [REQUEST__CALL_LIST_NODES] = {handle_list_nodes, .only_reads = true},
    [REQUEST__CALL_GET_CLUSTER] = {handle_get_cluster, .only_reads = true, .needs_groups = true},
    [REQUEST__CALL_UPDATE_NODES] = {handle_update_nodes},
    [REQUEST__CALL_CHANGE_PARTITION] = {handle_change_partition},
    [REQUEST__CALL_CHANGE_NODES] = {handle_change_nodes},
    [REQUEST__CALL_EXCLUDE_FROM_POWER_SAVING] = {handle_exclude_from_power_saving},
    [REQUEST__CALL_GET_CONFIG_FILES] = {handle_get_config_files, .only_reads = true},
    [REQUEST__CALL_ISSUE_TOKEN] = {handle_issue_token, .only_reads = true},
    [REQUEST__CALL_ISSUE_SIGN_IN] = {handle_issue_sign_in, .only_reads = true},
    [REQUEST__CALL_REDEEM_SIGN_IN] = {handle_redeem_sign_in, .only_reads = true},
    [REQUEST__CALL_ADMINISTER] = {handle_administer},
    [REQUEST__CALL_IMPORT] = {handle_import},
    [REQUEST__CALL_RELEASE_JOB] = {handle_release_job},
    [REQUEST__CALL_CREATE_STEP] = {handle_create_step},
    [REQUEST__CALL_WITHDRAW_STEP] = {handle_withdraw_step, .only_reads = true},
    [REQUEST__CALL_GET_PASS] = {handle_get_pass},
    [REQUEST__CALL_LIST_STEPS] = {handle_list_steps, .only_reads = true, .needs_groups = true},
    [REQUEST__CALL_FETCH_JOURNAL] = {handle_fetch_journal},
    [REQUEST__CALL_FOLLOW] = {handle_follow, .only_reads = true},
    [REQUEST__CALL_HISTORY] = {handle_history, .only_reads = true},
    [REQUEST__CALL_SIGNAL_STEP] = {handle_signal_step},
    [REQUEST__CALL_LIST_RESERVATIONS] = {handle_list_reservations, .only_reads = true,
                                         .needs_groups = true},
    [REQUEST__CALL_CHANGE_RESERVATION] = {handle_change_reservation, .needs_groups = true},
    [REQUEST__CALL_LIST_SHARES] = {handle_list_shares, .only_reads = true},
    [REQUEST__CALL_LIST_PRIORITIES] = {handle_list_priorities, .only_reads = true},
    [REQUEST__CALL_GET_STATISTICS] = {handle_get_statistics, .only_reads = true},
    [REQUEST__CALL_GET_SUMMARY] = {handle_get_summary, .only_reads = true},
    [REQUEST__CALL_LIST_EVENTS] = {handle_list_events, .only_reads = true},
    [REQUEST__CALL_LIST_ACCOUNTS] = {handle_list_accounts, .only_reads = true},
    [REQUEST__CALL_CHANGE_ACCOUNTS] = {handle_change_accounts},
    [REQUEST__CALL_CHANGE_JOB_GROUP] = {handle_change_job_group},
    [REQUEST__CALL_LIST_JOB_GROUPS] = {handle_list_job_groups, .only_reads = true},
    [REQUEST__CALL_REPORT_READINGS] = {handle_report_readings, .only_reads = true},
    [REQUEST__CALL_WATCH_GUESTS] = {handle_watch_guests},
    [REQUEST__CALL_REPORT_LOANS] = {handle_report_loans},
    [REQUEST__CALL_MOVE_NODES] = {handle_move_nodes},
    [REQUEST__CALL_GET_BORROWER] = {handle_get_borrower, .only_reads = true},
    [REQUEST__CALL_JUDGE] = {handle_judge},
    [REQUEST__CALL_SET_CRONTAB] = {handle_set_crontab, .needs_groups = true},
    [REQUEST__CALL_GET_CRONTAB] = {handle_get_crontab, .only_reads = true},
    [REQUEST__CALL_SET_TRIGGER] = {handle_set_trigger},
    [REQUEST__CALL_LIST_TRIGGERS] = {handle_list_triggers, .only_reads = true},
    [REQUEST__CALL_CLEAR_TRIGGERS] = {handle_clear_triggers},
};

/* A withdrawal must not overtake the step that it withdraws. */
bool requests_is_listing(uint32_t kind)
{
    return kind < G_N_ELEMENTS(routes) && routes[kind].only_reads &&
           kind != REQUEST__CALL_WITHDRAW_STEP;
}

/* A later release's option must not be dropped in silence. A listing is none the worse for it. */
static bool check_understood(const struct call *call, const struct route *route, GError **error)
{
    const ProtobufCMessage *part = route->only_reads ? NULL : message_find_unknown(call->request);
    return !part || refuse(error, STATUS__UNSUPPORTED,
                           "this controller, of Crane " PACKAGE_VERSION
                           ", is too old for an option of the request (field %u of %s)",
                           part->unknown_fields->tag, part->descriptor->name);
}

/* Submissions that arrive together are scheduled together. */
static bool needs_settled_state(const Request *request)
{
    if (request->call_case == REQUEST__CALL_SUBMIT)
        return request->submit->trial;
    return request->call_case != REQUEST__CALL_FOLLOW &&
           request->call_case != REQUEST__CALL_LIST_EVENTS &&
           request->call_case != REQUEST__CALL_GET_SUMMARY &&
           request->call_case != REQUEST__CALL_GET_STATISTICS;
}

void requests_answer(struct server *server, struct call *call)
{
    const struct route *route = &routes[call->request->call_case];
    g_autoptr(GError) error = NULL;

    if (needs_settled_state(call->request))
        statistics_run_policy(server);
    handler *handle = screening_is_due(server, call) ? screening_begin : route->handle;
    if (!check_understood(call, route, &error) || !handle(server, call, &error)) {
        call->reply.status = error->code;
        call->reply.detail = error->message;
        call->reply.result_case = REPLY__RESULT__NOT_SET;
    }
    if (handle == route->handle)
        auditing_note(server, call, route->only_reads);
    if (call->deferred)
        return;
    /* Without room, the commit that it would wait for may be stalled. */
    if (route->only_reads || call->reply.status == STATUS__DISK_FULL)
        link_send(call->peer->link, FRAME_REPLY, call->tag, &call->reply.base);
    else
        outbox_reply(server, call->peer, call->tag, &call->reply);
}

void requests_receive(struct server *server, struct peer *peer, const struct frame *frame)
{
    uid_t uid = frame->sender.uid;
    struct call call = {
        .peer = peer,
        .tag = frame->tag,
        .caller = {uid, frame->sender.gid, .is_admin = uid == 0 || uid == server->own_uid},
        .arena = server->arena,
        .request = arena_unpack_within(server->arena, &request__descriptor, frame->body,
                                       frame->length, MAX_DECODED_BYTES),
        .reply = REPLY__INIT,
        .is_relayed = frame->acts_for_sender,
        .asked_ms = uv_now(server->loop),
    };
    size_t kind = call.request ? call.request->call_case : 0;
    const struct route *route = kind < G_N_ELEMENTS(routes) ? &routes[kind] : NULL;
    policy_set_time(server->policy, server_clock());
    caller_add_rights(&call.caller, server->state);
    if (!call.request)
        link_send_refusal(peer->link, frame->tag, STATUS__MALFORMED,
                          "the request is malformed, or has too many parts");
    else if (!route || !route->handle)
        link_send_refusal(peer->link, frame->tag, STATUS__UNSUPPORTED,
                          "this controller does not know that request");
    else if (!route->needs_groups || groups_fill(server, &call, frame, requests_receive))
        statistics_answer(server, &call, requests_answer);
    arena_clear(server->arena);
}
