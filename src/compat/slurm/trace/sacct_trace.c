#include "compat/slurm/trace/sacct_trace.h"

#include <string.h>

#include "compat/slurm/trace/columns.h"
#include "util/error.h"

enum {
    MAX_COLUMNS = 1000
};

struct reader {
    struct trace *trace;
    const struct sacct_column *columns[MAX_COLUMNS]; /* NULL for those that are not used */
    size_t count;
    size_t free_texts; /* columns that may hold bars */
    size_t free_text;  /* the last of them */
    GArray *order;     /* of the used columns: a later one overrides an earlier */
    Arena *scratch;
};

static int compare_ranks(const void *left, const void *right, void *arg)
{
    const struct reader *reader = arg;
    const struct sacct_column *a = reader->columns[*(const size_t *)left];
    const struct sacct_column *b = reader->columns[*(const size_t *)right];
    return (a > b) - (a < b);
}

static bool check_columns(unsigned given, GError **error)
{
    const char *lacking = !(given & GIVES_ARRIVAL) ? "Submit"
                          : !(given & GIVES_SIZE)  ? "ReqTRES, AllocTRES or a count of CPUs"
                          : !(given & GIVES_RUN_TIME) && (~given & (GIVES_START | GIVES_END))
                              ? "Elapsed, or Start and End"
                          : !(given & GIVES_LIMIT) ? "Timelimit"
                                                   : NULL;
    return !lacking ||
           fail(error,
                "the header lacks %s. Make the file with: sacct -S DATE " SACCT_TRACE_OPTIONS,
                lacking);
}

static bool read_header(struct reader *reader, char *header, GError **error)
{
    unsigned given = 0;
    if (!strchr(header, '|'))
        return fail(error,
                    "this is neither the Standard Workload Format nor what `sacct -P` prints");
    for (char *name; (name = strsep(&header, "|")); reader->count++) {
        if (reader->count == MAX_COLUMNS)
            return fail(error, "a header may have at most %d columns", MAX_COLUMNS);
        const struct sacct_column *column = sacct_column_named(g_strstrip(name));
        reader->columns[reader->count] = column;
        if (column && column->take)
            g_array_append_val(reader->order, reader->count);
        if (column && (column->gives & MAY_HOLD_BARS)) {
            reader->free_text = reader->count;
            reader->free_texts++;
        }
        given |= column ? column->gives : 0;
    }
    g_array_sort_with_data(reader->order, compare_ranks, reader);
    return check_columns(given, error);
}

static size_t count_bars(const char *text)
{
    size_t count = 0;
    for (; (text = strchr(text, '|')); text++)
        count++;
    return count;
}

/* sacct does not quote, so bars beyond the header's are part of a column that holds free text. */
static bool split(const struct reader *reader, char *line, char **fields, GError **error)
{
    size_t count = count_bars(line) + 1;
    if (count < reader->count || (count > reader->count && !reader->free_texts))
        return fail(error, "it has %zu fields, and the header has %zu", count, reader->count);
    if (count > reader->count && reader->free_texts > 1)
        return fail(error, "a field holds a |, and several could. Keep only one of the columns "
                           "Constraints, JobName, Comment and SubmitLine");
    for (size_t i = 0; i < reader->count; i++) {
        fields[i] = line;
        for (size_t surplus = i == reader->free_text ? count - reader->count : 0; surplus;
             surplus--)
            line = strchr(line, '|') + 1;
        strsep(&line, "|");
        g_strstrip(fields[i]);
    }
    return true;
}

static bool add_row(struct trace *trace, struct sacct_row *row, GError **error)
{
    struct trace_job *job = &row->job;
    if (row->is_step)
        return true;
    if (row->is_unfinished || job->arrival < 0) {
        omissions_count(trace->omissions,
                        row->is_unfinished ? "it had not ended" : "it has no submit time",
                        job->line);
        return true;
    }
    if (!row->has_run_time && job->past_start >= 0 && row->end > job->past_start)
        job->run_time = (uint32_t)MIN(row->end - job->past_start, INT32_MAX);
    sacct_row_settle(row);
    return trace_add(trace, *job, error);
}

static bool read_row(struct reader *reader, char *line, uint32_t number, GError **error)
{
    char *fields[MAX_COLUMNS];
    struct sacct_row row = {reader->trace, reader->scratch,
                            .job = trace_blank_job(reader->trace, number)};
    row.job.arrival = row.end = -1;
    arena_clear(reader->scratch);
    if (!split(reader, line, fields, error))
        return false;
    for (size_t i = 0; i < reader->order->len && !row.is_step; i++) {
        size_t at = g_array_index(reader->order, size_t, i);
        const struct sacct_column *column = reader->columns[at];
        if (g_ascii_strcasecmp(fields[at], column->name) == 0 && !i)
            return true; /* the header again, where files were joined */
        if (*fields[at] && !column->take(&row, fields[at]))
            return fail(error, "%s cannot be \"%.80s\"", column->name, fields[at]);
    }
    return add_row(reader->trace, &row, error);
}

bool sacct_trace_read(struct trace *trace, Lines *lines, char *header, GError **error)
{
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(size_t));
    g_autoptr(Arena) scratch = arena_create();
    g_autoptr(GError) cause = NULL;
    struct reader reader = {trace, .order = order, .scratch = scratch};
    if (!read_header(&reader, header, error))
        return lines_blame(lines, error);
    for (char *line; (line = lines_next(lines, &cause));) {
        if (!read_row(&reader, line, lines_number(lines), error))
            return lines_blame(lines, error);
    }
    if (!cause)
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
