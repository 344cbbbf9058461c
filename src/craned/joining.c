#include "craned/joining.h"

#include <inttypes.h>
#include <pwd.h>
#include <string.h>

#include "client/client.h"
#include "craned/agent/conf_cache.h"
#include "craned/agent/machine.h"
#include "model/site.h"
#include "proto/status.h"
#include "util/error.h"
#include "util/topology.h"

#define PATIENCE_US (60 * G_TIME_SPAN_SECOND)
#define PAUSE_US G_TIME_SPAN_SECOND

static bool may_pass(const GError *error)
{
    return g_error_matches(error, STATUS_ERROR, STATUS__UNREACHABLE);
}

static bool fetch_from(const Site *site, const char *dir, GError **error)
{
    CraneClient *client = crane_client_create(site);
    const ConfigFiles *files = crane_get_config_files(client, error);
    bool fetched = files && conf_cache_store(dir, files->files, files->n_files, error);
    crane_client_destroy(client);
    return fetched;
}

/* Only the controller's user can read the key of a connection, and no file says yet who that is. */
static bool fetch_as_any(Site *site, const char *dir, GError **error)
{
    Site guess = *site;
    guess.controller_user = "slurm";
    return (!*site->controller_user && getpwnam(guess.controller_user) &&
            fetch_from(&guess, dir, NULL)) ||
           fetch_from(site, dir, error);
}

char *joining_fetch_files(Arena *arena, const struct daemon_options *options, const char *usual_dir,
                          server_reader *read_server, GError **error)
{
    char *dir = options->dir ? arena_printf(arena, "%s/conf", options->dir)
                             : arena_strdup(arena, usual_dir);
    g_auto(GStrv) servers = g_strsplit(options->conf_server, ",", -1);
    gint64 deadline = g_get_monotonic_time() + PATIENCE_US;
    for (char **server = servers;; server = *server && server[1] ? server + 1 : servers) {
        Site *site = read_server(arena, *server ? *server : "", error);
        g_autoptr(GError) cause = NULL;
        if (!site || fetch_as_any(site, dir, &cause))
            return site ? dir : NULL;
        if (!may_pass(cause) || g_get_monotonic_time() > deadline) {
            g_propagate_prefixed_error(error, g_steal_pointer(&cause),
                                       "cannot fetch the configuration from %s: ", *server);
            return NULL;
        }
        g_usleep(PAUSE_US);
    }
}

char *joining_describe_cpus(Arena *arena, GError **error)
{
    g_autoptr(GArray) processors = topology_read(TOPOLOGY_CPUSET, error);
    if (!processors)
        return NULL;
    struct topology_shape shape = topology_shape(processors);
    return arena_printf(
        arena, "CPUs=%u Boards=1 SocketsPerBoard=%u CoresPerSocket=%u ThreadsPerCore=%u",
        processors->len, shape.sockets, shape.cores_per_socket, shape.threads_per_core);
}

static bool gives(const char *keys, const char *pattern)
{
    g_autofree char *whole = g_strdup_printf("(^|\\s)(%s)\\s*=", pattern);
    return g_regex_match_simple(whole, keys, G_REGEX_CASELESS, 0);
}

/* What --conf does not say is as the machine has it. */
static char *describe_node(Arena *arena, const struct daemon_options *options, GError **error)
{
    const char *keys = options->node_keys ? options->node_keys : "", *host = site_this_host(arena);
    const char *cpus =
        gives(keys, "CPUs|Procs|Boards|Sockets(PerBoard)?|CoresPerSocket|ThreadsPerCore")
            ? ""
            : joining_describe_cpus(arena, error);
    if (!cpus)
        return NULL;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "NodeName=%s %s %s", options->node ? options->node : host, cpus, keys);
    if (!gives(keys, "RealMemory"))
        g_string_append_printf(
            line, " RealMemory=%" PRIu64,
            machine_describe(arena, &(LaunchPolicy)LAUNCH_POLICY__INIT)->memory_mib);
    if (!gives(keys, "NodeHostname"))
        g_string_append_printf(line, " NodeHostname=%s", host);
    return arena_strdup(arena, line->str);
}

static NodeConfig *ask_for_node(Arena *arena, const Site *site, const ChangeNodes *change,
                                GError **error)
{
    CraneClient *client = crane_client_create(site);
    const NodeConfig *node = crane_become_node(client, change, error);
    ProtobufCBinaryData packed = node ? arena_pack(arena, &node->base) : (ProtobufCBinaryData){0};
    crane_client_destroy(client);
    if (g_error_matches(*error, STATUS_ERROR, STATUS__TOO_MANY_NODES))
        g_prefix_error(error, "MaxNodeCount leaves no room for node ");
    return node ? arena_unpack(arena, &node_config__descriptor, packed.data, packed.len) : NULL;
}

NodeConfig *joining_become_node(Arena *arena, const Site *site, nodes_reader *read_nodes,
                                const struct daemon_options *options, GError **error)
{
    const char *line = describe_node(arena, options, error);
    const Cluster *described = line ? read_nodes(arena, site->conf_path, line, error) : NULL;
    if (!described)
        return NULL;
    ChangeNodes change = CHANGE_NODES__INIT;
    change.action = options->future ? CHANGE_NODES__ACTION__CLAIM : CHANGE_NODES__ACTION__JOIN;
    change.feature = options->future ? (char *)options->future : "";
    change.nodes = described->nodes;
    change.n_nodes = described->n_nodes;
    for (gint64 deadline = g_get_monotonic_time() + PATIENCE_US;; g_usleep(PAUSE_US)) {
        NodeConfig *node = ask_for_node(arena, site, &change, error);
        if (node || !may_pass(*error) || g_get_monotonic_time() > deadline)
            return node;
        g_clear_error(error);
    }
}
