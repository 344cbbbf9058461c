/* Lighter loads from a real trace. */
#pragma once

#include "sim/trace.h"

/* Its work, as a part of what so many CPUs could do from its first arrival to its last end. */
double thinning_load(const struct trace *trace, uint64_t cpus);

/* Keeps jobs at random, at their own times, until they come to that load. */
void thinning_apply(struct trace *trace, uint64_t cpus, double load, uint32_t seed);
