/* All that a stock srun hears of its step comes from the step's first node. If that is set down,
 * the vigil ends the step and tells srun, which would otherwise wait for ever.
 *
 * Where srun listens is in the step's annex, so a new gateway takes over from the last. */
#pragma once

#include "client/client.h"

typedef struct vigil Vigil;

Vigil *vigil_create(const Site *site);
void vigil_destroy(Vigil *vigil);

/* Any thread may call this. A step of any other launcher is left out. */
void vigil_watch(Vigil *vigil, const Step *step, uid_t user);

/* One thread calls this, as often as it likes. It asks the controller once a second at most. */
void vigil_look(Vigil *vigil, CraneClient *client);
