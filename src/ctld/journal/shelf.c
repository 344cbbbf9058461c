#include "ctld/journal/shelf.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "util/error.h"

static void shelved_destroy(void *memory)
{
    struct shelved *file = memory;
    close(file->fd);
    g_free(file->path);
    g_free(file);
}

Shelf *shelf_create(const char *dir)
{
    Shelf *shelf = g_new(Shelf, 1);
    *shelf = (Shelf){g_strdup(dir), NULL, g_ptr_array_new_with_free_func(shelved_destroy)};
    return shelf;
}

void shelf_destroy(Shelf *shelf)
{
    g_clear_pointer(&shelf->snapshot, shelved_destroy);
    g_ptr_array_unref(shelf->segments);
    g_free(shelf->dir);
    g_free(shelf);
}

/* A controller that takes over puts a copy in the last segment's place, and goes on in that. */
static bool was_replaced(const struct shelved *file)
{
    struct stat held, named;
    return fstat(file->fd, &held) == 0 && stat(file->path, &named) == 0 &&
           held.st_ino != named.st_ino;
}

static bool is_wanted(Shelf *shelf, const char *name, struct shelved *file)
{
    const char *digits = strchr(name, '-');
    file->is_snapshot = g_str_has_prefix(name, "snapshot-");
    if ((!file->is_snapshot && !g_str_has_prefix(name, "journal-")) ||
        !g_ascii_string_to_unsigned(digits + 1, 10, 1, UINT64_MAX, &file->number, NULL))
        return false;
    if (file->is_snapshot)
        return !shelf->snapshot || shelf->snapshot->number < file->number;
    for (guint i = 0; i < shelf->segments->len; i++) {
        const struct shelved *held = shelf->segments->pdata[i];
        if (held->number == file->number)
            return was_replaced(held) && g_ptr_array_remove(shelf->segments, (void *)held);
    }
    return true;
}

static bool gather_file(Shelf *shelf, const char *dir, const char *name, GError **error)
{
    struct shelved file;
    if (!is_wanted(shelf, name, &file))
        return true;
    g_autofree char *path = g_build_filename(dir, name, NULL);
    if ((file.fd = open(path, O_RDONLY | O_CLOEXEC)) < 0)
        return errno == ENOENT || fail_errno(error, "cannot open %s", path);
    file.path = g_steal_pointer(&path);
    if (file.is_snapshot) {
        g_clear_pointer(&shelf->snapshot, shelved_destroy);
        shelf->snapshot = g_memdup2(&file, sizeof file);
    } else {
        g_ptr_array_add(shelf->segments, g_memdup2(&file, sizeof file));
    }
    return true;
}

static bool gather_dir(Shelf *shelf, const char *dir, GError **error)
{
    g_autoptr(GDir) listing = g_dir_open(dir, 0, error);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        if (!gather_file(shelf, dir, name, error))
            return false;
    }
    return listing;
}

static int compare_files(const void *a, const void *b)
{
    uint64_t one = (*(struct shelved *const *)a)->number,
             other = (*(struct shelved *const *)b)->number;
    return (one > other) - (one < other);
}

/* A segment that goes while the first listing is read has moved, or a new snapshot covers it. */
bool shelf_gather(Shelf *shelf, GError **error)
{
    g_autofree char *unread = g_build_filename(shelf->dir, UNREAD_FOLDER, NULL);
    bool gathered = gather_dir(shelf, shelf->dir, error) &&
                    (access(unread, F_OK) < 0 || gather_dir(shelf, unread, error)) &&
                    gather_dir(shelf, shelf->dir, error);
    g_ptr_array_sort(shelf->segments, compare_files);
    return gathered;
}

struct walk {
    const uint8_t *bytes;
    size_t size, at;
    uint64_t salt;
};

static bool decode_at(const struct walk *walk, size_t at, struct stored_group *group)
{
    return group_decode(group, walk->bytes + at, walk->size - at, walk->salt);
}

/* What looked like damage may have been a group that the controller was just writing. */
static bool find_group(struct walk *walk, struct stored_group *group, bool *has_gap)
{
    size_t at = walk->at;
    while (at < walk->size && !decode_at(walk, at, group))
        at++;
    if (at == walk->size)
        return false;
    if (at > walk->at && !decode_at(walk, walk->at, group))
        *has_gap = decode_at(walk, at, group);
    walk->at = (size_t)(group->entries - walk->bytes) + group->length;
    return true;
}

static void walk_groups(struct walk *walk, struct survey *survey, group_reader *read, void *arg)
{
    for (struct stored_group group; find_group(walk, &group, &survey->has_gap);) {
        survey->last_seen = group.first_sequence + group.count - 1;
        survey->epoch = group.epoch;
        if (!survey->has_gap) {
            survey->last_sound = survey->last_seen;
            survey->sound_bytes = walk->at;
        }
        if (read)
            read(&group, arg);
    }
}

static bool has_sound_header(const struct walk *walk)
{
    return walk->size >= FILE_HEADER_BYTES && get_u64(walk->bytes + FILE_HEADER_BYTES - 8) ==
                                                  XXH3_64bits(walk->bytes, FILE_HEADER_BYTES - 8);
}

bool shelf_survey(const struct shelved *file, struct survey *survey, group_reader *read, void *arg,
                  GError **error)
{
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(file->fd, false, error);
    *survey = (struct survey){0};
    if (!map)
        return false;
    struct walk walk = {(const uint8_t *)g_mapped_file_get_contents(map),
                        g_mapped_file_get_length(map), .at = FILE_HEADER_BYTES};
    struct file_header header;
    if ((survey->has_gap = !has_sound_header(&walk)))
        return true;
    if (!file_header_decode(&header, file->is_snapshot ? SNAPSHOT_MAGIC : SEGMENT_MAGIC, walk.bytes,
                            walk.size, error)) {
        g_prefix_error(error, "%s ", file->path);
        return false;
    }
    walk.salt = header.salt;
    survey->sound_bytes = FILE_HEADER_BYTES;
    walk_groups(&walk, survey, read, arg);
    while (!file->is_snapshot && !survey->has_torn_tail && walk.at < walk.size)
        survey->has_torn_tail = walk.bytes[walk.at++] != 0;
    return true;
}

bool shelf_copy_file(int fd, size_t most, const char *to, GError **error)
{
    g_autoptr(GMappedFile) map = g_mapped_file_new_from_fd(fd, false, error);
    if (!map)
        return false;
    size_t size = MIN(most, g_mapped_file_get_length(map));
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool copied = (copy >= 0 && write_all_at(copy, g_mapped_file_get_contents(map), size, 0) &&
                   !fsync(copy)) ||
                  fail_errno(error, "cannot write %s", to);
    if (copy >= 0)
        close(copy);
    return copied;
}

static bool copy_into(const struct shelved *file, size_t bytes, const char *dir, GError **error)
{
    g_autofree char *path = g_build_filename(dir, strrchr(file->path, '/'), NULL);
    mkdir(dir, 0700);
    return shelf_copy_file(file->fd, bytes, path, error) && store_sync_directory(dir, error);
}

static bool copy_segment(const Shelf *shelf, const struct shelved *file, const char *to,
                         struct shelf_copy *copy, GError **error)
{
    g_autofree char *unread = g_build_filename(to, UNREAD_FOLDER, NULL);
    struct survey survey;
    if (!shelf_survey(file, &survey, NULL, NULL, error))
        return false;
    if (!shelf_needs(shelf, file))
        return !survey.last_sound || copy_into(file, survey.sound_bytes, unread, error);
    copy->last_seen = MAX(MAX(copy->last_seen, survey.last_seen), file->number - 1);
    copy->epoch = MAX(copy->epoch, survey.epoch);
    if (!copy->damage && file->number != copy->last_copied + 1)
        copy->damage = g_strdup_printf("the records before %s are missing or damaged", file->path);
    if (copy->damage)
        return true;
    if (survey.has_gap)
        copy->damage =
            g_strdup_printf("%s is damaged at offset %zu", file->path, survey.sound_bytes);
    copy->last_copied = MAX(copy->last_copied, survey.last_sound);
    return !survey.sound_bytes || copy_into(file, survey.sound_bytes, to, error);
}

bool shelf_copy(const Shelf *shelf, const char *to, struct shelf_copy *copy, GError **error)
{
    uint64_t first = shelf->snapshot ? shelf->snapshot->number : 0;
    *copy = (struct shelf_copy){.last_copied = first, .last_seen = first};
    if (shelf->snapshot && !copy_into(shelf->snapshot, SIZE_MAX, to, error))
        return false;
    for (guint i = 0; i < shelf->segments->len; i++) {
        if (!copy_segment(shelf, shelf->segments->pdata[i], to, copy, error))
            return false;
    }
    return true;
}
