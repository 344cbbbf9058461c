/* The subcommands of `crane`. Each returns the exit status, or prints a cause and exits with 1. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "crane/events.h"
#include "crane/nest/nest.h"
#include "crane/sim/options.h"
#include "crane/top/options.h"

#define EXIT_MISUSE 2

struct bench_options {
    unsigned nodes, jobs, nodes_per_link; /* 0: not given */
    bool shapes_differ;
    bool predicts;
    const char *policy; /* may be NULL */
    bool json;
    bool stays;
    const char *munge_socket; /* may be NULL */
};

struct kube_options {
    bool pins, returns_at_once;
};

struct options {
    const char *conf; /* this and the next may be NULL */
    const char *dir;
    unsigned nodes; /* 0: not given */
    bool cancel;
    const char *from, *output, *cluster, *slurm_bin; /* each may be NULL */
    bool check, as_json, wait, back;
    struct events_options events;
    struct top_options top;
    struct nest_options nest;
    struct sim_options sim;
    struct bench_options bench;
    struct kube_options kube;
    bool force;
    unsigned lifespan; /* of a link, in seconds; 0: not given */
    const char *user;  /* may be NULL */
    uint64_t after;    /* a record's number */
    char **operands;   /* NULL ends them */
};

int crane_up(const struct options *options);
int crane_down(const struct options *options);
int crane_status(const struct options *options);
int crane_env(const struct options *options);
int crane_migrate(const struct options *options);
int crane_migrate_check(const struct options *options);
int crane_migrate_from_slurm(const struct options *options);
int crane_nest(const struct options *options);
int crane_sim(const struct options *options);
int crane_bench(const struct options *options);
int crane_web(const struct options *options);
int crane_why(const struct options *options);
int crane_events(const struct options *options);
int crane_top(const struct options *options);
int crane_journal(const struct options *options);
int crane_kube(const struct options *options);
int crane_backup(const struct options *options);
int crane_restore(const struct options *options);
