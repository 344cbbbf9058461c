/* One unary gRPC call: a request's message, and then a reply's or a failure. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "contribs/scow/grpc/status.h"
#include "util/arena.h"

enum {
    GRPC_PREFIX_BYTES = 5, /* before a message: whether it is compressed, and its length */
    GRPC_MAX_REQUEST_BYTES = 4 << 20,
    GRPC_MAX_REPLY_BYTES = 64 << 20,
};

typedef struct grpc_exchange {
    char *path;       /* "/PACKAGE.SERVICE/METHOD" */
    GString *request; /* this and the next have the prefix */
    GString *reply;
    struct grpc_status status;
    gint is_abandoned; /* atomic: nobody waits for the answer */
} GrpcExchange;

/* These three are false or NULL once they have set the status. */

/* Adds what has arrived of the request. */
bool grpc_exchange_receive(GrpcExchange *exchange, const void *data, size_t length);

/* Every string of the result is UTF-8, and was not cut short by a NUL. */
void *grpc_exchange_decode(GrpcExchange *exchange, const ProtobufCMessageDescriptor *type,
                           Arena *arena);

bool grpc_exchange_answer(GrpcExchange *exchange, const ProtobufCMessage *reply);
