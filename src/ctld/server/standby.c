#include "ctld/server/standby.h"

#include <string.h>
#include <sys/statvfs.h>

#include "ctld/failover/tenure.h"
#include "ctld/journal/follow.h"
#include "ctld/journal/tail.h"
#include "ctld/server/follower.h"
#include "ctld/server/snapshots.h"
#include "ctld/state/state.h"
#include "ctld/watch/chronicle.h"
#include "model/site.h"
#include "proto/remote.h"
#include "proto/seek.h"
#include "util/error.h"
#include "util/log.h"

#define INQUIRY_US G_TIME_SPAN_SECOND

enum {
    MAX_FAILED_LOADS = 5, /* one can fail because the leader is writing, or deleting */
    LEAST_FREE_BYTES = 2 << 20,
};

struct standby {
    struct office *office;
    int rank;
    bool has_led;
    struct state *state; /* this and the next two are NULL until they are loaded */
    struct chronicle *chronicle;
    struct store *store;
    unsigned failed_loads;
    bool saw_configuration;
    bool saw_stranger; /* a leader of whom the office has no sign */
    struct snapshots snapshots;
    uint64_t trimmed_snapshot;
    struct sighting last;
    int chances;     /* steps in a row at which it could have claimed the office */
    char *condition; /* as it was last logged */
};

struct standby *standby_create(struct office *office, bool has_led)
{
    struct standby *standby = g_new(struct standby, 1);
    *standby = (struct standby){
        .office = office, .rank = site_rank_here(office->site), .has_led = has_led};
    return standby;
}

static void unload(struct standby *standby)
{
    snapshots_abandon(&standby->snapshots);
    g_clear_pointer(&standby->store, store_destroy);
    g_clear_pointer(&standby->state, state_destroy);
    g_clear_pointer(&standby->chronicle, chronicle_destroy);
}

void standby_destroy(struct standby *standby)
{
    unload(standby);
    g_free(standby->condition);
    g_free(standby);
}

bool standby_take_reconfiguration(struct standby *standby)
{
    bool saw = standby->saw_configuration;
    standby->saw_configuration = false;
    return saw;
}

static enum standby_news wait_with(struct standby *standby, const char *trouble)
{
    const char *holder = standby->last.notice.holder;
    g_autofree char *condition = trouble   ? g_strconcat("cannot take over: ", trouble, NULL)
                                 : *holder ? g_strconcat("standing by for ", holder, NULL)
                                           : g_strdup("standing by");
    if (g_strcmp0(condition, standby->condition) != 0) {
        if (trouble)
            log_warning("%s", condition);
        else
            log_info("%s", condition);
    }
    g_free(standby->condition);
    standby->condition = g_steal_pointer(&condition);
    return STANDBY_WAITS;
}

static void replay(const Record *record, struct record_place place, void *arg)
{
    struct standby *standby = arg;
    standby->saw_configuration |= record->what_case == RECORD__WHAT_CONFIGURED;
    chronicle_replay(standby->chronicle, standby->state, record, place);
    state_apply(standby->state, record, place);
}

static bool load(struct standby *standby, GError **error)
{
    standby->state = state_create();
    standby->chronicle = chronicle_create(CHRONICLE_BYTES);
    standby->store =
        store_open(standby->office->site->state_dir, UINT64_MAX, replay, standby, error);
    if (!standby->store)
        unload(standby);
    return standby->store;
}

static bool follow(struct standby *standby)
{
    g_autoptr(GError) error = NULL;
    if (store_follow(standby->store, replay, standby, &error))
        return true;
    log_info("reading the journal again, since %s", error->message);
    unload(standby);
    return false;
}

/* Once it is current, the state has every record that was committed before the call. */
static enum supply catch_up(struct standby *standby, GError **error)
{
    struct office *office = standby->office;
    if (office->kind->supply) {
        enum supply supply = office->kind->supply(office, standby->store, error);
        if (supply == SUPPLY_REPLACED)
            unload(standby);
        else if (supply != SUPPLY_FOREIGN && !follow(standby) && supply != SUPPLY_FAILED)
            return SUPPLY_REPLACED;
        return supply;
    }
    return follow(standby) ? SUPPLY_CURRENT : SUPPLY_REPLACED;
}

/* Accounting may yet ask this controller for what a snapshot has replaced. */
static void tend_own_files(struct standby *standby)
{
    struct store *store = standby->store;
    if (!standby->office->kind->supply || !standby->state->cluster)
        return;
    if (store->segments->len > 1 && !standby->snapshots.writer)
        tail_keep_unread(store->dir);
    snapshots_tend_copy(&standby->snapshots, store, g_get_monotonic_time() / 1000);
    if (standby->trimmed_snapshot != store->snapshot_sequence)
        follower_trim(standby->state, store, standby->office->accounted);
    standby->trimmed_snapshot = store->snapshot_sequence;
}

/* In a shared directory, a new leader begins by copying the last segment. */
static bool check_room(const struct standby *standby, GError **error)
{
    const GArray *segments = standby->store->segments;
    uint64_t needed = LEAST_FREE_BYTES;
    if (!standby->office->kind->supply && segments->len)
        needed += g_array_index(segments, struct segment, segments->len - 1).size;
    struct statvfs disk;
    return statvfs(standby->store->dir, &disk) < 0 || !disk.f_blocks ||
           (uint64_t)disk.f_bavail * disk.f_frsize >= needed ||
           fail(error, "the disk of %s is full", standby->store->dir);
}

static bool reaches_leader(const struct standby *standby)
{
    gint64 deadline = g_get_monotonic_time() + INQUIRY_US;
    return seek_other_leader(standby->office->site, standby->rank, deadline) != NO_RANK;
}

/* A controller that is looking in the wrong place must not begin a second journal. */
static bool check_may_found(struct standby *standby, GError **error)
{
    const Site *site = standby->office->site;
    bool is_shared = !standby->office->kind->supply;
    const char *place = is_shared ? site->state_dir : "etcd";
    bool sees_stranger = reaches_leader(standby);
    standby->saw_stranger |= sees_stranger;
    if (sees_stranger)
        return fail(error, "another controller leads, and %s has no sign of it: is it shared?",
                    place);
    if (standby->saw_stranger)
        return fail(error,
                    "%s has no sign of the controller that was leading: mend that, and "
                    "restart this one",
                    place);
    return standby->rank == 0 || (is_shared && standby->store->last_sequence) ||
           fail(error, "%s has no journal until %s has run", place, site->controllers[0]->host);
}

/* Only one controller runs on a machine, so a holder of this name is gone. */
static bool is_own(const struct standby *standby, const struct sighting *sighting)
{
    return !strcmp(sighting->notice.holder, standby->office->host);
}

static bool is_invited(const struct standby *standby, const struct notice *notice)
{
    if (notice->offer == OFFER_TO_ANY || notice->offer == OFFER_TO_STOP)
        return true;
    if (notice->offer == OFFER_TO_SUCCESSOR)
        return !strcmp(notice->successor, standby->office->host);
    if (notice->offer == OFFER_IF_CUT_OFF)
        return !reaches_leader(standby);
    return standby->rank == 0 && !standby->has_led && reaches_leader(standby);
}

/* Without MUNGE it could serve only its own machine, which is better than nobody's leading. */
static bool may_claim(struct standby *standby, const struct sighting *sighting, GError **error)
{
    if (sighting->state == OFFICE_NEW)
        return check_may_found(standby, error);
    return sighting->state == OFFICE_VACANT || is_own(standby, sighting) ||
           (is_invited(standby, &sighting->notice) &&
            remote_check_munge(standby->office->site->munge_socket, error));
}

/* The last leader is fenced by now, so what is read here is final. */
static bool take_up(struct standby *standby, GError **error)
{
    struct office *office = standby->office;
    enum supply supply = SUPPLY_BEHIND;
    for (int loads = 0; supply == SUPPLY_BEHIND || supply == SUPPLY_REPLACED;) {
        if (!standby->store && loads++)
            return fail(error, "its journal cannot be followed");
        if (!standby->store && !load(standby, error))
            return false;
        supply = catch_up(standby, error);
    }
    return supply == SUPPLY_CURRENT &&
           (!office->kind->take_up || office->kind->take_up(office, standby->store, error));
}

/* A leader that is alive goes on answering listings until its next renewal. */
static void await_departure(const struct standby *standby)
{
    gint64 deadline = g_get_monotonic_time() + 2 * INQUIRY_US;
    if (standby->last.state != OFFICE_HELD || standby->last.notice.offer == OFFER_IF_CUT_OFF ||
        is_own(standby, &standby->last))
        return;
    while (reaches_leader(standby) && g_get_monotonic_time() < deadline)
        g_usleep(OFFICE_POLL_US / 4);
}

static enum standby_news take_over(struct standby *standby, struct succession *succession)
{
    struct office *office = standby->office;
    g_autoptr(GError) error = NULL;
    standby->chances = 0;
    if (!office->kind->claim(office, &standby->last, &error))
        return wait_with(standby, error->message);
    struct tenure *tenure = tenure_begin(office);
    if (!take_up(standby, &error)) {
        tenure_end(tenure, OFFER_TO_ANY);
        return wait_with(standby, error->message);
    }
    snapshots_abandon(&standby->snapshots);
    await_departure(standby);
    *succession = (struct succession){
        .state = g_steal_pointer(&standby->state),
        .store = g_steal_pointer(&standby->store),
        .chronicle = g_steal_pointer(&standby->chronicle),
        .tenure = tenure,
        .is_restart = !standby->has_led && (standby->rank == 0 || is_own(standby, &standby->last)),
    };
    return STANDBY_LEADS;
}

/* An order to stop that was there from the start is an old one. Later ranks wait longer. */
static enum standby_news consider(struct standby *standby, const GError *unfitness,
                                  struct succession *succession)
{
    g_autoptr(GError) obstacle = NULL;
    struct sighting sighting;
    if (!standby->office->kind->look(standby->office, &sighting, &obstacle))
        return wait_with(standby, obstacle->message);
    if (sighting.notice.offer == OFFER_TO_STOP && standby->last.term == sighting.term &&
        standby->last.notice.offer != OFFER_TO_STOP)
        return STANDBY_STOPS;
    standby->last = sighting;
    if (unfitness)
        return wait_with(standby, unfitness->message);
    bool has_chance = check_room(standby, &obstacle) && may_claim(standby, &sighting, &obstacle);
    standby->chances = has_chance ? standby->chances + 1 : 0;
    if (standby->chances >= MAX(standby->rank, 1))
        return take_over(standby, succession);
    return wait_with(standby, obstacle ? obstacle->message : NULL);
}

enum standby_news standby_step(struct standby *standby, struct succession *succession,
                               GError **error)
{
    g_autoptr(GError) cause = NULL;
    bool is_fresh = !standby->store;
    if (is_fresh && !load(standby, &cause)) {
        if (++standby->failed_loads < MAX_FAILED_LOADS)
            return STANDBY_IS_BUSY;
        g_propagate_error(error, g_steal_pointer(&cause));
        return STANDBY_FAILS;
    }
    standby->failed_loads = 0;
    enum supply supply = catch_up(standby, &cause);
    if (supply == SUPPLY_FOREIGN) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return STANDBY_FAILS;
    }
    if (!standby->store)
        return cause ? wait_with(standby, cause->message) : STANDBY_IS_BUSY;
    tend_own_files(standby);
    return supply == SUPPLY_BEHIND ? STANDBY_IS_BUSY : consider(standby, cause, succession);
}
