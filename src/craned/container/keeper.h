/* What the parts of crane-pod share while it keeps one run's container: see pod.h. */
#pragma once

#include "craned/container/home.h"
#include "craned/container/runtime.h"

struct pod_keeper {
    Arena *arena;
    const PodOrder *order;
    struct runtime runtime;
    struct home home;
};

/* Whether the run has ended, so that nothing is worth waiting for. */
bool keeper_is_dismissed(void);

/* A line for the run's error stream. It is dropped if no task is listening. */
G_GNUC_PRINTF(2, 3) void keeper_tell(const struct pod_keeper *keeper, const char *format, ...);

/* Work that may hang on a user's files, in a process that is killed if the run ends. Returns what
 * it wrote to `result`, in the arena, or NULL with its error. */
typedef bool keeper_errand(const struct pod_keeper *keeper, void *arg, GString *result,
                           GError **error);
ProtobufCBinaryData *keeper_run_apart(const struct pod_keeper *keeper, keeper_errand *errand,
                                      void *arg, GError **error);

/* In an errand: takes the owner's rights over files, or root's again. */
void keeper_act_as_owner(const PodOrder *order, bool as_owner);

/* Waits for a child, and kills it after `timeout_ms` or, if that is -1, once the run has ended.
 * Returns its status. */
int keeper_await(pid_t child, int timeout_ms);
