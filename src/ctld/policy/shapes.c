#include "ctld/policy/shapes.h"

#include <string.h>
#include <xxhash.h>

#include "ctld/policy/place/readings.h"
#include "ctld/policy/place/select.h"
#include "util/codec.h"
#include "util/message.h"

enum {
    MAX_IDLE_SHAPES = 1024
};

static void shape_destroy(void *data)
{
    struct shape *shape = data;
    outline_clear(&shape->outline);
    g_free(shape->key.data);
    g_free(shape->requested);
    g_free(shape->resources);
    g_free(shape);
}

static guint hash_shape(const void *shape)
{
    return ((const struct shape *)shape)->hash;
}

static gboolean same_shape(const void *left, const void *right)
{
    const struct shape *a = left;
    const struct shape *b = right;
    return a->outline.partition == b->outline.partition && a->key.len == b->key.len &&
           (!a->key.len || memcmp(a->key.data, b->key.data, a->key.len) == 0);
}

void shapes_init(struct policy *policy)
{
    policy->shapes = g_hash_table_new_full(hash_shape, same_shape, shape_destroy, NULL);
    g_queue_init(&policy->idle_shapes);
}

void shapes_clear(struct policy *policy)
{
    g_clear_pointer(&policy->shapes, g_hash_table_unref);
}

static struct shape *shape_create(struct policy *policy, const struct shape *key,
                                  const Resources *resources)
{
    struct shape *shape = g_new0(struct shape, 1);
    shape->key = (ProtobufCBinaryData){key->key.len, g_memdup2(key->key.data, key->key.len)};
    shape->hash = key->hash;
    shape->serial = ++policy->shapes_made;
    shape->resources = message_clone(resources);
    shape->idle_link.data = shape;

    outline_init(&shape->outline, policy->seats, shape->resources, key->outline.partition);
    shape->least_nodes = outline_least_nodes(&shape->outline, policy->seats);
    shape->least_cpus = outline_least_cpus(&shape->outline, shape->least_nodes);
    shape->fits_ever =
        select_nodes(policy->seats, &shape->outline, &(struct search){.mode = SEARCH_EVER}, NULL);
    g_hash_table_add(policy->shapes, shape);
    return shape;
}

struct shape *shape_acquire(struct policy *policy, const Resources *resources,
                            const struct partition *partition)
{
    g_auto(Packed) packed;
    packed_fill(&packed, resources);
    return shape_acquire_packed(policy, resources, packed.bytes, partition);
}

struct shape *shape_acquire_packed(struct policy *policy, const Resources *resources,
                                   ProtobufCBinaryData packed, const struct partition *partition)
{
    struct shape key; /* it is large, and only what is compared is set */
    key.key = packed;
    key.hash = (uint32_t)XXH3_64bits_withSeed(key.key.data, key.key.len, partition->index);
    key.outline.partition = partition;
    struct shape *shape = g_hash_table_lookup(policy->shapes, &key);
    if (!shape)
        shape = shape_create(policy, &key, resources);
    else if (!shape->users)
        g_queue_unlink(&policy->idle_shapes, &shape->idle_link);
    shape->users++;
    return shape;
}

void shape_release(struct policy *policy, struct shape *shape)
{
    if (--shape->users)
        return;
    g_queue_push_tail_link(&policy->idle_shapes, &shape->idle_link);
    if (policy->idle_shapes.length > MAX_IDLE_SHAPES) {
        const struct shape *oldest = g_queue_pop_head_link(&policy->idle_shapes)->data;
        g_hash_table_remove(policy->shapes, oldest);
    }
}

bool shape_fits_available(const struct policy *policy, struct shape *shape)
{
    if (shape->available_in != policy->availability_epoch) {
        struct search search = {SEARCH_DRAINED, .drained_by = TIME_NEVER};
        shape->fits_available = select_nodes(policy->seats, &shape->outline, &search, NULL);
        shape->available_in = policy->availability_epoch;
    }
    return shape->fits_available;
}

const Licence *shape_lacking_licence(const struct policy *policy, const struct shape *shape)
{
    for (size_t i = 0; i < shape->resources->n_licences; i++) {
        const Licence *wanted = shape->resources->licences[i];
        const struct licence *licence = state_licence(policy->state, wanted->name);
        if (!licence || (uint64_t)licence->used + wanted->count >
                            readings_licence_total(policy->readings, licence))
            return wanted;
    }
    return NULL;
}
