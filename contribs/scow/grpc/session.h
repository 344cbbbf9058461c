/* The server's end of one HTTP/2 connection that carries unary gRPC calls. It does no I/O, and one
 * thread drives all sessions of a host. */
#pragma once

#include "contribs/scow/grpc/exchange.h"

typedef struct grpc_session GrpcSession;

struct grpc_host {
    /* Takes an exchange whose request is whole, until grpc_session_finish gives it back. */
    void (*begin)(GrpcExchange *exchange, void *arg);
    void *arg;
    size_t calls, request_bytes; /* that all sessions hold */
};

/* With a refusal, which is copied, every call gets that answer. */
GrpcSession *grpc_session_create(struct grpc_host *host, const char *refusal, void *owner);

/* Exchanges that the host has taken stay valid. */
void grpc_session_destroy(GrpcSession *session);

/* False if the peer broke the protocol. */
bool grpc_session_receive(GrpcSession *session, const void *data, size_t length);

/* Appends some of what is to be sent. False once the connection has no more use. */
bool grpc_session_emit(GrpcSession *session, GString *out);

/* Whether the host has any of its exchanges. */
bool grpc_session_is_waiting(const GrpcSession *session);

/* Queues the answer. Returns the session's owner, or NULL if the call was abandoned. */
void *grpc_session_finish(GrpcExchange *exchange);
