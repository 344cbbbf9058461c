/* A made-up workload: many small jobs and a few wide ones, from users with habits of their own. */
#pragma once

#include "sim/trace.h"

struct synthetic_setup {
    uint32_t jobs;
    uint32_t cpus;    /* of the machine */
    uint32_t widest;  /* the most CPUs of a job */
    uint32_t longest; /* the highest time limit */
    double load;      /* the work that arrives, over what the machine can do meanwhile */
    uint32_t seed;
};

struct trace *synthetic_trace(const struct synthetic_setup *setup);
