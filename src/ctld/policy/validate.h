/* Whether what a client sent is well formed and within the limits. It needs no state. */
#pragma once

#include "ctld/state/types.h"

enum {
    MAX_SPEC_BYTES = 1 << 20,
    MAX_NAME_BYTES = 1024, /* of a job's name, account, QOS and such */
    MAX_PATH_BYTES = 4096,
    MAX_JOB_PARTITIONS = 64,
    MAX_JOB_LICENCES = 64,
    MAX_CONSTRAINT_PARTS = 64,
    MAX_FEATURE_TERMS = 1024,
    MAX_NODE_COUNTS = 4096,
    MAX_SIZE_TIMES = 32,
    MAX_DEPENDENCY_TERMS = 1 << 16,
};

bool validate_spec(const JobSpec *spec, GError **error);
bool validate_step(const StepSpec *spec, GError **error);
