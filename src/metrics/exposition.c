#include "metrics/exposition.h"

#include <glib.h>
#include <math.h>

void expose_family(struct exposition *page, const char *name, const char *type, const char *help)
{
    page->name = name;
    page->type = type;
    page->help = help;
}

static void append_label(GString *labels, const char *name, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_string_append_printf(labels, "%s%s=\"", labels->len ? "," : "{", name);
    for (const char *at = valid; *at; at++) {
        if (*at == '\\' || *at == '"' || *at == '\n')
            g_string_append_c(labels, '\\');
        g_string_append_c(labels, *at == '\n' ? 'n' : *at);
    }
    g_string_append_c(labels, '"');
}

void expose_sample(struct exposition *page, const char *suffix, double value,
                   const char *const *labels)
{
    g_autoptr(GString) text = g_string_new(NULL);
    if (page->help)
        (void)fprintf(page->out, "# HELP %s%s %s\n# TYPE %s%s %s\n", page->prefix, page->name,
                      page->help, page->prefix, page->name, page->type);
    page->help = NULL;
    if (page->common[0])
        append_label(text, page->common[0], page->common[1]);
    for (; *labels; labels += 2)
        append_label(text, labels[0], labels[1]);
    (void)fprintf(page->out, "%s%s%s%s%s %.16g\n", page->prefix, page->name, suffix, text->str,
                  text->len ? "}" : "", isnan(value) ? 0 : value);
}

void expose_gauge(struct exposition *page, const char *name, double value, const char *help)
{
    expose_family(page, name, "gauge", help);
    expose(page, value, NULL);
}

void expose_counter(struct exposition *page, const char *name, uint64_t value, const char *help)
{
    expose_family(page, name, "counter", help);
    expose(page, value, NULL);
}

void expose_histogram(struct exposition *page, const char *name, const Histogram *times,
                      const char *help)
{
    const char *const none[] = {NULL};
    uint64_t count = 0;
    expose_family(page, name, "histogram", help);
    for (size_t i = 0; i < times->n_counts; i++) {
        g_autofree char *bound = i < times->n_bounds
                                     ? g_strdup_printf("%g", (double)times->bounds[i] / 1e6)
                                     : g_strdup("+Inf");
        count += times->counts[i];
        expose_sample(page, "_bucket", (double)count, (const char *[]){"le", bound, NULL});
    }
    expose_sample(page, "_sum", (double)times->sum / 1e6, none);
    expose_sample(page, "_count", (double)count, none);
}
