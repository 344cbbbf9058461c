/* The accounting database: the journal's records, applied to rows.
 *
 * Rows and the journal's cursor are committed together, so each record counts exactly once. Queries
 * run inside the open transaction, and so cost no sync. After any failure the books are only good
 * for closing, and the feed starts again from what was committed. */
#pragma once

#include "dbd/sql/sql.h"
#include "proto/history.h"

struct cursor {
    uint64_t journal;
    uint64_t sequence;
};

struct books {
    const struct dbd_settings *settings;
    struct sql *sql;
    struct cursor applied, committed;
    BookNotes notes; /* without its policy and partitions */
    Policy *policy;
    GHashTable *default_times; /* by partition */
    gint64 begun;              /* when the open transaction was; 0 if there is none */
    GHashTable *unseen;        /* during a snapshot: see resync.c */
    GHashTable *arrays;        /* ArrayImages by id, whose jobs are still to come */
    char *last_node_down;
    bool has_loose_blobs;
    int64_t next_purge;

    /* What the last pages have changed, and is yet to be written. */
    Arena *arena;
    GPtrArray *jobs;
    GHashTable *jobs_by_id;
    GHashTable *stored_jobs; /* set of those whose rows exist, with the same keys */
    size_t unwritten_records;
    size_t held_records; /* those of them that are in the arena */
    struct postponed *postponed;
    Arena *scratch;
    GHashTable *task_sets;
    GHashTable *free_positions;
    GHashTable *usage;
    Arena *usage_arena;
};

/* It makes the tables if they are missing. The settings must outlive the books. */
struct books *books_open(const struct dbd_settings *settings, GError **error);
void books_close(struct books *books);

/* Opens a transaction, unless one is open. It fails if another process has moved the cursor. */
bool books_begin(struct books *books, GError **error);

/* Whether the controller is so busy that more will come before long. Rows may then stay unwritten
 * until the next page or the commit, so that a job's start and end cost one write. */
bool books_expect_more(const Feed *feed);

/* `now` stands in for the times that a snapshot lacks. */
bool books_apply(struct books *books, const Feed *feed, int64_t now, GError **error);

/* It does nothing until a snapshot, or a submission, is whole. */
bool books_commit(struct books *books, GError **error);

/* Writes and commits the rows that a question has changed, if any. */
bool books_save_amendments(struct books *books, GError **error);
