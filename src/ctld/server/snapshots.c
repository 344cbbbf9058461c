#include "ctld/server/snapshots.h"

#include <inttypes.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ctld/journal/snapshot_file.h"
#include "ctld/state/blobs.h"
#include "ctld/state/state.h"
#include "util/error.h"
#include "util/log.h"

enum {
    LOOK_EVERY_MS = 100,
    RETRY_MS = 60 * 1000,
    MAX_SKIPPED_IDS = 1 << 22,
};

struct copy {
    struct state *state;
    struct store *store;
    struct snapshot_file *file;
    Arena *arena;
    uint64_t skipped_ids;
};

static void replay(const Record *record, struct record_place place, void *state)
{
    state_apply(state, record, place);
}

static void add_record(Record *record, void *arg)
{
    const struct copy *copy = arg;
    GError *error = NULL;
    if (record->what_case == RECORD__WHAT_BLOB) {
        uint64_t id = record->blob->id;
        const Blob *blob = store_read_blob(copy->store, id, state_blob(copy->state, id)->place,
                                           copy->arena, &error);
        if (blob)
            record->blob->data = blob->data;
        else
            snapshot_file_fail(copy->file, error);
    }
    if (record->what_case == RECORD__WHAT_COUNTERS) {
        record->counters->last_job_id += (uint32_t)copy->skipped_ids;
        record->counters->last_serial += copy->skipped_ids;
        record->counters->last_blob += copy->skipped_ids;
    }
    snapshot_file_add(copy->file, record);
    arena_clear(copy->arena);
}

bool snapshots_write(const char *dir, uint64_t through, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    struct copy copy = {state_create(), .arena = arena};
    copy.store = store_open(dir, through, replay, copy.state, error);
    bool written =
        copy.store && (copy.store->last_sequence == through ||
                       fail(error, "the journal in %s ends before record %" PRIu64, dir, through));
    if (written) {
        copy.file = snapshot_file_create(copy.store);
        state_describe(copy.state, add_record, &copy);
        written = snapshot_file_finish(copy.file, error);
    }
    g_clear_pointer(&copy.store, store_destroy);
    state_destroy(copy.state);
    return written;
}

bool snapshots_rebase(const char *dir, const struct rebase *rebase, GError **error)
{
    g_autoptr(Arena) arena = arena_create();
    struct copy copy = {state_create(), .arena = arena,
                        .skipped_ids = MIN(rebase->lost_records, MAX_SKIPPED_IDS)};
    bool written = (copy.store = store_open(dir, UINT64_MAX, replay, copy.state, error));
    if (written) {
        struct store name = {(char *)rebase->to, .last_sequence = rebase->sequence,
                             .last_epoch = MAX(copy.store->last_epoch, rebase->least_epoch)};
        copy.file = snapshot_file_create(&name);
        state_describe(copy.state, add_record, &copy);
        written = snapshot_file_finish(copy.file, error);
    }
    g_clear_pointer(&copy.store, store_destroy);
    state_destroy(copy.state);
    return written;
}

static bool start_writer(struct snapshots *snapshots, const char *dir, GError **error)
{
    g_autofree char *through = g_strdup_printf("%" PRIu64, snapshots->sequence);
    char *arguments[] = {"cranectld", SNAPSHOT_OPTION, (char *)dir, through, NULL};
    errno = posix_spawn(&snapshots->writer, "/proc/self/exe", NULL, NULL, arguments, environ);
    if (errno)
        snapshots->writer = 0;
    return !errno || fail_errno(error, "cannot start its writer");
}

static bool collect_writer(struct snapshots *snapshots, struct store *store,
                           const struct journal *journal, GError **error)
{
    int status = 0;
    if (waitpid(snapshots->writer, &status, WNOHANG) == 0)
        return true;
    snapshots->writer = 0;
    bool adopted = g_spawn_check_wait_status(status, error) &&
                   store_adopt_snapshot(store, snapshots->sequence, error);
    if (adopted)
        log_info("wrote the snapshot after record %" PRIu64, snapshots->sequence);
    if (!journal || journal_is_own(journal))
        store_delete_obsolete(store->dir, store->snapshot_sequence);
    return adopted;
}

static uint64_t due_for_copy(const struct store *store)
{
    const GArray *segments = store->segments;
    if (segments->len < 2)
        return 0;
    return g_array_index(segments, struct segment, segments->len - 1).header.first_sequence - 1;
}

static void tend(struct snapshots *snapshots, struct store *store, const struct journal *journal,
                 uint64_t now_ms)
{
    if (now_ms < snapshots->next_look_ms)
        return;
    g_autoptr(GError) error = NULL;
    if (snapshots->writer)
        collect_writer(snapshots, store, journal, &error);
    else if ((snapshots->sequence = journal ? journal_snapshot_due(journal) : due_for_copy(store)))
        start_writer(snapshots, store->dir, &error);
    if (error)
        log_error("no snapshot was written, so the journal goes on growing: %s", error->message);
    snapshots->next_look_ms = now_ms + (error ? RETRY_MS : LOOK_EVERY_MS);
}

void snapshots_tend(struct snapshots *snapshots, struct journal *journal, uint64_t now_ms)
{
    tend(snapshots, journal_store(journal), journal, now_ms);
}

void snapshots_tend_copy(struct snapshots *snapshots, struct store *store, uint64_t now_ms)
{
    tend(snapshots, store, NULL, now_ms);
}

void snapshots_abandon(struct snapshots *snapshots)
{
    if (snapshots->writer && kill(snapshots->writer, SIGKILL) == 0)
        waitpid(snapshots->writer, NULL, 0);
    snapshots->writer = 0;
}
