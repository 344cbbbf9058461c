/* The options of `crane sim` that are about power. */
#pragma once

#include "compat/slurm/cli/options.h"
#include "sim/saving.h"

enum {
    SIM_MAX_SAVINGS = 6
};

struct power_options {
    struct saving savings[SIM_MAX_SAVINGS];
    size_t count;
    struct power_model model; /* all zeros unless it was given */
    bool has_model;
    uint32_t reserve_percent; /* plus 1; this and the next: 0 if not given */
    uint32_t node_cpus;
};

/* Each sets a struct power_options. */
void power_add_savings(const CliUse *use);
void power_set_model(const CliUse *use);
void power_set_reserve(const CliUse *use);

/* With what was not given filled in. There is no saving unless that or the cluster asks for one. */
struct power_options power_settle(struct power_options given, const Cluster *cluster);

/* As --power has it. */
char *power_name(Arena *arena, struct saving saving);
