#include "craned/container/packet.h"

#include <string.h>
#include <sys/socket.h>

union control {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int) * PACKET_MAX_FDS)];
};

bool packet_send(int socket, const void *bytes, size_t size, struct packet_fds fds)
{
    size_t fd_bytes = fds.count * sizeof(int);
    union control control = {.room = {0}};
    control.header.cmsg_len = CMSG_LEN(fd_bytes);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.room + CMSG_LEN(0), fds.items, fd_bytes);
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = fds.count ? CMSG_SPACE(fd_bytes) : 0};
    return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)size;
}

ssize_t packet_receive(int socket, void *bytes, size_t size, struct packet_fds *fds)
{
    union control control = {.room = {0}};
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = CMSG_LEN(sizeof fds->items)};
    ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
    *fds = (struct packet_fds){.items = {-1, -1, -1}};
    if (got > 0 && message.msg_controllen >= CMSG_LEN(0) &&
        control.header.cmsg_type == SCM_RIGHTS) {
        fds->count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
        memcpy(fds->items, control.room + CMSG_LEN(0), fds->count * sizeof(int));
    }
    return got;
}
