/* A gRPC server without TLS. The loop owns the connections, and threads work on the calls. */
#pragma once

#include <uv.h>

#include "contribs/scow/grpc/exchange.h"

typedef struct grpc_server GrpcServer;

struct grpc_service {
    /* Why this connection's peer may make no call, for the caller to free; or NULL. */
    char *(*screen)(int fd, void *arg);
    /* Each lane has threads of its own, so that slow calls fill only theirs. */
    unsigned lane_count;
    unsigned (*choose_lane)(const char *path);
    /* On such a thread: answers the exchange, or sets its status. */
    void (*serve)(GrpcExchange *exchange, void *arg);
    void *arg;
};

/* It takes the listening socket. The service must outlive it. */
GrpcServer *grpc_server_start(uv_loop_t *loop, int listener, const struct grpc_service *service,
                              GError **error);

/* Waits for the calls that have begun. The server is freed as the loop runs on. */
void grpc_server_stop(GrpcServer *server);
