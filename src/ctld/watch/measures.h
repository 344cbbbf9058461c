/* Counts and times that only grow while the controller runs, and how far accounting is behind. */
#pragma once

#include "ctld/server/types.h"
#include "util/histogram.h"

/* Zeroed, it is empty. */
struct measures {
    uint64_t submitted;
    uint64_t started;
    uint64_t ended[JOB_STATE__PREEMPTED + 1];
    struct histogram waits, passes, turns;
    GQueue unaccounted; /* see measures.c */
    uint64_t marked_ms;
};

void measures_clear(struct measures *measures);

/* Call it before each record is applied. */
void measures_foresee(struct measures *measures, const struct state *state, const Record *record);
void measures_tend(struct measures *measures, const struct server *server);

Measures *measures_describe(struct measures *measures, const struct server *server, Arena *arena);
