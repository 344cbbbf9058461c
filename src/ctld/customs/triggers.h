/* Pulls triggers. A program runs once its trigger's use is durable, so never twice for one event.
 * Nodes' events pull at once, and are then gathered for a while, so that a program that sets its
 * trigger again misses none. */
#pragma once

#include "ctld/customs/types.h"

struct triggers *triggers_create(struct customs *customs);
void triggers_destroy(struct triggers *triggers);

void triggers_follow(struct triggers *triggers, const Record *record);
void triggers_note(struct triggers *triggers, Trigger__Event event);

/* In each turn. It looks at the triggers at most once a second. */
void triggers_run(struct triggers *triggers);
