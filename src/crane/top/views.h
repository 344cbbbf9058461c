/* What crane top draws. */
#pragma once

#include "crane/top/pen.h"
#include "crane/top/scout.h"

enum view {
    VIEW_GLANCE,
    VIEW_NODES,
    VIEW_PARTITIONS,
    VIEW_JOBS,
    VIEW_HELP,
};

enum shading {
    SHADE_CPUS,
    SHADE_LOAD,
    SHADE_MEMORY,
    SHADE_GPUS,
    SHADING_COUNT,
};

struct display {
    const struct report *report; /* the last that had a summary */
    const char *problem;         /* why it is not up to date, or NULL */
    enum view view;
    enum shading shading;
    int scroll;    /* rows; drawing brings it within bounds */
    int page_rows; /* that were last scrolled through */
};

void draw_screen(struct display *display);

/* These leave the pen on the row below what they drew. With no `scroll`, the map is shrunk to fit,
 * and a table is cut. */
void draw_meters(struct pen *pen, const struct report *report, const Census *census);
void draw_map(struct pen *pen, const struct display *display, const Census *census, int *scroll);
void draw_partitions(struct pen *pen, const Summary *summary, int *scroll);
void draw_jobs(struct pen *pen, const struct report *report, int *scroll);

/* The nodes' counts by state, which are the map's key too. */
void draw_node_states(struct pen *pen, const Census *census);

/* The first of so many rows to draw. */
static inline int first_row(const struct pen *pen, int rows, int *scroll)
{
    return scroll ? *scroll = CLAMP(*scroll, 0, MAX(rows - pen_rows(pen), 0)) : 0;
}
