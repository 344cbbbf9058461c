#include "ctld/test/workload_plan.h"

#include "ctld/policy/reserve/change.h"
#include "ctld/test/workload.h"

static char *names[] = {"first", "second", "third"};

void workload_configure_plan(struct rig *rig, GRand *random)
{
    rig->cluster->policy->reservation_overrun = one_in(random, 3) ? 60 : 0;
    if (one_in(random, 3))
        return;
    Backfill *backfill = arena_message(rig->arena, &backfill__descriptor);
    backfill->depth = between(random, 1, 20);
    backfill->per_array = between(random, 0, 3);
    backfill->window = one_in(random, 4) ? 600 : 0;
    backfill->per_user = one_in(random, 4) ? 3 : 0;
    backfill->per_partition = one_in(random, 4) ? 4 : 0;
    backfill->per_user_partition = one_in(random, 4) ? 2 : 0;
    backfill->shortest_first = backfill->depth % 4 == 1;
    rig->cluster->policy->backfill = backfill;
}

static uint32_t random_flags(GRand *random)
{
    static const uint32_t flags[] = {
        RESERVATION_MAINTENANCE, RESERVATION_OVERLAPS,   RESERVATION_FLEXIBLE,
        RESERVATION_ANY_NODES,   RESERVATION_MAGNETIC,   RESERVATION_REPLACES_BUSY,
        RESERVATION_FLOATS,      RESERVATION_FREES_JOBS,
    };
    uint32_t chosen = one_in(random, 4) ? 0 : RESERVATION_IGNORES_JOBS;
    for (size_t i = 0; i < G_N_ELEMENTS(flags); i++)
        chosen |= one_in(random, 7) ? flags[i] : 0;
    return chosen;
}

static void want_at_random(struct rig *rig, GRand *random, Reservation *reservation)
{
    if (one_in(random, 2))
        reservation->named_nodes = one_in(random, 2) ? "n2" : "n[1-2]";
    else
        reservation->wanted_nodes = between(random, 1, 3);
    reservation->wanted_cores = one_in(random, 3) ? between(random, 2, 4) : 0;
    if (one_in(random, 8)) {
        Resources resources = RESOURCES__INIT;
        rig_ask_gpus(rig, &resources, 1, GRES_REQUEST__SCOPE__PER_JOB);
        reservation->wanted_gres = resources.gres;
        reservation->n_wanted_gres = 1;
    }
    if (one_in(random, 3)) {
        arena_append(rig->arena, reservation, licences,
                     arena_message(rig->arena, &licence__descriptor));
        reservation->licences[0]->name = "matlab";
        reservation->licences[0]->count = between(random, 1, 2);
    }
}

void workload_change_reservation(struct rig *rig, GRand *random)
{
    uint32_t fields[] = {3, 4, 15}; /* its times and its count of nodes */
    Reservation reservation = RESERVATION__INIT;
    reservation.name = names[between(random, 0, 2)];
    reservation.start_time = rig->now + 150 * (int64_t)between(random, 0, 2);
    reservation.end_time = reservation.start_time + 200 * (int64_t)between(random, 1, 4);
    reservation.flags = random_flags(random);
    reservation.repeat =
        one_in(random, 5) ? RESERVATION__REPEAT__HOURLY : RESERVATION__REPEAT__ONCE;
    reservation.purge_after = one_in(random, 8) ? 120 : 0;
    reservation.max_start_delay = one_in(random, 4) ? 60 : 0;
    reservation.denies_users = one_in(random, 2);
    arena_append(rig->arena, &reservation, users, "someone");
    arena_append(rig->arena, &reservation, uids, between(random, 1000, 1002));
    want_at_random(rig, random, &reservation);
    ChangeReservation change = CHANGE_RESERVATION__INIT;
    change.action = one_in(random, 2) ? CHANGE_RESERVATION__ACTION__CREATE : between(random, 0, 3);
    change.reservation = &reservation;
    change.fields = fields;
    change.n_fields = between(random, 2, 3);
    reservation_change(rig->policy, &(struct caller){.is_admin = true}, &change,
                       &(const char *){NULL}, NULL);
}

void workload_plan_job(struct rig *rig, GRand *random, JobSpec *spec)
{
    const GPtrArray *reservations = rig->state->reservations;
    if (spec->time_limit && one_in(random, 5))
        spec->time_min = 60 * between(random, 1, (int32_t)spec->time_limit / 60);
    spec->resources->yields_within = one_in(random, 15) ? 30 : 0;
    if (!reservations->len || !one_in(random, 4))
        return;
    const Reservation *any =
        reservations->pdata[between(random, 0, (int32_t)reservations->len - 1)];
    spec->reservation =
        arena_printf(rig->arena, "%s%s", any->name, one_in(random, 6) ? ",first" : "");
}
