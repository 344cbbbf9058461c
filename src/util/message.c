#include "util/message.h"

#include "util/codec.h"
#include "util/codec_layout.h"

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

static bool points_on(const struct codec_field *field)
{
    return field->wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
}

static bool is_list(const struct codec_field *field)
{
    return field->form == CODEC_LIST || field->form == CODEC_PACKED_LIST;
}

static void put_repeated(struct block *block, const struct codec_field *field,
                         const ProtobufCMessage *message, void *copy)
{
    size_t count = *MEMBER(size_t, message, field->quantifier_offset);
    if (!count) {
        if (copy)
            *MEMBER(char *, copy, field->offset) = NULL;
        return;
    }
    size_t size = field->size;
    const char *items = *MEMBER(char *, message, field->offset);
    char *kept = put(block, items, count * size, sizeof(uint64_t));
    if (copy)
        *MEMBER(char *, copy, field->offset) = kept;
    for (size_t i = 0; points_on(field) && i < count; i++)
        put_referent(block, field->type, items + i * size, kept ? kept + i * size : NULL);
}

static void *put_message(struct block *block, const ProtobufCMessage *message)
{
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    const struct codec_layout *layout = codec_layout_of(descriptor);
    ProtobufCMessage *copy = put(block, message, descriptor->sizeof_message, sizeof(uint64_t));
    if (copy)
        *copy = (ProtobufCMessage){.descriptor = descriptor};
    uint16_t filled[CODEC_MAX_FIELDS];
    for (unsigned i = 0, count = codec_find_filled(layout, message, filled); i < count; i++) {
        const struct codec_field *field = &layout->fields[filled[i]];
        if (is_list(field))
            put_repeated(block, field, message, copy);
        else if (points_on(field))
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
                                               const struct codec_field *field)
{
    void *const *parts = MEMBER(void *, message, field->offset);
    size_t count = 1;
    if (is_list(field)) {
        count = *MEMBER(size_t, message, field->quantifier_offset);
        parts = *parts;
    }
    const ProtobufCMessage *found = NULL;
    for (size_t i = 0; i < count && !found; i++)
        found = parts[i] ? message_find_unknown(parts[i]) : NULL;
    return found;
}

const ProtobufCMessage *message_find_unknown(const void *message)
{
    const ProtobufCMessage *whole = message, *found = whole->n_unknown_fields ? whole : NULL;
    const struct codec_layout *layout = codec_layout_of(whole->descriptor);
    uint16_t filled[CODEC_MAX_FIELDS];
    for (unsigned i = 0, count = codec_find_filled(layout, whole, filled); i < count && !found;
         i++) {
        if (layout->fields[filled[i]].type == PROTOBUF_C_TYPE_MESSAGE)
            found = find_unknown_in(whole, &layout->fields[filled[i]]);
    }
    return found;
}
