/* Each user's unfinished jobs by name, for singleton dependencies. Only users who have had
 * such a dependency are followed, so a user's first one looks at every job. */
#pragma once

#include "ctld/policy/types.h"

/* Call it once all jobs have tickets. */
void namesakes_init(struct policy *policy);
void namesakes_clear(struct policy *policy);

/* A job leaves before its name, age or state changes, and joins again afterwards. */
void namesakes_join(struct policy *policy, struct job *job);
void namesakes_leave(struct policy *policy, struct job *job);

/* Whether none of the others runs, or waits and is older. */
bool namesakes_is_next(const struct job *job);
