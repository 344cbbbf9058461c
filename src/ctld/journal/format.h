/* The bytes of journal segments and snapshots, format version 1. Numbers are little-endian.
 *
 *   file    = header group... zero...
 *   header  = magic[8] version:u64 salt:u64 first_sequence:u64 checksum:u64
 *   group   = "GRP1" length:u32 first_sequence:u64 count:u32 epoch:u32 checksum:u64 entry...
 *   entry   = length:u32 Record
 *
 * A group is what one sync commits: it is applied whole or not at all. Its checksum is XXH3-64 of
 * the entries and its header, seeded with the file's random salt, so that no user's script can
 * pass for a group. Zeros are written ahead of a segment's end, since a sync that does not lengthen
 * the file takes half the time. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "proto/record.h"

#define SEGMENT_MAGIC "CRANEJNL"
#define SNAPSHOT_MAGIC "CRANESNP"

enum {
    FORMAT_VERSION = 1,
    FILE_HEADER_BYTES = 40,
    GROUP_HEADER_BYTES = 32,
};

struct file_header {
    uint64_t salt;
    uint64_t first_sequence;
};

struct file_header file_header_create(uint64_t first_sequence);
void file_header_encode(const struct file_header *header, const char *magic, uint8_t *bytes);
bool file_header_decode(struct file_header *header, const char *magic, const uint8_t *bytes,
                        size_t size, GError **error);

/* A group that is being filled. */
struct record_group {
    GByteArray *bytes;
    uint64_t first_sequence;
    uint32_t count;
};

/* Empties the group, making its buffer if it has none. */
void group_reset(struct record_group *group, uint64_t first_sequence);

/* Returns the record's place, with an offset from the start of the group. */
struct record_place group_add(struct record_group *group, const Record *record);
void group_seal(struct record_group *group, uint32_t epoch, uint64_t salt);

/* A group as it is found in a file. */
struct stored_group {
    uint64_t first_sequence;
    uint32_t count;
    uint32_t epoch;
    const uint8_t *entries;
    size_t length;
};

/* Whether an intact group starts at `bytes`. */
bool group_decode(struct stored_group *group, const uint8_t *bytes, size_t size, uint64_t salt);

/* As its header states it. */
uint64_t group_checksum(const uint8_t header[GROUP_HEADER_BYTES]);

/* Whether an intact group starts anywhere in the bytes. */
bool group_exists_in(const uint8_t *bytes, size_t size, uint64_t salt);

/* Takes the next entry off the front of a group. False if there is none. */
bool group_take_entry(struct stored_group *group, const uint8_t **record, uint32_t *length);

void put_u64(uint8_t *bytes, uint64_t value);
uint64_t get_u64(const uint8_t *bytes);

/* Writes all of the bytes at an offset. False, with errno set, if it cannot. */
bool write_all_at(int fd, const void *bytes, size_t size, uint64_t offset);
