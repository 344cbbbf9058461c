/* Kubernetes's pods: what matters of each, and the room that it takes. */
#pragma once

#include "types.h"

void pods_init(struct bridge *bridge);

static inline struct pod *pods_find(const struct bridge *bridge, const char *uid)
{
    return g_hash_table_lookup(bridge->pods, uid);
}

/* With NULL, it takes no room. */
void pods_place(struct bridge *bridge, struct pod *pod, struct kube_node *node);

void pods_mark(struct bridge *bridge, const struct pod *pod);

/* A pod that has been deleted no longer says how it ended, so its booking keeps that. */
void pods_tell_booking(const struct pod *pod);

/* A label or annotation of a pod that has no node, or NULL. */
const char *pod_tag(const struct pod *pod, const char *key);

/* Its group's size as it is written, or NULL. */
const char *pod_group_size(const struct pod *pod);
