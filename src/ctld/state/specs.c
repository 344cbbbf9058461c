#include "ctld/state/specs.h"

#include <string.h>
#include <xxhash.h>

#include "util/codec.h"
#include "util/message.h"

enum {
    RECENT_SPECS = 1024
};

/* A spec follows this header. */
struct shared {
    uint64_t users;
};

/* Equal specs mostly come close together, so only the last ones are looked for. */
struct recent {
    ProtobufCBinaryData packed;
    const JobSpec *spec; /* it counts as a user */
};

struct specs {
    GHashTable *common_parts;
    struct recent recent[RECENT_SPECS]; /* by hash */
};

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

static struct common *common_before(const void *content)
{
    return (struct common *)content - 1;
}

static struct common *find(const struct specs *specs, struct common *key)
{
    key->hash = (uint32_t)XXH3_64bits(key->bytes.data, key->bytes.len);
    return g_hash_table_lookup(specs->common_parts, key);
}

static void release(struct specs *specs, struct common *common)
{
    if (--common->users)
        return;
    g_hash_table_remove(specs->common_parts, common);
    if (!common->partition)
        g_free(common->bytes.data);
    g_free(common);
}

static Resources *acquire_resources(struct specs *specs, const Resources *resources)
{
    g_auto(Packed) packed;
    packed_fill(&packed, resources);
    struct common key = {.bytes = packed.bytes};
    struct common *common = find(specs, &key);
    if (!common) {
        common = message_clone_behind(resources, sizeof key);
        *common = key;
        common->bytes.data = memcpy(g_malloc(key.bytes.len + 1), key.bytes.data, key.bytes.len);
        g_hash_table_add(specs->common_parts, common);
    }
    common->users++;
    return (Resources *)(common + 1);
}

static struct common *acquire_texts(struct specs *specs, char *joined, size_t length, size_t last)
{
    struct common key = {{length, (uint8_t *)joined}, .partition = joined + last};
    struct common *common = find(specs, &key);
    if (!common) {
        common = g_malloc(sizeof key + length);
        *common = key;
        common->bytes.data = memcpy(common + 1, joined, length);
        common->partition = (char *)common->bytes.data + last;
        g_hash_table_add(specs->common_parts, common);
    }
    common->users++;
    return common;
}

/* Empties those texts of the spec, and notes where each starts in the result. */
static struct common *take_texts(struct specs *specs, JobSpec *spec, size_t *starts)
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
    return acquire_texts(specs, joined, length, last);
}

static struct shared *header_of(const JobSpec *spec)
{
    return (struct shared *)spec - 1;
}

static const JobSpec *make(struct specs *specs, JobSpec spec)
{
    size_t starts[G_N_ELEMENTS(common_texts) + 1], partitions = spec.n_partitions;
    struct common *texts = take_texts(specs, &spec, starts);
    const Resources *resources = g_steal_pointer(&spec.resources);
    struct shared *header = message_clone_behind(&spec, sizeof *header);
    JobSpec *made = (JobSpec *)(header + 1);
    header->users = 1;
    made->name = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(common_texts); i++)
        *MEMBER(char *, made, common_texts[i]) = (char *)texts->bytes.data + starts[i];
    made->n_partitions = partitions;
    if (partitions == 1)
        made->partitions = &texts->partition;
    made->resources = resources ? acquire_resources(specs, resources) : NULL;
    return made;
}

void specs_release(struct specs *specs, const JobSpec *spec)
{
    if (--header_of(spec)->users)
        return;
    release(specs, common_before(*MEMBER(char *, spec, common_texts[0])));
    if (spec->resources)
        release(specs, common_before(spec->resources));
    g_free(header_of(spec));
}

static void forget(struct specs *specs, struct recent *recent)
{
    if (recent->spec)
        specs_release(specs, recent->spec);
    g_free(recent->packed.data);
}

const JobSpec *specs_acquire(struct specs *specs, const JobSpec *whole)
{
    uint8_t room[CODEC_ROOM_BYTES];
    ProtobufCBinaryData packed;
    JobSpec spec = *whole;
    spec.name = (char *)protobuf_c_empty_string;
    spec.annex = (ProtobufCBinaryData){0};
    if (!codec_try_pack(&spec, room, &packed) || !packed.len)
        return make(specs, spec);
    struct recent *recent = &specs->recent[XXH3_64bits(room, packed.len) % RECENT_SPECS];
    if (recent->packed.len != packed.len || memcmp(recent->packed.data, room, packed.len) != 0) {
        const JobSpec *made = make(specs, spec);
        forget(specs, recent);
        *recent = (struct recent){{packed.len, g_memdup2(room, packed.len)}, made};
    }
    header_of(recent->spec)->users++;
    return recent->spec;
}

ProtobufCBinaryData specs_packed_resources(const JobSpec *spec)
{
    return common_before(spec->resources)->bytes;
}

struct specs *specs_create(void)
{
    struct specs *specs = g_new0(struct specs, 1);
    specs->common_parts = g_hash_table_new(hash_common, same_common);
    return specs;
}

void specs_destroy(struct specs *specs)
{
    for (size_t i = 0; i < RECENT_SPECS; i++)
        forget(specs, &specs->recent[i]);
    g_hash_table_unref(specs->common_parts);
    g_free(specs);
}
