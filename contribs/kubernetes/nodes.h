/* Kubernetes's nodes, and which of them suit a pod. */
#pragma once

#include "types.h"

void nodes_init(struct bridge *bridge);

/* It is made if it is not known, and never freed. */
struct kube_node *nodes_get(struct bridge *bridge, const char *name);

/* The one that has Crane's name, with or without a domain; or NULL. */
struct kube_node *nodes_find_namesake(const struct bridge *bridge, const char *name);

/* The value of our taint, or NULL. */
const char *node_taint(const struct kube_node *node);

/* Sets or, with NULL, removes our taint, and leaves all others as they are. */
void nodes_set_taint(struct bridge *bridge, struct kube_node *node, const char *value);

/* The first resource of which the pod needs more than is left beside `used`, or NULL. */
const char *node_find_lack(const struct settings *settings, const struct kube_node *node,
                           const struct amounts *used, const struct pod *pod);

/* The host list of the hybrid nodes that suit all the pods. If there are none, `why` says why. */
char *nodes_list_suitable(const struct bridge *bridge, const GPtrArray *pods, GString *why);
