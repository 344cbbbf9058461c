/* Jobs' specs. Most of one is the same for many jobs, and is held once. */
#pragma once

#include "model/job.h"

struct specs *specs_create(void);
void specs_destroy(struct specs *specs);

/* A copy with no name and no annex, which others may have too. */
const JobSpec *specs_acquire(struct specs *specs, const JobSpec *whole);
void specs_release(struct specs *specs, const JobSpec *spec);

/* Of such a copy. */
ProtobufCBinaryData specs_packed_resources(const JobSpec *spec);
