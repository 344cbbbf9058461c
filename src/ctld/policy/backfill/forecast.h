/* When and where waiting jobs are expected to start. The whole queue is planned when someone asks,
 * within a budget of its own, and the answers are kept until something changes. */
#pragma once

#include "ctld/policy/backfill/spot.h"

struct forecast {
    int64_t start;
    char *nodes; /* host list */
};

/* NULL if the job is not in the plan, or waits for one with no time limit. It lasts until the next
 * call. */
const struct forecast *forecast_of(struct policy *policy, const struct job *job);

/* The first job ahead of the entry that has a claim on nodes that suit it, or NULL. */
const struct job *forecast_first_in_way(struct policy *policy, const struct entry *entry);

/* The order before which the entry heeds the claims of the whole plan. */
uint32_t forecast_order(struct policy *policy, const struct entry *entry);

/* Whether a job is planned to take some of the seat within a day. */
bool forecast_needs_seat(struct policy *policy, const struct seat *seat);

/* For a job that would join the queue behind all others of its tier. Returns its start, which is
 * now if it would not wait, or TIME_NEVER. */
int64_t forecast_newcomer(struct policy *policy, struct candidate candidate, struct spot *spot);

/* Its start if no job were ahead of it, or 0 if that is not known. */
int64_t forecast_alone(struct policy *policy, const struct entry *entry);

struct forecasts;
void forecasts_destroy(struct forecasts *forecasts);
