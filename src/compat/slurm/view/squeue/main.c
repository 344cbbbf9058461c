/* squeue: fetches the fields that its format and order need, sorts the rows, and prints them. */
#include "compat/slurm/cli/print.h"
#include "compat/slurm/view/json/document.h"
#include "compat/slurm/view/json/records.h"
#include "compat/slurm/view/squeue/squeue.h"
#include "compat/slurm/view/table/printer.h"
#include "compat/slurm/view/table/sort.h"

struct squeue {
    struct squeue_settings settings;
    struct selection selection;
    GArray *format;
    GArray *order;
    char unknown_key; /* of the order, or 0 */
    uint64_t fields;  /* ROW_* bits */
    bool needs_cluster;
    Viewer *viewer;
    JobView view;
};

static const char *default_format(const struct squeue_settings *settings)
{
    if (settings->show_steps)
        return "%.15i %.8j %.9P %.8u %.9M %N";
    if (settings->only_state)
        return "%.18i %.2t";
    if (settings->start)
        return "%.18i %.9P %.8j %.8u %.2t %.19S %.6D %20Y %R";
    if (settings->report.long_form)
        return "%.18i %.9P %.8j %.8u %.8T %.10M %.9l %.6D %R";
    return "%.18i %.9P %.8j %.8u %.2t %.10M %.6D %R";
}

/* Slurm breaks ties by start time. That of the job that is next is yet to come, and need not be
 * forecast for this. */
static int64_t start_rank(const JobView *job)
{
    const JobRow *row = job->row;
    bool is_next = row->state == JOB_STATE__PENDING && row->reason == REASON__RESOURCES;
    return is_next ? INT64_MAX : row->start_time;
}

static GArray *parse_order(const struct squeue_settings *settings, const struct field_set *set,
                           char *unknown)
{
    const char *usual = settings->show_steps ? "P,i" : settings->start ? "S" : "P,t,-p";
    GArray *keys =
        sort_keys_parse(set, settings->report.sort ? settings->report.sort : usual, unknown);
    if (settings->show_steps)
        return keys;
    static const Field start = {
        .source = CALL(start_rank), .rows = ROW_TIMES, .order = ORDER_START_TIME};
    struct sort_key latest_first = {.field = &start, .descending = true};
    return g_array_append_val(keys, latest_first);
}

static void need_field(struct squeue *squeue, const Field *field)
{
    if (!field)
        return;
    squeue->fields |= field->rows;
    squeue->needs_cluster |= (field->flags & FIELD_NEEDS_CLUSTER) != 0;
}

static void plan(struct squeue *squeue)
{
    const struct squeue_settings *settings = &squeue->settings;
    const struct field_set *set = settings->show_steps ? &step_fields : &job_fields;
    squeue->format = report_parse_format(&settings->report, set, default_format(settings));
    squeue->order = parse_order(settings, set, &squeue->unknown_key);
    for (guint i = 0; i < squeue->format->len; i++)
        need_field(squeue, format_column(squeue->format, i)->field);
    for (guint i = 0; i < squeue->order->len; i++)
        need_field(squeue, g_array_index(squeue->order, struct sort_key, i).field);
    if (settings->start && !settings->report.format)
        squeue->fields |= ROW_PREDICTION;
    if (settings->report.dump.format)
        squeue->fields = ROW_ALL;
    if (settings->only_state)
        squeue->fields = 0;
}

static const void *view_of(const void *row, void *arg)
{
    struct squeue *squeue = arg;
    if (squeue->settings.show_steps)
        step_view_init(&squeue->view, squeue->viewer, row);
    else
        job_view_init(&squeue->view, squeue->viewer, row);
    return &squeue->view;
}

/* Visits the row, or each of its pending tasks as if it had a row of its own. */
static void visit_tasks(struct squeue *squeue, const JobRow *row,
                        void (*visit)(void *arg, const void *view), void *arg)
{
    if (!row->n_pending_tasks)
        visit(arg, view_of(row, squeue));
    JobRow task = *row;
    task.n_pending_tasks = 0;
    for (size_t i = 0; i + 1 < row->n_pending_tasks; i += 2) {
        for (uint64_t index = row->pending_tasks[i]; index <= row->pending_tasks[i + 1]; index++) {
            task.task = (uint32_t)index;
            visit(arg, view_of(&task, squeue));
        }
    }
}

static void print_line(void *printer, const void *view)
{
    printer_add_line(printer, view);
}

/* Slurm finds a wrong order only after its headings, and only that of jobs. */
static void print_headings(const struct squeue *squeue)
{
    Printer *printer = printer_create(squeue->viewer, squeue->format, stdout);
    if (!squeue->settings.report.no_header)
        printer_add_headings(printer);
    printer_destroy(printer);
    if (squeue->unknown_key && !squeue->settings.show_steps)
        cli_die(1, "Invalid sort specification: %c", squeue->unknown_key);
}

/* Where the site predicts run times, the default columns of --start gain one. */
static void show_predictions(struct squeue *squeue, const GPtrArray *rows)
{
    const struct squeue_settings *settings = &squeue->settings;
    bool any = false;
    if (!settings->start || settings->report.format || settings->show_steps || settings->only_state)
        return;
    for (guint i = 0; !any && i < rows->len; i++)
        any = ((const JobRow *)rows->pdata[i])->predicted_time;
    if (!any)
        return;
    g_array_unref(squeue->format);
    squeue->format = format_parse_names(
        &job_fields,
        "JobArrayID:.18 ,Partition:.9 ,Name:.8 ,UserName:.8 ,StateCompact:.2 ,StartTime:.19 ,"
        "TimePredicted:.10 ,NumNodes:.6 ,SchedNodes:20 ,ReasonList:",
        NULL);
}

static void print_rows(struct squeue *squeue, GPtrArray *rows)
{
    show_predictions(squeue, rows);
    print_headings(squeue);
    sort_by_keys(rows, squeue->order, view_of, squeue);
    g_autoptr(Printer) printer = printer_create(squeue->viewer, squeue->format, stdout);
    for (guint i = 0; i < rows->len; i++) {
        if (squeue->settings.unfold && !squeue->settings.show_steps)
            visit_tasks(squeue, rows->pdata[i], print_line, printer);
        else
            printer_add_line(printer, view_of(rows->pdata[i], squeue));
    }
}

static void add_state(void *document, const void *view)
{
    document_add(document, job_state_to_json(view));
}

static bool dump_states(struct squeue *squeue, const GPtrArray *rows, GError **error)
{
    Document *document =
        document_open(squeue->viewer, &squeue->settings.report.dump, "jobs", error);
    if (!document)
        return false;
    for (guint i = 0; i < rows->len; i++)
        visit_tasks(squeue, rows->pdata[i], add_state, document);
    document_close(document, NULL, NULL);
    return true;
}

static bool show_rows(struct squeue *squeue, GPtrArray *rows, GError **error)
{
    const struct dump *dump = &squeue->settings.report.dump;
    if ((squeue->needs_cluster || dump->format) && !viewer_load_cluster(squeue->viewer, error))
        return false;
    if (!dump->format) {
        print_rows(squeue, rows);
        return true;
    }
    if (squeue->settings.only_state)
        return dump_states(squeue, rows, error);
    return (squeue->settings.show_steps ? dump_steps : dump_jobs)(squeue->viewer, dump, rows,
                                                                  error);
}

static bool show(Viewer *viewer, void *arg)
{
    struct squeue *squeue = arg;
    squeue->viewer = viewer;
    viewer->expand_patterns = squeue->settings.expand_patterns;
    viewer->rank_by_tier = squeue->settings.each_partition;

    g_autoptr(GError) error = NULL;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GPtrArray) rows =
        selection_list(&squeue->selection, viewer, squeue->fields, arena, &error);
    if (rows && show_rows(squeue, rows, &error))
        return true;
    report_failure(
        squeue->settings.show_steps ? "slurm_get_job_steps error" : "slurm_load_jobs error", error);
    return false;
}

int main(int argc, char **argv)
{
    struct squeue squeue = {0};
    squeue_settings_parse(&squeue.settings, argc, argv);
    g_autoptr(CliCluster) cluster = cli_cluster_open(squeue.settings.report.clusters);
    selection_init(&squeue.selection, &squeue.settings, cluster);
    plan(&squeue);
    int status = report_run(&squeue.settings.report, cluster, show, &squeue);
    g_array_unref(squeue.format);
    g_array_unref(squeue.order);
    selection_clear(&squeue.selection);
    return status;
}
