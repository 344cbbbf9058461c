/* NodeSet and PartitionName lines. Their lists of nodes come out plain, sorted and folded. */
#include <string.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/update.h"
#include "util/hostlist.h"

/* Some of the cluster's nodes. */
struct choice {
    struct conf_load *load;
    char *chosen;  /* a flag for each node */
    char *unknown; /* the first name that meant nothing */
};

static void choose_by_feature(struct choice *choice, const char *feature)
{
    const Cluster *cluster = choice->load->cluster;
    for (size_t i = 0; *feature && i < cluster->n_nodes; i++)
        for (size_t j = 0; j < cluster->nodes[i]->n_features; j++)
            if (!strcmp(cluster->nodes[i]->features[j], feature))
                choice->chosen[i] = 1;
}

static bool choose_node(const char *name, void *arg)
{
    struct choice *choice = arg;
    size_t index;
    if (conf_find_node(choice->load, name, &index))
        choice->chosen[index] = 1;
    else if (!choice->unknown)
        choice->unknown = arena_strdup(choice->load->arena, name);
    return true;
}

static bool choose_by_name(const char *name, void *arg)
{
    struct choice *choice = arg;
    struct conf_load *load = choice->load;
    const SlurmSetting *set = g_hash_table_lookup(load->node_sets, name);
    if (set)
        hostlist_foreach(set->value, choose_node, choice, NULL);
    else if (!g_ascii_strcasecmp(name, "ALL"))
        memset(choice->chosen, 1, load->cluster->n_nodes);
    else if (g_str_has_prefix(name, "feature{") && g_str_has_suffix(name, "}"))
        choose_by_feature(choice, arena_strndup(load->arena, name + 8, strlen(name) - 9));
    else
        choose_node(name, choice);
    return true;
}

/* The nodes that the list names or that have the feature. *unknown is as in struct choice. */
static char *resolve(struct conf_load *load, const char *list, const char *feature, char **unknown)
{
    size_t count = load->cluster->n_nodes;
    g_autofree char *chosen = g_malloc0(count + 1);
    struct choice choice = {load, chosen, NULL};
    choose_by_feature(&choice, feature);
    bool is_list = hostlist_foreach(list, choose_by_name, &choice, NULL);
    *unknown = is_list ? choice.unknown : (char *)list;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (char *at = chosen; (at = memchr(at, 1, count - (size_t)(at - chosen))); at++)
        g_ptr_array_add(names, load->cluster->nodes[at - chosen]->name);
    g_autoptr(GString) folded = g_string_new(NULL);
    hostlist_fold((const char *const *)names->pdata, names->len, folded);
    return arena_strdup(load->arena, folded->str);
}

static bool add_node_set(struct conf_load *load, const struct conf_line *line, GError **error)
{
    const struct conf_value *name = line->values;
    if (conf_find_node(load, name->text, NULL))
        return conf_refuse(error, name->place,
                           "NodeSet with name %s overlaps with an existing NodeName", name->text);
    struct conf_values values = conf_line_values(load->arena, line, NULL);
    char *unknown;
    char *nodes = resolve(load, conf_text(values, "Nodes"), conf_text(values, "Feature"), &unknown);
    if (unknown)
        conf_warn(load, name->place, "NodeSet=%s names %s, which is no node", name->text, unknown);
    SlurmSetting *set = conf_setting(load->arena, name->text, nodes);
    arena_append(load->arena, load->annex, node_sets, set);
    return g_hash_table_insert(load->node_sets, set->name, set) ||
           conf_fail(error, name->place, "NodeSet=%s is there twice", name->text);
}

static void apply_values(struct conf_load *load, PartitionConfig *partition,
                         struct conf_values values)
{
    for (size_t row = 0; row < conf_partition_keys.count; row++) {
        const struct conf_value *value = values.by_row[row];
        if (!value)
            continue;
        conf_partition_apply(load->arena, partition, value);
        if (conf_is_zero_limit(value))
            conf_warn(load, value->place, "%s=0 is not supported: using the least limit above it",
                      value->key->name);
    }
}

static void settle_conflicts(struct conf_load *load, PartitionConfig *partition,
                             struct conf_place place)
{
    if (partition->max_time && partition->default_time > partition->max_time) {
        conf_warn(load, place, "DefaultTime is above MaxTime, and has no effect");
        partition->default_time = 0;
    }
    if (partition->n_allow_accounts && partition->n_deny_accounts) {
        conf_warn(load, place, "DenyAccounts has no effect beside AllowAccounts");
        partition->n_deny_accounts = 0;
    }
    if (partition->n_allow_qos && partition->n_deny_qos) {
        conf_warn(load, place, "DenyQos has no effect beside AllowQos");
        partition->n_deny_qos = 0;
    }
}

static char *feature_of_set(struct conf_load *load, const char *name)
{
    const struct conf_line *line;
    for (size_t index = 0; (line = conf_file_next(load->file, "NodeSet", &index));) {
        if (!strcmp(line->values->text, name))
            return conf_text(conf_line_values(load->arena, line, NULL), "Feature");
    }
    return "";
}

struct opening {
    struct conf_load *load;
    PartitionConfig *partition;
};

/* ALL and features also stand for nodes that are made at run time. */
static bool open_to_new_nodes(const char *name, void *arg)
{
    struct conf_load *load = ((struct opening *)arg)->load;
    PartitionConfig *partition = ((struct opening *)arg)->partition;
    char *feature = g_hash_table_contains(load->node_sets, name) ? feature_of_set(load, name) : "";
    if (g_str_has_prefix(name, "feature{") && g_str_has_suffix(name, "}"))
        feature = arena_strndup(load->arena, name + 8, strlen(name) - 9);
    if (*feature)
        arena_append(load->arena, partition, new_node_features, feature);
    partition->takes_new_nodes |= !g_ascii_strcasecmp(name, "ALL");
    return true;
}

/* A line's own values go on last, so that its DefMemPerCPU beats a DEFAULT line's DefMemPerNode. */
static bool add_partition(struct conf_load *load, const struct conf_line *line,
                          struct conf_values defaults, GError **error)
{
    const struct conf_value *name = line->values;
    PartitionConfig *partition = slurm_partition_create(load->arena, name->text);
    partition->refuse_root = conf_number(load->values, "DisableRootJobs") != 0;
    apply_values(load, partition, defaults);
    apply_values(load, partition, conf_line_values(load->arena, line, NULL));
    settle_conflicts(load, partition, name->place);
    arena_append(load->arena, load->cluster, partitions, partition);
    if (!*name->text || hostlist_count(partition->submit_hosts, NULL) < 0)
        return conf_fail(error, name->place, "the name is empty, or AllocNodes is not a host list");
    char *unknown;
    if (conf_number(load->values, "MaxNodeCount"))
        hostlist_foreach(partition->nodes, open_to_new_nodes, &(struct opening){load, partition},
                         NULL);
    partition->nodes = resolve(load, partition->nodes, "", &unknown);
    return !unknown || conf_refuse(error, name->place,
                                   "_find_node_record: lookup failure for node \"%s\"\n"
                                   "fatal: Invalid node names in partition %s",
                                   unknown, name->text);
}

static void keep_last_default(Cluster *cluster)
{
    bool found = false;
    for (size_t i = cluster->n_partitions; i--;) {
        cluster->partitions[i]->is_default &= !found;
        found |= cluster->partitions[i]->is_default;
    }
}

bool conf_load_partitions(struct conf_load *load, GError **error)
{
    const struct conf_line *line;
    for (size_t index = 0; (line = conf_file_next(load->file, "NodeSet", &index));)
        if (!add_node_set(load, line, error))
            return false;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    struct conf_values defaults = conf_values_create(load->arena, &conf_partition_keys);
    for (size_t index = 0; (line = conf_file_next(load->file, "PartitionName", &index));) {
        const struct conf_value *name = line->values;
        if (!g_ascii_strcasecmp(name->text, "DEFAULT"))
            defaults = conf_line_values(load->arena, line, &defaults);
        else if (!g_hash_table_add(names, name->text))
            return conf_refuse(error, name->place,
                               "fatal: _build_single_partitionline_info: duplicate entry for "
                               "partition %s",
                               name->text);
        else if (!add_partition(load, line, defaults, error))
            return false;
    }
    keep_last_default(load->cluster);
    return true;
}
