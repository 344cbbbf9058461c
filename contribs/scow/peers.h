/* Who may call. The portal sends no credentials, so a peer on this machine is known by the owner of
 * its socket, and any other by its address. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct peers Peers;

/* It admits root and this process's user. */
Peers *peers_create(void);
void peers_destroy(Peers *peers);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Peers, peers_destroy)

/* Each takes a list with commas: of names or uids, and of ADDRESS or ADDRESS/BITS. */
bool peers_admit_users(Peers *peers, const char *list, GError **error);
bool peers_admit_networks(Peers *peers, const char *list, GError **error);

/* Why the peer of this TCP connection is refused, for the caller to free; or NULL. */
char *peers_screen(const Peers *peers, int fd);
