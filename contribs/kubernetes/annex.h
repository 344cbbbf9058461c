/* The annex of a pod's job: which pods it is for. It is journalled, as JSON with a version. */
#pragma once

#include "types.h"

ProtobufCBinaryData annex_write(Arena *arena, const GPtrArray *pods, const struct amounts *each);

/* Adds the members. An annex that cannot be read has none. */
void annex_read(ProtobufCBinaryData bytes, struct booking *booking);
