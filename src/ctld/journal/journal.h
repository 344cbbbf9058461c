/* The controller's journal: records are appended in memory, and committed in groups whenever the
 * disk is free. One thread calls everything here.
 *
 * Space is set aside ahead of the journal's end, so that on a full disk the ends of running jobs
 * and cancellations can still be recorded. */
#pragma once

#include "ctld/journal/fence.h"
#include "ctld/journal/store.h"

/* Marks files as a copy of a journal that is shared (fence.h). Writing them alone removes it. */
#define SHARED_ORIGIN_FILE "etcd-origin"

struct journal_setup {
    const char *dir;
    uint64_t snapshot_after_bytes; /* 0: the default */
    record_reader *replay;
    void (*wake)(void *arg); /* from another thread: journal_advance has something to do */
    void *arg;
};

/* Replays what is stored, cuts a torn tail, and begins a new epoch. */
struct journal *journal_open(const struct journal_setup *setup, GError **error);

/* The same for a new leader, whose store has been replayed to its end. It takes the store. */
struct journal *journal_succeed(const struct journal_setup *setup, struct store *store,
                                const struct fence *fence, GError **error);

/* Commits what is left, marks the end as clean, and frees the journal. */
bool journal_close(struct journal *journal, GError **error);

struct record_place journal_append(struct journal *journal, const Record *record);

/* Notes a finished commit, and begins the next: all that was appended until now, as one unit.
 * After a failure nothing more ever becomes durable. */
bool journal_advance(struct journal *journal, GError **error);

/* Waits until all that was appended is durable. */
bool journal_sync(struct journal *journal, GError **error);

uint32_t journal_epoch(const struct journal *journal);

/* Whether no other controller can be relying on these files without a snapshot that is there now.
 */
bool journal_is_own(const struct journal *journal);

uint64_t journal_last_appended(const struct journal *journal);
uint64_t journal_bytes_waiting(const struct journal *journal); /* for the next commit */
uint64_t journal_last_durable(const struct journal *journal);

/* In microseconds, from BRIEF_FIRST_BOUND: see util/histogram.h. */
const struct histogram *journal_commit_times(const struct journal *journal);

/* Whether the commit under way is waiting for space. */
bool journal_is_stalled(const struct journal *journal);

/* Whether so many bytes can be appended without using the space that was set aside. */
bool journal_make_room(struct journal *journal, uint64_t bytes, GError **error);

/* One falls due after the next two commits. */
void journal_ask_for_snapshot(struct journal *journal);

/* The record that a new snapshot should end with, or 0 if none is due. */
uint64_t journal_snapshot_due(const struct journal *journal);

/* For reading durable blobs and adopting snapshots. */
struct store *journal_store(const struct journal *journal);
