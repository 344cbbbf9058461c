#include "web/service.h"

#include <microhttpd.h>
#include <string.h>

#include "compat/slurm/rest/body.h"
#include "util/gate.h"
#include "util/log.h"
#include "web/answers.h"
#include "web/assets.h"
#include "web/call.h"
#include "web/guard.h"

#define API "/api/"
#define BEARER "Bearer "
#define SIGN_IN API "sign-in"
#define JSON_TYPE "application/json"
#define STRANGER UINT32_MAX /* at the gate */

enum {
    REQUESTS_AT_ONCE = 32,
    MAX_SECRET_BYTES = 256,
};

enum sharing {
    UNSHARED,
    BY_USER,
    BY_RIGHTS, /* among all who see the same */
};

static const struct route {
    const char *method, *name;
    web_handler *handle;
    enum sharing sharing;
} routes[] = {
    {"GET", "session", web_describe_session, UNSHARED},
    {"GET", "summary", web_summarize, BY_RIGHTS},
    {"GET", "map", web_map_nodes, BY_RIGHTS},
    {"GET", "nodes", web_list_nodes, BY_RIGHTS},
    {"GET", "jobs", web_list_jobs, BY_RIGHTS},
    {"GET", "history", web_list_history, BY_USER}, /* accounting has its own PrivateData */
    {"GET", "job", web_describe_job, BY_USER},
    {"GET", "why", web_explain, BY_USER},
    {"GET", "steps", web_list_steps, BY_USER},
    {"GET", "script", web_show_script, UNSHARED},
    {"GET", "output", web_read_output, UNSHARED},
    {"GET", "accounts", web_list_accounts, BY_USER},
    {"GET", "accounts.csv", web_export_accounts, UNSHARED},
    {"GET", "jobs.csv", web_export_jobs, UNSHARED},
    {"POST", "submit", web_submit, UNSHARED},
    {"POST", "job", web_act_on_job, UNSHARED},
    {"POST", "nodes", web_change_nodes, UNSHARED},
};

struct web_service {
    const struct slurm_conf *conf;
    Sessions *sessions;
    Answers *answers;
    Gate *gate;
};

struct web_service *web_service_create(const struct slurm_conf *conf)
{
    struct web_service *service = g_new(struct web_service, 1);
    *service = (struct web_service){conf, sessions_create(), answers_create(),
                                    gate_create(REQUESTS_AT_ONCE)};
    return service;
}

void web_service_close(struct web_service *service)
{
    gate_close(service->gate);
}

void web_service_destroy(struct web_service *service)
{
    gate_destroy(service->gate);
    answers_destroy(service->answers);
    sessions_destroy(service->sessions);
    g_free(service);
}

static const char *token_of(const HttpRequest *request)
{
    const char *text = http_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    return text && g_str_has_prefix(text, BEARER) ? text + strlen(BEARER) : "";
}

static bool is(const HttpRequest *request, const char *method, const char *path)
{
    return g_str_equal(request->method, method) && g_str_equal(request->path, path);
}

static bool refuse_stranger(HttpReply *reply)
{
    return http_refuse(reply, MHD_HTTP_UNAUTHORIZED, "You are not signed in.");
}

/* A stranger may send no body. */
static bool admit(const HttpRequest *request, HttpReply *reply, const void *arg)
{
    const struct web_service *service = arg;
    if (!guard_admit(service->conf->gateway.web.url, request, reply))
        return false;
    g_autoptr(Session) session = sessions_find(service->sessions, token_of(request));
    const char *length = http_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    bool has_body = (length && !g_str_equal(length, "0")) ||
                    http_header(request, MHD_HTTP_HEADER_TRANSFER_ENCODING);
    return session || !has_body || refuse_stranger(reply);
}

static unsigned http_status_of(Status status)
{
    switch (status) {
    case STATUS__UNREACHABLE:
    case STATUS__OUTCOME_UNKNOWN:
    case STATUS__NO_ACCOUNTING:
    case STATUS__ACCOUNTING_LATE:
        return MHD_HTTP_BAD_GATEWAY;
    case STATUS__BAD_CREDENTIAL:
    case STATUS__NOT_OWNER:
    case STATUS__NOT_ADMIN:
        return MHD_HTTP_FORBIDDEN;
    case STATUS__NO_SUCH_JOB:
    case STATUS__NO_SUCH_NODE:
        return MHD_HTTP_NOT_FOUND;
    default:
        return MHD_HTTP_UNPROCESSABLE_CONTENT;
    }
}

static void report(HttpReply *reply, const GError *error)
{
    http_refuse(reply, http_status_of(error->code), "%s", error->message);
}

/* In place of a session's token, the request has the link's secret. */
static void sign_in(const struct web_service *service, const HttpRequest *request, HttpReply *reply)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(CraneClient) client = crane_client_create(service->conf->site);
    g_autofree char *secret = g_strndup(token_of(request), MAX_SECRET_BYTES);
    crane_client_never_retry(client);
    const SignIn *redeemed = crane_redeem_sign_in(client, secret, &error);
    if (!redeemed) {
        report(reply, error);
        return;
    }
    g_autofree char *token = sessions_open(service->sessions, redeemed);
    log_info("uid %u signed in to the web page from %s", redeemed->uid, request->peer->name);
    reply->type = JSON_TYPE;
    (void)fprintf(reply->out, "{\"token\":\"%s\"}", token);
}

struct work {
    WebCall call;
    const struct route *route;
};

static GBytes *work_out(void *arg, GError **error)
{
    struct work *work = arg;
    size_t length;
    if (!work->route->handle(&work->call, error))
        return NULL;
    if (work->call.csv)
        return g_bytes_new_static(work->call.csv->str, work->call.csv->len);
    const char *text = json_object_to_json_string_length(
        work->call.answer, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &length);
    return g_bytes_new(text, length);
}

static char *key_of(const struct work *work)
{
    const ClusterView *cluster = work->call.viewer->cluster;
    const Policy *policy = cluster->policy;
    const GPtrArray *query = work->call.request->query;
    GString *key = g_string_new(work->route->name);
    if (work->route->sharing == BY_USER || policy->private_jobs)
        g_string_append_printf(key, " %u", work->call.session->user.uid);
    g_string_append_printf(key, " %d%d%d%d", cluster->caller_is_operator, policy->private_jobs,
                           policy->private_nodes, policy->private_partitions);
    for (guint i = 0; i < query->len; i++)
        g_string_append_printf(key, " %zu:%s", strlen(query->pdata[i]), (char *)query->pdata[i]);
    return g_string_free(key, false);
}

static GBytes *get_answer(const struct web_service *service, struct work *work, HttpReply *reply,
                          GError **error)
{
    if (work->route->sharing == UNSHARED)
        return work_out(work, error);
    g_autofree char *key = key_of(work);
    struct question question = {key, http_header(work->call.request, "X-Refresh"), work_out, work};
    GTimeSpan fresh_for;
    GBytes *body = answers_get(service->answers, &question, &fresh_for, error);
    http_add_header(reply, "X-Fresh-For",
                    arena_printf(work->call.arena, "%d", (int)(fresh_for / 1000)));
    return body;
}

static bool read_body(WebCall *call, GError **error)
{
    if (!g_str_equal(call->request->method, MHD_HTTP_METHOD_POST))
        return true;
    call->body = body_parse(call->request->body, NULL);
    return json_object_is_type(call->body, json_type_object) ||
           refuse(error, STATUS__MALFORMED, "the body must be a JSON object");
}

static void run(const struct web_service *service, struct work *work, HttpReply *reply)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(CraneClient) client = crane_client_create(service->conf->site);
    g_autoptr(Viewer) viewer = viewer_create(client, service->conf->site);
    WebCall *call = &work->call;
    crane_client_never_retry(client);
    crane_client_act_for(client, call->session->user.uid, call->session->user.gid);
    *call = (WebCall){call->request, call->session, client,
                      viewer,        arena,         .answer = json_object_new_object()};
    g_autoptr(GBytes) body = read_body(call, &error) && viewer_load_cluster(viewer, &error)
                                 ? get_answer(service, work, reply, &error)
                                 : NULL;
    reply->type = call->csv ? "text/csv; charset=utf-8" : JSON_TYPE;
    if (body)
        (void)fwrite(g_bytes_get_data(body, NULL), 1, g_bytes_get_size(body), reply->out);
    else
        report(reply, error);
    json_object_put(call->answer);
    json_object_put(call->body);
    if (call->csv)
        g_string_free(call->csv, true);
}

static void dispatch(const struct web_service *service, const HttpRequest *request,
                     const Session *session, HttpReply *reply)
{
    for (const struct route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        if (g_str_equal(route->method, request->method) &&
            g_str_equal(route->name, request->path + strlen(API))) {
            run(service, &(struct work){{request, .session = session}, route}, reply);
            return;
        }
    }
    http_refuse(reply, MHD_HTTP_NOT_FOUND, "There is no such request.");
}

static void serve_api(const struct web_service *service, const HttpRequest *request,
                      HttpReply *reply)
{
    g_autoptr(Session) session = sessions_find(service->sessions, token_of(request));
    uint32_t uid = session ? session->user.uid : STRANGER;
    if (!session && !is(request, "POST", SIGN_IN)) {
        refuse_stranger(reply);
    } else if (is(request, "POST", API "sign-out")) {
        sessions_close(service->sessions, token_of(request));
        reply->status = MHD_HTTP_NO_CONTENT;
    } else if (gate_enter(service->gate, uid)) {
        if (session)
            dispatch(service, request, session, reply);
        else
            sign_in(service, request, reply);
        gate_leave(service->gate, uid);
    } else {
        http_refuse(reply, MHD_HTTP_TOO_MANY_REQUESTS,
                    "Too many of your requests are waiting, or the gateway is stopping.");
    }
}

static void serve(const HttpRequest *request, HttpReply *reply, const void *arg)
{
    if (g_str_has_prefix(request->path, API))
        serve_api(arg, request, reply);
    else if (!g_str_equal(request->method, "GET") || !assets_serve(request->path, reply))
        http_refuse(reply, MHD_HTTP_NOT_FOUND, "There is no such page.");
}

struct http_service web_service_for_http(const struct web_service *service)
{
    return (struct http_service){admit, serve, service};
}
