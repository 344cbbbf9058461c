/* Policy.complete_wait: no job starts while another has only just begun to be ended, so that the
 * next pass finds all of that one's nodes free. It is forgotten at a restart. */
#pragma once

#include "ctld/policy/types.h"

void lull_note_stopping(struct policy *policy, const struct job *job);

/* When jobs may start again; 0 if they may now. */
int64_t lull_end(const struct policy *policy);

/* Forgets the jobs that no longer count. */
void lull_review(struct policy *policy);
