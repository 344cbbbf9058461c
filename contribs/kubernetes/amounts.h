/* What a pod requests, and what a node offers. */
#pragma once

#include "document.h"

enum {
    MILLICPUS,
    MEMORY_BYTES,
    PODS, /* Crane's scheduler counts neither this, the next, nor a later one that is no GRES */
    STORAGE_BYTES,
    FIRST_DEVICE,
    MAX_RESOURCES = FIRST_DEVICE + 12,
};

#define MAX_AMOUNT                                                                \
    (INT64_C(1) << 50) /* larger ones count as this, so that sums cannot overflow \
                        */

struct resource_names {
    size_t count;
    const char *name[MAX_RESOURCES];
    const char *gres[MAX_RESOURCES]; /* NULL if it is none */
};

#define USUAL_RESOURCES                                                        \
    {                                                                          \
        FIRST_DEVICE, .name = { "cpu", "memory", "pods", "ephemeral-storage" } \
    }

struct amounts {
    int64_t of[MAX_RESOURCES];
};

/* A quantity such as "250m", "1.5Gi" or "1e3", times 10 to the `scale`, rounded up; or -1. */
int64_t quantity_parse(const char *text, int scale);

/* Of a map such as a node's allocatable. */
struct amounts amounts_read(const struct resource_names *names, json_object *map);

/* As kube-scheduler and the kubelet count it: with init containers, sidecars and overhead. */
struct amounts amounts_of_pod(const struct resource_names *names, json_object *spec);

/* A resource that the pod requests and the names lack, or NULL. */
const char *amounts_find_unknown(const struct resource_names *names, json_object *spec);

void amounts_add(struct amounts *sum, const struct amounts *more, int sign);
void amounts_raise(struct amounts *most, const struct amounts *other);
