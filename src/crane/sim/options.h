/* The options of `crane sim`. */
#pragma once

#include <stdint.h>

#include "compat/slurm/cli/options.h"
#include "crane/sim/power.h"
#include "model/backfill.h"

enum {
    SIM_MAX_POLICIES = 6
};

/* The name of no discipline at all. */
#define AS_CONFIGURED "configured"

struct sim_policy {
    const char *name;
    const struct discipline *discipline; /* NULL: as configured */
    const char *plugin;                  /* a path; may be NULL */
};

struct sim_options {
    const char *trace; /* this and the next may be NULL */
    const char *report;
    struct sim_policy policies[SIM_MAX_POLICIES];
    size_t policy_count;
    uint32_t cpus; /* this and the next three: 0 if not given */
    uint32_t jobs;
    uint32_t load_percent;
    uint32_t seed;
    uint32_t moldable_percent;
    uint32_t coscheduled_percent;
    uint32_t mold_efficiency; /* 0 if not given */
    bool mixes_forms;         /* either of those was given, even as 0 */
    struct power_options power;
    bool accounts;
    bool json;
};

/* They set a struct options (verbs.h). */
extern const CliOption sim_option_table[];
