#include "crane/why/inquiry.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/syntax/user.h"
#include "util/ranges.h"
#include "util/text.h"

G_GNUC_PRINTF(2, 0) static void add_line(GString *lines, const char *format, va_list args)
{
    g_autofree char *text = g_strdup_vprintf(format, args);
    g_autoptr(GString) line = g_string_new("  ");
    text_append_escaped(line, text);
    g_string_append_c(line, '\n');
    if (!strstr(lines->str, line->str))
        g_string_append(lines, line->str);
}

void why_say(struct inquiry *inquiry, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(inquiry->causes, format, args);
    va_end(args);
}

void why_advise(struct inquiry *inquiry, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(inquiry->remedies, format, args);
    va_end(args);
}

void why_act_for(CraneClient *client, const char *name)
{
    const struct passwd *user = slurm_user_find(name);
    if (!user)
        cli_die(EXIT_FAILURE, "there is no user \"%s\"", name);
    if (user->pw_uid != geteuid())
        crane_client_act_for(client, user->pw_uid, user->pw_gid);
}

GPtrArray *why_list_jobs(Viewer *viewer, const JobFilter *filter, uint64_t fields)
{
    g_autoptr(GError) error = NULL;
    GPtrArray *rows = g_ptr_array_new();
    if (!crane_list_jobs(viewer->client, filter, fields, rows, &error) &&
        error->code != STATUS__NO_SUCH_JOB)
        cli_die(EXIT_FAILURE, "%s", error->message);
    return rows;
}

/* A queue may hold millions, so its rows last for one visit. */
void why_visit_queue(Viewer *viewer, char *partition, uint64_t fields,
                     const struct page_visitor *visitor)
{
    JobFilter filter = JOB_FILTER__INIT;
    filter.partitions = &partition;
    filter.n_partitions = 1;
    filter.states = 1U << JOB_STATE__PENDING;
    g_autoptr(GError) error = NULL;
    if (!crane_visit_jobs(viewer->client, &filter, ROW_ID | ROW_REASON | ROW_PRIORITY | fields,
                          visitor, &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
}

GHashTable *why_nodes(Viewer *viewer)
{
    g_autoptr(GError) error = NULL;
    if (!viewer_load_nodes(viewer, &error))
        cli_die(EXIT_FAILURE, "%s", error->message);
    return viewer->nodes;
}

GPtrArray *why_partitions(const struct inquiry *inquiry)
{
    GPtrArray *found = g_ptr_array_new();
    g_auto(GStrv) names = g_strsplit(inquiry->job.row->partition, ",", -1);
    for (char **name = names; *name; name++) {
        const PartitionRow *partition = viewer_find_partition(inquiry->viewer, *name);
        if (partition)
            g_ptr_array_add(found, (PartitionRow *)partition);
    }
    return found;
}

const char *why_count(struct inquiry *inquiry, uint64_t count, const char *noun)
{
    return arena_printf(inquiry->arena, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *why_duration(struct inquiry *inquiry, uint32_t seconds)
{
    g_autoptr(GString) text = g_string_new(NULL);
    slurm_duration_format(seconds, text);
    return arena_strdup(inquiry->arena, text->str);
}

const char *why_time(struct inquiry *inquiry, int64_t when)
{
    g_autoptr(GString) text = g_string_new(NULL);
    slurm_timestamp_format(&inquiry->viewer->time_style, when, text);
    return arena_strdup(inquiry->arena, text->str);
}

const char *why_job_id(struct inquiry *inquiry, const JobRow *row)
{
    if (row->components)
        return arena_printf(inquiry->arena, "%u+%u", row->id - row->component, row->component);
    if (!row->array_id || row->n_pending_tasks)
        return arena_printf(inquiry->arena, "%u", row->array_id ? row->array_id : row->id);
    return arena_printf(inquiry->arena, "%u_%u", row->array_id, row->task);
}

const char *why_state(const JobRow *row)
{
    static const char *const phrases[] = {
        [JOB_STATE__PENDING] = "is waiting",
        [JOB_STATE__RUNNING] = "is running",
        [JOB_STATE__SUSPENDED] = "is suspended",
        [JOB_STATE__COMPLETED] = "succeeded",
        [JOB_STATE__FAILED] = "failed",
        [JOB_STATE__CANCELLED] = "was cancelled",
        [JOB_STATE__TIMED_OUT] = "ran out of time",
        [JOB_STATE__NODE_FAILED] = "ended because a node failed",
        [JOB_STATE__MISSED_DEADLINE] = "missed its deadline",
        [JOB_STATE__OUT_OF_MEMORY] = "ran out of memory",
        [JOB_STATE__PREEMPTED] = "was preempted",
    };
    return (size_t)row->state < G_N_ELEMENTS(phrases) ? phrases[row->state] : "has ended";
}
