#include "ctld/journal/snapshot_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <xxhash.h>

#include "util/error.h"

enum {
    GROUP_BYTES = 256 << 10,
    WRITE_OUT_BYTES = 256 << 10,
};

struct snapshot_file {
    const struct store *store;
    char *final_path;
    char *path;
    int fd;
    struct file_header header;
    uint64_t size;
    struct record_group group;
    GByteArray *index;
    GError *error;
};

static void append(struct snapshot_file *file, const void *bytes, size_t size)
{
    if (!file->error && !write_all_at(file->fd, bytes, size, file->size))
        error_set_errno(&file->error, "cannot write %s", file->path);
    /* If all were left to the last sync, the journal's own would wait behind it. */
    if (!file->error && file->size % WRITE_OUT_BYTES + size >= WRITE_OUT_BYTES &&
        sync_file_range(file->fd, 0, 0, SYNC_FILE_RANGE_WAIT_BEFORE | SYNC_FILE_RANGE_WRITE) < 0 &&
        errno != ENOSYS)
        error_set_errno(&file->error, "cannot write %s", file->path);
    file->size += size;
}

struct snapshot_file *snapshot_file_create(const struct store *store)
{
    struct snapshot_file *file = g_new0(struct snapshot_file, 1);
    file->store = store;
    file->final_path = store_snapshot_path(store, store->last_sequence);
    file->path = g_strdup_printf("%s.part-XXXXXX", file->final_path);
    file->fd = g_mkstemp_full(file->path, O_WRONLY | O_CLOEXEC, 0600);
    if (file->fd < 0)
        error_set_errno(&file->error, "cannot create %s", file->path);
    file->header = file_header_create(1);
    file->index = g_byte_array_new();
    group_reset(&file->group, 1);

    uint8_t header[FILE_HEADER_BYTES];
    file_header_encode(&file->header, SNAPSHOT_MAGIC, header);
    append(file, header, sizeof header);
    return file;
}

static void write_group(struct snapshot_file *file)
{
    struct record_group *group = &file->group;
    group_seal(group, file->store->last_epoch, file->header.salt);
    append(file, group->bytes->data, group->bytes->len);
    group_reset(group, group->first_sequence + group->count);
}

static void add_to_index(struct snapshot_file *file, uint64_t value)
{
    uint8_t bytes[sizeof value];
    put_u64(bytes, value);
    g_byte_array_append(file->index, bytes, sizeof bytes);
}

void snapshot_file_add(struct snapshot_file *file, const Record *record)
{
    struct record_place place = group_add(&file->group, record);
    if (record->what_case == RECORD__WHAT_BLOB) {
        add_to_index(file, record->blob->id);
        add_to_index(file, file->size + place.offset);
        add_to_index(file, place.length);
    }
    if (file->group.bytes->len >= GROUP_BYTES)
        write_group(file);
}

void snapshot_file_fail(struct snapshot_file *file, GError *error)
{
    if (file->error)
        g_error_free(error);
    else
        file->error = error;
}

static void publish(struct snapshot_file *file)
{
    write_group(file);
    add_to_index(file, file->index->len / INDEX_ENTRY_BYTES);
    add_to_index(file, XXH3_64bits(file->index->data, file->index->len));
    append(file, file->index->data, file->index->len);
    if (!file->error && (fsync(file->fd) < 0 || rename(file->path, file->final_path) < 0))
        error_set_errno(&file->error, "cannot finish %s", file->path);
    if (!file->error)
        store_sync_directory(file->store->dir, &file->error);
}

bool snapshot_file_finish(struct snapshot_file *file, GError **error)
{
    publish(file);
    bool published = !file->error;
    if (!published) {
        unlink(file->path);
        g_propagate_error(error, file->error);
    }
    if (file->fd >= 0)
        close(file->fd);
    g_byte_array_unref(file->group.bytes);
    g_byte_array_unref(file->index);
    g_free(file->final_path);
    g_free(file->path);
    g_free(file);
    return published;
}
