#include "ctld/failover/fetch.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/client.h"
#include "ctld/journal/tail.h"
#include "util/error.h"
#include "util/log.h"

#define INCOMING_FOLDER "incoming"

enum {
    PAGE_BYTES = 1 << 20
};

static bool is_journal_file(const char *name)
{
    return g_regex_match_simple("^((" UNREAD_FOLDER "/)?journal|snapshot)-[0-9]{16,20}$", name,
                                G_REGEX_DOLLAR_ENDONLY, 0);
}

static void add_file(JournalFiles *list, Arena *arena, const struct store *store, char *owned_path,
                     uint64_t size)
{
    g_autofree char *path = owned_path;
    JournalFiles__File *file = arena_message(arena, &journal_files__file__descriptor);
    file->name = arena_strdup(arena, path + strlen(store->dir) + 1);
    file->size = size;
    arena_append(arena, list, files, file);
}

/* In an order in which each, with those before it, is a journal. */
static void list_files(JournalFiles *list, Arena *arena, const struct store *store)
{
    struct store unread = {.dir = arena_printf(arena, "%s/" UNREAD_FOLDER, store->dir)};
    g_autoptr(GArray) kept = store_list_segments(unread.dir);
    for (guint i = 0; i < kept->len; i++) {
        char *path = store_segment_path(&unread, g_array_index(kept, uint64_t, i));
        struct stat status;
        add_file(list, arena, store, path, stat(path, &status) == 0 ? status.st_size : 0);
    }
    if (store->snapshot_sequence)
        add_file(list, arena, store, store_snapshot_path(store, store->snapshot_sequence),
                 store->snapshot_size);
    for (guint i = 0; i < store->segments->len; i++) {
        const struct segment *segment = &g_array_index(store->segments, struct segment, i);
        if (segment->size > FILE_HEADER_BYTES)
            add_file(list, arena, store, store_segment_path(store, segment->header.first_sequence),
                     segment->size);
    }
}

/* A segment may have moved among the unread since it was listed. */
static bool read_part(JournalFiles *part, Arena *arena, const char *dir,
                      const FetchJournal *request, GError **error)
{
    if (!is_journal_file(request->name) || request->length > PAGE_BYTES ||
        request->offset > G_MAXINT64)
        return refuse(error, STATUS__MALFORMED, "that is no part of the journal");
    int fd = open(arena_printf(arena, "%s/%s", dir, request->name), O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        fd = open(arena_printf(arena, "%s/" UNREAD_FOLDER "/%s", dir, request->name),
                  O_RDONLY | O_CLOEXEC);
    part->data = (ProtobufCBinaryData){request->length, arena_alloc(arena, request->length)};
    bool is_whole = fd >= 0 && pread(fd, part->data.data, request->length,
                                     (off_t)request->offset) == request->length;
    if (fd >= 0)
        close(fd);
    return is_whole || refuse(error, STATUS__MALFORMED, "%s is no longer there", request->name);
}

JournalFiles *fetch_answer(const struct store *store, const FetchJournal *request, Arena *arena,
                           GError **error)
{
    JournalFiles *answer = arena_message(arena, &journal_files__descriptor);
    if (!*request->name)
        list_files(answer, arena, store);
    return !*request->name || read_part(answer, arena, store->dir, request, error) ? answer : NULL;
}

static bool copy_parts(CraneClient *client, const JournalFiles__File *file, int fd, GError **error)
{
    FetchJournal request = FETCH_JOURNAL__INIT;
    request.name = file->name;
    for (; request.offset < file->size; request.offset += request.length) {
        request.length = (uint32_t)MIN(file->size - request.offset, PAGE_BYTES);
        crane_client_release_results(client);
        const JournalFiles *part = crane_fetch_journal(client, &request, error);
        if (!part)
            return false;
        if (part->data.len != request.length)
            return fail(error, "the leader sent too little of %s", file->name);
        if (!write_all_at(fd, part->data.data, part->data.len, request.offset))
            return fail_errno(error, "cannot write %s", file->name);
    }
    return fsync(fd) == 0 || fail_errno(error, "cannot sync %s", file->name);
}

static char *incoming_path(Arena *arena, const char *dir, const char *name)
{
    const char *slash = strrchr(name, '/');
    return arena_printf(arena, "%s/" INCOMING_FOLDER "/%s", dir, slash ? slash + 1 : name);
}

static bool download(CraneClient *client, const JournalFiles__File *file, const char *path,
                     GError **error)
{
    if (!is_journal_file(file->name))
        return fail(error, "the leader lists a file that is no part of a journal");
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot create %s", path);
    bool copied = copy_parts(client, file, fd, error);
    close(fd);
    return copied;
}

static void empty_folder(const char *folder)
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        unlink(path);
    }
}

/* Unread segments go too: after a restore, their records' numbers are given to others. */
static bool delete_own(const char *dir, GError **error)
{
    g_autofree char *unread = g_build_filename(dir, UNREAD_FOLDER, NULL);
    g_autoptr(GArray) segments = store_list_segments(dir);
    for (guint i = segments->len; i-- > 0;) {
        g_autofree char *path = store_segment_path(&(struct store){.dir = (char *)dir},
                                                   g_array_index(segments, uint64_t, i));
        if (unlink(path) < 0)
            return fail_errno(error, "cannot remove %s", path);
        if (!store_sync_directory(dir, error))
            return false;
    }
    store_delete_obsolete(dir, UINT64_MAX);
    empty_folder(unread);
    return store_sync_directory(dir, error);
}

static bool install(const JournalFiles *list, const char *dir, Arena *arena, GError **error)
{
    tail_keep_unread(dir);
    for (size_t i = 0; i < list->n_files; i++) {
        const char *name = list->files[i]->name;
        if (rename(incoming_path(arena, dir, name), arena_printf(arena, "%s/%s", dir, name)) < 0)
            return fail_errno(error, "cannot create %s/%s", dir, name);
        if (!store_sync_directory(dir, error))
            return false;
    }
    return true;
}

bool fetch_journal(const Site *site, const char *dir, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(CraneClient) lister = crane_client_create(site);
    g_autoptr(CraneClient) client = crane_client_create(site);
    const char *incoming = incoming_path(arena, dir, "");
    const JournalFiles *list =
        crane_fetch_journal(lister, &(FetchJournal)FETCH_JOURNAL__INIT, error);
    bool done = list && (g_mkdir_with_parents(incoming, 0700) == 0 ||
                         fail_errno(error, "cannot make the directory %s", incoming));
    for (size_t i = 0; done && i < list->n_files; i++)
        done = download(client, list->files[i], incoming_path(arena, dir, list->files[i]->name),
                        error);
    done = done && delete_own(dir, error) && install(list, dir, arena, error);
    empty_folder(incoming);
    rmdir(incoming);
    if (done)
        log_info("copied %zu files of the journal from the leader", list->n_files);
    return done;
}
