/* A job as the portal is shown it. */
#pragma once

#include "contribs/scow/call.h"
#include "proto/history.h"

/* A set of JobInfo's fields has the bits 1 << number. No names give all; unknown ones give none. */
uint32_t job_info_fields(char *const *names, size_t count);

struct job_describer {
    const Call *call;
    uint32_t fields; /* others may be left empty */
    Arena *scratch;
    GHashTable *users; /* names by uid */
};

/* `past` is NULL for a row of the controller's. The caller frees the result with g_free. */
ScowJobInfo *job_info_create(const struct job_describer *describer, const JobRow *row,
                             const JobHistory *past);

/* Leaves it with just these fields. Until then it cannot be packed. */
void job_info_keep(ScowJobInfo *job, uint32_t fields);

/* By one field, before job_info_keep. A time that has not come is the latest. */
int job_info_compare(const ScowJobInfo *a, const ScowJobInfo *b,
                     const ProtobufCFieldDescriptor *field);

/* A set of states has the bits 1 << JobState, and this one for an attempt that was put back. */
#define REQUEUED_STATE 31
#define LIVE_STATES ((1u << JOB_STATE__COMPLETED) - 1)

unsigned job_info_state(const JobRow *row, const JobHistory *past);
/* No names give all; unknown ones give none. */
uint32_t job_info_states(char *const *names, size_t count);

/* Rounded up; 0 if it has none. */
int64_t job_info_limit_minutes(const JobRow *row);
