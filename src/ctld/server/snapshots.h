/* Snapshots. Another process of this program builds each from the last snapshot and the journal, so
 * the controller neither pauses nor forks its memory. */
#pragma once

#include <sys/types.h>

#include "ctld/journal/journal.h"

/* The first argument of that process. The directory and the last record follow. */
#define SNAPSHOT_OPTION "--write-snapshot"

struct snapshots {
    pid_t writer; /* 0 if none is running */
    uint64_t sequence;
    uint64_t next_look_ms;
};

/* Starts a writer if a snapshot is due, and adopts what one has finished. */
void snapshots_tend(struct snapshots *snapshots, struct journal *journal, uint64_t now_ms);
/* The same for a standby's own files. */
void snapshots_tend_copy(struct snapshots *snapshots, struct store *store, uint64_t now_ms);
void snapshots_abandon(struct snapshots *snapshots);

/* The writer's work. */
bool snapshots_write(const char *dir, uint64_t through, GError **error);

/* For a repair: the state that a directory's files give, as a snapshot of another number. */
struct rebase {
    const char *to; /* a directory */
    uint64_t sequence;
    uint32_t least_epoch;
    uint64_t lost_records; /* each may have used an id, which is not given out again */
};
bool snapshots_rebase(const char *dir, const struct rebase *rebase, GError **error);
