/* An HTTP server on one socket, on threads of its own. No client can hold up another: see
 * connections.h for the deadlines, exchange.h for bodies and spool.h for replies. */
#pragma once

#include <stdint.h>

#include "http/service.h"

typedef struct http_server HttpServer;

struct http_setup {
    int socket;              /* that listens. The server takes it, even if it cannot start. */
    const char *certificate; /* a PEM file, or NULL for no TLS */
    const char *private_key; /* in PEM: the key itself */
    const char *spool_dir;   /* for long replies; it must outlive the server */
    struct http_service service;
};

/* A socket that listens on "HOST:PORT", "[ADDRESS]:PORT" or ":PORT"; or -1. */
int http_listen(const char *address, GError **error);

/* The same on a free port of 127.0.0.1, which it gives. */
int http_listen_on_loopback(uint16_t *port, GError **error);

HttpServer *http_server_start(const struct http_setup *setup, GError **error);

/* Waits for the requests that are being served. */
void http_server_stop(HttpServer *server);
