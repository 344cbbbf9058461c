/* A pod's own network namespace, which all of the job's runs on the node share. */
#pragma once

#include "craned/container/keeper.h"

/* Makes it if need be. Returns its descriptor, or -1. */
int network_open(const struct pod_keeper *keeper, GError **error);

/* Attaches it to the account's network and to those that the run asks for, unless it is already.
 * Returns its address on the first. */
const char *network_attach(const struct pod_keeper *keeper, GError **error);

/* For whoever has seized the home. */
void network_remove(const struct home *home);
