/* crane migrate: chooses what is to be done. From LSF, it writes Crane's configuration, and says
 * what became of each setting. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <unistd.h>

#include "compat/lsf/migrate/migrate.h"
#include "compat/slurm/cli/print.h"
#include "crane/verbs.h"
#include "util/text.h"

#define USUAL_OUTPUT "crane-config"

static const char *const verdict_names[MIGRATION_VERDICTS] = {
    [MIGRATION_NOT_NEEDED] = "not needed",
    [MIGRATION_TRANSLATED] = "translated",
    [MIGRATION_UNSUPPORTED] = "unsupported",
};

/* Returns how many are unsupported. */
static size_t print_findings(const struct migration *migration)
{
    size_t counts[MIGRATION_VERDICTS] = {0};
    g_autoptr(GString) line = g_string_new(NULL);
    for (size_t i = 0; i < migration->n_findings; i++) {
        const struct migration_finding *finding = &migration->findings[i];
        g_autofree char *text =
            g_strdup_printf("%s:%u: %s: %s (%s)", finding->path, finding->line,
                            verdict_names[finding->verdict], finding->setting, finding->note);
        text_append_escaped(g_string_truncate(line, 0), text);
        (void)puts(line->str);
        counts[finding->verdict]++;
    }
    printf("\n%zu translated, %zu not needed, %zu unsupported.\n", counts[MIGRATION_TRANSLATED],
           counts[MIGRATION_NOT_NEEDED], counts[MIGRATION_UNSUPPORTED]);
    return counts[MIGRATION_UNSUPPORTED];
}

static void refuse_to_replace(Arena *arena, const struct migration *migration, const char *dir)
{
    for (size_t i = 0; i < migration->n_files; i++) {
        const char *path = arena_printf(arena, "%s/%s", dir, migration->files[i].name);
        if (access(path, F_OK) == 0)
            cli_die(EXIT_FAILURE, "%s exists, and nothing is replaced: choose another --output",
                    path);
    }
}

static void write_files(Arena *arena, const struct migration *migration, const char *dir)
{
    refuse_to_replace(arena, migration, dir);
    for (size_t i = 0; i < migration->n_files; i++) {
        const char *path = arena_printf(arena, "%s/%s", dir, migration->files[i].name);
        const char *parent = dirname(arena_strdup(arena, path));
        g_autoptr(GError) error = NULL;
        if (g_mkdir_with_parents(parent, 0755) < 0)
            cli_die(EXIT_FAILURE, "cannot make the directory %s: %s", parent, g_strerror(errno));
        if (!g_file_set_contents_full(path, migration->files[i].text, -1,
                                      G_FILE_SET_CONTENTS_CONSISTENT, 0644, &error))
            cli_die(EXIT_FAILURE, "%s", error->message);
    }
}

static void print_advice(const char *dir)
{
    g_autoptr(GString) conf = g_string_new(NULL);
    g_autofree char *path = g_build_filename(dir, "slurm.conf", NULL);
    text_append_shell_word(conf, path);
    printf("Put the new files on every host, and run on each: crane up --conf %s\n", conf->str);
}

static int migrate_from_lsf(const struct options *options)
{
    const char *dir = options->output ? options->output : USUAL_OUTPUT;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GError) error = NULL;
    struct migration migration = {.source = options->operands[0], .cluster = options->cluster};
    if (!lsf_migrate(arena, &migration, &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
    if (options->check)
        return print_findings(&migration) ? EXIT_FAILURE : EXIT_SUCCESS;
    write_files(arena, &migration, dir);
    print_findings(&migration);
    print_advice(dir);
    return EXIT_SUCCESS;
}

static void refuse_unless(bool is_good, const char *complaint)
{
    if (!is_good)
        cli_die(EXIT_MISUSE, "%s", complaint);
}

int crane_migrate(const struct options *options)
{
    const char *from = options->from ? options->from : "slurm", *path = options->operands[0];
    bool is_lsf = !g_ascii_strcasecmp(from, "lsf");
    bool is_live = options->slurm_bin || options->wait || options->back;
    refuse_unless(is_lsf || !g_ascii_strcasecmp(from, "slurm"),
                  "say whose configuration it is, with --from slurm or --from lsf");
    refuse_unless(!path || !options->operands[1], "crane migrate reads one file or directory");
    if (is_lsf) {
        refuse_unless(path, "usage: crane migrate --from lsf DIR");
        refuse_unless(!is_live && !options->conf && !options->as_json,
                      "--back, --conf, --json, --slurm-bin and --wait are for Slurm");
        return migrate_from_lsf(options);
    }
    refuse_unless(!options->output && !options->cluster,
                  "--output and --cluster go with --from lsf");
    if (options->check) {
        refuse_unless(!is_live,
                      "--check reads only files: leave out --back, --slurm-bin and --wait");
        refuse_unless(!path || !options->conf, "name the file once");
        return crane_migrate_check(options);
    }
    refuse_unless(!path,
                  "to read files, add --check for Slurm's or --from lsf for LSF's; a running "
                  "Slurm's slurm.conf is named with --conf");
    refuse_unless(!options->as_json, "--json goes with --check");
    refuse_unless(!options->wait || !options->back, "--wait and --back exclude each other");
    return crane_migrate_from_slurm(options);
}
