/* Nodes' states, as their agents and the passing of time change them. */
#pragma once

#include "ctld/policy/types.h"

GHashTable *nodes_create_presences(void);

/* Gives each configured node a presence, and drops the others. */
void nodes_match_presences(struct policy *policy);

struct presence *nodes_presence(const struct policy *policy, const struct node *node);

/* Records a node's new status, if it differs, and ends its jobs if it has gone down. */
void nodes_set_status(struct policy *policy, const struct node *node, const NodeStatus *status);

/* The controller's own reason. It does not replace an administrator's. */
void nodes_set_reason(const struct policy *policy, NodeStatus *status, const char *reason);
void nodes_clear_reason(NodeStatus *status);

/* Where a node's agent has connected from, which a node with no fixed machine is then reached at.
 * The address is NULL for this machine. */
void nodes_note_address(struct policy *policy, const struct node *node, const char *host,
                        const char *address);

/* Whether the site checks the health of a node that is as this one is now. */
bool nodes_want_health_check(const struct policy *policy, const struct node *node);

/* Puts a status back in service. */
void nodes_clear_faults(NodeStatus *status);

/* An agent has connected. Runs that it can no longer know of are given up. */
void nodes_register(struct policy *policy, const struct node *node, const Hello *hello);

/* Checks what a connected agent reported against a new configuration. */
void nodes_check_hardware(struct policy *policy, const struct node *node);

/* Its agent's connection has ended, and was last heard from at this time. */
void nodes_lose_contact(struct policy *policy, const struct node *node, int64_t last_heard);

/* Takes a node that could not start a job out of service. */
void nodes_drain_after_fault(struct policy *policy, const struct node *node, const char *reason);

/* A copy of the configuration, with the `detected` and `found` of another. */
NodeConfig *nodes_as_reported(Arena *arena, const NodeConfig *config, const NodeConfig *report);
