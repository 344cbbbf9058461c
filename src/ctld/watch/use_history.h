/* The cluster's use over the last day, sampled at even times. */
#pragma once

#include "ctld/state/types.h"
#include "proto/summary.pb-c.h"
#include "util/arena.h"

/* Zeroed, it is empty. */
struct use_history {
    struct use_sample *samples; /* a ring */
    uint64_t taken;
    uint64_t due_ms;
    int64_t last_time;
};

void use_history_clear(struct use_history *history);

/* A sample also stands for any that were missed. */
void use_history_take(struct use_history *history, const struct state *state, const Capacity *total,
                      uint64_t now_ms, int64_t now);

UseHistory *use_history_describe(const struct use_history *history, uint32_t seconds, Arena *arena);
