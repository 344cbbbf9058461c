/* How long things took, in buckets that each end at twice the time of the one before. */
#pragma once

#include <stdint.h>

enum {
    HISTOGRAM_BOUNDS = 20
};

struct histogram {
    uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* the last is of the times above every bound */
    uint64_t sum;
};

static inline uint64_t histogram_bound(uint64_t first_bound, unsigned bucket)
{
    return first_bound << bucket;
}

static inline void histogram_add(struct histogram *histogram, uint64_t first_bound, uint64_t time)
{
    uint64_t excess = time ? (time - 1) / first_bound : 0;
    unsigned bucket = excess ? 64 - (unsigned)__builtin_clzll(excess) : 0;
    histogram->counts[bucket < HISTOGRAM_BOUNDS ? bucket : HISTOGRAM_BOUNDS]++;
    histogram->sum += time;
}

/* Of times in microseconds: from 25 µs to 13 s, and from a second to 6 days. */
enum {
    BRIEF_FIRST_BOUND = 25,
    LONG_FIRST_BOUND = 1000000,
};
