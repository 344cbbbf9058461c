/* Co-scheduling: a job with a class takes one half of each of its nodes, which is half of the cores
 * of each socket. The other half is idle, or another such job's whose class agrees with its own. */
#pragma once

#include "ctld/policy/place/demand.h"
#include "util/arena.h"

/* Makes a demand one for halves, if the site knows its class. */
void halves_adjust_demand(struct demand *demand, const CoschedulingPolicy *matrix);

/* The slots in each half: 0 if the node cannot be halved. */
uint32_t halves_size(const NodeConfig *node);

/* Whether the jobs on the node let any demand, for halves or not, join them. `time` is as for
 * fit_measure, and `slots` is the most that claims and reservations leave. */
bool halves_admit(const struct demand *demand, const struct node *node, int64_t time,
                  uint64_t slots);

/* Of a demand, as a claim keeps it: its class plus one, or 0. */
static inline uint32_t halves_mark(const struct demand *demand)
{
    return demand->matrix ? demand->job_class + 1 : 0;
}

/* Whether a demand may overlap a claim with that mark. */
bool halves_agree(const struct demand *demand, uint32_t mark);

/* Replaces the share's slots with a half that is free. */
void halves_grant(const struct node *node, Share *share, Arena *arena);

/* Nodes with the least are taken first: those with the best partners, and empty ones last. */
uint32_t halves_rank(const struct demand *demand, const struct node *node);

/* That of a job that runs on halves, on the worst of its nodes. The classes beside it are set as
 * bits of `partners`, which may be NULL. */
uint32_t halves_slowdown(const struct state *state, const struct job *job, uint64_t *partners);
