/* A daemon's log: time-stamped lines, on standard error until a file is opened.
 * Control characters are escaped, so that users' text forges no line. Any thread may log. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum log_level {
    LOG_LEVEL_QUIET,
    LOG_LEVEL_ERROR,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_INFO,
    LOG_LEVEL_DEBUG,
};

/* Appends to the file from now on. */
bool log_open(const char *path, GError **error);

/* Writes each later line to the present standard error too, even once a file is opened. */
void log_echo(void);

void log_set_level(enum log_level level);

struct log_setup {
    const char *file; /* empty: the present one */
    enum log_level level;
    enum log_level syslog_level;
    /* A pattern of strftime, in which %L is milliseconds; empty: the default */
    const char *stamp;
};

/* This and the next open the file anew. If they cannot, they say so in the old one. */
void log_configure(struct log_setup setup);
void log_reopen(void);

/* Its strings last as long as the process. */
struct log_setup log_get_setup(void);

/* "[2031-01-20T12:34:56.789] " */
void log_append_stamp(GString *line);

enum log_level log_get_level(void);

G_GNUC_PRINTF(2, 3) void log_write(enum log_level level, const char *format, ...);

/* For what a stranger can cause: past ten such lines in a second, the rest are left out. */
#define log_sparingly(level, ...) (log_has_room() ? log_write(level, __VA_ARGS__) : (void)0)
bool log_has_room(void);

#define log_error(...) log_write(LOG_LEVEL_ERROR, __VA_ARGS__)
#define log_warning(...) log_write(LOG_LEVEL_WARNING, __VA_ARGS__)
#define log_info(...) log_write(LOG_LEVEL_INFO, __VA_ARGS__)
#define log_debug(...) log_write(LOG_LEVEL_DEBUG, __VA_ARGS__)
