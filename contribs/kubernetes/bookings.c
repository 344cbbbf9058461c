#include "bookings.h"

#include "calls.h"
#include "model/job.h"
#include "news.h"
#include "nodes.h"
#include "pods.h"
#include "rules.h"
#include "util/log.h"

enum {
    MAX_DOUBLINGS = 5
};

struct change {
    struct errand errand;
    uint32_t job;
    Outcome outcome;
    char *nodes;
};

static bool run_release(struct errand *errand, CraneClient *client)
{
    const struct change *change = (struct change *)errand;
    return crane_release_job(client, change->job, &change->outcome, &errand->error);
}

/* If it is refused, the job's nodes are checked again when it starts. */
static bool run_update(struct errand *errand, CraneClient *client)
{
    const struct change *change = (struct change *)errand;
    JobRef ref = JOB_REF__INIT, *refs[] = {&ref};
    JobFilter filter = JOB_FILTER__INIT;
    Resources resources = RESOURCES__INIT;
    JobSpec spec = JOB_SPEC__INIT;
    UpdateJobs update = UPDATE_JOBS__INIT;
    uint32_t field =
        protobuf_c_message_descriptor_get_field_by_name(&resources__descriptor, "allowed_nodes")
            ->id;
    ref.id = change->job;
    filter.jobs = refs;
    filter.n_jobs = update.n_resource_fields = 1;
    resources.allowed_nodes = change->nodes;
    spec.resources = &resources;
    update.filter = &filter;
    update.spec = &spec;
    update.resource_fields = &field;
    g_autoptr(GPtrArray) results = g_ptr_array_new();
    return crane_update_jobs(client, &update, results, &errand->error);
}

static void finish_change(struct errand *errand, struct bridge *bridge)
{
    const struct change *change = (struct change *)errand;
    struct booking *booking = g_tree_lookup(bridge->bookings, GUINT_TO_POINTER(change->job));
    if (!booking)
        return;
    booking->call_time = errand->error || !change->nodes ? bridge->now + SECONDS(1) : 0;
    if (errand->error && change->nodes)
        booking->nodes_epoch = 0;
}

static struct change *change_create(struct booking *booking,
                                    bool (*run)(struct errand *, CraneClient *))
{
    struct change *change =
        errand_create(sizeof *change, (struct errand){run, .finish = finish_change});
    change->job = booking->row->id;
    booking->call_time = NEVER;
    return change;
}

static bool has_run_its_course(const struct booking *booking)
{
    for (size_t i = 0; i < booking->members->len; i++) {
        if (!g_array_index(booking->members, struct member, i).has_ended)
            return false;
    }
    return booking->members->len;
}

static void release(struct bridge *bridge, struct booking *booking)
{
    if (bridge->now < booking->call_time)
        return;
    struct change *change = change_create(booking, run_release);
    change->outcome = booking->outcome;
    if (!has_run_its_course(booking)) {
        change->outcome.fault = OUTCOME__FAULT__UNREADY;
        change->outcome.detail =
            booking->is_broken ? "not all of its pods could be bound" : "its pod was deleted";
    }
    booking->is_released = true;
    errands_send(bridge->errands, &change->errand);
}

static bool has_ended(const GuestRow *row)
{
    return job_state_is_final(row->state) && !row->completing;
}

static struct member *member_at(const struct booking *booking, size_t index)
{
    return &g_array_index(booking->members, struct member, index);
}

/* NULL if it is gone, or another job's. */
static struct pod *pod_at(const struct bridge *bridge, const struct booking *booking, size_t index)
{
    struct pod *pod = pods_find(bridge, member_at(booking, index)->uid);
    return pod && pod->booking == booking ? pod : NULL;
}

void bookings_attach(struct bridge *bridge, struct booking *booking)
{
    for (size_t i = 0; !has_ended(booking->row) && i < booking->members->len; i++) {
        struct pod *pod = pods_find(bridge, member_at(booking, i)->uid);
        if (!pod || pod->booking)
            continue;
        pod->booking = booking;
        pod->queue_time = 0;
        pods_tell_booking(pod);
    }
}

static void doom(struct bridge *bridge, const struct booking *booking, struct pod *pod,
                 const char *why)
{
    if (pod->is_doomed || pod_is_leaving(pod))
        return;
    g_autofree char *message = g_strdup_printf("Crane's job %u %s", booking->row->id, why);
    log_info("evicting pod %s/%s: %s", pod->namespace, pod->name, message);
    calls_post_event(bridge, pod, true,
                     booking->row->state == JOB_STATE__PREEMPTED ? "Preempted" : "Evicted",
                     message);
    pod->is_doomed = true;
    pods_mark(bridge, pod);
}

static const char *describe_stop(JobState state)
{
    switch (state) {
    case JOB_STATE__PREEMPTED:
        return "was preempted";
    case JOB_STATE__TIMED_OUT:
        return "reached its time limit";
    case JOB_STATE__NODE_FAILED:
        return "lost a node";
    case JOB_STATE__SUSPENDED:
        return "lost its time slice";
    default:
        return "was cancelled";
    }
}

static void review_ended(struct bridge *bridge, struct booking *booking)
{
    for (size_t i = 0; !booking->row->was_released && i < booking->members->len; i++) {
        struct pod *pod = pods_find(bridge, member_at(booking, i)->uid);
        if (pod && (!pod->booking || pod->booking == booking))
            doom(bridge, booking, pod, describe_stop(booking->row->state));
    }
    news_forget(bridge, booking);
}

static void review_waiting(struct bridge *bridge, struct booking *booking)
{
    g_autoptr(GPtrArray) pods = g_ptr_array_new();
    for (size_t i = 0; i < booking->members->len; i++) {
        struct pod *pod = pod_at(bridge, booking, i);
        if (pod && !pod->is_bound && !pod_is_leaving(pod))
            g_ptr_array_add(pods, pod);
    }
    if (!pods->len || pods->len < booking->members->len) {
        release(bridge, booking);
        return;
    }
    if (booking->nodes_epoch == bridge->nodes_epoch || bridge->now < booking->call_time)
        return;
    g_autoptr(GString) why = g_string_new(NULL);
    g_autofree char *nodes = nodes_list_suitable(bridge, pods, why);
    booking->nodes_epoch = bridge->nodes_epoch;
    if (!*nodes || g_str_equal(nodes, booking->row->allowed_nodes))
        return;
    struct change *change = change_create(booking, run_update);
    change->nodes = arena_strdup(change->errand.arena, nodes);
    errands_send(bridge->errands, &change->errand);
}

/* The API server binds a pod to any node at all, so the node is checked once more. */
static bool place(struct bridge *bridge, struct pod *pod, const char *name)
{
    const struct shared_node *shared =
        name ? g_hash_table_lookup(bridge->shared_by_name, name) : NULL;
    struct kube_node *node = shared ? shared->kube : NULL;
    if (pod->node || pod->is_bound)
        return !node || !pod->node || pod->node == node;
    if (!node || !node->object || pod_is_leaving(pod) || !shared_takes_guests(shared) ||
        rules_find_obstacle(doc_at(pod->object, "spec"), node->object) ||
        node_find_lack(bridge->settings, node, &node->used, pod))
        return false;
    pods_place(bridge, pod, node);
    return true;
}

/* Its next job may fare no better, if it lacks something that Crane's scheduler does not count. */
static void put_off(struct bridge *bridge, struct pod *pod)
{
    int pause = 1 << MIN(pod->setbacks, MAX_DOUBLINGS);
    g_autofree char *message =
        g_strdup_printf("Crane's job %u started, but not all of its pods could be placed. It "
                        "queues again in %d s",
                        pod->booking->row->id, pause);
    calls_post_event(bridge, pod, true, "FailedScheduling", message);
    pods_place(bridge, pod, NULL);
    pod->setbacks++;
    pod->queue_time = MAX(pod->queue_time, bridge->now + SECONDS(pause));
}

/* Either all pods get their nodes, or none that had none. */
static bool place_all(struct bridge *bridge, struct booking *booking)
{
    g_autoptr(GPtrArray) fresh = g_ptr_array_new();
    bool fits = true, lacks_member = false;
    for (size_t i = 0; fits && i < booking->members->len; i++) {
        struct pod *pod = pod_at(bridge, booking, i);
        if (pod && !pod->node && !pod->is_bound)
            g_ptr_array_add(fresh, pod);
        lacks_member = lacks_member || !pod || pod->overdue_time;
        fits = !pod || (place(bridge, pod, member_at(booking, i)->node) &&
                        (pod->is_bound || !pod_is_leaving(pod)));
    }
    fits = fits && !(lacks_member && fresh->len);
    for (size_t i = 0; !fits && i < fresh->len; i++)
        put_off(bridge, fresh->pdata[i]);
    return fits;
}

static void review_started(struct bridge *bridge, struct booking *booking)
{
    const GuestRow *row = booking->row;
    bool is_stopped = row->completing || row->state == JOB_STATE__SUSPENDED, is_in_use = false;
    if (!is_stopped && row->is_preparing)
        return;
    booking->is_broken = booking->is_broken || (!is_stopped && !place_all(bridge, booking));
    for (size_t i = 0; i < booking->members->len; i++) {
        struct pod *pod = pod_at(bridge, booking, i);
        if (!pod || pod->has_ended || (pod->overdue_time && bridge->now > pod->overdue_time))
            continue;
        if (is_stopped)
            doom(bridge, booking, pod, describe_stop(row->state));
        else if (booking->is_broken && pod->node)
            doom(bridge, booking, pod, "could not bind all of its pods");
        else if (!booking->is_broken)
            calls_bind(bridge, pod);
        is_in_use = is_in_use || pod->node || (pod->is_doomed && !pod_is_leaving(pod));
    }
    if (!is_in_use)
        release(bridge, booking);
}

void bookings_review(struct bridge *bridge, struct booking *booking)
{
    if (has_ended(booking->row))
        review_ended(bridge, booking);
    else if (booking->is_released)
        release(bridge, booking);
    else if (booking->row->state == JOB_STATE__PENDING)
        review_waiting(bridge, booking);
    else
        review_started(bridge, booking);
}

void bookings_explain(struct bridge *bridge, const JobRow *row)
{
    const struct booking *booking = g_tree_lookup(bridge->bookings, GUINT_TO_POINTER(row->id));
    const ProtobufCEnumValue *reason =
        protobuf_c_enum_descriptor_get_value(&reason__descriptor, row->reason);
    if (!booking || booking->row->state != JOB_STATE__PENDING || !reason || !row->reason)
        return;
    g_autofree char *words = g_strdelimit(g_ascii_strdown(reason->name, -1), "_", ' ');
    g_autofree char *message = g_strdup_printf("it waits as Crane's job %u (%s)", row->id, words);
    for (size_t i = 0; i < booking->members->len; i++) {
        if (pod_at(bridge, booking, i))
            calls_tell(bridge, pod_at(bridge, booking, i), "Queued", message);
    }
}
