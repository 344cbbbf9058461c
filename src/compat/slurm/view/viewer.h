/* What showing jobs and nodes needs beside their rows: the settings of the display, the names of
 * users and groups, and the cluster. Nothing is looked up until it is asked for, and then once. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <time.h>

#include "client/client.h"
#include "compat/slurm/conf/conf.pb-c.h"
#include "compat/slurm/syntax/timestamp.h"
#include "util/arena.h"

typedef struct viewer {
    CraneClient *client;
    const Site *site;
    time_t now;
    SlurmTimeStyle time_style;
    size_t task_text_limit;   /* SLURM_BITSTR_LEN; 0: none */
    bool has_task_text_limit; /* that variable is set */
    bool exact_units;         /* 2048M stays so, and does not become 2G */
    bool expand_patterns;     /* in squeue's paths */
    bool rank_by_tier;        /* a partition's tier sorts before a job's priority */

    const ClusterView *cluster; /* this and the next two: after viewer_load_cluster */
    SlurmClusterAnnex *settings;
    char **tracked_tres; /* of AccountingStorageTRES: "gres/gpu", "license/matlab" */
    bool bills_most;     /* PriorityFlags=MAX_TRES */
    GHashTable *nodes;   /* after viewer_load_nodes: NodeRow by name */

    Arena *loaded;  /* holds the settings */
    Arena *scratch; /* for what is derived from one row; job_view_init clears it */
    GHashTable *users;
    GHashTable *groups;
} Viewer;

/* The client and the site must outlive the viewer. */
Viewer *viewer_create(CraneClient *client, const Site *site);
void viewer_destroy(Viewer *viewer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Viewer, viewer_destroy)

/* Releases the client's results and takes the time anew, for a command that repeats. */
void viewer_refresh(Viewer *viewer);

/* These do nothing if it is already loaded. Where PrivateData hides nodes, there are none. */
bool viewer_load_cluster(Viewer *viewer, GError **error);
bool viewer_load_nodes(Viewer *viewer, GError **error);
/* In place of the first, with a view that has its annex and outlives the viewer. */
void viewer_set_cluster(Viewer *viewer, const ClusterView *cluster);

/* For listing them: it loads the cluster, and fails where PrivateData hides them. */
bool viewer_load_partitions(Viewer *viewer, GError **error);

/* A value of `scontrol show config`, or "". Needs viewer_load_cluster, as do the next two. */
const char *viewer_setting(const Viewer *viewer, const char *name);
/* Slurm's number for a TRES, or 0 if it is not tracked. */
unsigned viewer_tres_id(const Viewer *viewer, const char *name);
/* The first partition of a list with commas, or NULL. */
const PartitionRow *viewer_find_partition(const Viewer *viewer, const char *names);

/* The name, or the number if it has none. It lasts as long as the viewer. */
const char *viewer_user_name(Viewer *viewer, uint32_t uid);
const char *viewer_group_name(Viewer *viewer, uint32_t gid);
