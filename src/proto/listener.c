/* Accepts connections, learns who each peer is, and bounds what one user can hold.
 * The listener is freed once its handles and the last of its links have closed. */
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "proto/greeter.h"
#include "proto/link_private.h"
#include "proto/local.h"
#include "proto/remote.h"
#include "proto/status.h"
#include "proto/trust.h"
#include "util/log.h"

enum {
    MAX_LINKS_PER_USER = 4096,
    /* One user gets at most this fraction of the process's descriptors from each listener. */
    DESCRIPTOR_SHARES = 4,
    REST_MS = 1000,
    ACCEPTS_PER_TURN = 32,
};

struct listener {
    const Site *site;
    struct trust trust;
    const struct link_handlers *handlers;
    void *arg;
    int fd;
    struct greeter *greeter; /* only for the network */
    bool (*leads)(void *arg);
    GHashTable *links;
    GHashTable *quotas; /* by uid, for users who have links */
    unsigned max_links_per_user;
    uv_poll_t poll;
    uv_timer_t rest;
};

static unsigned find_max_links_per_user(void)
{
    struct rlimit files = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return (unsigned)MIN(files.rlim_cur / DESCRIPTOR_SHARES, MAX_LINKS_PER_USER);
}

struct listener *listener_create(uv_loop_t *loop, const Site *site,
                                 const struct link_handlers *handlers, void *arg)
{
    struct listener *listener = g_rc_box_new(struct listener);
    *listener = (struct listener){
        .site = site,
        .trust = trust_resolve(site),
        .handlers = handlers,
        .arg = arg,
        .fd = -1,
        .links = g_hash_table_new(NULL, NULL),
        .quotas = g_hash_table_new_full(NULL, NULL, NULL, g_free),
        .max_links_per_user = find_max_links_per_user(),
    };
    uv_timer_init(loop, &listener->rest);
    listener->rest.data = listener;
    return listener;
}

static void clear(void *memory)
{
    struct listener *listener = memory;
    g_hash_table_destroy(listener->links);
    g_hash_table_destroy(listener->quotas);
}

static void on_handle_closed(uv_handle_t *handle)
{
    g_rc_box_release_full(handle->data, clear);
}

void listener_destroy(struct listener *listener)
{
    if (!listener)
        return;
    greeter_destroy(listener->greeter);
    GHashTableIter links;
    g_hash_table_iter_init(&links, listener->links);
    for (void *link; g_hash_table_iter_next(&links, &link, NULL);)
        link_close(link);
    uv_close((uv_handle_t *)&listener->rest, on_handle_closed);
    if (listener->fd < 0)
        return;
    uv_close((uv_handle_t *)&listener->poll, on_handle_closed);
    remote_stop_listening(listener->fd);
}

static void on_link_gone(struct link *link, void *arg)
{
    struct listener *listener = arg;
    void *user = GUINT_TO_POINTER(link_peer(link).uid);
    struct link_quota *quota = g_hash_table_lookup(listener->quotas, user);
    if (quota && --quota->links == 0)
        g_hash_table_remove(listener->quotas, user);
    g_hash_table_remove(listener->links, link);
    g_rc_box_release_full(listener, clear);
}

static struct link_quota *take_quota(struct listener *listener, uid_t uid)
{
    struct link_quota *quota = g_hash_table_lookup(listener->quotas, GUINT_TO_POINTER(uid));
    if (!quota) {
        quota = g_new0(struct link_quota, 1);
        g_hash_table_insert(listener->quotas, GUINT_TO_POINTER(uid), quota);
    }
    quota->links++;
    return quota;
}

static bool check_admissible(const struct listener *listener, const Channel *channel,
                             GError **error)
{
    uid_t uid = channel->peer.uid;
    if (listener->trust.personal && !channel->peer_is_trusted)
        return refuse(error, STATUS__NOT_AUTHENTIC, "this personal cluster serves only uid %u",
                      listener->trust.self);
    const struct link_quota *quota = g_hash_table_lookup(listener->quotas, GUINT_TO_POINTER(uid));
    if (quota && quota->links >= listener->max_links_per_user)
        return refuse(error, STATUS__UNREACHABLE, "uid %u already has %u connections, the limit",
                      uid, quota->links);
    return true;
}

static void admit(Channel *channel, void *arg)
{
    struct listener *listener = arg;
    g_autoptr(GError) error = NULL;
    channel->peer_is_trusted = trust_includes(&listener->trust, channel->peer.uid);
    if (!check_admissible(listener, channel, &error)) {
        channel_queue_refusal(channel, error);
        channel_flush(channel, NULL);
        channel_destroy(channel);
        return;
    }
    struct link_owner owner = {.on_gone = on_link_gone, .arg = g_rc_box_acquire(listener)};
    if (channel->peer_is_trusted)
        channel->kinds |= FRAME_BIT(FRAME_REPORT);
    else
        owner.quota = take_quota(listener, channel->peer.uid);
    struct link *link = link_create(listener->rest.loop, listener->handlers, listener->arg);
    link_set_owner(link, owner);
    g_hash_table_add(listener->links, link);
    link_open(link, channel);
}

static void on_connection(uv_poll_t *handle, int status, int events);

static void on_rested(uv_timer_t *handle)
{
    struct listener *listener = handle->data;
    uv_poll_start(&listener->poll, UV_READABLE, on_connection);
}

/* Out of descriptors or memory, the socket stays readable, and the loop would spin. */
static void rest(struct listener *listener)
{
    log_error("cannot accept connections: %s", g_strerror(errno));
    uv_poll_stop(&listener->poll);
    uv_timer_start(&listener->rest, on_rested, REST_MS, 0);
}

static bool accept_one(struct listener *listener)
{
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    int fd =
        accept4(listener->fd, (struct sockaddr *)&address, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd < 0) {
        if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM)
            rest(listener);
        return false;
    }
    Channel *channel = channel_create(fd, FRAME_BIT(FRAME_REQUEST));
    if (listener->greeter)
        greeter_greet(listener->greeter, channel, &address,
                      !listener->leads || listener->leads(listener->arg));
    else if (local_identify_peer(channel, NULL))
        admit(channel, listener);
    else
        channel_destroy(channel);
    return true;
}

/* With one in each turn, a newcomer would wait a turn for each of another user's connections. */
static void on_connection(uv_poll_t *handle, int status G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
    for (int count = 0; count < ACCEPTS_PER_TURN && accept_one(handle->data); count++)
        ;
}

static bool watch(struct listener *listener, int fd, GError **error)
{
    if (fd < 0)
        return false;
    int code = uv_poll_init(listener->rest.loop, &listener->poll, fd);
    if (code < 0) {
        close(fd);
        return refuse(error, STATUS__UNREACHABLE, "cannot listen: %s", uv_strerror(code));
    }
    listener->fd = fd;
    listener->poll.data = g_rc_box_acquire(listener);
    uv_poll_start(&listener->poll, UV_READABLE, on_connection);
    return true;
}

bool listener_bind_local(struct listener *listener, const char *path, GError **error)
{
    return watch(listener, local_listen(listener->site, path, error), error);
}

struct listener *listener_create_local(uv_loop_t *loop, const Site *site, const char *path,
                                       const struct link_handlers *handlers, void *arg,
                                       GError **error)
{
    struct listener *listener = listener_create(loop, site, handlers, arg);
    if (!listener_bind_local(listener, path, error))
        g_clear_pointer(&listener, listener_destroy);
    return listener;
}

struct listener *listener_create_remote(uv_loop_t *loop, const Site *site,
                                        const struct link_handlers *handlers, void *arg,
                                        GError **error)
{
    struct listener *listener = listener_create(loop, site, handlers, arg);
    listener->greeter = greeter_create(loop, site, admit, listener);
    if (!watch(listener, remote_listen(site->port, error), error))
        g_clear_pointer(&listener, listener_destroy);
    return listener;
}

void listener_answer_seekers(struct listener *listener, bool (*leads)(void *arg))
{
    listener->leads = leads;
}
