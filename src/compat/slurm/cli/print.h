/* A command's messages on standard error, as Slurm's are laid out. Each is one line, written at
 * once after standard output is flushed, with control characters escaped. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* "TEXT" */
G_GNUC_PRINTF(1, 2) void cli_plain(const char *format, ...);
/* "NAME: TEXT", as for what --verbose adds. */
G_GNUC_PRINTF(1, 2) void cli_info(const char *format, ...);
/* "NAME: warning: TEXT" */
G_GNUC_PRINTF(1, 2) void cli_warning(const char *format, ...);
/* "NAME: error: TEXT" */
G_GNUC_PRINTF(1, 2) void cli_error(const char *format, ...);
/* The same, and exits. */
G_GNUC_PRINTF(2, 3) _Noreturn void cli_die(int status, const char *format, ...);
/* The same for each line of a text that holds nothing of a user's. */
_Noreturn void cli_die_in_lines(int status, const char *lines);
/* "NAME: fatal: TEXT", and exits with 1. */
G_GNUC_PRINTF(1, 2) _Noreturn void cli_fatal(const char *format, ...);

/* Each line that the site's filter has for the user, as cli_error or cli_info would. */
void cli_print_notice(const char *lines, bool is_error);

/* Flushes standard output. If any of it was lost, it says so and is false. */
bool cli_flush_output(void);
