#include "util/codec_layout.h"

#include <stdatomic.h>

#include "util/codec.h"

enum {
    BUCKETS = 512
};

static enum codec_form form_of(const ProtobufCFieldDescriptor *field)
{
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)
        return CODEC_CHOICE;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        return field->flags & PROTOBUF_C_FIELD_FLAG_PACKED ? CODEC_PACKED_LIST : CODEC_LIST;
    return field->label == PROTOBUF_C_LABEL_NONE ? CODEC_SINGLE : CODEC_UNUSUAL;
}

/* Lists and bytes are told by their pointers. The descriptor's own is never empty. */
static struct codec_probe probe_of(const struct codec_field *field, uint16_t index)
{
    bool is_single = field->form == CODEC_SINGLE, is_bytes = field->type == PROTOBUF_C_TYPE_BYTES;
    size_t size = is_single && !is_bytes ? field->size : sizeof(void *);
    size_t at = field->offset + (is_single && is_bytes ? offsetof(ProtobufCBinaryData, data) : 0);
    at = field->form == CODEC_UNUSUAL ? offsetof(ProtobufCMessage, descriptor) : at;
    return (struct codec_probe){{at, at + size - sizeof(uint32_t)},
                                index,
                                is_single && field->type == PROTOBUF_C_TYPE_STRING};
}

static void add_choice(struct codec_layout *layout, uint16_t offset)
{
    for (unsigned i = 0; i < layout->choice_count; i++) {
        if (layout->choices[i] == offset)
            return;
    }
    layout->choices[layout->choice_count++] = offset;
}

static void add_field(struct codec_layout *layout, const ProtobufCFieldDescriptor *given)
{
    struct codec_field *field = &layout->fields[layout->field_count];
    *field = (struct codec_field){given->id,
                                  given->offset,
                                  given->quantifier_offset,
                                  given->type,
                                  form_of(given),
                                  codec_wire_type(given->type),
                                  codec_value_size(given->type)};
    if (field->form == CODEC_CHOICE)
        add_choice(layout, field->quantifier_offset);
    else
        layout->probes[layout->probe_count++] = probe_of(field, layout->field_count);
    layout->field_count++;
}

static struct codec_layout *layout_create(const ProtobufCMessageDescriptor *descriptor)
{
    size_t count = descriptor->n_fields;
    size_t each = sizeof(struct codec_field) + sizeof(struct codec_probe) + sizeof(uint16_t);
    struct codec_layout *layout = g_malloc0(sizeof *layout + count * each);
    const char *empty = protobuf_c_empty_string;
    g_assert(descriptor->sizeof_message <= UINT16_MAX && count < CODEC_MAX_FIELDS);
    layout->descriptor = descriptor;
    layout->probes = (struct codec_probe *)(layout->fields + count);
    layout->choices = (uint16_t *)(layout->probes + count);
    memcpy(&layout->blanks[true][0], &empty, sizeof(uint32_t));
    memcpy(&layout->blanks[true][1], (char *)&empty + sizeof empty - sizeof(uint32_t),
           sizeof(uint32_t));
    for (size_t i = 0; i < count; i++)
        add_field(layout, &descriptor->fields[i]);
    return layout;
}

/* Two threads may both add one, which does no harm. */
const struct codec_layout *codec_layout_of(const ProtobufCMessageDescriptor *descriptor)
{
    static const struct codec_layout *_Atomic buckets[BUCKETS];
    size_t bucket = (uintptr_t)descriptor / sizeof *descriptor % BUCKETS;
    for (const struct codec_layout *known = buckets[bucket]; known; known = known->next) {
        if (known->descriptor == descriptor)
            return known;
    }
    struct codec_layout *layout = layout_create(descriptor);
    while (!atomic_compare_exchange_weak(&buckets[bucket], &layout->next, layout))
        continue;
    return layout;
}

static inline uint32_t word_at(const void *message, size_t offset)
{
    uint32_t word;
    memcpy(&word, (const char *)message + offset, sizeof word);
    return word;
}

static unsigned insert_chosen(const struct codec_layout *layout, uint32_t number, uint16_t *found,
                              unsigned count)
{
    unsigned index = 0, at = count;
    for (unsigned left = layout->field_count; left > 1; left -= left / 2)
        index += layout->fields[index + left / 2].number <= number ? left / 2 : 0;
    if (layout->fields[index].number != number || layout->fields[index].form != CODEC_CHOICE)
        return count;
    for (; at && found[at - 1] > index; at--)
        found[at] = found[at - 1];
    found[at] = index;
    return count + 1;
}

unsigned codec_find_filled(const struct codec_layout *layout, const void *message,
                           uint16_t found[CODEC_MAX_FIELDS])
{
    unsigned count = 0;
    for (const struct codec_probe *probe = layout->probes, *end = probe + layout->probe_count;
         probe < end; probe++) {
        const uint32_t *blank = layout->blanks[probe->is_text];
        if ((word_at(message, probe->halves[0]) ^ blank[0]) |
            (word_at(message, probe->halves[1]) ^ blank[1]))
            found[count++] = probe->field;
    }
    for (unsigned i = 0; i < layout->choice_count; i++)
        count = insert_chosen(layout, word_at(message, layout->choices[i]), found, count);
    return count;
}
