#include "util/log.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <syslog.h>
#include <time.h>
#include <unistd.h>

#include "util/error.h"
#include "util/text.h"

#define DEFAULT_STAMP "%FT%T.%L"

enum {
    SPARING_LINES_PER_SECOND = 10,
};

static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static _Atomic enum log_level syslog_threshold = LOG_LEVEL_QUIET;
static const char *_Atomic stamp_pattern = DEFAULT_STAMP;
static const char *_Atomic file_path = "";
static int echo_fd = -1;

/* The file replaces standard error, so that a library's last words land in it too. */
bool log_open(const char *path, GError **error)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    if (fd < 0)
        return fail_errno(error, "cannot open the log file %s", path);
    dup2(fd, STDERR_FILENO);
    close(fd);
    file_path = g_intern_string(path);
    return true;
}

void log_echo(void)
{
    echo_fd = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

void log_set_level(enum log_level level)
{
    threshold = level;
}

static void open_or_complain(const char *path)
{
    g_autoptr(GError) error = NULL;
    if (*path && !log_open(path, &error))
        log_error("%s", error->message);
}

void log_reopen(void)
{
    open_or_complain(file_path);
}

void log_configure(struct log_setup setup)
{
    threshold = setup.level;
    if (setup.syslog_level > LOG_LEVEL_QUIET)
        openlog(NULL, LOG_PID, LOG_DAEMON);
    syslog_threshold = setup.syslog_level;
    stamp_pattern = *setup.stamp ? g_intern_string(setup.stamp) : DEFAULT_STAMP;
    open_or_complain(*setup.file ? setup.file : file_path);
}

struct log_setup log_get_setup(void)
{
    return (struct log_setup){file_path, threshold, syslog_threshold, stamp_pattern};
}

enum log_level log_get_level(void)
{
    return threshold;
}

bool log_has_room(void)
{
    static _Atomic gint64 second;
    static _Atomic unsigned lines;
    gint64 now = g_get_monotonic_time() / G_TIME_SPAN_SECOND;
    if (atomic_exchange(&second, now) != now)
        lines = 0;
    return lines++ < SPARING_LINES_PER_SECOND;
}

void log_append_stamp(GString *line)
{
    struct timespec now;
    struct tm local;
    char digits[24], stamp[64];
    g_autoptr(GString) pattern = g_string_new(stamp_pattern);
    clock_gettime(CLOCK_REALTIME, &now);
    g_snprintf(digits, sizeof digits, "%03ld", now.tv_nsec / 1000000);
    g_string_replace(pattern, "%L", digits, 1);
    size_t length = strftime(stamp, sizeof stamp, pattern->str, localtime_r(&now.tv_sec, &local));
    if (g_str_has_suffix(pattern->str, "%z") && length > 2) /* RFC 3339 has a colon there */
        g_string_append_printf(line, "[%.*s:%s] ", (int)length - 2, stamp, stamp + length - 2);
    else
        g_string_append_printf(line, "[%.*s] ", (int)length, stamp);
}

void log_write(enum log_level level, const char *format, ...)
{
    static const char *const labels[] = {"", "error: ", "warning: ", "", "debug: "};
    static const int priorities[] = {LOG_CRIT, LOG_ERR, LOG_WARNING, LOG_INFO, LOG_DEBUG};
    if (level > threshold && level > syslog_threshold)
        return;
    va_list args;
    va_start(args, format);
    g_autofree char *message = g_strdup_vprintf(format, args);
    va_end(args);

    g_autoptr(GString) line = g_string_new(NULL);
    log_append_stamp(line);
    size_t stamp_length = line->len;
    g_string_append(line, labels[level]);
    text_append_escaped(line, message);
    if (level <= syslog_threshold)
        syslog(priorities[level], "%s", line->str + stamp_length);
    if (level > threshold)
        return;
    g_string_append_c(line, '\n');
    /* A log that cannot be written has nowhere to say so. */
    ssize_t written G_GNUC_UNUSED = write(STDERR_FILENO, line->str, line->len);
    if (echo_fd >= 0)
        written = write(echo_fd, line->str, line->len);
}
