/* Jobs as boxes of CPUs by time. A long trace shows one stretch, the same for every policy. */
#include "sim/report/chart.h"
#include "util/ranges.h"

enum {
    ARRIVALS_SHOWN = 300,
    MAX_BOXES = 10000,
    HEIGHT = 260,
};

/* The arrivals that waited longest, under all the policies together. */
static struct period choose_stretch(const struct comparison *comparison)
{
    const struct trace *trace = comparison->trace;
    if (trace->jobs->len <= (size_t)2 * ARRIVALS_SHOWN)
        return comparison_period(comparison);
    g_autofree int64_t *sums = g_new0(int64_t, trace->jobs->len + 1);
    size_t first = 0;
    for (size_t i = 0; i < trace->jobs->len; i++) {
        sums[i + 1] = sums[i];
        for (size_t c = 0; c < comparison->count; c++) {
            const struct fate *fate = &comparison->contenders[c].replay->fates[i];
            sums[i + 1] += fate->cpus ? wait_of(trace_job(trace, i), fate) : 0;
        }
        if (i >= ARRIVALS_SHOWN &&
            sums[i + 1] - sums[i + 1 - ARRIVALS_SHOWN] > sums[first + ARRIVALS_SHOWN] - sums[first])
            first = i + 1 - ARRIVALS_SHOWN;
    }
    struct period stretch = {trace_job(trace, first)->arrival,
                             trace_job(trace, first + ARRIVALS_SHOWN - 1)->arrival};
    stretch.to = MAX(stretch.to, stretch.from + (comparison_period(comparison).to - stretch.from) /
                                                    (trace->jobs->len / ARRIVALS_SHOWN));
    stretch.to = MAX(stretch.to, stretch.from + 60);
    return stretch;
}

struct box {
    const struct trace_job *job;
    const struct fate *fate;
    GArray *rows; /* range set; NULL unless it is running */
};

static int compare_starts(const void *left, const void *right)
{
    int64_t a = ((const struct box *)left)->fate->start;
    int64_t b = ((const struct box *)right)->fate->start;
    return (a > b) - (a < b);
}

static void box_clear(void *box)
{
    g_clear_pointer(&((struct box *)box)->rows, g_array_unref);
}

static GArray *boxes_in(const struct trace *trace, const struct replay *replay,
                        struct period stretch)
{
    GArray *boxes = g_array_new(false, false, sizeof(struct box));
    for (size_t i = 0; i < trace->jobs->len; i++) {
        const struct fate *fate = &replay->fates[i];
        if (fate->cpus && fate->start < stretch.to && fate->start + fate->run_time > stretch.from)
            g_array_append_vals(boxes, &(struct box){trace_job(trace, i), .fate = fate}, 1);
    }
    g_array_sort(boxes, compare_starts);
    g_array_set_clear_func(boxes, box_clear);
    return boxes;
}

/* The first rows that are free. They stand for CPUs by their number alone. */
static void take_rows(GArray *boxes, size_t index, GArray *free_rows)
{
    struct box *box = &g_array_index(boxes, struct box, index);
    for (struct box *earlier = box - index; earlier != box; earlier++) {
        if (!earlier->rows || earlier->fate->start + earlier->fate->run_time > box->fate->start)
            continue;
        ranges_add_all(free_rows, RANGES_OF(earlier->rows));
        box_clear(earlier);
    }
    box->rows = ranges_create();
    for (uint32_t wanted = box->fate->cpus; wanted && free_rows->len;) {
        uint32_t first = g_array_index(free_rows, uint32_t, 0);
        uint32_t count = MIN(wanted, g_array_index(free_rows, uint32_t, 1) - first + 1);
        ranges_add(box->rows, first, first + count - 1);
        ranges_remove(free_rows, first, first + count - 1);
        wanted -= count;
    }
}

static void draw_box(const struct chart *chart, const struct box *box, int64_t origin)
{
    const struct fate *fate = box->fate;
    int64_t wait = wait_of(box->job, fate);
    double from = chart_x(chart, MAX((double)(fate->start - origin), chart->x.from));
    double to = chart_x(chart, MIN((double)(fate->start + fate->run_time - origin), chart->x.to));
    g_string_append_printf(chart->out, "<path class='w%d' d='",
                           (wait >= 60) + (wait >= 3600) + (wait >= 86400));
    struct ranges rows = RANGES_OF(box->rows);
    for (size_t i = 0; i < rows.count; i += 2)
        g_string_append_printf(chart->out, "M%.1f %.1fH%.1fV%.1fH%.1fz", from,
                               chart_y(chart, rows.bounds[i]), MAX(to, from + 0.3),
                               chart_y(chart, rows.bounds[i + 1] + 1.0), from);
    g_autofree char *user = g_utf8_make_valid(box->job->user, -1);
    g_autofree char *title = g_markup_printf_escaped(
        "%s%s%u CPU%s, waited %s, ran %s", user, *user ? ": " : "", fate->cpus,
        fate->cpus == 1 ? "" : "s", span_text((double)wait).text, span_text(fate->run_time).text);
    g_string_append_printf(chart->out, "'><title>%s</title></path>\n", title);
}

static void draw_gantt(GString *out, const struct trace *trace, const struct contender *contender,
                       struct period stretch)
{
    int64_t origin = trace_job(trace, 0)->arrival;
    uint32_t cpus = (uint32_t)CLAMP(contender->replay->cpus, 1, INT32_MAX);
    struct chart chart = {out,
                          {(double)(stretch.from - origin), (double)(stretch.to - origin),
                           AXIS_TIME, "time since the first job arrived"},
                          {0, cpus, AXIS_COUNT, "CPUs"},
                          HEIGHT};
    g_autoptr(GArray) boxes = boxes_in(trace, contender->replay, stretch);
    g_autoptr(GArray) free_rows = ranges_create();
    ranges_add(free_rows, 0, cpus - 1);
    g_string_append(out, "<h3>");
    report_append_text(out, contender->name);
    g_string_append(out, "</h3>\n");
    if (boxes->len > MAX_BOXES)
        g_string_append_printf(out, "<p>Only the first %d of %u jobs are drawn.</p>\n", MAX_BOXES,
                               boxes->len);
    chart_open(&chart, "Gantt chart");
    for (size_t i = 0; i < MIN(boxes->len, MAX_BOXES); i++) {
        take_rows(boxes, i, free_rows);
        draw_box(&chart, &g_array_index(boxes, struct box, i), origin);
    }
    chart_close(&chart);
}

void chart_gantts(GString *out, const struct comparison *comparison)
{
    struct period stretch = choose_stretch(comparison);
    for (size_t i = 0; i < comparison->count; i++)
        draw_gantt(out, comparison->trace, &comparison->contenders[i], stretch);
}
