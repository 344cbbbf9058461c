/* Asks a site's own predictor about jobs that are left waiting. Nothing waits for its answer: a job
 * has the built-in prediction until then, and keeps it if the predictor is busy, late or wrong. */
#pragma once

#include "ctld/server/types.h"

/* NULL if the site has none. The other calls take that. */
struct predictor *predictor_create(struct server *server);

/* The loop must run once more. */
void predictor_destroy(struct predictor *predictor);

void predictor_follow(struct predictor *predictor, const Record *record);
