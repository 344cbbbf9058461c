/* One request to /api/, as its handler sees it. Handlers run on many threads at once. */
#pragma once

#include "compat/slurm/view/job_view.h"
#include "compat/slurm/view/json/keys.h"
#include "http/service.h"
#include "web/sessions.h"

typedef struct {
    const HttpRequest *request;
    const Session *session;
    CraneClient *client; /* acts for its user */
    Viewer *viewer;      /* with the cluster loaded */
    Arena *arena;
    json_object *body;   /* of a POST: an object */
    json_object *answer; /* an object, which the handler fills in */
    GString *csv;        /* in place of that */
} WebCall;

/* An error is a STATUS_ERROR, whose message the page shows. */
typedef bool web_handler(WebCall *call, GError **error);

web_handler web_describe_session; /* overview.c */
web_handler web_summarize;
web_handler web_map_nodes;
web_handler web_list_nodes; /* nodes.c */
web_handler web_change_nodes;
web_handler web_list_jobs; /* job_lists.c */
web_handler web_list_history;
web_handler web_describe_job; /* job.c */
web_handler web_show_script;
web_handler web_act_on_job;
web_handler web_list_steps;  /* steps.c */
web_handler web_read_output; /* output.c */
web_handler web_explain;     /* commands.c */
web_handler web_submit;
web_handler web_list_accounts;   /* accounts.c */
web_handler web_export_accounts; /* export.c */
web_handler web_export_jobs;

/* A parameter of the query, or a text of the body; "" if there is none. */
char *call_text(const WebCall *call, const char *name);

/* 0 if there is none. */
bool call_number(const WebCall *call, const char *name, uint64_t most, uint64_t *number,
                 GError **error);

/* By the parameter `id`: the record that the controller has or, failing that, accounting's. It is
 * in the call's arena or the client's results. *is_live says which. */
const JobRow *call_find_job(WebCall *call, bool *is_live, GError **error);

/* How commands and accounting name that record. */
JobRef *call_ref_of(const WebCall *call, const JobRow *row);

/* What a list shows of a job. */
#define BRIEF_FIELDS                                                                       \
    (ROW_ID | ROW_UID | ROW_NAME | ROW_PARTITION | ROW_STATE | ROW_REASON | ROW_RUN_TIME | \
     ROW_TIME_LIMIT | ROW_NODE_COUNT | ROW_CPUS | ROW_NODES | ROW_OUTCOME)
json_object *call_describe_briefly(const WebCall *call, const JobRow *row);

void put_text(json_object *object, const char *key, const char *text);
void put_number(json_object *object, const char *key, int64_t number);
void put_real(json_object *object, const char *key, double number);
void put_flag(json_object *object, const char *key, bool flag);
/* These two return what they have added. */
json_object *put_list(json_object *object, const char *key);
json_object *add_entry(json_object *list);

/* Puts what a function such as job_append_id appends. */
#define put_appended(object, key, append, ...)         \
    do {                                               \
        g_autoptr(GString) text_ = g_string_new(NULL); \
        append(__VA_ARGS__, text_);                    \
        put_text(object, key, text_->str);             \
    } while (0)
