/* Nodes' generic resources. slurm.conf gives their counts, and gres.conf adds their device files.
 * A line of gres.conf with no NodeName is about every node that has such a resource. */
#include <string.h>
#include <unistd.h>

#include "compat/slurm/conf/load.h"
#include "compat/slurm/conf/vendors.h"
#include "compat/slurm/syntax/array.h"
#include "compat/slurm/syntax/number.h"
#include "model/devices.h"
#include "util/hostlist.h"

enum {
    MAX_FILES = 1024, /* of one name on one node, as in Slurm */
    MAX_KINDS = 1024,
    MAX_LINKS = 1023, /* between two devices */
};

static GresConfig *parse_item(Arena *arena, struct conf_word word)
{
    GresConfig *gres = arena_message(arena, &gres_config__descriptor);
    char *rest = arena_strndup(arena, word.text, word.length);
    gres->name = strsep(&rest, ":");
    gres->count = 1;
    while (rest) {
        char *part = strsep(&rest, ":");
        uint64_t count;
        if (!g_ascii_strcasecmp(part, "no_consume"))
            gres->no_consume = true;
        else if (!rest && slurm_count_parse(part, &count))
            gres->count = count;
        else if (*part && !*gres->type)
            gres->type = part;
        else
            return NULL;
    }
    return *gres->name ? gres : NULL;
}

bool conf_parse_gres(Arena *arena, const char *text, NodeConfig *node)
{
    node->n_gres = 0;
    node->gres = NULL;
    for (struct conf_word word; conf_word_next(&text, &word);) {
        GresConfig *gres = parse_item(arena, word);
        if (!gres || node->n_gres == MAX_KINDS)
            return false;
        if (gres->count)
            arena_append(arena, node, gres, gres);
    }
    return true;
}

/* One line of gres.conf. */
struct gres_line {
    struct conf_load *load;
    struct conf_values values;
    struct conf_place place;
    const char *name, *type;
    size_t n_devices;
    Device **devices;
    struct ranges cores;
    bool wanted;         /* some node has such a resource */
    bool lacks_cores;    /* one of those does not have all of the cores */
    GHashTable *flagged; /* the resources whose variables some line has chosen */
};

static bool has_flag(const struct gres_line *line, const char *flag)
{
    return conf_has_word(line->values, "Flags", flag);
}

static bool is_same_kind(const GresConfig *gres, const struct gres_line *line)
{
    bool same_type = !*gres->type || !*line->type || !g_ascii_strcasecmp(gres->type, line->type);
    return !strcmp(gres->name, line->name) && same_type;
}

static void set_variables(Arena *arena, GresConfig *gres, unsigned chosen)
{
    gres->n_variables = 0;
    gres->variables = NULL;
    for (size_t i = 0; i < VENDOR_COUNT; i++)
        if (chosen & 1u << i)
            arena_append(arena, gres, variables, (char *)vendors[i].variable);
}

static void give_flags(const struct gres_line *line, GresConfig *gres)
{
    unsigned chosen = 0;
    for (size_t i = 0; i < VENDOR_COUNT; i++)
        chosen |= (unsigned)has_flag(line, vendors[i].flag) << i;
    if (chosen || has_flag(line, "no_gpu_env")) {
        set_variables(line->load->arena, gres, chosen);
        g_hash_table_add(line->flagged, gres);
    }
    gres->only_on_request = gres->only_on_request || has_flag(line, "explicit");
    if (has_flag(line, "one_sharing,all_sharing"))
        gres->divides_one_gpu = has_flag(line, "one_sharing");
}

static bool has_cores(const NodeConfig *node, struct ranges cores)
{
    return !cores.count ||
           cores.bounds[cores.count - 1] < (uint64_t)node->sockets * node->cores_per_socket;
}

/* Files past slurm.conf's count are left out, as in Slurm. */
static void give_devices(struct gres_line *line, NodeConfig *node)
{
    Arena *arena = line->load->arena;
    size_t given = 0;
    for (size_t i = 0; i < node->n_gres; i++) {
        GresConfig *gres = node->gres[i];
        if (!is_same_kind(gres, line))
            continue;
        line->wanted = true;
        line->lacks_cores = line->lacks_cores || !has_cores(node, line->cores);
        give_flags(line, gres);
        while (given < line->n_devices && gres->n_stated < MIN(gres->count, MAX_FILES)) {
            Device *device = arena_memdup(arena, line->devices[given++], sizeof *device);
            if (has_cores(node, line->cores))
                ranges_lend(device, cores, line->cores);
            arena_append(arena, gres, stated, device);
        }
    }
}

static bool apply_by_name(const char *name, void *arg)
{
    struct gres_line *line = arg;
    NodeConfig *node = conf_find_node(line->load, name, NULL);
    if (node && conf_given(line->values, "AutoDetect"))
        node->detects_gpus = conf_has_word(line->values, "AutoDetect", "nvml");
    if (node)
        give_devices(line, node);
    return true;
}

static bool add_file(const char *path, void *arg)
{
    struct gres_line *line = arg;
    Arena *arena = line->load->arena;
    if (!line->n_devices || !conf_given(line->values, "MultipleFiles"))
        arena_append(arena, line, devices, arena_message(arena, &device__descriptor));
    arena_append(arena, line->devices[line->n_devices - 1], files, arena_strdup(arena, path));
    return true;
}

static bool read_files(struct gres_line *line, GError **error)
{
    const char *key = conf_given(line->values, "MultipleFiles") ? "MultipleFiles" : "File";
    const char *files = conf_text(line->values, key);
    if (conf_given(line->values, "MultipleFiles") && conf_given(line->values, "File"))
        return conf_fail(error, line->place, "File and MultipleFiles cannot be on one line");
    gssize count = hostlist_count(files, NULL);
    if (count < 0 || count > MAX_FILES)
        return conf_fail(error, line->place,
                         "%s must name at most %d files, as /dev/nvidia[0-3] does", key, MAX_FILES);
    return hostlist_foreach(files, add_file, line, error);
}

/* A fraction's count is spread over the line's GPUs. */
static bool read_count(struct gres_line *line, GError **error)
{
    const char *text = conf_text(line->values, "Count");
    uint64_t count = line->n_devices;
    if (*text && !slurm_count_parse(text, &count))
        return conf_refuse(error, line->place,
                           "fatal: Invalid GRES record for %s, invalid count %s", line->name, text);
    for (size_t i = 0; gres_is_fraction(line->name) && i < line->n_devices; i++)
        count -= line->devices[i]->parts = count / (line->n_devices - i);
    return gres_is_fraction(line->name) || !line->n_devices || count == line->n_devices ||
           conf_refuse(error, line->place,
                       "fatal: Invalid GRES record for %s, count does not match File value",
                       line->name);
}

static bool read_cores(struct gres_line *line, GError **error)
{
    const char *text = conf_text(line->values, "Cores");
    if (!*text)
        return true;
    if (!line->n_devices)
        conf_warn(line->load, line->place, "Cores has no effect without File");
    return slurm_array_parse(line->load->arena, text, &line->cores, NULL) ||
           conf_fail(error, line->place, "Cores is not a list of numbers, as 0-3,8 is");
}

/* A device's link to itself is written as -1. */
static bool read_links(struct gres_line *line, GError **error)
{
    const char *at = conf_text(line->values, "Links");
    if (!*at)
        return true;
    if (line->n_devices != 1) {
        conf_warn(line->load, line->place, "Links has no effect unless the line has one device");
        return true;
    }
    bool is_number;
    do {
        uint64_t count = 0;
        is_number = slurm_skip(&at, "-1") || slurm_number_scan(&at, MAX_LINKS, &count);
        arena_append(line->load->arena, line->devices[0], links, (uint32_t)count);
    } while (is_number && line->devices[0]->n_links < MAX_FILES && slurm_skip(&at, ","));
    return (is_number && !*at) ||
           conf_fail(error, line->place,
                     "Links is not a list of at most %d numbers from -1 to %d, as -1,2,0 is",
                     MAX_FILES, MAX_LINKS);
}

static bool read_ids(struct gres_line *line, GError **error)
{
    size_t count = 0;
    if (!conf_given(line->values, "Ids"))
        return true;
    char **ids = conf_split(line->load->arena, conf_text(line->values, "Ids"), &count);
    if (count != line->n_devices)
        return conf_fail(error, line->place, "Ids has %zu items, and the line has %zu devices",
                         count, line->n_devices);
    for (size_t i = 0; i < count; i++)
        line->devices[i]->id = ids[i];
    return true;
}

static bool read_line(struct gres_line *line, GError **error)
{
    const Cluster *cluster = line->load->cluster;
    const char *nodes = conf_text(line->values, "NodeName");
    if (!*line->name && !conf_given(line->values, "AutoDetect"))
        return conf_fail(error, line->place, "the line has no Name");
    if (!read_files(line, error) || !read_count(line, error) || !read_cores(line, error) ||
        !read_links(line, error) || !read_ids(line, error))
        return false;
    for (size_t i = 0; !*nodes && i < cluster->n_nodes; i++)
        give_devices(line, cluster->nodes[i]);
    if (!hostlist_foreach(nodes, apply_by_name, line, NULL))
        return conf_fail(error, line->place, "NodeName is not a host list");
    if (*line->name && !line->wanted)
        conf_warn(line->load, line->place,
                  "Name=%s has no effect: slurm.conf gives its nodes no such Gres", line->name);
    if (line->lacks_cores)
        conf_warn(line->load, line->place, "Cores has no effect on nodes that have fewer cores");
    return true;
}

/* What a line with no NodeName says of AutoDetect holds wherever no other line says otherwise. */
static bool detects_everywhere(Arena *arena, const struct conf_file *file)
{
    bool detects = false;
    for (size_t i = 0; i < file->n_lines; i++) {
        struct conf_values values = conf_line_values(arena, &file->lines[i], NULL);
        if (conf_given(values, "AutoDetect") && !conf_given(values, "NodeName"))
            detects = conf_has_word(values, "AutoDetect", "nvml");
    }
    return detects;
}

/* Until now the nodes of a line have shared their resources. */
static void prepare_node(Arena *arena, NodeConfig *node, bool detects)
{
    node->detects_gpus = detects;
    if (node->n_gres)
        node->gres = arena_memdup(arena, node->gres, node->n_gres * sizeof(GresConfig *));
    for (size_t i = 0; i < node->n_gres; i++) {
        node->gres[i] = arena_memdup(arena, node->gres[i], sizeof(GresConfig));
        node->gres[i]->divides_one_gpu = !strcmp(node->gres[i]->name, GRES_MPS);
    }
}

/* The model takes a file for every device, or none. Returns whether it dropped any. */
static bool drop_partial_lists(NodeConfig *node)
{
    bool dropped = false;
    for (size_t i = 0; i < node->n_gres; i++) {
        GresConfig *gres = node->gres[i];
        bool completed =
            gres_is_fraction(gres->name) || (node->detects_gpus && gres_is_gpu(gres->name));
        if (!completed && gres->n_stated && gres->n_stated < gres->count) {
            gres->n_stated = 0;
            dropped = true;
        }
    }
    return dropped;
}

static void imply_variables(Arena *arena, const NodeConfig *node, GresConfig *gres)
{
    if (gres_is_gpu(gres->name) && node->detects_gpus)
        set_variables(arena, gres, 1u << VENDOR_NVIDIA);
    else if (gres->n_stated && !gres_is_fraction(gres->name))
        set_variables(arena, gres,
                      vendors_of_file(gres->stated[0]->files[0], gres_is_gpu(gres->name)));
}

static bool has_loose_fraction(const NodeConfig *node)
{
    for (size_t i = 0; !node->detects_gpus && i < node->n_gres; i++)
        if (gres_is_fraction(node->gres[i]->name) && !node->gres[i]->n_devices)
            return true;
    return false;
}

static void warn_of_nodes(struct conf_load *load, const char *path, const GPtrArray *names,
                          const char *before, const char *after)
{
    g_autoptr(GString) list = g_string_new(NULL);
    hostlist_fold((const char *const *)names->pdata, names->len, list);
    if (list->len)
        conf_warn(load, (struct conf_place){path, 0}, "%s %s, %s", before, list->str, after);
}

/* A node that is to detect GPUs, and is given none, has all that it detects. */
static void settle_detection(struct conf_load *load, NodeConfig *node)
{
    if (load->detects_hardware && node->detects_gpus && !devices_are_detected(node)) {
        node->gpu_pattern = arena_message(load->arena, &gres_config__descriptor);
        node->gpu_pattern->name = GRES_GPU;
        imply_variables(load->arena, node, node->gpu_pattern);
    }
    node->detects_gpus = node->gpu_pattern || devices_are_detected(node);
}

static void finish_nodes(struct conf_load *load, const char *path, GHashTable *flagged)
{
    g_autoptr(GPtrArray) partial = g_ptr_array_new();
    g_autoptr(GPtrArray) loose = g_ptr_array_new();
    for (size_t i = 0; i < load->cluster->n_nodes; i++) {
        NodeConfig *node = load->cluster->nodes[i];
        settle_detection(load, node);
        if (drop_partial_lists(node))
            g_ptr_array_add(partial, node->name);
        for (size_t k = 0; k < node->n_gres; k++)
            if (!g_hash_table_contains(flagged, node->gres[k]))
                imply_variables(load->arena, node, node->gres[k]);
        devices_resolve(load->arena, node);
        if (has_loose_fraction(node))
            g_ptr_array_add(loose, node->name);
    }
    warn_of_nodes(load, path, partial, "File names fewer devices than slurm.conf gives",
                  "and has no effect");
    warn_of_nodes(load, path, loose, "no GPU with a File matches the shard or mps of",
                  "which are only counted");
}

bool conf_load_gres(struct conf_load *load, GError **error)
{
    const char *path = conf_path_beside(load->arena, load->file->path, "gres.conf");
    if (!load->cluster->policy->n_gres_names) {
        if (access(path, F_OK) == 0)
            conf_warn(load, (struct conf_place){path, 0},
                      "this file is not read without GresTypes");
        return true;
    }
    const struct conf_file *file =
        conf_file_read_beside(load->arena, load->file, "gres.conf", &conf_gres_keys, error);
    if (!file)
        return false;
    conf_report_support(load, file);
    bool detects = detects_everywhere(load->arena, file);
    for (size_t i = 0; i < load->cluster->n_nodes; i++)
        prepare_node(load->arena, load->cluster->nodes[i], detects);
    g_autoptr(GHashTable) flagged = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < file->n_lines; i++) {
        struct conf_values values = conf_line_values(load->arena, &file->lines[i], NULL);
        struct gres_line line = {load,
                                 values,
                                 file->lines[i].values->place,
                                 conf_text(values, "Name"),
                                 conf_text(values, "Type"),
                                 .flagged = flagged};
        if (!read_line(&line, error))
            return false;
    }
    finish_nodes(load, file->path, flagged);
    return true;
}
