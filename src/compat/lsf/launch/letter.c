#include "compat/lsf/launch/letter.h"

#include "compat/lsf/job.h"
#include "model/job.h"
#include "util/text.h"

static const char *escaped(Arena *arena, const char *text)
{
    g_autoptr(GString) safe = g_string_new(NULL);
    text_append_escaped(safe, text);
    return arena_strdup(arena, safe->str);
}

static void word_end(Arena *arena, const JobRow *row, GString *body)
{
    g_string_append_printf(body, "Terminated at %s\n\n",
                           lsf_format_time(arena, LSF_LONG_TIME, row->end_time));
    if (row->state == JOB_STATE__TIMED_OUT)
        g_string_append(body, LSF_TERM_RUNLIMIT ".\n");
    if (row->state == JOB_STATE__COMPLETED)
        g_string_append(body, "Successfully completed.\n");
    else if (row->outcome)
        g_string_append_printf(body, "Exited with exit code %u.\n", lsf_exit_code(row->outcome));
    else
        g_string_append(body, "Exited before it started.\n");
    if (row->outcome)
        g_string_append_printf(
            body,
            "\nResource usage summary:\n\n    %-45s%.2f sec.\n    %-45s%.0f MB\n    %-45s%u sec.\n",
            "CPU time :", (double)(row->outcome->user_cpu_us + row->outcome->system_cpu_us) / 1e6,
            "Max Memory :", (double)row->outcome->max_rss_kib / 1024, "Run time :", row->run_time);
    if (row->outcome && !g_str_equal(row->spec->output, LSF_NO_FILE))
        g_string_append_printf(body, "\nRead file <%s> for stdout output of this job.\n",
                               escaped(arena, row->spec->output));
}

bool lsf_write_letter(Arena *arena, const JobNotice *notice, const char *cluster, const char *user,
                      const char **subject, const char **body)
{
    const JobRow *row = notice->job;
    bool has_ended = notice->event & (MAIL_END | MAIL_FAIL);
    if (!g_str_equal(row->spec->dialect, LSF_DIALECT) ||
        !(has_ended || notice->event == MAIL_BEGIN))
        return false;
    const char *id = row->array_id && !row->n_pending_tasks
                         ? arena_printf(arena, "%u[%u]", row->array_id, row->task)
                         : arena_printf(arena, "%u", row->id);
    *subject = arena_printf(arena, "Job %s: <%s> in cluster <%s> %s", id, row->name, cluster,
                            !has_ended                           ? "Began execution"
                            : row->state == JOB_STATE__COMPLETED ? "Done"
                                                                 : "Exited");
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text,
                    "Job <%s> was submitted from host <%s> by user <%s> in cluster <%s> at %s\n",
                    escaped(arena, row->name), escaped(arena, row->spec->submit_host), user,
                    cluster, lsf_format_time(arena, LSF_LONG_TIME, row->submit_time));
    if (row->allocation)
        g_string_append_printf(
            text, "Job was executed on host(s) <%s>, in queue <%s>\nStarted at %s\n", row->nodes,
            row->partition, lsf_format_time(arena, LSF_LONG_TIME, row->start_time));
    if (has_ended)
        word_end(arena, row, text);
    *body = arena_strdup(arena, text->str);
    return true;
}
