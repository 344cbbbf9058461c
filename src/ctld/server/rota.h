/* The life of one controller among several: it stands by, leads, and stands by again. */
#pragma once

#include "ctld/server/server.h"

struct rota {
    uv_loop_t *loop;
    struct server_setup setup;
    /* Called once, when it first stands by or leads. */
    void (*on_ready)(void *arg);
    void *arg;
    struct server *server; /* while it leads */
    bool is_stopping;      /* set this before stopping the loop */
};

/* Rerota when the controller is to exit. Without an error, a failure has been logged. The caller's
 * own handles must not keep the loop alive. */
bool rota_serve(struct rota *rota, GError **error);
