/* What is known of the jobs that another scheduler has had: see model/remnant.proto. */
#pragma once

#include "ctld/state/types.h"

void remnants_apply(struct state *state, const Remnant *remnant);
void remnants_describe(const struct state *state, void (*emit)(Record *record, void *arg),
                       void *arg);

const Remnant *state_remnant(const struct state *state, uint32_t id);
size_t state_count_remnants(const struct state *state);

/* Whether the other scheduler has the task, or had it to its end. The remnant may be NULL. */
bool remnant_keeps(const Remnant *remnant, uint32_t task);
