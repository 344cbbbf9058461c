/* Interned shapes. Some that no job uses are kept, since the next job is often like the last. */
#pragma once

#include "ctld/policy/types.h"

void shapes_init(struct policy *policy);
void shapes_clear(struct policy *policy);

struct shape *shape_acquire(struct policy *policy, const Resources *resources,
                            const struct partition *partition);
/* The same, for resources whose packed form is at hand. */
struct shape *shape_acquire_packed(struct policy *policy, const Resources *resources,
                                   ProtobufCBinaryData packed, const struct partition *partition);
void shape_release(struct policy *policy, struct shape *shape);

/* Whether the nodes that are available could run it, once they were empty. */
bool shape_fits_available(const struct policy *policy, struct shape *shape);

/* A licence of which too few are free, or NULL. */
const Licence *shape_lacking_licence(const struct policy *policy, const struct shape *shape);
