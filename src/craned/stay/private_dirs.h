/* A job's own copies of some directories, in a mount namespace that this process holds (mounts.h).
 * They are kept in PARENT/NAME, which only root can enter. /dev/shm is a fresh tmpfs. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "craned/step/step.pb-c.h"

/* Call the second after a failure too, and for a job whose supervisor was lost. */
bool private_dirs_make(const StayPlan *plan, GError **error);
bool private_dirs_remove(const StayPlan *plan, GError **error);
