/* The power of simulated nodes: the model, the boots that are under way, and the meter. */
#pragma once

#include "ctld/policy/policy.h"

/* Of a node of the cluster's mean size. Others draw in proportion to their CPUs, and a node that
 * is partly used draws that part of the way from idle to busy. */
struct power_model {
    uint32_t busy_watts, idle_watts, off_watts, boot_watts, shutdown_watts;
    uint32_t boot_seconds, shutdown_seconds;
};

#define POWER_MODEL_DEFAULTS           \
    {                                  \
        190, 95, 10, 125, 100, 150, 10 \
    }

/* All zeros if every node was always on. */
struct meter {
    double off, booting; /* seconds of one CPU */
    uint64_t stopped;    /* CPUs, each time */
    uint64_t boots;      /* nodes, likewise */
};

struct mains {
    const struct power_model *model;
    GQueue boots; /* soonest first */
    uint64_t off_cpus, booting_cpus;
    struct meter meter;
    int64_t read_at;
};

void mains_clear(struct mains *mains);

/* Carries out what the policy asks of its agency. */
void mains_switch(struct mains *mains, const struct node *node, enum node_switch how, int64_t now);

/* When the next boot ends, or TIME_NEVER. */
int64_t mains_next_boot(const struct mains *mains);

/* The name of a node whose boot has ended, for the caller to free; or NULL. */
char *mains_take_booted(struct mains *mains, int64_t now);

struct meter mains_read(struct mains *mains, int64_t now);

struct load_served {
    uint64_t nodes, cpus;
    double seconds;
    double cpu_seconds; /* of jobs */
};

double meter_kwh(struct meter meter, const struct power_model *model, struct load_served served);

/* If the work had filled whole nodes, all others had been off, and switching had cost nothing. */
double meter_floor_kwh(const struct power_model *model, struct load_served served);
