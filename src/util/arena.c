#include "util/arena.h"

#include "util/codec.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

/* ASan sees an overrun only at a block's end, so a build may give each allocation its own. */
#ifndef ARENA_SEPARATES
#define ARENA_SEPARATES false
#endif

enum {
    ALIGNMENT = 8,
    MAX_EXPANSION = 1024, /* of a message that is unpacked */
    FIRST_BLOCK_BYTES = 8 << 10,
    LARGEST_SMALL_BYTES = 256 << 10,
    LARGEST_BLOCK_BYTES = 2 << 20, /* a huge page */
};

struct block {
    struct block *older;
    size_t size;
    uint8_t data[];
};

struct arena {
    struct block *newest;
    size_t used; /* of the newest block */
};

Arena *arena_create(void)
{
    return g_new0(Arena, 1);
}

static void free_blocks(struct block *block)
{
    while (block) {
        struct block *older = block->older;
        g_free(block);
        block = older;
    }
}

void arena_destroy(Arena *arena)
{
    if (arena)
        free_blocks(arena->newest);
    g_free(arena);
}

void arena_clear(Arena *arena)
{
    arena->used = 0;
    if (!arena->newest)
        return;
    free_blocks(g_steal_pointer(&arena->newest->older));
    if (arena->newest->size > LARGEST_BLOCK_BYTES)
        g_free(g_steal_pointer(&arena->newest));
}

/* A long listing would spend more time faulting small pages in than filling them. */
static struct block *huge_block(void)
{
    struct block *block = aligned_alloc(LARGEST_BLOCK_BYTES, LARGEST_BLOCK_BYTES);
    if (!block)
        g_error("out of memory");
    madvise(block, LARGEST_BLOCK_BYTES, MADV_HUGEPAGE);
    return block;
}

static void add_block(Arena *arena, size_t least)
{
    size_t usual = arena->newest ? 2 * arena->newest->size : FIRST_BLOCK_BYTES;
    if (ARENA_SEPARATES)
        usual = 0;
    bool is_huge = usual > LARGEST_SMALL_BYTES && least <= LARGEST_SMALL_BYTES;
    size_t size = is_huge ? LARGEST_BLOCK_BYTES - sizeof(struct block)
                          : MAX(least, MIN(usual, LARGEST_SMALL_BYTES));
    struct block *block = is_huge ? huge_block() : g_malloc(sizeof *block + size);
    *block = (struct block){.older = arena->newest, .size = size};
    arena->newest = block;
    arena->used = 0;
}

static void *take(void *context, size_t size)
{
    Arena *arena = context;
    if (!ARENA_SEPARATES)
        size = (size + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    if (ARENA_SEPARATES || !arena->newest || arena->newest->size - arena->used < size)
        add_block(arena, size);
    void *memory = arena->newest->data + arena->used;
    arena->used += size;
    return memory;
}

void *arena_alloc(Arena *arena, size_t size)
{
    return memset(take(arena, size), 0, size);
}

void *arena_memdup(Arena *arena, const void *data, size_t size)
{
    return size ? memcpy(take(arena, size), data, size) : NULL;
}

char *arena_strdup(Arena *arena, const char *text)
{
    return arena_memdup(arena, text, strlen(text) + 1);
}

char *arena_strndup(Arena *arena, const char *text, size_t length)
{
    char *copy = take(arena, length + 1);
    memcpy(copy, text, length);
    copy[length] = '\0';
    return copy;
}

char *arena_printf(Arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return arena_strdup(arena, text);
}

void *arena_message(Arena *arena, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = take(arena, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

static void keep(void *context G_GNUC_UNUSED, void *memory G_GNUC_UNUSED)
{
}

void *arena_unpack(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *data,
                   size_t length)
{
    ProtobufCAllocator allocator = {.alloc = take, .free = keep, .allocator_data = arena};
    void *message = codec_try_unpack(arena, descriptor, data, length);
    return message ? message : protobuf_c_message_unpack(descriptor, &allocator, length, data);
}

struct allowance {
    Arena *arena;
    size_t left;
};

static void *take_allowed(void *context, size_t size)
{
    struct allowance *allowance = context;
    size_t cost = size + ALIGNMENT;
    if (cost > allowance->left)
        return NULL;
    allowance->left -= cost;
    return take(allowance->arena, size);
}

void *arena_unpack_within(Arena *arena, const ProtobufCMessageDescriptor *descriptor,
                          const void *data, size_t length, size_t budget)
{
    ProtobufCAllocator allocator = {
        .alloc = take_allowed, .free = keep, .allocator_data = &(struct allowance){arena, budget}};
    bool is_within = length <= budget / MAX_EXPANSION;
    void *message = is_within ? codec_try_unpack(arena, descriptor, data, length) : NULL;
    return message ? message : protobuf_c_message_unpack(descriptor, &allocator, length, data);
}

ProtobufCBinaryData arena_pack(Arena *arena, const ProtobufCMessage *message)
{
    uint8_t room[CODEC_ROOM_BYTES];
    ProtobufCBinaryData small;
    if (codec_try_pack(message, room, &small))
        return (ProtobufCBinaryData){small.len, memcpy(take(arena, small.len), room, small.len)};
    uint8_t *data = take(arena, protobuf_c_message_get_packed_size(message));
    return (ProtobufCBinaryData){.len = protobuf_c_message_pack(message, data), .data = data};
}

void *arena_grow(Arena *arena, void *items, size_t count, size_t item_size)
{
    if (count & (count - 1))
        return items;
    void *larger = take(arena, MAX(2 * count, 1) * item_size);
    return count ? memcpy(larger, items, count * item_size) : larger;
}
