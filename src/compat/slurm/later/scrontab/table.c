#include "compat/slurm/later/scrontab/table.h"

#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/submit/directives.h"
#include "compat/slurm/submit/request.h"
#include "compat/slurm/syntax/number.h"
#include "compat/slurm/syntax/recurrence.h"
#include "util/error.h"
#include "util/input.h"
#include "util/variables.h"

#define MARKER "#SCRON"
#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_"

struct reader {
    Arena *arena;
    CliCluster *cluster;
    const struct passwd *owner;
    SetCrontab *set;
    Variables *variables;
    GString *directives; /* the lines that wait for an entry */
    struct table_fault *lines;
};

static void apply_option(const CliUse *use)
{
    static const char *const unfit[] = {
        "array", "autocomplete", "begin",     "clusters", "deadline", "export-file", "gid",  "help",
        "hold",  "uid",          "test-only", "usage",    "version",  "wait",        "wrap", NULL};
    JobOptions *options = use->settings;
    if (use->option->name && g_strv_contains(unfit, use->option->name))
        options->wrap = use->option->name; /* which nothing else can have set */
    else
        job_options_apply(use);
}

static bool read_options(const struct reader *reader, JobOptions *options, GError **error)
{
    CliCommand command = {.name = "scrontab",
                          .tables = {job_option_table(reader->arena, FOR_SBATCH)},
                          .options_first = true,
                          .misuse_status = EXIT_FAILURE,
                          .intercept = apply_option};
    struct directives found;
    if (!directives_scan(reader->arena, reader->directives->str,
                         &(struct directive_kind){.marker = MARKER}, &found, error))
        return false;
    int end = found.n_words > 1 ? cli_parse_words(&command, options, CLI_FROM_SCRIPT,
                                                  (int)found.n_words, found.words)
                                : 1;
    if (end < (int)found.n_words)
        return fail(error, "Invalid option found in " MARKER " line: %s", found.words[end]);
    return !options->wrap ||
           fail(error, "Invalid option found in " MARKER " line: --%s", options->wrap);
}

static bool expand(const struct reader *reader, const char *command, GString *out, GError **error)
{
    for (const char *at = command; *at && out->len <= TABLE_MAX_BYTES;) {
        size_t length = *at == '$' ? strspn(at + 1, NAME_LETTERS) : 0;
        g_autofree char *name = g_strndup(at + 1, length);
        const char *value = length ? variables_get(reader->variables, name) : NULL;
        if (value)
            g_string_append(out, value);
        else
            g_string_append_len(out, at, (gssize)length + 1);
        at += length + 1;
    }
    return out->len <= TABLE_MAX_BYTES ||
           fail(error, "the command has more than %u bytes", TABLE_MAX_BYTES);
}

static Submit *build_job(const struct reader *reader, JobOptions *options, Recurrence *rule,
                         const char *command)
{
    Arena *arena = reader->arena;
    const char *home = reader->owner->pw_dir;
    options->cluster = reader->cluster;
    options->spec.submit_dir = (char *)home;
    options->spec.submit_host = (char *)g_get_host_name();
    options->spec.work_dir = (char *)job_options_directory(options, home);
    options->spec.recurrence = rule;
    if (!job_options_find(options, "job-name"))
        options->spec.name = arena_strndup(arena, command, strcspn(command, " \t"));
    options->login_environment = true;
    Submit *submit = job_request_build(options);
    Invocation invocation = INVOCATION__INIT;
    invocation.login_environment = true;
    invocation.umask = 022;
    submit->invocation = arena_pack(arena, &invocation.base);
    char *script = arena_printf(arena,
                                "#!/bin/sh\n# This job was submitted through scrontab\n%s"
                                "# crontab time request was: '%s'\n%s\n",
                                reader->directives->str, rule->text, command);
    submit->script = (ProtobufCBinaryData){strlen(script), (uint8_t *)script};
    return submit;
}

static bool read_entry(struct reader *reader, const char *line, GError **error)
{
    g_autoptr(GString) command = g_string_new(NULL);
    JobOptions *options = job_options_create(reader->arena, FOR_SBATCH);
    Recurrence *rule = slurm_recurrence_scan(reader->arena, &line, error);
    if (!rule || !expand(reader, line, command, error) || !read_options(reader, options, error))
        return false;
    if (!command->len)
        return fail(error, "there is no command");
    Crontab__Entry *entry = arena_message(reader->arena, &crontab__entry__descriptor);
    entry->first_line = reader->lines->first_line;
    entry->last_line = reader->lines->last_line;
    arena_append(reader->arena, reader->set->table, entries, entry);
    arena_append(reader->arena, reader->set, jobs, build_job(reader, options, rule, command->str));
    g_string_truncate(reader->directives, 0);
    return true;
}

/* NAME=VALUE, with blanks around either, and with the value in quotes or not. */
static bool take_assignment(const struct reader *reader, const char *line)
{
    size_t length = g_ascii_isdigit(*line) ? 0 : strspn(line, NAME_LETTERS);
    const char *value = line + length;
    slurm_skip_blanks(&value);
    if (!length || !slurm_skip(&value, "="))
        return false;
    slurm_skip_blanks(&value);
    size_t size = strlen(value);
    size_t quotes = size >= 2 && strchr("\"'", *value) && value[size - 1] == *value;
    variables_set(reader->variables, arena_strndup(reader->arena, line, length),
                  arena_strndup(reader->arena, value + quotes, size - 2 * quotes));
    return true;
}

static bool read_line(struct reader *reader, const char *line, GError **error)
{
    if (!reader->directives->len)
        reader->lines->first_line = reader->lines->last_line;
    if (g_str_has_prefix(line, MARKER))
        g_string_append_printf(reader->directives, "%s\n", line);
    return !*line || *line == '#' || take_assignment(reader, line) ||
           read_entry(reader, line, error);
}

SetCrontab *table_read(Arena *arena, CliCluster *cluster, const struct passwd *owner,
                       const char *text, struct table_fault *fault)
{
    g_autoptr(Variables) variables = variables_create(arena, NULL, 0);
    g_autoptr(GString) directives = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    SetCrontab *set = arena_message(arena, &set_crontab__descriptor);
    struct reader reader = {arena, cluster, owner, set, variables, directives, fault};
    set->table = arena_message(arena, &crontab__descriptor);
    set->table->text = (char *)text;
    set->table->off_prefix = "#DISABLED: ";
    char *rest = arena_strdup(arena, text);
    rest += g_str_has_prefix(rest, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (fault->last_line = 0; rest; fault->last_line++) {
        if (!read_line(&reader, g_strstrip(strsep(&rest, "\n")), &error)) {
            cli_error("line %u: %s", fault->last_line + 1, error->message);
            return NULL;
        }
    }
    return set;
}
