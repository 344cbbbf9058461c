/* Moldable and co-scheduled jobs, as submissions and listings meet them. The rest is in mold/ and
 * place/halves.h. */
#pragma once

#include "ctld/policy/admit.h"

/* Refuses times or a class that the site would not use. */
bool forms_admit(const struct policy *policy, const Resources *resources,
                 const struct admission *admission, GError **error);

/* Sets the row's form, if the job has one, and any obstacle that comes of it. */
void forms_explain(struct policy *policy, const struct job *job, JobRow *row, Arena *arena);
