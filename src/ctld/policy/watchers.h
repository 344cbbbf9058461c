/* Which dependency terms wait for news of which job. */
#pragma once

#include "ctld/policy/types.h"

/* It may be stale: the job may be gone, or have another dependency by now. */
struct watcher {
    uint32_t job;
    uint32_t term;
};

GHashTable *watchers_create(void);

/* News is of a job or array, and of one task's index or one of these. */
#define WATCH_WHOLE UINT32_MAX
#define WATCH_EACH_TASK (UINT32_MAX - 1)
uint64_t watchers_key(uint32_t id, uint32_t task);

void watchers_add(struct policy *policy, uint64_t key, struct watcher watcher);

/* Notes that the job, or some of an array's tasks, have started or ended. */
void watchers_stir(struct policy *policy, const struct job *job);
void watchers_stir_tasks(struct policy *policy, const struct array *array, struct ranges tasks);
void watchers_stir_remnant(struct policy *policy, const Remnant *remnant);

/* Removes and returns the watchers of the next piece of news, or NULL. */
GArray *watchers_take_stirred(struct policy *policy, uint64_t *key);

/* Whether any term still waits for news of the job. */
bool watchers_exist(const struct policy *policy, const struct job *job);
