/* What jobs were submitted with. */
#pragma once

#include "ctld/state/types.h"

/* It has one user. */
struct submission *submission_create(struct state *state, const JobSpec *spec,
                                     const Payload *payload);
void submission_release(struct state *state, struct submission *submission);

/* These point into the submission. */
ProtobufCBinaryData submission_annex(const struct submission *submission);
Payload submission_payload(const struct submission *submission);
