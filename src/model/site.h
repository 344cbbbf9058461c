/* Which nodes a machine is, and where their agents keep their files. */
#pragma once

#include <stdbool.h>

#include "model/cluster.pb-c.h"
#include "util/arena.h"

/* In the run directory, after a node's name: a link to its spool. */
#define SITE_SPOOL_LINK ".spool"

/* A personal cluster does not, unless it was given a port to span machines with. */
static inline bool site_uses_network(const Site *site)
{
    return !site->personal || site->port;
}

/* This machine's name, without its domain. */
char *site_this_host(Arena *arena);

/* Whether a configured host is this machine: by its name, whatever the domain, or as loopback. */
bool site_host_is_here(const char *host);

/* A controller's rank is its place in Site.controllers. */
#define NO_RANK (-1)

/* The rank of the controller that this machine is, or NO_RANK. */
int site_rank_here(const Site *site);

/* Whether the node's host or address is. A node that does not exist yet is nowhere. */
bool site_node_is_here(const NodeConfig *node);

/* One of Site's paths for an agent, with %n and %h replaced. With no node, as on a machine that
 * only relays commands, both are this machine's name. */
char *site_agent_path(Arena *arena, const char *pattern, const NodeConfig *node);

/* Where launchers reach a node: a socket's name in the run directory, and the port that is derived
 * from NodeConfig.port. */
char *site_step_socket(Arena *arena, const char *node);
uint32_t site_step_port(const Site *site, uint32_t node_port);
