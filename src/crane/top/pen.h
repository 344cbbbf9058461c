/* Writing on the screen. Whatever does not fit is cut, and any text may be given: control
 * characters are escaped, and what the terminal cannot show becomes "?". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum ink {
    INK_PLAIN,
    INK_GOOD,
    INK_BUSY,
    INK_FULL,
    INK_WARNING,
    INK_BAD,
    INK_FAINT,
    INK_BOLD,
    INK_HEADING,
};

/* The part of the screen that is still to be written: from (x, y) to the right, and below. */
struct pen {
    int x, y;
    int right, bottom; /* the first column and row that are outside */
};

/* Takes over the terminal, or says why it cannot and exits. */
void screen_open(void);
void screen_close(void);
struct pen screen_begin(void);
void screen_show(void);

static inline int pen_room(const struct pen *pen)
{
    return MAX(pen->right - pen->x, 0);
}

static inline int pen_rows(const struct pen *pen)
{
    return MAX(pen->bottom - pen->y, 0);
}

static inline void pen_newline(struct pen *pen)
{
    pen->x = 0;
    pen->y++;
}

/* Splits off so many rows from the top. */
struct pen pen_take_rows(struct pen *pen, int rows);

void pen_write(struct pen *pen, enum ink ink, const char *text);
G_GNUC_PRINTF(3, 4) void pen_printf(struct pen *pen, enum ink ink, const char *format, ...);

/* Fills so many columns and one more, with the text at the left or, if `width` is negative, at the
 * right. */
void pen_cell(struct pen *pen, enum ink ink, int width, const char *text);

/* One column that is as full as this, from 0 to 1. */
void pen_level(struct pen *pen, enum ink ink, double level);
void pen_bar(struct pen *pen, enum ink ink, int width, double level);
