#include "ctld/server/auditing.h"

#include "ctld/journal/audit.h"
#include "ctld/policy/rights.h"
#include "proto/history.pb-c.h"
#include "proto/peek.h"
#include "proto/show.h"
#include "util/log.h"
#include "util/ranges.h"

enum {
    REFUSALS_PER_HOUR = 1000, /* so that no user can fill the journal's disk with them */
    HOUR = 3600,
    MAX_JOBS_SHOWN = 64,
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
    case REQUEST__CALL_WATCH_GUESTS:
    case REQUEST__CALL_REPORT_LOANS:
        return false;
    case REQUEST__CALL_RELEASE_JOB:
        return is_anothers(server, call, request->release_job->job) &&
               !job_is_guest(state_job(server->state, request->release_job->job));
    case REQUEST__CALL_GET_PASS:
        return !request->get_pass->reader && is_anothers(server, call, request->get_pass->job);
    case REQUEST__CALL_GET_SCRIPT:
        return request->get_script->job && is_anothers(server, call, request->get_script->job->id);
    case REQUEST__CALL_ADMINISTER:
        return request->administer->action != ADMINISTER__ACTION__PING;
    case REQUEST__CALL_CHANGE_ACCOUNTS:
        return !request->change_accounts->trial;
    case REQUEST__CALL_GET_STATISTICS:
        return request->get_statistics->reset;
    case REQUEST__CALL_FETCH_JOURNAL:
        return !*request->fetch_journal->name;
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

/* The reply names the jobs, and each page would repeat a long filter. */
static void drop_long_filter(Request *request, Arena *arena)
{
    JobFilter **filter = NULL;
    if (request->call_case == REQUEST__CALL_ACT_ON_JOBS) {
        request->act_on_jobs = arena_memdup(arena, request->act_on_jobs, sizeof(ActOnJobs));
        filter = &request->act_on_jobs->filter;
    } else if (request->call_case == REQUEST__CALL_UPDATE_JOBS) {
        request->update_jobs = arena_memdup(arena, request->update_jobs, sizeof(UpdateJobs));
        filter = &request->update_jobs->filter;
    }
    if (filter && *filter && (*filter)->n_jobs > MAX_JOBS_SHOWN)
        *filter = NULL;
}

/* A question to accounting passes the controller packed. An import is all in the journal. */
static json_object *show_request(const struct call *call)
{
    Request request = *call->request;
    const ProtobufCMessage *query = NULL;
    if (request.call_case == REQUEST__CALL_HISTORY)
        query = arena_unpack(call->arena, &history_query__descriptor, request.history.data,
                             request.history.len);
    if (request.call_case == REQUEST__CALL_IMPORT)
        request.import = arena_message(call->arena, &import__descriptor);
    drop_long_filter(&request, call->arena);
    return show_message(query ? query : &request.base);
}

/* The ids of those that it was done to, as ranges, since they may be millions. */
static json_object *show_jobs(const JobResults *results)
{
    g_autoptr(GArray) ids = ranges_create();
    g_autoptr(GString) text = g_string_new(NULL);
    for (size_t i = 0; i < results->n_results; i++) {
        if (results->results[i]->status == STATUS__OK)
            ranges_add(ids, results->results[i]->id, results->results[i]->id);
    }
    ranges_format(RANGES_OF(ids), text);
    return json_object_new_string(text->str);
}

static void note_action(const struct server *server, const struct call *call, const char *role)
{
    json_object *entry = audit_entry_create(call->caller.uid);
    json_object_object_add(entry, "role", json_object_new_string(role));
    if (call->peer->node)
        json_object_object_add(entry, "node", show_text(call->peer->node));
    json_object_object_add(entry, "request", show_request(call));
    if (call->reply.result_case == REPLY__RESULT_RESULTS)
        json_object_object_add(entry, "jobs", show_jobs(call->reply.results));
    else if (!call->deferred || call->reply.result_case)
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
