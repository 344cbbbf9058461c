/* sinfo: fetches the partitions and nodes, gathers the nodes into lines, and sorts and prints. */
#include <string.h>

#include "compat/slurm/cli/print.h"
#include "compat/slurm/view/json/document.h"
#include "compat/slurm/view/sinfo/sinfo.h"
#include "compat/slurm/view/table/printer.h"
#include "compat/slurm/view/table/sort.h"

/* In the usual formats, a column of names that is this wide grows to fit them. */
#define NAME_WIDTH 9

struct sinfo {
    struct sinfo_settings settings;
    struct node_filter states;
    GArray *format;
    GArray *order;
    GPtrArray *fields; /* those that are shown */
    Viewer *viewer;
    NodeView view;
};

static const char *default_format(const struct sinfo_settings *settings)
{
    bool is_long = settings->report.long_form;
    if (settings->summarize)
        return "%9P %.5a %.10l %.16F %N";
    if (settings->by_node)
        return is_long ? "%9N %.6D %.9P %.11T %4c %.8z %.6m %.8d %.6w %.8f %20E"
                       : "%9N %.6D %.9P %6t";
    if (settings->reasons)
        return is_long ? "%20E %12U %19H %6t %N" : "%20E %9u %19H %N";
    return is_long ? "%9P %.5a %.10l %.10s %.4r %.8h %.10g %.6D %.11T %.11i %N"
                   : "%9P %.5a %.10l %.6D %.6t %N";
}

static struct node_filter parse_states(const struct sinfo_settings *settings)
{
    const char *usual = settings->reasons ? "down,fail,drain" : "all";
    struct node_filter filter;
    g_autoptr(GError) unknown = NULL;
    if (node_filter_parse(&filter, settings->states ? settings->states : usual, &unknown))
        return filter;
    g_autoptr(GString) names = g_string_new(NULL);
    node_filter_append_names(names);
    cli_error("Bad state string: \"%s\"", unknown->message);
    cli_die(1, "valid states: %s", names->str);
}

/* As in Slurm, an unknown letter is passed over. */
static GArray *parse_order(const struct sinfo_settings *settings)
{
    static const Field configured_place = {.source = GROUP(partition_index)};
    const char *usual = settings->by_node ? "N" : "#P,-t";
    char unknown;
    GArray *keys = sort_keys_parse(&node_fields,
                                   settings->report.sort ? settings->report.sort : usual, &unknown);
    for (guint i = 0; i < keys->len; i++) {
        struct sort_key *key = &g_array_index(keys, struct sort_key, i);
        if (key->as_configured && (key->field->flags & FIELD_NAMES_PARTITION))
            *key = (struct sort_key){.field = &configured_place};
    }
    return keys;
}

static void plan(struct sinfo *sinfo)
{
    const struct sinfo_settings *settings = &sinfo->settings;
    sinfo->states = parse_states(settings);
    sinfo->format = report_parse_format(&settings->report, &node_fields, default_format(settings));
    sinfo->order = parse_order(settings);
    sinfo->fields = g_ptr_array_new();
    for (guint i = 0; i < sinfo->format->len; i++) {
        if (format_column(sinfo->format, i)->field)
            g_ptr_array_add(sinfo->fields, (void *)format_column(sinfo->format, i)->field);
    }
    if (settings->report.dump.format)
        g_ptr_array_add(sinfo->fields, (void *)field_by_name(&node_fields, "GresUsed"));
}

static bool is_selected(const struct sinfo *sinfo, const NodeRow *node)
{
    const struct sinfo_settings *settings = &sinfo->settings;
    bool is_silent = node_state_of(node) & NODE_NOT_RESPONDING;
    if (is_silent ? settings->responding : settings->dead)
        return false;
    return (settings->future || node->state != NODE_ROW__STATE__FUTURE) &&
           node_filter_passes(sinfo->states, node);
}

static GPtrArray *list_nodes(const struct sinfo *sinfo, GError **error)
{
    const char *names = sinfo->settings.nodes;
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    if ((!names || *names) && !crane_list_nodes(sinfo->viewer->client, names, rows, error))
        return NULL;
    GPtrArray *selected = g_ptr_array_sized_new(rows->len);
    for (guint i = 0; i < rows->len; i++) {
        if (is_selected(sinfo, rows->pdata[i]))
            g_ptr_array_add(selected, rows->pdata[i]);
    }
    return selected;
}

static const void *view_of(const void *line, void *arg)
{
    struct sinfo *sinfo = arg;
    node_group_view(&sinfo->view, sinfo->viewer, line);
    return &sinfo->view;
}

static void fit_names(struct sinfo *sinfo, struct column *column, const GPtrArray *lines)
{
    char letter = column->field->letter;
    if (!column->width || (letter != 'P' && letter != 'N'))
        return;
    g_autoptr(GString) scratch = g_string_new(NULL);
    column->width = NAME_WIDTH;
    for (guint i = 0; i < lines->len; i++) {
        const void *view = view_of(lines->pdata[i], sinfo);
        size_t length = strlen(field_text(column->field, sinfo->viewer, view, scratch));
        column->width = MAX(column->width, length);
    }
}

static void print_lines(struct sinfo *sinfo, const GPtrArray *lines)
{
    for (guint i = 0; !sinfo->settings.report.format && i < sinfo->format->len; i++)
        fit_names(sinfo, format_column(sinfo->format, i), lines);
    g_autoptr(Printer) printer = printer_create(sinfo->viewer, sinfo->format, stdout);
    if (!sinfo->settings.report.no_header)
        printer_add_headings(printer);
    for (guint i = 0; i < lines->len; i++)
        printer_add_line(printer, view_of(lines->pdata[i], sinfo));
}

static bool dump_lines(struct sinfo *sinfo, const GPtrArray *lines, GError **error)
{
    Document *document = document_open(sinfo->viewer, &sinfo->settings.report.dump, "sinfo", error);
    if (!document)
        return false;
    for (guint i = 0; i < lines->len; i++)
        document_add(document, node_group_to_json(view_of(lines->pdata[i], sinfo)));
    document_close(document, NULL, NULL);
    return true;
}

static bool show_nodes(struct sinfo *sinfo, GError **error)
{
    g_autoptr(GPtrArray) nodes = list_nodes(sinfo, error);
    if (!nodes)
        return false;
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GPtrArray) lines =
        node_groups_gather(&sinfo->settings, sinfo->viewer, sinfo->fields, nodes, arena);
    sort_by_keys(lines, sinfo->order, view_of, sinfo);
    if (sinfo->settings.report.dump.format)
        return dump_lines(sinfo, lines, error);
    print_lines(sinfo, lines);
    return true;
}

static bool show(Viewer *viewer, void *arg)
{
    struct sinfo *sinfo = arg;
    bool reservations = sinfo->settings.reservations;
    sinfo->viewer = viewer;
    g_autoptr(GError) error = NULL;
    if (!(reservations ? viewer_load_cluster : viewer_load_partitions)(viewer, &error))
        report_failure(reservations ? "slurm_load_reservations" : "slurm_load_partitions", error);
    else if (reservations &&
             !sinfo_show_reservations(viewer, !sinfo->settings.report.no_header, &error))
        report_failure("slurm_load_reservations", error);
    else if (!reservations && !show_nodes(sinfo, &error))
        report_failure("slurm_load_node", error);
    return !error;
}

int main(int argc, char **argv)
{
    struct sinfo sinfo = {0};
    sinfo_settings_parse(&sinfo.settings, argc, argv);
    plan(&sinfo);
    g_autoptr(CliCluster) cluster = cli_cluster_open(sinfo.settings.report.clusters);
    int status = report_run(&sinfo.settings.report, cluster, show, &sinfo);
    g_array_unref(sinfo.format);
    g_array_unref(sinfo.order);
    g_ptr_array_unref(sinfo.fields);
    return status;
}
