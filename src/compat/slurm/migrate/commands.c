#include "compat/slurm/migrate/commands.h"

#include <stdlib.h>
#include <string.h>

#include "util/error.h"
#include "util/install.h"

/* Variables that would change what the commands print. */
static bool is_a_setting(const char *entry)
{
    static const char *const prefixes[] = {"SLURM", "SACCT",  "SCONTROL",
                                           "SINFO", "SQUEUE", "CRANE"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++) {
        if (g_str_has_prefix(entry, prefixes[i]))
            return true;
    }
    return false;
}

static Commands *create(char *dir, const char *conf_path, const char *crane_cluster)
{
    g_autoptr(GStrvBuilder) entries = g_strv_builder_new();
    g_autofree char *conf = g_strconcat("SLURM_CONF=", conf_path, NULL);
    g_autofree char *cluster = g_strconcat("CRANE_CLUSTER=", crane_cluster, NULL);
    for (char **entry = environ; *entry; entry++) {
        if (!is_a_setting(*entry))
            g_strv_builder_add(entries, *entry);
    }
    g_strv_builder_add_many(entries, conf, cluster, "SLURM_TIME_FORMAT=%s", "SLURM_BITSTR_LEN=0",
                            NULL);
    g_autofree char *random = g_uuid_string_random();
    Commands *commands = g_new(Commands, 1);
    *commands = (Commands){dir, g_strv_builder_end(entries), g_strconcat("|", random, "|", NULL)};
    return commands;
}

static bool has_slurm(const char *dir)
{
    g_autofree char *path = g_build_filename(dir, "scontrol", NULL);
    g_autofree char *own_path = install_path("bin/scontrol");
    g_autofree char *real = realpath(path, NULL), *own = realpath(own_path, NULL);
    return g_path_is_absolute(dir) && real && g_strcmp0(real, own) != 0;
}

/* The package that puts Crane's commands on PATH moves Slurm's to "displaced". */
static char *find_slurm(void)
{
    g_autofree char *displaced = install_path("displaced");
    g_autofree char *path = g_strconcat(displaced, ":", g_getenv("PATH"), NULL);
    for (char *rest = path, *dir; (dir = strsep(&rest, ":"));) {
        if (has_slurm(dir))
            return g_strdup(dir);
    }
    return NULL;
}

Commands *commands_of_slurm(const char *dir, const char *conf_path, GError **error)
{
    g_autofree char *found = dir ? g_canonicalize_filename(dir, NULL) : find_slurm();
    if (!found || !has_slurm(found))
        return (void)fail(error,
                          "Slurm's scontrol is not %s%s: give its directory with --slurm-bin",
                          dir ? "in " : "on PATH", dir ? dir : ""),
               NULL;
    /* Another copy of Crane's commands must fail, and not pass for Slurm. */
    return create(g_steal_pointer(&found), conf_path, "/dev/null");
}

Commands *commands_of_crane(const char *conf_path)
{
    return create(install_path("bin"), conf_path, conf_path);
}

static char *put_crane_first(Arena *arena, char *entry)
{
    g_autofree char *own = install_path("bin"), *copy = g_strdup(entry);
    for (char *rest = strchr(copy, '=') + 1, *dir; (dir = strsep(&rest, ":"));) {
        int offset = (int)(dir - copy);
        if (has_slurm(dir))
            return arena_printf(arena, "%.*s%s:%s", offset, entry, own, entry + offset);
    }
    return entry;
}

void commands_prefer_crane(Arena *arena, char **environment)
{
    for (char **entry = environment; *entry; entry++) {
        if (g_str_has_prefix(*entry, "PATH="))
            *entry = put_crane_first(arena, *entry);
    }
}

void commands_destroy(Commands *commands)
{
    g_free((char *)commands->dir);
    g_strfreev(commands->environment);
    g_free(commands->delimiter);
    g_free(commands);
}

char *commands_run(const Commands *commands, Arena *arena, const char *const *words, GError **error)
{
    g_auto(GStrv) argv = g_strdupv((char **)words);
    g_autofree char *name = argv[0], *output = NULL, *complaint = NULL;
    int status;
    argv[0] = g_build_filename(commands->dir, name, NULL);
    if (!g_spawn_sync(NULL, argv, commands->environment, G_SPAWN_DEFAULT, NULL, NULL, &output,
                      &complaint, &status, error))
        return NULL;
    if (status == 0)
        return arena_strdup(arena, output);
    char *cause = g_strdelimit(g_strstrip(*complaint ? complaint : output), "\n", ' ');
    return (void)fail(error, "%s failed: %.1000s", argv[0], cause), NULL;
}

char *cell(const struct table_row *row, const char *name)
{
    for (size_t i = 0; row->names[i]; i++) {
        if (*row->names[i] == *name && g_str_equal(row->names[i], name))
            return row->cells[i];
    }
    return "";
}

int64_t cell_number(const struct table_row *row, const char *name)
{
    return g_ascii_strtoll(cell(row, name), NULL, 10);
}

static char *run_with(const Commands *commands, Arena *arena, const char *const *words,
                      const char *const *more, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)words);
    g_strv_builder_addv(builder, (const char **)more);
    g_auto(GStrv) all = g_strv_builder_end(builder);
    return commands_run(commands, arena, (const char *const *)all, error);
}

static struct table_row add_row(Arena *arena, struct table *table, const char *const *names)
{
    struct table_row row = {names, arena_new(arena, char *, g_strv_length((char **)names))};
    arena_append(arena, table, rows, row);
    return row;
}

/* The delimiter follows every cell, so cells may hold line ends. */
static bool cut_up(Arena *arena, char *text, const char *delimiter, const char *const *names,
                   struct table *table, GError **error)
{
    *table = (struct table){0};
    while (text && *(text += strspn(text, " \n"))) {
        struct table_row row = add_row(arena, table, names);
        for (size_t i = 0; names[i]; i++) {
            char *end = strstr(text, delimiter);
            if (!end)
                return fail(error, "a listing of Slurm's lacks the column %s", names[i]);
            *end = '\0';
            row.cells[i] = text;
            text = end + strlen(delimiter);
        }
    }
    return text != NULL;
}

bool commands_sacct(const Commands *commands, Arena *arena, const char *const *words,
                    const char *const *names, struct table *table, GError **error)
{
    g_autofree char *format = g_strjoinv(",", (char **)names);
    char *text = run_with(commands, arena, words,
                          WORDS_OF("--allusers", "--noheader", "--parsable", "--noconvert",
                                   "--delimiter", commands->delimiter, "--format", format),
                          error);
    return cut_up(arena, text, commands->delimiter, names, table, error);
}

bool commands_squeue_or_sinfo(const Commands *commands, Arena *arena, const char *const *words,
                              const char *const *names, struct table *table, GError **error)
{
    g_autoptr(GString) format = g_string_new(NULL);
    for (size_t i = 0; names[i]; i++)
        g_string_append_printf(format, "%s%s:0%s", i ? "," : "", names[i], commands->delimiter);
    char *text = run_with(commands, arena, words,
                          WORDS_OF("--all", "--noheader", "--Format", format->str), error);
    return cut_up(arena, text, commands->delimiter, names, table, error);
}

bool commands_sacctmgr(const Commands *commands, Arena *arena, const char *const *words,
                       const char *const *names, struct table *table, GError **error)
{
    g_autofree char *list = g_strjoinv(",", (char **)names);
    char *text = run_with(commands, arena, words,
                          WORDS_OF("-nP", arena_printf(arena, "format=%s", list)), error);
    *table = (struct table){0};
    for (char **line = text ? lines_of(arena, text) : NULL; line && *line; line++) {
        struct table_row row = add_row(arena, table, names);
        for (size_t i = 0; names[i]; i++) {
            char *next = names[i + 1] ? strsep(line, "|") : *line;
            row.cells[i] = next ? next : "";
        }
    }
    return text != NULL;
}

char **lines_of(Arena *arena, char *text)
{
    struct {
        char **at;
        size_t n_at;
    } lines = {0};
    for (char *line; (line = strsep(&text, "\n"));) {
        if (*line)
            arena_append(arena, &lines, at, line);
    }
    arena_append(arena, &lines, at, NULL);
    return lines.at;
}

char *line_value(Arena *arena, const char *line, const char *key)
{
    size_t length = strlen(key);
    for (const char *at = line; (at = strstr(at, key)); at++) {
        if ((at != line && at[-1] != ' ') || at[length] != '=')
            continue;
        char *value = arena_strndup(arena, at + length + 1, strcspn(at + length + 1, " "));
        return g_str_equal(value, "(null)") ? "" : value;
    }
    return "";
}
