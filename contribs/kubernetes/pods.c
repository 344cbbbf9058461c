#include "pods.h"

#include "nodes.h"

/* A pod that outlasts its grace by so much has a dead kubelet. */
enum {
    OVERDUE_SECONDS = 60,
    USUAL_GRACE_SECONDS = 30,
};

static const char *first_tag(const struct pod *pod, const char *const *keys)
{
    while (*keys && !pod_tag(pod, *keys))
        keys++;
    return *keys ? pod_tag(pod, *keys) : NULL;
}

const char *pod_tag(const struct pod *pod, const char *key)
{
    const char *label = doc_entry(doc_at(pod->object, "metadata.labels"), key);
    return label ? label : doc_entry(doc_at(pod->object, "metadata.annotations"), key);
}

const char *pod_group_size(const struct pod *pod)
{
    return first_tag(pod, (const char *[]){"crane/pod-group-size",
                                           "pod-group.scheduling.sigs.k8s.io/min-available", NULL});
}

static void leave_group(struct bridge *bridge, struct pod *pod)
{
    GPtrArray *group = pod->group ? g_hash_table_lookup(bridge->groups, pod->group) : NULL;
    if (group && g_ptr_array_remove(group, pod) && !group->len)
        g_hash_table_remove(bridge->groups, pod->group);
    g_clear_pointer(&pod->group, g_free);
}

static void join_group(struct bridge *bridge, struct pod *pod)
{
    const char *name =
        first_tag(pod, (const char *[]){"crane/pod-group", "pod-group.scheduling.sigs.k8s.io/name",
                                        "scheduling.x-k8s.io/pod-group",
                                        "scheduling.k8s.io/group-name", NULL});
    g_autofree char *key =
        name && pod->is_ours ? g_strconcat(pod->namespace, "/", name, NULL) : NULL;
    if (g_strcmp0(key, pod->group) == 0)
        return;
    leave_group(bridge, pod);
    if (!key)
        return;
    if (!g_hash_table_contains(bridge->groups, key))
        g_hash_table_insert(bridge->groups, g_strdup(key), g_ptr_array_new());
    g_ptr_array_add(g_hash_table_lookup(bridge->groups, key), pod);
    pod->group = g_steal_pointer(&key);
}

/* Whether its leaving may let in a pod that Crane's scheduler does not know to be kept out. */
static bool frees_uncounted(const struct bridge *bridge, const struct pod *pod)
{
    const struct resource_names *names = &bridge->settings->resources;
    for (size_t i = STORAGE_BYTES; i < names->count; i++) {
        if (pod->need.of[i] && !names->gres[i])
            return true;
    }
    return pod->node->used.of[PODS] >= pod->node->allocatable.of[PODS];
}

void pods_place(struct bridge *bridge, struct pod *pod, struct kube_node *node)
{
    struct kube_node *old = pod->node;
    if (old == node)
        return;
    if (old) {
        bridge->nodes_epoch += frees_uncounted(bridge, pod);
        amounts_add(&old->used, &pod->need, -1);
        g_hash_table_remove(old->pods, pod);
        old->last_busy = pod->is_fixture ? old->last_busy : bridge->now;
    }
    pod->node = node;
    if (node) {
        amounts_add(&node->used, &pod->need, 1);
        g_hash_table_add(node->pods, pod);
    }
    /* The controller must hear of it before it starts another job there. */
    if (!pod->booking && (node ? node : old)->tainted_since)
        bridge->survey_time = 0;
}

void pods_mark(struct bridge *bridge, const struct pod *pod)
{
    if (pod->booking)
        g_hash_table_add(bridge->due_bookings, GUINT_TO_POINTER(pod->booking->row->id));
    if (pod->is_ours && (pod->is_doomed || (!pod->booking && !pod->is_bound)))
        g_hash_table_add(bridge->due_pods, (void *)pod);
}

static void read_end(struct pod *pod, json_object *status)
{
    bool has_failed = g_str_equal(doc_text(status, "phase"), "Failed");
    pod->has_ended = has_failed || g_str_equal(doc_text(status, "phase"), "Succeeded");
    pod->outcome = (Outcome)OUTCOME__INIT;
    if (!has_failed)
        return;
    pod->outcome.exit_code = 1;
    FOR_EACH_ITEM (container, doc_at(status, "containerStatuses")) {
        json_object *end = doc_at(container, "state.terminated");
        int64_t code = doc_number(end, "exitCode", 0);
        pod->outcome.exit_code = MAX(pod->outcome.exit_code, (uint32_t)CLAMP(code, 0, UINT8_MAX));
        pod->outcome.out_of_memory |= g_str_equal(doc_text(end, "reason"), "OOMKilled");
    }
}

static void read_owner(struct pod *pod, json_object *metadata)
{
    const char *kind = "";
    FOR_EACH_ITEM (owner, doc_at(metadata, "ownerReferences"))
        kind =
            json_object_get_boolean(doc_at(owner, "controller")) ? doc_text(owner, "kind") : kind;
    pod->is_fixture = g_str_equal(kind, "DaemonSet") ||
                      doc_entry(doc_at(metadata, "annotations"), "kubernetes.io/config.mirror");
    pod->is_replaceable = *kind;
}

static void read_times(struct bridge *bridge, struct pod *pod, json_object *object)
{
    json_object *scheduled = doc_find(doc_at(object, "status.conditions"), "type", "PodScheduled");
    int64_t grace = doc_number(object, "spec.terminationGracePeriodSeconds", USUAL_GRACE_SECONDS);
    int64_t given = doc_number(object, "metadata.deletionGracePeriodSeconds", 0);
    pod->grace = (uint32_t)CLAMP(grace, 0, INT32_MAX);
    if (doc_at(object, "metadata.deletionTimestamp") && !pod->overdue_time)
        pod->overdue_time = bridge->now + SECONDS(CLAMP(given, 0, INT32_MAX) + OVERDUE_SECONDS);
    if (!g_str_equal(doc_text(scheduled, "reason"), "Unschedulable"))
        pod->unplaced_since = 0;
    else if (!pod->unplaced_since)
        pod->unplaced_since = bridge->now;
}

static void read_need(struct bridge *bridge, struct pod *pod, json_object *spec)
{
    struct amounts need = amounts_of_pod(&bridge->settings->resources, spec);
    if (pod->node) {
        amounts_add(&pod->node->used, &pod->need, -1);
        amounts_add(&pod->node->used, &need, 1);
    }
    pod->need = need;
}

void pods_tell_booking(const struct pod *pod)
{
    struct booking *booking = pod->booking;
    booking->nodes_epoch = 0;
    for (size_t i = 0; pod->has_ended && !pod->overdue_time && i < booking->members->len; i++) {
        struct member *member = &g_array_index(booking->members, struct member, i);
        member->has_ended |= g_str_equal(member->uid, pod->uid);
    }
    if (pod->has_ended && pod->outcome.exit_code > booking->outcome.exit_code)
        booking->outcome = pod->outcome;
}

static struct pod *find_or_add(struct bridge *bridge, json_object *metadata)
{
    struct pod *pod = pods_find(bridge, doc_text(metadata, "uid"));
    if (pod)
        return pod;
    pod = g_new0(struct pod, 1);
    pod->uid = g_strdup(doc_text(metadata, "uid"));
    pod->namespace = g_strdup(doc_text(metadata, "namespace"));
    pod->name = g_strdup(doc_text(metadata, "name"));
    pod->created = g_strdup(doc_text(metadata, "creationTimestamp"));
    pod->arrival_time = g_get_monotonic_time();
    g_hash_table_insert(bridge->pods, pod->uid, pod);
    g_hash_table_add(bridge->unbound, pod);
    return pod;
}

static void put(json_object *object, void *arg)
{
    struct bridge *bridge = arg;
    json_object *metadata = doc_at(object, "metadata"), *spec = doc_at(object, "spec");
    struct pod *pod = find_or_add(bridge, metadata);
    const char *node = doc_text(spec, "nodeName");
    json_object_put(pod->object);
    pod->object = json_object_get(object);
    pod->listing = bridge->pod_watch.listing;
    pod->is_ours = g_str_equal(doc_text(spec, "schedulerName"), bridge->settings->scheduler);
    read_owner(pod, metadata);
    pod->is_replaceable &= g_str_equal(doc_text(spec, "restartPolicy"), "Always");
    read_times(bridge, pod, object);
    read_need(bridge, pod, spec);
    read_end(pod, doc_at(object, "status"));
    join_group(bridge, pod);
    if (*node) {
        pod->is_bound = true;
        g_clear_pointer(&pod->object, json_object_put);
        g_hash_table_remove(bridge->unbound, pod);
    }
    if (*node || pod->has_ended)
        pods_place(bridge, pod, pod->has_ended ? NULL : nodes_get(bridge, node));
    if (pod->booking)
        pods_tell_booking(pod);
    pods_mark(bridge, pod);
}

static void forget(struct bridge *bridge, struct pod *pod)
{
    if (pod->booking)
        pod->booking->is_broken |= !pod->is_bound;
    pods_mark(bridge, pod);
    pods_place(bridge, pod, NULL);
    leave_group(bridge, pod);
    g_hash_table_remove(bridge->unbound, pod);
    g_hash_table_remove(bridge->due_pods, pod);
    json_object_put(pod->object);
    g_free(pod->eviction_problem);
    g_free(pod->created);
    g_free(pod->namespace);
    g_free(pod->name);
    g_free(pod->uid);
    g_free(pod);
}

static void drop(json_object *object, void *arg)
{
    struct bridge *bridge = arg;
    struct pod *pod = pods_find(bridge, doc_text(object, "metadata.uid"));
    if (!pod)
        return;
    g_hash_table_remove(bridge->pods, pod->uid);
    forget(bridge, pod);
}

static gboolean forget_if_unlisted(void *uid G_GNUC_UNUSED, void *pod, void *bridge)
{
    bool is_gone = ((struct pod *)pod)->listing != ((struct bridge *)bridge)->pod_watch.listing;
    if (is_gone)
        forget(bridge, pod);
    return is_gone;
}

static void sweep(void *bridge)
{
    g_hash_table_foreach_remove(((struct bridge *)bridge)->pods, forget_if_unlisted, bridge);
}

void pods_init(struct bridge *bridge)
{
    bridge->pods = g_hash_table_new(g_str_hash, g_str_equal);
    bridge->unbound = g_hash_table_new(NULL, NULL);
    bridge->groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    bridge->due_pods = g_hash_table_new(NULL, NULL);
    bridge->pod_watch = (struct watch){
        bridge->api, "pods", bridge->settings->page_size, put, drop, sweep, .arg = bridge};
}
