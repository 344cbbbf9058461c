/* The map of nodes. One that is at work is a block as high as its use; any other is a letter. */
#include <string.h>

#include "crane/top/views.h"
#include "util/ranges.h"

enum {
    NO_GPUS = 255,
    MAX_NAME_WIDTH = 24,
    OVERLOADED_PERCENT = 120,
};

static const struct look {
    const char *name, *letter;
    enum ink ink;
} looks[] = {
    [CAPACITY__STATE__IDLE] = {"idle", NULL, INK_GOOD},
    [CAPACITY__STATE__MIXED] = {"mixed", NULL, INK_BUSY},
    [CAPACITY__STATE__ALLOCATED] = {"allocated", NULL, INK_FULL},
    [CAPACITY__STATE__DRAINING] = {"draining", "d", INK_WARNING},
    [CAPACITY__STATE__DRAINED] = {"drained", "D", INK_WARNING},
    [CAPACITY__STATE__DOWN] = {"down", "X", INK_BAD},
    [CAPACITY__STATE__SILENT] = {"silent", "?", INK_BAD},
    [CAPACITY__STATE__ASLEEP] = {"asleep", "z", INK_FAINT},
    [CAPACITY__STATE__FUTURE] = {"future", "f", INK_FAINT},
};

struct atlas {
    const uint8_t *states, *percents;
    const GPtrArray *names;
    GArray *places; /* of the nodes to draw */
    int name_width;
};

static void draw_mark(struct pen *pen, const struct look *look, enum ink ink, double level)
{
    if (look->letter)
        pen_write(pen, ink, look->letter);
    else
        pen_level(pen, ink, level);
}

static void draw_state(struct pen *pen, const Capacity *nodes, int indent)
{
    const struct look *look = &looks[nodes->state];
    g_autofree char *text = g_strdup_printf(" %u %s  ", nodes->nodes, look->name);
    if (pen_room(pen) < (int)strlen(text) - 1 && pen->x > indent) {
        pen_newline(pen);
        pen->x = indent;
    }
    draw_mark(pen, look, look->ink, (double)nodes->state / CAPACITY__STATE__ALLOCATED);
    pen_write(pen, INK_PLAIN, text);
}

void draw_node_states(struct pen *pen, const Census *census)
{
    pen_write(pen, INK_BOLD, "Nodes   ");
    int indent = pen->x;
    if (!census->total)
        pen_write(pen, INK_FAINT, "are shown only to operators");
    for (size_t i = 0; i < MIN(census->n_by_state, G_N_ELEMENTS(looks)); i++) {
        if (census->by_state[i]->nodes)
            draw_state(pen, census->by_state[i], indent);
    }
    pen_newline(pen);
}

static uint32_t place_at(const struct atlas *atlas, size_t at)
{
    return g_array_index(atlas->places, uint32_t, at);
}

static const char *name_at(const struct atlas *atlas, size_t at)
{
    return atlas->names->pdata[place_at(atlas, at)];
}

/* Several nodes look like most of them, and take the colour of the worst. */
static void draw_nodes(struct pen *pen, const struct atlas *atlas, size_t first, size_t end)
{
    unsigned counts[G_N_ELEMENTS(looks)] = {0}, usual = 0, percents = 0;
    for (size_t at = first; at < end; at++) {
        uint32_t place = place_at(atlas, at);
        counts[MIN(atlas->states[place], G_N_ELEMENTS(looks) - 1)]++;
        percents += atlas->percents[place];
    }
    for (unsigned state = 0; state < G_N_ELEMENTS(looks); state++)
        usual = counts[state] > counts[usual] ? state : usual;
    double percent = percents / (double)(end - first);
    enum ink ink = percent > OVERLOADED_PERCENT ? INK_WARNING : looks[usual].ink;
    if (counts[CAPACITY__STATE__DRAINING] || counts[CAPACITY__STATE__DRAINED])
        ink = INK_WARNING;
    if (counts[CAPACITY__STATE__DOWN] || counts[CAPACITY__STATE__SILENT])
        ink = INK_BAD;
    draw_mark(pen, &looks[usual], ink, percent / 100);
}

static int divide_up(size_t count, size_t each)
{
    return (int)((count + each - 1) / each);
}

static size_t tiles_in_row(const struct pen *pen, const struct atlas *atlas)
{
    return MAX(pen->right / (atlas->name_width + 4), 1);
}

static void draw_tiles(struct pen *pen, const struct atlas *atlas)
{
    size_t count = atlas->places->len;
    for (size_t at = 0; at < count; at++) {
        draw_nodes(pen, atlas, at, at + 1);
        pen->x++;
        pen_cell(pen, INK_PLAIN, atlas->name_width + 1, name_at(atlas, at));
        if ((at + 1) % tiles_in_row(pen, atlas) == 0 || at + 1 == count)
            pen_newline(pen);
    }
}

/* Each row is labelled with its first node, and holds a round number of them. */
static size_t cells_in_row(const struct pen *pen, const struct atlas *atlas)
{
    int room = MAX(pen->right - atlas->name_width - 1, 1);
    return (size_t)(room < 10 ? room : room / 10 * 10);
}

static void draw_grid(struct pen *pen, const struct atlas *atlas, size_t each, int *scroll)
{
    size_t count = atlas->places->len, in_row = cells_in_row(pen, atlas) * each;
    size_t first = (size_t)first_row(pen, divide_up(count, in_row), scroll) * in_row;
    for (; first < count && pen_rows(pen); first += in_row) {
        pen_cell(pen, INK_FAINT, atlas->name_width, name_at(atlas, first));
        for (size_t at = first; at < MIN(first + in_row, count); at += each)
            draw_nodes(pen, atlas, at, MIN(at + each, count));
        pen_newline(pen);
    }
}

static void choose_places(struct atlas *atlas, const Census *census, bool needs_gpus)
{
    for (uint32_t place = 0; place < atlas->names->len; place++) {
        if ((*census->partition && !ranges_contain(RANGES(census, nodes), place)) ||
            (needs_gpus && atlas->percents[place] == NO_GPUS))
            continue;
        g_array_append_val(atlas->places, place);
        int width = (int)strnlen(atlas->names->pdata[place], MAX_NAME_WIDTH);
        atlas->name_width = MAX(atlas->name_width, width);
    }
}

static void draw_heading(struct pen *pen, enum shading shading, size_t each)
{
    static const char *const titles[SHADING_COUNT] = {"allocated CPUs", "load", "allocated memory",
                                                      "allocated GPUs"};
    pen_printf(pen, INK_HEADING, "NODES by %s", titles[shading]);
    if (each > 1)
        pen_printf(pen, INK_HEADING, ", %zu to a cell", each);
    pen_cell(pen, INK_HEADING, pen_room(pen), "");
    pen_newline(pen);
}

void draw_map(struct pen *pen, const struct display *display, const Census *census, int *scroll)
{
    const NodeMap *map = display->report->summary->map;
    const GPtrArray *names = display->report->names;
    if (!names || names->len != map->states.len || pen_rows(pen) < 2)
        return;
    const ProtobufCBinaryData *shades[SHADING_COUNT] = {&map->cpu_percents, &map->load_percents,
                                                        &map->memory_percents, &map->gpu_percents};
    g_autoptr(GArray) places = g_array_new(false, false, sizeof(uint32_t));
    struct atlas atlas = {map->states.data, shades[display->shading]->data, names, places, 0};
    choose_places(&atlas, census, display->shading == SHADE_GPUS);
    size_t rows = (size_t)pen_rows(pen) - 1;
    size_t each = scroll ? 1 : MAX(divide_up(places->len, cells_in_row(pen, &atlas) * rows), 1);
    draw_heading(pen, display->shading, each);
    if (!places->len) {
        pen_write(pen, INK_FAINT, "No node has any.");
        pen_newline(pen);
    } else if (places->len <= tiles_in_row(pen, &atlas) * rows) {
        draw_tiles(pen, &atlas);
    } else {
        draw_grid(pen, &atlas, each, scroll);
    }
}
