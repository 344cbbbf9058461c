#include "craned/agent/logbook.h"

#include "model/site.h"
#include "proto/offload.h"

enum {
    DEADLINE_SECONDS = 60,
};

struct reading {
    struct logbook logbook;
    Arena *arena;
    const Site *site;
    GError *error;
};

void logbook_apply(const struct logbook *logbook, const Site *site)
{
    g_autoptr(Arena) arena = arena_create();
    log_configure((struct log_setup){site_agent_path(arena, site->agent_log_file, logbook->node),
                                     daemon_log_level(&logbook->options, site->agent_log_level),
                                     site->agent_syslog_level, site->log_stamp});
}

static void read_site(void *data)
{
    struct reading *reading = data;
    const struct daemon_options *options = &reading->logbook.options;
    reading->site =
        reading->logbook.read_site(reading->arena, options->conf, options->dir, &reading->error);
}

static void finish_reading(void *data, void *arg)
{
    const struct reading *reading = data;
    struct logbook *logbook = arg;
    logbook->reading = NULL;
    if (reading && reading->site)
        logbook_apply(logbook, reading->site);
    else
        log_error("the log's settings stay as they were: %s",
                  reading ? reading->error->message : "reading them took too long");
}

static void reading_destroy(void *data)
{
    struct reading *reading = data;
    g_clear_error(&reading->error);
    arena_destroy(reading->arena);
    g_free(reading);
}

void logbook_refresh(struct logbook *logbook)
{
    static const struct offload_task task = {read_site, finish_reading, reading_destroy};
    if (logbook->reading) /* each of the machine's nodes asks */
        return;
    log_reopen();
    struct reading *reading = g_new(struct reading, 1);
    *reading = (struct reading){*logbook, .arena = arena_create()};
    logbook->reading =
        offload_start(logbook->loop, &task, reading,
                      g_get_monotonic_time() + DEADLINE_SECONDS * G_TIME_SPAN_SECOND, logbook);
}

void logbook_close(struct logbook *logbook)
{
    g_clear_pointer(&logbook->reading, offload_abandon);
}
