#include "contribs/scow/peers.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/tcp.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"

enum {
    MAPPED_BYTES = 12 /* that come before an IPv4 address in its IPv6 form */
};

/* Every address here is in IPv6's form. */
struct network {
    struct in6_addr address;
    unsigned bits;
};

struct endpoint {
    struct in6_addr address;
    uint16_t port; /* in network order */
    uint32_t interface;
};

struct peers {
    GHashTable *uids;
    GArray *networks;
};

Peers *peers_create(void)
{
    Peers *peers = g_new(Peers, 1);
    *peers =
        (Peers){g_hash_table_new(NULL, NULL), g_array_new(false, false, sizeof(struct network))};
    return peers;
}

void peers_destroy(Peers *peers)
{
    g_hash_table_unref(peers->uids);
    g_array_unref(peers->networks);
    g_free(peers);
}

static struct in6_addr map(struct in_addr old)
{
    struct in6_addr address = {.s6_addr = {[MAPPED_BYTES - 2] = 0xff, 0xff}};
    memcpy(address.s6_addr + MAPPED_BYTES, &old, sizeof old);
    return address;
}

static bool admit_user(Peers *peers, char *name, GError **error)
{
    const struct passwd *user = getpwnam(name);
    guint64 uid = user ? user->pw_uid : 0;
    if (!user && !g_ascii_string_to_unsigned(name, 10, 0, UINT32_MAX - 1, &uid, NULL))
        return fail(error, "there is no user named %s", name);
    g_hash_table_add(peers->uids, GUINT_TO_POINTER(uid));
    return true;
}

static bool admit_network(Peers *peers, char *text, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    struct network network;
    struct in_addr old;
    bool is_old = inet_pton(AF_INET, parts[0], &old) == 1;
    guint64 most = is_old ? 32 : 128, bits = most;
    if (is_old)
        network.address = map(old);
    if ((!is_old && inet_pton(AF_INET6, parts[0], &network.address) != 1) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, most, &bits, NULL)))
        return fail(error, "%s is not ADDRESS or ADDRESS/BITS", text);
    network.bits = (unsigned)(128 - most + bits);
    g_array_append_val(peers->networks, network);
    return true;
}

static bool admit_each(Peers *peers, const char *list, bool (*admit)(Peers *, char *, GError **),
                       GError **error)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    for (char **item = items; *item; item++) {
        if (*g_strstrip(*item) && !admit(peers, *item, error))
            return false;
    }
    return true;
}

bool peers_admit_users(Peers *peers, const char *list, GError **error)
{
    return admit_each(peers, list, admit_user, error);
}

bool peers_admit_networks(Peers *peers, const char *list, GError **error)
{
    return admit_each(peers, list, admit_network, error);
}

static bool is_within(const struct in6_addr *address, const struct network *network)
{
    for (unsigned bit = 0; bit < network->bits; bit++) {
        if ((address->s6_addr[bit / 8] ^ network->address.s6_addr[bit / 8]) & 0x80 >> bit % 8)
            return false;
    }
    return true;
}

static bool read_endpoint(const struct sockaddr *name, struct endpoint *endpoint)
{
    const struct sockaddr_in *old = (const void *)name;
    const struct sockaddr_in6 *new = (const void *)name;
    if (name && name->sa_family == AF_INET)
        *endpoint = (struct endpoint){map(old->sin_addr), old->sin_port, 0};
    else if (name && name->sa_family == AF_INET6)
        *endpoint = (struct endpoint){new->sin6_addr, new->sin6_port, new->sin6_scope_id};
    else
        return false;
    return true;
}

static bool find_endpoints(int fd, struct endpoint *here, struct endpoint *there)
{
    struct sockaddr_in6 own = {0}, other = {0};
    return getsockname(fd, (struct sockaddr *)&own, &(socklen_t){sizeof own}) == 0 &&
           getpeername(fd, (struct sockaddr *)&other, &(socklen_t){sizeof other}) == 0 &&
           read_endpoint((struct sockaddr *)&own, here) &&
           read_endpoint((struct sockaddr *)&other, there);
}

/* When in doubt it is, since its socket must then be found. */
static bool is_of_this_machine(const struct in6_addr *address)
{
    struct network loopback = {map((struct in_addr){htonl(INADDR_LOOPBACK)}), MAPPED_BYTES * 8 + 8};
    struct ifaddrs *all;
    if (is_within(address, &loopback) || getifaddrs(&all) < 0)
        return true;
    bool found = false;
    struct endpoint own;
    for (const struct ifaddrs *one = all; one && !found; one = one->ifa_next)
        found = read_endpoint(one->ifa_addr, &own) && IN6_ARE_ADDR_EQUAL(&own.address, address);
    freeifaddrs(all);
    return found;
}

static struct inet_diag_req_v2 describe_socket(struct endpoint from, struct endpoint to)
{
    size_t skipped = IN6_IS_ADDR_V4MAPPED(&from.address) ? MAPPED_BYTES : 0;
    struct inet_diag_req_v2 wanted = {
        .sdiag_family = skipped ? AF_INET : AF_INET6,
        .sdiag_protocol = IPPROTO_TCP,
        .idiag_states = 1 << TCP_ESTABLISHED,
        .id = {from.port, to.port, .idiag_if = from.interface,
               .idiag_cookie = {INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE}},
    };
    memcpy(wanted.id.idiag_src, from.address.s6_addr + skipped, sizeof from.address - skipped);
    memcpy(wanted.id.idiag_dst, to.address.s6_addr + skipped, sizeof to.address - skipped);
    return wanted;
}

/* The kernel names root as the owner of a socket that its process has closed, and falls back on one
 * that listens on the same port. So only an open and connected one counts. */
static bool find_owner(struct endpoint from, struct endpoint to, uid_t *owner)
{
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 wanted;
    } query = {{sizeof query, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0}, describe_socket(from, to)};
    struct {
        struct nlmsghdr header;
        struct inet_diag_msg found;
    } reply = {0};
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return false;
    bool is_told = send(kernel, &query, sizeof query, 0) == sizeof query &&
                   recv(kernel, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply;
    close(kernel);
    *owner = reply.found.idiag_uid;
    return is_told && reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY &&
           reply.found.idiag_state == TCP_ESTABLISHED && reply.found.idiag_inode;
}

static char *screen_user(const Peers *peers, struct endpoint here, struct endpoint there)
{
    uid_t uid;
    if (!find_owner(there, here, &uid))
        return g_strdup("the caller is on this machine, and its user cannot be found");
    if (uid == 0 || uid == geteuid() || g_hash_table_contains(peers->uids, GUINT_TO_POINTER(uid)))
        return NULL;
    return g_strdup_printf("uid %u is not among ScowUsers", uid);
}

static char *screen_address(const Peers *peers, const struct in6_addr *address)
{
    for (guint i = 0; i < peers->networks->len; i++) {
        if (is_within(address, &g_array_index(peers->networks, struct network, i)))
            return NULL;
    }
    char text[INET6_ADDRSTRLEN] = "";
    if (IN6_IS_ADDR_V4MAPPED(address))
        inet_ntop(AF_INET, address->s6_addr + MAPPED_BYTES, text, sizeof text);
    else
        inet_ntop(AF_INET6, address, text, sizeof text);
    return g_strdup_printf("%s is not among ScowNetworks", text);
}

char *peers_screen(const Peers *peers, int fd)
{
    struct endpoint here, there;
    if (!find_endpoints(fd, &here, &there))
        return g_strdup("the caller has gone");
    return is_of_this_machine(&there.address) ? screen_user(peers, here, there)
                                              : screen_address(peers, &there.address);
}
