/* util/codec.h against protobuf-c, on random messages of the real schemas and on damaged ones. */
#include "util/codec.h"

#include "proto/agent.pb-c.h"
#include "proto/history.pb-c.h"
#include "proto/record.pb-c.h"
#include "proto/rpc.pb-c.h"
#include "util/message.h"

enum {
    ROUNDS = 3000,
    MAX_DEPTH = 4
};

static const ProtobufCMessageDescriptor *const schemas[] = {
    &record__descriptor, &request__descriptor,     &reply__descriptor,    &order__descriptor,
    &report__descriptor, &job_history__descriptor, &job_image__descriptor};

struct dice {
    GRand *random;
    Arena *arena;
};

static uint32_t below(const struct dice *dice, size_t bound)
{
    return (uint32_t)g_rand_int_range(dice->random, 0, (int)bound);
}

static char *any_text(const struct dice *dice)
{
    size_t length = below(dice, below(dice, 100) ? 20 : 3000);
    return memset(arena_alloc(dice->arena, length + 1), 'a' + (int)below(dice, 26), length);
}

static void *any_message(const struct dice *dice, const ProtobufCMessageDescriptor *schema,
                         int depth);

static void set_any(const struct dice *dice, const ProtobufCFieldDescriptor *field, void *place,
                    int depth)
{
    uint64_t bits = (uint64_t)g_rand_int(dice->random) << 32 | g_rand_int(dice->random);
    bits >>= below(dice, 2) * below(dice, 64);
    char *text = any_text(dice);
    if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        *(void **)place = any_message(dice, field->descriptor, depth + 1);
    else if (field->type == PROTOBUF_C_TYPE_STRING)
        *(char **)place = text;
    else if (field->type == PROTOBUF_C_TYPE_BYTES)
        *(ProtobufCBinaryData *)place = (ProtobufCBinaryData){strlen(text), (uint8_t *)text};
    else if (field->type == PROTOBUF_C_TYPE_ENUM) /* old libraries cut negative ones short */
        *(int *)place = (int)(bits % 1000);
    else
        memcpy(place, &bits, codec_value_size(field->type));
}

static void *any_message(const struct dice *dice, const ProtobufCMessageDescriptor *schema,
                         int depth)
{
    void *message = arena_message(dice->arena, schema);
    for (unsigned left = depth < MAX_DEPTH ? MIN(schema->n_fields, 8) : 0; left; left--) {
        const ProtobufCFieldDescriptor *field = &schema->fields[below(dice, schema->n_fields)];
        size_t count = 1, size = codec_value_size(field->type);
        char *place = MEMBER(char, message, field->offset);
        if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
            *MEMBER(uint32_t, message, field->quantifier_offset) = field->id;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = below(dice, field->flags & PROTOBUF_C_FIELD_FLAG_PACKED ? 40 : 3);
            *MEMBER(size_t, message, field->quantifier_offset) = count;
            place = *MEMBER(char *, message, field->offset) =
                arena_alloc(dice->arena, count * size);
        }
        for (size_t i = 0; i < count; i++)
            set_any(dice, field, place + i * size, depth);
    }
    return message;
}

static ProtobufCBinaryData by_library(Arena *arena, const void *message)
{
    uint8_t *data = arena_alloc(arena, protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){protobuf_c_message_pack(message, data), data};
}

static void assert_packs_as(Arena *arena, const void *message, ProtobufCBinaryData expected)
{
    g_auto(Packed) packed;
    packed_fill(&packed, message);
    ProtobufCBinaryData again = by_library(arena, message);
    g_assert_cmpmem(packed.bytes.data, packed.bytes.len, expected.data, expected.len);
    g_assert_cmpmem(again.data, again.len, expected.data, expected.len);
}

/* Returns whether the quick path took the bytes. */
static bool check_unpacking(Arena *arena, const ProtobufCMessageDescriptor *schema,
                            ProtobufCBinaryData bytes)
{
    const void *quick = codec_try_unpack(arena, schema, bytes.data, bytes.len);
    if (!quick)
        return false;
    ProtobufCMessage *expected = protobuf_c_message_unpack(schema, NULL, bytes.len, bytes.data);
    g_assert_nonnull(expected);
    assert_packs_as(arena, quick, by_library(arena, expected));
    protobuf_c_message_free_unpacked(expected, NULL);
    return true;
}

static void test_it_agrees_with_the_library(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(Arena) arena = arena_create();
    const struct dice dice = {random, arena};
    for (size_t round = 0; round < ROUNDS; round++, arena_clear(arena)) {
        const ProtobufCMessageDescriptor *schema = schemas[round % G_N_ELEMENTS(schemas)];
        const void *message = any_message(&dice, schema, 0);
        g_autofree void *clone = message_clone(message);
        ProtobufCBinaryData bytes = by_library(arena, message);
        assert_packs_as(arena, message, bytes);
        g_assert_cmpuint(codec_packed_size(message), ==, bytes.len);
        g_assert_cmpuint(codec_packed_size(clone), <=, bytes.len);
        g_assert_cmpint(check_unpacking(arena, schema, bytes), ==,
                        bytes.len && bytes.len <= CODEC_ROOM_BYTES);
        for (int damage = 0; bytes.len && damage < 4; damage++) {
            bytes.data[below(&dice, bytes.len)] ^= 1 << below(&dice, 8);
            check_unpacking(arena, schema, bytes);
            check_unpacking(arena, schema,
                            (ProtobufCBinaryData){below(&dice, bytes.len), bytes.data});
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/codec/agrees-with-the-library", test_it_agrees_with_the_library);
    return g_test_run();
}
