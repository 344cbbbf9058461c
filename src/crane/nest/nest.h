/* crane nest: a private cluster on the nodes of the caller's allocation.
 *
 * The outer scheduler's srun starts a keeper on each node, which is `crane nest --keeper DIR`.
 *
 *   keeper -> nest   one line, which is its node's line of slurm.conf, a tab, and any of gres.conf
 *   nest -> keeper   slurm.conf, crane.conf and gres.conf, each with a NUL
 *
 * The keeper writes them in DIR on its own machine, and runs the node's agent. When its input ends,
 * however that comes about, it ends all that it started, and removes DIR. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "compat/slurm/cli/options.h"

struct nest_options {
    GPtrArray *settings; /* KEY=VALUE; may be NULL */
    const char *keeper;  /* likewise */
};

extern const CliOption nest_option_table[];

enum {
    NEST_MAX_CONF_BYTES = 16 << 20
};

int nest_keep(const char *dir);

/* The configuration. */
struct nest_conf {
    GString *slurm;
    GString *crane;
    GString *gres; /* may be empty */
};
struct nest_conf nest_conf_create(const GPtrArray *node_lines, const GPtrArray *settings);
void nest_conf_clear(struct nest_conf *conf);
bool nest_conf_write(const struct nest_conf *conf, const char *dir, GError **error);

/* This node's line. */
char *nest_describe_node(GError **error);

/* Adds to this node's line the GPUs that the outer job has here, and a tab. */
void nest_describe_gpus(const char *node, GString *line);

/* Edits the environment of the srun that starts the keepers, and returns it. */
GStrv nest_ask_for_all_gpus(GStrv environment);

/* Less what the outer job's variables would tell an inner one, and pointing at this cluster. */
GStrv nest_environment(const char *dir);

/* Of this process's children and theirs. It must be their subreaper. */
void nest_end_descendants(void);

/* Returns 0, with *error set, on failure. The child gets SIGTERM if this process dies. */
GPid nest_spawn_daemon(const char *program, const char *dir, const char *node, GError **error);

void nest_remove(const char *dir);
