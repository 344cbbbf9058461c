/* Charts as inline SVG. Their colours are classes of the page's style sheet. */
#pragma once

#include "sim/report/report.h"

struct axis {
    double from;
    double to;
    enum {
        AXIS_COUNT,
        AXIS_PERCENT,
        AXIS_TIME,        /* seconds since the first arrival */
        AXIS_LOG_SECONDS, /* of their natural logarithm */
    } kind;
    const char *label;
};

struct chart {
    GString *out;
    struct axis x;
    struct axis y;
    double height;
};

/* Draws the axes. What is then drawn is cut to them, until chart_close. */
void chart_open(const struct chart *chart, const char *description);
void chart_close(const struct chart *chart);

double chart_x(const struct chart *chart, double value);
double chart_y(const struct chart *chart, double value);

/* Through values that are evenly spaced along the whole of x. */
void chart_line(const struct chart *chart, size_t series, const double *values, size_t count);

/* The least round number that is no less than this. */
double chart_round_up(double value);

/* The charts themselves. */
void chart_queue_lengths(GString *out, const struct comparison *comparison);
void chart_utilisation(GString *out, const struct comparison *comparison);
void chart_waits(GString *out, const struct comparison *comparison);
void chart_gantts(GString *out, const struct comparison *comparison);

/* From the first arrival to the last end, under any policy. */
struct period {
    int64_t from;
    int64_t to;
};
struct period comparison_period(const struct comparison *comparison);
