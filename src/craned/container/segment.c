#include "craned/container/segment.h"

#include <arpa/inet.h>
#include <net/if.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

#include "craned/container/tool.h"
#include "util/error.h"

#define VXLAN_PORT "7819"
#define HASHED_IDS (1u << 23) /* the upper half of VXLAN's, for accounts that have no id */

/* Nodes that share a machine share their range, and the record of what is taken. */
const char segment_usual_config[] =
    "{\"cniVersion\": \"0.4.0\", \"name\": \"{bridge}\", \"type\": \"bridge\","
    " \"bridge\": \"{bridge}\", \"mtu\": 1450,"
    " \"ipam\": {\"type\": \"host-local\", \"dataDir\": \"/run/crane-networks\", \"ranges\": [[{"
    "  \"subnet\": \"10.0.0.0/8\", \"rangeStart\": \"10.{node}.2\", \"rangeEnd\": \"10.{node}.254\""
    " }]]}}";

static char *name_device(Arena *arena, const PodNetwork *network, const char *prefix)
{
    g_autofree char *digest =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, network->segment, -1);
    return arena_printf(arena, "%s%.12s", prefix, digest);
}

static uint32_t number_segment(const PodNetwork *network)
{
    return network->account_id ? network->account_id
                               : HASHED_IDS + g_str_hash(network->segment) % HASHED_IDS;
}

static bool resolve(const char *host, struct sockaddr_in *address, GError **error)
{
    struct addrinfo *found;
    int problem = getaddrinfo(host, NULL, &(struct addrinfo){.ai_family = AF_INET}, &found);
    if (problem)
        return fail(error, "an account's network needs an IPv4 address for %s: %s", host,
                    gai_strerror(problem));
    memcpy(address, found->ai_addr, sizeof *address);
    freeaddrinfo(found);
    return true;
}

char *segment_fill_in(Arena *arena, const PodNetwork *network, const char *config, GError **error)
{
    struct sockaddr_in own = {0};
    if (strstr(config, "{node}") && !resolve(network->node_address, &own, error))
        return NULL;
    const uint8_t *bytes = (const uint8_t *)&own.sin_addr;
    g_autoptr(GString) text = g_string_new(config);
    g_string_replace(text, "{node}", arena_printf(arena, "%u.%u", bytes[2], bytes[3]), 0);
    g_string_replace(text, "{bridge}", name_device(arena, network, "crb"), 0);
    g_string_replace(text, "{account_id}", arena_printf(arena, "%u", number_segment(network)), 0);
    return arena_strdup(arena, text->str);
}

static bool run_batch(Arena *arena, const char *program, const char *lines, GError **error)
{
    return tool_run(arena, (char *[]){(char *)program, "-force", "-batch", "-", NULL},
                    (char *[]){NULL}, lines, &(const char *){NULL}, error);
}

/* Another keeper may be making the same one. */
static bool provide_device(Arena *arena, const char *name, const char *kind, const char *settings,
                           GError **error)
{
    if (if_nametoindex(name))
        return true;
    g_autoptr(GError) cause = NULL;
    const char *lines = arena_printf(arena,
                                     "link add name %s %s\nlink set dev %s addrgenmode none\n"
                                     "link set dev %s %s up\n",
                                     name, kind, name, name, settings);
    return run_batch(arena, "ip", lines, &cause) || if_nametoindex(name) ||
           fail(error, "%s", cause->message);
}

static bool is_this_machine(const struct sockaddr_in *address)
{
    int probe = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    struct sockaddr_in own = {0}, there = *address;
    there.sin_port = htons(1); /* nothing is sent: this only chooses a route */
    bool is_routed = connect(probe, &there, sizeof there) == 0 &&
                     getsockname(probe, &own, &(socklen_t){sizeof own}) == 0;
    close(probe);
    return is_routed && (own.sin_addr.s_addr == there.sin_addr.s_addr ||
                         ntohl(own.sin_addr.s_addr) == INADDR_LOOPBACK);
}

/* Broadcasts go to each peer, and the rest to wherever the address was last heard from. */
static bool list_peers(const PodNetwork *network, const char *tunnel, GString *lines,
                       GError **error)
{
    for (size_t i = 0; i < network->n_peers; i++) {
        struct sockaddr_in peer;
        if (!resolve(network->peers[i], &peer, error))
            return false;
        if (!is_this_machine(&peer))
            g_string_append_printf(lines, "fdb append 00:00:00:00:00:00 dev %s dst %s\n", tunnel,
                                   inet_ntoa(peer.sin_addr));
    }
    return true;
}

bool segment_provide(Arena *arena, const PodNetwork *network, GError **error)
{
    const char *bridge = name_device(arena, network, "crb");
    const char *tunnel = name_device(arena, network, "crx");
    g_autoptr(GString) peers = g_string_new(NULL);
    if (!provide_device(arena, bridge, "arp off type bridge", "", error) ||
        !list_peers(network, tunnel, peers, error))
        return false;
    const char *kind = arena_printf(arena, "mtu 1450 type vxlan id %u dstport " VXLAN_PORT,
                                    number_segment(network));
    return !peers->len ||
           (provide_device(arena, tunnel, kind, arena_printf(arena, "master %s", bridge), error) &&
            run_batch(arena, "bridge", peers->str, error));
}
