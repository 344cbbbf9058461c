/* Tells a user when a job asks for far more or less than its like have used. */
#pragma once

#include "ctld/policy/types.h"

/* Lines of text, or NULL. They last until policy_run. */
char *advice_for(struct policy *policy, const struct job *job);
