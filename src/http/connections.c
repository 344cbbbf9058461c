#include "http/connections.h"

#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

#include "util/log.h"

static void identify(int socket, struct http_peer *peer)
{
    struct sockaddr_storage address = {0};
    struct ucred user;
    socklen_t length = sizeof address, user_length = sizeof user;
    char host[sizeof peer->name - sizeof "[]:65535"] = "", port[sizeof "65535"] = "";
    if (getpeername(socket, (struct sockaddr *)&address, &length) == 0 &&
        address.ss_family == AF_UNIX &&
        getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &user, &user_length) == 0) {
        *peer = (struct http_peer){.is_local = true, .uid = user.uid, .gid = user.gid};
        g_snprintf(peer->name, sizeof peer->name, "unix:pid=%d", user.pid);
        return;
    }
    (void)getnameinfo((struct sockaddr *)&address, length, host, sizeof host, port, sizeof port,
                      NI_NUMERICHOST | NI_NUMERICSERV);
    g_snprintf(peer->name, sizeof peer->name, "[%s]:%s", host, port);
}

static void cut(GQueue *connections, struct connection *connection, const char *cause)
{
    log_debug("HTTP client %s is cut off: %s", connection->peer.name, cause);
    shutdown(connection->socket, SHUT_RDWR);
    g_queue_unlink(connections, &connection->link);
    connection->is_cut = true;
}

/* One user of the socket, or one address. */
static bool is_same_client(const struct http_peer *one, const struct http_peer *other)
{
    return one->is_local ? one->uid == other->uid
                         : !strncmp(one->name, other->name, strcspn(one->name, "]") + 1);
}

/* A client that holds half of all connections makes room among its own. */
static void make_room(GQueue *connections, const struct http_peer *newcomer)
{
    struct connection *oldest = NULL, *own_oldest = NULL;
    unsigned own = 0;
    for (GList *at = connections->tail; at; at = at->prev) {
        struct connection *connection = at->data;
        bool is_own = is_same_client(newcomer, &connection->peer);
        own += is_own;
        oldest = connection->deadline ? connection : oldest;
        own_oldest = connection->deadline && is_own ? connection : own_oldest;
    }
    if (own >= MAX_CONNECTIONS / 2 && own_oldest)
        oldest = own_oldest;
    if (oldest)
        cut(connections, oldest, "there are too many");
}

struct connection *connections_add(GQueue *connections, int socket)
{
    struct connection *connection = g_new0(struct connection, 1);
    connection->link.data = connection;
    connection->socket = socket;
    identify(socket, &connection->peer);
    if (connections->length >= MAX_CONNECTIONS)
        make_room(connections, &connection->peer);
    g_queue_push_tail_link(connections, &connection->link);
    connections_await(connections, connection, 0);
    return connection;
}

void connections_remove(GQueue *connections, struct connection *connection)
{
    if (!connection->is_cut)
        g_queue_unlink(connections, &connection->link);
    g_free(connection);
}

void connections_await(GQueue *connections, struct connection *connection, uint64_t bytes)
{
    if (connection->is_cut)
        return;
    int64_t seconds = STAGE_SECONDS + (int64_t)(bytes / LEAST_BYTES_PER_SECOND);
    connection->deadline = g_get_monotonic_time() + seconds * G_USEC_PER_SEC;
    g_queue_unlink(connections, &connection->link);
    g_queue_push_tail_link(connections, &connection->link);
}

void connections_cut_late(GQueue *connections)
{
    int64_t now = g_get_monotonic_time();
    for (GList *at = connections->head, *next; at; at = next) {
        struct connection *connection = at->data;
        next = at->next;
        if (connection->deadline && connection->deadline < now)
            cut(connections, connection, "it is too slow");
    }
}
