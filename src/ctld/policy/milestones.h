/* Points in a job's life that only mail tells of. Each is recorded, so that it is told once. */
#pragma once

#include "ctld/policy/types.h"

/* Records an enum mail_event, if the job's owner wants it and it is new in this run. */
void milestone_pass(struct policy *policy, const struct job *job, uint32_t event);

/* Passes the shares of its time limit that a running job has used. Returns when the next is due. */
int64_t milestones_review(struct policy *policy, const struct job *job);
