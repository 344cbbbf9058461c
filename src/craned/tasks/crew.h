/* A step's tasks on this node: one run, from the launcher's arrival until no process is left. */
#pragma once

#include "craned/dialect.h"
#include "craned/tasks/session.h"

struct crew;

/* Marks the run's slot as started. No task starts until the launcher has said which. */
struct crew *crew_create(struct session *launcher, const struct dialect *dialect, int ledger);

/* Only once it has ended. Each of its visitors then gets this node's last word. */
void crew_destroy(struct crew *crew);

struct watch *crew_watch(struct crew *crew);

bool crew_is_for(const struct crew *crew, const struct session *session);

/* What its launcher, and any other session that it is for, say and do. */
void crew_take_open(struct crew *crew, struct session *session);
void crew_take_down(struct crew *crew, struct session *session, const Down *down);
void crew_take_close(struct crew *crew, struct session *session);

/* The controller's Stop, Signal, Pause or Notice. */
void crew_obey(struct crew *crew, const Order *order);

/* Ends it with no notice and no grace. */
void crew_kill(struct crew *crew);

/* Before and after each poll. Once the run has ended, the second gives its outcome. */
void crew_add_waits(struct crew *crew, Waits *waits);
const Outcome *crew_advance(struct crew *crew);
