/* A plug-in as the scheduler meets it. No answer is to be trusted. */
#pragma once

#include <stdbool.h>

#include "plugin/public/crane/policy.h"

enum {
    ADVISER_MAX_JOBS = 256 /* in one question */
};

struct adviser {
    bool ranks;
    bool chooses;

    /* Returns whether it answers at present. If not, the next two give NAN and 0. */
    bool (*begin_turn)(struct adviser *adviser, int64_t now);
    void (*rank)(struct adviser *adviser, const struct crane_job *jobs, size_t count,
                 double *scores);
    size_t (*choose)(struct adviser *adviser, const struct crane_job *job,
                     const struct crane_node *nodes, size_t count, uint32_t *chosen);

    /* Whether it has taken so much of this turn that others should be served. */
    bool (*is_tired)(const struct adviser *adviser);

    /* It is told of an answer that was not used. */
    void (*blame)(struct adviser *adviser, const char *fault);
};
