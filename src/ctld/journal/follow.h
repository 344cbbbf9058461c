/* A standby's store, which follows files that are still being written. */
#pragma once

#include "ctld/journal/store.h"

/* Replays the groups that have been added, and adopts the newest snapshot. It fails if the files
 * are damaged, or no longer continue what was read: the store must then be opened anew. */
bool store_follow(struct store *store, record_reader *read, void *arg, GError **error);
