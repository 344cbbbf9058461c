/* What comes over a connection: frames, pages of rows, PMI's commands and REST's bodies. Slurm's
 * own protocol is fuzzed by testsuite/wire/fuzz. */
#include "compat/slurm/rest/body.h"
#include "compat/slurm/rest/conform.h"
#include "compat/slurm/rest/schemas.h"
#include "craned/pmi/wire/syntax.h"
#include "fuzz.h"
#include "proto/delta.h"
#include "proto/peek.h"

static void make_frames(GString *seed)
{
    g_autoptr(Channel) channel = channel_create(-1, 0);
    Submit submit = SUBMIT__INIT;
    Request request = REQUEST__INIT;
    submit.script = (ProtobufCBinaryData){2, (uint8_t *)"#!"};
    request.call_case = REQUEST__CALL_SUBMIT;
    request.submit = &submit;
    channel_queue(channel, &(struct frame){.kind = FRAME_REQUEST}, &request.base, NULL);
    channel_queue_refusal(channel, &(GError){.code = 1, .message = "no\n"});
    g_string_append_len(seed, channel->output.bytes->str, (gssize)channel->output.bytes->len);
}

/* A peer that is not trusted is never taken for another user. */
static void frames(const struct input *in)
{
    g_autoptr(Channel) channel = channel_create(-1, FRAME_BIT(FRAME_REQUEST));
    channel->peer = (struct identity){1000, 1000};
    g_string_append_len(channel->input.bytes, in->text, (gssize)in->size);
    for (struct frame frame; channel_take(channel, &frame, in->error) == CHANNEL_FRAME;) {
        g_assert(frame.kind == FRAME_REQUEST && frame.sender.uid == 1000);
        arena_unpack_within(in->arena, &request__descriptor, frame.body, frame.length, 4096);
        peek_field((ProtobufCBinaryData){frame.length, (uint8_t *)frame.body}, &request__descriptor,
                   "submit");
        channel_trim(channel);
    }
}

static void make_rows(GString *seed)
{
    JobSpec specs[] = {JOB_SPEC__INIT, JOB_SPEC__INIT};
    JobRow rows[] = {JOB_ROW__INIT, JOB_ROW__INIT, JOB_ROW__INIT};
    rows[1].name = specs[1].name = "a";
    rows[1].spec = &specs[0];
    rows[2].spec = &specs[1];
    rows[2].pending_tasks = (uint32_t[]){1, 300};
    rows[2].n_pending_tasks = rows[2].id = 2;
    struct delta_writer writer;
    delta_writer_init(&writer, &job_row__descriptor, UINT64_MAX);
    writer.patches = true;
    delta_write(&writer, &rows[0], &rows[1]);
    delta_write(&writer, &rows[1], &rows[2]);
    g_string_append_len(seed, (char *)writer.bytes, (gssize)writer.length);
    g_free(writer.bytes);
}

static void rows(const struct input *in)
{
    g_autoptr(GPtrArray) read = g_ptr_array_new();
    delta_read(&job_row__descriptor, fuzz_bytes(in), in->arena, read);
}

static void pmi(const struct input *in)
{
    for (enum pmi_version version = PMI_1; version <= PMI_2; version++) {
        g_auto(Command) command = {0};
        gssize size = command_read(version, in->text, in->size, &command, NULL);
        g_assert(size <= (gssize)in->size);
        if (size > 0)
            command_get(&command, "key");
    }
}

static void rest_body(const struct input *in)
{
    static json_object *schemas;
    if (!schemas)
        schemas = schemas_create();
    json_object *given = body_parse(g_string_append_len(in->out, in->text, (gssize)in->size), NULL);
    if (!given)
        return;
    Site site = SITE__INIT;
    struct http_peer peer = {0};
    HttpRequest request = {.peer = &peer};
    RestCall *call = rest_call_create(&site, &request, (struct identity){0},
                                      &(struct rest_route){.path = "", .daemon = ""}, stdout);
    call->body = conform(call, schemas, "job_submit_req", given, in->error);
    json_object_put(given);
    rest_call_destroy(call);
}

const struct parser frame_parsers[] = {
    {frames, .make_seed = make_frames},
    {rows, .make_seed = make_rows},
    {pmi, .seeds = "cmd=put key=a value=b c\n\f29    cmd=kvs-put;key=a;value=b;;c;"},
    {rest_body, .seeds =
                    "{\"job\": {\"script\": \"#!\", \"time_limit\": {\"set\": true, \"number\": 5},"
                    "\"environment\": [\"A=1\"], \"flags\": \"a,b\", \"tasks\": \"2\", \"x\": null,"
                    "\"memory_per_node\": \"INFINITE\", \"hold\": 1, \"shared\": [\"none\"]}}"},
    {0},
};
