#include "proto/delta.h"

#include <string.h>

#include "proto/peek.h"

#define MEMBER(type, message, field) G_STRUCT_MEMBER(type, message, (field)->offset)
#define COUNT(message, field) G_STRUCT_MEMBER(size_t, message, (field)->quantifier_offset)

enum {
    MAX_VARINT_BYTES = 10,
    PATCH_FOLLOWS = 1,
};

void delta_writer_init(struct delta_writer *writer, const ProtobufCMessageDescriptor *descriptor,
                       uint64_t fields)
{
    *writer = (struct delta_writer){0};
    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        if (descriptor->fields[i].id < 64 && (fields >> descriptor->fields[i].id & 1))
            writer->fields[writer->field_count++] = &descriptor->fields[i];
    }
}

/* Makes room for so many bytes after two varints. */
static void reserve(struct delta_writer *writer, size_t size)
{
    size_t needed = writer->length + size + 2 * (size_t)MAX_VARINT_BYTES;
    if (needed > writer->capacity) {
        writer->capacity = 2 * needed;
        writer->bytes = g_realloc(writer->bytes, writer->capacity);
    }
}

static void put_varint(struct delta_writer *writer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        writer->bytes[writer->length++] = (uint8_t)(value | 0x80);
    writer->bytes[writer->length++] = (uint8_t)value;
}

static void put_number(struct delta_writer *writer, uint32_t field, uint64_t value)
{
    reserve(writer, 0);
    put_varint(writer, field << 3 | PROTOBUF_C_WIRE_TYPE_VARINT);
    put_varint(writer, value);
}

/* Returns the place of the content, which has room for `size` bytes. */
static uint8_t *begin_content(struct delta_writer *writer, uint32_t field, size_t size)
{
    reserve(writer, size);
    put_varint(writer, field << 3 | PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED);
    put_varint(writer, size);
    writer->length += size;
    return writer->bytes + writer->length - size;
}

static void put_bytes(struct delta_writer *writer, uint32_t field, const void *data, size_t size)
{
    uint8_t *content = begin_content(writer, field, size);
    if (size)
        memcpy(content, data, size);
}

static bool same_bytes(const void *a, size_t a_size, const void *b, size_t b_size)
{
    return a_size == b_size && (!a_size || memcmp(a, b, a_size) == 0);
}

static void put_list(struct delta_writer *writer, const ProtobufCFieldDescriptor *field,
                     const void *before, const void *message)
{
    const uint32_t *items = MEMBER(uint32_t *, message, field);
    size_t count = COUNT(message, field);
    if (same_bytes(items, count * sizeof *items, MEMBER(uint32_t *, before, field),
                   COUNT(before, field) * sizeof *items))
        return;
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += (g_bit_storage(items[i]) + 6) / 7;
    begin_content(writer, field->id, size);
    writer->length -= size;
    for (size_t i = 0; i < count; i++)
        put_varint(writer, items[i]);
}

static void put_message(struct delta_writer *writer, uint32_t field, const ProtobufCMessage *part)
{
    if (part)
        protobuf_c_message_pack(
            part, begin_content(writer, field, protobuf_c_message_get_packed_size(part)));
    else
        put_number(writer, field, 0);
}

static bool is_wide(const ProtobufCFieldDescriptor *field)
{
    return field->type == PROTOBUF_C_TYPE_INT64 || field->type == PROTOBUF_C_TYPE_UINT64 ||
           field->type == PROTOBUF_C_TYPE_SINT64 || field->type == PROTOBUF_C_TYPE_FIXED64 ||
           field->type == PROTOBUF_C_TYPE_SFIXED64 || field->type == PROTOBUF_C_TYPE_DOUBLE;
}

static void put_if_changed(struct delta_writer *writer, const ProtobufCFieldDescriptor *field,
                           const void *before, const void *message);

/* Of a list that a patch cannot change. It may be false for equal ones. */
static bool is_same_list(const ProtobufCFieldDescriptor *field, const void *a, const void *b)
{
    size_t count = COUNT(a, field);
    if (count != COUNT(b, field) || (count && field->type != PROTOBUF_C_TYPE_STRING))
        return false;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(MEMBER(char **, a, field)[i], MEMBER(char **, b, field)[i]) != 0)
            return false;
    }
    return true;
}

/* A bit for each word in which two messages differ. Past 64 words, bits are shared. */
static uint64_t differing_words(const void *before, const ProtobufCMessage *message)
{
    uint64_t words = 0;
    for (size_t i = 0; i < message->descriptor->sizeof_message / sizeof(size_t); i++) {
        size_t was, now;
        memcpy(&was, (const char *)before + i * sizeof was, sizeof was);
        memcpy(&now, (const char *)message + i * sizeof now, sizeof now);
        words |= (uint64_t)(was != now) << i % 64;
    }
    return words;
}

/* Nearly all fields are the same bit for bit, and this passes over them. */
static inline bool may_differ(uint64_t words, const ProtobufCFieldDescriptor *field)
{
    size_t first = field->offset / sizeof(size_t),
           count = field->quantifier_offset / sizeof(size_t);
    bool has_two_words = field->type == PROTOBUF_C_TYPE_BYTES ||
                         (sizeof(size_t) < sizeof(uint64_t) && is_wide(field));
    return (words >> first % 64 | words >> (first + has_two_words) % 64 | words >> count % 64) & 1;
}

static bool put_changes(struct delta_writer *writer, const void *before,
                        const ProtobufCMessage *part)
{
    uint64_t words = differing_words(before, part);
    const ProtobufCFieldDescriptor *field = part->descriptor->fields;
    for (const ProtobufCFieldDescriptor *end = field + part->descriptor->n_fields;
         words && field < end; field++) {
        if (!may_differ(words, field))
            continue;
        if (!field->quantifier_offset ||
            (field->label == PROTOBUF_C_LABEL_REPEATED && field->type == PROTOBUF_C_TYPE_UINT32))
            put_if_changed(writer, field, before, part);
        else if (field->label != PROTOBUF_C_LABEL_REPEATED || !is_same_list(field, before, part))
            return false;
    }
    return !part->n_unknown_fields;
}

/* It sends nothing if they are equal, and is false if only the whole part would do. */
static bool put_patch(struct delta_writer *writer, uint32_t field, const void *before,
                      const ProtobufCMessage *part)
{
    size_t start = writer->length;
    put_number(writer, field, PATCH_FOLLOWS);
    size_t unchanged = writer->length;
    bool is_enough = put_changes(writer, before, part);
    if (!is_enough || writer->length == unchanged) {
        writer->length = start;
        return is_enough;
    }
    reserve(writer, 0);
    put_varint(writer, 0);
    return true;
}

static void put_if_changed(struct delta_writer *writer, const ProtobufCFieldDescriptor *field,
                           const void *before, const void *message)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        put_list(writer, field, before, message);
    } else if (field->type == PROTOBUF_C_TYPE_STRING) {
        const char *text = MEMBER(char *, message, field);
        if (text != MEMBER(char *, before, field) &&
            strcmp(text, MEMBER(char *, before, field)) != 0)
            put_bytes(writer, field->id, text, strlen(text));
    } else if (field->type == PROTOBUF_C_TYPE_BYTES) {
        ProtobufCBinaryData now = MEMBER(ProtobufCBinaryData, message, field);
        ProtobufCBinaryData was = MEMBER(ProtobufCBinaryData, before, field);
        if (!same_bytes(now.data, now.len, was.data, was.len))
            put_bytes(writer, field->id, now.data, now.len);
    } else if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        const void *now = MEMBER(void *, message, field), *was = MEMBER(void *, before, field);
        if (now != was &&
            !(writer->patches && now && was && put_patch(writer, field->id, was, now)))
            put_message(writer, field->id, now);
    } else if (is_wide(field)) {
        if (MEMBER(uint64_t, message, field) != MEMBER(uint64_t, before, field))
            put_number(writer, field->id, MEMBER(uint64_t, message, field));
    } else if (MEMBER(uint32_t, message, field) != MEMBER(uint32_t, before, field)) {
        put_number(writer, field->id, MEMBER(uint32_t, message, field));
    }
}

void delta_write(struct delta_writer *writer, const void *before, const void *message)
{
    uint64_t words = differing_words(before, message);
    for (size_t i = 0; i < writer->field_count; i++)
        if (may_differ(words, writer->fields[i]))
            put_if_changed(writer, writer->fields[i], before, message);
    reserve(writer, 0);
    put_varint(writer, 0);
}

static bool take_list(void *message, const ProtobufCFieldDescriptor *field,
                      ProtobufCBinaryData content, Arena *arena)
{
    uint32_t *items = MEMBER(uint32_t *, message, field) =
        arena_new(arena, uint32_t, content.len + 1);
    COUNT(message, field) = 0;
    for (uint64_t value; content.len && peek_varint(&content, &value);)
        items[COUNT(message, field)++] = (uint32_t)value;
    return !content.len;
}

static bool take_field(void *message, const ProtobufCFieldDescriptor *field,
                       const struct peeked_field *value, Arena *arena)
{
    ProtobufCBinaryData content = value->content;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return field->type == PROTOBUF_C_TYPE_UINT32 && take_list(message, field, content, arena);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        void *part =
            content.data ? arena_unpack(arena, field->descriptor, content.data, content.len) : NULL;
        MEMBER(void *, message, field) = part;
        return part || !content.data;
    }
    if (field->type == PROTOBUF_C_TYPE_STRING)
        MEMBER(char *, message, field) =
            content.len ? arena_strndup(arena, (char *)content.data, content.len) : "";
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        MEMBER(ProtobufCBinaryData, message, field) =
            (ProtobufCBinaryData){content.len, arena_memdup(arena, content.data, content.len)};
    else if (is_wide(field))
        MEMBER(uint64_t, message, field) = value->value;
    else
        MEMBER(uint32_t, message, field) = (uint32_t)value->value;
    return true;
}

static bool take_changes(void *message, ProtobufCBinaryData *bytes, Arena *arena);

static bool take_patch(void *message, const ProtobufCFieldDescriptor *field,
                       ProtobufCBinaryData *bytes, Arena *arena)
{
    const ProtobufCMessage *was = MEMBER(void *, message, field);
    if (!was)
        return false;
    void *part = arena_memdup(arena, was, was->descriptor->sizeof_message);
    MEMBER(void *, message, field) = part;
    return take_changes(part, bytes, arena);
}

/* Up to and past a zero byte. */
static bool take_changes(void *message, ProtobufCBinaryData *bytes, Arena *arena)
{
    const ProtobufCMessageDescriptor *descriptor = ((ProtobufCMessage *)message)->descriptor;
    while (bytes->len && *bytes->data) {
        struct peeked_field value;
        if (!peek_next(bytes, &value))
            return false;
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(descriptor, value.number);
        bool is_patch = field && field->type == PROTOBUF_C_TYPE_MESSAGE && !value.content.data &&
                        field->label != PROTOBUF_C_LABEL_REPEATED && value.value == PATCH_FOLLOWS;
        if (is_patch ? !take_patch(message, field, bytes, arena)
                     : field && !take_field(message, field, &value, arena))
            return false;
    }
    if (!bytes->len)
        return false;
    *bytes = (ProtobufCBinaryData){bytes->len - 1, bytes->data + 1};
    return true;
}

bool delta_read(const ProtobufCMessageDescriptor *descriptor, ProtobufCBinaryData bytes,
                Arena *arena, GPtrArray *messages)
{
    void *message = arena_message(arena, descriptor);
    while (bytes.len) {
        if (!take_changes(message, &bytes, arena))
            return false;
        g_ptr_array_add(messages, arena_memdup(arena, message, descriptor->sizeof_message));
    }
    return true;
}
