/* A target is a table of parsers. An input's first byte chooses one, which is given the rest. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "util/arena.h"

#define FUZZ_NOW 1709208030

struct input {
    Arena *arena;
    const char *text; /* a NUL follows it, and others may be in it */
    size_t size;
    GString *out; /* for what is formatted */
    GError **error;
};

struct parser {
    void (*parse)(const struct input *in); /* NULL ends the table */
    const char *seeds;                     /* parted by form feeds */
    void (*make_seed)(GString *seed);      /* in place of those */
};

extern const struct parser configuration_parsers[], directive_parsers[], host_parsers[],
    requirement_parsers[], dependency_parsers[], format_parsers[], journal_parsers[],
    frame_parsers[], grpc_parsers[], pod_parsers[];

/* Parsers can open no file but those in this directory, which is emptied after each input. */
const char *fuzz_dir(void);
const char *fuzz_write(const struct input *in, const char *name, const void *bytes, size_t size);

/* Runs what exits on bad input. What it then leaves allocated is no leak. */
void fuzz_survive_exit(void (*parse)(const struct input *in), const struct input *in);

/* Which of so many rows the first two bytes choose. Returns the text after them. */
static inline const char *fuzz_choose(const struct input *in, size_t count, size_t *row)
{
    const uint8_t *bytes = (const uint8_t *)in->text;
    *row = in->size < 2 ? 0 : (bytes[0] + 256u * bytes[1]) % count;
    return in->text + MIN(in->size, 2);
}

static inline ProtobufCBinaryData fuzz_bytes(const struct input *in)
{
    return (ProtobufCBinaryData){in->size, (uint8_t *)in->text};
}
