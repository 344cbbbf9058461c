#include "compat/slurm/rest/rest.h"

#include <unistd.h>

#include "compat/slurm/rest/service.h"
#include "http/server.h"
#include "proto/local.h"
#include "proto/secret.h"
#include "util/log.h"

struct rest_api {
    const struct slurm_conf *conf;
    struct rest_service *service;
    HttpServer *local, *remote;
};

static HttpServer *serve(const RestApi *api, struct http_setup setup, const char *place,
                         GError **error)
{
    setup.spool_dir = api->conf->gateway.dir;
    setup.service = rest_service_for_http(api->service);
    HttpServer *server = setup.socket < 0 ? NULL : http_server_start(&setup, error);
    if (server)
        log_info("the REST API is at %s%s", place, setup.certificate ? ", with TLS" : "");
    return server;
}

static bool serve_socket(RestApi *api, const char *path, GError **error)
{
    struct http_setup setup = {.socket = local_listen(api->conf->site, path, error)};
    api->local = serve(api, setup, path, error);
    return api->local;
}

static bool serve_port(RestApi *api, const struct slurm_rest_conf *conf, GError **error)
{
    g_autoptr(GString) key = NULL;
    if (conf->private_key && !(key = secret_read(api->conf->site, conf->private_key, error)))
        return false;
    struct http_setup setup = {http_listen(conf->address, error), conf->certificate,
                               .private_key = key ? key->str : NULL};
    api->remote = serve(api, setup, conf->address, error);
    if (api->remote && !conf->certificate)
        log_warning("tokens sent to %s are not encrypted: see RestCertificate", conf->address);
    return api->remote;
}

RestApi *rest_api_start(const struct slurm_conf *conf, GError **error)
{
    const struct slurm_rest_conf *rest = &conf->gateway.rest;
    RestApi *api = g_new0(RestApi, 1);
    api->conf = conf;
    api->service = rest_service_create(conf);
    if ((!rest->socket || serve_socket(api, rest->socket, error)) &&
        (!rest->address || serve_port(api, rest, error)))
        return api;
    rest_api_stop(api);
    return NULL;
}

void rest_api_stop(RestApi *api)
{
    if (api->local)
        unlink(api->conf->gateway.rest.socket);
    rest_service_close(api->service);
    g_clear_pointer(&api->local, http_server_stop);
    g_clear_pointer(&api->remote, http_server_stop);
    rest_service_destroy(api->service);
    g_free(api);
}
