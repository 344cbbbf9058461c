/* What a clerk (proto/errand.proto) works with, and its duties. */
#pragma once

#include "compat/slurm/view/job_view.h"
#include "ctld/scripts/child.h"
#include "proto/errand.pb-c.h"

/* Another dialect's mail about its jobs. False if it has none for this one. */
typedef bool letter_writer(Arena *arena, const JobNotice *notice, const char *cluster,
                           const char *user, const char **subject, const char **body);

typedef struct desk {
    Briefing *briefing;
    const Customs *customs;
    unsigned briefings; /* so far */
    CraneClient *client;
    Viewer *viewer; /* it has the cluster */
    time_t viewer_made;
    Arena *arena; /* for one errand */
    letter_writer *write_foreign;

    GThreadPool *programs;
    struct site_script *script; /* lua/script.h */
    GHashTable *submissions;    /* see plugins.c */
    int completions;            /* a file, or -1 */
    unsigned completions_opened_at;
} Desk;

Desk *desk_create(letter_writer *write_foreign);
/* Waits for its programs. */
void desk_destroy(Desk *desk);

void desk_brief(Desk *desk, const Briefing *briefing);
void desk_begin_errand(Desk *desk);

/* What has been appended to a string, in the arena. The string is emptied. */
const char *desk_take(Desk *desk, GString *text);
#define DESK_TEXT(desk, text, append, ...) (append(__VA_ARGS__, text), desk_take(desk, text))

/* A NULL value sets nothing. */
void desk_set_variable(GPtrArray *environment, const char *name, const char *value);
void desk_set_number(GPtrArray *environment, const char *name, int64_t value);

/* An environment in which commands find this cluster. */
GPtrArray *desk_environment(const Desk *desk);

/* Runs a copy of the script, `at_once` at a time, and logs a failure under the name. */
void desk_run(Desk *desk, const char *name, unsigned at_once, const struct script *script);

void desk_screen(Desk *desk, const Screening *screening, Verdict *verdict); /* filter.c */
void desk_mail(Desk *desk, const JobNotice *notice);                        /* mail.c */
void desk_complete(Desk *desk, const JobNotice *notice);                    /* completion.c */
void desk_pull(Desk *desk, const Trigger *trigger);                         /* trigger.c */

/* Whether job_submit.lua, or jobcomp.lua, loads and has its functions. The cause is logged. */
bool desk_check_script(const char *path, const char *cluster);

/* The program's argument for running a trigger's as its user, and that itself: UID GID COMMAND...
 */
#define DESK_AS_USER "as"
int desk_exec_as(char **words);
