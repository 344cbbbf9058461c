/* What this machine's GPUs use. NVML is slow to ask, so it is asked at intervals, off the loop, and
 * in between each GPU is taken to draw what it did last. */
#pragma once

#include <uv.h>

#include "craned/agent/node.h"
#include "model/resources.pb-c.h"

/* A set of GPUs has a bit for each, by the number of its device file. */
#define ALL_GPUS UINT64_MAX

struct gpu_energy;

/* It asks nothing unless the node has GPUs and its policy counts them. The node must outlive it. */
struct gpu_energy *gpu_energy_create(uv_loop_t *loop, const struct node *node);
void gpu_energy_destroy(struct gpu_energy *energy);

/* Those that a share holds, or holds a part of. It may be NULL. */
uint64_t gpu_energy_held(const struct node *node, const Share *share);

/* Since the agent started. A reading can correct it downwards. */
uint64_t gpu_energy_microjoules(const struct gpu_energy *energy, uint64_t gpus);
