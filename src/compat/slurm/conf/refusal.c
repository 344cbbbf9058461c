#include "compat/slurm/conf/refusal.h"

#include <stdio.h>
#include <string.h>

#include "compat/slurm/conf/conf.h"
#include "util/text.h"

#define FATAL "fatal: "

typedef struct {
    char *lines;  /* Slurm's */
    char *places; /* a line for each fault, with its file and line */
} ConfRefusalPrivate;

static void conf_refusal_private_init(ConfRefusalPrivate *private)
{
    *private = (ConfRefusalPrivate){0};
}

static void conf_refusal_private_copy(const ConfRefusalPrivate *from, ConfRefusalPrivate *to)
{
    to->lines = g_strdup(from->lines);
    to->places = g_strdup(from->places);
}

static void conf_refusal_private_clear(ConfRefusalPrivate *private)
{
    g_free(private->lines);
    g_free(private->places);
}

GQuark conf_refusal_quark(void);
G_DEFINE_EXTENDED_ERROR(ConfRefusal, conf_refusal)

char *conf_place_text(struct conf_place place, const char *text)
{
    GString *out = g_string_new(NULL);
    text_append_escaped(out, place.file);
    if (place.line)
        g_string_append_printf(out, ":%u", place.line);
    g_string_append(out, ": ");
    text_append_escaped(out, text);
    return g_string_free(out, FALSE);
}

/* The first line, without the severity or the function's name that may start it. */
static char *summarise(const char *lines)
{
    if (g_str_has_prefix(lines, FATAL))
        lines += strlen(FATAL);
    size_t name = strspn(lines, "abcdefghijklmnopqrstuvwxyz_");
    if (g_str_has_prefix(lines + name, ": "))
        lines += name + 2;
    return g_strndup(lines, strcspn(lines, "\n"));
}

static void append_line(char **text, const char *line)
{
    g_autofree char *earlier = *text;
    *text = earlier ? g_strconcat(earlier, "\n", line, NULL) : g_strdup(line);
}

static void add_lines(GError **error, const char *message, const char *lines)
{
    if (!error)
        return;
    if (!*error)
        *error = g_error_new_literal(conf_refusal_quark(), 0, message);
    ConfRefusalPrivate *private = conf_refusal_get_private(*error);
    append_line(&private->lines, lines);
    append_line(&private->places, message);
}

void conf_set_refusal(GError **error, struct conf_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *lines = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *summary = summarise(lines);
    g_autofree char *message = conf_place_text(place, summary);
    add_lines(error, message, lines);
}

void conf_set_failure(GError **error, struct conf_place place, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    g_autofree char *message = conf_place_text(place, text);
    add_lines(error, message, message);
}

void conf_add_hint(GError **error, const char *hint)
{
    if (!error || !*error || !hint)
        return;
    ConfRefusalPrivate *private = conf_refusal_get_private(*error);
    g_autofree char *earlier = private->places;
    private->places = g_strconcat(earlier, ": ", hint, NULL);
}

static const char *places_of(const GError *error)
{
    return error->domain == conf_refusal_quark() ? conf_refusal_get_private(error)->places
                                                 : error->message;
}

void conf_add_fault(GError **faults, const GError *error)
{
    if (error)
        add_lines(faults, places_of(error), error->message);
}

char **conf_fault_lines(const GError *error)
{
    g_auto(GStrv) lines = g_strsplit(error ? places_of(error) : "", "\n", -1);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GStrvBuilder) distinct = g_strv_builder_new();
    for (char **line = lines; *line; line++) {
        if (g_hash_table_add(seen, *line))
            g_strv_builder_add(distinct, *line);
    }
    return g_strv_builder_end(distinct);
}

static void print_line(const char *program, const char *line)
{
    g_autoptr(GString) out = g_string_new(NULL);
    if (*line)
        g_string_printf(out, "%s: %s", program, g_str_has_prefix(line, FATAL) ? "" : "error: ");
    text_append_escaped(out, line);
    fprintf(stderr, "%s\n", out->str);
}

void slurm_conf_print_error(const char *program, const GError *error)
{
    if (error->domain != conf_refusal_quark()) {
        print_line(program, error->message);
        return;
    }
    g_auto(GStrv) lines = g_strsplit(conf_refusal_get_private(error)->lines, "\n", -1);
    for (char **line = lines; *line; line++) {
        print_line(program, *line);
        if (g_str_has_prefix(*line, FATAL))
            return;
    }
    print_line(program, FATAL "Unable to process configuration file");
}

void slurm_conf_explain_error(const char *program, const GError *error)
{
    g_auto(GStrv) lines = conf_fault_lines(error);
    for (char **line = lines; *line; line++)
        print_line(program, *line);
}
