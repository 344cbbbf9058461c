/* A node's time line: what planned jobs will take of it, and when.
 *
 * A claim is of amounts, and not of certain cores or devices, so the jobs that run meanwhile may
 * have any. Where amounts do not show that the planned job would fit, it claims the whole node. */
#pragma once

#include "ctld/policy/place/holdings.h"
#include "ctld/policy/place/select.h"

struct claim {
    int64_t from;
    int64_t until;
    uint32_t order; /* of its job in the plan */
    uint32_t job;
    const struct holding *pool; /* the reservation to whose part of the node it is confined */
    bool whole;
    bool fills;   /* it leaves no CPU for any other job */
    uint8_t half; /* see halves_mark */
    uint32_t slots;
    uint64_t memory_mib;
    uint64_t *gres; /* for each of the node's entries; NULL if it takes none */
};

/* Claims a load's part of a seat, for the job and the times that `claim` gives. */
void claims_add(struct seats *seats, struct seat *seat, struct claim claim,
                const struct demand *demand, const struct load *load);

/* Removes the claims with that order. */
void claims_remove(struct seats *seats, struct seat *seat, uint32_t order);

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_CLAIM(name, seat)                                                        \
    for (const struct claim *name = (seat)->claims ? (void *)(seat)->claims->data : NULL, \
                            *name##_end = name ? name + (seat)->claims->len : NULL;       \
         name != name##_end; name++)
/* NOLINTEND(bugprone-macro-parentheses) */
