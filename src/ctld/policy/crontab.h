/* Jobs that recur. Each keeps one id, and is requeued for its next time whenever it ends. */
#pragma once

#include "ctld/policy/types.h"

enum {
    MAX_CRONTAB_BYTES = 256 << 10,
    MAX_CRONTAB_JOBS = 256,
};

/* `culprit` is as in Reply, and `subject` as for submit_job. */
bool crontab_set(struct policy *policy, const struct caller *caller, SetCrontab *set,
                 uint32_t *culprit, const char **subject, GError **error);

/* Refuses a job that only its crontab may change. */
bool crontab_check_changeable(const struct state *state, const struct job *job, GError **error);

bool crontab_check_cancel(const struct state *state, const struct job *job, const ActOnJobs *act,
                          GError **error);

/* For a job that has a Recurrence. True if it changed the job, which is then reviewed again. */
bool crontab_review(struct policy *policy, const struct job *job);
