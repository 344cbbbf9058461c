/* The sizes that a moldable job may have in one partition, and what it would take at each. */
#pragma once

#include "ctld/policy/backfill/spot.h"

struct ladder {
    struct policy *policy;
    const struct candidate *candidate; /* with its shape as it was asked for */
    const Resources *resources;
    bool counts_tasks;
    uint32_t least;
    uint32_t count; /* of its steps, which are numbered from the smallest size */
    size_t skipped; /* of its list of sizes or of times, if it has one */
    bool has_times;
};

struct ladder ladder_of(struct policy *policy, const struct candidate *candidate);

uint32_t ladder_size(const struct ladder *ladder, uint32_t step);

/* Whether its owner has said how long it runs, and nothing hurries it. */
bool ladder_may_wait(const struct ladder *ladder);

uint32_t ladder_expected_time(const struct ladder *ladder, uint32_t step);

/* See MoldingPolicy.least_efficiency. The first step never is. */
bool ladder_is_wasteful(const struct ladder *ladder, uint32_t step);

/* The job, as if it had asked for just that size. The shape is one of the idle ones, and so lasts
 * until many more have been released. */
struct candidate ladder_candidate(const struct ladder *ladder, uint32_t step);

/* Whether the partition and the limits let it have that size, or with a spot those very nodes. */
bool ladder_allows(const struct ladder *ladder, const struct candidate *sized,
                   const struct spot *spot);
