#include "compat/slurm/conf/matrix.h"

#include <string.h>

#include "compat/slurm/conf/refusal.h"
#include "model/classes.h"
#include "util/input.h"

#define NAME_CHARACTERS G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-.+"

struct table {
    Arena *arena;
    CoschedulingPolicy *matrix; /* NULL until the heading has been read */
    struct conf_place place;
    GError **error;
};

bool matrix_parse_slowdown(const char *text, uint32_t *slowdown)
{
    char *end;
    double factor = g_ascii_strtod(text, &end);
    if (*end || !(factor >= 0.1 && factor <= 10))
        return false;
    *slowdown = (uint32_t)(factor * NO_SLOWDOWN + 0.5);
    return true;
}

/* A cell that is empty between commas is left out, and so makes its row too short. */
static GPtrArray *split_cells(char *line)
{
    GPtrArray *cells = g_ptr_array_new();
    line[strcspn(line, "#")] = '\0';
    for (char *cell; (cell = strsep(&line, " \t\r,;\""));) {
        if (*cell)
            g_ptr_array_add(cells, cell);
    }
    return cells;
}

static bool add_class(struct table *table, char *name)
{
    if (name[strspn(name, NAME_CHARACTERS)] || strlen(name) > MATRIX_MAX_NAME_BYTES)
        return conf_fail(table->error, table->place,
                         "a class's name is up to %d letters, digits and characters of _-.+",
                         MATRIX_MAX_NAME_BYTES);
    if (classes_find(table->matrix, name) != NO_CLASS)
        return conf_fail(table->error, table->place, "%s has two columns", name);
    JobClass *row = arena_message(table->arena, &job_class__descriptor);
    row->name = name;
    arena_append(table->arena, table->matrix, classes, row);
    return true;
}

/* The cell in the corner may be left out. */
static bool read_heading(struct table *table, char **cells, size_t count)
{
    size_t first = g_ascii_strcasecmp(cells[0], "alone") == 0 ? 1 : 2;
    if (count <= first || g_ascii_strcasecmp(cells[first - 1], "alone") != 0)
        return conf_fail(table->error, table->place,
                         "the heading must be \"class alone\", and then the classes");
    if (count - first > MAX_JOB_CLASSES)
        return conf_fail(table->error, table->place, "there are more than %d classes",
                         MAX_JOB_CLASSES);
    table->matrix = arena_message(table->arena, &coscheduling_policy__descriptor);
    for (size_t i = first; i < count; i++) {
        if (!add_class(table, cells[i]))
            return false;
    }
    return true;
}

static bool read_cells(struct table *table, JobClass *row, char **cells)
{
    if (!matrix_parse_slowdown(cells[0], &row->alone))
        return conf_fail(table->error, table->place, "%s alone is not " MATRIX_SLOWDOWNS,
                         row->name);
    for (size_t i = 0; i < table->matrix->n_classes; i++) {
        uint32_t slowdown = 0;
        if (!g_str_equal(cells[i + 1], "-") && !matrix_parse_slowdown(cells[i + 1], &slowdown))
            return conf_fail(table->error, table->place,
                             "%s beside %s is neither - nor " MATRIX_SLOWDOWNS, row->name,
                             table->matrix->classes[i]->name);
        arena_append(table->arena, row, beside, slowdown);
    }
    return true;
}

static bool read_row(struct table *table, char **cells, size_t count)
{
    int index = classes_find(table->matrix, cells[0]);
    if (index == NO_CLASS)
        return conf_fail(table->error, table->place, "this row's class is not in the heading");
    JobClass *row = table->matrix->classes[index];
    if (row->alone)
        return conf_fail(table->error, table->place, "%s has two rows", row->name);
    if (count != table->matrix->n_classes + 2)
        return conf_fail(table->error, table->place, "%s has %zu slow-downs, and needs %zu",
                         row->name, count - 1, table->matrix->n_classes + 1);
    return read_cells(table, row, cells + 1);
}

static bool check_whole(struct table *table)
{
    table->place.line = 0;
    if (!table->matrix)
        return conf_fail(table->error, table->place, "it has no classes");
    for (size_t i = 0; i < table->matrix->n_classes; i++) {
        if (!table->matrix->classes[i]->alone)
            return conf_fail(table->error, table->place, "%s has no row",
                             table->matrix->classes[i]->name);
    }
    return true;
}

CoschedulingPolicy *matrix_parse(Arena *arena, const char *path, const char *text, size_t length,
                                 GError **error)
{
    struct table table = {arena, .place.file = path, .error = error};
    if (memchr(text, '\0', length)) {
        conf_set_failure(error, table.place, "it is not plain text: save it as UTF-8");
        return NULL;
    }
    char *rest = arena_strndup(arena, text, length);
    rest += g_str_has_prefix(rest, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        g_autoptr(GPtrArray) cells = split_cells(line);
        table.place.line++;
        if (cells->len &&
            !(table.matrix ? read_row : read_heading)(&table, (char **)cells->pdata, cells->len))
            return NULL;
    }
    return check_whole(&table) ? table.matrix : NULL;
}
