/* The entries of some shapes and cohorts, merged into the queue's order. Those must not change
 * while they are in it. Adding costs nothing until an entry is asked for. */
#pragma once

#include "ctld/policy/types.h"

struct walk;

struct walk *walk_create(struct policy *policy);
void walk_destroy(struct walk *walk);
void walk_reset(struct walk *walk);

/* A shape brings the cohorts that are open. */
void walk_add_shape(struct walk *walk, const struct shape *shape);
void walk_add_cohort(struct walk *walk, const struct cohort *cohort);

/* That of the first entry, or NULL. */
const struct standing *walk_peek(struct walk *walk);

/* Moves past that entry and, unless `keeps_cohort`, the rest of its cohort. */
void walk_step(struct walk *walk, bool keeps_cohort);
