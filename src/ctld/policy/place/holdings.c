#include "ctld/policy/place/holdings.h"

#include "ctld/state/query.h"
#include "ctld/state/reservations.h"

static void holding_destroy(void *data)
{
    struct holding *holding = data;
    g_clear_pointer(&holding->parts, g_hash_table_unref);
    g_clear_pointer(&holding->nodes, g_array_unref);
    g_free(holding->name);
    g_free(holding);
}

static void count_parted(void *position, void *share G_GNUC_UNUSED, void *seats)
{
    ((struct seats *)seats)->by_position[GPOINTER_TO_UINT(position)].parted++;
}

static void discount_parted(void *position, void *share G_GNUC_UNUSED, void *seats)
{
    ((struct seats *)seats)->by_position[GPOINTER_TO_UINT(position)].parted--;
}

static void fill(struct seats *seats, struct holding *holding, const Reservation *reservation)
{
    holding->reservation = reservation;
    holding->nodes = seats_named(seats, reservation->nodes);
    if (!reservation->n_parts)
        return;
    holding->parts = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < reservation->n_parts; i++) {
        const struct node *node = state_node(seats->state, reservation->parts[i]->nodes);
        if (node)
            g_hash_table_insert(holding->parts, GUINT_TO_POINTER(seat_of(seats, node)->position),
                                reservation->parts[i]);
    }
    g_hash_table_foreach(holding->parts, count_parted, seats);
}

static void empty(struct seats *seats, struct holding *holding)
{
    if (holding->parts)
        g_hash_table_foreach(holding->parts, discount_parted, seats);
    g_clear_pointer(&holding->parts, g_hash_table_unref);
    g_clear_pointer(&holding->nodes, g_array_unref);
}

const struct holding *holdings_find(const struct seats *seats, const char *name)
{
    FOR_EACH_HOLDING (holding, seats->holdings) {
        if (g_str_equal(holding->name, name))
            return holding;
    }
    return NULL;
}

void holdings_update(struct seats *seats, const char *name)
{
    const Reservation *reservation = state_reservation(seats->state, name);
    struct holding *holding = (struct holding *)holdings_find(seats, name);
    if (!holding) {
        holding = g_new0(struct holding, 1);
        holding->name = g_strdup(name);
        g_ptr_array_add(seats->holdings, holding);
    }
    empty(seats, holding);
    if (reservation)
        fill(seats, holding, reservation);
    else
        g_ptr_array_remove(seats->holdings, holding);
}

void holdings_init(struct seats *seats)
{
    const GPtrArray *reservations = seats->state->reservations;
    seats->holdings = g_ptr_array_new_with_free_func(holding_destroy);
    for (size_t i = 0; i < reservations->len; i++)
        holdings_update(seats, ((const Reservation *)reservations->pdata[i])->name);
}

bool holdings_are_magnetic(const struct seats *seats)
{
    FOR_EACH_HOLDING (holding, seats->holdings) {
        if (reservation_is(holding->reservation, RESERVATION_MAGNETIC))
            return true;
    }
    return false;
}
