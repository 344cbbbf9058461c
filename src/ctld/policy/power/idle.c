#include "ctld/policy/power/idle.h"

#include "ctld/policy/backfill/forecast.h"
#include "ctld/policy/nodes.h"
#include "ctld/policy/place/calendar.h"
#include "ctld/policy/place/holdings.h"
#include "ctld/state/loans.h"
#include "model/reservation.h"

/* Floors, reservations and the plan change with no word to the node. */
enum {
    LOOK_AGAIN_SECONDS = 10
};

#define BIT(state) (1u << POWER_EXCLUSIONS__STATE__##state)

static uint32_t lasting_states(const struct policy *policy, const struct node *node)
{
    const NodeStatus *status = node->status;
    bool is_cloud = node->config->initial_state == NODE_CONFIG__INITIAL_STATE__CLOUD;
    return (is_cloud ? BIT(CLOUD) : 0) | (status->down ? BIT(DOWN) : 0) |
           (status->drain ? BIT(DRAINED) : 0) | (node->config->is_dynamic ? BIT(DYNAMIC) : 0) |
           (status->failing ? BIT(FAILING) : 0) | (status->invalid ? BIT(INVALID) : 0) |
           (status->is_mapped ? BIT(MAPPED) : 0) |
           (nodes_presence(policy, node)->responding ? 0 : BIT(SILENT));
}

static uint32_t reserved_states(const struct policy *policy, const struct seat *seat)
{
    uint32_t states = 0;
    FOR_EACH_HOLDING (holding, policy->seats->holdings) {
        const Reservation *reservation = holding->reservation;
        if (calendar_next(reservation, policy->now).from <= policy->now &&
            ranges_contain(RANGES_OF(holding->nodes), seat->position))
            states |=
                BIT(RESERVED) |
                (reservation_is(reservation, RESERVATION_MAINTENANCE) ? BIT(IN_MAINTENANCE) : 0);
    }
    return states;
}

static bool is_needed_for_now(struct policy *policy, const struct plug *plug, uint32_t excluded)
{
    for (const GSList *at = plug->floors; at && plug->is_counted; at = at->next) {
        const struct floor *floor = at->data;
        if (floor->up <= floor->least)
            return true;
    }
    const struct seat *seat = seat_of(policy->seats, plug->node);
    return (excluded & reserved_states(policy, seat)) ||
           ((excluded & BIT(PLANNED)) && forecast_needs_seat(policy, seat));
}

int64_t idle_deadline(struct policy *policy, const struct plug *plug)
{
    const struct node *node = plug->node;
    const PowerExclusions *exclusions = grid_rules(policy)->exclusions;
    uint32_t excluded = exclusions ? exclusions->states : 0;
    if (plug->is_excluded || plug->idle_time == TIME_UNLIMITED ||
        (excluded & lasting_states(policy, node)))
        return TIME_NEVER;
    if (node_loan(node) && (loan_closes_node(node_loan(node)) || node_loan(node)->lodgers))
        return TIME_NEVER;
    /* A snapshot does not keep when the node was last busy. Times were rounded down. */
    int64_t since = MAX(MAX(node->last_busy, node->status->switch_time), policy->start_time);
    int64_t due = since + plug->idle_time + 1;
    return due <= policy->now && is_needed_for_now(policy, plug, excluded)
               ? policy->now + LOOK_AGAIN_SECONDS
               : due;
}
