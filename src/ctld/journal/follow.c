/* A file is opened again each time, since a new leader replaces it and NFS shows others' writes
 * only then. It is read, and not mapped, since its deletion elsewhere would be a SIGBUS. */
#include "ctld/journal/follow.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "util/error.h"

enum {
    LOOKS_AT_DAMAGE = 3 /* a read that races with two writes can look like it */
};

struct follow {
    struct store *store;
    record_reader *read;
    void *arg;
    Arena *arena;
};

static struct segment *last_segment(const struct store *store)
{
    return &g_array_index(store->segments, struct segment, store->segments->len - 1);
}

static int open_segment(const char *path, struct file_header *header, GError **error)
{
    uint8_t bytes[FILE_HEADER_BYTES];
    int fd = open(path, O_RDWR | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : pread(fd, bytes, sizeof bytes, 0);
    if (got < 0)
        error_set_errno(error, "cannot read %s", path);
    else if (file_header_decode(header, SEGMENT_MAGIC, bytes, got, error))
        return fd;
    else
        g_prefix_error(error, "%s ", path);
    if (fd >= 0)
        close(fd);
    return -1;
}

/* The last group that was read may have been a deposed leader's, which its successor left out. */
static bool reopen(struct segment *segment, const char *path, GError **error)
{
    struct file_header header;
    uint8_t seen[GROUP_HEADER_BYTES];
    int fd = open_segment(path, &header, error);
    if (fd < 0)
        return false;
    close(segment->fd);
    segment->fd = fd;
    bool has_last_group =
        !segment->last_group ||
        (pread(fd, seen, sizeof seen, (off_t)segment->last_group) == sizeof seen &&
         group_checksum(seen) == segment->last_checksum);
    return (header.salt == segment->header.salt && has_last_group) ||
           fail(error, "%s no longer ends as it did", path);
}

static bool replay_group(const struct follow *follow, struct stored_group group,
                         const uint8_t *start)
{
    struct store *store = follow->store;
    struct segment *segment = last_segment(store);
    const uint8_t *bytes;
    if (group.first_sequence != store->last_sequence + 1)
        return false;
    for (uint32_t length; group_take_entry(&group, &bytes, &length); arena_clear(follow->arena)) {
        const Record *record = arena_unpack(follow->arena, &record__descriptor, bytes, length);
        if (!record || record->what_case == RECORD__WHAT__NOT_SET)
            return false;
        struct record_place place = {segment->header.first_sequence,
                                     segment->size + (bytes - start), length};
        follow->read(record, place, follow->arg);
    }
    store->last_sequence += group.count;
    store->last_epoch = group.epoch;
    segment->last_group = segment->size;
    segment->last_checksum = group_checksum(start);
    segment->size += group.entries - start;
    return true;
}

static uint8_t *read_rest(const struct segment *segment, size_t *size)
{
    off_t end = lseek(segment->fd, 0, SEEK_END);
    *size = MAX(end - (off_t)segment->size, 0);
    g_autofree uint8_t *bytes = g_malloc(*size + 1);
    for (size_t done = 0; done < *size;) {
        ssize_t got = pread(segment->fd, bytes + done, *size - done, (off_t)(segment->size + done));
        if (got <= 0)
            return NULL;
        done += got;
    }
    return end < 0 ? NULL : g_steal_pointer(&bytes);
}

static bool read_on(const struct follow *follow, const char *path, bool *is_damaged, GError **error)
{
    const struct segment *segment = last_segment(follow->store);
    size_t size;
    g_autofree uint8_t *bytes = read_rest(segment, &size);
    if (!bytes)
        return fail_errno(error, "cannot read %s", path);
    const uint8_t *at = bytes, *end = bytes + size;
    for (struct stored_group group; group_decode(&group, at, end - at, segment->header.salt);
         at = group.entries + group.length) {
        if (!replay_group(follow, group, at))
            return fail(error, "%s cannot be followed at offset %" PRIu64, path, segment->size);
    }
    *is_damaged = group_exists_in(at, end - at, segment->header.salt);
    return true;
}

static bool follow_last_segment(const struct follow *follow, GError **error)
{
    struct segment *segment = last_segment(follow->store);
    g_autofree char *path = store_segment_path(follow->store, segment->header.first_sequence);
    for (int look = 0; look < LOOKS_AT_DAMAGE; look++) {
        bool is_damaged = false;
        if (!reopen(segment, path, error) || !read_on(follow, path, &is_damaged, error))
            return false;
        if (!is_damaged)
            return true;
    }
    return fail(error, "%s is corrupt at offset %" PRIu64, path, segment->size);
}

static bool add_segment(struct store *store, uint64_t first, GError **error)
{
    g_autofree char *path = store_segment_path(store, first);
    struct segment segment = {.size = FILE_HEADER_BYTES};
    if (first != store->last_sequence + 1)
        return fail(error, "%s does not follow record %" PRIu64, path, store->last_sequence);
    segment.fd = open_segment(path, &segment.header, error);
    if (segment.fd >= 0)
        g_array_append_val(store->segments, segment);
    return segment.fd >= 0;
}

/* The listing comes first: a segment is whole by the time that a later one is listed. */
bool store_follow(struct store *store, record_reader *read, void *arg, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(uint64_t));
    struct follow follow = {store, read, arg, arena};
    uint64_t snapshot = 0;
    if (!store_list(store->dir, UINT64_MAX, &snapshot, segments, error) ||
        (store->segments->len && !follow_last_segment(&follow, error)))
        return false;
    for (guint i = 0; i < segments->len; i++) {
        uint64_t first = g_array_index(segments, uint64_t, i);
        uint64_t known = store->segments->len ? last_segment(store)->header.first_sequence
                                              : store->snapshot_sequence;
        if (first > known &&
            !(add_segment(store, first, error) && follow_last_segment(&follow, error)))
            return false;
    }
    if (snapshot <= store->snapshot_sequence)
        return true;
    if (!store->segments->len || last_segment(store)->header.first_sequence <= snapshot)
        return fail(error, "no segment follows the snapshot after record %" PRIu64, snapshot);
    return store_adopt_snapshot(store, snapshot, error);
}
