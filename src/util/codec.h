/* Quick paths for packing and unpacking the small messages that are made for every job.
 *
 * protobuf-c goes over a message several times, and takes as long over an empty field as over any
 * other. These go over it once, and leave whatever is large or unusual to the library, so the
 * results are always the library's. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>
#include <string.h>

#include "util/arena.h"

enum {
    CODEC_ROOM_BYTES = 8 << 10,
};

/* Packs the message into the room, and sets `packed` to that. False if it may not fit. */
bool codec_try_pack(const void *message, uint8_t room[CODEC_ROOM_BYTES],
                    ProtobufCBinaryData *packed);

/* Declare it with g_auto(Packed), and fill it at once. */
typedef struct packed {
    ProtobufCBinaryData bytes;
    uint8_t room[CODEC_ROOM_BYTES];
} Packed;

void packed_fill(Packed *packed, const void *message);
void packed_clear(Packed *packed);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Packed, packed_clear)

size_t codec_packed_size(const void *message);

/* NULL if the bytes are many, malformed or only unusual. */
void *codec_try_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *data,
                       size_t length);

/* Of one value of a field, in a message's struct. */
static inline size_t codec_value_size(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return sizeof(uint64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE:
        return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES:
        return sizeof(ProtobufCBinaryData);
    default:
        return sizeof(uint32_t);
    }
}

static inline ProtobufCWireType codec_wire_type(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_SFIXED32:
    case PROTOBUF_C_TYPE_FIXED32:
    case PROTOBUF_C_TYPE_FLOAT:
        return PROTOBUF_C_WIRE_TYPE_32BIT;
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE:
        return PROTOBUF_C_WIRE_TYPE_64BIT;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE:
        return PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    default:
        return PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

#define MEMBER(type, message, offset) ((type *)(void *)((char *)(message) + (offset)))
