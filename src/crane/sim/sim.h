/* The parts of `crane sim`. Each prints a cause and exits if it cannot go on. */
#pragma once

#include "crane/sim/options.h"
#include "plugin/plugin.h"
#include "sim/report/report.h"

/* What is replayed, and on what. */
struct scenario {
    Arena *arena;
    struct trace *trace;
    const Cluster *cluster;
    const AccountsChange *accounts; /* may be NULL */
    bool is_pool;
    struct form_mix mix;
    struct power_options power;
    uint64_t nodes;     /* that draw power */
    const char *source; /* this and the next: in words */
    const char *machine;
};

/* `conf` may be NULL. */
void scenario_load(struct scenario *scenario, const struct sim_options *options, const char *conf);
void scenario_clear(struct scenario *scenario);

/* NULL if the policy has none. The second destroys it, and reports its faults. */
struct plugin *sim_load_plugin(const struct scenario *scenario, const struct sim_policy *policy);
const PluginStatus *sim_end_plugin(const struct scenario *scenario, struct plugin *plugin,
                                   const char *policy);

void sim_print_omissions(const char *whose, const GArray *omissions);
void sim_print_table(const struct comparison *comparison);
void sim_print_turnarounds(const struct comparison *comparison);
void sim_print_json(const struct comparison *comparison);
