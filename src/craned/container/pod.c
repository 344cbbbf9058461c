#include "craned/container/pod.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "craned/container/pod.pb-c.h"
#include "craned/step/wire.h"

#define DETACH_PATIENCE_MS 10000

/* The keeper keeps every signal blocked. */
static int spawn_keeper(const char *program, int link, int door)
{
    link = fcntl(link, F_DUPFD, POD_DOOR_FD + 1);
    door = fcntl(door, F_DUPFD, POD_DOOR_FD + 1);
    if (dup2(link, POD_LINK_FD) < 0 || dup2(door, POD_DOOR_FD) < 0 || setsid() < 0)
        return errno;
    closefrom(POD_DOOR_FD + 1);
    return posix_spawn(NULL, program, NULL, NULL, (char *[]){(char *)program, NULL}, environ);
}

/* The supervisor adopts no orphan meanwhile. */
static bool detach_keeper(const char *program, int link, int door)
{
    int status = 0;
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    pid_t parent = fork();
    if (parent == 0)
        _exit(spawn_keeper(program, link, door));
    if (parent > 0 && waitpid(parent, &status, 0) == parent)
        errno = WEXITSTATUS(status);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return parent > 0 && !status;
}

static bool give_order(struct pod *pod, ProtobufCBinaryData packed)
{
    PodOrder *order = pod_order__unpack(NULL, packed.len, packed.data);
    if (!order)
        return false;
    pod->has_network = order->network;
    bool sent = wire_send(pod->link, &order->base);
    pod_order__free_unpacked(order, NULL);
    return sent;
}

static void release(struct pod *pod)
{
    int code = errno;
    if (pod->is_open) {
        close(pod->door);
        close(pod->link);
    }
    pod->is_open = false;
    errno = code;
}

static bool start_keeper(struct pod *pod, const char *program)
{
    int links[2], doors[2] = {-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, links) < 0)
        return false;
    bool started = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, doors) == 0 &&
                   detach_keeper(program, links[1], doors[1]);
    *pod = (struct pod){.is_open = true, .link = links[0], .door = doors[0]};
    release(&(struct pod){.is_open = true, .link = links[1], .door = doors[1]});
    if (!started)
        release(pod);
    return started;
}

/* Loading libcurl takes a keeper 10 ms, so after one container the next one's waits ready. */
static struct pod spare;
static char spare_program[PATH_MAX];

bool pod_open(struct pod *pod, const char *program, ProtobufCBinaryData order)
{
    snprintf(spare_program, sizeof spare_program, "%s", program);
    *pod = spare;
    spare.is_open = false;
    if (pod->is_open && give_order(pod, order))
        return true;
    release(pod);
    return start_keeper(pod, program) && give_order(pod, order);
}

void pod_close(struct pod *pod)
{
    if (!pod->is_open)
        return;
    shutdown(pod->door, SHUT_RDWR);
    shutdown(pod->link, SHUT_WR);
    if (pod->has_network)
        poll(&(struct pollfd){.fd = pod->link}, 1, DETACH_PATIENCE_MS);
    release(pod);
    start_keeper(&spare, spare_program);
}

/* A supervisor cannot go on in the wrong network. */
int pod_visit_network(int network)
{
    if (network < 0)
        return -1;
    int home = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC);
    if (home < 0 || setns(network, CLONE_NEWNET) < 0)
        abort();
    return home;
}

void pod_leave_network(int home)
{
    int code = errno;
    if (home >= 0 && (setns(home, CLONE_NEWNET) < 0 || close(home) < 0))
        abort();
    errno = code;
}
