/* Keeps a job and its pods in step: binds them when it starts, evicts them when it is stopped, and
 * releases it once they have gone. */
#pragma once

#include "types.h"

/* Gives it those of its pods that have no job. Do so for all that are due before any review. */
void bookings_attach(struct bridge *bridge, struct booking *booking);

/* It may free the booking. */
void bookings_review(struct bridge *bridge, struct booking *booking);

/* Tells the pods of a job that waits why it does. */
void bookings_explain(struct bridge *bridge, const JobRow *row);
