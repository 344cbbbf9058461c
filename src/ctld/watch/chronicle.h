/* The latest events, in memory, by the numbers of their records. Replaying the journal makes them
 * again, so they outlast a controller.
 *
 * It is closed until someone reads or a journal is replayed, and it closes again, freeing its
 * memory, once nobody has read any of what it holds: by then every cursor has expired anyway. */
#pragma once

#include "ctld/state/types.h"
#include "proto/events.pb-c.h"

enum {
    CHRONICLE_BYTES = 32 << 20
};

/* Enough to choose events by, without unpacking them. */
struct chronicle_entry {
    uint64_t sequence;
    int64_t time;
    ClusterEvent__Kind kind;
    uint32_t uid; /* this and the next three: of its job */
    uint32_t job;
    uint32_t array;
    uint32_t association;
    uint32_t length;
    uint8_t packed[]; /* a ClusterEvent, without its cursor and time */
};

/* A place between events. Its time is no earlier than that of the event before it, which tells it
 * from the same place in a journal that was since restored or begun afresh. */
struct bookmark {
    uint64_t sequence;
    int64_t time;
};

struct chronicle_reader {
    const struct chronicle *chronicle;
    size_t chunk, offset;
    struct bookmark place;
};

struct chronicle *chronicle_create(size_t most_bytes);
void chronicle_destroy(struct chronicle *chronicle);

/* Call one of these before each record is applied. */
void chronicle_replay(struct chronicle *chronicle, const struct state *state, const Record *record,
                      struct record_place place);
void chronicle_note(struct chronicle *chronicle, const struct state *state, const Record *record,
                    uint64_t sequence);

/* Someone reads. If it was closed, it begins at this place, which must be the journal's end. */
void chronicle_keep_open(struct chronicle *chronicle, struct bookmark end);
bool chronicle_is_open(const struct chronicle *chronicle);

/* The number of the newest event's record. */
uint64_t chronicle_newest(const struct chronicle *chronicle);

/* False if events after the place are lost, or the place is not of this journal. The reader lasts
 * until the next record. */
bool chronicle_seek(const struct chronicle *chronicle, struct bookmark place,
                    struct chronicle_reader *reader);

/* The next event up to record `through`, or else NULL, and the reader's place is then there. */
const struct chronicle_entry *chronicle_read(struct chronicle_reader *reader, uint64_t through);
