/* Operations on any protobuf-c message, driven by its descriptor. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

/* A deep copy in one block of exactly the size needed; g_free releases it. NULL gives NULL. */
void *message_clone(const void *message);

/* The block starts with so many bytes for the caller, a multiple of 8, and the copy follows. */
void *message_clone_behind(const void *message, size_t header);

/* Makes the numbered field of `to` share the value of `from`'s. False if there is no such field. */
bool message_copy_field(void *to, const void *from, uint32_t number);

/* A field's bit in a set of fields: by its place among the message's first 64. */
static inline uint64_t message_field_bit(const ProtobufCMessage *message,
                                         const ProtobufCFieldDescriptor *field)
{
    return UINT64_C(1) << (field - message->descriptor->fields);
}

bool message_equal(const void *a, const void *b);

/* The message, or a part of it, that was decoded with a field that its schema lacks; or NULL. */
const ProtobufCMessage *message_find_unknown(const void *message);
