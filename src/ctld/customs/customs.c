#include "ctld/customs/customs.h"

#include <fcntl.h>
#include <unistd.h>

#include "ctld/customs/notices.h"
#include "ctld/customs/screening.h"
#include "ctld/customs/triggers.h"
#include "util/log.h"

struct customs *customs_create(struct server *server)
{
    static const char *const duties[CLERK_COUNT] = {"filter", "mail", "completion", "triggers"};
    struct customs *customs = g_new(struct customs, 1);
    *customs = (struct customs){server, .schedule_log = -1, .is_outdated = true};
    customs->screening = screening_create(customs);
    customs->triggers = triggers_create(customs);
    for (enum clerk_duty duty = 0; duty < CLERK_COUNT; duty++) {
        struct clerk_owner owner = {0};
        if (duty == CLERK_FILTER)
            owner = screening_as_owner(customs->screening);
        customs->clerks[duty] = clerk_create(server, duties[duty], owner);
    }
    return customs;
}

void customs_destroy(struct customs *customs)
{
    screening_destroy(customs->screening);
    triggers_destroy(customs->triggers);
    for (enum clerk_duty duty = 0; duty < CLERK_COUNT; duty++)
        clerk_destroy(customs->clerks[duty]);
    close(customs->schedule_log);
    g_free(customs);
}

void customs_foresee(struct customs *customs, const Record *record)
{
    notices_foresee(customs, record);
}

static void log_start(const struct customs *customs, const JobStarted *started)
{
    const Allocation *allocation = started->placement->allocation;
    g_autoptr(GString) line = g_string_new(NULL);
    log_append_stamp(line);
    g_string_append_printf(line, "job %u %s on %s with %u CPUs, in partition %s\n", started->job,
                           started->backfilled ? "is backfilled" : "starts", allocation->nodes,
                           allocation->cpus, started->placement->partition);
    ssize_t written G_GNUC_UNUSED = write(customs->schedule_log, line->str, line->len);
}

void customs_follow(struct customs *customs, const Record *record)
{
    Record__WhatCase what = record->what_case;
    notices_follow(customs, record);
    triggers_follow(customs->triggers, record);
    if (what == RECORD__WHAT_STARTED && customs->schedule_log >= 0)
        log_start(customs, record->started);
    if (what == RECORD__WHAT_CONFIGURED || what == RECORD__WHAT_NODE_CONFIG ||
        what == RECORD__WHAT_PARTITION || what == RECORD__WHAT_PARTITION_DELETED)
        customs_reopen(customs);
}

void customs_reopen(struct customs *customs)
{
    customs->is_outdated = true;
    for (enum clerk_duty duty = 0; duty < CLERK_COUNT; duty++)
        clerk_outdate(customs->clerks[duty]);
}

static void open_schedule_log(struct customs *customs)
{
    const char *path = state_customs(customs->server->state)->schedule_log;
    close(customs->schedule_log);
    customs->schedule_log =
        *path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    if (*path && customs->schedule_log < 0)
        log_error("cannot open the scheduler's log %s: %s", path, g_strerror(errno));
    customs->is_outdated = false;
}

void customs_run(struct customs *customs)
{
    if (customs->is_outdated)
        open_schedule_log(customs);
    triggers_run(customs->triggers);
}

void customs_tend(struct customs *customs)
{
    screening_tend(customs->screening);
    for (enum clerk_duty duty = 0; duty < CLERK_COUNT; duty++)
        clerk_tend(customs->clerks[duty]);
}

void customs_note_event(struct customs *customs, Trigger__Event event)
{
    triggers_note(customs->triggers, event);
}
