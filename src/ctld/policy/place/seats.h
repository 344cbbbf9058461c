/* The nodes in the order that jobs take them, lightest first, indexed by what they have free.
 * Sets of nodes are range sets of these positions. It lasts until the configuration changes. */
#pragma once

#include "ctld/state/types.h"
#include "util/ranges.h"

/* Only where jobs are packed are all told apart. They then take the warmest nodes first. */
enum warmth {
    WARMTH_STOPPING,
    WARMTH_DOWN,
    WARMTH_BOOTING,
    WARMTH_UP,
    WARMTH_IN_USE,
};

/* What a node has free. The index holds the most of each part under each branch. */
struct room {
    uint32_t cpus;
    uint16_t idle;  /* 1 if it has no job; the index holds the sum, up to UINT16_MAX */
    uint16_t awake; /* its warmth */
    uint64_t memory_mib;
    uint64_t gres;
    int64_t until; /* its seat's claimed_from */
};

struct seat {
    struct node *node;
    uint32_t position;
    bool available;       /* in service, and its agent is connected or it can be powered up */
    bool asleep;          /* available in the second way */
    uint16_t parted;      /* how many reservations have a part of it */
    GArray *claims;       /* see claims.h; NULL if it has none */
    int64_t claimed_from; /* when a claim first leaves nothing of it */
};

struct seats {
    const struct state *state;
    const struct readings *readings; /* may be NULL */
    struct seat *by_position;
    uint32_t *positions; /* by the node's index */
    uint32_t count;
    uint32_t sleepers;
    bool packs;
    GArray *run_starts;    /* where a node differs from the one before, and then the count */
    GPtrArray *partitions; /* the set of each, by its index */
    GPtrArray *holdings;   /* see holdings.h */
    struct room *tree;
    uint32_t leaves;
    struct fabric *fabric; /* NULL with no topology */
};

/* No seat is available at first. */
struct seats *seats_create(const struct state *state);
void seats_destroy(struct seats *seats);

static inline struct seat *seat_of(const struct seats *seats, const struct node *node)
{
    return &seats->by_position[seats->positions[node->index]];
}

static inline enum warmth seat_warmth(const struct seats *seats, const struct seat *seat)
{
    if (!seats->packs)
        return seat->asleep ? WARMTH_DOWN : WARMTH_UP;
    const struct node *node = seat->node;
    if (!seat->asleep)
        return node->tenants->len ? WARMTH_IN_USE : WARMTH_UP;
    if (node->status->power == POWER__POWERING_DOWN)
        return WARMTH_STOPPING;
    return node->tenants->len || node->status->power == POWER__POWERING_UP ? WARMTH_BOOTING
                                                                           : WARMTH_DOWN;
}

/* Call it after any change to the seat, or to what its node has free. */
void seats_refresh(struct seats *seats, const struct seat *seat);

/* The first position at or after `from` that has this much room, or else the count. */
uint32_t seats_find(const struct seats *seats, uint32_t from, const struct room *need);

/* False only if no seat has this much room. */
bool seats_may_have(const struct seats *seats, const struct room *need);

uint32_t seats_count_idle(const struct seats *seats, struct ranges positions);

/* The set of the host list's nodes that exist. */
GArray *seats_named(const struct seats *seats, const char *list);

/* The members whose node passes a test, which is run once for each run of equal nodes. */
GArray *seats_filter(const struct seats *seats, struct ranges members,
                     bool (*passes)(const NodeConfig *node, void *arg), void *arg);
