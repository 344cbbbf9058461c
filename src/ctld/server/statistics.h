/* Counts of the controller's work, and the time that it takes. */
#pragma once

#include "ctld/server/types.h"

struct statistics *statistics_create(void);
void statistics_destroy(struct statistics *statistics);

/* Call it once a record is applied. */
void statistics_follow(struct server *server, const Record *record);

void statistics_end_turn(struct server *server);

/* These run the policy, or `answer`, and count what was done. */
void statistics_run_policy(struct server *server);
void statistics_answer(struct server *server, struct call *call,
                       void (*answer)(struct server *server, struct call *call));
