/* --help, --usage and --version, from a command's tables. With CRANE_HELP=full, which the manual's
 * generator sets, --help lists the input variables too. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "compat/slurm/cli/options.h"

enum {
    HELP_COLUMN = 32,
    LINE_WIDTH = 100,
};

static size_t column_of(const GString *out)
{
    const char *newline = memrchr(out->str, '\n', out->len);
    return newline ? (size_t)(out->str + out->len - newline - 1) : out->len;
}

static void pad_to(GString *out, size_t column)
{
    if (column_of(out) > column)
        g_string_append_c(out, '\n');
    g_string_append_printf(out, "%*s", (int)(column - column_of(out)), "");
}

/* Appends a space and the word, on a new line if it would not fit. */
static void append_word(GString *out, const char *word, size_t indent)
{
    if (column_of(out) + 1 + strlen(word) > LINE_WIDTH)
        pad_to(out, indent);
    g_string_append_printf(out, " %s", word);
}

static void append_spelling(GString *out, const CliOption *row)
{
    const char *value = row->value_name ? row->value_name : "VALUE";
    if (row->name)
        g_string_append_printf(out, "--%s", row->name);
    else
        g_string_append_printf(out, "-%c", row->letter);
    if (row->argument == CLI_VALUE)
        g_string_append_printf(out, "%s%s", row->name ? "=" : " ", value);
    else if (row->argument == CLI_OPTIONAL)
        g_string_append_printf(out, "[%s%s]", row->name ? "=" : "", value);
}

static void append_help_row(GString *out, const CliOption *row)
{
    if (row->letter && row->name)
        g_string_append_printf(out, "  -%c, ", row->letter);
    else
        g_string_append(out, row->name ? "      " : "  ");
    append_spelling(out, row);
    pad_to(out, HELP_COLUMN);
    g_auto(GStrv) words = g_strsplit(row->help, " ", -1);
    for (char **word = words; *word; word++)
        append_word(out, *word, HELP_COLUMN);
    g_string_append_c(out, '\n');
}

static void append_variable(GString *out, const CliOption *row, const char *prefix,
                            const char *name)
{
    if (*name == '_' && !prefix)
        return;
    g_string_append_printf(out, "  %s%s", *name == '_' ? prefix : "", name);
    pad_to(out, HELP_COLUMN);
    if (row->name)
        g_string_append_printf(out, " --%s\n", row->name);
    else
        g_string_append_printf(out, " -%c\n", row->letter);
}

static void append_variables(GString *out, const CliCommand *command)
{
    g_string_append(out, "\nInput variables:\n");
    struct cli_cursor cursor = {0};
    for (const CliOption *row; (row = cli_next_option(command, &cursor));) {
        g_auto(GStrv) names = g_strsplit(row->variables ? row->variables : "", " ", -1);
        for (char **name = names; *name; name++)
            append_variable(out, row, command->variable_prefix, *name);
    }
}

void cli_print_help(const CliCommand *command)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "Usage: %s [OPTIONS]%s%s\n", command->name, command->operands ? " " : "",
                    command->operands ? command->operands : "");
    if (command->summary)
        g_string_append_printf(out, "%s\n", command->summary);
    struct cli_cursor cursor = {0};
    for (const CliOption *row; (row = cli_next_option(command, &cursor));) {
        if (cursor.row == 1)
            g_string_append_c(out, '\n');
        if (row->help)
            append_help_row(out, row);
    }
    if (command->epilogue)
        g_string_append_printf(out, "\n%s\n", command->epilogue);
    if (g_strcmp0(getenv("CRANE_HELP"), "full") == 0)
        append_variables(out, command);
    (void)fputs(out->str, stdout);
}

void cli_print_usage(const CliCommand *command)
{
    g_autoptr(GString) out = g_string_new("Usage: ");
    g_string_append(out, command->name);
    size_t indent = out->len;
    g_autoptr(GString) word = g_string_new(NULL);
    struct cli_cursor cursor = {0};
    for (const CliOption *row; (row = cli_next_option(command, &cursor));) {
        if (!row->help)
            continue;
        append_spelling(g_string_assign(word, "["), row);
        append_word(out, g_string_append_c(word, ']')->str, indent);
    }
    if (command->operands)
        append_word(out, command->operands, indent);
    (void)puts(out->str);
}

void cli_print_version(void)
{
    (void)puts("slurm " SLURM_VERSION);
}

void cli_show_help(const CliUse *use)
{
    cli_print_help(use->command);
    exit(EXIT_SUCCESS);
}

void cli_show_usage(const CliUse *use)
{
    cli_print_usage(use->command);
    exit(EXIT_SUCCESS);
}

void cli_show_version(const CliUse *use G_GNUC_UNUSED)
{
    cli_print_version();
    exit(EXIT_SUCCESS);
}

void cli_show_completions(const CliUse *use)
{
    const char *start = use->value + strspn(use->value, "-");
    struct cli_cursor cursor = {0};
    for (const CliOption *row; (row = cli_next_option(use->command, &cursor));) {
        if (!row->name || !g_str_has_prefix(row->name, start))
            continue;
        if (row->argument != CLI_VALUE)
            printf("--%s\n", row->name);
        if (row->argument != CLI_FLAG)
            printf("--%s=\n", row->name);
    }
    exit(EXIT_SUCCESS);
}
