#include "contribs/scow/grpc/exchange.h"

#include <string.h>

enum {
    MAX_DECODED_BYTES = 4 * GRPC_MAX_REQUEST_BYTES
};

static bool turn_down(GrpcExchange *exchange, enum grpc_code code, const char *reason,
                      const char *message)
{
    grpc_status_set(&exchange->status, code, reason, message);
    return false;
}

static bool is_malformed(GrpcExchange *exchange, const char *message)
{
    return turn_down(exchange, GRPC_INVALID_ARGUMENT, "MALFORMED_REQUEST", message);
}

static size_t stated_length(const GString *request)
{
    uint32_t length;
    memcpy(&length, request->str + 1, sizeof length);
    return GUINT32_FROM_BE(length);
}

bool grpc_exchange_receive(GrpcExchange *exchange, const void *data, size_t length)
{
    const GString *request = g_string_append_len(exchange->request, data, (gssize)length);
    if (request->len < GRPC_PREFIX_BYTES)
        return true;
    if (request->str[0])
        return turn_down(exchange, GRPC_UNIMPLEMENTED, "COMPRESSED_REQUEST",
                         "a request must not be compressed");
    if (stated_length(request) > GRPC_MAX_REQUEST_BYTES)
        return turn_down(exchange, GRPC_RESOURCE_EXHAUSTED, "TOO_LARGE",
                         "a request may have 4 MiB");
    return request->len - GRPC_PREFIX_BYTES <= stated_length(request) ||
           is_malformed(exchange, "a request must be one message");
}

static uint64_t take_varint(const char **at, const char *end)
{
    uint64_t value = 0;
    for (unsigned shift = 0; *at < end && shift < 64; shift += 7) {
        uint8_t byte = (uint8_t) * (*at)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            break;
    }
    return value;
}

/* protobuf-c neither checks strings nor keeps their lengths. No request's type holds itself. */
static bool has_only_text(const ProtobufCMessageDescriptor *type, const char *at, const char *end)
{
    while (at < end) {
        uint64_t key = take_varint(&at, end);
        unsigned wire = key & 7;
        uint64_t length = wire == PROTOBUF_C_WIRE_TYPE_64BIT   ? 8
                          : wire == PROTOBUF_C_WIRE_TYPE_32BIT ? 4
                                                               : take_varint(&at, end);
        if (wire == PROTOBUF_C_WIRE_TYPE_VARINT)
            continue;
        if (length > (uint64_t)(end - at))
            return false;
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(type, (unsigned)(key >> 3));
        if (field && field->type == PROTOBUF_C_TYPE_STRING &&
            !g_utf8_validate_len(at, length, NULL))
            return false;
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE &&
            !has_only_text(field->descriptor, at, at + length))
            return false;
        at += length;
    }
    return true;
}

void *grpc_exchange_decode(GrpcExchange *exchange, const ProtobufCMessageDescriptor *type,
                           Arena *arena)
{
    const GString *request = exchange->request;
    if (request->len < GRPC_PREFIX_BYTES ||
        request->len - GRPC_PREFIX_BYTES != stated_length(request)) {
        is_malformed(exchange, "the request is cut short");
        return NULL;
    }
    const char *body = request->str + GRPC_PREFIX_BYTES;
    size_t length = stated_length(request);
    void *message = arena_unpack_within(arena, type, body, length, MAX_DECODED_BYTES);
    if (message && has_only_text(type, body, body + length))
        return message;
    is_malformed(exchange, message ? "a text is not UTF-8, or holds a NUL"
                                   : "the request is malformed, or has too many parts");
    return NULL;
}

bool grpc_exchange_answer(GrpcExchange *exchange, const ProtobufCMessage *reply)
{
    size_t size = protobuf_c_message_get_packed_size(reply);
    if (size > GRPC_MAX_REPLY_BYTES)
        return turn_down(exchange, GRPC_RESOURCE_EXHAUSTED, "TOO_LARGE",
                         "the reply would have over 64 MiB: ask for less");
    uint32_t length = GUINT32_TO_BE((uint32_t)size);
    char *bytes = g_string_set_size(exchange->reply, GRPC_PREFIX_BYTES + size)->str;
    bytes[0] = 0;
    memcpy(bytes + 1, &length, sizeof length);
    protobuf_c_message_pack(reply, (uint8_t *)bytes + GRPC_PREFIX_BYTES);
    return true;
}
