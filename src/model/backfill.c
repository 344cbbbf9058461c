#include "model/backfill.h"

#include <glib.h>

static const struct discipline disciplines[] = {
    {"fifo", .strict_order = true},
    {"easy", .plans_only_first = true},
    {"sjbf", .plans_only_first = true, .shortest_first = true},
    {.name = "conservative"},
    {"predictive", .plans_only_first = true, .by_prediction = true},
};

const struct discipline *discipline_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(disciplines); i++) {
        if (g_ascii_strcasecmp(disciplines[i].name, name) == 0)
            return &disciplines[i];
    }
    return NULL;
}

void discipline_apply(const struct discipline *discipline, Arena *arena, Policy *policy)
{
    Backfill *backfill = policy->backfill;
    policy->strict_order = discipline->strict_order;
    backfill->depth = UINT32_MAX;
    backfill->per_partition = discipline->plans_only_first;
    backfill->shortest_first = discipline->shortest_first;
    if (!policy->prediction && !discipline->by_prediction)
        return;
    PredictionPolicy *prediction = arena_message(arena, &prediction_policy__descriptor);
    prediction->patience = policy->prediction ? policy->prediction->patience : 0;
    prediction->orders_queue = discipline->by_prediction;
    policy->prediction = prediction;
}
