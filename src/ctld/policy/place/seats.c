#include "ctld/policy/place/seats.h"

#include <string.h>

#include "ctld/policy/place/fabric.h"
#include "ctld/policy/place/fit.h"
#include "ctld/policy/place/holdings.h"
#include "ctld/state/query.h"

static int compare_seats(const void *left, const void *right)
{
    const struct node *a = ((const struct seat *)left)->node;
    const struct node *b = ((const struct seat *)right)->node;
    if (a->config->weight != b->config->weight)
        return a->config->weight < b->config->weight ? -1 : 1;
    return (a->index > b->index) - (a->index < b->index);
}

static bool same_strings(char *const *a, size_t a_count, char *const *b, size_t b_count)
{
    for (size_t i = 0; a_count == b_count && i < a_count; i++) {
        if (strcmp(a[i], b[i]) != 0)
            return false;
    }
    return a_count == b_count;
}

static bool same_gres(const NodeConfig *a, const NodeConfig *b)
{
    for (size_t i = 0; a->n_gres == b->n_gres && i < a->n_gres; i++) {
        if (a->gres[i]->count != b->gres[i]->count ||
            strcmp(a->gres[i]->name, b->gres[i]->name) != 0 ||
            strcmp(a->gres[i]->type, b->gres[i]->type) != 0)
            return false;
    }
    return a->n_gres == b->n_gres;
}

static bool are_alike(const NodeConfig *a, const NodeConfig *b)
{
    return a->cpus == b->cpus && a->slots == b->slots && a->sockets == b->sockets &&
           a->cores_per_socket == b->cores_per_socket &&
           a->threads_per_core == b->threads_per_core && a->reserved_slots == b->reserved_slots &&
           node_usable_memory(a) == node_usable_memory(b) && a->tmp_disk_mib == b->tmp_disk_mib &&
           same_gres(a, b) &&
           same_strings(a->features, a->n_features, b->features, b->n_features) &&
           same_strings(a->active_features, a->n_active_features, b->active_features,
                        b->n_active_features);
}

static void order_nodes(struct seats *seats)
{
    for (uint32_t i = 0; i < seats->count; i++)
        seats->by_position[i] =
            (struct seat){seats->state->nodes->pdata[i], .claimed_from = TIME_NEVER};
    qsort(seats->by_position, seats->count, sizeof(struct seat), compare_seats);
    for (uint32_t at = 0; at < seats->count; at++) {
        struct seat *seat = &seats->by_position[at];
        seat->position = seats->positions[seat->node->index] = at;
        if (!at || !are_alike(seat[-1].node->config, seat->node->config))
            g_array_append_val(seats->run_starts, at);
    }
    g_array_append_val(seats->run_starts, seats->count);
}

static int compare_positions(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static GArray *set_of(const struct seats *seats, const GPtrArray *nodes)
{
    g_autofree uint32_t *positions = g_new(uint32_t, nodes->len + 1);
    for (size_t i = 0; i < nodes->len; i++)
        positions[i] = seat_of(seats, nodes->pdata[i])->position;
    qsort(positions, nodes->len, sizeof *positions, compare_positions);
    GArray *set = ranges_create();
    for (size_t i = 0; i < nodes->len; i++)
        ranges_add(set, positions[i], positions[i]);
    return set;
}

struct seats *seats_create(const struct state *state)
{
    struct seats *seats = g_new0(struct seats, 1);
    seats->state = state;
    seats->count = state->nodes->len;
    seats->by_position = g_new(struct seat, seats->count + 1);
    seats->positions = g_new(uint32_t, seats->count + 1);
    seats->run_starts = g_array_new(false, false, sizeof(uint32_t));
    order_nodes(seats);
    seats->partitions = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    for (size_t i = 0; i < state->partitions->len; i++) {
        const struct partition *partition = state->partitions->pdata[i];
        g_ptr_array_add(seats->partitions, set_of(seats, partition->nodes));
    }
    holdings_init(seats);
    for (seats->leaves = 1; seats->leaves < seats->count;)
        seats->leaves *= 2;
    seats->tree = g_new0(struct room, 2 * (size_t)seats->leaves);
    seats->fabric = fabric_create(seats);
    return seats;
}

void seats_destroy(struct seats *seats)
{
    g_clear_pointer(&seats->fabric, fabric_destroy);
    g_free(seats->tree);
    g_ptr_array_unref(seats->holdings);
    g_ptr_array_unref(seats->partitions);
    g_array_unref(seats->run_starts);
    g_free(seats->positions);
    g_free(seats->by_position);
    g_free(seats);
}

static struct room room_of(const struct seats *seats, const struct seat *seat)
{
    const struct node *node = seat->node;
    uint32_t slots = seat->available ? node_free_slots(node) : 0;
    if (!slots)
        return (struct room){0};
    struct room room = {
        .cpus = slots * node_cpus_per_slot(node->config),
        .idle = !node->tenants->len,
        .awake = seat_warmth(seats, seat),
        .memory_mib = node_free_memory(node),
        .until = seat->claimed_from,
    };
    for (size_t i = 0; i < node->config->n_gres; i++)
        room.gres = saturating_add(room.gres, node_free_gres(node, i));
    return room;
}

void seats_refresh(struct seats *seats, const struct seat *seat)
{
    size_t at = (size_t)seats->leaves + seat->position;
    seats->tree[at] = room_of(seats, seat);
    if (seats->fabric)
        fabric_refresh(seats->fabric, seat);
    for (at /= 2; at; at /= 2) {
        const struct room *a = &seats->tree[2 * at];
        const struct room *b = a + 1;
        struct room most = {MAX(a->cpus, b->cpus),   (uint16_t)MIN(a->idle + b->idle, UINT16_MAX),
                            MAX(a->awake, b->awake), MAX(a->memory_mib, b->memory_mib),
                            MAX(a->gres, b->gres),   MAX(a->until, b->until)};
        if (memcmp(&seats->tree[at], &most, sizeof most) == 0)
            return;
        seats->tree[at] = most;
    }
}

static bool covers(const struct room *room, const struct room *need)
{
    return room->cpus >= MAX(need->cpus, 1) && room->idle >= need->idle &&
           room->awake >= need->awake && room->memory_mib >= need->memory_mib &&
           room->gres >= need->gres && room->until >= need->until;
}

bool seats_may_have(const struct seats *seats, const struct room *need)
{
    return covers(&seats->tree[1], need);
}

uint32_t seats_find(const struct seats *seats, uint32_t from, const struct room *need)
{
    size_t at = from ? (size_t)seats->leaves + from : 1;
    while (from < seats->count) {
        if (covers(&seats->tree[at], need)) {
            if (at >= seats->leaves)
                return (uint32_t)(at - seats->leaves);
            at *= 2;
            continue;
        }
        while (at % 2) /* a right child: its parent is done too */
            at /= 2;
        if (!at++)
            break;
    }
    return seats->count;
}

uint32_t seats_count_idle(const struct seats *seats, struct ranges positions)
{
    uint32_t count = 0;
    for (size_t i = 0; i < positions.count; i += 2) {
        size_t from = (size_t)seats->leaves + positions.bounds[i];
        for (size_t to = (size_t)seats->leaves + positions.bounds[i + 1] + 1; from < to;
             from /= 2, to /= 2) {
            count += from % 2 ? seats->tree[from++].idle : 0;
            count += to % 2 ? seats->tree[--to].idle : 0;
        }
    }
    return count;
}

GArray *seats_named(const struct seats *seats, const char *list)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    state_collect_nodes(seats->state, list, nodes);
    return set_of(seats, nodes);
}

GArray *seats_filter(const struct seats *seats, struct ranges members,
                     bool (*passes)(const NodeConfig *node, void *arg), void *arg)
{
    const uint32_t *starts = (const uint32_t *)(void *)seats->run_starts->data;
    GArray *set = ranges_create();
    size_t run = 0;
    for (size_t i = 0; i < members.count; i += 2) {
        for (uint32_t first = members.bounds[i]; first <= members.bounds[i + 1];) {
            while (starts[run + 1] <= first)
                run++;
            uint32_t last = MIN(members.bounds[i + 1], starts[run + 1] - 1);
            if (passes(seats->by_position[first].node->config, arg))
                ranges_add(set, first, last);
            first = last + 1;
        }
    }
    return set;
}
