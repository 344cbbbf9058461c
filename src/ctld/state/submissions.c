#include "ctld/state/submissions.h"

#include <string.h>
#include <xxhash.h>

#include "ctld/state/blobs.h"
#include "util/codec.h"
#include "util/message.h"

/* What several specs point to follows this header: their texts, or their resources. So a spec leads
 * back to it, and needs no other pointer. */
struct common {
    ProtobufCBinaryData bytes; /* the texts, or the resources packed */
    char *partition;           /* the last text, as a list of one; NULL for resources */
    uint32_t hash;
    uint32_t users;
};

/* The texts that a user's jobs seldom differ in. A lone partition follows them. */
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
    return a == b || (!a->partition == !b->partition && a->bytes.len == b->bytes.len &&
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

static struct common *common_before(const void *content)
{
    return (struct common *)content - 1;
}

static struct common *find(const struct state *state, struct common *key)
{
    key->hash = (uint32_t)XXH3_64bits(key->bytes.data, key->bytes.len);
    return g_hash_table_lookup(state->common_parts, key);
}

static void release(struct state *state, struct common *common)
{
    if (--common->users)
        return;
    g_hash_table_remove(state->common_parts, common);
    if (!common->partition)
        g_free(common->bytes.data);
    g_free(common);
}

static Resources *acquire_resources(struct state *state, const Resources *resources)
{
    g_auto(Packed) packed;
    packed_fill(&packed, resources);
    struct common key = {.bytes = packed.bytes};
    struct common *common = find(state, &key);
    if (!common) {
        common = message_clone_behind(resources, sizeof key);
        *common = key;
        common->bytes.data = memcpy(g_malloc(key.bytes.len + 1), key.bytes.data, key.bytes.len);
        g_hash_table_add(state->common_parts, common);
    }
    common->users++;
    return (Resources *)(common + 1);
}

static struct common *acquire_texts(struct state *state, char *joined, size_t length, size_t last)
{
    struct common key = {{length, (uint8_t *)joined}, .partition = joined + last};
    struct common *common = find(state, &key);
    if (!common) {
        common = g_malloc(sizeof key + length);
        *common = key;
        common->bytes.data = memcpy(common + 1, joined, length);
        common->partition = (char *)common->bytes.data + last;
        g_hash_table_add(state->common_parts, common);
    }
    common->users++;
    return common;
}

/* Empties those texts of the spec, and notes where each starts in the result. */
static struct common *take_texts(struct state *state, JobSpec *spec, size_t *starts)
{
    char room[CODEC_ROOM_BYTES];
    starts[0] = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(common_texts); i++)
        starts[i + 1] = starts[i] + strlen(*MEMBER(char *, spec, common_texts[i])) + 1;
    const char *partition = spec->n_partitions == 1 ? spec->partitions[0] : "";
    size_t last = starts[G_N_ELEMENTS(common_texts)], length = last + strlen(partition) + 1;
    g_autofree char *larger = length > sizeof room ? g_malloc(length) : NULL;
    char *joined = larger ? larger : room;
    for (size_t i = 0; i < G_N_ELEMENTS(common_texts); i++) {
        const char **text = MEMBER(const char *, spec, common_texts[i]);
        memcpy(joined + starts[i], *text, starts[i + 1] - starts[i]);
        *text = protobuf_c_empty_string;
    }
    memcpy(joined + last, partition, length - last);
    spec->n_partitions -= spec->n_partitions == 1;
    return acquire_texts(state, joined, length, last);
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
    *made = (struct submission){
        MEMBER(JobSpec, made, header), .users = 1, .script_blobs = payload->n_script,
        .environment_blobs = payload->n_environment, .invocation_blobs = payload->n_invocation};
    for (size_t i = 0; i < G_N_ELEMENTS(common_texts); i++)
        *MEMBER(char *, made->spec, common_texts[i]) = (char *)texts->bytes.data + starts[i];
    made->spec->n_partitions = spec->n_partitions;
    if (spec->n_partitions == 1)
        made->spec->partitions = &texts->partition;
    made->spec->resources = spec->resources ? acquire_resources(state, spec->resources) : NULL;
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
    release(state, common_before(*MEMBER(char *, submission->spec, common_texts[0])));
    if (submission->spec->resources)
        release(state, common_before(submission->spec->resources));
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
    return common_before(submission->spec->resources)->bytes;
}
