/* What the daemon knows. It stores nothing: pods and nodes are the API server's, and jobs and loans
 * the controller's. Each part compares the two and mends what differs, so it may die at any time.
 */
#pragma once

#include "errands.h"
#include "watch.h"

#define SECONDS(count) ((gint64)(count)*G_TIME_SPAN_SECOND)
#define NEVER G_MAXINT64
#define BORROWER "Kubernetes"

/* Times are of the monotonic clock. */
struct pod {
    char *uid, *namespace, *name;
    json_object *object; /* only while it has no node */
    unsigned listing;
    struct amounts need;
    bool is_ours;        /* it names our scheduler */
    bool is_fixture;     /* of a DaemonSet, or static: it belongs to its node */
    bool is_replaceable; /* its owner makes another, and no work is lost */
    bool is_bound;
    bool has_ended;
    Outcome outcome;
    uint32_t grace;
    gint64 overdue_time;    /* 0 unless it is being deleted */
    gint64 unplaced_since;  /* when another scheduler found no node for it, or 0 */
    struct kube_node *node; /* on which it takes room, from when its binding is sent */
    struct booking *booking;
    char *group; /* "NAMESPACE/NAME", or NULL */
    gint64 arrival_time;
    char *created;     /* its creationTimestamp, which sorts as text */
    gint64 queue_time; /* before which it is not submitted */
    gint64 call_time;  /* before which it is not bound or evicted */
    unsigned setbacks; /* jobs that started where it could not be bound */
    bool is_doomed;    /* its job is over */
    bool is_being_told;
    bool was_warned;
    char *eviction_problem;
};

struct kube_node {
    char *name;
    json_object *object; /* NULL while Kubernetes has no such node */
    unsigned listing;
    struct amounts allocatable, used;
    GHashTable *pods;     /* set */
    gint64 tainted_since; /* 0 unless it has our taint */
    gint64 last_busy;
    bool awaits_patch;
    char *patch_problem;
};

/* A node of Crane's that is shared, or is to be. */
struct shared_node {
    NodeRow *row;
    struct kube_node *kube;   /* NULL if Kubernetes has none of its name */
    bool is_wanted_elsewhere; /* by the policy */
};

struct member {
    char *uid;
    char *node; /* Crane's name for it, once the job runs */
    bool has_ended;
};

/* A job, and its pods. */
struct booking {
    GuestRow *row;
    unsigned round; /* of the controller's news */
    GArray *members;
    int64_t millicpus, memory_bytes; /* that it holds for each */
    Outcome outcome;                 /* the worst of those that have ended */
    bool is_broken;                  /* not all can run, so none shall */
    bool is_released;
    gint64 call_time; /* before which the controller is not asked to change it */
    uint64_t nodes_epoch;
};

struct bridge {
    const struct settings *settings;
    struct api *api;
    struct errands *errands;
    gint64 now;
    const char *fatal; /* why it must exit, or NULL */

    struct watch pod_watch, node_watch;
    GHashTable *pods;       /* by uid */
    GHashTable *unbound;    /* set of pods */
    GHashTable *groups;     /* by pod->group: an array of pods */
    GHashTable *kube_nodes; /* by name */
    GHashTable *namesakes;  /* the same, by the name less its domain */
    uint64_t nodes_epoch;   /* moves when the nodes that suit a pod may have changed */
    GHashTable *due_pods;   /* set */

    WatchGuests cursor;
    unsigned round;
    bool knows_jobs, has_missed_controller;
    gint64 news_time;
    GTree *bookings;          /* by job id */
    GHashTable *due_bookings; /* set of job ids */

    GPtrArray *shared;          /* in Crane's order; NULL until the first survey */
    GHashTable *shared_by_name; /* by Crane's name */
    gint64 survey_time, balance_time;
    gint64 rest_time; /* before which there is no survey, however urgent */
    bool is_surveying;
};

/* Whether both sides' state has been read, and Kubernetes's is up to date. */
static inline bool bridge_is_informed(const struct bridge *bridge)
{
    return bridge->pod_watch.open_since && bridge->node_watch.open_since && bridge->knows_jobs &&
           bridge->shared;
}

static inline bool pod_is_leaving(const struct pod *pod)
{
    return pod->has_ended || pod->overdue_time;
}

static inline bool shared_takes_guests(const struct shared_node *node)
{
    const Loan *loan = node->row->loan;
    return loan && loan->side == LOAN__SIDE__BOTH && loan->wanted == LOAN__SIDE__BOTH;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_VALUE(type, name, table)                                                    \
    for (struct table_cursor name##_cursor = table_cursor_of(table); !name##_cursor.is_done; \
         name##_cursor.is_done = true)                                                       \
        for (type * name; (name = table_cursor_next(&name##_cursor));)
/* NOLINTEND(bugprone-macro-parentheses) */

struct table_cursor {
    GHashTableIter iter;
    bool is_done;
};

static inline struct table_cursor table_cursor_of(GHashTable *table)
{
    struct table_cursor cursor = {0};
    g_hash_table_iter_init(&cursor.iter, table);
    return cursor;
}

static inline void *table_cursor_next(struct table_cursor *cursor)
{
    void *value;
    return g_hash_table_iter_next(&cursor->iter, NULL, &value) ? value : NULL;
}
