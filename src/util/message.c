#include "util/message.h"

#include "util/codec.h"

#include <glib.h>
#include <string.h>

/* A copy is made twice: first with no memory, only to measure it. */
struct block {
    char *memory;
    size_t used;
};

static inline void *put(struct block *block, const void *data, size_t size, size_t alignment)
{
    size_t at = (block->used + alignment - 1) & ~(alignment - 1);
    block->used = at + size;
    return block->memory && size ? memcpy(block->memory + at, data, size) : NULL;
}

static void *put_message(struct block *block, const ProtobufCMessage *message);

/* Copies what a value points to. `copy` is the value's place in the block, or NULL. */
static inline void put_referent(struct block *block, ProtobufCType type, const void *value,
                                void *copy)
{
    if (type == PROTOBUF_C_TYPE_STRING) {
        const char *text = *(char *const *)value;
        const char *kept =
            text && *text ? put(block, text, strlen(text) + 1, 1) : protobuf_c_empty_string;
        if (copy)
            *(const char **)copy = kept;
    } else if (type == PROTOBUF_C_TYPE_BYTES) {
        const ProtobufCBinaryData *bytes = value;
        uint8_t *kept = put(block, bytes->data, bytes->len, 1);
        if (copy)
            ((ProtobufCBinaryData *)copy)->data = kept;
    } else if (type == PROTOBUF_C_TYPE_MESSAGE && *(void *const *)value) {
        void *kept = put_message(block, *(void *const *)value);
        if (copy)
            *(void **)copy = kept;
    }
}

static void put_repeated(struct block *block, const ProtobufCFieldDescriptor *field,
                         const ProtobufCMessage *message, void *copy)
{
    size_t count = *MEMBER(size_t, message, field->quantifier_offset);
    if (!count) {
        if (copy)
            *MEMBER(char *, copy, field->offset) = NULL;
        return;
    }
    size_t size = codec_value_size(field->type);
    const char *items = *MEMBER(char *, message, field->offset);
    char *kept = put(block, items, count * size, sizeof(uint64_t));
    if (copy)
        *MEMBER(char *, copy, field->offset) = kept;
    for (size_t i = 0; i < count; i++)
        put_referent(block, field->type, items + i * size, kept ? kept + i * size : NULL);
}

static inline bool points_on(const ProtobufCFieldDescriptor *field, const ProtobufCMessage *message)
{
    if (codec_wire_type(field->type) != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return false;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return *MEMBER(uint32_t, message, field->quantifier_offset) == field->id;
    return field->type != PROTOBUF_C_TYPE_STRING ||
           *MEMBER(char *, message, field->offset) != protobuf_c_empty_string;
}

static void *put_message(struct block *block, const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    ProtobufCMessage *copy = put(block, message, descriptor->sizeof_message, sizeof(uint64_t));
    if (copy)
        *copy = (ProtobufCMessage){.descriptor = descriptor};
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        if (field->label == PROTOBUF_C_LABEL_REPEATED)
            put_repeated(block, field, message, copy);
        else if (points_on(field, message))
            put_referent(block, field->type, MEMBER(void, message, field->offset),
                         copy ? MEMBER(void, copy, field->offset) : NULL);
    }
    return copy;
}

void *message_clone_behind(const void *message, size_t header)
{
    struct block measure = {.used = header};
    put_message(&measure, message);
    struct block block = {g_malloc(measure.used), header};
    put_message(&block, message);
    return block.memory;
}

void *message_clone(const void *message)
{
    return message ? message_clone_behind(message, 0) : NULL;
}

bool message_copy_field(void *to, const void *from, uint32_t number)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field(((ProtobufCMessage *)to)->descriptor, number);
    if (!field || (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF))
        return false;
    bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
    if (repeated)
        *MEMBER(size_t, to, field->quantifier_offset) =
            *MEMBER(size_t, from, field->quantifier_offset);
    memcpy(MEMBER(void, to, field->offset), MEMBER(void, from, field->offset),
           repeated ? sizeof(void *) : codec_value_size(field->type));
    return true;
}

bool message_equal(const void *a, const void *b)
{
    g_auto(Packed) left, right;
    packed_fill(&left, a);
    packed_fill(&right, b);
    return left.bytes.len == right.bytes.len &&
           (!left.bytes.len || memcmp(left.bytes.data, right.bytes.data, left.bytes.len) == 0);
}

static const ProtobufCMessage *find_unknown_in(const ProtobufCMessage *message,
                                               const ProtobufCFieldDescriptor *field)
{
    void *const *parts = MEMBER(void *, message, field->offset);
    size_t count = 1;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        count = *MEMBER(size_t, message, field->quantifier_offset);
        parts = *parts;
    } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        count = *MEMBER(uint32_t, message, field->quantifier_offset) == field->id;
    }
    const ProtobufCMessage *found = NULL;
    for (size_t i = 0; i < count && !found; i++)
        found = parts[i] ? message_find_unknown(parts[i]) : NULL;
    return found;
}

const ProtobufCMessage *message_find_unknown(const void *message)
{
    const ProtobufCMessage *whole = message, *found = whole->n_unknown_fields ? whole : NULL;
    const ProtobufCFieldDescriptor *field = whole->descriptor->fields;
    for (unsigned left = whole->descriptor->n_fields; left && !found; left--, field++) {
        if (field->type == PROTOBUF_C_TYPE_MESSAGE)
            found = find_unknown_in(whole, field);
    }
    return found;
}
