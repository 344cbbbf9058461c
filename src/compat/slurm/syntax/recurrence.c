#include "compat/slurm/syntax/recurrence.h"

#include <string.h>

#include "compat/slurm/syntax/number.h"
#include "util/error.h"

enum {
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY,
    FIELDS
};

static const struct field {
    const char *name;
    uint64_t least, most;
    const char *words; /* of three letters each, from the least on */
} fields[FIELDS] = {
    {"minute", 0, 59, ""},
    {"hour", 0, 23, ""},
    {"day of the month", 1, 31, ""},
    {"month", 1, 12, "janfebmaraprmayjunjulaugsepoctnovdec"},
    {"day of the week", 0, 7, "sunmontuewedthufrisat"},
};

static const char *const shortcuts[][2] = {
    {"@yearly", "0 0 1 1 *"},    {"@annually", "0 0 1 1 *"},   {"@monthly", "0 0 1 * *"},
    {"@weekly", "0 0 * * 0"},    {"@daily", "0 0 * * *"},      {"@midnight", "0 0 * * *"},
    {"@hourly", "0 0-23 * * *"}, {"@elevenses", "0 11 * * *"}, {"@fika", "0 15 * * *"},
    {"@teatime", "0 16 * * *"},
};

static bool scan_value(const char **at, const struct field *field, uint64_t *value)
{
    for (size_t i = 0; field->words[3 * i]; i++) {
        if (!g_ascii_strncasecmp(*at, field->words + 3 * i, 3)) {
            *at += 3;
            *value = field->least + i;
            return true;
        }
    }
    return slurm_number_scan(at, field->most, value) && *value >= field->least;
}

static bool scan_range(const char **at, const struct field *field, uint64_t *set)
{
    uint64_t first = field->least, last = field->most, step = 1;
    if (!slurm_skip(at, "*")) {
        if (!scan_value(at, field, &first))
            return false;
        last = **at == '/' ? last : first;
        if (slurm_skip(at, "-") && !scan_value(at, field, &last))
            return false;
    }
    if (last < first || (slurm_skip(at, "/") && (!slurm_number_scan(at, 64, &step) || !step)))
        return false;
    for (uint64_t value = first; value <= last; value += step)
        *set |= UINT64_C(1) << value;
    return true;
}

static bool ends_word(const char *at)
{
    return !*at || *at == ' ' || *at == '\t';
}

static bool scan_field(const char **at, const struct field *field, uint64_t *set)
{
    do {
        if (!scan_range(at, field, set))
            return false;
    } while (slurm_skip(at, ","));
    return ends_word(*at);
}

static bool has_a_day(const Recurrence *rule)
{
    static const uint8_t lengths[] = {0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    for (unsigned month = 1; month < G_N_ELEMENTS(lengths); month++) {
        if ((rule->months >> month & 1) && g_bit_nth_lsf(rule->days, -1) <= lengths[month])
            return true;
    }
    return rule->either_day;
}

static bool scan_fields(Arena *arena, const char **at, Recurrence *rule, GError **error)
{
    const char *start = *at;
    uint64_t sets[FIELDS] = {0};
    bool is_star[FIELDS];
    for (size_t i = 0; i < FIELDS; i++) {
        slurm_skip_blanks(at);
        is_star[i] = **at == '*' && ends_word(*at + 1);
        if (!scan_field(at, &fields[i], &sets[i]))
            return fail(error, "the %s is not valid", fields[i].name);
    }
    rule->text = arena_strndup(arena, start, *at - start);
    rule->minutes = sets[MINUTE];
    rule->hours = (uint32_t)sets[HOUR];
    rule->days = (uint32_t)sets[DAY];
    rule->months = (uint32_t)sets[MONTH];
    rule->weekdays = (sets[WEEKDAY] | sets[WEEKDAY] >> 7) & 0x7f;
    rule->either_day = !is_star[DAY] && !is_star[WEEKDAY];
    return has_a_day(rule) || fail(error, "those months have no such day");
}

static bool scan_shortcut(Arena *arena, const char **at, Recurrence *rule, GError **error)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shortcuts); i++) {
        const char *end = *at, *meaning = shortcuts[i][1];
        if (slurm_skip(&end, shortcuts[i][0]) && ends_word(end)) {
            *at = end;
            return scan_fields(arena, &meaning, rule, error);
        }
    }
    return fail(error, "there is no time called %.*s", (int)strcspn(*at, " \t"), *at);
}

Recurrence *slurm_recurrence_scan(Arena *arena, const char **at, GError **error)
{
    Recurrence *rule = arena_message(arena, &recurrence__descriptor);
    if (!(**at == '@' ? scan_shortcut : scan_fields)(arena, at, rule, error))
        return NULL;
    slurm_skip_blanks(at);
    return rule;
}
