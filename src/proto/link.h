/* A daemon's authenticated connections, on a libuv loop: a Unix socket with its peer's
 * credentials, or TLS keyed through MUNGE. Handlers see a link only once its peer is known. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <uv.h>

#include "model/cluster.pb-c.h"
#include "proto/frame.h"
#include "proto/rpc.pb-c.h"

struct link;
struct listener;

struct link_handlers {
    void (*on_open)(struct link *link, void *arg);
    /* The frame is valid only during the call. */
    void (*on_frame)(struct link *link, const struct frame *frame, void *arg);
    /* The last call for a link, made from the loop and never from inside a link_* call. It also
     * ends a link_connect that failed. The cause is NULL for an orderly close. */
    void (*on_close)(struct link *link, const char *cause, void *arg);
};

/* A listener with no socket yet. This is the only call that looks up names, so make it at start-up.
 * The site, which must outlive the listener, says who is trusted, and a personal one admits only
 * this process's user. Other peers may send only requests, and each must get one FRAME_REPLY. */
struct listener *listener_create(uv_loop_t *loop, const Site *site,
                                 const struct link_handlers *handlers, void *arg);

/* Gives it a Unix socket, replacing a stale one. The file outlives the listener: it tells commands
 * that a daemon was here, and that a restart is worth waiting for. */
bool listener_bind_local(struct listener *listener, const char *path, GError **error);

/* Both of those. */
struct listener *listener_create_local(uv_loop_t *loop, const Site *site, const char *path,
                                       const struct link_handlers *handlers, void *arg,
                                       GError **error);

/* Listens on the site's port, over IPv4 and IPv6. */
struct listener *listener_create_remote(uv_loop_t *loop, const Site *site,
                                        const struct link_handlers *handlers, void *arg,
                                        GError **error);

/* Seekers (seek.h) are told that this controller leads, unless this says otherwise. */
void listener_answer_seekers(struct listener *listener, bool (*leads)(void *arg));

/* Stops listening and closes the listener's links. The loop must run again to free them. */
void listener_destroy(struct listener *listener);

/* Connects to the controller: by its socket if it is on this machine, or else by the network.
 * Nothing blocks the loop, and on_open or on_close comes within the site's time-out. The link
 * closes when another controller takes over. */
struct link *link_connect(uv_loop_t *loop, const Site *site, const struct link_handlers *handlers,
                          void *arg);

/* Takes over a non-blocking socket that leads to a child of this process, which sends reports. */
struct link *link_adopt(uv_loop_t *loop, int fd, const struct link_handlers *handlers, void *arg);

/* Queues a frame. Frames queued in one turn of the loop leave in one write. While much is queued
 * for a peer that is not trusted, the link reads nothing more from it. */
void link_send(struct link *link, enum frame_kind kind, uint32_t tag,
               const ProtobufCMessage *message);

/* The same, for a body that is already packed. */
void link_send_packed(struct link *link, enum frame_kind kind, uint32_t tag, const void *body,
                      size_t length);

/* The same, for a whole frame, which may act for a user. */
void link_send_frame(struct link *link, const struct frame *frame);

/* Queues a Reply that only refuses. */
void link_send_refusal(struct link *link, uint32_t tag, Status status, const char *detail);

/* How many bytes are queued and not yet written. */
size_t link_backlog(const struct link *link);

/* Writes what is queued, then closes. No more frames are delivered. */
void link_close(struct link *link);

struct identity link_peer(const struct link *link);

/* As text, for the caller to free; NULL for a Unix socket. */
char *link_peer_address(const struct link *link);

/* Whether the peer is root, or the user of the controller or of the agents. */
bool link_peer_is_trusted(const struct link *link);

bool link_is_remote(const struct link *link);

void link_set_data(struct link *link, void *data);
void *link_data(const struct link *link);
