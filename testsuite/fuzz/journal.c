/* The journal's files. No mutation could keep a checksum right, so they are mended first. */
#include <string.h>
#include <xxhash.h>

#include "ctld/journal/tail.h"
#include "fuzz.h"

enum {
    SALT = 7
};

static void add_group(GString *seed, uint64_t first)
{
    Blob blob = BLOB__INIT;
    Record record = RECORD__INIT;
    struct record_group group = {0};
    blob.id = first;
    blob.data = (ProtobufCBinaryData){4, (uint8_t *)"GRP1"};
    record.what_case = RECORD__WHAT_BLOB;
    record.blob = &blob;
    group_reset(&group, first);
    group_add(&group, &record);
    group_add(&group, &record);
    group_seal(&group, 1, SALT);
    g_string_append_len(seed, (char *)group.bytes->data, group.bytes->len);
    g_byte_array_unref(group.bytes);
}

static void make_groups(GString *seed)
{
    add_group(seed, 1);
    add_group(seed, 3);
}

static void make_snapshot(GString *seed)
{
    uint8_t trailer[INDEX_ENTRY_BYTES + FOOTER_BYTES] = {0};
    put_u64(trailer, 1);
    put_u64(trailer + 8, FILE_HEADER_BYTES + GROUP_HEADER_BYTES + 4);
    put_u64(trailer + 16, 10);
    put_u64(trailer + INDEX_ENTRY_BYTES, 1);
    make_groups(seed);
    g_string_append_len(seed, (char *)trailer, sizeof trailer);
}

/* A group of epoch 0 is left as it is, to stand for damage. */
static uint8_t *make_file(const struct input *in, const char *magic)
{
    g_string_set_size(in->out, FILE_HEADER_BYTES);
    uint8_t *bytes = (uint8_t *)g_string_append_len(in->out, in->text, (gssize)in->size)->str;
    file_header_encode(&(struct file_header){SALT, 1}, magic, bytes);
    for (size_t at = FILE_HEADER_BYTES; at + GROUP_HEADER_BYTES <= in->out->len;) {
        size_t length = get_u64(bytes + at) >> 32, end = at + GROUP_HEADER_BYTES + length;
        if (end <= in->out->len && get_u64(bytes + at + 16) >> 32)
            put_u64(bytes + at + 24,
                    XXH3_64bits_withSeed(bytes + at + GROUP_HEADER_BYTES, length,
                                         XXH3_64bits_withSeed(bytes + at, 24, SALT)));
        at = end;
    }
    return bytes;
}

static void note_place(G_GNUC_UNUSED const Record *record, struct record_place place, void *last)
{
    *(struct record_place *)last = place;
}

static void ignore(G_GNUC_UNUSED ProtobufCBinaryData record, G_GNUC_UNUSED void *arg)
{
}

static void read_store(const struct input *in)
{
    struct record_place last = {0};
    struct store *store = store_open(fuzz_dir(), UINT64_MAX, note_place, &last, in->error);
    if (!store)
        return;
    store_read_blob(store, 1, last, in->arena, NULL);
    struct tail tail = tail_after(0);
    if (tail_rewind(&tail, store, NULL))
        tail_read(&tail, store, store->last_sequence, ignore, NULL, NULL);
    tail_close(&tail);
    store_destroy(store);
}

static void segment(const struct input *in)
{
    const uint8_t *bytes = make_file(in, SEGMENT_MAGIC);
    fuzz_write(in, "journal-0000000000000001", bytes, in->out->len);
    read_store(in);
}

static void snapshot(const struct input *in)
{
    uint8_t *bytes = make_file(in, SNAPSHOT_MAGIC), *end = bytes + in->out->len;
    uint64_t blobs = get_u64(end - FOOTER_BYTES), index = blobs * INDEX_ENTRY_BYTES;
    if (blobs < in->size && index + FOOTER_BYTES <= in->size)
        put_u64(end - 8, XXH3_64bits(end - FOOTER_BYTES - index, index + 8));
    fuzz_write(in, "snapshot-0000000000000004", bytes, in->out->len);
    read_store(in);
}

static void whole_file(const struct input *in)
{
    fuzz_write(in, "journal-0000000000000001", in->text, in->size);
    read_store(in);
}

const struct parser journal_parsers[] = {
    {segment, .make_seed = make_groups},
    {snapshot, .make_seed = make_snapshot},
    {whole_file, .seeds = SEGMENT_MAGIC},
    {0},
};
