/* One connection's socket and buffers: frames in and out, in the clear or through TLS.
 *
 * The socket is non-blocking. A buffer grows only as bytes arrive, whatever a header announces.
 * Errors are STATUS_ERRORs: UNREACHABLE when the connection is lost or a deadline passes. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "model/site.h"
#include "proto/frame.h"
#include "proto/tls.h"

struct channel_buffer {
    GString *bytes;
    size_t done; /* taken as frames, or written */
};

typedef struct channel {
    int fd;
    struct identity peer;
    int rank; /* where there is failover: of the controller at the other end; or NO_RANK */
    bool peer_is_trusted;
    unsigned kinds;   /* FRAME_BITs of what the peer may send; a refusal always may come */
    bool reads_exact; /* never past the frame's end, since TLS follows it */
    bool ended;       /* the peer has closed its side */
    const struct tls_module *tls;
    struct tls_session *session; /* NULL in the clear */
    struct channel_buffer input;
    struct channel_buffer output;
} Channel;

enum channel_take {
    CHANNEL_FRAME,
    CHANNEL_INCOMPLETE,
    CHANNEL_BAD_FRAME,
    CHANNEL_REFUSED, /* by the peer: the error is the one that it sent */
};

/* Owns the socket from now on. */
Channel *channel_create(int fd, unsigned kinds);
void channel_destroy(Channel *channel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Channel, channel_destroy)

/* Queues a frame. Its body is the message, packed, if that is not NULL. False if it is too long. */
bool channel_queue(Channel *channel, const struct frame *frame, const ProtobufCMessage *message,
                   GError **error);

/* Queues a FRAME_REFUSAL that carries the error. */
void channel_queue_refusal(Channel *channel, const GError *cause);

size_t channel_unsent(const Channel *channel);

/* The bytes that its buffers occupy. */
size_t channel_memory(const Channel *channel);

/* Writes as much as the socket takes now. */
bool channel_flush(Channel *channel, GError **error);

/* Reads some of what has arrived, if anything has. The end of the stream only sets `ended`. */
bool channel_fill(Channel *channel, GError **error);

/* Whether channel_take would give a frame or an error. */
bool channel_can_take(const Channel *channel);

/* The next frame, whose sender is authentic. Its body lasts until the next fill or trim. */
enum channel_take channel_take(Channel *channel, struct frame *frame, GError **error);

/* Gives back the memory of empty buffers. */
void channel_trim(Channel *channel);

/* The rest block. A deadline is a g_get_monotonic_time. */

/* Waits for poll events on a socket. */
bool channel_await(int fd, short events, gint64 deadline, GError **error);

bool channel_flush_all(Channel *channel, gint64 deadline, GError **error);

/* As channel_take. CHANNEL_INCOMPLETE then comes with an error. */
enum channel_take channel_receive(Channel *channel, struct frame *frame, gint64 deadline,
                                  GError **error);
