#include "ctld/watch/watch.h"

#include "ctld/watch/types.h"

struct watch *watch_create(struct chronicle *chronicle)
{
    struct watch *watch = g_new0(struct watch, 1);
    watch->chronicle = chronicle ? chronicle : chronicle_create(CHRONICLE_BYTES);
    parking_init(&watch->listeners);
    parking_init(&watch->askers);
    return watch;
}

static void forget_nodes(struct watch *watch)
{
    g_clear_pointer(&watch->nodes, node_census_destroy);
    g_clear_pointer(&watch->next_nodes, node_census_destroy);
}

void watch_destroy(struct watch *watch)
{
    chronicle_destroy(watch->chronicle);
    parking_clear(&watch->listeners);
    parking_clear(&watch->askers);
    g_clear_pointer(&watch->jobs, job_census_destroy);
    forget_nodes(watch);
    use_history_clear(&watch->history);
    measures_clear(&watch->measures);
    g_free(watch);
}

void watch_replay(struct server *server, const Record *record, struct record_place place)
{
    chronicle_replay(server->watch->chronicle, server->state, record, place);
}

void watch_foresee(struct server *server, const Record *record)
{
    struct watch *watch = server->watch;
    Record__WhatCase what = record->what_case;
    measures_foresee(&watch->measures, server->state, record);
    if (chronicle_is_open(watch->chronicle))
        chronicle_note(watch->chronicle, server->state, record,
                       journal_last_appended(server->journal) + 1);
    if (watch->jobs)
        job_census_foresee(watch->jobs, record);
    if (what == RECORD__WHAT_CONFIGURED || what == RECORD__WHAT_PARTITION ||
        what == RECORD__WHAT_PARTITION_DELETED)
        forget_nodes(watch);
}

void watch_note_pass(struct watch *watch, uint64_t microseconds)
{
    histogram_add(&watch->measures.passes, BRIEF_FIRST_BOUND, microseconds);
}

void watch_note_turn(struct watch *watch, uint64_t microseconds)
{
    histogram_add(&watch->measures.turns, BRIEF_FIRST_BOUND, microseconds);
}

uint64_t watch_tend(struct server *server)
{
    measures_tend(&server->watch->measures, server);
    uint64_t for_listeners = listeners_tend(server), for_summaries = summaries_tend(server);
    return MIN(for_listeners, for_summaries);
}
