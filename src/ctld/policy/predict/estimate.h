/* How long a job will run, by its owner's last jobs.
 *
 * Each of those counts by how like the job it is and how lately it ended. The prediction is the
 * time that would have come nearest to them, by the ratio of the smaller to the larger. It is made
 * at submission, and kept in the JobSpec. Nothing stops a job because of it. */
#pragma once

#include "ctld/policy/types.h"
#include "ctld/state/pasts.h"

/* What a job is compared by. */
struct likeness {
    uint64_t script_sketch;
    uint32_t time_limit;
    uint32_t size;
    uint32_t name_stem;
};

struct likeness likeness_of(const struct policy *policy, const JobSpec *spec);

/* From 0 to 1. */
float likeness_to(const struct likeness *job, const struct past_run *run);

/* For a job that has been admitted. It clears those fields where the site does not predict. */
void estimate_submission(const struct policy *policy, uint32_t uid, JobSpec *spec,
                         ProtobufCBinaryData script);

/* An array's waiting tasks learn from the one that has just ended. */
void estimate_array_again(struct policy *policy, const struct job *task);

/* Takes an outside predictor's answer, if the job still waits. */
void estimate_adopt(struct policy *policy, const struct job *job, uint32_t seconds);

/* The whole run time that is now expected of it, within its limit; or 0 if nothing was predicted.
 * A prediction that it has outlived is doubled until it has not. */
uint32_t estimate_now(const struct policy *policy, const struct job *job);
