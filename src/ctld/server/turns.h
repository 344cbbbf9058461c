/* Users take turns, so that one's loop cannot slow the others.
 *
 * Each user has two lanes: one for listings, and one for all else. In a turn of the loop a lane is
 * served for a slice of time, and what it takes beyond that is owed. Its later requests wait, in
 * order, for turns that come at once if nobody else wants them. A lane also has a highest rate.
 * Root and the controller's user have no lanes. */
#pragma once

#include "ctld/server/types.h"

struct turns *turns_create(struct server *server);

/* The loop must run again to free it. */
void turns_destroy(struct turns *turns);

/* Answers a request now or later. */
void turns_receive(struct turns *turns, struct peer *peer, const struct frame *frame);
