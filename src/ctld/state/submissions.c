#include "ctld/state/submissions.h"

#include <string.h>
#include <xxhash.h>

#include "ctld/state/blobs.h"
#include "util/codec.h"
#include "util/message.h"

/* Bytes that several specs point into, or the message that they are the packed form of. */
struct common {
    ProtobufCBinaryData bytes;
    void *message;
    uint32_t hash;
    uint32_t users;
};

/* The texts that a user's jobs seldom differ in. */
static const size_t common_texts[] = {
    offsetof(JobSpec, account),    offsetof(JobSpec, qos),     offsetof(JobSpec, wckey),
    offsetof(JobSpec, mail_user),  offsetof(JobSpec, command), offsetof(JobSpec, work_dir),
    offsetof(JobSpec, input),      offsetof(JobSpec, output),  offsetof(JobSpec, error),
    offsetof(JobSpec, submit_dir), offsetof(JobSpec, dialect), offsetof(JobSpec, submit_host),
};

static guint hash_common(const void *common)
{
    return ((const struct common *)common)->hash;
}

static gboolean same_common(const void *left, const void *right)
{
    const struct common *a = left;
    const struct common *b = right;
    return a == b || (!a->message == !b->message && a->bytes.len == b->bytes.len &&
                      memcmp(a->bytes.data, b->bytes.data, a->bytes.len) == 0);
}

void submissions_init(struct state *state)
{
    state->common_parts = g_hash_table_new(hash_common, same_common);
}

void submissions_clear(struct state *state)
{
    g_hash_table_unref(state->common_parts);
}

/* The message may be NULL. */
static struct common *acquire(struct state *state, ProtobufCBinaryData bytes, void *message)
{
    struct common key = {bytes, message, .hash = (uint32_t)XXH3_64bits(bytes.data, bytes.len)};
    struct common *common = g_hash_table_lookup(state->common_parts, &key);
    if (!common) {
        common = g_malloc(sizeof key + bytes.len);
        *common = key;
        common->bytes.data = memcpy(common + 1, bytes.data, bytes.len);
        common->message = message_clone(message);
        g_hash_table_add(state->common_parts, common);
    }
    common->users++;
    return common;
}

static void release(struct state *state, struct common *common)
{
    if (!common || --common->users)
        return;
    g_hash_table_remove(state->common_parts, common);
    g_free(common->message);
    g_free(common);
}

static struct common *acquire_resources(struct state *state, Resources *resources)
{
    g_auto(Packed) packed;
    packed_fill(&packed, resources);
    return acquire(state, packed.bytes, resources);
}

/* Empties those texts of the spec, and notes where each starts in the result. */
static struct common *take_texts(struct state *state, JobSpec *spec, size_t *starts)
{
    char room[CODEC_ROOM_BYTES];
    starts[0] = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(common_texts); i++)
        starts[i + 1] = starts[i] + strlen(*MEMBER(char *, spec, common_texts[i])) + 1;
    size_t length = starts[G_N_ELEMENTS(common_texts)];
    g_autofree char *larger = length > sizeof room ? g_malloc(length) : NULL;
    char *joined = larger ? larger : room;
    for (size_t i = 0; i < G_N_ELEMENTS(common_texts); i++) {
        const char **text = MEMBER(const char *, spec, common_texts[i]);
        memcpy(joined + starts[i], *text, starts[i + 1] - starts[i]);
        *text = protobuf_c_empty_string;
    }
    return acquire(state, (ProtobufCBinaryData){length, (uint8_t *)joined}, NULL);
}

static uint64_t *copy_ids(uint64_t *to, const uint64_t *ids, size_t count)
{
    return count ? mempcpy(to, ids, count * sizeof *ids) : to;
}

struct submission *submission_create(struct state *state, const JobSpec *spec,
                                     const Payload *payload)
{
    JobSpec own = *spec;
    size_t starts[G_N_ELEMENTS(common_texts) + 1];
    struct common *texts = take_texts(state, &own, starts);
    own.resources = NULL;
    size_t blobs = payload->n_script + payload->n_environment + payload->n_invocation;
    size_t header = sizeof(struct submission) + blobs * sizeof(uint64_t);
    struct submission *made = message_clone_behind(&own, header);
    *made = (struct submission){MEMBER(JobSpec, made, header),
                                texts,
                                spec->resources ? acquire_resources(state, spec->resources) : NULL,
                                .users = 1,
                                .script_blobs = payload->n_script,
                                .environment_blobs = payload->n_environment,
                                .invocation_blobs = payload->n_invocation};
    for (size_t i = 0; i < G_N_ELEMENTS(common_texts); i++)
        *MEMBER(char *, made->spec, common_texts[i]) = (char *)texts->bytes.data + starts[i];
    made->spec->resources = made->resources ? made->resources->message : NULL;
    uint64_t *ids = copy_ids(made->blobs, payload->script, payload->n_script);
    ids = copy_ids(ids, payload->environment, payload->n_environment);
    copy_ids(ids, payload->invocation, payload->n_invocation);
    blobs_retain(state, payload);
    return made;
}

void submission_release(struct state *state, struct submission *submission)
{
    if (--submission->users)
        return;
    Payload payload = submission_payload(submission);
    blobs_release(state, &payload);
    release(state, submission->texts);
    release(state, submission->resources);
    g_free(submission);
}

Payload submission_payload(const struct submission *submission)
{
    Payload payload = PAYLOAD__INIT;
    payload.n_script = submission->script_blobs;
    payload.n_environment = submission->environment_blobs;
    payload.n_invocation = submission->invocation_blobs;
    payload.script = (uint64_t *)submission->blobs;
    payload.environment = payload.script + payload.n_script;
    payload.invocation = payload.environment + payload.n_environment;
    return payload;
}

ProtobufCBinaryData submission_packed_resources(const struct submission *submission)
{
    return submission->resources->bytes;
}
