#include "ctld/journal/tail.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

enum {
    PAGE_BYTES = 2 << 20,
    /* Only then is a group cut, since each of its pages has to check it whole. */
    LONGEST_PAGE_BYTES = 8 << 20,
};

struct page {
    uint64_t last; /* the last record that it may have */
    size_t bytes;
    void (*take)(ProtobufCBinaryData record, void *arg);
    void *arg;
};

struct tail tail_after(uint64_t sequence)
{
    return (struct tail){.next = sequence + 1, .fd = -1};
}

void tail_close(struct tail *tail)
{
    if (tail->fd >= 0)
        close(tail->fd);
    tail->fd = -1;
}

static bool open_file(struct tail *tail, const char *path, GError **error)
{
    tail_close(tail);
    tail->offset = FILE_HEADER_BYTES;
    tail->fd = open(path, O_RDONLY | O_CLOEXEC);
    return tail->fd >= 0 || fail_errno(error, "cannot open %s", path);
}

bool tail_rewind(struct tail *tail, const struct store *store, GError **error)
{
    g_autofree char *path = store_snapshot_path(store, store->snapshot_sequence);
    tail_close(tail);
    *tail = tail_after(0);
    tail->snapshot = store->snapshot_sequence;
    return !tail->snapshot || open_file(tail, path, error);
}

/* The last segment in the folder that starts at or before the record, or NULL. */
static char *find_segment(const char *dir, uint64_t sequence)
{
    g_autoptr(GArray) segments = store_list_segments(dir);
    for (guint i = segments->len; i-- > 0;) {
        uint64_t first = g_array_index(segments, uint64_t, i);
        if (first <= sequence)
            return store_segment_path(&(struct store){.dir = (char *)dir}, first);
    }
    return NULL;
}

static bool open_segment(struct tail *tail, const struct store *store, GError **error)
{
    g_autofree char *unread = g_build_filename(store->dir, UNREAD_FOLDER, NULL);
    g_autofree char *path = find_segment(store->dir, tail->next);
    if (!path)
        path = find_segment(unread, tail->next);
    return path ? open_file(tail, path, error)
                : fail(error, "record %" PRIu64 " is no longer kept", tail->next);
}

/* False if the page filled up first. */
static bool read_group(struct tail *tail, struct stored_group *group, struct page *page)
{
    const uint8_t *record;
    uint32_t length;
    for (uint64_t at = group->first_sequence; group_take_entry(group, &record, &length); at++) {
        if (at < tail->next)
            continue;
        if (page->bytes >= LONGEST_PAGE_BYTES)
            return false;
        page->take((ProtobufCBinaryData){length, (uint8_t *)record}, page->arg);
        page->bytes += length;
        tail->next++;
    }
    return true;
}

/* It closes the file if that has no more groups. */
static bool read_file(struct tail *tail, struct page *page, GError **error)
{
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(tail->fd, false, error);
    const uint8_t *bytes = map ? (const uint8_t *)g_mapped_file_get_contents(map) : NULL;
    size_t size = map ? g_mapped_file_get_length(map) : 0;
    const char *magic = tail->snapshot ? SNAPSHOT_MAGIC : SEGMENT_MAGIC;
    struct file_header header;
    if (!map || !file_header_decode(&header, magic, bytes, size, error))
        return false;
    for (struct stored_group group; page->bytes < PAGE_BYTES && tail->next <= page->last;) {
        if (tail->offset > size ||
            !group_decode(&group, bytes + tail->offset, size - tail->offset, header.salt)) {
            tail_close(tail);
            break;
        }
        if (read_group(tail, &group, page))
            tail->offset = group.entries - bytes;
    }
    return true;
}

static bool read_snapshot(struct tail *tail, struct page *page, GError **error)
{
    page->last = UINT64_MAX;
    if (!read_file(tail, page, error))
        return false;
    if (tail->fd < 0)
        *tail = tail_after(tail->snapshot);
    return true;
}

bool tail_read(struct tail *tail, const struct store *store, uint64_t durable,
               void (*take)(ProtobufCBinaryData record, void *arg), void *arg, GError **error)
{
    struct page page = {durable, 0, take, arg};
    if (tail->snapshot)
        return read_snapshot(tail, &page, error);
    while (page.bytes < PAGE_BYTES && tail->next <= durable) {
        bool is_fresh = tail->fd < 0;
        uint64_t before = tail->next;
        if ((is_fresh && !open_segment(tail, store, error)) || !read_file(tail, &page, error))
            return false;
        if (is_fresh && tail->next == before)
            return fail(error, "record %" PRIu64 " is no longer kept, or is damaged", before);
    }
    return true;
}

void tail_keep_unread(const char *dir)
{
    g_autofree char *unread = g_build_filename(dir, UNREAD_FOLDER, NULL);
    mkdir(unread, 0700);
}

bool tail_trim_unread(const char *dir, uint64_t read, uint64_t most_bytes)
{
    g_autofree char *unread = g_build_filename(dir, UNREAD_FOLDER, NULL);
    g_autoptr(GArray) kept = store_list_segments(unread);
    g_autoptr(GArray) live = kept->len ? store_list_segments(dir) : NULL;
    uint64_t following = live && live->len ? g_array_index(live, uint64_t, 0) : UINT64_MAX;
    uint64_t bytes = 0;
    bool lost = false;
    for (guint i = kept->len; i-- > 0; following = g_array_index(kept, uint64_t, i)) {
        g_autofree char *path =
            store_segment_path(&(struct store){.dir = unread}, g_array_index(kept, uint64_t, i));
        struct stat status;
        bytes += stat(path, &status) == 0 ? status.st_size : 0;
        bool is_read = following - 1 <= read;
        lost |= !is_read && bytes > most_bytes;
        if (is_read || bytes > most_bytes)
            store_discard(path);
    }
    return lost;
}
