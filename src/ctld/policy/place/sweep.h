/* A walk through time, to the moments at which an outline's nodes could together be enough.
 *
 * Each node is measured once, and again only when its own time line changes. The sweep knows claims
 * and no reservation, so it may stop where the job cannot start, and never passes where it can. */
#pragma once

#include "ctld/policy/place/window.h"

struct sweep;

/* The window gives the first time, the job's length and the claims to heed. The work that the sweep
 * does is added to *effort. */
struct sweep *sweep_create(const struct seats *seats, const struct outline *outline,
                           const struct window *window, int64_t *effort);
void sweep_destroy(struct sweep *sweep);

/* Moves to the first time, no earlier than this or its own, at which they could be enough. Returns
 * that, or TIME_NEVER. */
int64_t sweep_advance(struct sweep *sweep, int64_t time);

/* When a node next changes, or TIME_NEVER. */
int64_t sweep_next_change(const struct sweep *sweep);

/* The positions of the nodes that have room at its time. */
struct ranges sweep_offers(const struct sweep *sweep);

/* Call it when a seat gains a claim. */
void sweep_revisit(struct sweep *sweep, const struct seat *seat);

/* What measuring a node costs, in the units of effort. One is about 20 ns. */
enum {
    EFFORT_PER_NODE = 20,
    EFFORT_PER_TENANT = 4,
};
