/* One message on a Unix socket, with up to three descriptors. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define PACKET_MAX_FDS 3

struct packet_fds {
    int items[PACKET_MAX_FDS];
    size_t count;
};

bool packet_send(int socket, const void *bytes, size_t size, struct packet_fds fds);

/* As recv(2). The descriptors are closed on exec. */
ssize_t packet_receive(int socket, void *bytes, size_t size, struct packet_fds *fds);
