/* NodeName and DownNodes lines. The nodes of a line share its lists, which nothing changes in
 * place. They end up sorted by name, as in Slurm. */
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/syntax/array.h"
#include "util/hostlist.h"

enum {
    MAX_CPUS = UINT16_MAX - 2
};

struct node_line {
    struct conf_load *load;
    const struct conf_value *names;
    struct conf_values values;
    NodeConfig model;
};

static uint32_t positive(const struct node_line *line, const char *key)
{
    const struct conf_value *value = conf_given(line->values, key);
    if (value && !value->number)
        conf_warn(line->load, line->names->place, "%s=0 is invalid: using 1", key);
    return value && value->number ? (uint32_t)value->number : 1;
}

static uint64_t count_sockets(const struct node_line *line, uint64_t cpus)
{
    const NodeConfig *node = &line->model;
    uint64_t per_socket = (uint64_t)node->cores_per_socket * node->threads_per_core;
    if (conf_given(line->values, "SocketsPerBoard"))
        return (uint64_t)positive(line, "SocketsPerBoard") * node->boards;
    if (conf_given(line->values, "Sockets"))
        return MAX(positive(line, "Sockets"), node->boards);
    return cpus % per_socket ? node->boards : MAX(cpus / per_socket, node->boards);
}

/* CPUs may count threads, cores or sockets. */
static bool read_processors(struct node_line *line, GError **error)
{
    NodeConfig *node = &line->model;
    node->boards = positive(line, "Boards");
    node->cores_per_socket = positive(line, "CoresPerSocket");
    node->threads_per_core = positive(line, "ThreadsPerCore");
    uint64_t cpus = conf_number(line->values, "CPUs"), sockets = count_sockets(line, cpus);
    uint64_t cores = sockets * node->cores_per_socket, threads = cores * node->threads_per_core;
    if (threads > MAX_CPUS)
        return conf_fail(error, line->names->place, "a node may have at most %d CPUs", MAX_CPUS);
    node->sockets = (uint32_t)sockets;
    node->cpus = (uint32_t)(cpus == sockets || cpus == cores ? cpus : threads);
    if (cpus && cpus != node->cpus)
        conf_warn(line->load, line->names->place,
                  "CPUs=%u counts neither the sockets, the cores nor the threads: using %u",
                  (unsigned)cpus, node->cpus);
    return true;
}

/* Under CR_CPU too, Slurm never gives the threads of one core to two jobs. */
static uint32_t count_slots(const struct conf_load *load, const NodeConfig *node)
{
    if (conf_has_word(load->values, "SelectType", "linear"))
        return 1;
    if (conf_has_word(load->values, "SelectTypeParameters", "CR_SOCKET*"))
        return node->sockets;
    return MIN(node->sockets * node->cores_per_socket, node->cpus);
}

/* The model keeps only how many cores are set aside, and not which. */
static uint32_t count_reserved_cores(const struct node_line *line)
{
    const struct conf_value *list = conf_given(line->values, "CpuSpecList");
    struct ranges cpus;
    if (!list)
        return (uint32_t)conf_number(line->values, "CoreSpecCount");
    if (!slurm_array_parse(line->load->arena, list->text, &cpus, NULL)) {
        conf_warn(line->load, list->place, "CpuSpecList is not a list of CPUs, and has no effect");
        return 0;
    }
    g_autoptr(GArray) cores = ranges_create();
    uint32_t threads = line->model.threads_per_core;
    for (size_t i = 0; i < cpus.count; i += 2)
        ranges_add(cores, cpus.bounds[i] / threads, cpus.bounds[i + 1] / threads);
    return (uint32_t)ranges_size(RANGES_OF(cores));
}

static void read_reserves(struct node_line *line)
{
    NodeConfig *node = &line->model;
    uint32_t cores_per_slot = node->sockets * node->cores_per_socket / node->slots;
    node->reserved_slots = (count_reserved_cores(line) + cores_per_slot - 1) / cores_per_slot;
    if (node->reserved_slots >= node->slots) {
        node->reserved_slots = MIN(1, node->slots - 1);
        conf_warn(line->load, line->names->place,
                  "CoreSpecCount or CpuSpecList would leave nothing for jobs: keeping %u back",
                  node->reserved_slots * cores_per_slot);
    }
    node->reserved_memory_mib = conf_number(line->values, "MemSpecLimit");
    if (node->reserved_memory_mib && node->reserved_memory_mib >= node->memory_mib) {
        node->reserved_memory_mib = 0;
        conf_warn(line->load, line->names->place, "MemSpecLimit is not below RealMemory: using 0");
    }
}

static bool read_state(const char *text, NodeConfig__InitialState *state)
{
    static const char *const names[] = {
        [NODE_CONFIG__INITIAL_STATE__UP] = "UNKNOWN,IDLE,ALLOCATED,MIXED",
        [NODE_CONFIG__INITIAL_STATE__DOWN] = "DOWN",
        [NODE_CONFIG__INITIAL_STATE__DRAIN] = "DRAIN*",
        [NODE_CONFIG__INITIAL_STATE__FAILING] = "FAIL*",
        [NODE_CONFIG__INITIAL_STATE__FUTURE] = "FUTURE",
        [NODE_CONFIG__INITIAL_STATE__CLOUD] = "CLOUD",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (conf_word_is_in((struct conf_word){text, strlen(text)}, names[i])) {
            *state = (NodeConfig__InitialState)i;
            return true;
        }
    }
    return false;
}

static bool is_gres_type(const Policy *policy, const char *name)
{
    for (size_t i = 0; i < policy->n_gres_names; i++)
        if (!strcmp(policy->gres_names[i], name))
            return true;
    return false;
}

static bool read_gres(struct node_line *line, GError **error)
{
    NodeConfig *node = &line->model;
    const char *text = conf_text(line->values, "Gres");
    if (!conf_parse_gres(line->load->arena, text, node))
        return conf_fail(error, line->names->place, "Gres=%s is not NAME[:TYPE][:no_consume]:COUNT",
                         text);
    size_t kept = 0;
    for (size_t i = 0; i < node->n_gres; i++) {
        const char *name = node->gres[i]->name;
        if (is_gres_type(line->load->cluster->policy, name))
            node->gres[kept++] = node->gres[i];
        else
            conf_warn(line->load, line->names->place, "Gres=%s has no effect: GresTypes lacks it",
                      name);
    }
    node->n_gres = kept;
    return true;
}

static void read_plain_fields(struct node_line *line)
{
    NodeConfig *node = &line->model;
    node->weight = 1;
    for (size_t row = 0; row < conf_node_keys.count; row++)
        if (line->values.by_row[row] && conf_node_keys.keys[row].field)
            conf_value_store(line->load->arena, line->values.by_row[row], &node->base);
    if (!conf_given(line->values, "ActiveFeatures")) {
        node->active_features = node->features;
        node->n_active_features = node->n_features;
    }
    node->weight = MIN(node->weight, UINT32_MAX - 1);
    node->memory_mib = conf_number(line->values, "RealMemory");
    node->tmp_disk_mib = conf_number(line->values, "TmpDisk");
    node->initial_reason = conf_text(line->values, "Reason");
}

static void note_what_is_found(struct node_line *line)
{
    static const char *const counts[] = {
        "CPUs", "Boards", "Sockets", "SocketsPerBoard", "CoresPerSocket", "ThreadsPerCore"};
    NodeConfig *node = &line->model;
    node->finds_cpus = line->load->detects_hardware;
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        node->finds_cpus &= !conf_given(line->values, counts[i]);
    node->finds_memory = line->load->detects_hardware && !conf_given(line->values, "RealMemory");
}

static bool read_model(struct node_line *line, GError **error)
{
    const char *state = conf_text(line->values, "State"), *names = line->names->text;
    if (!read_state(state, &line->model.initial_state))
        return conf_refuse(error, line->names->place,
                           "node %s has invalid state %s\nfatal: Invalid state %s from %s", names,
                           state, state, names);
    read_plain_fields(line);
    note_what_is_found(line);
    if (!read_processors(line, error) || !read_gres(line, error))
        return false;
    line->model.slots = count_slots(line->load, &line->model);
    read_reserves(line);
    return true;
}

/* The key's names, or else `fallback`'s: one for each node, or one for all. */
static GPtrArray *expand_per_node(const struct node_line *line, const char *key,
                                  GPtrArray *fallback, GError **error)
{
    const char *text = conf_text(line->values, key);
    if (!*text)
        return g_ptr_array_ref(fallback);
    g_autoptr(GPtrArray) items = hostlist_expand(text, NULL);
    gssize nodes = hostlist_count(line->names->text, NULL);
    struct conf_place place = line->names->place;
    if (!items || !items->len)
        conf_set_refusal(error, place, "fatal: Unable to create %s list from %s", key, text);
    else if (items->len == 1 || items->len == nodes)
        return g_steal_pointer(&items);
    else if (!strcmp(key, "Port"))
        conf_set_refusal(error, place,
                         "fatal: Port count must equal that of NodeName records or there must be "
                         "no more than one (%u != %zd)",
                         items->len, nodes);
    else
        conf_set_refusal(error, place,
                         "fatal: NodeAddr count must equal that of NodeName records or  there must "
                         "be no more than one");
    return NULL;
}

static const char *item_for(const GPtrArray *items, size_t index)
{
    return items->pdata[items->len == 1 ? 0 : index];
}

static bool add_node(struct node_line *line, const char *name, const char *host,
                     const char *address, const char *port, GError **error)
{
    struct conf_load *load = line->load;
    if (!g_ascii_strcasecmp(name, "ALL"))
        return conf_refuse(error, line->names->place,
                           "fatal: 'ALL' is a reserved word disallowed for use with NodeName");
    if (strchr(name, '/') || *name == '.')
        return conf_fail(error, line->names->place,
                         "a node names a directory, so it may not hold / or start with a dot");
    NodeConfig *node = arena_memdup(load->arena, &line->model, sizeof *node);
    node->name = arena_strdup(load->arena, name);
    node->host = host == name ? node->name : arena_strdup(load->arena, host);
    node->address = address == host ? node->host : arena_strdup(load->arena, address);
    node->port = (uint32_t)strtoul(port, NULL, 10);
    arena_append(load->arena, load->cluster, nodes, node);
    return g_hash_table_add(load->node_index, node->name) ||
           conf_refuse(error, line->names->place,
                       "fatal: Duplicated NodeHostName %s in config file", name);
}

static GPtrArray *expand_names(const struct node_line *line, GError **error)
{
    const struct conf_value *names = line->names;
    g_autoptr(GError) fault = NULL;
    gssize count = hostlist_count(names->text, &fault);
    if (count > 0 && line->load->cluster->n_nodes + (size_t)count <= HOSTLIST_MAX_HOSTS)
        return hostlist_expand(names->text, error);
    if (count > 0 || (fault && fault->code == E2BIG))
        conf_set_failure(error, names->place, "a cluster may have at most %u nodes",
                         HOSTLIST_MAX_HOSTS);
    else
        conf_set_refusal(error, names->place, "fatal: Unable to create NodeAddr list from %s",
                         names->text);
    return NULL;
}

static bool add_nodes(struct node_line *line, GError **error)
{
    g_autoptr(GPtrArray) usual_port = g_ptr_array_new();
    g_ptr_array_add(usual_port, conf_text(line->load->values, "SlurmdPort"));
    g_autoptr(GPtrArray) names = expand_names(line, error);
    g_autoptr(GPtrArray) hosts = names ? expand_per_node(line, "NodeHostname", names, error) : NULL;
    g_autoptr(GPtrArray) addresses = hosts ? expand_per_node(line, "NodeAddr", hosts, error) : NULL;
    g_autoptr(GPtrArray) ports =
        addresses ? expand_per_node(line, "Port", usual_port, error) : NULL;
    for (size_t i = 0; ports && i < names->len; i++)
        if (!add_node(line, names->pdata[i], item_for(hosts, i), item_for(addresses, i),
                      item_for(ports, i), error))
            return false;
    return ports != NULL;
}

static int compare_nodes(const void *a, const void *b)
{
    return hostlist_compare_names((*(NodeConfig *const *)a)->name, (*(NodeConfig *const *)b)->name);
}

static void sort_nodes(struct conf_load *load)
{
    Cluster *cluster = load->cluster;
    if (cluster->n_nodes)
        qsort(cluster->nodes, cluster->n_nodes, sizeof(NodeConfig *), compare_nodes);
    for (size_t i = 0; i < cluster->n_nodes; i++)
        g_hash_table_insert(load->node_index, cluster->nodes[i]->name, &cluster->nodes[i]);
}

NodeConfig *conf_find_node(const struct conf_load *load, const char *name, size_t *index)
{
    NodeConfig **slot = g_hash_table_lookup(load->node_index, name);
    if (slot && index)
        *index = (size_t)(slot - load->cluster->nodes);
    return slot ? *slot : NULL;
}

static void mark_down_nodes(struct conf_load *load, const struct conf_line *line)
{
    struct conf_values values = conf_line_values(load->arena, line, NULL);
    g_autoptr(GPtrArray) names = hostlist_expand(line->values->text, NULL);
    NodeConfig__InitialState state;
    if (!names || !read_state(conf_text(values, "State"), &state)) {
        conf_warn(load, line->values->place, "DownNodes has a bad list or State, and no effect");
        return;
    }
    const char *unknown = NULL;
    for (size_t i = 0; i < names->len; i++) {
        NodeConfig *node = conf_find_node(load, names->pdata[i], NULL);
        if (!node) {
            unknown = unknown ? unknown : names->pdata[i];
            continue;
        }
        node->initial_state = state;
        node->initial_reason = conf_text(values, "Reason");
    }
    if (unknown)
        conf_warn(load, line->values->place, "DownNodes names %s, which is no node", unknown);
}

bool conf_load_nodes(struct conf_load *load, GError **error)
{
    struct conf_values defaults = conf_values_create(load->arena, &conf_node_keys);
    const struct conf_line *line;
    for (size_t index = 0; (line = conf_file_next(load->file, "NodeName", &index));) {
        struct node_line nodes = {
            load, line->values, conf_line_values(load->arena, line, &defaults), NODE_CONFIG__INIT};
        if (!g_ascii_strcasecmp(nodes.names->text, "DEFAULT"))
            defaults = nodes.values;
        else if (!read_model(&nodes, error) || !add_nodes(&nodes, error))
            return false;
    }
    sort_nodes(load);
    for (size_t index = 0; (line = conf_file_next(load->file, "DownNodes", &index));)
        mark_down_nodes(load, line);
    return true;
}
