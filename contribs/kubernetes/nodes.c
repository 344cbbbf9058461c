#include "nodes.h"

#include <string.h>

#include "rules.h"
#include "util/hostlist.h"
#include "util/log.h"

struct kube_node *nodes_get(struct bridge *bridge, const char *name)
{
    struct kube_node *node = g_hash_table_lookup(bridge->kube_nodes, name);
    if (node)
        return node;
    node = g_new(struct kube_node, 1);
    *node = (struct kube_node){g_strdup(name), .pods = g_hash_table_new(NULL, NULL),
                               .last_busy = bridge->now};
    g_hash_table_insert(bridge->kube_nodes, node->name, node);
    return node;
}

struct kube_node *nodes_find_namesake(const struct bridge *bridge, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    struct kube_node *node = g_hash_table_lookup(bridge->kube_nodes, lower);
    if (!node || !node->object)
        node = g_hash_table_lookup(bridge->namesakes, lower);
    return node && node->object ? node : NULL;
}

const char *node_taint(const struct kube_node *node)
{
    json_object *taint = doc_find(doc_at(node->object, "spec.taints"), "key", SIDE_TAINT);
    return g_str_equal(doc_text(taint, "effect"), "NoSchedule") ? doc_text(taint, "value") : NULL;
}

static bool suit_alike(json_object *a, json_object *b)
{
    static const char *const parts[] = {"metadata.labels", "spec", "status.allocatable"};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (!json_object_equal(doc_at(a, parts[i]), doc_at(b, parts[i])))
            return false;
    }
    return rules_node_is_ready(a) == rules_node_is_ready(b);
}

static void set_object(struct bridge *bridge, struct kube_node *node, json_object *object)
{
    g_autoptr(json_object) old = node->object;
    node->object = json_object_get(object);
    node->listing = bridge->node_watch.listing;
    node->allocatable =
        amounts_read(&bridge->settings->resources, doc_at(object, "status.allocatable"));
    if (!node_taint(node) || !node->tainted_since)
        node->tainted_since = node_taint(node) ? g_get_monotonic_time() : 0;
    node->awaits_patch &= g_str_equal(doc_text(old, "metadata.resourceVersion"),
                                      doc_text(object, "metadata.resourceVersion"));
    bridge->nodes_epoch += !suit_alike(old, object);
}

static void put(json_object *object, void *arg)
{
    struct bridge *bridge = arg;
    struct kube_node *node = nodes_get(bridge, doc_text(object, "metadata.name"));
    if (json_object_is_type(doc_at(object, "status"), json_type_object))
        json_object_object_del(doc_at(object, "status"), "images"); /* which is most of it */
    set_object(bridge, node, object);
    g_autofree char *host = g_strndup(node->name, strcspn(node->name, "."));
    if (!nodes_find_namesake(bridge, host))
        g_hash_table_insert(bridge->namesakes, g_steal_pointer(&host), node);
}

static void drop(json_object *object, void *bridge)
{
    set_object(bridge, nodes_get(bridge, doc_text(object, "metadata.name")), NULL);
}

static void sweep(void *arg)
{
    struct bridge *bridge = arg;
    FOR_EACH_VALUE (struct kube_node, node, bridge->kube_nodes) {
        if (node->listing != bridge->node_watch.listing)
            set_object(bridge, node, NULL);
    }
}

void nodes_init(struct bridge *bridge)
{
    bridge->kube_nodes = g_hash_table_new(g_str_hash, g_str_equal);
    bridge->namesakes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    bridge->node_watch = (struct watch){
        bridge->api, "nodes", bridge->settings->page_size, put, drop, sweep, .arg = bridge};
}

static void on_patched(const struct answer *answer, void *arg)
{
    struct kube_node *node = arg;
    const char *problem = answer->status == HTTP_CONFLICT ? NULL : answer->problem;
    if (problem && !node->patch_problem)
        log_error("cannot change the taints of node %s: %s", node->name, problem);
    g_free(node->patch_problem);
    node->patch_problem = g_strdup(problem);
    node->awaits_patch &= !answer->problem;
}

/* A patch replaces the whole list, so it holds only for the version that was read. */
void nodes_set_taint(struct bridge *bridge, struct kube_node *node, const char *value)
{
    if (node->awaits_patch || g_strcmp0(node_taint(node), value) == 0)
        return;
    json_object *patch = json_object_new_object(), *taints = json_object_new_array();
    FOR_EACH_ITEM (taint, doc_at(node->object, "spec.taints")) {
        if (!g_str_equal(doc_text(taint, "key"), SIDE_TAINT))
            json_object_array_add(taints, json_object_get(taint));
    }
    if (value) {
        json_object *own = json_object_new_object();
        doc_put_text(own, "key", SIDE_TAINT);
        doc_put_text(own, "value", value);
        doc_put_text(own, "effect", "NoSchedule");
        json_object_array_add(taints, own);
    }
    doc_put_text(patch, "metadata.resourceVersion",
                 doc_text(node->object, "metadata.resourceVersion"));
    doc_put(patch, "spec.taints", taints);
    g_autofree char *name = g_uri_escape_string(node->name, NULL, false);
    node->awaits_patch = true;
    api_send(bridge->api,
             (struct api_call){"PATCH", g_strconcat("/api/v1/nodes/", name, NULL), patch,
                               "merge-patch+json", .on_answer = on_patched, .arg = node});
}

const char *node_find_lack(const struct settings *settings, const struct kube_node *node,
                           const struct amounts *used, const struct pod *pod)
{
    for (size_t i = 0; i < settings->resources.count; i++) {
        if (pod->need.of[i] && pod->need.of[i] > node->allocatable.of[i] - used->of[i])
            return settings->resources.name[i];
    }
    return NULL;
}

/* What Crane's scheduler counts need not be free now. */
static const char *find_obstacle(const struct settings *settings, const struct kube_node *node,
                                 const struct pod *pod)
{
    if (!node || !node->object)
        return "unknown to Kubernetes";
    struct amounts used = node->used;
    for (size_t i = 0; i < settings->resources.count; i++)
        used.of[i] = i < PODS || settings->resources.gres[i] ? 0 : used.of[i];
    const char *obstacle = rules_find_obstacle(doc_at(pod->object, "spec"), node->object);
    const char *lack = obstacle ? NULL : node_find_lack(settings, node, &used, pod);
    g_autofree char *text = lack ? g_strconcat("short of ", lack, NULL) : NULL;
    return text ? g_intern_string(text) : obstacle;
}

static gboolean explain_one(void *obstacle, void *count, void *arg)
{
    GString *why = arg;
    g_string_append_printf(why, "%s %u %s", why->str[why->len - 1] == ':' ? "" : ",",
                           GPOINTER_TO_UINT(count), (const char *)obstacle);
    return false;
}

char *nodes_list_suitable(const struct bridge *bridge, const GPtrArray *pods, GString *why)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_autoptr(GTree) obstacles = g_tree_new((GCompareFunc)strcmp);
    for (size_t i = 0; i < bridge->shared->len; i++) {
        const struct shared_node *node = bridge->shared->pdata[i];
        const char *obstacle = NULL;
        if (!shared_takes_guests(node))
            continue;
        for (size_t k = 0; !obstacle && k < pods->len; k++)
            obstacle = find_obstacle(bridge->settings, node->kube, pods->pdata[k]);
        if (obstacle)
            g_tree_insert(
                obstacles, (char *)obstacle,
                GUINT_TO_POINTER(GPOINTER_TO_UINT(g_tree_lookup(obstacles, obstacle)) + 1));
        else
            g_ptr_array_add(names, node->row->config->name);
    }
    GString *list = g_string_new(NULL);
    hostlist_fold((const char *const *)names->pdata, names->len, list);
    g_string_assign(why,
                    g_tree_nnodes(obstacles) ? "no hybrid node suits it:" : "no node is hybrid");
    g_tree_foreach(obstacles, explain_one, why);
    return g_string_free(list, false);
}
