/* Saying what of a configuration is not honoured: to a daemon's log, or to a check. */
#include <string.h>

#include "compat/slurm/conf/advice.h"
#include "compat/slurm/conf/load.h"

static char *placed(Arena *arena, struct conf_place place, const char *text)
{
    g_autofree char *line = conf_place_text(place, text);
    return arena_strdup(arena, line);
}

void conf_warn(struct conf_load *load, struct conf_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    arena_append(load->arena, load, warnings, placed(load->arena, place, text));
    if (load->check)
        arena_append(load->arena, load->check, findings,
                     ((struct conf_finding){place, .advice = arena_strdup(load->arena, text)}));
}

void conf_report(struct conf_load *load, struct conf_finding finding)
{
    Arena *arena = load->arena;
    finding.stops = finding.stops && finding.support == CONF_UNSUPPORTED;
    if (load->check)
        arena_append(arena, load->check, findings, finding);
    if (finding.support == CONF_HONOURED)
        return;
    g_autofree char *text = g_strdup_printf(
        "%s%s%s is not %s", finding.key, *finding.word ? "=" : "", finding.word,
        finding.support == CONF_NEEDLESS ? "needed" : "supported, and has no effect");
    if (finding.support == CONF_NEEDLESS)
        arena_append(arena, load, notes, placed(arena, finding.place, text));
    else
        arena_append(arena, load, warnings, placed(arena, finding.place, text));
    if (finding.stops)
        arena_append(arena, load, stops, finding);
}

bool conf_refuse_stops(const struct conf_load *load, GError **error)
{
    if (load->site->personal)
        return true;
    for (const struct conf_finding *stop = load->stops; stop < load->stops + load->n_stops; stop++)
        conf_set_failure(error, stop->place, "%s%s%s is not supported, and protects something: %s",
                         stop->key, *stop->word ? "=" : "", stop->word, stop->advice);
    return !load->n_stops;
}

static void report(struct conf_load *load, const struct conf_value *value,
                   enum conf_support support, struct conf_word word)
{
    if (support == CONF_HONOURED && !load->check)
        return;
    struct conf_advice advice = conf_advise(load->arena, value->key, word, support);
    conf_report(load, (struct conf_finding){value->place, value->key->name,
                                            arena_strndup(load->arena, word.text, word.length),
                                            support, advice.protects, advice.text});
}

/* Only a check hears of these. */
static void report_idle(struct conf_load *load, const struct conf_value *value, const char *cause)
{
    if (load->check)
        arena_append(load->arena, load->check, findings,
                     ((struct conf_finding){value->place, value->key->name, "", CONF_NEEDLESS,
                                            .advice = cause}));
}

/* A default that turns a missing feature off is no loss. */
static void report_default(struct conf_load *load, const struct conf_value *value)
{
    const struct conf_key *key = value->key;
    struct conf_word word = {value->text, strlen(value->text)};
    if ((key->words && word.length ? conf_word_support(key, word) : key->support) == CONF_HONOURED)
        report(load, value, CONF_HONOURED, (struct conf_word){"", 0});
    else
        report_idle(load, value, "it is set to its default, and may stay");
}

static void report_value(struct conf_load *load, const struct conf_value *value)
{
    struct conf_word word = {"", 0};
    if (conf_value_is_default(value))
        report_default(load, value);
    else if (!value->key->words || conf_value_support(value) == CONF_HONOURED)
        report(load, value, conf_value_support(value), word);
    else
        for (const char *at = value->text; conf_word_next(&at, &word);)
            report(load, value, conf_word_support(value->key, word), word);
}

static void report_replaced(struct conf_load *load, const struct conf_value *value,
                            const struct conf_value *latest)
{
    const char *text = arena_printf(load->arena, "%s is replaced at %s:%u", value->key->name,
                                    latest->place.file, latest->place.line);
    arena_append(load->arena, load, warnings, placed(load->arena, value->place, text));
    report_idle(load, value, text);
}

void conf_report_support(struct conf_load *load, const struct conf_file *file)
{
    for (const struct conf_line *line = file->lines; line < file->lines + file->n_lines; line++) {
        const struct conf_key *key = line->values->key;
        const struct conf_value *latest = conf_given(file->latest, key->name);
        if (!key->repeats && latest != line->values)
            report_replaced(load, line->values, latest);
        else
            for (size_t i = 0; i < line->n_values; i++)
                report_value(load, &line->values[i]);
    }
}
