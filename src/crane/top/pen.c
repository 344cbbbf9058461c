#define NCURSES_WIDECHAR 1

#include "crane/top/pen.h"

#include <curses.h>
#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

#include "compat/slurm/cli/print.h"
#include "util/text.h"

enum {
    ESCAPE_PATIENCE_MS = 50
};

static const struct style {
    short colour;
    attr_t attributes;
} styles[] = {
    [INK_PLAIN] = {-1, A_NORMAL},
    [INK_GOOD] = {COLOR_GREEN, A_NORMAL},
    [INK_BUSY] = {COLOR_CYAN, A_NORMAL},
    [INK_FULL] = {COLOR_BLUE, A_BOLD},
    [INK_WARNING] = {COLOR_YELLOW, A_BOLD},
    [INK_BAD] = {COLOR_RED, A_BOLD},
    [INK_FAINT] = {-1, A_DIM},
    [INK_BOLD] = {-1, A_BOLD},
    [INK_HEADING] = {-1, A_REVERSE},
};

static void mix_colours(void)
{
    const char *refusal = g_getenv("NO_COLOR");
    if ((refusal && *refusal) || !has_colors() || start_color() != OK || use_default_colors() != OK)
        return;
    for (size_t ink = 1; ink < G_N_ELEMENTS(styles); ink++)
        init_pair((short)ink, styles[ink].colour, -1);
}

void screen_open(void)
{
    (void)setlocale(LC_CTYPE, "");
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        cli_die(EXIT_FAILURE, "top needs a terminal: a program can read `crane events --json`");
    bool is_known = newterm(NULL, stdout, stdin);
    if (!is_known || !tigetstr("cup")) {
        screen_close();
        cli_die(EXIT_FAILURE, "top cannot draw on a terminal of the type \"%s\": set TERM",
                g_getenv("TERM") ?: "");
    }
    cbreak();
    noecho();
    curs_set(0);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(ESCAPE_PATIENCE_MS);
    mix_colours();
}

void screen_close(void)
{
    if (stdscr)
        endwin();
}

struct pen screen_begin(void)
{
    erase();
    return (struct pen){0, 0, COLS, LINES};
}

void screen_show(void)
{
    refresh();
}

struct pen pen_take_rows(struct pen *pen, int rows)
{
    struct pen top = {0, pen->y, pen->right, pen->y + CLAMP(rows, 0, pen_rows(pen))};
    pen->y = top.bottom;
    return top;
}

/* Format characters could turn the rest of a line around. */
static wchar_t showable(gunichar character)
{
    bool is_plain = wcwidth((wchar_t)character) >= 0 && g_unichar_isprint(character);
    return is_plain ? (wchar_t)character : L'?';
}

void pen_write(struct pen *pen, enum ink ink, const char *text)
{
    if (!pen_rows(pen))
        return;
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    g_autoptr(GString) escaped = g_string_new(NULL);
    text_append_escaped(escaped, valid);
    attr_set(styles[ink].attributes, (short)(COLOR_PAIRS ? ink : 0), NULL);
    move(pen->y, pen->x);
    for (const char *at = escaped->str; *at && pen_room(pen); at = g_utf8_next_char(at)) {
        wchar_t character = showable(g_utf8_get_char(at));
        if (wcwidth(character) > pen_room(pen))
            character = L' ';
        if (wcwidth(character) || at != escaped->str)
            addnwstr(&character, 1);
        pen->x += wcwidth(character);
    }
}

void pen_printf(struct pen *pen, enum ink ink, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    pen_write(pen, ink, text);
}

void pen_cell(struct pen *pen, enum ink ink, int width, const char *text)
{
    struct pen cell = *pen;
    int end = pen->x + abs(width) + 1;
    cell.right = MIN(end - 1, pen->right);
    pen_printf(&cell, ink, "%*s", MAX(-width, 0), text);
    pen->x = cell.x;
    pen_printf(pen, ink, "%*s", end - pen->x, "");
}

static bool has_blocks(void)
{
    return wcwidth(L'█') == 1;
}

void pen_level(struct pen *pen, enum ink ink, double level)
{
    static const char *const blocks[] = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const letters[] = {".", "_", "_", "-", "-", "=", "=", "*", "#"};
    int full = G_N_ELEMENTS(blocks) - 1;
    int step = level <= 0 ? 0 : level >= 1 ? full : CLAMP((int)lround(level * full), 1, full - 1);
    pen_write(pen, ink, (has_blocks() ? blocks : letters)[step]);
}

void pen_bar(struct pen *pen, enum ink ink, int width, double level)
{
    int filled = level > 0 ? MAX((int)(level * width), 1) : 0;
    for (int i = 0; i < width; i++)
        pen_level(pen, i < filled ? ink : INK_FAINT, i < filled);
}
