#include "compat/slurm/migrate/submit_line.h"

#include <string.h>

#include "compat/slurm/submit/job_options.h"

struct splitter {
    Arena *arena;
    const struct submit_clues *clues;
    const CliOption *table;
    const char *at; /* the start of a word; NULL after the last */
    struct submit_line line;
};

/* How long the longest end of the text is that the line has here, up to a blank; or 0. */
static size_t match(const char *at, const char *text)
{
    for (const char *part = text; *part; part = strchrnul(part, '/'), part += *part != '\0') {
        size_t length = strlen(part);
        if (!strncmp(at, part, length) && (!at[length] || at[length] == ' '))
            return length;
    }
    return 0;
}

static size_t value_length(const struct splitter *splitter, const char *at)
{
    size_t length = strcspn(at, " ");
    for (const char **text = splitter->clues->texts; *text; text++)
        length = MAX(length, match(at, *text));
    return length;
}

static void skip(struct splitter *splitter, size_t length)
{
    splitter->at = splitter->at[length] ? splitter->at + length + 1 : NULL;
}

static void take(struct splitter *splitter, size_t length)
{
    arena_append(splitter->arena, &splitter->line, words,
                 arena_strndup(splitter->arena, splitter->at, length));
    skip(splitter, length);
}

/* By its name, or else the first whose name starts so. */
static const CliOption *find_long(const CliOption *table, const char *name, size_t length)
{
    const CliOption *found = NULL;
    for (const CliOption *row = table; row->set; row++) {
        if (!row->name || strncmp(row->name, name, length) != 0)
            continue;
        if (!row->name[length])
            return row;
        found = found ? found : row;
    }
    return found;
}

static const CliOption *find_short(const CliOption *table, char letter)
{
    while (table->set && table->letter != letter)
        table++;
    return table->set ? table : NULL;
}

/* The last option of the word. *value is where its value starts within the word, or is NULL. */
static const CliOption *find_option(const CliOption *table, const char *word, const char **value)
{
    const CliOption *row = NULL;
    const char *end = strchrnul(word, ' '), *at = word + 1;
    if (*at == '-') {
        at += strcspn(at, "= ");
        *value = *at == '=' ? at + 1 : NULL;
        return find_long(table, word + 2, at - word - 2);
    }
    while (at < end && (row = find_short(table, *at++)) && row->argument == CLI_FLAG)
        ;
    *value = at < end ? at : NULL;
    return row;
}

/* Returns the option, or NULL if sbatch has none such, as when a plug-in added it. */
static const CliOption *take_option(struct splitter *splitter)
{
    const char *word = splitter->at, *value;
    const CliOption *row = find_option(splitter->table, word, &value);
    if (!row) {
        skip(splitter, strcspn(word, " "));
        return NULL;
    }
    take(splitter, value ? value - word + value_length(splitter, value) : strcspn(word, " "));
    if (!value && row->argument == CLI_VALUE && splitter->at)
        take(splitter, value_length(splitter, splitter->at));
    return row;
}

/* Nothing rests on where these values end: Slurm shows them, or has saved what they did. */
static bool may_run_on(const CliOption *row)
{
    static const char *const names[] = {"chdir",    "comment",   "export", "extra",
                                        "job-name", "mail-user", "wrap",   NULL};
    return row && row->name && g_strv_contains(names, row->name);
}

static void doubt_word(struct splitter *splitter, const char *word)
{
    if (!splitter->line.doubt)
        splitter->line.doubt =
            arena_printf(splitter->arena, "\"%.*s\" in its SubmitLine is unclear",
                         (int)MIN(strcspn(word, " "), 80), word);
}

static bool take_script(struct splitter *splitter)
{
    size_t length = match(splitter->at, splitter->clues->command);
    if (length) {
        skip(splitter, length);
        splitter->line.arguments = splitter->at;
    }
    return length;
}

/* `last` is the option before it. Returns the last option now. */
static const CliOption *take_word(struct splitter *splitter, const CliOption *last)
{
    const char *word = splitter->at;
    size_t length = strcspn(word, " ");
    if (length == 1 && *word == ':') {
        take(splitter, length);
    } else if (length == 2 && g_str_has_prefix(word, "--")) {
        skip(splitter, length);
    } else if (*word == '-' && length > 1) {
        last = take_option(splitter);
        if (!last)
            doubt_word(splitter, word);
    } else {
        skip(splitter, length);
        if (!may_run_on(last))
            doubt_word(splitter, word);
    }
    return last;
}

struct submit_line submit_line_split(Arena *arena, const char *line,
                                     const struct submit_clues *clues)
{
    struct splitter splitter = {arena, clues, job_option_table(arena, FOR_SBATCH), line, {0}};
    const CliOption *last = NULL;
    bool has_script = false;
    take(&splitter, strcspn(line, " "));
    while (splitter.at && !(has_script = take_script(&splitter)))
        last = take_word(&splitter, last);
    if (*clues->command && !has_script && !splitter.line.doubt)
        splitter.line.doubt = "its SubmitLine does not name its script";
    arena_append(arena, &splitter.line, words, NULL);
    return splitter.line;
}
