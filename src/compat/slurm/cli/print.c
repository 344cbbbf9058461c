#include "compat/slurm/cli/print.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

/* A `label` of NULL leaves out the command's name too. */
G_GNUC_PRINTF(2, 0) static void print_line(const char *label, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_autoptr(GString) line = g_string_new(NULL);
    if (label)
        g_string_printf(line, "%s: %s", program_invocation_short_name, label);
    text_append_escaped(line, text);
    g_string_append_c(line, '\n');
    (void)fflush(stdout);
    (void)fputs(line->str, stderr);
}

#define PRINT_ARGUMENTS(label, format)   \
    do {                                 \
        va_list args;                    \
        va_start(args, format);          \
        print_line(label, format, args); \
        va_end(args);                    \
    } while (0)

void cli_plain(const char *format, ...)
{
    PRINT_ARGUMENTS(NULL, format);
}

void cli_info(const char *format, ...)
{
    PRINT_ARGUMENTS("", format);
}

void cli_warning(const char *format, ...)
{
    PRINT_ARGUMENTS("warning: ", format);
}

void cli_error(const char *format, ...)
{
    PRINT_ARGUMENTS("error: ", format);
}

void cli_die(int status, const char *format, ...)
{
    PRINT_ARGUMENTS("error: ", format);
    exit(status);
}

void cli_die_in_lines(int status, const char *lines)
{
    for (const char *end; (end = strchr(lines, '\n')); lines = end + 1)
        cli_error("%.*s", (int)(end - lines), lines);
    cli_die(status, "%s", lines);
}

void cli_fatal(const char *format, ...)
{
    PRINT_ARGUMENTS("fatal: ", format);
    exit(EXIT_FAILURE);
}

bool cli_flush_output(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    cli_error("cannot write the output: %s", g_strerror(errno));
    return false;
}

void cli_print_notice(const char *lines, bool is_error)
{
    g_auto(GStrv) parts = g_strsplit(lines, "\n", -1);
    for (char **line = parts; *line; line++) {
        g_strdelimit(*line, "\t", ' ');
        if (**line)
            (is_error ? cli_error : cli_info)("%s", *line);
    }
}
