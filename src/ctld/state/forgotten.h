/* How purged jobs ended, for about the last 4 million ids. */
#pragma once

#include "ctld/state/types.h"
#include "util/ranges.h"

enum memory_of_job {
    JOB_UNKNOWN,
    JOB_SUCCEEDED,
    JOB_FAILED,
};

GPtrArray *forgotten_create(void);
enum memory_of_job forgotten_recall(const struct state *state, uint32_t id);
void forgotten_note(struct state *state, uint32_t id, enum memory_of_job memory);

/* As range sets, for snapshots. */
GArray *forgotten_list(const struct state *state, enum memory_of_job memory);
void forgotten_restore(struct state *state, struct ranges ids, enum memory_of_job memory);
