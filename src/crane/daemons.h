/* The daemons that a cluster has on this machine. One runs while it holds the lock of its working
 * directory: pid files, which outlive a crash, are never believed. */
#pragma once

#include <sys/types.h>

#include "crane/target.h"

enum role {
    ROLE_CONTROLLER,
    ROLE_ACCOUNTING,
    ROLE_GATEWAY,
    ROLE_NODE,
    ROLE_RELAY,  /* for the commands of a machine that has no other daemon */
    ROLE_FORMER, /* a running agent whose node has left the configuration */
};

struct local_daemon {
    enum role role;
    const char *node;  /* NULL unless ROLE_NODE */
    const char *title; /* "the controller", "node n1" */
    const char *work_dir;
    const char *log_file;
    const char *slurms_hold; /* why a node cannot join yet, or NULL */
    int64_t started;         /* when this process started it, or 0 */
};

struct local_daemons {
    size_t n_all;
    struct local_daemon *all; /* the controller is first */
};

struct local_daemons daemons_list(const Target *target);

/* How many of them run. */
size_t daemons_running(struct local_daemons daemons);

/* Starts one of them, and returns once it serves. The error's message is what the daemon printed.
 */
bool daemons_start(const Target *target, struct local_daemons daemons, struct local_daemon *daemon,
                   GError **error);

/* Returns once none runs. */
bool daemons_stop(struct local_daemons daemons, GError **error);

/* The rows of this machine's nodes, by name. They belong to the target's client. */
GHashTable *daemons_ask_nodes(Target *target, struct local_daemons daemons, GError **error);

/* Whether the controller has heard from this agent. `row` may be NULL. */
bool daemons_has_registered(const struct local_daemon *agent, const NodeRow *row);

/* Why a registered node takes no jobs, or NULL if it does. */
const char *daemons_node_trouble(Arena *arena, const NodeRow *row);

/* As `crane up`, but for the gateway, and without waiting for nodes. It is in up.c. */
void crane_up_beside_slurm(Target *target, bool with_nodes);
