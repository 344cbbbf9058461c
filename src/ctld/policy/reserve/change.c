#include "ctld/policy/reserve/change.h"

#include <inttypes.h>
#include <string.h>

#include "ctld/policy/backfill/licences.h"
#include "ctld/policy/emit.h"
#include "ctld/policy/place/calendar.h"
#include "ctld/policy/reserve/access.h"
#include "ctld/policy/reserve/choose.h"
#include "ctld/policy/reserve/members.h"
#include "ctld/policy/rights.h"
#include "ctld/policy/validate.h"
#include "ctld/state/accounts.h"
#include "ctld/state/reservations.h"
#include "proto/status.h"
#include "util/message.h"

enum {
    /* A start this long ago is taken to mean now. */
    START_GRACE_SECONDS = 600,
    MAX_RESERVATION_BYTES = 1 << 20,
    FIRST_FIELD_OF_CONTROLLER = 27,
};

#define LAST_TIME INT64_C(253402214400) /* the end of the year 9999 */

static bool check_sizes(const Reservation *reservation, GError **error)
{
    Resources resources = RESOURCES__INIT;
    resources.constraint = reservation->constraint;
    resources.required_nodes = reservation->named_nodes;
    resources.licences = reservation->licences;
    resources.n_licences = reservation->n_licences;
    resources.gres = reservation->wanted_gres;
    resources.n_gres = reservation->n_wanted_gres;
    JobSpec spec = JOB_SPEC__INIT;
    spec.name = reservation->name;
    spec.resources = &resources;
    if (reservation__get_packed_size(reservation) > MAX_RESERVATION_BYTES)
        return refuse(error, STATUS__TOO_LARGE, "the reservation has more than %d bytes",
                      MAX_RESERVATION_BYTES);
    if (strchr(reservation->name, ',') || reservation->repeat > RESERVATION__REPEAT__WEEKLY)
        return refuse(error, STATUS__BAD_RESERVATION, "its name has a comma, or its period is odd");
    return validate_spec(&spec, error);
}

static bool check_flags(const Reservation *reservation, GError **error)
{
    bool replaces =
        reservation_is(reservation, RESERVATION_REPLACES_BUSY | RESERVATION_REPLACES_DOWN);
    if (reservation->repeat && reservation_is(reservation, RESERVATION_FLOATS))
        return refuse(error, STATUS__UNSUPPORTED, "a reservation cannot both float and repeat");
    if (replaces &&
        (*reservation->named_nodes ||
         reservation_is(reservation, RESERVATION_KEEPS_NODES | RESERVATION_MAINTENANCE)))
        return refuse(error, STATUS__UNSUPPORTED,
                      "a reservation cannot replace nodes that it names or keeps");
    if (!*reservation->named_nodes && !reservation->wanted_nodes && !reservation->wanted_cores &&
        !reservation->n_wanted_gres && !reservation->wanted_cores_per_node &&
        !reservation_is(reservation, RESERVATION_ANY_NODES))
        return refuse(error, STATUS__NO_SUCH_NODE,
                      "it has no nodes, and does not let its jobs run on any");
    return true;
}

static bool check_times(const struct policy *policy, const Reservation *reservation,
                        const Reservation *old, GError **error)
{
    bool moves = !old || old->start_time != reservation->start_time;
    if (old && moves && reservation_is_active(old, policy->now) &&
        !reservation_is(old, RESERVATION_FLOATS) && reservation->start_time > policy->now)
        return refuse(error, STATUS__RESERVATION_STARTED, "it has already begun");
    bool is_in_a_turn = !old && reservation->repeat && reservation->end_time > policy->now;
    if (moves && !is_in_a_turn && reservation->start_time < policy->now - START_GRACE_SECONDS)
        return refuse(error, STATUS__BAD_RESERVATION_TIME, "its start is in the past");
    if (reservation->end_time < reservation->start_time || reservation->end_time > LAST_TIME ||
        (!old && reservation->end_time <= MAX(reservation->start_time, policy->now)))
        return refuse(error, STATUS__BAD_RESERVATION_TIME,
                      "its end is before its start, past or too far off");
    return true;
}

static bool check_users(const struct policy *policy, const Reservation *reservation, GError **error)
{
    if ((!reservation->n_users && !reservation->n_groups && !reservation->n_accounts) ||
        (reservation->n_users && reservation->n_groups))
        return refuse(error, STATUS__BAD_RESERVATION_USERS,
                      "it needs accounts, or either users or groups");
    for (size_t i = 0; *site_policy(policy)->default_qos && i < reservation->n_accounts; i++) {
        g_autofree char *name = g_ascii_strdown(reservation->accounts[i], -1);
        if (!state_account(policy->state, name))
            return refuse(error, STATUS__PARTITION_DENIES_ACCOUNT, "there is no account %s", name);
    }
    return true;
}

static bool check_licence(const struct policy *policy, const Reservation *reservation,
                          const Licence *wanted, GError **error)
{
    const struct licence *licence = state_licence(policy->state, wanted->name);
    uint64_t count = wanted->count;
    FOR_EACH_HOLDING (other, policy->seats->holdings) {
        if (!g_str_equal(other->name, reservation->name) &&
            calendar_meets(reservation, other->reservation, policy->now))
            count += LICENCES_IN(other->reservation, wanted->name);
    }
    return (licence && count <= licence->total) ||
           refuse(error, STATUS__BAD_LICENCE,
                  "reservations would have %" PRIu64 " of the licence %s, and the cluster has %u",
                  count, wanted->name, licence ? licence->total : 0);
}

static bool check_names(const struct policy *policy, const Reservation *reservation, GError **error)
{
    if (*reservation->partition && !state_partition(policy->state, reservation->partition))
        return refuse(error, STATUS__NO_SUCH_PARTITION, "there is no partition %s",
                      reservation->partition);
    if (*reservation->named_nodes &&
        !state_names_only_nodes(policy->state, reservation->named_nodes))
        return refuse(error, STATUS__NO_SUCH_NODE, "not all of %s are nodes",
                      reservation->named_nodes);
    for (size_t i = 0; i < reservation->n_licences; i++) {
        if (!check_licence(policy, reservation, reservation->licences[i], error))
            return false;
    }
    return true;
}

static void follow_partition(const struct policy *policy, Reservation *reservation)
{
    const struct partition *partition = state_partition(policy->state, reservation->partition);
    if (partition && reservation_is(reservation, RESERVATION_FOLLOWS_PARTITION))
        reservation->named_nodes = partition->config->nodes;
}

/* Whether the change could call for other nodes, or make it meet what it did not. */
static bool needs_choosing(const Reservation *reservation, const Reservation *old)
{
    Reservation same = *reservation;
    static const char *const harmless[] = {
        "users",           "groups",   "uids",        "gids",    "denies_users", "accounts",
        "denies_accounts", "licences", "purge_after", "comment", "annex",        "max_start_delay"};
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        message_copy_field(
            &same, old,
            protobuf_c_message_descriptor_get_field_by_name(&reservation__descriptor, harmless[i])
                ->id);
    same.end_time = MAX(same.end_time, old->end_time);
    return !message_equal(&same, old);
}

static bool settle(struct policy *policy, Reservation *reservation, const Reservation *old,
                   GError **error)
{
    follow_partition(policy, reservation);
    if (!check_sizes(reservation, error) || !check_times(policy, reservation, old, error) ||
        !check_flags(reservation, error) || !check_users(policy, reservation, error) ||
        !check_names(policy, reservation, error))
        return false;
    if (reservation_is(reservation, RESERVATION_FLOATS) &&
        (!old || old->start_time != reservation->start_time))
        reservation->lead = (uint32_t)CLAMP(reservation->start_time - policy->now, 0, UINT32_MAX);
    if ((!old || needs_choosing(reservation, old)) &&
        !choose_nodes(policy, reservation, false, error))
        return false;
    emit(policy, &RECORD(RESERVATION, reservation, reservation));
    return true;
}

static char *make_up_name(struct policy *policy, const Reservation *reservation)
{
    const char *stem = reservation->n_accounts ? reservation->accounts[0]
                       : reservation->n_users  ? reservation->users[0]
                       : reservation->n_groups ? reservation->groups[0]
                                               : "resv";
    for (uint32_t number = reservation->id;; number++) {
        char *name = arena_printf(policy->scratch, "%s_%u", stem, number);
        if (!state_reservation(policy->state, name))
            return name;
    }
}

static bool create(struct policy *policy, const struct caller *caller, const Reservation *given,
                   const char **name, GError **error)
{
    Reservation reservation = *given;
    reservation.id = policy->state->last_reservation_id + 1;
    reservation.creator = caller->uid;
    reservation.nodes = "";
    if (state_reservation(policy->state, reservation.name))
        return refuse(error, STATUS__RESERVATION_EXISTS, "there is already a reservation %s",
                      reservation.name);
    if (policy->state->reservations->len >= MAX_RESERVATIONS)
        return refuse(error, STATUS__TOO_LARGE, "the cluster has its limit of %d reservations",
                      MAX_RESERVATIONS);
    if (!*reservation.name)
        *name = reservation.name = make_up_name(policy, &reservation);
    return settle(policy, &reservation, NULL, error);
}

static bool check_members(const struct policy *policy, const Reservation *reservation,
                          const Reservation *old, const char **subject, GError **error)
{
    g_autoptr(GPtrArray) jobs = members_list(policy, old->name, NULL);
    for (size_t i = 0; i < jobs->len; i++) {
        const struct job *job = jobs->pdata[i];
        if (access_still_allows(policy->state, reservation, job) ||
            !access_still_allows(policy->state, old, job))
            continue;
        *subject = arena_printf(policy->scratch, "%u", job->id);
        return refuse(error, STATUS__RESERVATION_IN_USE, "job %u uses it, and no longer could",
                      job->id);
    }
    return true;
}

static bool update(struct policy *policy, const ChangeReservation *change, const Reservation *old,
                   const char **subject, GError **error)
{
    Reservation reservation = *old;
    for (size_t i = 0; i < change->n_fields; i++) {
        if (change->fields[i] >= FIRST_FIELD_OF_CONTROLLER ||
            !message_copy_field(&reservation, change->reservation, change->fields[i]))
            return refuse(error, STATUS__UNSUPPORTED,
                          "that part of a reservation cannot be changed");
    }
    reservation.id = old->id;
    reservation.lead = old->lead;
    if ((reservation.flags ^ old->flags) & RESERVATION_FLOATS)
        return refuse(error, STATUS__UNSUPPORTED, "whether it floats cannot be changed");
    return check_members(policy, &reservation, old, subject, error) &&
           settle(policy, &reservation, old, error);
}

static void emit_deleted(struct policy *policy, const Reservation *reservation)
{
    Reservation gone = RESERVATION__INIT;
    gone.name = arena_strdup(policy->scratch, reservation->name);
    gone.id = reservation->id;
    emit(policy, &RECORD(RESERVATION_DELETED, reservation_deleted, &gone));
}

void reservation_finish(struct policy *policy, const Reservation *reservation, int64_t time)
{
    struct span span = calendar_next(reservation, MAX(time, reservation->end_time));
    if (!reservation->repeat || span.from == TIME_NEVER) {
        members_dismiss(policy, reservation);
        emit_deleted(policy, reservation);
        return;
    }
    Reservation next = *reservation;
    next.id = policy->state->last_reservation_id + 1;
    next.start_time = span.from;
    next.end_time = span.until;
    emit(policy, &RECORD(RESERVATION, reservation, &next));
}

void reservation_renew_nodes(struct policy *policy, const Reservation *reservation)
{
    Reservation renewed = *reservation;
    follow_partition(policy, &renewed);
    if (g_str_equal(renewed.named_nodes, reservation->named_nodes) &&
        !choose_wants_other_nodes(policy, reservation))
        return;
    /* It has the partition's new nodes, whatever runs there. */
    if (*renewed.named_nodes)
        renewed.flags |= RESERVATION_IGNORES_JOBS | RESERVATION_OVERLAPS;
    bool chosen = choose_nodes(policy, &renewed, true, NULL);
    renewed.flags = reservation->flags;
    if (chosen && !message_equal(&renewed, reservation))
        emit(policy, &RECORD(RESERVATION, reservation, &renewed));
}

static bool remove_or_skip(struct policy *policy, const Reservation *reservation, bool skips,
                           GError **error)
{
    if (skips && !reservation->repeat)
        return refuse(error, STATUS__RESERVATION_NOT_REPEATED, "it does not repeat");
    const struct job *job = members_find(policy, reservation->name, skips ? job_holds_nodes : NULL);
    if (job)
        return refuse(error, STATUS__RESERVATION_IN_USE, "job %u uses it", job->id);
    if (skips)
        reservation_finish(policy, reservation, policy->now);
    else
        emit_deleted(policy, reservation);
    return true;
}

bool reservation_change(struct policy *policy, const struct caller *caller,
                        const ChangeReservation *change, const char **name, GError **error)
{
    if (!change->reservation || change->action > CHANGE_RESERVATION__ACTION__SKIP)
        return refuse(error, STATUS__MALFORMED, "the request describes no change of a reservation");
    const Reservation *old = state_reservation(policy->state, change->reservation->name);
    bool deletes = change->action == CHANGE_RESERVATION__ACTION__DELETE;
    *name = change->reservation->name;
    if (!caller_is_operator(caller) &&
        !(deletes && old && reservation_is(old, RESERVATION_USERS_MAY_DELETE) &&
          access_allows_user(policy->state, old, caller)))
        return refuse(error, STATUS__NOT_ADMIN, "only an operator may change reservations");
    if (change->action == CHANGE_RESERVATION__ACTION__CREATE)
        return create(policy, caller, change->reservation, name, error);
    if (!old)
        return refuse(error, STATUS__BAD_RESERVATION, "there is no reservation %s", *name);
    if (change->action == CHANGE_RESERVATION__ACTION__UPDATE)
        return update(policy, change, old, name, error);
    return remove_or_skip(policy, old, !deletes, error);
}
