/* Taking over jobs from another scheduler: see Import in proto/rpc.proto. */
#pragma once

#include "ctld/policy/types.h"

bool import_check_remnant(const Remnant *remnant, GError **error);

/* Records where a job's tasks stand elsewhere, less those that have moved, and returns the result.
 * A task that has vanished there before it was seen to end has failed. */
const Remnant *import_remnant(struct policy *policy, const Remnant *news);

/* A job that has already moved is passed over. It may change the request. */
bool import_job(struct policy *policy, Import__Job *job, GError **error);

void import_last_job_id(struct policy *policy, uint32_t id);
