/* Things to do at a time, earliest first. */
#pragma once

#include "ctld/policy/types.h"

GTree *timers_create(void);

/* For an owner that is being freed. */
void timer_clear(struct timer *timer);

/* TIME_NEVER clears it. */
void timer_set(struct policy *policy, struct timer *timer, int64_t time);
int64_t timers_next(const struct policy *policy);

/* Fires the earliest timer that is due. False if none is. */
bool timers_fire_one(struct policy *policy);
