/* Choosing a moldable job's size: the one at which its start, by the plan, and its expected time
 * add up to the least. Each size is tried as a rigid job would be, so it keeps the same promises.
 * Nothing is remembered: the choice is made again until the job starts. */
#pragma once

#include "ctld/policy/backfill/spot.h"

/* As spot_find_now, and it sets the spot's form. False also if it does better to wait. */
bool mold_find_now(struct policy *policy, const struct candidate *candidate, struct spot *spot);

/* As spot_find_later, but for the size that should end first. */
int64_t mold_find_later(struct policy *policy, const struct candidate *candidate, int64_t from,
                        struct spot *spot);

/* Sets the row's sizes to those that are weighed. */
void mold_explain(struct policy *policy, const struct candidate *candidate, FormRow *row,
                  Arena *arena);
