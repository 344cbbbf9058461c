#include "compat/slurm/view/viewer.h"

#include <stdlib.h>
#include <string.h>

#include "compat/slurm/conf/update.h"
#include "compat/slurm/syntax/user.h"

#define DEFAULT_TASK_TEXT_LIMIT 64

enum {
    FIXED_TRES = 8, /* they come first, and their ids count from 1 */
    FIRST_SITE_TRES_ID = 1001,
};

static void read_task_text_limit(Viewer *viewer)
{
    const char *text = getenv("SLURM_BITSTR_LEN");
    long limit = text ? strtol(text, NULL, 10) : -1;
    viewer->has_task_text_limit = text;
    viewer->task_text_limit = limit < 0 ? DEFAULT_TASK_TEXT_LIMIT : (size_t)limit;
}

static void take_time(Viewer *viewer)
{
    viewer->now = time(NULL);
    slurm_time_style_init(&viewer->time_style, viewer->now);
}

Viewer *viewer_create(CraneClient *client, const Site *site)
{
    Viewer *viewer = g_new0(Viewer, 1);
    viewer->client = client;
    viewer->site = site;
    read_task_text_limit(viewer);
    viewer->loaded = arena_create();
    viewer->scratch = arena_create();
    viewer->users = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    viewer->groups = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    take_time(viewer);
    return viewer;
}

static void forget_cluster(Viewer *viewer)
{
    viewer->cluster = NULL;
    viewer->settings = NULL;
    g_clear_pointer(&viewer->tracked_tres, g_strfreev);
    g_clear_pointer(&viewer->nodes, g_hash_table_unref);
    arena_clear(viewer->loaded);
}

void viewer_destroy(Viewer *viewer)
{
    forget_cluster(viewer);
    arena_destroy(viewer->loaded);
    g_hash_table_unref(viewer->users);
    g_hash_table_unref(viewer->groups);
    arena_destroy(viewer->scratch);
    g_free(viewer);
}

void viewer_refresh(Viewer *viewer)
{
    forget_cluster(viewer);
    crane_client_release_results(viewer->client);
    take_time(viewer);
}

bool viewer_load_cluster(Viewer *viewer, GError **error)
{
    if (viewer->cluster)
        return true;
    const ClusterView *cluster = crane_get_cluster(viewer->client, true, error);
    if (cluster)
        viewer_set_cluster(viewer, cluster);
    return cluster;
}

void viewer_set_cluster(Viewer *viewer, const ClusterView *cluster)
{
    viewer->cluster = cluster;
    const ProtobufCMessageDescriptor *type = &slurm_cluster_annex__descriptor;
    ProtobufCBinaryData annex = viewer->cluster->annex;
    viewer->settings = arena_unpack(viewer->loaded, type, annex.data, annex.len);
    if (!viewer->settings)
        viewer->settings = arena_message(viewer->loaded, type);
    viewer->tracked_tres = g_strsplit(viewer_setting(viewer, "AccountingStorageTRES"), ",", -1);
    viewer->bills_most = strstr(viewer_setting(viewer, "PriorityFlags"), "MAX_TRES");
}

bool viewer_load_partitions(Viewer *viewer, GError **error)
{
    return viewer_load_cluster(viewer, error) &&
           (!viewer->cluster->policy->private_partitions || viewer->cluster->caller_is_operator ||
            refuse(error, STATUS__PARTITION_DENIES_USER,
                   "this cluster shows its partitions only to operators"));
}

const char *viewer_setting(const Viewer *viewer, const char *name)
{
    const char *value = viewer->settings ? slurm_cluster_setting(viewer->settings, name) : NULL;
    return value && strcmp(value, "(null)") != 0 ? value : "";
}

unsigned viewer_tres_id(const Viewer *viewer, const char *name)
{
    for (unsigned i = 0; viewer->tracked_tres[i]; i++) {
        if (!g_ascii_strcasecmp(viewer->tracked_tres[i], name))
            return i < FIXED_TRES ? i + 1 : FIRST_SITE_TRES_ID + i - FIXED_TRES;
    }
    return 0;
}

const PartitionRow *viewer_find_partition(const Viewer *viewer, const char *names)
{
    size_t length = strcspn(names, ",");
    for (size_t i = 0; i < viewer->cluster->n_partitions; i++) {
        const PartitionRow *partition = viewer->cluster->partitions[i];
        if (!strncmp(partition->config->name, names, length) && !partition->config->name[length])
            return partition;
    }
    return NULL;
}

bool viewer_load_nodes(Viewer *viewer, GError **error)
{
    if (viewer->nodes)
        return true;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_autoptr(GError) cause = NULL;
    if (!crane_list_nodes(viewer->client, NULL, rows, &cause) &&
        !g_error_matches(cause, STATUS_ERROR, STATUS__NOT_ADMIN)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    viewer->nodes = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < rows->len; i++) {
        NodeRow *node = rows->pdata[i];
        g_hash_table_insert(viewer->nodes, node->config->name, node);
    }
    return true;
}

static const char *find_user(uint32_t uid)
{
    const struct passwd *user = slurm_user_with_id(uid);
    return user ? user->pw_name : NULL;
}

static const char *find_group(uint32_t gid)
{
    const struct group *group = slurm_group_with_id(gid);
    return group ? group->gr_name : NULL;
}

static const char *cached_name(GHashTable *names, uint32_t id, const char *(*find)(uint32_t))
{
    char *name = g_hash_table_lookup(names, GUINT_TO_POINTER(id));
    if (!name) {
        const char *found = find(id);
        name = found ? g_strdup(found) : g_strdup_printf("%u", id);
        g_hash_table_insert(names, GUINT_TO_POINTER(id), name);
    }
    return name;
}

const char *viewer_user_name(Viewer *viewer, uint32_t uid)
{
    return cached_name(viewer->users, uid, find_user);
}

const char *viewer_group_name(Viewer *viewer, uint32_t gid)
{
    return cached_name(viewer->groups, gid, find_group);
}
