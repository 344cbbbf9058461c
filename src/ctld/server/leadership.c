#include "ctld/server/leadership.h"

#include <string.h>

#include "ctld/failover/fetch.h"
#include "ctld/failover/tenure.h"
#include "ctld/policy/policy.h"
#include "ctld/server/follower.h"
#include "ctld/state/state.h"
#include "proto/offload.h"
#include "proto/remote.h"
#include "proto/status.h"
#include "util/log.h"

struct munge_check {
    char *socket;
    GError *error;
};

static struct tenure *tenure_of(const struct server *server)
{
    return server->setup.succession ? server->setup.succession->tenure : NULL;
}

bool leadership_is_sure(void *server)
{
    return !tenure_of(server) || tenure_is_sure(tenure_of(server));
}

static void check_munge(void *data)
{
    struct munge_check *check = data;
    remote_check_munge(check->socket, &check->error);
}

static void munge_check_destroy(void *data)
{
    struct munge_check *check = data;
    g_clear_error(&check->error);
    g_free(check->socket);
    g_free(check);
}

static void on_munge_checked(void *data, void *arg)
{
    const struct munge_check *check = data;
    struct server *server = arg;
    struct leadership *own = &server->leadership;
    bool fails = !check || check->error;
    if (fails && !own->munge_fails)
        log_error("%s, so a standby may take over", check ? check->error->message : "MUNGE hangs");
    if (fails)
        tenure_offer(tenure_of(server), OFFER_TO_ANY, NULL);
    own->munge_fails = fails;
    own->munge_check = NULL;
}

/* Without munged, a leader can admit nobody from another machine. */
static void watch_munge(struct server *server)
{
    static const struct offload_task task = {check_munge, on_munge_checked, munge_check_destroy};
    const Site *site = server->setup.site;
    struct leadership *own = &server->leadership;
    if (own->munge_check || uv_now(server->loop) < own->munge_check_due_ms)
        return;
    struct munge_check *check = g_new0(struct munge_check, 1);
    check->socket = g_strdup(site->munge_socket);
    own->munge_check_due_ms = uv_now(server->loop) + site->failover->lease * UINT64_C(1000);
    own->munge_check = offload_start(server->loop, &task, check, remote_deadline(site), server);
}

void leadership_end(struct server *server)
{
    g_clear_pointer(&server->leadership.munge_check, offload_abandon);
}

bool leadership_tend(struct server *server)
{
    struct tenure *tenure = tenure_of(server);
    if (!tenure)
        return true;
    struct office *office = tenure_office(tenure);
    uint64_t durable = journal_last_durable(server->journal);
    if (durable != server->leadership.durable_at_pulse ||
        durable == journal_last_appended(server->journal) || server->journal_problem)
        tenure_pulse(tenure);
    server->leadership.durable_at_pulse = durable;
    office->accounted = follower_committed(server);
    if (server->journal_problem && office->fence.share)
        tenure_offer(tenure, OFFER_TO_ANY, NULL);
    watch_munge(server);
    return !tenure_is_over(tenure);
}

/* An agent that has restarted remembers no epoch. Setting the key again changes nothing. */
uint32_t leadership_prove(struct server *server)
{
    if (!tenure_of(server))
        return 0;
    if (journal_bytes_waiting(server->journal) == GROUP_HEADER_BYTES) {
        ProtobufCBinaryData key = state_grant_key(server->state);
        key.data = arena_memdup(server->arena, key.data, key.len);
        policy_set_grant_key(server->policy, key);
    }
    return journal_epoch(server->journal);
}

void leadership_note_silence(struct server *server)
{
    if (!tenure_of(server))
        return;
    for (const GList *at = server->by_silence.head; at; at = at->next)
        if (link_is_remote(((const struct peer *)at->data)->link))
            return;
    log_warning("no other machine's agent is heard, so a controller that cannot reach this one "
                "may take over");
    tenure_offer(tenure_of(server), OFFER_IF_CUT_OFF, NULL);
}

void leadership_note_stop(struct server *server, bool of_cluster)
{
    struct succession *succession = server->setup.succession;
    if (!succession)
        return;
    succession->stops = true;
    succession->stops_cluster |= of_cluster;
}

bool leadership_hand_over(struct server *server, const char *successor, GError **error)
{
    const Site *site = server->setup.site;
    for (size_t rank = 0; tenure_of(server) && rank < site->n_controllers; rank++) {
        if (strcmp(site->controllers[rank]->host, successor) != 0)
            continue;
        log_info("the lead is offered to %s", successor);
        tenure_offer(tenure_of(server), OFFER_TO_SUCCESSOR, successor);
        return true;
    }
    return refuse(error, STATUS__BAD_CONFIGURATION, "the leader knows of no such controller");
}

bool handle_fetch_journal(struct server *server, struct call *call, GError **error)
{
    if (call->caller.uid != 0 && call->caller.uid != server->own_uid)
        return refuse(error, STATUS__NOT_ADMIN, "only the controller's user may read the journal");
    call->reply.result_case = REPLY__RESULT_JOURNAL_FILES;
    call->reply.journal_files = fetch_answer(journal_store(server->journal),
                                             call->request->fetch_journal, call->arena, error);
    return call->reply.journal_files;
}
