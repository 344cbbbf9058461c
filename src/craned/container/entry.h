/* A task's way into its container. It becomes the owner as any task does, and so opens its files
 * and runs its prologs on the node. Only the right to enter namespaces is kept until it is in. */
#pragma once

#include <stdbool.h>

#include "craned/step/step.pb-c.h"

#define ENTRY_MAX_WORD_BYTES (128 << 10)

/* Before task_become_owner, which must then keep the descriptors up to POD_DOOR_FD. */
bool entry_prepare(int door, bool has_service_fd);

/* For a fork of the task that is not to enter. */
bool entry_forgo(void);

/* Waits for the container and enters it, with no capability left and none to be gained. It changes
 * the environment, the directory and *arguments. Returns NULL, or a problem that it has written to
 * the error stream; that is empty if another task has told of it. */
const char *entry_pass(const Task *task, char ***arguments);
