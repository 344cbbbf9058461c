/* Each function takes the place to write at, and returns the place after what it wrote, or NULL
 * once that is past the limit. The room goes on for SLACK_BYTES beyond the limit. */
#include <string.h>

#include "util/codec.h"
#include "util/codec_layout.h"

enum {
    SLACK_BYTES = 32, /* for a key and a number */
    ONE_BYTE_LENGTHS = 128,
};

G_STATIC_ASSERT(CODEC_ROOM_BYTES <= ONE_BYTE_LENGTHS * ONE_BYTE_LENGTHS);

static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}

static uint8_t *put_bytes(uint8_t *at, const uint8_t *limit, const void *data, size_t length)
{
    at = put_varint(at, length);
    if (at > limit || length > (size_t)(limit - at))
        return NULL;
    return length ? mempcpy(at, data, length) : at;
}

/* The content from `start` on had one byte left before it for its length. */
static uint8_t *close_content(uint8_t *start, uint8_t *end)
{
    size_t length = (size_t)(end - start);
    if (length >= ONE_BYTE_LENGTHS)
        memmove(start + 1, start, length);
    return put_varint(start - 1, length) + length;
}

static inline uint8_t *put_number(uint8_t *at, ProtobufCType type, const void *value)
{
    uint32_t narrow;
    uint64_t wide;
    if (codec_value_size(type) == sizeof wide) {
        memcpy(&wide, value, sizeof wide);
        if (codec_wire_type(type) == PROTOBUF_C_WIRE_TYPE_64BIT)
            return mempcpy(at, &(uint64_t){GUINT64_TO_LE(wide)}, sizeof wide);
        return put_varint(at, type == PROTOBUF_C_TYPE_SINT64 ? wide << 1 ^ -(wide >> 63) : wide);
    }
    memcpy(&narrow, value, sizeof narrow);
    switch (type) {
    case PROTOBUF_C_TYPE_UINT32:
        return put_varint(at, narrow);
    case PROTOBUF_C_TYPE_BOOL:
        return put_varint(at, narrow != 0);
    case PROTOBUF_C_TYPE_SINT32:
        return put_varint(at, narrow << 1 ^ -(narrow >> 31));
    case PROTOBUF_C_TYPE_INT32:
    case PROTOBUF_C_TYPE_ENUM:
        return put_varint(at, (uint64_t)(int64_t)(int32_t)narrow);
    default:
        return mempcpy(at, &(uint32_t){GUINT32_TO_LE(narrow)}, sizeof narrow);
    }
}

static uint8_t *put_fields(uint8_t *at, const uint8_t *limit, const ProtobufCMessage *message);

static inline uint8_t *put_field(uint8_t *at, const uint8_t *limit, const struct codec_field *field,
                                 const void *value)
{
    if (at > limit)
        return NULL;
    at = put_varint(at, (uint64_t)field->number << 3 | field->wire_type);
    if (field->type == PROTOBUF_C_TYPE_STRING) {
        const char *text = *(char *const *)value;
        return put_bytes(at, limit, text, text ? strlen(text) : 0);
    }
    if (field->type == PROTOBUF_C_TYPE_BYTES) {
        const ProtobufCBinaryData *bytes = value;
        return put_bytes(at, limit, bytes->data, bytes->len);
    }
    if (field->type != PROTOBUF_C_TYPE_MESSAGE)
        return put_number(at, field->type, value);
    const ProtobufCMessage *part = *(void *const *)value;
    uint8_t *end = part ? put_fields(at + 1, limit, part) : at + 1;
    return end && end <= limit ? close_content(at + 1, end) : NULL;
}

static uint8_t *put_list(uint8_t *at, const uint8_t *limit, const struct codec_field *field,
                         const char *items, size_t count)
{
    size_t size = field->size;
    if (field->form == CODEC_LIST) {
        for (size_t i = 0; at && i < count; i++)
            at = put_field(at, limit, field, items + i * size);
        return at;
    }
    if (at > limit)
        return NULL;
    uint8_t *start = at =
        put_varint(at, (uint64_t)field->number << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED) + 1;
    for (size_t i = 0; at <= limit && i < count; i++)
        at = put_number(at, field->type, items + i * size);
    return at <= limit ? close_content(start, at) : NULL;
}

/* Of a value that differs from a new message's. The library takes -0.0 for 0. */
static inline bool is_empty_anyway(ProtobufCType type, const void *value)
{
    if (type == PROTOBUF_C_TYPE_STRING)
        return !*(char *const *)value || !**(char *const *)value;
    if (type == PROTOBUF_C_TYPE_BYTES)
        return !((const ProtobufCBinaryData *)value)->len;
    if (type == PROTOBUF_C_TYPE_DOUBLE)
        return *(const double *)value == 0;
    return type == PROTOBUF_C_TYPE_FLOAT && *(const float *)value == 0;
}

static bool is_unset_choice(ProtobufCType type, const void *value)
{
    return (type == PROTOBUF_C_TYPE_STRING || type == PROTOBUF_C_TYPE_MESSAGE) &&
           (!*(void *const *)value || *(void *const *)value == protobuf_c_empty_string);
}

static uint8_t *put_fields(uint8_t *at, const uint8_t *limit, const ProtobufCMessage *message)
{
    const struct codec_layout *layout = codec_layout_of(message->descriptor);
    uint16_t filled[CODEC_MAX_FIELDS];
    unsigned count = codec_find_filled(layout, message, filled);
    for (unsigned i = 0; at && i < count; i++) {
        const struct codec_field *field = &layout->fields[filled[i]];
        const void *value = MEMBER(void, message, field->offset);
        if (field->form == CODEC_SINGLE) {
            at = is_empty_anyway(field->type, value) ? at : put_field(at, limit, field, value);
        } else if (field->form == CODEC_CHOICE) {
            at = is_unset_choice(field->type, value) ? at : put_field(at, limit, field, value);
        } else if (field->form == CODEC_UNUSUAL) {
            return NULL;
        } else if (*MEMBER(size_t, message, field->quantifier_offset)) {
            at = put_list(at, limit, field, *(char *const *)value,
                          *MEMBER(size_t, message, field->quantifier_offset));
        }
    }
    return message->n_unknown_fields ? NULL : at;
}

bool codec_try_pack(const void *message, uint8_t room[CODEC_ROOM_BYTES],
                    ProtobufCBinaryData *packed)
{
    uint8_t *limit = room + CODEC_ROOM_BYTES - SLACK_BYTES;
    *limit = 0; /* or GCC warns that it may be read */
    const uint8_t *end = put_fields(room, limit, message);
    if (end)
        *packed = (ProtobufCBinaryData){(size_t)(end - room), room};
    return end;
}

void packed_fill(Packed *packed, const void *message)
{
    if (codec_try_pack(message, packed->room, &packed->bytes))
        return;
    packed->bytes.data = g_malloc(protobuf_c_message_get_packed_size(message));
    packed->bytes.len = protobuf_c_message_pack(message, packed->bytes.data);
}

void packed_clear(Packed *packed)
{
    if (packed->bytes.data != packed->room)
        g_free(packed->bytes.data);
}

size_t codec_packed_size(const void *message)
{
    uint8_t room[CODEC_ROOM_BYTES];
    ProtobufCBinaryData packed;
    return codec_try_pack(message, room, &packed) ? packed.len
                                                  : protobuf_c_message_get_packed_size(message);
}
