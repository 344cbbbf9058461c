/* Turns the records of nodes into the events that triggers wait for. */
#pragma once

#include "ctld/state/types.h"

struct news {
    Trigger__Event event;
    const char *node; /* interned */
    uint32_t job;     /* 0, or one that was on the node: each has an item beside the plain one */
};

/* What the state's nodes are like now. It holds only those that are out of service. */
GHashTable *node_news_create(const struct state *state);

/* These append a struct news for each change. */
void node_news_follow(GHashTable *known, const struct node *node, GArray *news);
/* For draining nodes, whose last jobs may have gone. */
void node_news_poll(GHashTable *known, const struct state *state, GArray *news);
