/* The tables of partitions and of jobs. A narrow screen loses the columns that matter least. */
#include <inttypes.h>
#include <string.h>

#include "compat/slurm/syntax/duration.h"
#include "compat/slurm/view/states.h"
#include "crane/top/views.h"
#include "util/ranges.h"

enum {
    MAX_COLUMNS = 8
};

struct column {
    const char *title;
    int most_width; /* negative: at the right */
    int rank;       /* the highest is left out first */
};

struct table {
    const struct column *columns; /* MAX_COLUMNS of them */
    Arena *arena;
    GPtrArray *rows; /* each is MAX_COLUMNS texts */
    int widths[MAX_COLUMNS];
};

static int total_width(const struct table *table)
{
    int total = 0;
    for (size_t i = 0; i < MAX_COLUMNS; i++)
        total += table->widths[i] ? table->widths[i] + 1 : 0;
    return total;
}

static void fit_columns(struct table *table, int room)
{
    for (size_t i = 0; i < MAX_COLUMNS; i++) {
        const struct column *column = &table->columns[i];
        int width = (int)strlen(column->title);
        for (guint row = 0; row < table->rows->len; row++)
            width = MAX(width, (int)strlen(((char **)table->rows->pdata[row])[i]));
        table->widths[i] = MIN(width + 1, ABS(column->most_width));
    }
    for (int rank = MAX_COLUMNS; rank && total_width(table) > room + 1; rank--) {
        for (size_t i = 0; i < MAX_COLUMNS; i++)
            table->widths[i] = table->columns[i].rank == rank ? 0 : table->widths[i];
    }
}

/* The last column takes what room is left. */
static void draw_row(struct pen *pen, const struct table *table, const char *const *texts)
{
    enum ink ink = texts ? INK_PLAIN : INK_HEADING;
    for (size_t i = 0; i < MAX_COLUMNS; i++) {
        const struct column *column = &table->columns[i];
        int width = column->most_width < 0                     ? -table->widths[i]
                    : i + 1 == MAX_COLUMNS && table->widths[i] ? pen_room(pen)
                                                               : table->widths[i];
        if (width)
            pen_cell(pen, ink, width, texts ? texts[i] : column->title);
    }
    pen_cell(pen, ink, pen_room(pen), "");
    pen_newline(pen);
}

static void draw_table(struct pen *pen, struct table *table, int *scroll)
{
    fit_columns(table, pen->right);
    draw_row(pen, table, NULL);
    for (int row = first_row(pen, (int)table->rows->len, scroll);
         row < (int)table->rows->len && pen_rows(pen); row++)
        draw_row(pen, table, table->rows->pdata[row]);
}

static void add_row(struct table *table, const char *const texts[MAX_COLUMNS])
{
    g_ptr_array_add(table->rows, arena_memdup(table->arena, texts, MAX_COLUMNS * sizeof *texts));
}

static const char *number(Arena *arena, uint64_t value)
{
    return arena_printf(arena, "%" PRIu64, value);
}

static const char *share(Arena *arena, uint64_t used, uint64_t total)
{
    return total ? arena_printf(arena, "%" PRIu64 "/%" PRIu64, used, total) : "-";
}

static void add_partition(struct table *table, const Census *census)
{
    static const Capacity unknown = CAPACITY__INIT;
    const Capacity *total = census->total ?: &unknown;
    Arena *arena = table->arena;
    uint32_t idle = census->n_by_state ? census->by_state[CAPACITY__STATE__IDLE]->nodes : 0;
    const char *memory =
        total->memory_mib
            ? arena_printf(arena, "%" PRIu64 "%%", total->used_memory_mib * 100 / total->memory_mib)
            : "-";
    add_row(table, (const char *[]){census->partition, census->is_up ? "up" : "closed",
                                    share(arena, idle, total->nodes),
                                    share(arena, total->used_cpus, total->cpus), memory,
                                    share(arena, total->used_gpus, total->gpus),
                                    number(arena, census->jobs->running),
                                    number(arena, census->jobs->pending - census->jobs->held)});
}

void draw_partitions(struct pen *pen, const Summary *summary, int *scroll)
{
    static const struct column columns[MAX_COLUMNS] = {
        {"PARTITION", 20, 0}, {"STATE", 6, 4},  {"IDLE NODES", -15, 5}, {"CPUS", -19, 1},
        {"MEMORY", -7, 6},    {"GPUS", -15, 3}, {"RUNNING", -10, 2},    {"PENDING", -10, 0},
    };
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    struct table table = {columns, arena, .rows = rows};
    for (size_t i = 0; i < summary->n_partitions; i++)
        add_partition(&table, summary->partitions[i]);
    draw_table(pen, &table, scroll);
    if (summary->hides_partitions)
        pen_write(pen, INK_FAINT, "Partitions are shown only to operators.");
}

static const char *job_id(Arena *arena, const JobRow *row)
{
    g_autoptr(GString) tasks = g_string_new(NULL);
    ranges_format(RANGES(row, pending_tasks), tasks);
    if (tasks->len)
        return arena_printf(arena, "%u_[%s]", row->array_id, tasks->str);
    if (row->array_id)
        return arena_printf(arena, "%u_%u", row->array_id, row->task);
    if (row->components)
        return arena_printf(arena, "%u+%u", row->id - row->component, row->component);
    return number(arena, row->id);
}

static void add_job(struct table *table, const struct report *report, const JobRow *row)
{
    Arena *arena = table->arena;
    g_autoptr(GString) time = g_string_new(NULL);
    g_autoptr(GString) place = g_string_new(row->nodes);
    slurm_duration_format_short(row->run_time, time);
    if (!place->len)
        slurm_append_reason(place, row);
    add_row(table, (const char *[]){job_id(arena, row),
                                    g_hash_table_lookup(report->users, GUINT_TO_POINTER(row->uid)),
                                    row->partition, row->name, slurm_job_state_code(row),
                                    arena_strdup(arena, time->str), number(arena, row->cpus),
                                    arena_strdup(arena, place->str)});
}

void draw_jobs(struct pen *pen, const struct report *report, int *scroll)
{
    static const struct column columns[MAX_COLUMNS] = {
        {"JOB", 16, 0}, {"USER", 10, 2},  {"PARTITION", 10, 6}, {"NAME", 18, 1},
        {"ST", 2, 0},   {"TIME", -11, 4}, {"CPUS", -7, 5},      {"NODES/REASON", 12, 3},
    };
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    struct table table = {columns, arena, .rows = rows};
    for (guint i = 0; i < report->jobs->len && (scroll || (int)i < pen_rows(pen)); i++)
        add_job(&table, report, report->jobs->pdata[i]);
    draw_table(pen, &table, scroll);
    if (!rows->len)
        pen_write(pen, INK_FAINT, "No job runs or waits.");
}
