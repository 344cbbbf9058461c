/* crane backup: copies the state of running daemons.
 *
 * Accounting is copied first, so the journal's copy has every record that accounting's lacks. The
 * journal's files are held open meanwhile, since the controller deletes those that were read. */
#include "crane/backup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "ctld/journal/audit.h"
#include "dbd/copy.h"
#include "model/site.h"
#include "proto/remote.h"
#include "proto/seek.h"
#include "util/daemon.h"

#define GATHER_EVERY_US (10 * G_TIME_SPAN_MILLISECOND)

struct backup {
    const Target *target;
    const char *dir;
    GKeyFile *manifest;
    Shelf *shelf; /* NULL where the controller is not */
    gint64 gathered;
};

const struct database_address *backup_find_database(const Target *target)
{
    g_autoptr(GError) error = NULL;
    const struct slurm_dbd_conf *conf =
        slurm_dbd_conf_load(target->arena, target->conf_path, target->dir, &error);
    offline_check(conf, &error);
    return &conf->settings.database;
}

const char *backup_checksum(Arena *arena, const char *path)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GMappedFile) map = g_mapped_file_new(path, false, &error);
    offline_check(map, &error);
    g_autoptr(GBytes) bytes = g_mapped_file_get_bytes(map);
    g_autofree char *sum = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, bytes);
    return arena_strdup(arena, sum);
}

void backup_copy_file(const char *from, const char *to)
{
    g_autoptr(GError) error = NULL;
    int fd = open(from, O_RDONLY | O_CLOEXEC);
    if (fd < 0 && errno != ENOENT)
        cli_die(EXIT_FAILURE, "cannot open %s: %s", from, g_strerror(errno));
    if (fd < 0)
        return;
    offline_check(shelf_copy_file(fd, SIZE_MAX, to, &error), &error);
    close(fd);
}

static const char *path_of(const struct backup *backup, const char *name)
{
    return arena_printf(backup->target->arena, "%s/%s", backup->dir, name);
}

static void hold_new_files(void *arg)
{
    struct backup *backup = arg;
    if (!backup->shelf || g_get_monotonic_time() - backup->gathered < GATHER_EVERY_US)
        return;
    shelf_gather(backup->shelf, NULL);
    backup->gathered = g_get_monotonic_time();
}

static void copy_accounting(struct backup *backup, const struct database_address *database)
{
    g_autoptr(GError) error = NULL;
    struct database_address file = {.path = path_of(backup, BACKUP_DATABASE)};
    struct database_copy copy = {database, &file, backup->target->site->cluster_name,
                                 hold_new_files, backup};
    if (!database_copy(&copy, &error))
        cli_die(EXIT_FAILURE, "cannot copy accounting, so %s is no backup: %s", backup->dir,
                error->message);
    g_key_file_set_string(backup->manifest, BACKUP_GROUP, "accounting",
                          backup_checksum(backup->target->arena, file.path));
    (void)puts("Copied accounting.");
}

/* With etcd, a standby's files may lack records that accounting has. */
static void note_lag(const struct backup *backup)
{
    const Site *site = backup->target->site;
    if (!offline_uses_etcd(backup->target))
        return;
    enum posture posture;
    Channel *channel = seek_controller(site, site_rank_here(site), remote_deadline(site), &posture);
    g_clear_pointer(&channel, channel_destroy);
    if (posture == POSTURE_LEADER)
        return;
    cli_warning("this controller does not lead, so its journal may lack the latest jobs");
    g_key_file_set_boolean(backup->manifest, BACKUP_GROUP, "lags", true);
}

static void copy_journal(const struct backup *backup)
{
    g_autoptr(GError) error = NULL;
    struct shelf_copy copy = {0};
    struct replayed replayed = {0};
    note_lag(backup);
    offline_check(shelf_gather(backup->shelf, &error) &&
                      shelf_copy(backup->shelf, backup->dir, &copy, &error),
                  &error);
    if (copy.damage)
        cli_die(EXIT_FAILURE, "%s, so %s is no backup", copy.damage, backup->dir);
    offline_check(offline_replay(backup->dir, &replayed, &error), &error);
    backup_copy_file(arena_printf(backup->target->arena, "%s/" AUDIT_FILE, backup->shelf->dir),
                     path_of(backup, AUDIT_FILE));
    g_key_file_set_uint64(backup->manifest, BACKUP_GROUP, "journal", replayed.last_record);
    printf("Copied the journal: %zu jobs, after record %" PRIu64 ".\n", replayed.jobs,
           replayed.last_record);
    g_free(replayed.cluster);
}

static void finish(const struct backup *backup)
{
    g_autoptr(GError) error = NULL;
    g_key_file_set_integer(backup->manifest, BACKUP_GROUP, "version", BACKUP_VERSION);
    g_key_file_set_string(backup->manifest, BACKUP_GROUP, "cluster",
                          backup->target->site->cluster_name);
    g_autofree char *text = g_key_file_to_data(backup->manifest, NULL, NULL);
    offline_check(g_file_set_contents_full(
                      path_of(backup, BACKUP_MANIFEST), text, -1,
                      G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, 0600, &error) &&
                      store_sync_directory(backup->dir, &error),
                  &error);
    printf("The backup is in %s.\n", backup->dir);
}

/* Root opens nothing where the daemons' user could have put a link. */
static void make_destination(const Target *target, const char *dir)
{
    g_autoptr(GError) error = NULL;
    offline_check(daemon_become_with_dir(target->site->controller_user, dir, &error), &error);
    if (access(dir, W_OK) < 0)
        cli_die(EXIT_FAILURE, "%s cannot reach %s: %s", target->site->controller_user, dir,
                g_strerror(errno));
}

int crane_backup(const struct options *options)
{
    if (options->operands[1])
        cli_die(EXIT_MISUSE, "usage: crane backup NEW");
    g_autoptr(Target) target = target_found(options);
    target_load(target, false);
    bool has_journal = offline_has_role(target, ROLE_CONTROLLER);
    const struct database_address *database =
        offline_has_role(target, ROLE_ACCOUNTING) ? backup_find_database(target) : NULL;
    if (!has_journal && !database)
        cli_die(EXIT_FAILURE, "this machine has neither the controller nor accounting");
    if (database && *database->path && access(database->path, F_OK) < 0)
        cli_die(EXIT_FAILURE, "cannot open %s: %s", database->path, g_strerror(errno));
    g_autofree char *dir = g_canonicalize_filename(options->operands[0], NULL);
    make_destination(target, dir);
    g_autoptr(GKeyFile) manifest = g_key_file_new();
    g_autoptr(Shelf) shelf = has_journal ? offline_shelf(target->site->state_dir) : NULL;
    struct backup backup = {target, dir, manifest, .shelf = shelf};
    if (database)
        copy_accounting(&backup, database);
    if (shelf)
        copy_journal(&backup);
    finish(&backup);
    return EXIT_SUCCESS;
}
