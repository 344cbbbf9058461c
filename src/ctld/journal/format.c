#include "ctld/journal/format.h"

#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "util/codec.h"
#include "util/error.h"

static const char group_magic[4] = {'G', 'R', 'P', '1'};

enum {
    MAGIC_BYTES = 8,
    KEPT_BUFFER_BYTES = 1 << 20,
};

void put_u64(uint8_t *bytes, uint64_t value)
{
    value = GUINT64_TO_LE(value);
    memcpy(bytes, &value, sizeof value);
}

uint64_t get_u64(const uint8_t *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT64_FROM_LE(value);
}

static void put_u32(uint8_t *bytes, uint32_t value)
{
    value = GUINT32_TO_LE(value);
    memcpy(bytes, &value, sizeof value);
}

static uint32_t get_u32(const uint8_t *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return GUINT32_FROM_LE(value);
}

struct file_header file_header_create(uint64_t first_sequence)
{
    return (struct file_header){(uint64_t)g_random_int() << 32 | g_random_int(), first_sequence};
}

void file_header_encode(const struct file_header *header, const char *magic, uint8_t *bytes)
{
    memcpy(bytes, magic, MAGIC_BYTES);
    put_u64(bytes + 8, FORMAT_VERSION);
    put_u64(bytes + 16, header->salt);
    put_u64(bytes + 24, header->first_sequence);
    put_u64(bytes + 32, XXH3_64bits(bytes, 32));
}

bool file_header_decode(struct file_header *header, const char *magic, const uint8_t *bytes,
                        size_t size, GError **error)
{
    if (size < FILE_HEADER_BYTES || memcmp(bytes, magic, MAGIC_BYTES) != 0 ||
        get_u64(bytes + 32) != XXH3_64bits(bytes, 32))
        return fail(error, "is corrupt at offset 0: its header is damaged");
    if (get_u64(bytes + 8) != FORMAT_VERSION)
        return fail(error, "has format version %" G_GUINT64_FORMAT ", and this release reads %d",
                    get_u64(bytes + 8), FORMAT_VERSION);
    *header = (struct file_header){get_u64(bytes + 16), get_u64(bytes + 24)};
    return true;
}

void group_reset(struct record_group *group, uint64_t first_sequence)
{
    if (group->bytes && group->bytes->len > KEPT_BUFFER_BYTES)
        g_clear_pointer(&group->bytes, g_byte_array_unref);
    if (!group->bytes)
        group->bytes = g_byte_array_new();
    g_byte_array_set_size(group->bytes, GROUP_HEADER_BYTES);
    group->first_sequence = first_sequence;
    group->count = 0;
}

struct record_place group_add(struct record_group *group, const Record *record)
{
    g_auto(Packed) packed;
    packed_fill(&packed, record);
    uint32_t length = packed.bytes.len;
    size_t offset = group->bytes->len + sizeof length;
    g_byte_array_set_size(group->bytes, offset + length);
    put_u32(group->bytes->data + offset - sizeof length, length);
    memcpy(group->bytes->data + offset, packed.bytes.data, length);
    group->count++;
    return (struct record_place){.offset = offset, .length = length};
}

static uint64_t checksum(const uint8_t *group, size_t length, uint64_t salt)
{
    return XXH3_64bits_withSeed(group + GROUP_HEADER_BYTES, length,
                                XXH3_64bits_withSeed(group, 24, salt));
}

void group_seal(struct record_group *group, uint32_t epoch, uint64_t salt)
{
    uint8_t *bytes = group->bytes->data;
    uint32_t length = group->bytes->len - GROUP_HEADER_BYTES;
    memcpy(bytes, group_magic, sizeof group_magic);
    put_u32(bytes + 4, length);
    put_u64(bytes + 8, group->first_sequence);
    put_u32(bytes + 16, group->count);
    put_u32(bytes + 20, epoch);
    put_u64(bytes + 24, checksum(bytes, length, salt));
}

bool group_decode(struct stored_group *group, const uint8_t *bytes, size_t size, uint64_t salt)
{
    if (size < GROUP_HEADER_BYTES || memcmp(bytes, group_magic, sizeof group_magic) != 0)
        return false;
    *group = (struct stored_group){
        .length = get_u32(bytes + 4),
        .first_sequence = get_u64(bytes + 8),
        .count = get_u32(bytes + 16),
        .epoch = get_u32(bytes + 20),
        .entries = bytes + GROUP_HEADER_BYTES,
    };
    return group->length <= size - GROUP_HEADER_BYTES &&
           group_checksum(bytes) == checksum(bytes, group->length, salt);
}

uint64_t group_checksum(const uint8_t header[GROUP_HEADER_BYTES])
{
    return get_u64(header + 24);
}

bool group_exists_in(const uint8_t *bytes, size_t size, uint64_t salt)
{
    const uint8_t *end = bytes + size;
    struct stored_group group;
    for (; (bytes = memmem(bytes, end - bytes, group_magic, sizeof group_magic)); bytes++) {
        if (group_decode(&group, bytes, end - bytes, salt))
            return true;
    }
    return false;
}

bool group_take_entry(struct stored_group *group, const uint8_t **record, uint32_t *length)
{
    if (group->length < sizeof *length)
        return false;
    *length = get_u32(group->entries);
    if (*length > group->length - sizeof *length)
        return false;
    *record = group->entries + sizeof *length;
    group->entries = *record + *length;
    group->length -= sizeof *length + *length;
    return true;
}

bool write_all_at(int fd, const void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t written =
            pwrite(fd, (const char *)bytes + done, size - done, (off_t)(offset + done));
        if (written < 0 && errno != EINTR)
            return false;
        done += MAX(written, 0);
    }
    return true;
}
