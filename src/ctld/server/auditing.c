#include "ctld/server/auditing.h"

#include "ctld/journal/audit.h"
#include "ctld/policy/rights.h"
#include "proto/history.pb-c.h"
#include "proto/peek.h"
#include "proto/show.h"
#include "util/log.h"

enum {
    REFUSALS_PER_HOUR = 1000, /* so that no user can fill the journal's disk with them */
    HOUR = 3600,
};

static const char *role_of(const struct caller *caller)
{
    if (caller->is_admin)
        return "administrator";
    if (caller_is_operator(caller))
        return "operator";
    for (guint i = 0; caller->user && i < caller->user->associations->len; i++) {
        const struct association *own = caller->user->associations->pdata[i];
        if (!own->config->removed && own->parent->config->users_coordinate)
            return "coordinator";
    }
    return caller->user && caller->user->config->n_coordinates ? "coordinator" : NULL;
}

static bool is_anothers(const struct server *server, const struct call *call, uint32_t id)
{
    const struct job *job = state_job(server->state, id);
    return job && job->uid != call->caller.uid;
}

/* A new kind of request is an action unless it only reads. */
static bool is_action(const struct server *server, const struct call *call, bool only_reads)
{
    const Request *request = call->request;
    switch (request->call_case) {
    case REQUEST__CALL_SUBMIT:
    case REQUEST__CALL_WAIT_JOB:
    case REQUEST__CALL_CREATE_STEP:
    case REQUEST__CALL_JUDGE:
        return false;
    case REQUEST__CALL_RELEASE_JOB:
        return is_anothers(server, call, request->release_job->job);
    case REQUEST__CALL_GET_PASS:
        return is_anothers(server, call, request->get_pass->job);
    case REQUEST__CALL_GET_SCRIPT:
        return request->get_script->job && is_anothers(server, call, request->get_script->job->id);
    case REQUEST__CALL_ADMINISTER:
        return request->administer->action != ADMINISTER__ACTION__PING;
    case REQUEST__CALL_CHANGE_ACCOUNTS:
        return !request->change_accounts->trial;
    case REQUEST__CALL_GET_STATISTICS:
        return request->get_statistics->reset;
    case REQUEST__CALL_ISSUE_TOKEN:
        return true;
    case REQUEST__CALL_HISTORY:
        return peek_field(request->history, &history_query__descriptor, "amend").number != 0;
    default:
        return !only_reads;
    }
}

static void append(const struct server *server, json_object *entry)
{
    g_autoptr(GError) error = NULL;
    if (!audit_append(server->setup.site->state_dir, entry, &error))
        log_sparingly(LOG_LEVEL_ERROR, "%s", error->message);
}

/* A question to accounting passes the controller packed. */
static json_object *show_request(const struct call *call)
{
    const Request *request = call->request;
    const ProtobufCMessage *query = request->call_case == REQUEST__CALL_HISTORY
                                        ? arena_unpack(call->arena, &history_query__descriptor,
                                                       request->history.data, request->history.len)
                                        : NULL;
    return show_message(query ? query : &request->base);
}

static void note_action(const struct server *server, const struct call *call, const char *role)
{
    json_object *entry = audit_entry_create(call->caller.uid);
    json_object_object_add(entry, "role", json_object_new_string(role));
    if (call->peer->node)
        json_object_object_add(entry, "node", show_text(call->peer->node));
    json_object_object_add(entry, "request", show_request(call));
    if (!call->deferred || call->reply.result_case)
        json_object_object_add(entry, "reply", show_message(&call->reply.base));
    append(server, entry);
}

static void note_refusal(struct server *server, const struct call *call)
{
    if (server->refusals.hour != server->policy->now / HOUR)
        server->refusals = (struct refusal_count){server->policy->now / HOUR, 0};
    if (server->refusals.count > REFUSALS_PER_HOUR)
        return;
    if (server->refusals.count++ == REFUSALS_PER_HOUR) {
        auditing_note_event(server, "further refusals are left out until the next hour");
        return;
    }
    const ProtobufCFieldDescriptor *kind =
        protobuf_c_message_descriptor_get_field(&request__descriptor, call->request->call_case);
    json_object *entry = audit_entry_create(call->caller.uid);
    json_object_object_add(entry, "refused", json_object_new_string(kind->name));
    append(server, entry);
}

void auditing_note(struct server *server, const struct call *call, bool only_reads)
{
    if (call->reply.status == STATUS__NOT_ADMIN) {
        note_refusal(server, call);
    } else if (is_action(server, call, only_reads)) {
        const char *role = role_of(&call->caller);
        if (role)
            note_action(server, call, role);
    }
}

void auditing_note_event(struct server *server, const char *event)
{
    json_object *entry = audit_entry_create(server->own_uid);
    json_object_object_add(entry, "event", json_object_new_string(event));
    append(server, entry);
}
