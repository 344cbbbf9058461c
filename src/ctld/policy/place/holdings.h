/* What each reservation has, in terms of seats. */
#pragma once

#include "ctld/policy/place/seats.h"
#include "model/reservation.h"

struct holding {
    char *name;
    const Reservation *reservation;
    GArray *nodes;     /* set of positions */
    GHashTable *parts; /* a Share by position; NULL if it has its nodes whole */
};

void holdings_init(struct seats *seats);

/* Call it after each record about a reservation, when no seat has a claim. */
void holdings_update(struct seats *seats, const char *name);

const struct holding *holdings_find(const struct seats *seats, const char *name);

/* NULL if it has none of the seat, or all. */
static inline const Share *holding_part(const struct holding *holding, uint32_t position)
{
    return holding->parts ? g_hash_table_lookup(holding->parts, GUINT_TO_POINTER(position)) : NULL;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the name is being declared */
#define FOR_EACH_HOLDING(name, array)                                                           \
    for (const struct holding *name, **name##_at = (void *)(array)->pdata;                      \
         (array)->len && name##_at != (const struct holding **)(array)->pdata + (array)->len && \
         (name = *name##_at);                                                                   \
         name##_at++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Whether any draws in jobs that did not ask for it. */
bool holdings_are_magnetic(const struct seats *seats);
