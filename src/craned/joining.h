/* What a machine asks of the controller before its agent starts. Each keeps trying for a minute
 * while the controller cannot be reached. Results are in the arena. */
#pragma once

#include <glib.h>

#include "model/cluster.pb-c.h"
#include "util/arena.h"
#include "util/daemon.h"

/* The dialect's readers of one server's name, and of a line of nodes beside a configuration. */
typedef Site *server_reader(Arena *arena, const char *server, GError **error);
typedef const Cluster *nodes_reader(Arena *arena, const char *path, const char *line,
                                    GError **error);

/* Fills a directory with the configuration of --conf-server, and returns that directory. */
char *joining_fetch_files(Arena *arena, const struct daemon_options *options, const char *usual_dir,
                          server_reader *read_server, GError **error);

/* The node that -Z makes, or that -F takes. */
NodeConfig *joining_become_node(Arena *arena, const Site *site, nodes_reader *read_nodes,
                                const struct daemon_options *options, GError **error);

/* This machine's counts of CPUs, as the keys of a NodeName line. */
char *joining_describe_cpus(Arena *arena, GError **error);
