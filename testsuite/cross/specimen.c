/* Writes, in a new directory, what must be the same bytes on every architecture:
 *
 *   frames      messages with every field set, each behind its header
 *   every/      a journal of such records
 *   history/    the journal of a seeded history, as the scheduler decided it
 *   state       the snapshot of what replaying that journal gives
 *
 * No expression here draws two random numbers, since compilers order them as they like. */
#include <glib/gstdio.h>
#include <stdio.h>

#include "ctld/journal/journal.h"
#include "ctld/state/query.h"
#include "ctld/state/state.h"
#include "ctld/test/rig.h"
#include "proto/agent.pb-c.h"
#include "proto/frame.h"
#include "proto/tasks.pb-c.h"

enum {
    DEPTH = 5,
    SAMPLES = 200,
    JOBS = 100,
};

static ProtobufCMessage *fill(Arena *arena, const ProtobufCMessageDescriptor *type, int depth);

/* Of any length, so that every size of varint occurs. */
static uint64_t any_number(void)
{
    uint64_t high = g_random_int();
    uint64_t whole = high << 32 | g_random_int();
    return g_random_boolean() ? whole : whole >> g_random_int_range(0, 64);
}

/* Returns the value's size. */
static size_t fill_value(Arena *arena, const ProtobufCFieldDescriptor *field, void *at, int depth)
{
    uint64_t number = any_number();
    char *text = arena_printf(arena, "\xc3\xa9%" G_GUINT64_FORMAT, number);
#define STORE(type, value) (*(type *)at = (value), sizeof(type))
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        return STORE(void *, fill(arena, field->descriptor, depth - 1));
    case PROTOBUF_C_TYPE_STRING:
        return STORE(char *, text);
    case PROTOBUF_C_TYPE_BYTES:
        return STORE(ProtobufCBinaryData, ((ProtobufCBinaryData){strlen(text), (uint8_t *)text}));
    case PROTOBUF_C_TYPE_BOOL:
        return STORE(protobuf_c_boolean, true);
    case PROTOBUF_C_TYPE_FLOAT:
        return STORE(float, (float)number / 3);
    case PROTOBUF_C_TYPE_DOUBLE:
        return STORE(double, (double)number / 3);
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
        return STORE(uint64_t, number);
    default:
        return STORE(uint32_t, (uint32_t)number);
    }
}

static void fill_field(Arena *arena, char *message, const ProtobufCFieldDescriptor *field,
                       int depth)
{
    void *at = message + field->offset, *quantifier = message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        char *items = *(char **)at = arena_alloc(arena, 2 * sizeof(ProtobufCBinaryData));
        fill_value(arena, field, items + fill_value(arena, field, items, depth), depth);
        *(size_t *)quantifier = 2;
        return;
    }
    bool is_alternative = field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF;
    if (is_alternative && *(uint32_t *)quantifier && g_random_int_range(0, 16))
        return;
    fill_value(arena, field, at, depth);
    if (is_alternative)
        *(uint32_t *)quantifier = field->id;
}

static ProtobufCMessage *fill(Arena *arena, const ProtobufCMessageDescriptor *type, int depth)
{
    char *message = arena_message(arena, type);
    for (unsigned i = 0; depth && i < type->n_fields; i++)
        fill_field(arena, message, &type->fields[i], depth);
    return (ProtobufCMessage *)(void *)message;
}

static void save(const char *path, GByteArray *bytes)
{
    g_assert_true(g_file_set_contents(path, (char *)bytes->data, bytes->len, NULL));
    g_byte_array_unref(bytes);
}

static void append_frame(GByteArray *out, enum frame_kind kind,
                         const ProtobufCMessageDescriptor *type)
{
    g_autoptr(Arena) arena = arena_create();
    ProtobufCBinaryData body = arena_pack(arena, fill(arena, type, DEPTH));
    uint32_t number = g_random_int();
    struct frame frame = {kind, number, {number / 3, number / 5}, true, body.data, body.len};
    uint8_t header[FRAME_HEADER_SIZE];
    frame_encode_header(&frame, header);
    g_byte_array_append(g_byte_array_append(out, header, sizeof header), body.data, body.len);
}

static void write_frames(void)
{
    GByteArray *out = g_byte_array_new();
    for (int i = 0; i < SAMPLES; i++) {
        append_frame(out, FRAME_REQUEST, &request__descriptor);
        append_frame(out, FRAME_REPLY, &reply__descriptor);
        append_frame(out, FRAME_REPORT, &report__descriptor);
        append_frame(out, FRAME_ORDER, &order__descriptor);
        append_frame(out, FRAME_DOWN, &down__descriptor);
        append_frame(out, FRAME_UP, &up__descriptor);
    }
    save("frames", out);
}

static void replay(const Record *record, struct record_place place, void *state)
{
    state_apply(state, record, place);
}

static void ignore_wake(void *arg G_GNUC_UNUSED)
{
}

static void write_journal(const char *dir, const GPtrArray *records)
{
    g_assert_cmpint(g_mkdir(dir, 0700), ==, 0);
    struct journal_setup setup = {.dir = dir, .replay = replay, .wake = ignore_wake};
    struct journal *journal = journal_open(&setup, NULL);
    for (size_t i = 0; i < records->len; i++)
        journal_append(journal, records->pdata[i]);
    g_assert_true(journal_close(journal, NULL));
}

static void write_every_record(void)
{
    g_autoptr(Arena) arena = arena_create();
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (int i = 0; i < SAMPLES; i++)
        g_ptr_array_add(records, fill(arena, &record__descriptor, DEPTH));
    write_journal("every", records);
}

static void submit_any(struct rig *rig)
{
    Submit *submit = rig_submission(rig);
    submit->spec->time_limit = (uint32_t)g_random_int_range(60, 7200);
    submit->spec->nice = g_random_int_range(0, 3);
    submit->spec->resources->tasks = (uint32_t)g_random_int_range(1, 20);
    Status status;
    g_assert_true(rig_submit(rig, (uint32_t)g_random_int_range(1000, 1005), submit, &status));
}

static void write_history(void)
{
    struct rig rig;
    rig_init(&rig);
    for (int i = 0; i < 8; i++)
        rig_add_node(&rig, (uint32_t)g_random_int_range(4, 17), 4000);
    rig_add_partition(&rig, "batch", "n[1-8]");
    rig_start(&rig);
    uint32_t ends = 0;
    for (int32_t count = 1; count <= JOBS; count++) {
        submit_any(&rig);
        rig_settle(&rig, g_random_int_range(0, 30));
        for (int32_t id = 1; id <= count; id++) {
            const struct job *job = state_job(rig.state, (uint32_t)id);
            if (job && job->progress.state == JOB_STATE__RUNNING && !g_random_int_range(0, 10))
                rig_end(&rig, job, ends++ % 2);
        }
    }
    g_assert_cmpuint(ends, >, JOBS / 2);
    write_journal("history", rig.records);
    rig_clear(&rig);
}

static void write_state(void)
{
    struct state *state = state_create();
    struct store *store = store_open("history", UINT64_MAX, replay, state, NULL);
    g_assert_nonnull(store);
    save("state", rig_describe(state));
    store_destroy(store);
    state_destroy(state);
}

int main(int argc, char **argv)
{
    if (argc != 2 || g_mkdir(argv[1], 0700) < 0 || g_chdir(argv[1]) < 0) {
        fputs("Usage: specimen NEW-DIRECTORY\n", stderr);
        return 2;
    }
    g_random_set_seed(1); /* which also fixes the journals' salts */
    write_frames();
    write_every_record();
    write_history();
    write_state();
    return 0;
}
