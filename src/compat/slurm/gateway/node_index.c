#include "compat/slurm/gateway/node_index.h"

#include "util/hostlist.h"

struct node_index {
    GHashTable *places; /* plus 1, by name */
    int64_t configured_time;
    uint32_t controller_pid;
    bool may_be_kept;
};

static void clear(void *index)
{
    g_hash_table_unref(((NodeIndex *)index)->places);
}

void node_index_release(NodeIndex *index)
{
    if (index)
        g_atomic_rc_box_release_full(index, clear);
}

/* Times are whole seconds, so one made in the second of a change could miss the next change. */
static NodeIndex *build(Viewer *viewer, GError **error)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    /* As the gateway itself, since PrivateData may hide nodes from one who only asks for jobs. */
    g_autoptr(CraneClient) client = crane_client_create(viewer->site);
    if (!crane_list_nodes(client, NULL, rows, error))
        return NULL;
    const ClusterView *cluster = viewer->cluster;
    NodeIndex *index = g_atomic_rc_box_new(NodeIndex);
    *index = (NodeIndex){g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         cluster->configured_time, cluster->controller_pid,
                         rows->len && viewer->now > cluster->configured_time + 1};
    for (guint i = 0; i < rows->len; i++)
        g_hash_table_insert(index->places, g_strdup(((NodeRow *)rows->pdata[i])->config->name),
                            GUINT_TO_POINTER(i + 1));
    return index;
}

static NodeIndex *find_kept(struct node_index_cache *cache, const ClusterView *cluster)
{
    g_autoptr(GMutexLocker) locked G_GNUC_UNUSED = g_mutex_locker_new(&cache->lock);
    NodeIndex *index = cache->latest;
    bool is_current = index && index->configured_time == cluster->configured_time &&
                      index->controller_pid == cluster->controller_pid;
    return is_current ? g_atomic_rc_box_acquire(index) : NULL;
}

NodeIndex *node_index_acquire(struct node_index_cache *cache, Viewer *viewer, GError **error)
{
    if (!viewer_load_cluster(viewer, error))
        return NULL;
    NodeIndex *index = find_kept(cache, viewer->cluster);
    if (index)
        return index;
    index = build(viewer, error);
    if (index && index->may_be_kept) {
        g_mutex_lock(&cache->lock);
        node_index_release(cache->latest);
        cache->latest = g_atomic_rc_box_acquire(index);
        g_mutex_unlock(&cache->lock);
    }
    return index;
}

struct search {
    GHashTable *places;
    GArray *pairs;
};

static bool add_place(const char *name, void *arg)
{
    struct search *search = arg;
    uint32_t place = GPOINTER_TO_UINT(g_hash_table_lookup(search->places, name));
    if (place)
        g_array_append_vals(search->pairs, ((uint32_t[]){place - 1, place - 1}), 2);
    return true;
}

struct wire_bitmap node_index_bitmap(const NodeIndex *index, Arena *arena, const char *nodes)
{
    if (!*nodes)
        return (struct wire_bitmap){0};
    g_autoptr(GArray) pairs = ranges_create();
    hostlist_foreach(nodes, add_place, &(struct search){index->places, pairs}, NULL);
    return wire_bitmap_of(arena, RANGES_OF(pairs), g_hash_table_size(index->places));
}
