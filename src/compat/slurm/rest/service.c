#include "compat/slurm/rest/service.h"

#include <microhttpd.h>
#include <string.h>

#include "compat/slurm/rest/body.h"
#include "compat/slurm/rest/caller.h"
#include "compat/slurm/rest/conform.h"
#include "compat/slurm/rest/openapi.h"
#include "compat/slurm/rest/routes.h"
#include "compat/slurm/rest/schemas.h"
#include "metrics/metrics.h"
#include "util/gate.h"
#include "util/log.h"

#define JSON_TYPE "application/json"
#define YAML_TYPE "application/x-yaml"

enum {
    REQUESTS_AT_ONCE = 32
};

/* Only the gate changes while requests are served. */
struct rest_service {
    Arena *arena;
    const Site *site;
    SlurmClusterAnnex *settings;
    struct token_rules tokens;
    json_object *schemas;
    char *description;
    Gate *gate;
};

struct rest_service *rest_service_create(const struct slurm_conf *conf)
{
    ProtobufCBinaryData annex = conf->cluster->annex;
    struct rest_service *service = g_new0(struct rest_service, 1);
    service->arena = arena_create();
    service->site = conf->site;
    service->settings =
        arena_unpack(service->arena, &slurm_cluster_annex__descriptor, annex.data, annex.len);
    service->tokens = token_rules_read(service->arena, conf->site, annex);
    service->schemas = schemas_create();
    service->description = openapi_write(service->schemas);
    service->gate = gate_create(REQUESTS_AT_ONCE);
    return service;
}

void rest_service_close(struct rest_service *service)
{
    gate_close(service->gate);
}

void rest_service_destroy(struct rest_service *service)
{
    gate_destroy(service->gate);
    g_free(service->description);
    json_object_put(service->schemas);
    arena_destroy(service->arena);
    g_free(service);
}

static bool turn_away(const HttpRequest *request, HttpReply *reply, const GError *error)
{
    if (error->code != STATUS__BAD_CONFIGURATION) {
        log_debug("REST client %s is refused: %s", request->peer->name, error->message);
        return http_refuse(reply, MHD_HTTP_UNAUTHORIZED, "Authentication failure: %s",
                           error->message);
    }
    log_error("%s", error->message);
    return http_refuse(reply, MHD_HTTP_UNAUTHORIZED,
                       "Authentication failure: the server cannot read its key for tokens");
}

static bool admit(const HttpRequest *request, HttpReply *reply, const void *arg)
{
    const struct rest_service *service = arg;
    g_autoptr(GError) error = NULL;
    return rest_caller_screen(&service->tokens, request, &error) ||
           turn_away(request, reply, error);
}

static bool read_body(const struct rest_service *service, RestCall *call, HttpReply *reply)
{
    g_autoptr(GError) error = NULL;
    const char *type = http_header(call->request, MHD_HTTP_HEADER_CONTENT_TYPE);
    if (type && strstr(type, "yaml"))
        return http_refuse(reply, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, "The body must be JSON.");
    json_object *given = body_parse(call->request->body, &error);
    if (!given)
        return http_refuse(reply, MHD_HTTP_BAD_REQUEST, "Unable to parse query: %s",
                           error->message);
    call->body = conform(call, service->schemas, call->route->body, given, &error);
    json_object_put(given);
    if (!call->body)
        rest_report(call, error);
    return true;
}

static bool wants_yaml(const HttpRequest *request)
{
    const char *accepted = http_header(request, MHD_HTTP_HEADER_ACCEPT);
    return accepted && strstr(accepted, "yaml") && !strstr(accepted, "json");
}

static void run(const struct rest_service *service, RestCall *call, HttpReply *reply)
{
    g_autoptr(GError) error = NULL;
    bool as_yaml = wants_yaml(call->request);
    call->dump.format = as_yaml ? DUMP_YAML : DUMP_JSON;
    call->viewer->settings = service->settings; /* for meta, if the handler loads none */
    if (call->route->body && !read_body(service, call, reply))
        return;
    if ((call->body || !call->route->body) &&
        (!rest_check_query(call, &error) || !call->route->handle(call, &error)))
        rest_report(call, error);
    g_clear_error(&error);
    reply->type = as_yaml ? YAML_TYPE : JSON_TYPE;
    reply->status = call->status;
    if (!rest_finish(call, &error))
        http_refuse(reply, MHD_HTTP_NOT_ACCEPTABLE, "%s", error->message);
}

static void dispatch(const struct rest_service *service, const HttpRequest *request,
                     struct identity user, HttpReply *reply)
{
    g_autofree char *subject = NULL;
    const struct rest_route *route = rest_route_find(request->method, request->path, &subject);
    if (route) {
        RestCall *call = rest_call_create(service->site, request, user, route, reply->out);
        call->subject = subject;
        run(service, call, reply);
        rest_call_destroy(call);
    } else if (metrics_are_asked_for(request)) {
        metrics_serve(service->site, user, reply);
    } else if (openapi_is_at(request->path) && !strcmp(request->method, MHD_HTTP_METHOD_GET)) {
        reply->type = JSON_TYPE;
        (void)fputs(service->description, reply->out);
    } else {
        http_refuse(reply, MHD_HTTP_NOT_FOUND, "No such method and path: /openapi/v3 lists them.");
    }
}

static void serve(const HttpRequest *request, HttpReply *reply, const void *arg)
{
    const struct rest_service *service = arg;
    g_autoptr(GError) error = NULL;
    struct identity user;
    if (!rest_caller_identify(service->site, &service->tokens, request, &user, &error)) {
        turn_away(request, reply, error);
        return;
    }
    if (gate_enter(service->gate, user.uid)) {
        dispatch(service, request, user, reply);
        gate_leave(service->gate, user.uid);
    } else {
        http_refuse(reply, MHD_HTTP_TOO_MANY_REQUESTS,
                    "Too many of this user's requests are waiting, or the server is stopping.");
    }
    log_debug("REST: uid %u at %s: %s %s: %u", user.uid, request->peer->name, request->method,
              request->path, reply->status);
}

struct http_service rest_service_for_http(const struct rest_service *service)
{
    return (struct http_service){admit, serve, service};
}
