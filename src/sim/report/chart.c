#include "sim/report/chart.h"

#include <math.h>

enum {
    WIDTH = 960,
    LEFT = 64,
    RIGHT = 24,
    TOP = 12,
    BOTTOM = 44,
    MINUTE = 60,
    HOUR = 60 * MINUTE,
    DAY = 24 * HOUR,
    MOST_TICKS = 8,
};

struct span_text span_text(double seconds)
{
    struct span_text span;
    if (seconds < 2 * MINUTE)
        g_snprintf(span.text, sizeof span.text, "%.0f s", seconds);
    else if (seconds < 2 * HOUR)
        g_snprintf(span.text, sizeof span.text, "%.0f min", seconds / MINUTE);
    else
        g_snprintf(span.text, sizeof span.text, "%.1f %s",
                   seconds / (seconds < 2 * DAY ? HOUR : DAY), seconds < 2 * DAY ? "h" : "d");
    return span;
}

double chart_round_up(double value)
{
    double power = pow(10, floor(log10(MAX(value, 1))));
    double leading = value / power;
    return power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

static double part_of(const struct axis *axis, double value)
{
    return (value - axis->from) / (axis->to - axis->from);
}

double chart_x(const struct chart *chart, double value)
{
    return LEFT + part_of(&chart->x, value) * (WIDTH - LEFT - RIGHT);
}

double chart_y(const struct chart *chart, double value)
{
    return TOP + (1 - part_of(&chart->y, value)) * (chart->height - TOP - BOTTOM);
}

static void draw_tick(const struct chart *chart, const struct axis *axis, double value,
                      const char *text)
{
    bool across = axis == &chart->x;
    double x = chart_x(chart, across ? value : chart->x.from);
    double y = chart_y(chart, across ? chart->y.from : value);
    g_string_append_printf(chart->out,
                           "<path class='grid' d='M%.1f %.1f%c%d'/>"
                           "<text x='%.1f' y='%.1f' text-anchor='%s'>%s</text>\n",
                           x, y, across ? 'V' : 'H', across ? TOP : WIDTH - RIGHT,
                           across ? x : x - 6, y + (across ? 16 : 4), across ? "middle" : "end",
                           text);
}

static void draw_log_ticks(const struct chart *chart, const struct axis *axis)
{
    static const struct {
        double seconds;
        const char *text;
    } ticks[] = {
        {1, "1 s"},         {10, "10 s"},        {MINUTE, "1 min"}, {10 * MINUTE, "10 min"},
        {HOUR, "1 h"},      {6 * HOUR, "6 h"},   {DAY, "1 d"},      {7 * DAY, "7 d"},
        {30 * DAY, "30 d"}, {365 * DAY, "365 d"}};
    for (size_t i = 0; i < G_N_ELEMENTS(ticks) && log(ticks[i].seconds) <= axis->to; i++)
        draw_tick(chart, axis, log(ticks[i].seconds), ticks[i].text);
}

static void draw_ticks(const struct chart *chart, const struct axis *axis)
{
    double length = axis->to - axis->from, unit = 1;
    const char *suffix = axis->kind == AXIS_PERCENT ? "%" : "";
    if (axis->kind == AXIS_TIME) {
        unit = length > 3 * DAY ? DAY : length > 3 * HOUR ? HOUR : MINUTE;
        suffix = unit == DAY ? " d" : unit == HOUR ? " h" : " min";
    }
    double step = chart_round_up(length / unit / MOST_TICKS) * unit;
    for (int64_t i = (int64_t)ceil(axis->from / step); (double)i * step <= axis->to; i++) {
        g_autofree char *text = g_strdup_printf("%.0f%s", (double)i * step / unit, suffix);
        draw_tick(chart, axis, (double)i * step, text);
    }
}

void chart_open(const struct chart *chart, const char *description)
{
    double inner = chart->height - TOP - BOTTOM;
    g_string_append_printf(chart->out, "<svg viewBox='0 0 %d %.0f' role='img' aria-label='%s'>\n",
                           WIDTH, chart->height, description);
    (chart->x.kind == AXIS_LOG_SECONDS ? draw_log_ticks : draw_ticks)(chart, &chart->x);
    draw_ticks(chart, &chart->y);
    g_string_append_printf(
        chart->out,
        "<text x='%d' y='%.0f' text-anchor='middle'>%s</text>"
        "<text transform='translate(12 %.0f) rotate(-90)' text-anchor='middle'>%s</text>\n"
        "<svg x='%d' y='%d' width='%d' height='%.0f' viewBox='%d %d %d %.0f'>\n",
        (WIDTH + LEFT - RIGHT) / 2, chart->height - 6, chart->x.label, TOP + inner / 2,
        chart->y.label, LEFT, TOP - 1, WIDTH - LEFT - RIGHT, inner + 2, LEFT, TOP - 1,
        WIDTH - LEFT - RIGHT, inner + 2);
}

void chart_close(const struct chart *chart)
{
    g_string_append(chart->out, "</svg></svg>\n");
}

void chart_line(const struct chart *chart, size_t series, const double *values, size_t count)
{
    g_string_append_printf(chart->out, "<polyline class='s%zu' points='", series);
    for (size_t i = 0; i < count; i++) {
        double x = chart->x.from + (chart->x.to - chart->x.from) * (double)i / (double)(count - 1);
        g_string_append_printf(chart->out, "%.1f,%.1f ", chart_x(chart, x),
                               chart_y(chart, values[i]));
    }
    g_string_append(chart->out, "'/>\n");
}

struct period comparison_period(const struct comparison *comparison)
{
    struct period period = {trace_job(comparison->trace, 0)->arrival, 0};
    for (size_t i = 0; i < comparison->count; i++) {
        const struct measures *measures = &comparison->contenders[i].measures;
        period.to = MAX(period.to, measures->first_arrival + measures->makespan);
    }
    period.to = MAX(period.to, period.from + MINUTE);
    return period;
}
