#include "ctld/watch/node_census.h"

#include "ctld/policy/nodes.h"
#include "ctld/policy/place/fit.h"
#include "model/devices.h"
#include "util/hostlist.h"

enum {
    NO_GPUS = 255,
    MOST_PERCENT = 254,
};

static Census *census_create(Arena *arena)
{
    Census *census = arena_message(arena, &census__descriptor);
    census->total = arena_message(arena, &capacity__descriptor);
    for (unsigned state = 0; state < capacity__state__descriptor.n_values; state++) {
        arena_append(arena, census, by_state, arena_message(arena, &capacity__descriptor));
        census->by_state[state]->state = state;
    }
    return census;
}

static ProtobufCBinaryData byte_for_each_node(Arena *arena, const struct state *state)
{
    return (ProtobufCBinaryData){state->nodes->len, arena_alloc(arena, state->nodes->len + 1)};
}

struct node_census *node_census_create(const struct state *state)
{
    Arena *arena = arena_create();
    struct node_census *census = arena_new(arena, struct node_census, 1);
    *census = (struct node_census){
        .arena = arena,
        .cluster = census_create(arena),
        .partitions = arena_new(arena, Census *, state->partitions->len + 1),
        .map = NODE_MAP__INIT,
        .names = g_string_new(NULL),
        .counted_in = arena_new(arena, uint32_t, state->partitions->len + 1),
    };
    for (guint i = 0; i < state->partitions->len; i++)
        census->partitions[i] = census_create(arena);
    census->map.states = byte_for_each_node(arena, state);
    census->map.cpu_percents = byte_for_each_node(arena, state);
    census->map.memory_percents = byte_for_each_node(arena, state);
    census->map.gpu_percents = byte_for_each_node(arena, state);
    census->map.load_percents = byte_for_each_node(arena, state);
    return census;
}

void node_census_destroy(struct node_census *census)
{
    g_string_free(census->names, true);
    arena_destroy(census->arena);
}

static Capacity__State state_of(const struct node *node, const struct presence *presence)
{
    const NodeStatus *status = node->status;
    if (status->future)
        return CAPACITY__STATE__FUTURE;
    if (status->reboot == REBOOT__REBOOTING)
        return CAPACITY__STATE__ASLEEP;
    if (status->down)
        return CAPACITY__STATE__DOWN;
    if (!node_is_in_service(node))
        return node->tenants->len ? CAPACITY__STATE__DRAINING : CAPACITY__STATE__DRAINED;
    if (status->power != POWER__POWERED_UP)
        return CAPACITY__STATE__ASLEEP;
    if (!presence->responding)
        return CAPACITY__STATE__SILENT;
    if (node->used_slots >= node_usable_slots(node->config))
        return CAPACITY__STATE__ALLOCATED;
    return node->tenants->len ? CAPACITY__STATE__MIXED : CAPACITY__STATE__IDLE;
}

/* A GPU that is shared out in parts counts as used. */
static uint64_t used_gpus(const struct node *node, size_t entry)
{
    const struct gres_use *use = &node->gres[entry];
    uint64_t count = node->config->gres[entry]->count;
    if (use->free_devices)
        return count - MIN(ranges_size(RANGES_OF(use->free_devices)), count);
    return MIN(use->used, count);
}

static Capacity measure(const struct policy *policy, const struct node *node)
{
    const struct presence *presence = nodes_presence(policy, node);
    const NodeConfig *config = node->config;
    Capacity own = CAPACITY__INIT;
    own.state = state_of(node, presence);
    own.nodes = 1;
    own.cpus = config->cpus;
    own.used_cpus = MIN(node->used_slots * node_cpus_per_slot(config), config->cpus);
    own.memory_mib = config->memory_mib;
    own.used_memory_mib = MIN(node->used_memory_mib, config->memory_mib);
    if (presence->responding && presence->machine)
        own.load_hundredths = presence->machine->load_hundredths;
    for (size_t i = 0; i < config->n_gres; i++) {
        if (!gres_is_gpu(config->gres[i]->name))
            continue;
        own.gpus += config->gres[i]->count;
        own.used_gpus += used_gpus(node, i);
    }
    return own;
}

static void add_capacity(Capacity *sum, const Capacity *own)
{
    sum->nodes += own->nodes;
    sum->cpus += own->cpus;
    sum->used_cpus += own->used_cpus;
    sum->memory_mib += own->memory_mib;
    sum->used_memory_mib += own->used_memory_mib;
    sum->gpus += own->gpus;
    sum->used_gpus += own->used_gpus;
    sum->load_hundredths += own->load_hundredths;
}

static Census__Gpus *gpus_of_type(Census *census, const char *type, Arena *arena)
{
    for (size_t i = 0; i < census->n_gpus; i++) {
        if (g_str_equal(census->gpus[i]->type, type))
            return census->gpus[i];
    }
    Census__Gpus *gpus = arena_message(arena, &census__gpus__descriptor);
    gpus->type = arena_strdup(arena, type);
    arena_append(arena, census, gpus, gpus);
    return gpus;
}

static void add_node(Census *census, const struct node *node, const Capacity *own, Arena *arena)
{
    add_capacity(census->by_state[own->state], own);
    if (own->state == CAPACITY__STATE__FUTURE)
        return;
    add_capacity(census->total, own);
    for (size_t i = 0; own->gpus && i < node->config->n_gres; i++) {
        const GresConfig *gres = node->config->gres[i];
        if (!gres_is_gpu(gres->name))
            continue;
        Census__Gpus *gpus = gpus_of_type(census, gres->type, arena);
        gpus->total += gres->count;
        gpus->used += used_gpus(node, i);
        if (own->state <= CAPACITY__STATE__ALLOCATED || own->state == CAPACITY__STATE__ASLEEP)
            gpus->idle += gres->count - used_gpus(node, i);
    }
}

static void add_place(Census *census, uint32_t place, Arena *arena)
{
    if (census->n_nodes && census->nodes[census->n_nodes - 1] + 1 == place) {
        census->nodes[census->n_nodes - 1] = place;
        return;
    }
    arena_append(arena, census, nodes, place);
    arena_append(arena, census, nodes, place);
}

/* Only none is 0, and only all is 100. */
static uint8_t percent(uint64_t part, uint64_t whole)
{
    return part && whole ? (uint8_t)CLAMP((double)part * 100 / (double)whole, 1, MOST_PERCENT) : 0;
}

static void draw(NodeMap *map, uint32_t place, const Capacity *own)
{
    map->states.data[place] = (uint8_t)own->state;
    map->cpu_percents.data[place] = percent(own->used_cpus, own->cpus);
    map->memory_percents.data[place] = percent(own->used_memory_mib, own->memory_mib);
    map->gpu_percents.data[place] = own->gpus ? percent(own->used_gpus, own->gpus) : NO_GPUS;
    map->load_percents.data[place] = percent(own->load_hundredths, own->cpus * 100);
}

/* `slice` is of the nodes from `first` until those that are counted. */
static void count_partition(struct node_census *census, const struct partition *partition,
                            uint32_t index, const Capacity *slice, uint32_t first)
{
    for (uint32_t *at = &census->counted_in[index]; *at < partition->nodes->len; ++*at) {
        const struct node *node = partition->nodes->pdata[*at];
        if (node->index >= census->counted)
            return;
        add_node(census->partitions[index], node, &slice[node->index - first], census->arena);
        add_place(census->partitions[index], node->index, census->arena);
    }
}

bool node_census_advance(struct node_census *census, const struct policy *policy)
{
    const struct state *state = policy->state;
    uint32_t first = census->counted, count = MIN(state->nodes->len - first, SLICE_NODES);
    g_autofree Capacity *slice = g_new(Capacity, count);
    g_autofree const char **names = g_new(const char *, count);
    for (uint32_t i = 0; i < count; i++) {
        const struct node *node = state->nodes->pdata[first + i];
        names[i] = node->config->name;
        slice[i] = measure(policy, node);
        add_node(census->cluster, node, &slice[i], census->arena);
        draw(&census->map, first + i, &slice[i]);
    }
    census->counted += count;
    for (uint32_t i = 0; count && i < state->partitions->len; i++)
        count_partition(census, state->partitions->pdata[i], i, slice, first);
    if (first)
        g_string_append_c(census->names, ',');
    hostlist_fold(names, count, census->names);
    census->map.names = census->names->str;
    return census->counted == state->nodes->len;
}
