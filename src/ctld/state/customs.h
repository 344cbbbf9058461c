/* Users' crontabs, and triggers. */
#pragma once

#include "ctld/state/types.h"

void customs_init(struct state *state);
void customs_clear(struct state *state);

/* False if the record is of another kind. */
bool customs_apply(struct state *state, const Record *record);
void customs_describe(const struct state *state, void (*emit)(Record *record, void *arg),
                      void *arg);

/* NULL if the user has none. */
Crontab *state_crontab(const struct state *state, uint32_t uid);

/* The first with a higher id, or NULL. */
Trigger *state_next_trigger(const struct state *state, uint32_t id);

static inline const Customs *state_customs(const struct state *state)
{
    static const Customs none = CUSTOMS__INIT;
    const Customs *customs = state->cluster ? state->cluster->policy->customs : NULL;
    return customs ? customs : &none;
}
