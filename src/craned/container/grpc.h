/* Unary gRPC calls on a Unix socket. */
#pragma once

#include <stdbool.h>

#include "util/arena.h"

/* The codes of its errors are gRPC's. */
#define GRPC_ERROR (g_quark_from_static_string("grpc"))
#define GRPC_UNAVAILABLE 14

#define GRPC_MAX_REPLY_BYTES (16u << 20)

struct grpc_call {
    const char *socket;
    const char *method; /* "package.Service/Method" */
    const void *request;
    const ProtobufCMessageDescriptor *reply;
    long timeout;       /* seconds; 0: none */
    const char *header; /* one more; optional */
    /* Optional. It is called about once a second, and gives the call up by being false. */
    bool (*goes_on)(void *arg);
    void *arg;
};

/* Does now what the first call would otherwise have to. */
void grpc_prepare(void);

/* The reply, in the arena, or NULL. */
void *grpc_call(Arena *arena, const struct grpc_call *call, GError **error);
