#include "compat/slurm/cli/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"

enum {
    MAX_ROWS = 255,
    FIRST_LONG_CODE = 256, /* getopt_long returns this or more for a long option */
};

/* The tables as getopt_long wants them. */
struct grammar {
    const CliOption *rows[MAX_ROWS + 1];
    struct option longs[MAX_ROWS + 1];
    const CliOption *long_rows[MAX_ROWS]; /* one for each of longs */
    char letters[3 * MAX_ROWS + 2];
};

const CliOption *cli_next_option(const CliCommand *command, struct cli_cursor *cursor)
{
    while (cursor->table < CLI_MAX_TABLES && command->tables[cursor->table]) {
        const CliOption *row = &command->tables[cursor->table][cursor->row++];
        if (!row->set)
            *cursor = (struct cli_cursor){.table = cursor->table + 1};
        else
            return row;
    }
    return NULL;
}

static void dispatch(const CliUse *use)
{
    (use->command->intercept ? use->command->intercept : use->option->set)(use);
}

/* An alias shares the code of the row before it, so that what abbreviates both is not ambiguous. */
static bool is_alias(const CliOption *row, const CliOption *previous)
{
    return !row->help && row->set == previous->set && row->offset == previous->offset;
}

/* Slurm does not have Pyxis's options, so it does not offer them for "--no". */
static bool is_out_of_reach(const CliOption *row, int argc, char **argv)
{
    if (!row->name || !g_str_has_prefix(row->name, "no-container-"))
        return false;
    for (int i = 1; i < argc; i++)
        if (g_str_has_prefix(argv[i], "--no-c"))
            return false;
    return true;
}

static void grammar_init(struct grammar *grammar, const CliCommand *command, int argc, char **argv)
{
    static const int has_arg[] = {no_argument, required_argument, optional_argument};
    static const char *const colons[] = {"", ":", "::"};
    char *letters = stpcpy(grammar->letters, command->options_first ? "+" : "");
    struct option *next = grammar->longs;
    struct cli_cursor cursor = {0};
    int count = 0, code = 0;
    for (const CliOption *row; (row = cli_next_option(command, &cursor)); count++) {
        g_assert(count < MAX_ROWS);
        grammar->rows[count] = row;
        if (!count || !is_alias(row, grammar->rows[count - 1]))
            code = FIRST_LONG_CODE + count;
        if (row->name && !is_out_of_reach(row, argc, argv)) {
            grammar->long_rows[next - grammar->longs] = row;
            *next++ = (struct option){row->name, has_arg[row->argument], NULL, code};
        }
        if (row->letter) {
            *letters++ = row->letter;
            letters = stpcpy(letters, colons[row->argument]);
        }
    }
    grammar->rows[count] = NULL;
    *next = (struct option){0};
}

static const CliOption *row_of_code(const struct grammar *grammar, int code, int long_index)
{
    if (code >= FIRST_LONG_CODE)
        return grammar->long_rows[long_index];
    const CliOption *const *row = grammar->rows;
    while (*row && (*row)->letter != code)
        row++;
    return *row;
}

int cli_parse_words(const CliCommand *command, void *settings, enum cli_source source, int argc,
                    char **argv)
{
    struct grammar grammar;
    grammar_init(&grammar, command, argc, argv);
    optind = 0;
    int code, long_index = 0;
    while ((code = getopt_long(argc, argv, grammar.letters, grammar.longs, &long_index)) != -1) {
        const CliOption *row = row_of_code(&grammar, code, long_index);
        if (!row) {
            cli_plain("Try \"%s --help\" for more information", command->name);
            exit(command->misuse_status);
        }
        dispatch(&(CliUse){command, row, settings, optarg, source});
    }
    return optind;
}

int cli_parse_arguments(const CliCommand *command, void *settings, int argc, char **argv)
{
    return cli_parse_words(command, settings, CLI_FROM_ARGUMENTS, argc, argv);
}

void cli_apply(const CliCommand *command, void *settings, enum cli_source source, const char *name,
               const char *value)
{
    struct cli_cursor cursor = {0};
    const CliOption *row;
    do {
        row = cli_next_option(command, &cursor);
        g_assert(row);
    } while (g_strcmp0(row->name, name) != 0);
    dispatch(&(CliUse){command, row, settings, value, source});
}

static bool turns_flag_on(const char *value)
{
    char *end;
    return !*value || !g_ascii_strcasecmp(value, "yes") || (strtol(value, &end, 10) != 0 && !*end);
}

static void apply_variable(CliUse use, const char *value)
{
    if (use.option->argument == CLI_FLAG && !turns_flag_on(value))
        return;
    if (use.option->argument == CLI_VALUE || (use.option->argument == CLI_OPTIONAL && *value))
        use.value = value;
    dispatch(&use);
}

/* NULL if no variable has it, which is usual and spares most look-ups. */
static const char *prefix_in_use(const char *prefix)
{
    for (char **entry = environ; prefix && *entry; entry++) {
        if (**entry == *prefix && g_str_has_prefix(*entry, prefix))
            return prefix;
    }
    return NULL;
}

static const char *read_variable(const char *prefix, const char *name, int length)
{
    if (*name == '_' && !prefix)
        return NULL;
    char whole[128];
    (void)snprintf(whole, sizeof whole, "%s%.*s", *name == '_' ? prefix : "", length, name);
    return getenv(whole);
}

void cli_parse_variables(const CliCommand *command, void *settings)
{
    const char *prefix = prefix_in_use(command->variable_prefix);
    struct cli_cursor cursor = {0};
    for (const CliOption *row; (row = cli_next_option(command, &cursor));) {
        for (const char *name = row->variables; name && *name;) {
            const char *end = strchrnul(name, ' ');
            const char *value = read_variable(prefix, name, (int)(end - name));
            if (value)
                apply_variable((CliUse){command, row, settings, NULL, CLI_FROM_VARIABLE}, value);
            name = end + (*end == ' ');
        }
    }
}

void cli_set_true(const CliUse *use)
{
    CLI_FIELD(use, bool) = true;
}

void cli_set_text(const CliUse *use)
{
    CLI_FIELD(use, const char *) = use->value;
}

void cli_count(const CliUse *use)
{
    CLI_FIELD(use, int)++;
}

void cli_need_nothing(G_GNUC_UNUSED const CliUse *use)
{
}
