#include "crane/offline.h"

#include <glib/gstdio.h>
#include <stdlib.h>

#include "compat/slurm/cli/print.h"
#include "ctld/journal/audit.h"
#include "ctld/server/snapshots.h"
#include "ctld/state/job_table.h"
#include "ctld/state/state.h"
#include "proto/show.h"
#include "util/daemon.h"
#include "util/error.h"

/* Of a record's number, by the clock: more than a controller could ever keep up. */
#define RECORDS_PER_SECOND 1000000

void offline_check(bool succeeded, GError **error)
{
    if (!succeeded)
        cli_die(EXIT_FAILURE, "%s", (*error)->message);
}

bool offline_has_role(const Target *target, enum role role)
{
    struct local_daemons daemons = daemons_list(target);
    for (size_t i = 0; i < daemons.n_all; i++) {
        if (daemons.all[i].role == role)
            return true;
    }
    return false;
}

static void require_stopped(const Target *target, const char *work_dir, const char *title)
{
    if (daemon_find(work_dir))
        cli_die(EXIT_FAILURE, "%s is running: first run \"%s\"", title,
                target_command(target, "down"));
}

struct daemon *offline_take_over(const Target *target, bool controller, bool accounting)
{
    const Site *site = target->site;
    if (controller)
        require_stopped(target, site->state_dir, "the controller");
    if (accounting)
        require_stopped(target, site->accounting_dir, "accounting");
    return daemon_start(&(struct daemon_setup){
        .foreground = true,
        .user = site->controller_user,
        .run_dir = site->run_dir,
        .run_owner = site->controller_user,
        .private_run_dir = site->personal,
        .outer_dir = target->dir ? NULL : site->state_dir,
        .work_dir = controller ? site->state_dir : site->accounting_dir,
        .more_places = &(struct daemon_place){.work_dir = site->accounting_dir},
        .more_place_count = controller && accounting,
    });
}

Shelf *offline_shelf(const char *dir)
{
    g_autoptr(GError) error = NULL;
    Shelf *shelf = shelf_create(dir);
    offline_check(shelf_gather(shelf, &error), &error);
    return shelf;
}

static void apply(const Record *record, struct record_place place, void *state)
{
    state_apply(state, record, place);
}

bool offline_replay(const char *dir, struct replayed *replayed, GError **error)
{
    struct state *state = state_create();
    struct store *store = store_open(dir, UINT64_MAX, apply, state, error);
    bool is_whole = store && (state->cluster || fail(error, "%s holds no cluster's state", dir));
    if (is_whole)
        *replayed = (struct replayed){g_strdup(state->cluster->name), store->last_sequence,
                                      job_table_size(state->jobs)};
    g_clear_pointer(&store, store_destroy);
    state_destroy(state);
    return is_whole;
}

const char *offline_make_dir(Arena *arena, const char *parent, const char *stem)
{
    char *dir = arena_printf(arena, "%s/%s-XXXXXX", parent, stem);
    if (!g_mkdtemp(dir))
        cli_die(EXIT_FAILURE, "cannot make a directory in %s: %s", parent, g_strerror(errno));
    return dir;
}

void offline_remove_dir(const char *dir)
{
    g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(dir, name, NULL);
        if (g_unlink(path) < 0 && g_str_equal(name, UNREAD_FOLDER))
            offline_remove_dir(path);
    }
    g_rmdir(dir);
}

void offline_move_journal(const char *from, const char *to, int (*move)(const char *, const char *))
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GDir) listing = g_dir_open(from, 0, &error);
    offline_check(listing, &error);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *old = g_build_filename(from, name, NULL);
        g_autofree char *new = g_build_filename(to, name, NULL);
        bool is_journals =
            g_str_has_prefix(name, "journal-") || g_str_has_prefix(name, "snapshot-") ||
            (move == rename &&
             (g_str_equal(name, UNREAD_FOLDER) || g_str_has_prefix(name, SHARED_ORIGIN_FILE)));
        if (is_journals && move(old, new) < 0)
            cli_die(EXIT_FAILURE, "cannot put %s in %s: %s", old, to, g_strerror(errno));
    }
    offline_check(store_sync_directory(to, &error) && store_sync_directory(from, &error), &error);
}

void offline_rebase(const char *from, const char *to, const struct shelf_copy *copy)
{
    g_autoptr(GError) error = NULL;
    uint64_t by_clock = (uint64_t)g_get_real_time() / G_USEC_PER_SEC * RECORDS_PER_SECOND;
    struct rebase rebase = {to, MAX(by_clock, copy->last_seen + 1), copy->epoch,
                            copy->last_seen - copy->last_copied};
    offline_check(snapshots_rebase(from, &rebase, &error), &error);
}

void offline_audit(const Target *target, uid_t uid, const char *event)
{
    g_autoptr(GError) error = NULL;
    json_object *entry = audit_entry_create(uid);
    json_object_object_add(entry, "event", show_text(event));
    if (!audit_append(target->site->state_dir, entry, &error))
        cli_warning("%s", error->message);
}
