/* Calls that wait for news of a job: its start, its end, or room for a step. */
#pragma once

#include "ctld/server/types.h"

enum {
    MAX_WAITING_BYTES = 32 << 20, /* of one user */
    MAX_WAIT_SECONDS =
        20 /* then the caller asks again, and so knows that the controller is alive */
};

GHashTable *waiters_create(void);

/* Defers the call, unless it has already waited so long. It fails only if the caller's waiting
 * calls would take more than MAX_WAITING_BYTES. */
bool waiters_defer(struct server *server, struct call *call, uint32_t job, uint32_t seconds,
                   GError **error);

/* Refuses the waiting request that this repeats. */
void waiters_withdraw_step(struct server *server, const CreateStep *step);

void waiters_stir(struct server *server, uint32_t job);
void waiters_follow(struct server *server, const Record *record);

/* Has `answer` try again each call that has news, or whose time is up. */
void waiters_tend(struct server *server, void (*answer)(struct server *server, struct call *call));
