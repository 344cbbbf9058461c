/* What jobs were submitted with. Most of that is the same for many jobs, and is held once. */
#pragma once

#include "ctld/state/types.h"

void submissions_init(struct state *state);
void submissions_clear(struct state *state);

/* It has one user. */
struct submission *submission_create(struct state *state, const JobSpec *spec,
                                     const Payload *payload);
void submission_release(struct state *state, struct submission *submission);

/* These point into the submission. */
ProtobufCBinaryData submission_packed_resources(const struct submission *submission);
Payload submission_payload(const struct submission *submission);
