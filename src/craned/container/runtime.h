/* The calls of CRI v1. Results are in the arena. */
#pragma once

#include "craned/container/cri.pb-c.h"
#include "craned/container/pod.pb-c.h"
#include "util/arena.h"

#include <stdbool.h>

struct runtime {
    Arena *arena;
    const char *socket;
    const char *spool_dir; /* labels this node's pods */
};

struct runtime_image {
    const char *id; /* NULL if it is not on the node */
    ImageSettings *settings;
    bool has_volumes;
};

bool runtime_find_image(const struct runtime *runtime, const char *name,
                        struct runtime_image *image, GError **error);

/* Whether it says that it makes nothing of the volumes that an image defines. */
bool runtime_ignores_volumes(const struct runtime *runtime);

/* Returns the image's id. `login` may be NULL. See struct grpc_call for the rest. */
const char *runtime_pull(const struct runtime *runtime, const char *name,
                         Cri__PullImage__Login *login, bool (*goes_on)(void *arg), void *arg,
                         GError **error);

/* Of all that the node is fetching. NULL unless the runtime is containerd. */
const Cri__Downloads *runtime_list_downloads(const struct runtime *runtime);

/* Returns its id. */
const char *runtime_run_pod(const struct runtime *runtime, const PodOrder *order, GError **error);

/* Starts one that only waits, and fills in all of the berth but its image. */
bool runtime_run_container(const struct runtime *runtime, const PodOrder *order, const char *pod,
                           const char *image, Berth *berth, GError **error);

bool runtime_remove_container(const struct runtime *runtime, const char *id, GError **error);

/* This node's. The name in each one's metadata is its PodOrder.pod. */
const Cri__Pods *runtime_list_pods(const struct runtime *runtime, GError **error);

/* With its containers. */
bool runtime_remove_pod(const struct runtime *runtime, const char *id, GError **error);
