/* crane restore: puts a backup in place. All of it is checked before anything is replaced, and what
 * is replaced is kept. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "crane/backup.h"
#include "ctld/journal/audit.h"
#include "dbd/copy.h"
#include "util/daemon.h"
#include "util/error.h"

struct restore {
    const Target *target;
    Arena *arena;
    const char *dir;
    uint64_t last_record; /* 0 if the journal is not to be restored */
    const char *checksum; /* NULL if accounting is not */
    const struct database_address *database;
    bool journal_lags;
    bool replaces_journal, replaces_accounting;
    const char *journal_copy, *accounting_copy; /* scratch directories */
    struct shelf_copy copy;
};

static const char *join(const struct restore *restore, const char *dir, const char *name)
{
    return arena_printf(restore->arena, "%s/%s", dir, name);
}

static void read_manifest(struct restore *restore)
{
    const Target *target = restore->target;
    g_autoptr(GKeyFile) manifest = g_key_file_new();
    g_autoptr(GError) error = NULL;
    if (!g_key_file_load_from_file(manifest, join(restore, restore->dir, BACKUP_MANIFEST), 0,
                                   &error))
        cli_die(EXIT_FAILURE, "%s is not a finished backup: its manifest: %s", restore->dir,
                error->message);
    int version = g_key_file_get_integer(manifest, BACKUP_GROUP, "version", NULL);
    g_autofree char *cluster = g_key_file_get_string(manifest, BACKUP_GROUP, "cluster", NULL);
    g_autofree char *checksum = g_key_file_get_string(manifest, BACKUP_GROUP, "accounting", NULL);
    if (version != BACKUP_VERSION || !cluster)
        cli_die(EXIT_FAILURE, "the backup has format version %d, and this release reads %d",
                version, BACKUP_VERSION);
    if (!g_str_equal(cluster, target->site->cluster_name))
        cli_die(EXIT_FAILURE, "the backup is of the cluster %s, and this is %s", cluster,
                target->site->cluster_name);
    if (offline_has_role(target, ROLE_CONTROLLER))
        restore->last_record = g_key_file_get_uint64(manifest, BACKUP_GROUP, "journal", NULL);
    restore->journal_lags = g_key_file_get_boolean(manifest, BACKUP_GROUP, "lags", NULL);
    if (checksum && offline_has_role(target, ROLE_ACCOUNTING))
        restore->checksum = arena_strdup(restore->arena, checksum);
    if (!restore->last_record && !restore->checksum)
        cli_die(EXIT_FAILURE, "the backup has nothing of this machine's daemons");
}

static void look_at_present(struct restore *restore, bool force)
{
    const Site *site = restore->target->site;
    const struct database_address *database = restore->database;
    g_autoptr(GError) error = NULL;
    g_autoptr(Shelf) shelf = restore->last_record ? offline_shelf(site->state_dir) : NULL;
    restore->replaces_journal = shelf && !shelf_is_empty(shelf);
    if (database && *database->path)
        restore->replaces_accounting = access(database->path, F_OK) == 0;
    else if (database)
        offline_check(
            database_is_used(database, site->cluster_name, &restore->replaces_accounting, &error),
            &error);
    if (!force && (restore->replaces_journal || restore->replaces_accounting))
        cli_die(EXIT_FAILURE, "the cluster already has %s: add --force to set it aside",
                restore->replaces_journal ? "a journal" : "accounting");
}

static bool fetch_journal(struct restore *restore, GError **error)
{
    g_autoptr(Shelf) shelf = shelf_create(restore->dir);
    struct replayed replayed;
    restore->journal_copy =
        offline_make_dir(restore->arena, restore->target->site->state_dir, "scratch");
    if (!shelf_gather(shelf, error) ||
        !shelf_copy(shelf, restore->journal_copy, &restore->copy, error))
        return false;
    g_autofree char *damage = restore->copy.damage;
    if (damage)
        return fail(error, "%s", damage);
    if (!offline_replay(restore->journal_copy, &replayed, error))
        return false;
    g_free(replayed.cluster);
    return replayed.last_record == restore->last_record ||
           fail(error, "the backup's journal ends at record %" PRIu64 ", and not at %" PRIu64,
                replayed.last_record, restore->last_record);
}

static bool fetch_accounting(struct restore *restore, GError **error)
{
    restore->accounting_copy =
        offline_make_dir(restore->arena, restore->target->site->accounting_dir, "scratch");
    const char *from = join(restore, restore->dir, BACKUP_DATABASE);
    const char *to = join(restore, restore->accounting_copy, BACKUP_DATABASE);
    backup_copy_file(from, to);
    return (access(to, F_OK) == 0 &&
            g_str_equal(backup_checksum(restore->arena, to), restore->checksum)) ||
           fail(error, "%s is missing or damaged", from);
}

static void move(const char *from, const char *to)
{
    if (rename(from, to) < 0 && errno != ENOENT)
        cli_die(EXIT_FAILURE, "cannot move %s to %s: %s", from, to, g_strerror(errno));
}

static void copy_database(const struct restore *restore, const struct database_address *from,
                          const struct database_address *to)
{
    g_autoptr(GError) error = NULL;
    struct database_copy copy = {from, to, .cluster = restore->target->site->cluster_name};
    offline_check(database_copy(&copy, &error), &error);
}

/* A file is moved and not copied, since it may be past reading. */
static void set_accounting_aside(const struct restore *restore)
{
    static const char *const endings[] = {"", "-wal", "-shm"};
    const char *path = restore->database->path;
    const char *aside =
        offline_make_dir(restore->arena, restore->target->site->accounting_dir, "before-restore");
    struct database_address file = {.path = join(restore, aside, BACKUP_DATABASE)};
    if (!*path)
        copy_database(restore, restore->database, &file);
    for (size_t i = 0; *path && i < G_N_ELEMENTS(endings); i++)
        move(arena_printf(restore->arena, "%s%s", path, endings[i]),
             arena_printf(restore->arena, "%s%s", file.path, endings[i]));
    printf("The former accounting is in %s.\n", aside);
}

static void put_accounting(const struct restore *restore)
{
    g_autoptr(GError) error = NULL;
    const char *path = restore->database->path;
    struct database_address file = {.path =
                                        join(restore, restore->accounting_copy, BACKUP_DATABASE)};
    if (restore->replaces_accounting)
        set_accounting_aside(restore);
    if (*path) {
        unlink(arena_printf(restore->arena, "%s-wal", path));
        move(file.path, path);
    } else {
        copy_database(restore, &file, restore->database);
    }
    offline_check(store_sync_directory(restore->target->site->accounting_dir, &error), &error);
    (void)puts("Restored accounting.");
}

/* Accounting that was not copied in step with the journal may have read past its end. */
static void put_journal(const struct restore *restore, uid_t uid)
{
    const char *dir = restore->target->site->state_dir, *trail = join(restore, dir, AUDIT_FILE);
    if (restore->replaces_journal) {
        const char *aside = offline_make_dir(restore->arena, dir, "before-restore");
        offline_move_journal(dir, aside, rename);
        printf("The former journal is in %s.\n", aside);
    }
    if (!restore->checksum || restore->journal_lags)
        offline_rebase(restore->journal_copy, dir, &restore->copy);
    offline_move_journal(restore->journal_copy, dir, rename);
    if (access(trail, F_OK) < 0)
        backup_copy_file(join(restore, restore->dir, AUDIT_FILE), trail);
    offline_audit(restore->target, uid,
                  arena_printf(restore->arena, "the backup in %s was restored", restore->dir));
    printf("Restored the journal, up to record %" PRIu64 ".\n", restore->last_record);
}

static bool put_in_place(struct restore *restore, uid_t uid, GError **error)
{
    bool is_sound = (!restore->last_record || fetch_journal(restore, error)) &&
                    (!restore->checksum || fetch_accounting(restore, error));
    if (is_sound && restore->checksum)
        put_accounting(restore);
    if (is_sound && restore->last_record)
        put_journal(restore, uid);
    if (restore->journal_copy)
        offline_remove_dir(restore->journal_copy);
    if (restore->accounting_copy)
        offline_remove_dir(restore->accounting_copy);
    return is_sound;
}

int crane_restore(const struct options *options)
{
    if (options->operands[1])
        cli_die(EXIT_MISUSE, "usage: crane restore BACKUP");
    g_autoptr(GError) error = NULL;
    g_autoptr(Target) target = target_found(options);
    g_autofree char *dir = g_canonicalize_filename(options->operands[0], NULL);
    struct restore restore = {target, target->arena, .dir = dir};
    uid_t uid = geteuid();
    target_load(target, true);
    read_manifest(&restore);
    restore.database = restore.checksum ? backup_find_database(target) : NULL;
    struct daemon *lock = offline_take_over(target, restore.last_record, restore.checksum);
    look_at_present(&restore, options->force);
    if (!put_in_place(&restore, uid, &error))
        cli_die(EXIT_FAILURE, "nothing is restored: %s", error->message);
    daemon_finish(lock);
    if (restore.last_record && offline_uses_etcd(target))
        printf("Now delete the keys under %s in etcd, and move the other controllers' journals "
               "away.\n",
               target->site->failover->etcd_prefix);
    printf("\"%s\" starts the cluster.\n", target_command(target, "up"));
    return EXIT_SUCCESS;
}
