/* Changing what a job asked for. A record is changed whole or not at all. */
#pragma once

#include "ctld/policy/types.h"

bool update_job(struct policy *policy, const struct caller *caller, const UpdateJobs *update,
                const struct job *job, GError **error);

/* Whether it names a field that only an operator may set. */
bool update_is_for_operators(const UpdateJobs *update);
