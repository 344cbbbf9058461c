/* The controller's side of proto/errand.proto. A clerk's process starts with its first errand, and
 * again with the next one if it has died. Its standard input is the socket. */
#pragma once

#include "ctld/server/types.h"
#include "proto/errand.pb-c.h"

enum {
    MAX_CLERK_BYTES = 256 << 20, /* of the errands that one has yet to take */
};

struct clerk_owner {
    void (*on_frame)(const struct frame *frame, void *arg);
    void (*on_death)(void *arg); /* of its own accord */
    void *arg;
};

/* The duty, which must last, is the program's argument. Both call-backs may be NULL. */
struct clerk *clerk_create(struct server *server, const char *duty, struct clerk_owner owner);

/* Its process does the errands that it was sent, and exits. The loop must run once more. */
void clerk_destroy(struct clerk *clerk);

/* Queues an errand until every record so far is durable. It may be called as a record is applied.
 */
void clerk_defer(struct clerk *clerk, const Errand *errand);

/* Sends a packed errand now. False if the process cannot start, which is logged. */
bool clerk_send(struct clerk *clerk, GBytes *errand);

/* The cluster or the log has changed. */
void clerk_outdate(struct clerk *clerk);

/* After each turn. */
void clerk_tend(struct clerk *clerk);

/* Ends its process, and all that it has started. */
void clerk_kill(struct clerk *clerk);

GBytes *errand_pack(const Errand *errand);

#define ERRAND(CASE, field, value)                                                            \
    ((Errand){PROTOBUF_C_MESSAGE_INIT(&errand__descriptor), .what_case = ERRAND__WHAT_##CASE, \
              .field = (value)})
