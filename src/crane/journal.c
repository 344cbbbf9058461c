/* crane journal: shows, verifies and repairs the controller's files, without the controller. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "crane/offline.h"
#include "proto/show.h"
#include "util/daemon.h"

struct showing {
    const struct shelved *file;
    uint64_t after;
    Arena *arena;
    GString *line;
};

static json_object *describe(const struct showing *showing, const Record *record, uint64_t number,
                             uint32_t epoch)
{
    json_object *entry = json_object_new_object();
    bool is_snapshot = showing->file->is_snapshot;
    json_object_object_add(entry, is_snapshot ? "snapshot" : "record",
                           json_object_new_uint64(is_snapshot ? showing->file->number : number));
    json_object_object_add(entry, "epoch", json_object_new_uint64(epoch));
    if (record && record->time)
        json_object_object_add(entry, "time", show_time(record->time));
    json_object *what = record ? show_message(&record->base) : NULL;
    if (what)
        json_object_object_del(what, "time");
    json_object_object_add(entry, "what", what);
    return entry;
}

static void show_group(struct stored_group *group, void *arg)
{
    const struct showing *showing = arg;
    const uint8_t *bytes;
    uint32_t length;
    for (uint64_t at = group->first_sequence; group_take_entry(group, &bytes, &length); at++) {
        if ((showing->file->is_snapshot ? showing->file->number : at) <= showing->after)
            continue;
        const Record *record = arena_unpack(showing->arena, &record__descriptor, bytes, length);
        show_append_line(g_string_truncate(showing->line, 0),
                         describe(showing, record, at, group->epoch));
        (void)fputs(showing->line->str, stdout);
        arena_clear(showing->arena);
    }
}

/* Those that recovery reads, in order. */
static GPtrArray *needed_files(const Shelf *shelf)
{
    GPtrArray *files = g_ptr_array_new();
    if (shelf->snapshot)
        g_ptr_array_add(files, shelf->snapshot);
    for (guint i = 0; i < shelf->segments->len; i++) {
        if (shelf_needs(shelf, shelf->segments->pdata[i]))
            g_ptr_array_add(files, shelf->segments->pdata[i]);
    }
    return files;
}

static int show(const Shelf *shelf, uint64_t after)
{
    g_autoptr(GPtrArray) files = needed_files(shelf);
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    int status = EXIT_SUCCESS;
    for (guint i = 0; i < files->len; i++) {
        struct showing showing = {files->pdata[i], after, arena, line};
        struct survey survey;
        offline_check(shelf_survey(showing.file, &survey, show_group, &showing, &error), &error);
        if (!survey.has_gap)
            continue;
        cli_error("%s is damaged at offset %zu", showing.file->path, survey.sound_bytes);
        status = EXIT_FAILURE;
    }
    return status;
}

static void print_file(const struct shelved *file)
{
    g_autoptr(GError) error = NULL;
    struct survey survey;
    offline_check(shelf_survey(file, &survey, NULL, NULL, &error), &error);
    printf("%s: %" PRIu64 " records", file->path,
           survey.last_sound && !file->is_snapshot ? survey.last_sound + 1 - file->number
                                                   : survey.last_sound);
    if (survey.has_gap)
        printf(", then damage at offset %zu", survey.sound_bytes);
    else if (survey.has_torn_tail)
        printf(", then an incomplete group at offset %zu", survey.sound_bytes);
    (void)putchar('\n');
}

static int verify(const Shelf *shelf)
{
    g_autoptr(GPtrArray) files = needed_files(shelf);
    g_autoptr(GError) error = NULL;
    struct replayed replayed;
    for (guint i = 0; i < files->len; i++)
        print_file(files->pdata[i]);
    offline_check(offline_replay(shelf->dir, &replayed, &error), &error);
    printf("The journal is sound: cluster %s, with %zu jobs after record %" PRIu64 ".\n",
           replayed.cluster, replayed.jobs, replayed.last_record);
    g_free(replayed.cluster);
    return EXIT_SUCCESS;
}

/* Into a scratch directory. It exits unless that gives a state, and something had to be cut. */
static const char *copy_sound_part(const Target *target, struct shelf_copy *copy)
{
    const char *dir = target->site->state_dir;
    const char *scratch = offline_make_dir(target->arena, dir, "scratch");
    g_autoptr(Shelf) shelf = offline_shelf(dir);
    g_autoptr(GError) error = NULL;
    struct replayed replayed;
    if (!shelf_copy(shelf, scratch, copy, &error) || !offline_replay(scratch, &replayed, &error)) {
        offline_remove_dir(scratch);
        g_autoptr(GString) cause = g_string_new(error->message);
        g_string_replace(cause, scratch, dir, 0);
        cli_die(EXIT_FAILURE, "%s. This cannot be repaired, and nothing is changed: see \"%s\"",
                cause->str, "crane restore --help");
    }
    g_free(replayed.cluster);
    return scratch;
}

static void cut(const Target *target, const char *scratch, const struct shelf_copy *copy, uid_t uid)
{
    const char *dir = target->site->state_dir;
    const char *aside = offline_make_dir(target->arena, dir, "before-repair");
    offline_move_journal(dir, aside, link);
    offline_rebase(scratch, dir, copy);
    offline_audit(target, uid,
                  arena_printf(target->arena, "the journal was cut after record %" PRIu64,
                               copy->last_copied));
    printf("The state is now as it was after record %" PRIu64 ". To see what was lost:\n"
           "    crane journal show --after %" PRIu64 " %s\n",
           copy->last_copied, copy->last_copied, aside);
}

/* Damage past a file's last record loses none, and can still stop the controller. */
static char *find_other_damage(const char *dir)
{
    g_autoptr(GError) error = NULL;
    struct replayed replayed;
    if (!offline_replay(dir, &replayed, &error))
        return g_strdup(error->message);
    g_free(replayed.cluster);
    return NULL;
}

static int mend(const Target *target, bool force, uid_t uid)
{
    struct shelf_copy copy;
    const char *scratch = copy_sound_part(target, &copy);
    g_autofree char *damage =
        copy.damage ? copy.damage : find_other_damage(target->site->state_dir);
    if (damage)
        printf("Damage: %s. Repair gives up all records after %" PRIu64 ": at least %" PRIu64 ".\n",
               damage, copy.last_copied, copy.last_seen - copy.last_copied);
    else
        (void)puts("The journal needs no repair.");
    if (damage && force)
        cut(target, scratch, &copy, uid);
    offline_remove_dir(scratch);
    if (damage && !force)
        cli_error("nothing is changed: add --force to give them up");
    return damage && !force ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int repair(const Target *target, bool force)
{
    if (offline_uses_etcd(target))
        cli_die(EXIT_FAILURE,
                "with etcd nothing need be given up: move this controller's journal-* "
                "and snapshot-* away, and it copies the leader's");
    uid_t uid = geteuid();
    struct daemon *lock = offline_take_over(target, true, false);
    int status = mend(target, force, uid);
    daemon_finish(lock);
    return status;
}

static void check_usage(const struct options *options)
{
    const char *verb = options->operands[0], *dir = options->operands[1];
    bool repairs = g_str_equal(verb, "repair"), shows = g_str_equal(verb, "show");
    if ((!repairs && !shows && !g_str_equal(verb, "verify")) || (dir && options->operands[2]))
        cli_die(EXIT_MISUSE, "usage: crane journal show|verify|repair [DIR]");
    if (dir && (repairs || options->conf || options->dir))
        cli_die(EXIT_MISUSE, "DIR is only for show and verify, in place of --conf and --dir");
    if ((options->force && !repairs) || (options->after && !shows))
        cli_die(EXIT_MISUSE, "--force is only for repair, and --after for show");
}

int crane_journal(const struct options *options)
{
    const char *verb = options->operands[0], *dir = options->operands[1];
    check_usage(options);
    g_autoptr(Target) target = target_found(options);
    if (!dir) {
        target_load(target, false);
        dir = target->site->state_dir;
    }
    g_autoptr(Shelf) shelf = offline_shelf(dir);
    if (shelf_is_empty(shelf))
        cli_die(EXIT_FAILURE, "%s holds no journal", dir);
    if (g_str_equal(verb, "show"))
        return show(shelf, options->after);
    if (g_str_equal(verb, "repair"))
        return repair(target, options->force);
    if (daemon_find(dir))
        cli_die(EXIT_FAILURE, "the controller is running: stop it, or run \"crane backup\", "
                              "which verifies what it copies");
    return verify(shelf);
}
