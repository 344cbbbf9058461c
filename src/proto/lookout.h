/* Watches the controllers that a link does not go to, and fails the link once one of them leads.
 *
 * A leader that is dead or stopped closes nothing. A standby closes its seekers' connections as it
 * takes over (seek.h), so a lookout learns of that at once, and costs no traffic until then. */
#pragma once

#include "proto/link.h"

/* `rank` is the controller that the link goes to. It copies the site. */
struct lookout *lookout_create(uv_loop_t *loop, const Site *site, int rank, struct link *link);
void lookout_destroy(struct lookout *lookout);
