/* What the parts of the watch share. */
#pragma once

#include "ctld/watch/chronicle.h"
#include "ctld/watch/job_census.h"
#include "ctld/watch/measures.h"
#include "ctld/watch/node_census.h"
#include "ctld/watch/parking.h"
#include "ctld/watch/use_history.h"

struct watch {
    struct chronicle *chronicle;
    struct parking listeners;
    uint64_t announced; /* listeners who wait are told of the records up to this one */
    uint64_t announced_ms;
    uint64_t round_ms;

    struct parking askers;   /* for a summary */
    struct job_census *jobs; /* NULL while nobody asks */
    uint64_t jobs_asked_ms;
    struct node_census *nodes; /* the last that was finished, or NULL */
    uint64_t nodes_counted_ms;
    struct node_census *next_nodes; /* one that is under way, or NULL */
    struct use_history history;
    struct measures measures;
};

/* After each turn. These return how many milliseconds may pass until the next. */
uint64_t listeners_tend(struct server *server);
uint64_t summaries_tend(struct server *server);
