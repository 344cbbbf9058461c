/* Taking a new job, or trying one out. */
#pragma once

#include "ctld/policy/admit.h"
#include "ctld/policy/types.h"

enum {
    MAX_ENVIRONMENT_BYTES = 16 << 20, /* and likewise for its arguments */
};

/* It may change the request. On a refusal, `subject` may name what was wrong. What it sets lasts
 * until policy_run. */
bool submit_job(struct policy *policy, const struct caller *caller, Submit *submit,
                Submitted *submitted, const char **subject, GError **error);

/* Whether so many more jobs or tasks are within the cluster's limit, and can have ids. */
bool submit_check_room(const struct policy *policy, uint64_t jobs, GError **error);

/* Two steps of submit_job, for jobs that come by another way. */
bool submit_check(struct policy *policy, Submit *submit, struct admission *admission,
                  GError **error);
Payload submit_store_payload(struct policy *policy, uint32_t uid, const Submit *submit);

/* Takes out of a spec what only an operator may ask for, or refuses it. */
bool submit_check_rights(const struct caller *caller, JobSpec *spec, GError **error);
