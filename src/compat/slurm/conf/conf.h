/* slurm.conf, its side files and crane.conf, translated into the model.
 * Everything returned is allocated in the caller's arena. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "model/cluster.pb-c.h"
#include "util/arena.h"

/* Where an agent keeps the files of a machine that has none of its own. */
#define SLURM_CONF_CACHE "/run/crane/conf"

/* For commands: finds the cluster by the first of $CRANE_CLUSTER (a configuration file or a run
 * directory), $SLURM_CONF, /etc/slurm/slurm.conf, that cache and the user's personal cluster. It is
 * quick: it expands no nodes and looks up no names. */
Site *slurm_conf_find_site(Arena *arena, GError **error);

/* Enough of a site to reach the controller at "[USER@]HOST[:PORT]", where PORT is SlurmctldPort. */
Site *slurm_conf_site_of_server(Arena *arena, const char *server, GError **error);

/* The path that the same search gives, or NULL. */
const char *slurm_conf_find_path(Arena *arena);

/* What the first of those variables that is set names, or NULL. */
const char *slurm_conf_named_path(void);

/* Where the user's personal cluster on this host keeps its slurm.conf and its state. */
char *slurm_conf_personal_dir(Arena *arena);

/* Where this machine serves the REST API. Each may be NULL. */
struct slurm_rest_conf {
    const char *socket;
    const char *address; /* "HOST:PORT" */
    const char *certificate, *private_key;
    const char *metrics_address; /* for those who do not say who they are */
};

/* Where the web page is served. Each text may be NULL. */
struct slurm_web_conf {
    const char *socket;  /* on which `crane web` asks for the address; NULL: not on this machine */
    const char *address; /* "HOST:PORT"; NULL: a free port of loopback, once it is asked for */
    const char *url;     /* by which browsers reach it; there is one if there is an address */
    const char *certificate, *private_key;
    bool is_off;
};

/* What cranegw needs. A port is 0 where this machine does not serve it. */
struct slurm_gateway_conf {
    bool has_slurm_ports; /* on the machines that serve them; this one may be none */
    uint16_t first_port, last_port;
    uint16_t accounting_port;
    struct slurm_rest_conf rest;
    struct slurm_web_conf web;
    const char *dir;
    const char *log_file;
};

struct slurm_conf {
    Site *site;
    Cluster *cluster;
    char **warnings; /* each names a file, a line and a key that is not honoured; NULL ends them */
    char **notes;    /* likewise, for the keys that Crane does not need */
    struct slurm_gateway_conf gateway;
};

/* For daemons: reads everything. A `path` of NULL is found as above. A `dir` that is not NULL
 * replaces the state and spool directories, as `crane up --dir` does. */
struct slurm_conf *slurm_conf_load(Arena *arena, const char *path, const char *dir, GError **error);

/* The same, without asking whether this machine has the daemons' users. */
struct slurm_conf *slurm_conf_read(Arena *arena, const char *path, const char *dir, GError **error);

/* The nodes of a NodeName line, with what the files at `path` say of such nodes. Nothing else of
 * the result has meaning. */
const Cluster *slurm_conf_read_nodes(Arena *arena, const char *path, const char *line,
                                     GError **error);

/* The site alone, as slurm_conf_read gives it. It expands no nodes. */
Site *slurm_conf_read_site(Arena *arena, const char *path, const char *dir, GError **error);

/* Writes the warnings and notes to a daemon's log. */
void slurm_conf_log(const struct slurm_conf *conf);

/* An error's message from these calls is one line that names the file and line. This prints it on
 * standard error as `program` of Slurm's would: "PROGRAM: error: ...", then "PROGRAM: fatal: ...".
 * Slurm's programs then exit 1. */
void slurm_conf_print_error(const char *program, const GError *error);

/* The same for Crane's own programs: each fault with its file and line, which Slurm often omits. */
void slurm_conf_explain_error(const char *program, const GError *error);
