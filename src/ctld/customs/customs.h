/* A site's customs: its filter of submissions, mail, the record of ended jobs, and triggers. Clerks
 * do the work (clerk.h), so a site that has none of them runs no process for them. */
#pragma once

#include "ctld/server/types.h"

struct customs *customs_create(struct server *server);

/* Clerks finish the errands that they were sent. The loop must run once more. */
void customs_destroy(struct customs *customs);

/* Just before and just after a record is applied. */
void customs_foresee(struct customs *customs, const Record *record);
void customs_follow(struct customs *customs, const Record *record);

/* In each turn: the first may emit records, and the second sends what has become durable. */
void customs_run(struct customs *customs);
void customs_tend(struct customs *customs);

/* The log was rotated or changed: every file is opened anew. */
void customs_reopen(struct customs *customs);

/* For triggers: an event that no record tells of. */
void customs_note_event(struct customs *customs, Trigger__Event event);
