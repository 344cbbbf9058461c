/* Slurm's names for the events of triggers. */
#pragma once

#include <stdint.h>

/* Events that Crane never has, as bits beside those of Trigger.events. */
#define TRIGGER_BURST_BUFFER (1U << 30)
#define TRIGGER_FRONT_END (1U << 31)

/* Of Trigger.events: "down", or "unknown" for several. */
const char *slurm_trigger_name(uint32_t events);
