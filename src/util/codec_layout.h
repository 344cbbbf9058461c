/* What the quick paths need of a message's descriptor, in a tenth of its size. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdint.h>

enum {
    CODEC_MAX_FIELDS = 256
};

enum codec_form {
    CODEC_SINGLE,
    CODEC_LIST,
    CODEC_PACKED_LIST,
    CODEC_CHOICE,  /* of a oneof */
    CODEC_UNUSUAL, /* proto2's optional and required */
};

struct codec_field {
    uint32_t number;
    uint16_t offset;
    uint16_t quantifier_offset;
    uint8_t type; /* a ProtobufCType */
    uint8_t form;
    uint8_t wire_type; /* of one value */
    uint8_t size;      /* likewise */
};

/* Where the two halves of a value are, which are both its only word if it is narrow. */
struct codec_probe {
    uint16_t halves[2];
    uint16_t field;
    uint16_t is_text;
};

struct codec_layout {
    const ProtobufCMessageDescriptor *descriptor;
    const struct codec_layout *next;
    uint32_t blanks[2][2]; /* the halves of an empty value, by is_text */
    uint16_t field_count, probe_count, choice_count;
    struct codec_probe *probes;
    uint16_t *choices; /* the offset of each oneof's case */
    struct codec_field fields[];
};

/* It is made once, and kept. Any thread may call this. */
const struct codec_layout *codec_layout_of(const ProtobufCMessageDescriptor *descriptor);

/* Lists, in order, the indices of the fields that may hold something, and returns their count. */
unsigned codec_find_filled(const struct codec_layout *layout, const void *message,
                           uint16_t found[CODEC_MAX_FIELDS]);
