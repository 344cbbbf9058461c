/* A period's usage as CSV: by account and user, or by job. */
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "client/history.h"
#include "compat/slurm/view/states.h"
#include "model/tres.h"
#include "util/input.h"
#include "web/call.h"

#define HOUR 3600.0

enum {
    MAX_EXPORTED_BYTES = 64 << 20
};

/* A spreadsheet would run a cell that begins like a formula, even within quotes. */
static void add_text(GString *csv, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    const char *start = valid + strspn(valid, " ");
    g_string_append(csv, *start && strchr("=+-@\t\r\n", *start) ? "\"'" : "\"");
    for (const char *at = valid; *at; at++)
        g_string_append_len(csv, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
    g_string_append(csv, "\",");
}

static void add_time(GString *csv, int64_t when)
{
    g_autoptr(GDateTime) moment = when ? g_date_time_new_from_unix_utc(when) : NULL;
    g_autofree char *text = moment ? g_date_time_format_iso8601(moment) : NULL;
    g_string_append_printf(csv, "%s,", text ? text : "");
}

static void end_line(GString *csv)
{
    g_string_append(g_string_truncate(csv, csv->len - 1), "\r\n");
}

bool web_export_accounts(WebCall *call, GError **error)
{
    static const char *const columns[] = {"account",   "user",      "partition",
                                          "shares",    "share",     "factor",
                                          "cpu_hours", "gpu_hours", "billing_hours"};
    if (!web_list_accounts(call, error))
        return false;
    const char *problem = json_object_get_string(json_object_object_get(call->answer, "problem"));
    if (*problem)
        return refuse(error, STATUS__NO_ACCOUNTING, "%s", problem);
    GString *csv = call->csv = g_string_new(BYTE_ORDER_MARK);
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++)
        g_string_append_printf(csv, "%s,", columns[i]);
    end_line(csv);
    json_object *lines = json_object_object_get(call->answer, "lines");
    for (size_t at = 0; at < json_object_array_length(lines); at++, end_line(csv)) {
        for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
            json_object *cell =
                json_object_object_get(json_object_array_get_idx(lines, at), columns[i]);
            if (json_object_is_type(cell, json_type_string))
                add_text(csv, json_object_get_string(cell));
            else if (cell)
                g_string_append_printf(csv, "%.10g,", json_object_get_double(cell));
            else
                g_string_append(csv, g_str_has_suffix(columns[i], "_hours") ? "0," : ",");
        }
    }
    return true;
}

struct exporting {
    WebCall *call;
    int64_t start, end;
    bool has_room;
};

/* Suspensions are taken to be spread evenly over the run. */
static double hours_within(const struct exporting *export, const JobHistory *job)
{
    const JobRow *row = job->row;
    int64_t now = export->call->viewer->now, end = row->end_time ? row->end_time : now;
    int64_t within = MIN(end, export->end) - MAX(row->start_time, export->start);
    return within > 0 ? (double)within * history_run_time(job, now) /
                            (double)(end - row->start_time) / HOUR
                      : 0;
}

static void add_job(const JobHistory *job, void *arg)
{
    struct exporting *export = arg;
    GString *csv = export->call->csv;
    const JobRow *row = job->row;
    if (!row->start_time || row->start_time >= export->end)
        return;
    JobView view;
    job_view_init(&view, export->call->viewer, row);
    g_autoptr(GString) id = g_string_new(NULL);
    job_append_id(&view, id);
    const char *texts[] = {id->str,
                           row->name,
                           job_user_name(&view),
                           row->spec->account,
                           row->partition,
                           slurm_base_state_name(row->state)};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        add_text(csv, texts[i]);
    add_time(csv, row->start_time);
    add_time(csv, row->end_time);
    double hours = hours_within(export, job);
    uint64_t billing = tres_count(job->allocated, TRES_BILLING);
    g_string_append_printf(csv, "%.10g,%u,%" PRIu64 ",%" PRIu64 ",%.10g,", hours, row->cpus,
                           tres_count(job->allocated, TRES_GRES "gpu"), billing,
                           hours * (double)billing);
    end_line(csv);
    export->has_room = csv->len <= MAX_EXPORTED_BYTES;
}

bool web_export_jobs(WebCall *call, GError **error)
{
    uint64_t start, end;
    if (!call_number(call, "start", UINT32_MAX, &start, error) ||
        !call_number(call, "end", UINT32_MAX, &end, error))
        return false;
    struct exporting export = {call, (int64_t)start, (int64_t)end, true};
    ListHistory list = LIST_HISTORY__INIT;
    list.start = export.start;
    list.end = export.end;
    list.every_attempt = true;
    call->csv = g_string_new(BYTE_ORDER_MARK "job,name,user,account,partition,state,start,end,"
                                             "hours,cpus,gpus,billing,billing_hours\r\n");
    struct history_visitor visitor = {.job = add_job, .arg = &export};
    return crane_list_some_history(call->client, &list, &visitor, &export.has_room, error) &&
           (export.has_room ||
            refuse(error, STATUS__TOO_LARGE, "that is over %d MiB: choose a shorter period",
                   MAX_EXPORTED_BYTES >> 20));
}
