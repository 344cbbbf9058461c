/* It takes only what an encoder of the same schema writes: known fields, in the order of their
 * numbers. Anything else makes it give up. */
#include <string.h>

#include "util/codec.h"
#include "util/codec_layout.h"

enum {
    MAX_DEPTH = 16
};

struct input {
    const uint8_t *at;
    const uint8_t *end;
};

/* The message that is being filled. */
struct level {
    const struct codec_layout *layout;
    int depth;
};

static inline bool take_varint(struct input *input, uint64_t *value)
{
    if (input->at < input->end && *input->at < 0x80) {
        *value = *input->at++;
        return true;
    }
    *value = 0;
    for (unsigned shift = 0; shift < 64 && input->at < input->end; shift += 7) {
        uint8_t byte = *input->at++;
        *value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return byte || !shift;
    }
    return false;
}

static inline bool take_content(struct input *input, struct input *content)
{
    uint64_t length;
    if (!take_varint(input, &length) || length > (size_t)(input->end - input->at))
        return false;
    *content = (struct input){input->at, input->at + length};
    input->at = content->end;
    return true;
}

static bool take_fixed(struct input *input, size_t size, uint64_t *value)
{
    if (size > (size_t)(input->end - input->at))
        return false;
    *value = 0;
    memcpy(value, input->at, size);
    *value = GUINT64_FROM_LE(*value);
    input->at += size;
    return true;
}

static inline bool take_number(struct input *input, ProtobufCType type, void *place)
{
    uint64_t value;
    size_t size = codec_value_size(type);
    if (codec_wire_type(type) == PROTOBUF_C_WIRE_TYPE_VARINT ? !take_varint(input, &value)
                                                             : !take_fixed(input, size, &value))
        return false;
    if (type == PROTOBUF_C_TYPE_SINT32)
        value = (uint32_t)value;
    if (type == PROTOBUF_C_TYPE_SINT32 || type == PROTOBUF_C_TYPE_SINT64)
        value = value >> 1 ^ -(value & 1);
    if (size == sizeof value)
        memcpy(place, &value, sizeof value);
    else
        memcpy(place, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
    return type != PROTOBUF_C_TYPE_BOOL || value <= 1;
}

static void *take_message(Arena *arena, struct input input,
                          const ProtobufCMessageDescriptor *descriptor, int depth);

static inline bool take_value(Arena *arena, struct input *input, const struct codec_field *field,
                              void *place, struct level level)
{
    struct input content;
    if (field->wire_type != PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)
        return take_number(input, field->type, place);
    if (!take_content(input, &content))
        return false;
    size_t length = (size_t)(content.end - content.at);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        return (*(void **)place = take_message(
                    arena, content,
                    level.layout->descriptor->fields[field - level.layout->fields].descriptor,
                    level.depth + 1));
    if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)place = arena_strndup(arena, (const char *)content.at, length);
    else
        *(ProtobufCBinaryData *)place =
            (ProtobufCBinaryData){length, arena_memdup(arena, content.at, length)};
    return true;
}

static void *add_item(Arena *arena, void *message, const struct codec_field *field)
{
    size_t *count = MEMBER(size_t, message, field->quantifier_offset);
    size_t size = field->size;
    char **items = MEMBER(char *, message, field->offset);
    *items = arena_grow(arena, *items, *count, size);
    return *items + (*count)++ * size;
}

static bool take_packed_list(Arena *arena, struct input *input, void *message,
                             const struct codec_field *field)
{
    struct input list;
    bool sound = take_content(input, &list);
    while (sound && list.at < list.end)
        sound = take_number(&list, field->type, add_item(arena, message, field));
    return sound;
}

static inline bool take_field(Arena *arena, struct input *input, void *message,
                              const struct codec_field *field, unsigned wire_type,
                              struct level level)
{
    if (field->form == CODEC_PACKED_LIST)
        return wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED &&
               take_packed_list(arena, input, message, field);
    void *place = MEMBER(void, message, field->offset);
    if (field->form == CODEC_CHOICE) {
        uint32_t *chosen = MEMBER(uint32_t, message, field->quantifier_offset);
        if (*chosen)
            return false;
        *chosen = field->number;
    } else if (field->form == CODEC_LIST) {
        place = add_item(arena, message, field);
    } else if (field->form == CODEC_UNUSUAL) {
        return false;
    }
    return wire_type == field->wire_type && take_value(arena, input, field, place, level);
}

static void *take_message(Arena *arena, struct input input,
                          const ProtobufCMessageDescriptor *descriptor, int depth)
{
    void *message = depth < MAX_DEPTH ? arena_message(arena, descriptor) : NULL;
    struct level level = {codec_layout_of(descriptor), depth};
    const struct codec_field *next = level.layout->fields, *end = next + level.layout->field_count;
    while (message && input.at < input.end) {
        uint64_t key;
        if (!take_varint(&input, &key))
            return NULL;
        while (next < end && next->number != key >> 3)
            next++;
        if (next == end || !take_field(arena, &input, message, next, key & 7, level))
            return NULL;
        next += next->form != CODEC_LIST && next->form != CODEC_PACKED_LIST;
    }
    return message;
}

void *codec_try_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *data,
                       size_t length)
{
    if (!length || length > CODEC_ROOM_BYTES)
        return NULL;
    return take_message(arena, (struct input){data, (const uint8_t *)data + length}, descriptor, 0);
}
