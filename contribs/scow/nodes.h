/* The cluster's nodes, as the portal counts them. */
#pragma once

#include "contribs/scow/call.h"

struct survey {
    const ClusterView *cluster;
    NodeRow **nodes; /* but not those that are only to come */
    size_t n_nodes;
};

bool survey_take(Call *call, struct survey *survey);

/* Its state and amounts. What is kept for the system is left out. */
ScowNodeInfo node_measure(const NodeRow *node);
