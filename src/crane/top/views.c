#include "crane/top/views.h"

#include <time.h>

enum {
    GLANCE_PARTITIONS = 5,
    ROWS_FOR_FOOTER = 8,
    ROWS_FOR_PARTITIONS = 12, /* below the meters */
};

static void draw_title(struct pen *pen, const struct display *display)
{
    const struct report *report = display->report;
    char clock[16] = "";
    struct tm parts;
    if (localtime_r(&(time_t){report->summary->time}, &parts))
        (void)strftime(clock, sizeof clock, "%T", &parts);
    pen_write(pen, INK_BOLD, report->summary->name);
    if (*report->wishes.partition)
        pen_printf(pen, INK_BOLD, ", partition %s", report->wishes.partition);
    pen_printf(pen, INK_PLAIN, "  %s  ", clock);
    if (display->problem)
        pen_printf(pen, INK_BAD, "OUT OF DATE: %s", display->problem);
    else if (report->wishes.uid != NO_USER)
        pen_write(pen, INK_FAINT, "one user's jobs are listed");
    pen_newline(pen);
}

static void draw_footer(struct pen pen, const struct display *display)
{
    static const char *const names[] = {"1 glance", "2 nodes", "3 partitions", "4 jobs", "? keys"};
    pen_write(&pen, INK_FAINT, "q quit ");
    for (size_t view = 0; view < G_N_ELEMENTS(names); view++)
        pen_printf(&pen, view == display->view ? INK_HEADING : INK_FAINT, " %s ", names[view]);
    if (display->view == VIEW_JOBS && display->report->has_more_jobs)
        pen_write(&pen, INK_WARNING, " only the oldest jobs");
}

static void draw_help(struct pen *pen, int *scroll)
{
    static const char *const lines[][2] = {
        {"1 2 3 4 Tab", "choose a view"},
        {"m", "shade nodes by CPUs, load, memory or GPUs"},
        {"p", "the next partition alone, then all"},
        {"u", "list one user's jobs, or everyone's"},
        {"t", "chart the last hour, or the last day"},
        {"arrows, j k", "scroll; also PgUp, PgDn, Home, End"},
        {"r", "ask the controller now"},
        {"q", "quit"},
    };
    for (int i = first_row(pen, G_N_ELEMENTS(lines), scroll); i < (int)G_N_ELEMENTS(lines); i++) {
        pen_cell(pen, INK_BOLD, 12, lines[i][0]);
        pen_write(pen, INK_PLAIN, lines[i][1]);
        pen_newline(pen);
    }
}

/* The map may have half of the rows, and the jobs get what is left. */
static void draw_glance(struct pen *pen, const struct display *display, const Census *census)
{
    const Summary *summary = display->report->summary;
    draw_meters(pen, display->report, census);
    draw_node_states(pen, census);
    bool has_room = pen_rows(pen) >= ROWS_FOR_PARTITIONS;
    struct pen part = pen_take_rows(pen, MAX(pen_rows(pen) / 2, 2));
    draw_map(&part, display, census, NULL);
    pen->y = part.y;
    if (has_room && summary->n_partitions > 1 && !*census->partition) {
        part = pen_take_rows(pen, MIN(pen_rows(pen) / 2, GLANCE_PARTITIONS + 1));
        draw_partitions(&part, summary, NULL);
        pen->y = part.y;
    }
    if (pen_rows(pen) > 1)
        draw_jobs(pen, display->report, NULL);
}

static void draw_view(struct pen *pen, struct display *display, const Census *census)
{
    switch (display->view) {
    case VIEW_GLANCE:
        draw_glance(pen, display, census);
        break;
    case VIEW_NODES:
        draw_node_states(pen, census);
        draw_map(pen, display, census, &display->scroll);
        break;
    case VIEW_PARTITIONS:
        draw_partitions(pen, display->report->summary, &display->scroll);
        break;
    case VIEW_JOBS:
        draw_jobs(pen, display->report, &display->scroll);
        break;
    case VIEW_HELP:
        draw_help(pen, &display->scroll);
        break;
    }
}

void draw_screen(struct display *display)
{
    struct pen pen = screen_begin();
    const Census *census = report_census(display->report);
    if (pen_rows(&pen) >= ROWS_FOR_FOOTER) {
        draw_footer((struct pen){0, pen.bottom - 1, pen.right, pen.bottom}, display);
        pen.bottom--;
    }
    draw_title(&pen, display);
    display->page_rows = MAX(pen_rows(&pen) - 3, 1);
    if (census)
        draw_view(&pen, display, census);
    else
        pen_write(&pen, INK_WARNING, "The partition has gone: press p.");
    screen_show();
}
