/* One look at every node, a slice in each turn. It is of no use once nodes or partitions have come
 * or gone. */
#pragma once

#include "ctld/policy/types.h"
#include "proto/summary.pb-c.h"

enum {
    SLICE_NODES = 1024
};

struct node_census {
    Arena *arena;
    Census *cluster;
    Census **partitions; /* by index */
    NodeMap map;
    GString *names;
    uint32_t counted;
    uint32_t *counted_in; /* each partition */
};

struct node_census *node_census_create(const struct state *state);
void node_census_destroy(struct node_census *census);

/* True once all are counted. */
bool node_census_advance(struct node_census *census, const struct policy *policy);
