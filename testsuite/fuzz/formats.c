/* Formats of listings, of files' names, of times and of traces. */
#include "compat/lsf/history/interval.h"
#include "compat/lsf/view/layout.h"
#include "compat/slurm/launch/filename.h"
#include "compat/slurm/syntax/recurrence.h"
#include "compat/slurm/syntax/timestamp.h"
#include "compat/slurm/trace/sacct_trace.h"
#include "compat/slurm/view/table/printer.h"
#include "compat/slurm/view/table/sort.h"
#include "fuzz.h"
#include "sim/swf.h"

static const Field fields[] = {
    FIELD("Name Title", 'n', "NAME", NODE(config, name)),
    FIELD("Weight", 'w', "WEIGHT", NODE(config, weight)),
    FIELD("Host", 'H', "HOST", NODE(config, host), .order = ORDER_HOSTS, .flags = FIELD_OVERFLOWS),
    FIELD("Star", 'P', "STAR", NODE(config, name), .flags = FIELD_KEEPS_STAR),
    FIELD("Comment", 0, "COMMENT", NODE(config, comment), NULL_IF_NONE),
    {0},
};

static void ignore_letter(G_GNUC_UNUSED char letter)
{
}

static const struct field_set set = {fields, ignore_letter, "fuzz", {"|", " |", "."}, true};

/* The input is a value too. It takes the format. */
static void print(const struct input *in, GArray *format)
{
    if (!format)
        return;
    NodeConfig config = NODE_CONFIG__INIT;
    config.name = (char *)in->text;
    config.host = "h\xc3\xa9\x1b[1-2]";
    g_autoptr(Viewer) viewer = viewer_create(NULL, NULL);
    Printer *printer = printer_create(viewer, format, stdout);
    printer_add_headings(printer);
    printer_add_line(printer, &(NodeView){.config = &config});
    printer_destroy(printer);
    g_array_unref(format);
}

static void letters(const struct input *in)
{
    print(in, format_parse_letters(&set, in->text, in->error));
}

static void names(const struct input *in)
{
    print(in, format_parse_names(&set, in->text, in->error));
}

static void order(const struct input *in)
{
    g_array_unref(sort_keys_parse(&set, in->text, &(char){0}));
}

static void columns(const struct input *in)
{
    struct lsf_layout layout = {0};
    if (!lsf_layout_choose(&layout, in->arena, LSF_STYLE_COLUMNS, in->text, in->error))
        return;
    lsf_append_heading(in->out, &layout.columns);
    for (size_t i = 0; i < layout.columns.n_items; i++)
        lsf_append_cell(in->out, in->text, layout.columns.items[i], i % (LSF_KEEP_END + 1));
}

static void file_name(const struct input *in)
{
    struct slurm_filename_job job = {12, 10, 2, in->text, "ann", "/w", "host", true, 1, 2, 3};
    slurm_filename_expand(in->arena, in->text, &job);
    job.host = NULL;
    slurm_filename_expand(in->arena, in->text, &job);
}

static void times(const struct input *in)
{
    int64_t when;
    lsf_parse_interval(in->text, FUZZ_NOW, &(struct lsf_interval){0});
    slurm_timestamp_parse_past(in->text, FUZZ_NOW, &when, NULL);
    if (slurm_timestamp_parse(in->text, FUZZ_NOW, &when, NULL))
        slurm_timestamp_format(&(SlurmTimeStyle){.now = FUZZ_NOW}, when, in->out);
}

static void crontab_times(const struct input *in)
{
    slurm_recurrence_scan(in->arena, &(const char *){in->text}, in->error);
}

static void trace_file(const struct input *in)
{
    g_autoptr(Trace) trace = trace_create();
    g_autoptr(Lines) lines = lines_open(fuzz_write(in, "trace", in->text, in->size), NULL);
    char *first = lines_next(lines, in->error);
    if (first &&
        (swf_starts_with(first) ? swf_read : sacct_trace_read)(trace, lines, first, in->error))
        g_assert(trace_cpus(trace) <= TRACE_MAX_CPUS);
}

const struct parser format_parsers[] = {
    {letters, .seeds = "%.18n %3H|%w%%%2P*\f%all\f\xc3\xa9%2n"},
    {names, .seeds = "Name:.18 ,Weight:|,comment:3,host\fall"},
    {order, .seeds = "#n,-wH,+Weight"},
    {columns, .seeds = "jobid:8 stat:- mem:10:G name:-5 delimiter='^'\fall"},
    {file_name, .seeds = "slurm-%4j_%A.%a%%%N-%x.%J.%t%n%s%u%b\f/a\\%j"},
    {times, .seeds = "2024/2/29/10:00,.-1:30\f2/\fnow-7days\f2031-01-20T12:34:56\ftomorrow\f"
                     "01/20/31 4:30pm\f012031\fteatime"},
    {crontab_times, .seeds = "*/5 1-3,7 * jan-mar/2 sun,7 ls\f@daily ls"},
    {trace_file,
     .seeds = "; MaxProcs: 4\n1 0 5 9.5 2 -1 -1 2 60 -1 1 1 1 -1 -1 -1 -1 -1\f"
              "JobID|Submit|Start|Elapsed|Timelimit|ReqMem|ReqTRES|JobName\n1|2025-03-01T10:00:00|"
              "None|1-00:10:00|UNLIMITED|2Gc|cpu=1.5K,mem=3M,node=2,gres/gpu:a=1|a|b"},
    {0},
};
