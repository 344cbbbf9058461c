/* Calls to the controller. They block, so other threads make them. */
#pragma once

#include "api.h"
#include "client/client.h"

struct bridge;

struct errand {
    /* On another thread. It may touch only the errand. Its results last until it returns. */
    bool (*run)(struct errand *errand, CraneClient *client);
    void (*finish)(struct errand *errand, struct bridge *bridge);
    const struct tenancy *user; /* in whose name; NULL: the daemon's own */
    bool is_urgent;
    Arena *arena; /* holds it, and all its parts */
    GError *error;
};

/* `size` is that of a struct whose first member is the errand. */
void *errand_create(size_t size, struct errand how);

struct errands;

struct errands *errands_create(const Site *site, struct api *to_wake);
void errands_send(struct errands *errands, struct errand *errand);
void errands_finish(struct errands *errands, struct bridge *bridge);
