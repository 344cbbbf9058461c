/* Finding the jobs that pass the portal's filter: live ones in the controller, and ended ones in
 * accounting. */
#pragma once

#include "contribs/scow/call.h"
#include "proto/history.h"

/* `past` is NULL for a row of the controller's. Both last only for the visit. */
typedef void job_visit_fn(const JobRow *row, const JobHistory *past, void *arg);

/* A job is visited once. By its time of end, each of its attempts is, since each is billed. */
bool job_search(Call *call, const ScowFilter *filter, job_visit_fn *visit, void *arg);
