/* TCP ports that carry frames with a u32 length. The loop reads requests and writes replies, so a
 * client that stalls holds no thread; each whole request is served on a thread, and may block.
 *
 * Nobody is known before a frame has been read. So when connections or memory run short, the client
 * that has been waited for longest gives way. doc/wire.md lists the limits. */
#pragma once

#include <sys/socket.h>
#include <uv.h>

#include "compat/slurm/wire/room.h"
#include "compat/slurm/wire/values.h"

enum {
    WIRE_MAX_FRAME_BYTES = 48 << 20,
};

/* One request and its reply. */
struct wire_exchange {
    struct wire_bytes request; /* after the length; no data if that is past the limit */
    struct sockaddr_storage peer;
    char peer_name[INET6_ADDRSTRLEN];
    GString *head, *body;   /* the reply is both, and they start empty */
    struct wire_room *room; /* for a body that grows long */
    bool keep_open;         /* for another request */
    void *session;          /* lasts from one request to the next; given to g_free at the end */
};

typedef void wire_service(struct wire_exchange *exchange, void *arg);

typedef struct wire_ports WirePorts;

/* A client has `patience_s` to send a request, and may pause for as long in taking the reply. */
WirePorts *wire_ports_create(uv_loop_t *loop, unsigned patience_s);

/* On every address, of IPv4 and IPv6. */
bool wire_ports_listen(WirePorts *ports, uint16_t port, wire_service *service, void *arg,
                       GError **error);

/* Waits for the requests that are being served. The loop must then run, to close the handles. */
void wire_ports_destroy(WirePorts *ports);
