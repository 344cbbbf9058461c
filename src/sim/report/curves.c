/* The charts that have a line for each policy. */
#include <math.h>

#include "sim/report/chart.h"

enum {
    POINTS = 200,
    HEIGHT = 280,
};

typedef double curve[POINTS];

/* Each point is the mean over its part of the period. */
static void add_span(double *points, struct period period, int64_t from, int64_t to, double amount)
{
    double scale = POINTS / (double)(period.to - period.from);
    double first = (double)(from - period.from) * scale, last = (double)(to - period.from) * scale;
    for (int i = (int)first; i < POINTS && i < last; i++)
        points[i] += amount * (MIN(last, i + 1) - MAX(first, i));
}

static void draw(struct chart *chart, const char *description, curve *curves, size_t count)
{
    chart->height = HEIGHT;
    chart_open(chart, description);
    for (size_t i = 0; i < count; i++)
        chart_line(chart, i, curves[i], POINTS);
    chart_close(chart);
}

static struct axis time_axis(struct period period)
{
    return (struct axis){0, (double)(period.to - period.from), AXIS_TIME,
                         "time since the first job arrived"};
}

void chart_queue_lengths(GString *out, const struct comparison *comparison)
{
    struct period period = comparison_period(comparison);
    curve curves[REPORT_MAX_CONTENDERS] = {0};
    double most = 1;
    for (size_t c = 0; c < comparison->count; c++) {
        for (size_t i = 0; i < comparison->trace->jobs->len; i++) {
            const struct fate *fate = &comparison->contenders[c].replay->fates[i];
            if (fate->cpus)
                add_span(curves[c], period, trace_job(comparison->trace, i)->arrival, fate->start,
                         1);
        }
        for (size_t i = 0; i < POINTS; i++)
            most = MAX(most, curves[c][i]);
    }
    draw(&(struct chart){out, time_axis(period),
                         .y = {0, chart_round_up(most), AXIS_COUNT, "jobs that wait"}},
         "Queue length over time", curves, comparison->count);
}

void chart_utilisation(GString *out, const struct comparison *comparison)
{
    struct period period = comparison_period(comparison);
    curve curves[REPORT_MAX_CONTENDERS] = {0};
    for (size_t c = 0; c < comparison->count; c++) {
        const struct replay *replay = comparison->contenders[c].replay;
        for (size_t i = 0; i < comparison->trace->jobs->len; i++) {
            const struct fate *fate = &replay->fates[i];
            if (fate->cpus)
                add_span(curves[c], period, fate->start, fate->start + fate->run_time,
                         100.0 * fate->cpus / (double)replay->cpus);
        }
    }
    draw(&(struct chart){out, time_axis(period), .y = {0, 100, AXIS_PERCENT, "CPUs in use"}},
         "Utilisation over time", curves, comparison->count);
}

void chart_waits(GString *out, const struct comparison *comparison)
{
    curve curves[REPORT_MAX_CONTENDERS] = {0};
    int64_t longest = 60;
    for (size_t c = 0; c < comparison->count; c++)
        longest = MAX(longest, comparison->contenders[c].measures.max_wait + 1);
    struct axis x = {0, log((double)longest), AXIS_LOG_SECONDS, "wait"};
    for (size_t c = 0; c < comparison->count; c++) {
        g_autoptr(GArray) waits =
            measures_waits(comparison->trace, comparison->contenders[c].replay);
        size_t within = 0;
        for (int i = 0; i < POINTS && waits->len; i++) {
            double seconds = exp(x.to * i / (POINTS - 1));
            while (within < waits->len && (double)g_array_index(waits, int64_t, within) <= seconds)
                within++;
            curves[c][i] = 100.0 * (double)within / waits->len;
        }
    }
    draw(&(struct chart){out, x, .y = {0, 100, AXIS_PERCENT, "jobs that waited no longer"}},
         "Distribution of waits", curves, comparison->count);
}
