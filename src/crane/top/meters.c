/* The top of the screen: the queue, and what is allocated now and over time. */
#include <inttypes.h>

#include "crane/top/views.h"

enum {
    LABEL_WIDTH = 7,
    AMOUNT_WIDTH = 24,
    MAX_BAR_WIDTH = 20,
    MIN_CHART_WIDTH = 10,
};

struct curve {
    const uint32_t *permilles; /* or else the next */
    const uint64_t *counts;
    size_t points;
};

static double point(const struct curve *curve, size_t at)
{
    return curve->permilles ? curve->permilles[at] : (double)curve->counts[at];
}

/* The newest point is at the right edge. Counts are drawn against the highest. */
static void draw_curve(struct pen *pen, const struct curve *curve, enum ink ink)
{
    size_t room = (size_t)pen_room(pen), columns = MIN(room, curve->points);
    double top = curve->permilles ? 1000 : 1;
    if (room < MIN_CHART_WIDTH)
        return;
    for (size_t i = 0; i < curve->points; i++)
        top = MAX(top, point(curve, i));
    pen->x += (int)(room - columns);
    for (size_t column = 0; column < columns; column++) {
        size_t first = column * curve->points / columns,
               end = (column + 1) * curve->points / columns;
        double sum = 0;
        for (size_t i = first; i < end; i++)
            sum += point(curve, i);
        pen_level(pen, sum > 0 ? ink : INK_FAINT, sum / (double)(end - first) / top);
    }
}

static int bar_width(const struct pen *pen)
{
    return CLAMP((pen->right - LABEL_WIDTH - AMOUNT_WIDTH) / 3, 0, MAX_BAR_WIDTH);
}

static int chart_column(const struct pen *pen)
{
    return LABEL_WIDTH + 1 + bar_width(pen) + 1 + AMOUNT_WIDTH + 1;
}

static void draw_meter(struct pen *pen, const char *label, uint64_t used, uint64_t total,
                       const char *unit, struct curve curve)
{
    double level = total ? (double)used / (double)total : 0;
    pen_cell(pen, INK_BOLD, LABEL_WIDTH, label);
    pen_bar(pen, INK_BUSY, bar_width(pen), level);
    pen_printf(pen, INK_PLAIN, " %3d%% %" PRIu64 "/%" PRIu64 "%s", (int)(level * 100), used, total,
               unit);
    pen->x = MAX(pen->x + 1, chart_column(pen));
    draw_curve(pen, &curve, INK_BUSY);
    pen_newline(pen);
}

static void draw_memory(struct pen *pen, const Capacity *total, struct curve curve)
{
    static const char *const units[] = {" MiB", " GiB", " TiB"};
    size_t unit = 0;
    while (unit + 1 < G_N_ELEMENTS(units) && total->memory_mib >> (10 * unit) > 99999)
        unit++;
    draw_meter(pen, "Memory", total->used_memory_mib >> (10 * unit),
               total->memory_mib >> (10 * unit), units[unit], curve);
}

static void draw_gpu_types(struct pen *pen, const Census *census)
{
    if (!census->n_gpus || (census->n_gpus == 1 && !*census->gpus[0]->type))
        return;
    pen->x = LABEL_WIDTH + 1;
    for (size_t i = 0; i < census->n_gpus; i++) {
        const Census__Gpus *gpus = census->gpus[i];
        pen_printf(pen, INK_PLAIN, "%s %" PRIu64 "/%" PRIu64 "  ",
                   *gpus->type ? gpus->type : "other", gpus->used, gpus->total);
    }
    pen_newline(pen);
}

static void draw_count(struct pen *pen, uint64_t count, const char *what)
{
    if (count)
        pen_printf(pen, INK_PLAIN, ", %" PRIu64 " %s", count, what);
}

static void draw_job_counts(struct pen *pen, const JobCounts *jobs, bool only_own)
{
    pen_cell(pen, INK_BOLD, LABEL_WIDTH, only_own ? "My jobs" : "Jobs");
    pen_printf(pen, INK_PLAIN, "%" PRIu64 " running, %" PRIu64 " pending", jobs->running,
               jobs->pending - jobs->held);
    draw_count(pen, jobs->held, "held");
    draw_count(pen, jobs->suspended, "suspended");
    draw_count(pen, jobs->completing, "completing");
    pen_newline(pen);
}

static void draw_queue(struct pen *pen, const JobCounts *jobs, struct curve curve)
{
    pen_cell(pen, INK_BOLD, LABEL_WIDTH, "Queue");
    if (jobs->pending_cpus)
        pen_printf(pen, INK_PLAIN, "asks for CPUs: %" PRIu64, jobs->pending_cpus);
    else
        pen_write(pen, INK_FAINT, "empty");
    if (jobs->pending_gpus)
        pen_printf(pen, INK_PLAIN, ", GPUs: %" PRIu64, jobs->pending_gpus);
    pen->x = MAX(pen->x + 1, chart_column(pen));
    draw_curve(pen, &curve, INK_WARNING);
    pen_newline(pen);
}

static void draw_span(struct pen pen, const UseHistory *history)
{
    uint64_t minutes =
        (MAX(history->n_cpu_permilles, history->n_pending) * history->step + 59) / 60;
    pen.x = chart_column(&pen);
    if (!minutes || pen_room(&pen) < MIN_CHART_WIDTH)
        return;
    g_autofree char *span = minutes < 120 ? g_strdup_printf("last %" PRIu64 " min", minutes)
                                          : g_strdup_printf("last %" PRIu64 " h", minutes / 60);
    pen.x = pen.right - (int)strlen(span);
    pen_write(&pen, INK_FAINT, span);
}

#define CURVE(kind, field) ((struct curve){.kind = history->field, .points = history->n_##field})

/* The history is of the whole cluster, so it is not drawn beside a partition. */
void draw_meters(struct pen *pen, const struct report *report, const Census *census)
{
    static const UseHistory none = USE_HISTORY__INIT;
    const UseHistory *history = *census->partition ? &none : report->summary->history;
    const Capacity *total = census->total;
    draw_span(*pen, history);
    draw_job_counts(pen, census->jobs, report->summary->only_own_jobs);
    draw_queue(pen, census->jobs, CURVE(counts, pending));
    if (!total)
        return;
    draw_meter(pen, "CPUs", total->used_cpus, total->cpus, "", CURVE(permilles, cpu_permilles));
    draw_memory(pen, total, CURVE(permilles, memory_permilles));
    if (total->gpus)
        draw_meter(pen, "GPUs", total->used_gpus, total->gpus, "", CURVE(permilles, gpu_permilles));
    draw_gpu_types(pen, census);
}
