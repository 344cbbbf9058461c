/* A state directory's files, for reading: the newest snapshot and the segments after it.
 *
 *   snapshot-N  the state after record N
 *   journal-N   the records from N on
 *
 * A snapshot is a file of groups (format.h), then an index of its blobs, by ascending id, and a
 * footer:
 *
 *   index   = (id:u64 offset:u64 length:u64)...
 *   footer  = blob_count:u64 checksum:u64      XXH3-64 of the index and the count */
#pragma once

#include "ctld/journal/format.h"
#include "util/arena.h"

#define UNREAD_FOLDER "unread" /* see tail.h */

enum {
    INDEX_ENTRY_BYTES = 24,
    FOOTER_BYTES = 16,
};

struct segment {
    struct file_header header;
    int fd;
    uint64_t size; /* of its intact part */
    /* The last group that was replayed, if any, for follow.h. */
    uint64_t last_group;
    uint64_t last_checksum;
};

struct store {
    char *dir;
    int snapshot_fd;
    uint64_t snapshot_sequence; /* 0: there is none */
    uint64_t snapshot_size;
    uint64_t snapshot_blobs;
    uint8_t *snapshot_index;
    GArray *segments; /* oldest first */
    uint64_t last_sequence;
    uint32_t last_epoch;
    uint64_t torn_bytes; /* after the last segment's intact part, less the zeros that end it */
};

typedef void record_reader(const Record *record, struct record_place place, void *arg);

/* Replays the snapshot, and the segments that start at or before record `through`. Damage that no
 * intact group follows, in the last segment, is a torn tail. Any other is an error that names the
 * file and the offset. It changes no file. */
struct store *store_open(const char *dir, uint64_t through, record_reader *read, void *arg,
                         GError **error);
void store_destroy(struct store *store);

char *store_segment_path(const struct store *store, uint64_t first_sequence);
char *store_snapshot_path(const struct store *store, uint64_t sequence);

/* Up to record `through`: raises *snapshot to the newest, and adds each segment's first record. */
bool store_list(const char *dir, uint64_t through, uint64_t *snapshot, GArray *segments,
                GError **error);

/* The first record of each segment in a directory, ascending. */
GArray *store_list_segments(const char *dir);

/* Reads a blob from its place or, once its segment is gone, from the snapshot. */
const Blob *store_read_blob(const struct store *store, uint64_t id, struct record_place place,
                            Arena *arena, GError **error);

/* Switches to a newer snapshot, and closes the segments that it covers. */
bool store_adopt_snapshot(struct store *store, uint64_t sequence, GError **error);

/* Deletes what a snapshot has replaced, and unfinished snapshots. Any thread may call it. */
void store_delete_obsolete(const char *dir, uint64_t snapshot_sequence);

/* Deletes a file, without waiting for the disk. */
void store_discard(const char *path);

bool store_sync_directory(const char *dir, GError **error);
