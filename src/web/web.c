#include "web/web.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "http/server.h"
#include "proto/local.h"
#include "proto/secret.h"
#include "util/log.h"
#include "web/service.h"

struct web {
    const struct slurm_conf *conf;
    struct web_service *service;
    HttpServer *server;
    char *url;
    int socket;
    uv_poll_t poll;
};

static bool serve(Web *web, struct http_setup setup, const char *url, GError **error)
{
    setup.spool_dir = web->conf->gateway.dir;
    setup.service = web_service_for_http(web->service);
    if (setup.socket < 0 || !(web->server = http_server_start(&setup, error)))
        return false;
    web->url = g_strdup(url);
    log_info("the web page is at %s", url);
    return true;
}

static bool serve_loopback(Web *web, GError **error)
{
    uint16_t port;
    struct http_setup setup = {.socket = http_listen_on_loopback(&port, error)};
    g_autofree char *url = g_strdup_printf("http://127.0.0.1:%u", port);
    return serve(web, setup, url, error);
}

static bool serve_address(Web *web, const struct slurm_web_conf *conf, GError **error)
{
    g_autoptr(GString) key = NULL;
    if (conf->private_key && !(key = secret_read(web->conf->site, conf->private_key, error)))
        return false;
    struct http_setup setup = {http_listen(conf->address, error), conf->certificate,
                               .private_key = key ? key->str : NULL};
    if (!g_str_has_prefix(conf->url, "https:"))
        log_warning("what is sent to %s is not encrypted: see WebCertificate", conf->url);
    return serve(web, setup, conf->url, error);
}

static void on_asker(uv_poll_t *poll, G_GNUC_UNUSED int status, G_GNUC_UNUSED int events)
{
    Web *web = poll->data;
    g_autoptr(GError) error = NULL;
    int asker = accept4(web->socket, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (asker < 0)
        return;
    const char *line = web->server || serve_loopback(web, &error) ? web->url : error->message;
    (void)dprintf(asker, "%s\n", line);
    close(asker);
}

static void destroy(Web *web)
{
    web_service_close(web->service);
    g_clear_pointer(&web->server, http_server_stop);
    web_service_destroy(web->service);
    g_free(web->url);
    g_free(web);
}

Web *web_start(uv_loop_t *loop, const struct slurm_conf *conf, GError **error)
{
    const struct slurm_web_conf *own = &conf->gateway.web;
    Web *web = g_new(Web, 1);
    *web = (Web){conf, web_service_create(conf), .socket = -1};
    if (!own->socket)
        return web;
    if ((own->address && !serve_address(web, own, error)) ||
        (web->socket = local_listen(conf->site, own->socket, error)) < 0) {
        destroy(web);
        return NULL;
    }
    if (uv_poll_init(loop, &web->poll, web->socket) < 0)
        g_error("cannot watch a socket");
    web->poll.data = web;
    uv_poll_start(&web->poll, UV_READABLE, on_asker);
    return web;
}

static void on_closed(uv_handle_t *poll)
{
    Web *web = poll->data;
    close(web->socket);
    destroy(web);
}

void web_stop(Web *web)
{
    if (web->socket < 0) {
        destroy(web);
        return;
    }
    unlink(web->conf->gateway.web.socket);
    uv_close((uv_handle_t *)&web->poll, on_closed);
}
