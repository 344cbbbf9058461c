#include "proto/local.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "proto/status.h"
#include "proto/trust.h"

static bool fail_at(const char *path, GError **error)
{
    /* Every command on a machine with no daemon comes here, and g_strerror would load tables. */
    return refuse(error, STATUS__UNREACHABLE, "%s: %s", path, strerror(errno));
}

static bool check_private_dir(const char *dir, GError **error)
{
    struct stat status;
    if (lstat(dir, &status) < 0)
        return fail_at(dir, error);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() || (status.st_mode & 077))
        return refuse(
            error, STATUS__NOT_AUTHENTIC,
            "%s must be a directory of uid %u with mode 0700, and has uid %u and mode %04o", dir,
            geteuid(), status.st_uid, status.st_mode & 07777);
    return true;
}

static bool make_address(struct sockaddr_un *address, const char *path)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    return g_strlcpy(address->sun_path, path, sizeof address->sun_path) < sizeof address->sun_path;
}

static int apply(int fd, const struct sockaddr_un *address, bool binds)
{
    const struct sockaddr *generic = (const struct sockaddr *)address;
    return binds ? bind(fd, generic, sizeof *address) : connect(fd, generic, sizeof *address);
}

/* A path that is too long for an address is reached through a descriptor of its directory. */
static int bind_or_connect(int fd, const char *path, bool binds)
{
    struct sockaddr_un address;
    if (make_address(&address, path))
        return apply(fd, &address, binds);
    g_autofree char *dir_path = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    int dir = open(dir_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (dir < 0)
        return -1;
    g_autofree char *short_path = g_strdup_printf("/proc/self/fd/%d/%s", dir, name);
    errno = ENAMETOOLONG;
    int result = make_address(&address, short_path) ? apply(fd, &address, binds) : -1;
    close(dir);
    return result;
}

static int open_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
}

static bool publish(int fd, const char *path, mode_t mode)
{
    g_autofree char *draft = g_strconcat(path, ".new", NULL);
    unlink(draft);
    return bind_or_connect(fd, draft, true) == 0 &&
           fchmodat(AT_FDCWD, draft, mode, AT_SYMLINK_NOFOLLOW) == 0 &&
           listen(fd, SOMAXCONN) == 0 && rename(draft, path) == 0;
}

int local_listen(const Site *site, const char *path, GError **error)
{
    g_autofree char *dir = g_path_get_dirname(path);
    if (site->personal && !check_private_dir(dir, error))
        return -1;
    int fd = open_socket();
    if (fd >= 0 && publish(fd, path, site->personal ? 0600 : 0666))
        return fd;
    fail_at(path, error);
    g_prefix_error(error, "cannot listen on ");
    if (fd >= 0)
        close(fd);
    return -1;
}

bool local_identify_peer(Channel *channel, GError **error)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (getsockopt(channel->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return refuse(error, STATUS__NOT_AUTHENTIC, "cannot identify the peer: %s",
                      g_strerror(errno));
    channel->peer = (struct identity){peer.uid, peer.gid};
    return true;
}

static bool check_server(Channel *channel, const Site *site, const char *path, GError **error)
{
    if (!local_identify_peer(channel, error))
        return false;
    channel->peer_is_trusted = trust_site_includes(site, channel->peer.uid);
    return channel->peer_is_trusted ||
           refuse(error, STATUS__NOT_AUTHENTIC,
                  "%s is served by uid %u, which is not a user of this cluster's daemons", path,
                  channel->peer.uid);
}

Channel *local_connect(const Site *site, const char *name, GError **error)
{
    if (site->personal && !check_private_dir(site->run_dir, error))
        return NULL;
    g_autofree char *path = g_strconcat(site->run_dir, "/", name, NULL);
    int fd = open_socket();
    g_autoptr(Channel) channel = fd < 0 ? NULL : channel_create(fd, FRAME_BIT(FRAME_REPLY));
    if (!channel || bind_or_connect(fd, path, false) < 0) {
        fail_at(path, error);
        return NULL;
    }
    if (site->failover && !strcmp(name, CONTROLLER_SOCKET))
        channel->rank = site_rank_here(site);
    return check_server(channel, site, path, error) ? g_steal_pointer(&channel) : NULL;
}

bool local_exists(const Site *site, const char *name)
{
    g_autofree char *path = g_strconcat(site->run_dir, "/", name, NULL);
    return access(path, F_OK) == 0;
}
