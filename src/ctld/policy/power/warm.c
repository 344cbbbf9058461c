#include "ctld/policy/power/warm.h"

#include <inttypes.h>

#include "ctld/policy/nodes.h"
#include "ctld/policy/power/outlook.h"
#include "ctld/policy/queue.h"
#include "ctld/policy/shapes.h"
#include "ctld/policy/timers.h"

enum {
    REVIEW_SECONDS = 60,
    /* A node that passes from job to job in less was never idle. */
    HANDOVER_SECONDS = 2,
    MAX_WAITING_SEEN = 64,
    MAX_WOKEN_AT_ONCE = 256,
};

/* Nodes are woken for a lower price than they are kept for, so that none goes up and down. */
#define WAKING_DISCOUNT 0.5

struct breed {
    struct timer timer; /* first, as in a ticket */
    struct outlook outlook;
    uint32_t counts[USES];
    uint32_t position; /* of one of its seats */
    uint32_t reserve;
    uint32_t taken, freed; /* by the job in hand */
    GQueue kept;           /* idle plugs that the reserve holds back */
    GQueue cold;           /* those that could be woken */
};

static bool may_suit(const struct shape *shape, const struct breed *breed)
{
    for (size_t i = 0; i < shape->outline.variants->len; i++) {
        const GArray *suitable = g_array_index(shape->outline.variants, struct variant, i).suitable;
        if (ranges_contain(RANGES_OF(suitable), breed->position))
            return true;
    }
    return false;
}

/* Among the first in the queue. Jobs that differ only in age count as one. */
static uint32_t count_waiting(struct policy *policy, const struct breed *breed)
{
    uint32_t count = 0, seen = 0;
    for (const struct treap_node *at = policy->queue.first; at && seen++ < MAX_WAITING_SEEN;
         at = treap_next(at)) {
        struct shape *shape = shape_at(at);
        if (!may_suit(shape, breed) || shape_lacking_licence(policy, shape))
            continue;
        for (const struct treap_node *cohort = shape->cohorts.first;
             cohort && count < MAX_WAITING_SEEN; cohort = treap_next(cohort))
            count++;
    }
    return count;
}

static void wake(struct policy *policy, const struct plug *plug)
{
    NodeStatus status = *plug->node->status;
    status.wants_up = true;
    nodes_set_status(policy, plug->node, &status);
}

static void advance(const struct policy *policy, struct breed *breed)
{
    outlook_advance(&breed->outlook, policy->now, breed->counts[USE_BUSY]);
}

static void review(struct policy *policy, struct timer *timer)
{
    struct breed *breed = (struct breed *)timer;
    const PowerPolicy *rules = grid_rules(policy);
    struct terms terms = {rules->reserve_percent / 100.0,
                          breed->counts[USE_SPARE] + breed->counts[USE_COLD],
                          count_waiting(policy, breed)};
    timer_set(policy, timer, policy->now + REVIEW_SECONDS);
    advance(policy, breed);
    breed->reserve = MAX(outlook_reserve(&breed->outlook, terms), rules->least_warm);
    for (uint32_t spare = breed->counts[USE_SPARE]; spare > breed->reserve && breed->kept.head;
         spare--)
        plug_enqueue(breed->kept.head->data, &policy->grid->changed);
    if (breed->counts[USE_SPARE] >= breed->reserve || policy->paused)
        return;
    terms.price *= WAKING_DISCOUNT;
    uint32_t wanted = MAX(outlook_reserve(&breed->outlook, terms), rules->least_warm);
    for (int i = 0; i < MAX_WOKEN_AT_ONCE && breed->counts[USE_SPARE] < wanted && breed->cold.head;
         i++)
        wake(policy, breed->cold.head->data);
}

static void review_soon(struct policy *policy, struct breed *breed)
{
    if (!breed->timer.place || breed->timer.time > policy->now + 1)
        timer_set(policy, &breed->timer, policy->now + 1);
}

static enum use use_of(const struct policy *policy, const struct plug *plug)
{
    const struct node *node = plug->node;
    const NodeStatus *status = node->status;
    if (node->tenants->len)
        return USE_BUSY;
    if (!node_is_in_service(node) || status->wants_down || status->power == POWER__POWERING_DOWN)
        return USE_NONE;
    if (status->power == POWER__POWERED_DOWN)
        return status->wants_up ? USE_SPARE : USE_COLD;
    return status->power || nodes_presence(policy, node)->responding ? USE_SPARE : USE_NONE;
}

static void time_boot(const struct policy *policy, struct plug *plug)
{
    const NodeStatus *status = plug->node->status;
    if (plug->woken_at && status->power == POWER__POWERED_UP)
        outlook_note_boot(&plug->breed->outlook, policy->now - plug->woken_at + 1);
    plug->woken_at = status->power == POWER__POWERING_UP ? status->switch_time + 1 : 0;
}

void warm_recount(struct policy *policy, struct plug *plug)
{
    struct breed *breed = plug->breed;
    enum use use = use_of(policy, plug), was = plug->use;
    time_boot(policy, plug);
    seats_refresh(policy->seats, seat_of(policy->seats, plug->node));
    if (use == was)
        return;
    advance(policy, breed);
    breed->counts[was]--;
    breed->counts[plug->use = use]++;
    if (was == USE_COLD)
        g_queue_unlink(&breed->cold, &plug->cold_place);
    if (use == USE_COLD)
        g_queue_push_tail_link(&breed->cold, &plug->cold_place);
    breed->freed += was == USE_BUSY;
    breed->taken += use == USE_BUSY && was != USE_NONE &&
                    plug->node->last_busy + HANDOVER_SECONDS <= policy->now;
    review_soon(policy, breed);
}

void warm_note_use(struct policy *policy, const GPtrArray *nodes)
{
    for (size_t i = 0; i < nodes->len; i++) {
        struct breed *breed = policy->grid->plugs[((struct node *)nodes->pdata[i])->index].breed;
        if (breed->taken)
            outlook_note_taken(&breed->outlook, breed->taken);
        if (breed->freed)
            outlook_note_freed(&breed->outlook, breed->freed);
        breed->taken = breed->freed = 0;
    }
}

bool warm_keeps(struct plug *plug)
{
    struct breed *breed = plug->breed;
    if (!breed || plug->use != USE_SPARE || breed->counts[USE_SPARE] > breed->reserve)
        return false;
    plug_enqueue(plug, &breed->kept);
    return true;
}

/* Memory that was detected differs a little between equal machines. */
static void describe(const NodeConfig *config, GString *out)
{
    g_string_append_printf(out, "\n%u %u", config->cpus,
                           g_bit_storage(config->memory_mib + config->memory_mib / 8));
    for (size_t i = 0; i < config->n_gres; i++)
        g_string_append_printf(out, " %s:%s:%" PRIu64, config->gres[i]->name, config->gres[i]->type,
                               config->gres[i]->count);
    for (size_t i = 0; i < config->n_features; i++)
        g_string_append_printf(out, ",%s", config->features[i]);
}

static void free_key(void *key)
{
    g_string_free(key, true);
}

/* By the node's index. */
static GPtrArray *make_keys(const struct state *state)
{
    GPtrArray *keys = g_ptr_array_new_full(state->nodes->len, free_key);
    for (size_t i = 0; i < state->nodes->len; i++) {
        g_ptr_array_add(keys, g_string_new(NULL));
        describe(((struct node *)state->nodes->pdata[i])->config, keys->pdata[i]);
    }
    for (size_t i = 0; i < state->partitions->len; i++) {
        const struct partition *partition = state->partitions->pdata[i];
        for (size_t k = 0; k < partition->nodes->len; k++)
            g_string_append_printf(keys->pdata[((struct node *)partition->nodes->pdata[k])->index],
                                   "\n%s", partition->config->name);
    }
    return keys;
}

static struct breed *find_breed(struct policy *policy, const char *key)
{
    struct breed *breed = g_hash_table_lookup(policy->grid->breeds, key);
    if (breed)
        return breed;
    breed = g_new0(struct breed, 1);
    breed->timer.fire = review;
    outlook_init(&breed->outlook, policy->now);
    g_hash_table_insert(policy->grid->breeds, g_strdup(key), breed);
    return breed;
}

static gboolean is_extinct(void *key G_GNUC_UNUSED, void *breed, void *arg G_GNUC_UNUSED)
{
    return !((struct breed *)breed)->counts[USE_NONE];
}

void warm_build(struct policy *policy)
{
    struct grid *grid = policy->grid;
    grid->forecasts = policy->seats->packs = grid->saves && grid_rules(policy)->forecasts;
    g_autoptr(GPtrArray) keys = grid->forecasts ? make_keys(policy->state) : NULL;
    for (uint32_t i = 0; keys && i < grid->count; i++) {
        struct plug *plug = &grid->plugs[i];
        struct breed *breed = plug->breed = find_breed(policy, ((GString *)keys->pdata[i])->str);
        plug->cold_place.data = plug;
        breed->counts[USE_NONE]++;
        breed->position = seat_of(policy->seats, plug->node)->position;
        breed->reserve = MAX(breed->reserve, grid_rules(policy)->least_warm);
        review_soon(policy, breed);
    }
    g_hash_table_foreach_remove(grid->breeds, is_extinct, NULL);
}

static void empty_breed(void *key G_GNUC_UNUSED, void *value, void *policy)
{
    struct breed *breed = value;
    advance(policy, breed);
    timer_set(policy, &breed->timer, TIME_NEVER);
    while (breed->kept.head)
        plug_enqueue(breed->kept.head->data, NULL);
    *breed = (struct breed){breed->timer, breed->outlook, .reserve = breed->reserve};
}

void warm_clear(struct policy *policy)
{
    g_hash_table_foreach(policy->grid->breeds, empty_breed, policy);
}
