/* Connections between machines: TCP, then TLS 1.3 with a key that travels in a MUNGE credential.
 *
 *   client                                        server
 *   FRAME_CREDENTIAL, ClientHello          ->
 *                                          <-     empty FRAME_CREDENTIAL, ServerHello ... Finished
 *   Finished, frames                       ->                       (or a FRAME_REFUSAL)
 *
 * Only the controller's user can read the credential, so the key proves the server to the client,
 * and MUNGE names the client to the server. Errors are STATUS_ERRORs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/cluster.pb-c.h"
#include "proto/channel.h"

/* Whether the site says where its controller is on the network. */
bool remote_is_possible(const Site *site);

/* Not where the controller has its own socket. If that refuses, the controller is restarting; its
 * port might answer a moment later, and ask for MUNGE on a machine that has no need of it. */
bool remote_is_useful(const Site *site);

/* When something that starts now has used up the site's time-out. */
gint64 remote_deadline(const Site *site);

/* A non-blocking TCP socket, or -1. Probes end a connection whose machine has vanished. */
int remote_open_socket(int family);

/* Has that happen after six of the site's time-outs. While data is unsent, it can only if the peer
 * always reads. */
void remote_watch_closely(int fd, const Site *site, bool peer_always_reads);

/* A socket that listens on every IPv4 and IPv6 address, or -1. */
int remote_listen(uint32_t port, GError **error);

/* Closes it, and frees its port even if a child that is being started still has a copy. */
void remote_stop_listening(int fd);

/* These block, in MUNGE and on the network. The error is UNREACHABLE if a retry may help. */

/* Connects to the controller that leads, and proves each end to the other. */
Channel *remote_connect(const Site *site, gint64 deadline, GError **error);

/* Whether this machine's munged gives credentials. */
bool remote_check_munge(const char *munge_socket, GError **error);

/* The proof alone, on a connection from seek_leader. It returns the channel, or destroys it. */
Channel *remote_secure(Channel *channel, const Site *site, gint64 deadline, GError **error);

struct remote_host {
    char *munge_socket;
    bool leads; /* what a seeker is told */
};

/* The server's half, on a new connection. It sets channel->peer. For a peer that was only seeking,
 * it is false with no error. */
bool remote_accept(Channel *channel, const struct remote_host *host, gint64 deadline,
                   GError **error);
