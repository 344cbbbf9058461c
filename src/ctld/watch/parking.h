/* Requests that cannot be answered yet. Each is given to its handler again in rounds, a few in each
 * turn of the loop, with the rights that its caller has by then. */
#pragma once

#include "ctld/server/types.h"

enum {
    MAX_PARKED = 8192,
    MAX_PARKED_BY_USER = 256,
};

struct parking {
    GQueue calls;
    GHashTable *by_user; /* how many each has */
    size_t left_in_round;
};

void parking_init(struct parking *parking);
void parking_clear(struct parking *parking);

/* Defers the call, with a copy of its request. */
bool parking_add(struct parking *parking, struct call *call, GError **error);

static inline void parking_begin_round(struct parking *parking)
{
    parking->left_in_round = parking->calls.length;
}

void parking_tend(struct parking *parking, struct server *server, handler *handle);
