#include "ctld/journal/journal.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "ctld/journal/committer.h"
#include "util/error.h"
#include "util/histogram.h"
#include "util/log.h"

enum {
    DEFAULT_SNAPSHOT_AFTER_BYTES = 32 << 20,
    RESERVE_BYTES = 1 << 20,
    RESERVE_STEP_BYTES = 256 << 10,
};

struct journal {
    struct store *store; /* the last segment's size includes the commit under way */
    struct committer *committer;
    struct fence fence;
    uint64_t snapshot_after_bytes;
    uint32_t epoch;
    struct record_group open;
    struct commit commit;
    int64_t commit_began;
    struct histogram commit_times;
    bool committing;
    bool broken;
    uint64_t last_durable;
    uint64_t reserved_to;
    uint64_t roomy_in;    /* the first record of the last group for which the disk had space */
    char *path;           /* of the last segment */
    char *temporary_path; /* its name until its first group is durable */
    bool unnamed;
    bool wants_segment;
};

static struct segment *last_segment(const struct journal *journal)
{
    GArray *segments = journal->store->segments;
    return &g_array_index(segments, struct segment, segments->len - 1);
}

/* Where the file system cannot set space aside, a full disk stalls the committer instead. */
static bool reserve(int fd, uint64_t offset, uint64_t length)
{
    return fallocate(fd, FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)length) == 0 ||
           errno == EOPNOTSUPP;
}

static bool begin_segment(struct journal *journal, GError **error)
{
    struct segment segment = {
        .header = file_header_create(journal->open.first_sequence),
        .fd = open(journal->temporary_path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600),
        .size = FILE_HEADER_BYTES,
    };
    if (segment.fd < 0 || !reserve(segment.fd, 0, RESERVE_BYTES)) {
        error_set_errno(error, "cannot create %s", journal->temporary_path);
        if (segment.fd >= 0)
            close(segment.fd);
        unlink(journal->temporary_path);
        return false;
    }
    g_array_append_val(journal->store->segments, segment);
    journal->reserved_to = RESERVE_BYTES;
    journal->unnamed = true;
    journal->wants_segment = false;
    return true;
}

/* After a failed sync, Linux keeps the pages as if they were clean, and no later sync writes them.
 * Only the last group can be such. */
static bool write_last_group_again(const struct segment *segment)
{
    size_t size = segment->last_group ? segment->size - segment->last_group : 0;
    g_autofree uint8_t *bytes = g_malloc(size);
    errno = EIO;
    return pread(segment->fd, bytes, size, (off_t)segment->last_group) == (ssize_t)size &&
           write_all_at(segment->fd, bytes, size, segment->last_group);
}

/* What was read may have been only in the page cache, so it is synced before it is relied on. */
static bool resume_segment(struct journal *journal, GError **error)
{
    const struct segment *segment = last_segment(journal);
    g_autofree char *path = store_segment_path(journal->store, segment->header.first_sequence);
    if (journal->store->torn_bytes) {
        log_warning("%s: cut a torn tail of %" PRIu64 " bytes at offset %" PRIu64, path,
                    journal->store->torn_bytes, segment->size);
        if (ftruncate(segment->fd, (off_t)segment->size) < 0)
            return fail_errno(error, "cannot cut the torn tail of %s", path);
    }
    if (!write_last_group_again(segment) || fdatasync(segment->fd) < 0)
        return fail_errno(error, "cannot sync %s", path);
    unlink(journal->temporary_path);
    return store_sync_directory(journal->store->dir, error);
}

static bool copy_start(int from, int to, uint64_t size)
{
    for (off_t done = 0; (uint64_t)done < size;) {
        errno = EIO;
        if (copy_file_range(from, &done, to, NULL, size - done, 0) <= 0 && errno != EINTR)
            return false;
    }
    return fsync(to) == 0;
}

/* The last leader may still write to the file that it has open, so a copy takes that one's name. */
static bool replace_segment(struct journal *journal, GError **error)
{
    struct segment *segment = last_segment(journal);
    g_autofree char *path = store_segment_path(journal->store, segment->header.first_sequence);
    int old = segment->fd;
    segment->fd = open(journal->temporary_path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool replaced = (segment->fd >= 0 && copy_start(old, segment->fd, segment->size) &&
                     rename(journal->temporary_path, path) == 0) ||
                    fail_errno(error, "cannot replace %s with a copy", path);
    close(old);
    return replaced && store_sync_directory(journal->store->dir, error);
}

static bool find_place(struct journal *journal, GError **error)
{
    g_autofree char *origin = g_build_filename(journal->store->dir, SHARED_ORIGIN_FILE, NULL);
    if (!journal->fence.share)
        unlink(origin);
    if (!journal->store->segments->len)
        return begin_segment(journal, error);
    return (journal->fence.term_dir ? replace_segment : resume_segment)(journal, error);
}

static void journal_free(struct journal *journal)
{
    if (journal->committer)
        committer_destroy(journal->committer);
    g_byte_array_unref(journal->open.bytes);
    g_clear_pointer(&journal->commit.group.bytes, g_byte_array_unref);
    store_destroy(journal->store);
    g_free(journal->path);
    g_free(journal->temporary_path);
    g_free(journal);
}

static struct journal *journal_create(const struct journal_setup *setup, struct store *store,
                                      const struct fence *fence, GError **error)
{
    struct journal *journal = g_new0(struct journal, 1);
    journal->fence = *fence;
    journal->store = store;
    journal->snapshot_after_bytes =
        setup->snapshot_after_bytes ? setup->snapshot_after_bytes : DEFAULT_SNAPSHOT_AFTER_BYTES;
    journal->epoch = store->last_epoch + 1;
    journal->last_durable = store->last_sequence;
    journal->temporary_path =
        g_build_filename(fence->term_dir ? fence->term_dir : setup->dir, "next-segment", NULL);
    group_reset(&journal->open, store->last_sequence + 1);
    if (!find_place(journal, error)) {
        journal_free(journal);
        return NULL;
    }
    store_delete_obsolete(setup->dir, store->snapshot_sequence);
    journal->committer = committer_create(setup->wake, setup->arg);
    return journal;
}

struct journal *journal_open(const struct journal_setup *setup, GError **error)
{
    struct store *store = store_open(setup->dir, UINT64_MAX, setup->replay, setup->arg, error);
    return store ? journal_create(setup, store, &(struct fence){0}, error) : NULL;
}

/* By the clock, the leader of a journal that was restored outranks those that agents remember. */
struct journal *journal_succeed(const struct journal_setup *setup, struct store *store,
                                const struct fence *fence, GError **error)
{
    struct journal *journal = journal_create(setup, store, fence, error);
    if (journal)
        journal->epoch = MAX(journal->epoch, (uint32_t)(g_get_real_time() / G_USEC_PER_SEC));
    return journal;
}

uint32_t journal_epoch(const struct journal *journal)
{
    return journal->epoch;
}

bool journal_is_own(const struct journal *journal)
{
    return !journal->fence.confirm || journal->fence.confirm(journal->fence.arg, NULL);
}

struct record_place journal_append(struct journal *journal, const Record *record)
{
    const struct segment *segment = last_segment(journal);
    struct record_place place = group_add(&journal->open, record);
    place.file = segment->header.first_sequence;
    place.offset += segment->size;
    return place;
}

/* Replaying a snapshot's worth of journal costs as much as reading the snapshot. */
static bool segment_is_full(const struct journal *journal)
{
    return journal->wants_segment ||
           last_segment(journal)->size >=
               MAX(journal->snapshot_after_bytes, journal->store->snapshot_size);
}

static void begin_commit(struct journal *journal)
{
    struct segment *segment = last_segment(journal);
    struct record_group spare = journal->commit.group;
    bool first_group = journal->unnamed;
    g_free(journal->path);
    journal->path = store_segment_path(journal->store, segment->header.first_sequence);
    group_seal(&journal->open, journal->epoch, segment->header.salt);
    journal->commit = (struct commit){
        .group = journal->open,
        .segment = *segment,
        .temporary_path = first_group ? journal->temporary_path : NULL,
        .path = journal->path,
        .dir = journal->store->dir,
        .fence = &journal->fence,
    };
    segment->size += journal->open.bytes->len;
    group_reset(&spare, journal->open.first_sequence + journal->open.count);
    journal->open = spare;
    journal->unnamed = false;
    journal->committing = true;
    /* If no new segment can be made, this one goes on growing. */
    if (!first_group && journal->commit.group.count && segment_is_full(journal))
        begin_segment(journal, NULL);
    journal->commit_began = g_get_monotonic_time();
    committer_begin(journal->committer, &journal->commit);
}

static bool finish_commit(struct journal *journal, bool wait, GError **error)
{
    if (journal->broken)
        return fail(error, "the journal has failed");
    if (!journal->committing || !committer_take_finished(journal->committer, wait))
        return true;
    journal->committing = false;
    if (journal->commit.error) {
        journal->broken = true;
        g_propagate_error(error, g_steal_pointer(&journal->commit.error));
        return false;
    }
    journal->last_durable = journal->open.first_sequence - 1;
    histogram_add(&journal->commit_times, BRIEF_FIRST_BOUND,
                  (uint64_t)(g_get_monotonic_time() - journal->commit_began));
    return true;
}

bool journal_advance(struct journal *journal, GError **error)
{
    if (!finish_commit(journal, false, error))
        return false;
    if (!journal->committing && journal->open.count)
        begin_commit(journal);
    return true;
}

bool journal_sync(struct journal *journal, GError **error)
{
    return finish_commit(journal, true, error) && journal_advance(journal, error) &&
           finish_commit(journal, true, error);
}

bool journal_close(struct journal *journal, GError **error)
{
    committer_stop_waiting(journal->committer);
    bool closed = journal_sync(journal, error);
    if (closed) {
        /* After this empty group, damage to the last records is not mistaken for a torn tail. */
        begin_commit(journal);
        closed = finish_commit(journal, true, error);
    }
    journal_free(journal);
    return closed;
}

uint64_t journal_last_appended(const struct journal *journal)
{
    return journal->open.first_sequence + journal->open.count - 1;
}

uint64_t journal_bytes_waiting(const struct journal *journal)
{
    return journal->open.bytes->len;
}

uint64_t journal_last_durable(const struct journal *journal)
{
    return journal->last_durable;
}

const struct histogram *journal_commit_times(const struct journal *journal)
{
    return &journal->commit_times;
}

static int extend_reserve(struct journal *journal, uint64_t bytes)
{
    const struct segment *segment = last_segment(journal);
    uint64_t wanted = segment->size + journal->open.bytes->len + bytes + RESERVE_BYTES;
    struct statvfs disk;
    bool is_known = journal->open.count && journal->roomy_in == journal->open.first_sequence;
    if (!is_known && fstatvfs(segment->fd, &disk) == 0 && disk.f_blocks &&
        (uint64_t)disk.f_bavail * disk.f_frsize < RESERVE_STEP_BYTES)
        return ENOSPC;
    journal->roomy_in = journal->open.count ? journal->open.first_sequence : 0;
    if (wanted <= journal->reserved_to)
        return 0;
    wanted += RESERVE_STEP_BYTES;
    if (!reserve(segment->fd, segment->size, wanted - segment->size))
        return errno;
    journal->reserved_to = wanted;
    return 0;
}

bool journal_is_stalled(const struct journal *journal)
{
    return committer_stalled_by(journal->committer) != 0;
}

bool journal_make_room(struct journal *journal, uint64_t bytes, GError **error)
{
    int cause = committer_stalled_by(journal->committer);
    errno = cause ? cause : extend_reserve(journal, bytes);
    return !errno ||
           fail_errno(error, "the controller cannot extend its journal in %s", journal->store->dir);
}

void journal_ask_for_snapshot(struct journal *journal)
{
    journal->wants_segment = true;
}

uint64_t journal_snapshot_due(const struct journal *journal)
{
    uint64_t before_last_segment = last_segment(journal)->header.first_sequence - 1;
    bool due = journal->store->segments->len > 1 && journal->last_durable > before_last_segment;
    return due ? before_last_segment : 0;
}

struct store *journal_store(const struct journal *journal)
{
    return journal->store;
}
