/* A part of a file that a visitor asks for. A process of the pass's user opens and reads it. */
#pragma once

#include "craned/tasks/session.h"

struct reading;

/* For a session that has opened. After a failure it has finished the session, and is NULL. */
struct reading *reading_start(struct session *session);

/* Before and after each poll. When the second is false, it has finished the session, and is freed.
 */
void reading_add_waits(const struct reading *reading, Waits *waits);
bool reading_advance(struct reading *reading);
