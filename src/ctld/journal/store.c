#include "ctld/journal/store.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "util/error.h"

static const char segment_prefix[] = "journal-";
static const char snapshot_prefix[] = "snapshot-";

char *store_segment_path(const struct store *store, uint64_t first_sequence)
{
    return g_strdup_printf("%s/%s%016" PRIu64, store->dir, segment_prefix, first_sequence);
}

char *store_snapshot_path(const struct store *store, uint64_t sequence)
{
    return g_strdup_printf("%s/%s%016" PRIu64, store->dir, snapshot_prefix, sequence);
}

static bool parse_name(const char *name, const char *prefix, guint64 *number)
{
    return g_str_has_prefix(name, prefix) &&
           g_ascii_string_to_unsigned(name + strlen(prefix), 10, 1, UINT64_MAX, number, NULL);
}

/* One file that is being replayed. */
struct replay {
    const char *path;
    const uint8_t *bytes;
    size_t size; /* of the part that holds groups */
    uint64_t salt;
    uint64_t file; /* for records' places */
    uint64_t next_sequence;
    size_t offset;
    size_t last_group;
    uint32_t epoch;
    record_reader *read;
    void *arg;
};

static bool corrupt(const struct replay *replay, const char *what, GError **error)
{
    return fail(error, "%s is corrupt at offset %zu: %s", replay->path, replay->offset, what);
}

static bool replay_group(struct replay *replay, struct stored_group *group, Arena *arena,
                         GError **error)
{
    if (group->first_sequence != replay->next_sequence)
        return corrupt(replay, "its records are out of sequence", error);
    const uint8_t *bytes;
    uint32_t length;
    while (group_take_entry(group, &bytes, &length)) {
        const Record *record = arena_unpack(arena, &record__descriptor, bytes, length);
        if (!record || record->what_case == RECORD__WHAT__NOT_SET)
            return fail(error, "%s has a record that this release cannot read, at offset %zu",
                        replay->path, replay->offset);
        struct record_place place = {replay->file, bytes - replay->bytes, length};
        replay->read(record, place, replay->arg);
        arena_clear(arena);
    }
    replay->next_sequence += group->count;
    replay->epoch = group->epoch;
    replay->last_group = replay->offset;
    replay->offset = group->entries - replay->bytes;
    return true;
}

/* What has been read would count as the process's memory until the whole file was unmapped. */
static void let_go(const struct replay *replay, size_t *kept_from)
{
    enum {
        STEP_BYTES = 4 << 20
    };
    for (; replay->offset - *kept_from >= STEP_BYTES; *kept_from += STEP_BYTES)
        madvise((void *)(replay->bytes + *kept_from), STEP_BYTES, MADV_DONTNEED);
}

/* Stops before the first group that is not intact. */
static bool replay_groups(struct replay *replay, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    struct stored_group group;
    size_t kept_from = 0;
    replay->offset = FILE_HEADER_BYTES;
    while (group_decode(&group, replay->bytes + replay->offset, replay->size - replay->offset,
                        replay->salt)) {
        if (!replay_group(replay, &group, arena, error))
            return false;
        let_go(replay, &kept_from);
    }
    return true;
}

static GMappedFile *map_file(struct replay *replay, int fd, const char *magic,
                             struct file_header *header, GError **error)
{
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fd, false, error);
    if (map) {
        replay->bytes = (const uint8_t *)g_mapped_file_get_contents(map);
        replay->size = g_mapped_file_get_length(map);
    }
    if (!map || !file_header_decode(header, magic, replay->bytes, replay->size, error)) {
        g_prefix_error(error, "%s ", replay->path);
        return NULL;
    }
    replay->salt = header->salt;
    return g_steal_pointer(&map);
}

static uint64_t trailer_size(uint64_t blobs)
{
    return blobs * INDEX_ENTRY_BYTES + FOOTER_BYTES;
}

static bool open_snapshot(struct store *store, uint64_t sequence, GError **error)
{
    g_autofree char *path = store_snapshot_path(store, sequence);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno(error, "cannot open %s", path);
    off_t size = lseek(fd, 0, SEEK_END);
    uint8_t footer[FOOTER_BYTES];
    if (size < FILE_HEADER_BYTES + FOOTER_BYTES ||
        pread(fd, footer, sizeof footer, size - FOOTER_BYTES) != FOOTER_BYTES ||
        get_u64(footer) > (uint64_t)(size - FILE_HEADER_BYTES - FOOTER_BYTES) / INDEX_ENTRY_BYTES) {
        close(fd);
        return fail(error, "%s is corrupt at offset %jd: its end is missing or damaged", path,
                    (intmax_t)MAX(size - FOOTER_BYTES, 0));
    }
    size_t index_bytes = get_u64(footer) * INDEX_ENTRY_BYTES;
    g_autofree uint8_t *index = g_malloc(index_bytes);
    if (pread(fd, index, index_bytes, size - FOOTER_BYTES - (off_t)index_bytes) !=
        (ssize_t)index_bytes) {
        error_set_errno(error, "cannot read %s", path);
        close(fd);
        return false;
    }
    g_free(store->snapshot_index);
    store->snapshot_index = g_steal_pointer(&index);
    if (store->snapshot_sequence)
        close(store->snapshot_fd);
    store->snapshot_fd = fd;
    store->snapshot_sequence = sequence;
    store->snapshot_size = size;
    store->snapshot_blobs = get_u64(footer);
    return true;
}

static bool replay_snapshot(struct store *store, struct replay replay, GError **error)
{
    g_autofree char *path = store_snapshot_path(store, store->snapshot_sequence);
    struct file_header header;
    replay.path = path;
    replay.next_sequence = 1;
    g_autoptr(GMappedFile) map =
        map_file(&replay, store->snapshot_fd, SNAPSHOT_MAGIC, &header, error);
    if (!map)
        return false;
    size_t trailer = trailer_size(store->snapshot_blobs);
    replay.offset = replay.size -= trailer;
    const uint8_t *index = replay.bytes + replay.size;
    if (get_u64(index + trailer - 8) != XXH3_64bits(index, trailer - 8))
        return corrupt(&replay, "its index fails its checksum", error);
    if (!replay_groups(&replay, error))
        return false;
    store->last_sequence = store->snapshot_sequence;
    store->last_epoch = replay.epoch;
    return replay.offset == replay.size || corrupt(&replay, "a checksum fails", error);
}

static bool replay_segment(struct store *store, struct replay replay, bool last, GError **error)
{
    g_autofree char *path = store_segment_path(store, replay.file);
    if (replay.file != store->last_sequence + 1)
        return fail(error,
                    "%s follows record %" PRIu64 ": a file before it is missing or cut short", path,
                    store->last_sequence);
    struct segment opened = {.fd = open(path, O_RDWR | O_CLOEXEC)};
    if (opened.fd < 0)
        return fail_errno(error, "cannot open %s", path);
    g_array_append_val(store->segments, opened);
    struct segment *segment =
        &g_array_index(store->segments, struct segment, store->segments->len - 1);
    replay.path = path;
    replay.next_sequence = replay.file;
    replay.epoch = store->last_epoch;
    g_autoptr(GMappedFile) map =
        map_file(&replay, segment->fd, SEGMENT_MAGIC, &segment->header, error);
    if (!map || !replay_groups(&replay, error))
        return false;
    segment->size = replay.offset;
    segment->last_group = replay.last_group;
    segment->last_checksum =
        replay.last_group ? group_checksum(replay.bytes + replay.last_group) : 0;
    store->last_sequence = replay.next_sequence - 1;
    store->last_epoch = replay.epoch;
    store->torn_bytes = replay.size - replay.offset;
    while (store->torn_bytes && !replay.bytes[replay.offset + store->torn_bytes - 1])
        store->torn_bytes--;
    /* A group is written only once the one before it is durable. */
    if (store->torn_bytes && (!last || group_exists_in(replay.bytes + replay.offset,
                                                       replay.size - replay.offset, replay.salt)))
        return corrupt(&replay, "a checksum fails, and later records are intact", error);
    return true;
}

static int compare_numbers(const void *a, const void *b)
{
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

bool store_list(const char *dir, uint64_t through, uint64_t *snapshot, GArray *segments,
                GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(dir, 0, error);
    if (!listing)
        return false;
    for (const char *name; (name = g_dir_read_name(listing));) {
        guint64 number;
        if (parse_name(name, snapshot_prefix, &number) && number <= through)
            *snapshot = MAX(*snapshot, number);
        else if (parse_name(name, segment_prefix, &number) && number <= through)
            g_array_append_val(segments, number);
    }
    g_array_sort(segments, compare_numbers);
    return true;
}

GArray *store_list_segments(const char *dir)
{
    GArray *segments = g_array_new(false, false, sizeof(uint64_t));
    store_list(dir, UINT64_MAX, &(uint64_t){0}, segments, NULL);
    return segments;
}

static bool replay_all(struct store *store, uint64_t through, struct replay replay, GError **error)
{
    g_autoptr(GArray) segments = g_array_new(false, false, sizeof(uint64_t));
    uint64_t snapshot = 0;
    if (!store_list(store->dir, through, &snapshot, segments, error))
        return false;
    if (snapshot &&
        !(open_snapshot(store, snapshot, error) && replay_snapshot(store, replay, error)))
        return false;
    for (size_t i = 0; i < segments->len; i++) {
        replay.file = g_array_index(segments, uint64_t, i);
        if (replay.file > snapshot && !replay_segment(store, replay, i + 1 == segments->len, error))
            return false;
    }
    return true;
}

static void close_segment(void *segment)
{
    close(((struct segment *)segment)->fd);
}

struct store *store_open(const char *dir, uint64_t through, record_reader *read, void *arg,
                         GError **error)
{
    struct store *store = g_new0(struct store, 1);
    store->dir = g_strdup(dir);
    store->segments = g_array_new(false, false, sizeof(struct segment));
    g_array_set_clear_func(store->segments, close_segment);
    if (replay_all(store, through, (struct replay){.read = read, .arg = arg}, error))
        return store;
    store_destroy(store);
    return NULL;
}

void store_destroy(struct store *store)
{
    if (store->snapshot_sequence)
        close(store->snapshot_fd);
    g_array_unref(store->segments);
    g_free(store->snapshot_index);
    g_free(store->dir);
    g_free(store);
}

static bool find_in_snapshot(const struct store *store, uint64_t id, struct record_place *place)
{
    const uint8_t *index = store->snapshot_index;
    for (uint64_t low = 0, high = store->snapshot_blobs; low < high;) {
        uint64_t middle = (low + high) / 2;
        const uint8_t *entry = index + middle * INDEX_ENTRY_BYTES;
        *place = (struct record_place){0, get_u64(entry + 8), (uint32_t)get_u64(entry + 16)};
        if (get_u64(entry) == id)
            return place->length <= store->snapshot_size;
        if (get_u64(entry) < id)
            low = middle + 1;
        else
            high = middle;
    }
    return false;
}

static int file_of_blob(const struct store *store, uint64_t id, struct record_place *place)
{
    for (size_t i = 0; i < store->segments->len; i++) {
        const struct segment *segment = &g_array_index(store->segments, struct segment, i);
        if (segment->header.first_sequence == place->file)
            return segment->fd;
    }
    return find_in_snapshot(store, id, place) ? store->snapshot_fd : -1;
}

static bool is_intact(const Record *record, uint64_t id)
{
    if (!record || record->what_case != RECORD__WHAT_BLOB || record->blob->id != id)
        return false;
    XXH128_hash_t hash = XXH3_128bits(record->blob->data.data, record->blob->data.len);
    return hash.low64 == record->blob->hash_low && hash.high64 == record->blob->hash_high;
}

const Blob *store_read_blob(const struct store *store, uint64_t id, struct record_place place,
                            Arena *arena, GError **error)
{
    int fd = file_of_blob(store, id, &place);
    g_autofree uint8_t *bytes = fd >= 0 ? g_malloc(place.length) : NULL;
    const Record *record = NULL;
    if (fd >= 0 && pread(fd, bytes, place.length, (off_t)place.offset) == place.length)
        record = arena_unpack(arena, &record__descriptor, bytes, place.length);
    if (is_intact(record, id))
        return record->blob;
    g_autofree char *path = place.file ? store_segment_path(store, place.file)
                                       : store_snapshot_path(store, store->snapshot_sequence);
    g_set_error(error, CRANE_ERROR, 0,
                "%s is corrupt at offset %" PRIu64 ": stored data is damaged", path, place.offset);
    return NULL;
}

bool store_adopt_snapshot(struct store *store, uint64_t sequence, GError **error)
{
    if (!open_snapshot(store, sequence, error))
        return false;
    while (g_array_index(store->segments, struct segment, 0).header.first_sequence <= sequence)
        g_array_remove_index(store->segments, 0);
    return true;
}

static bool is_obsolete(const char *name, uint64_t snapshot_sequence)
{
    guint64 number;
    if (parse_name(name, segment_prefix, &number))
        return number <= snapshot_sequence;
    if (parse_name(name, snapshot_prefix, &number))
        return number < snapshot_sequence;
    return g_str_has_prefix(name, snapshot_prefix) && strstr(name, ".part-");
}

static void *close_discarded(void *fd)
{
    close(GPOINTER_TO_INT(fd));
    return NULL;
}

/* A file's space is freed when it is last closed, which takes a fifth of a second for a gigabyte.
 */
void store_discard(const char *path)
{
    enum {
        LARGE_BYTES = 8 << 20
    };
    struct stat status;
    bool is_large = stat(path, &status) == 0 && status.st_size > LARGE_BYTES;
    int fd = is_large ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    unlink(path);
    if (fd >= 0)
        g_thread_unref(g_thread_new("discard", close_discarded, GINT_TO_POINTER(fd)));
}

void store_delete_obsolete(const char *dir, uint64_t snapshot_sequence)
{
    g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        g_autofree char *kept = g_build_filename(dir, UNREAD_FOLDER, name, NULL);
        if (is_obsolete(name, snapshot_sequence) &&
            (!g_str_has_prefix(name, segment_prefix) || rename(path, kept) < 0))
            store_discard(path);
    }
}

bool store_sync_directory(const char *dir, GError **error)
{
    int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    bool synced = (fd >= 0 && fsync(fd) == 0) || fail_errno(error, "cannot sync %s", dir);
    if (fd >= 0)
        close(fd);
    return synced;
}
