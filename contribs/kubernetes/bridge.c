#include "bridge.h"

#include <string.h>

#include "bookings.h"
#include "calls.h"
#include "news.h"
#include "nodes.h"
#include "pods.h"
#include "queue.h"
#include "survey.h"

enum {
    NAP_MS = 50
};

struct bridge *bridge_create(const struct settings *settings, GError **error)
{
    struct api *api = api_create(settings, error);
    if (!api)
        return NULL;
    struct bridge *bridge = g_new(struct bridge, 1);
    *bridge = (struct bridge){settings, api, errands_create(settings->site, api),
                              .now = g_get_monotonic_time(), .nodes_epoch = 1};
    pods_init(bridge);
    nodes_init(bridge);
    news_init(bridge);
    return bridge;
}

static gboolean mark_booking(void *id, void *booking G_GNUC_UNUSED, void *bridge)
{
    g_hash_table_add(((struct bridge *)bridge)->due_bookings, id);
    return false;
}

/* What waits for a time, or for a node, is looked at each second. */
static void mark_all(struct bridge *bridge)
{
    g_tree_foreach(bridge->bookings, mark_booking, bridge);
    FOR_EACH_VALUE (struct pod, pod, bridge->pods) {
        if (pod->is_ours)
            pods_mark(bridge, pod);
    }
}

static int compare_ids(const void *left, const void *right)
{
    const struct booking *a = *(struct booking *const *)left, *b = *(struct booking *const *)right;
    return (a->row->id > b->row->id) - (a->row->id < b->row->id);
}

static void review_bookings(struct bridge *bridge)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    FOR_EACH_VALUE (void, id, bridge->due_bookings) {
        if (g_tree_lookup(bridge->bookings, id))
            g_ptr_array_add(due, g_tree_lookup(bridge->bookings, id));
    }
    g_hash_table_remove_all(bridge->due_bookings);
    g_ptr_array_sort(due, compare_ids);
    for (size_t i = 0; i < due->len; i++)
        bookings_attach(bridge, due->pdata[i]);
    for (size_t i = 0; i < due->len; i++)
        bookings_review(bridge, due->pdata[i]);
}

static int compare_ages(const void *left, const void *right)
{
    const struct pod *a = *(struct pod *const *)left, *b = *(struct pod *const *)right;
    int order = strcmp(a->created, b->created);
    return order ? order
                 : (a->arrival_time > b->arrival_time) - (a->arrival_time < b->arrival_time);
}

static void review_pods(struct bridge *bridge)
{
    g_autoptr(GPtrArray) due = g_ptr_array_new();
    FOR_EACH_VALUE (struct pod, pod, bridge->due_pods)
        g_ptr_array_add(due, pod);
    g_hash_table_remove_all(bridge->due_pods);
    g_ptr_array_sort(due, compare_ages);
    for (size_t i = 0; i < due->len; i++) {
        struct pod *pod = due->pdata[i];
        (pod->is_doomed ? calls_evict : queue_review)(bridge, pod);
    }
}

const char *bridge_run(struct bridge *bridge, const volatile sig_atomic_t *stop)
{
    for (gint64 round_time = 0; !*stop && !bridge->fatal;) {
        bridge->now = g_get_monotonic_time();
        errands_finish(bridge->errands, bridge);
        watch_tend(&bridge->pod_watch);
        watch_tend(&bridge->node_watch);
        news_tend(bridge);
        if (!bridge_is_informed(bridge)) {
            round_time = 0;
        } else {
            if (bridge->now >= round_time) {
                mark_all(bridge);
                round_time = bridge->now + SECONDS(1);
            }
            review_bookings(bridge);
            review_pods(bridge);
        }
        survey_tend(bridge);
        api_run(bridge->api, NAP_MS);
    }
    return bridge->fatal;
}
