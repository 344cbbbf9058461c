#include "ctld/watch/chronicle.h"

#include <stdalign.h>

#include "ctld/watch/narrate.h"
#include "util/codec.h"

enum {
    CHUNK_BYTES = 32 << 10
};

struct chunk {
    struct bookmark before; /* the place of its start */
    size_t size, used;
    alignas(struct chronicle_entry) uint8_t entries[];
};

struct chronicle {
    GPtrArray *chunks; /* oldest first; NULL while it is closed */
    size_t bytes, most_bytes;
    struct bookmark newest;
    uint64_t read_at; /* the journal's end when it was last read or replayed */
    uint64_t replayed_file;
};

struct chronicle *chronicle_create(size_t most_bytes)
{
    struct chronicle *chronicle = g_new(struct chronicle, 1);
    *chronicle = (struct chronicle){.most_bytes = most_bytes};
    return chronicle;
}

static void close_chronicle(struct chronicle *chronicle)
{
    g_clear_pointer(&chronicle->chunks, g_ptr_array_unref);
    chronicle->bytes = 0;
}

void chronicle_destroy(struct chronicle *chronicle)
{
    close_chronicle(chronicle);
    g_free(chronicle);
}

static struct chunk *chunk_at(const struct chronicle *chronicle, size_t index)
{
    return chronicle->chunks->pdata[index];
}

static struct chunk *add_chunk(struct chronicle *chronicle, size_t size)
{
    struct chunk *chunk = g_malloc(sizeof *chunk + size);
    *chunk = (struct chunk){chronicle->newest, size, 0};
    g_ptr_array_add(chronicle->chunks, chunk);
    chronicle->bytes += size;
    return chunk;
}

void chronicle_keep_open(struct chronicle *chronicle, struct bookmark end)
{
    chronicle->read_at = end.sequence;
    if (chronicle->chunks)
        return;
    chronicle->chunks = g_ptr_array_new_with_free_func(g_free);
    chronicle->newest = end;
    add_chunk(chronicle, CHUNK_BYTES);
}

bool chronicle_is_open(const struct chronicle *chronicle)
{
    return chronicle->chunks;
}

uint64_t chronicle_newest(const struct chronicle *chronicle)
{
    return chronicle->newest.sequence;
}

static size_t entry_size(size_t length)
{
    size_t unit = alignof(struct chronicle_entry);
    return (sizeof(struct chronicle_entry) + length + unit - 1) / unit * unit;
}

static struct chronicle_entry *take_room(struct chronicle *chronicle, size_t size)
{
    struct chunk *chunk = chunk_at(chronicle, chronicle->chunks->len - 1);
    if (chunk->used + size > chunk->size)
        chunk = add_chunk(chronicle, MAX(size, CHUNK_BYTES));
    chunk->used += size;
    return MEMBER(struct chronicle_entry, chunk->entries, chunk->used - size);
}

static void trim(struct chronicle *chronicle)
{
    while (chronicle->bytes > chronicle->most_bytes && chronicle->chunks->len > 1) {
        chronicle->bytes -= chunk_at(chronicle, 0)->size;
        g_ptr_array_remove_index(chronicle->chunks, 0);
    }
    if (chunk_at(chronicle, 0)->before.sequence > chronicle->read_at)
        close_chronicle(chronicle);
}

void chronicle_note(struct chronicle *chronicle, const struct state *state, const Record *record,
                    uint64_t sequence)
{
    struct story story;
    if (!chronicle->chunks || !narrate(state, record, &story))
        return;
    g_auto(Packed) packed;
    packed_fill(&packed, &story.event);
    const ClusterEvent__Job *job = story.event.job;
    struct chronicle_entry *entry = take_room(chronicle, entry_size(packed.bytes.len));
    *entry = (struct chronicle_entry){
        .sequence = sequence,
        .time = record->time,
        .kind = story.event.kind,
        .uid = job ? job->uid : 0,
        .job = job ? job->id : 0,
        .array = job ? job->array_id : 0,
        .association = story.association,
        .length = (uint32_t)packed.bytes.len,
    };
    memcpy(entry->packed, packed.bytes.data, packed.bytes.len);
    chronicle->newest = (struct bookmark){sequence, record->time};
    trim(chronicle);
}

/* A segment is named for its first record. The records of a snapshot have no file. */
void chronicle_replay(struct chronicle *chronicle, const struct state *state, const Record *record,
                      struct record_place place)
{
    if (!place.file)
        return;
    uint64_t sequence =
        place.file == chronicle->replayed_file ? chronicle->read_at + 1 : place.file;
    chronicle->replayed_file = place.file;
    chronicle_keep_open(chronicle, (struct bookmark){sequence - 1, record->time});
    chronicle->read_at = sequence;
    chronicle_note(chronicle, state, record, sequence);
}

const struct chronicle_entry *chronicle_read(struct chronicle_reader *reader, uint64_t through)
{
    const struct chunk *chunk = chunk_at(reader->chronicle, reader->chunk);
    while (reader->offset == chunk->used && reader->chunk + 1 < reader->chronicle->chunks->len) {
        chunk = chunk_at(reader->chronicle, ++reader->chunk);
        reader->offset = 0;
    }
    const struct chronicle_entry *entry =
        MEMBER(const struct chronicle_entry, chunk->entries, reader->offset);
    if (reader->offset == chunk->used || entry->sequence > through) {
        reader->place.sequence = MAX(reader->place.sequence, through);
        return NULL;
    }
    reader->offset += entry_size(entry->length);
    reader->place = (struct bookmark){entry->sequence, entry->time};
    return entry;
}

/* The last that starts before the record, or else the first. */
static size_t find_chunk(const struct chronicle *chronicle, uint64_t sequence)
{
    size_t low = 0;
    for (size_t high = chronicle->chunks->len; high - low > 1;) {
        size_t middle = (low + high) / 2;
        if (chunk_at(chronicle, middle)->before.sequence < sequence)
            low = middle;
        else
            high = middle;
    }
    return low;
}

bool chronicle_seek(const struct chronicle *chronicle, struct bookmark place,
                    struct chronicle_reader *reader)
{
    size_t index = find_chunk(chronicle, place.sequence);
    *reader = (struct chronicle_reader){chronicle, index, 0, chunk_at(chronicle, index)->before};
    if (place.sequence < reader->place.sequence)
        return false;
    bool follows_event = index > 0;
    while (chronicle_read(reader, place.sequence))
        follows_event = true;
    return !follows_event || reader->place.time <= place.time;
}
