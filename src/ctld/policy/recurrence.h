/* The times of a Recurrence. */
#pragma once

#include <stdint.h>

#include "model/customs.pb-c.h"

/* The first after a time, or 0 if there is none, as for the 30th of February. */
int64_t recurrence_next(const Recurrence *rule, int64_t after);
