/* What a record means to those who follow events. */
#pragma once

#include "ctld/state/types.h"
#include "proto/events.pb-c.h"

/* An event and its parts, which point into the record and the state. */
struct story {
    ClusterEvent event;
    ClusterEvent__Job job;
    ClusterEvent__Node node;
    uint32_t own_task[2];
    uint32_t association;
};

/* Call it before the record is applied. False if the record is no event. */
bool narrate(const struct state *state, const Record *record, struct story *story);
