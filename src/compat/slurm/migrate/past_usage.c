/* The amounts in a line of Slurm's sacct. */
#include <string.h>

#include "compat/slurm/migrate/past_job.h"
#include "compat/slurm/syntax/duration.h"
#include "model/tres.h"
#include "util/hostlist.h"

/* A number with no unit is in bytes, or is a count. */
static uint64_t read_amount(const char *text)
{
    static const char units[] = "KMGTP";
    char *end;
    double amount = g_ascii_strtod(text, &end);
    const char *unit = *end ? strchr(units, *end) : NULL;
    for (const char *at = units; unit && at <= unit; at++)
        amount *= 1024;
    return amount > 0 && amount < 0x1p63 ? (uint64_t)amount : 0;
}

/* "01:02.345" or "1-02:03:04", in microseconds. */
static uint64_t read_cpu_time(Arena *arena, const char *text)
{
    const char *fraction = strchrnul(text, '.');
    uint32_t seconds = 0;
    slurm_duration_parse(arena_strndup(arena, text, fraction - text), &seconds);
    return (uint64_t)seconds * G_USEC_PER_SEC +
           (*fraction ? g_ascii_strtoull(fraction + 1, NULL, 10) * 1000 : 0);
}

TresList *past_read_tres(Arena *arena, const char *text)
{
    TresList *list = arena_message(arena, &tres_list__descriptor);
    for (char *rest = arena_strdup(arena, text), *item; (item = strsep(&rest, ","));) {
        Tres *tres = arena_message(arena, &tres__descriptor);
        tres->name = strsep(&item, "=");
        tres->count = item ? read_amount(item) : 0;
        if (g_str_equal(tres->name, TRES_MEMORY))
            tres->count >>= 20;
        if (tres->count)
            arena_append(arena, list, items, tres);
    }
    return list;
}

/* "gres/gpu" counts the typed ones too. */
static uint64_t count_untyped(const TresList *list, const Tres *whole)
{
    uint64_t count = whole->count;
    for (size_t i = 0; i < list->n_items; i++) {
        const char *name = list->items[i]->name;
        if (g_str_has_prefix(name, whole->name) && name[strlen(whole->name)] == ':')
            count -= MIN(count, list->items[i]->count);
    }
    return count;
}

static void add_grants(Arena *arena, Share *share, const TresList *list)
{
    for (size_t i = 0; i < list->n_items; i++) {
        if (!g_str_has_prefix(list->items[i]->name, TRES_GRES))
            continue;
        GresGrant *grant = arena_message(arena, &gres_grant__descriptor);
        char *rest = arena_strdup(arena, list->items[i]->name + strlen(TRES_GRES));
        grant->name = strsep(&rest, ":");
        grant->type = rest ? rest : "";
        grant->count = count_untyped(list, list->items[i]);
        if (grant->count)
            arena_append(arena, share, gres, grant);
    }
}

static bool keep_first(const char *name, void *first)
{
    g_string_assign(first, name);
    return false;
}

Allocation *past_read_allocation(Arena *arena, const struct table_row *line)
{
    Allocation *allocation = arena_message(arena, &allocation__descriptor);
    Share *share = arena_message(arena, &share__descriptor);
    const TresList *tres = past_read_tres(arena, cell(line, "AllocTRES"));
    g_autoptr(GString) first = g_string_new(NULL);
    allocation->nodes = strchr(cell(line, "NodeList"), ' ') ? "" : cell(line, "NodeList");
    hostlist_foreach(allocation->nodes, keep_first, first, NULL);
    allocation->batch_node = share->nodes = arena_strdup(arena, first->str);
    allocation->node_count = (uint32_t)cell_number(line, "NNodes");
    allocation->cpus = share->cpus = (uint32_t)cell_number(line, "AllocCPUS");
    share->tasks = (uint32_t)cell_number(line, "NTasks");
    share->memory_mib = tres_count(tres, TRES_MEMORY);
    add_grants(arena, share, tres);
    arena_append(arena, allocation, shares, share);
    if (allocation->node_count > 1) /* or else the one share would stand for each node */
        arena_append(arena, allocation, shares, arena_message(arena, &share__descriptor));
    return allocation;
}

/* NULL if the list in that column lacks the name. */
static char *item_of(Arena *arena, const struct table_row *line, const char *column,
                     const char *name)
{
    for (const char *at = cell(line, column); *at; at += *at == ',') {
        const char *end = strchrnul(at, ',');
        if (g_str_has_prefix(at, name) && at[strlen(name)] == '=')
            return arena_strndup(arena, at + strlen(name) + 1, end - at - strlen(name) - 1);
        at = end;
    }
    return NULL;
}

static const struct measure {
    const char *column, *name;
    unsigned shift;
} measures[] = {
    [TALLY__MEASURE__CPU_US] = {"TRESUsageIn", "cpu", 0},
    [TALLY__MEASURE__RSS_KIB] = {"TRESUsageIn", "mem", 10},
    [TALLY__MEASURE__MAJOR_FAULTS] = {"TRESUsageIn", "pages", 0},
    [TALLY__MEASURE__READ_BYTES] = {"TRESUsageIn", "fs/disk", 0},
    [TALLY__MEASURE__WRITTEN_BYTES] = {"TRESUsageOut", "fs/disk", 0},
};

static char *statistic(Arena *arena, const struct table_row *line, const struct measure *measure,
                       const char *first, const char *second)
{
    char column[32];
    g_snprintf(column, sizeof column, "%s%s%s", measure->column, first, second);
    char *text = item_of(arena, line, column, measure->name);
    return text ? text : "";
}

static uint64_t amount_of(Arena *arena, const struct measure *measure, const char *text)
{
    return strchr(text, ':') ? read_cpu_time(arena, text) : read_amount(text) >> measure->shift;
}

static Tally__Extreme *read_extreme(Arena *arena, const struct table_row *line,
                                    const struct measure *measure, const char *which)
{
    Tally__Extreme *extreme = arena_message(arena, &tally__extreme__descriptor);
    extreme->value = amount_of(arena, measure, statistic(arena, line, measure, which, ""));
    extreme->node = statistic(arena, line, measure, which, "Node");
    extreme->rank = (uint32_t)read_amount(statistic(arena, line, measure, which, "Task"));
    return extreme;
}

static void add_tallies(Arena *arena, const struct table_row *line, Outcome *outcome)
{
    uint64_t *const wholes[] = {NULL, &outcome->max_rss_kib, &outcome->major_faults,
                                &outcome->read_bytes, &outcome->written_bytes};
    for (size_t i = 0; i < G_N_ELEMENTS(measures); i++) {
        const char *total = statistic(arena, line, &measures[i], "Tot", "");
        if (!*total)
            continue;
        Tally *tally = arena_message(arena, &tally__descriptor);
        tally->measure = (Tally__Measure)i;
        tally->tasks = (uint32_t)cell_number(line, "NTasks");
        tally->total = amount_of(arena, &measures[i], total);
        tally->most = read_extreme(arena, line, &measures[i], "Max");
        tally->least = read_extreme(arena, line, &measures[i], "Min");
        if (wholes[i])
            *wholes[i] = i == TALLY__MEASURE__RSS_KIB ? tally->most->value : tally->total;
        arena_append(arena, outcome, tallies, tally);
    }
    outcome->unmeasured = !outcome->n_tallies;
}

Outcome *past_read_outcome(Arena *arena, const struct table_row *line, const char *status_column)
{
    Outcome *outcome = arena_message(arena, &outcome__descriptor);
    const char *signal = strchr(cell(line, status_column), ':');
    outcome->exit_code = (uint32_t)cell_number(line, status_column);
    outcome->signal = signal ? (uint32_t)read_amount(signal + 1) : 0;
    outcome->out_of_memory = past_read_state(cell(line, "State")) == JOB_STATE__OUT_OF_MEMORY;
    outcome->end_time = cell_number(line, "End");
    outcome->energy_joules = read_amount(cell(line, "ConsumedEnergyRaw"));
    uint64_t user = read_cpu_time(arena, cell(line, "UserCPU"));
    uint64_t system = read_cpu_time(arena, cell(line, "SystemCPU"));
    uint64_t total = read_cpu_time(arena, cell(line, "TotalCPU"));
    /* Each was cut short by itself, so the total may be a little more than the sum. */
    uint64_t lost = total - MIN(total, user + system);
    outcome->user_cpu_us = user + lost / 2;
    outcome->system_cpu_us = system + lost / 2;
    add_tallies(arena, line, outcome);
    return outcome;
}
