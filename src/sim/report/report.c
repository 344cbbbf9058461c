#include "sim/report/report.h"

#include <inttypes.h>

#include "sim/report/chart.h"

static const char head[] =
    "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
    "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
    "<title>Scheduling policies compared</title>\n<style>\n"
    ":root{color-scheme:light dark}\n"
    "body{font:15px/1.5 system-ui,sans-serif;max-width:960px;margin:2em auto;padding:0 1em}\n"
    "h2{margin:1.6em 0 .2em}h3{margin:.8em 0 0}p{margin:.3em 0}\n"
    ".wide{overflow-x:auto}table{border-collapse:collapse;width:100%;font-size:14px}\n"
    "th,td{padding:.3em .5em;text-align:right;border-bottom:1px solid #8884}\n"
    "td{font-variant-numeric:tabular-nums;white-space:nowrap}\n"
    "th:first-child{text-align:left;white-space:nowrap}\n"
    "svg text{font-size:12px;fill:currentColor;opacity:.75}.grid{stroke:#8883}\n"
    "polyline{fill:none;stroke:var(--c);stroke-width:1.6;stroke-linejoin:round}\n"
    "path[class^=w]{fill:var(--c);stroke:Canvas;stroke-width:.3}\n"
    "path[class^=w]:hover{fill:currentColor}\n"
    "i{display:inline-block;width:.8em;height:.8em;margin-right:.4em;background:var(--c)}\n"
    ".key span{margin-right:1.2em;white-space:nowrap}\n"
    ".s0{--c:#0072b2}.s1{--c:#e69f00}.s2{--c:#009e73}.s3{--c:#cc79a7}.s4{--c:#d55e00}"
    ".s5{--c:#56b4e9}\n"
    ".w0{--c:#8fbfe0}.w1{--c:#4a86b8}.w2{--c:#e8a33d}.w3{--c:#c7432b}\n"
    "</style></head><body>\n<h1>Scheduling policies compared</h1>\n";

void report_append_text(GString *out, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    g_string_append(out, escaped);
}

static void append_name(GString *out, const struct comparison *comparison, size_t index)
{
    const struct contender *contender = &comparison->contenders[index];
    g_string_append_printf(out, "<i class='s%zu'></i>", index);
    report_append_text(out, contender->name);
    if (contender->plugin && contender->plugin->faults)
        g_string_append_printf(out, " (%" PRIu64 " faults)", contender->plugin->faults);
}

static void append_table(GString *out, const struct comparison *comparison)
{
    g_string_append(out, "<div class='wide'><table><tr><th>Policy<th>Jobs<th>Dropped"
                         "<th>Mean bounded slowdown<th>Mean wait<th>Median<th>95th percentile"
                         "<th>Longest<th>Utilisation<th>Makespan");
    g_string_append(out, comparison->shows_energy ? "<th>Energy\n" : "\n");
    for (size_t i = 0; i < comparison->count; i++) {
        const struct measures *of = &comparison->contenders[i].measures;
        g_string_append(out, "<tr><th>");
        append_name(out, comparison, i);
        g_string_append_printf(
            out, "<td>%" PRIu64 "<td>%" PRIu64 "<td>%.1f<td>%s<td>%s<td>%s<td>%s<td>%.1f%%<td>%s\n",
            of->jobs, of->dropped, of->mean_bounded_slowdown, span_text(of->mean_wait).text,
            span_text((double)of->median_wait).text, span_text((double)of->p95_wait).text,
            span_text((double)of->max_wait).text, 100 * of->utilisation,
            span_text((double)of->makespan).text);
        if (comparison->shows_energy)
            g_string_append_printf(out, "<td>%.0f kWh\n", comparison->contenders[i].kwh);
    }
    g_string_append(out, "</table></div>\n<p>A job's bounded slowdown is its wait and run time "
                         "together, over its run time or 10 seconds, whichever is more.</p>\n");
}

static void open_section(GString *out, const char *title, const struct comparison *comparison)
{
    g_string_append_printf(out, "<h2>%s</h2>\n<p class='key'>", title);
    for (size_t i = 0; i < comparison->count; i++) {
        g_string_append(out, "<span>");
        append_name(out, comparison, i);
        g_string_append(out, "</span> ");
    }
    g_string_append(out, "</p>\n");
}

GString *report_html(const struct comparison *comparison)
{
    GString *out = g_string_new(head);
    g_string_append(out, "<p>Simulated: ");
    report_append_text(out, comparison->source);
    g_string_append(out, ", on ");
    report_append_text(out, comparison->cluster);
    g_string_append(out, ".</p>\n");
    append_table(out, comparison);
    open_section(out, "Distribution of waits", comparison);
    chart_waits(out, comparison);
    open_section(out, "Queue length", comparison);
    chart_queue_lengths(out, comparison);
    open_section(out, "Utilisation", comparison);
    chart_utilisation(out, comparison);
    g_string_append(
        out, "<h2>Gantt chart</h2>\n<p>Of a long trace, the stretch in which jobs waited longest. "
             "Point at a job to see it.</p>\n<p class='key'>"
             "<span><i class='w0'></i>waited under a minute</span> "
             "<span><i class='w1'></i>under an hour</span> <span><i class='w2'></i>under a day"
             "</span> <span><i class='w3'></i>a day or more</span></p>\n");
    chart_gantts(out, comparison);
    return g_string_append(out, "</body></html>\n");
}
