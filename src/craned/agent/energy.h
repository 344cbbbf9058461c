/* What this machine's processors and memory use, by the kernel's RAPL counters, and its GPUs. */
#pragma once

#include <uv.h>

#include "craned/agent/node.h"
#include "proto/rpc.pb-c.h"

struct energy;

/* It reads nothing unless the node's policy counts energy. The node must outlive it. */
struct energy *energy_create(uv_loop_t *loop, const struct node *node);
void energy_destroy(struct energy *energy);

/* Since the agent started, with those GPUs: see gpu_energy.h. */
uint64_t energy_joules(struct energy *energy, uint64_t gpus);

/* Adds the last reading of power, and the mean of all. */
void energy_describe(const struct energy *energy, Vitals *vitals);
