/* One self-contained page that compares the replays of a trace. */
#pragma once

#include "model/plugin.pb-c.h"
#include "sim/measures.h"

/* One policy's replay. */
struct contender {
    const char *name;
    struct replay *replay;
    struct measures measures;
    const PluginStatus *plugin; /* may be NULL */
    const char *policy;         /* this and the next make up its name */
    const char *saving;
    double kwh, floor_kwh;
};

enum {
    REPORT_MAX_CONTENDERS = 6
};

struct comparison {
    const char *source; /* where the jobs came from */
    const char *cluster;
    const struct trace *trace;
    const struct contender *contenders;
    size_t count;
    bool shows_energy;
};

GString *report_html(const struct comparison *comparison);

/* Appends it as HTML. */
void report_append_text(GString *out, const char *text);

/* "45 s", "12 min", "3.5 h" or "2.1 d". */
struct span_text {
    char text[24];
};
struct span_text span_text(double seconds);
